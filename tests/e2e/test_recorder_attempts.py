"""A job that a scheduler starts again records beside its earlier attempts, and a report covers one of them."""

import contextlib
import json
import os
import re
import signal

import jsonschema
import pytest
from recorder_support import attempts_in, marks_in, recorded
from support import PYTHON, ROOT, STALLTRACE_ASAN, Trace, run, stalltrace, wait_until

BATCH = {"SLURM_JOB_ID": 77, "SLURM_PROCID": 0, "SLURM_NTASKS": 2}
STEP = {**BATCH, "SLURM_STEP_ID": 0}
KUBERNETES = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}
LOOP = "import sys, torch\nfor batch in torch.utils.data.DataLoader(range(int(sys.argv[1]))): pass"


def pod(rank):
    return {"MASTER_ADDR": "master-0", "MASTER_PORT": 23456, "WORLD_SIZE": 2, "RANK": rank}


def record(folder, variables, *command):
    return run([STALLTRACE_ASAN, "run", "--no-summary", "-o", folder, "--", *(command or ["true"])], variables)


def sizes(folder):
    return [len(folders) for _, folders in sorted(attempts_in(folder).items())]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def kill_outright(job):
    os.kill(job.process.pid, signal.SIGSTOP)
    for pid in job.supervisor, *job.recorder_processes():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not job.recorder_processes(), "the daemons have ended")


@pytest.mark.parametrize(
    "first, second",
    [
        (BATCH, {**BATCH, "SLURM_RESTART_COUNT": 1}),
        (STEP, {**STEP, "SLURM_RESTART_COUNT": 1, "SLURM_PROCID": 1}),
        (BATCH, {**BATCH, "SLURM_JOB_ID": 78}),
        ({**BATCH, "SLURM_ARRAY_TASK_ID": 0}, {**BATCH, "SLURM_JOB_ID": 78, "SLURM_ARRAY_TASK_ID": 1}),
        ({**BATCH, **pod(0)}, {**BATCH, **pod(1), "SLURM_JOB_ID": 78}),
        (KUBERNETES, KUBERNETES),
        ({}, {"PBS_JOBID": "5.server"}),
    ],
    ids=["requeued-batch", "requeued-step", "resubmitted", "array", "same-rendezvous", "lone-pod", "after-a-trial"],
)
def test_second_start_is_a_new_attempt_and_changes_nothing(tmp_path, first, second):
    assert record(tmp_path, first).returncode == 0
    before = contents(tmp_path)
    assert record(tmp_path, second, "sh", "-c", "exit 7").returncode == 7
    assert sizes(tmp_path) == [1, 1] and before.items() <= contents(tmp_path).items()


def test_a_scheduler_does_not_open_a_foreign_folder(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert record(tmp_path, STEP).returncode == 125 and os.listdir(tmp_path) == ["notes.txt"]


def test_rank_that_restarts_alone_stays_apart_from_the_next_start(tmp_path):
    with recorded(tmp_path, env=pod(0)) as survivor:
        assert [record(tmp_path, pod(1)).returncode for _ in range(2)] == [0, 0]
        assert "The trace is in" in survivor.finish().stderr
    assert [record(tmp_path, pod(rank)).returncode for rank in (0, 1)] == [0, 0]
    assert sizes(tmp_path) == [2, 1, 2]


def test_rank_does_not_join_an_attempt_that_failed_without_it(tmp_path):
    assert record(tmp_path, pod(1), "false").returncode == 1
    assert [record(tmp_path, pod(rank)).returncode for rank in (0, 1)] == [0, 0]
    assert sizes(tmp_path) == [1, 2]


@pytest.mark.parametrize("host", [None, "elsewhere"])
@pytest.mark.parametrize("variables, args", [(pod, []), (lambda _: KUBERNETES, ["--nnodes=2"])], ids=["ranks", "nodes"])
def test_pods_whose_recorders_were_just_killed(tmp_path, variables, args, host):
    def both():
        return (recorded(tmp_path, env=variables(rank), args=args) for rank in (0, 1))

    first, second = both()
    with first as one, second as two:
        kill_outright(one)
        kill_outright(two)
    for number, folder in enumerate(attempts_in(tmp_path)[1] if host else []):
        folder.rename(tmp_path / f"{host}-{number}")
    first, second = both()
    with first as one, second as two:
        marks = {one.mark(), two.mark()}
        assert ["The trace is in" in job.finish().stderr for job in (one, two)] == [False, True]
    assert sizes(tmp_path) == [2, 2] and set().union(*map(marks_in, attempts_in(tmp_path)[2])) == marks


@pytest.mark.root
def test_pod_with_the_same_host_name_and_pid(tmp_path):
    container = ["unshare", "--pid", "--fork", "--mount-proc", STALLTRACE_ASAN, "run", "-o", tmp_path, "true"]
    assert [run(container, pod(0)).returncode for _ in range(2)] == [0, 0]
    (first,), (second,) = (attempts_in(tmp_path)[number] for number in (1, 2))
    assert second.name == f"{first.name}.2"


def test_trace_from_before_attempts_is_the_first(tmp_path):
    record(tmp_path, {}, PYTHON, "-c", "pass")
    (journal,) = tmp_path.glob("*/journal.txt")
    journal.write_text(re.sub(r"attempt .*\n", "", journal.read_text()))
    (tmp_path / ".launch").write_text("\n")
    old = Trace(tmp_path).report
    assert (old["attempt"], old["attempts"]) == (1, 1) and not any("attempt" in note for note in old["notes"])
    record(tmp_path, BATCH, PYTHON, "-c", "pass")
    again = json.loads(Trace(tmp_path).output("--json", "--attempt=1"))
    assert (again["attempts"], again["events"]) == (2, old["events"])


@pytest.fixture(scope="module")
def requeued(tmp_path_factory):
    """Three batches, then five."""
    folder = tmp_path_factory.mktemp("requeued")
    for count, batches in enumerate((3, 5)):
        done = stalltrace("run", "-o", folder, PYTHON, "-c", LOOP, batches, env={**BATCH, "SLURM_RESTART_COUNT": count})
    return Trace(folder, done.returncode, done.stdout, done.stderr)


@pytest.mark.xdist_group("requeued")
def test_report_covers_one_attempt_and_names_the_other(requeued):
    first = json.loads(requeued.output("--json", "--attempt", "1"))
    for report, attempt, batches in ((first, 1, 3), (requeued.report, 2, 5)):
        jsonschema.validate(report, json.loads((ROOT / "docs/report.schema.json").read_text()))
        assert (report["attempt"], report["attempts"]) == (attempt, 2)
        assert [loader["batches"] for loader in report["loaders"]] == [batches]
    assert "This is attempt 2. The trace also holds attempt 1" in " ".join(requeued.stderr.split())
    assert len(requeued.batches) == 5 and len(requeued.output("--batches", "--attempt=1").splitlines()) == 1 + 3


@pytest.mark.xdist_group("requeued")
def test_export_and_compare_pick_attempts(requeued):
    latest, first, second = (
        stalltrace("export", requeued.dir, "-o", "-", *flags, check=True)
        for flags in ([], ["--attempt=1"], ["--attempt=2"])
    )
    assert latest.stdout == second.stdout != first.stdout
    assert "also holds attempt 1" in latest.stderr and not second.stderr
    for flags, batches in (([], "5 → 5"), (["--attempt=1"], "3 → 3"), (["--attempt=1,2"], "3 → 5")):
        comparison = stalltrace("compare", requeued.dir, requeued.dir, *flags, check=True).stdout
        assert f"{batches} batches" in " ".join(comparison.split())


@pytest.mark.parametrize(
    "attempt, status, message",
    [("3", 1, "no attempt 3, only attempts 1 and 2"), ("0", 2, "counted from 1"), ("last", 2, "counted from 1")],
)
@pytest.mark.xdist_group("requeued")
def test_attempt_that_is_not_there(requeued, attempt, status, message):
    done = run([STALLTRACE_ASAN, "report", requeued.dir, "--attempt", attempt])
    assert done.returncode == status and message in done.stderr
