"""Jobs that hang, and jobs that only pause. They mostly sleep, so all run at once."""

import contextlib
import json
import os
import signal
import time

import pytest
from frameworks_support import offline
from report_support import finding, functions
from shim_support import PROGRAMS
from support import STALLTRACE, Trace, conda, stalltrace, started, wait_until

pytestmark = [pytest.mark.conda, pytest.mark.slow, pytest.mark.xdist_group("hangs")]

PATIENCE_S = 200

# Who is stuck, in which function, and what fails.
HANGS = {
    "step": ("the training thread", "stuck", None),
    "before the first batch": ("the training thread", "stuck", None),
    "step's child": ("a child process", "stuck", None),
    "step reconnects": ("the training thread", "reconnect", "Connection refused"),
    "lightning hook": ("the training thread", "stuck", None),
    "worker polls": ("worker 0", "poll", 'stat(shard.done) failed with "No such file'),
    "worker reconnects": ("worker 0", "reconnect", "Connection refused"),
    "worker reopens": ("worker 0", "reopen", 'open(missing/image.png) failed with "No such file'),
    "worker's thread": ("worker 0", "stuck", None),
    "worker stopped": ("worker 0 is stopped", None, None),
    "no workers": ("the training thread", "stuck", None),
    "generator spins": ("the training thread", "spin", None),
    "plain step": ("the training thread", "stuck", None),
    "thread": ("a thread", "stuck", None),
    "child": ("a child process", "stuck", None),
    "node thread": ("a thread", "stuck", None),
    "node process": ("a child process", "stuck", None),
    "uneven ranks": ("rank", "<lambda>", None),
    "one rank": ("rank 2", "stuck", None),
    "rank stopped": ("rank 2 is stopped", None, None),
}
PAUSES = ["checkpoint", "checkpoint in a thread", "copy", "evaluation", "one rank evaluates", "server", "child prints"]
PAUSES += [
    "child sleeps",
    "process pool",
    "sleep",
    "device",
    "native call",
    "compiling",
]  # those that compute end first


def start(folder, *args, **env):
    command = [STALLTRACE, "run", "--no-summary", "--metrics", "metrics.jsonl", "-o", "trace", "--", conda(), "-B"]
    return started([*command, PROGRAMS / "standstills.py", *args], {**offline(folder), **env}, cwd=folder)


def rows_in(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        running = {}
        for way in [*HANGS, *PAUSES]:
            folder = tmp_path_factory.mktemp("standstill")
            running[way] = stack.enter_context(start(folder, way)), folder / "trace"
        yield running


def hang_of(folder, who):
    def hanging():
        time.sleep(1)
        done = stalltrace("report", folder, "--json")
        report = json.loads(done.stdout) if done.returncode == 0 else None
        return report if report and report["verdict"]["summary"].startswith(f"The job hangs: {who}") else None

    return wait_until(hanging, f"the report says that {who} hangs", PATIENCE_S)


@pytest.mark.parametrize("way", reversed(PAUSES))
def test_a_long_pause_that_makes_progress_is_no_hang(jobs, way):
    process, folder = jobs[way]
    wait_until(lambda: process.stdout.readline() == "paused\n", "the job has paused for long")
    live = Trace(folder).report
    os.killpg(process.pid, signal.SIGTERM)
    process.wait(PATIENCE_S)
    for report in live, Trace(folder).report:
        assert "hang" not in [each["cause"] for each in report["findings"]]
        assert "evaluat" in way or any(note.startswith("No batch for") for note in report["notes"])
    assert not any(row["hung"] or row["waits_for_ranks"] for row in rows_in(folder.parent))


def test_a_rank_that_waits_for_one_of_another_recorder_does_not_hang(tmp_path):
    folders = [tmp_path / "0", tmp_path / "1"]
    with contextlib.ExitStack() as stack:
        for rank, folder in enumerate(folders):
            folder.mkdir()
            stack.enter_context(start(folder, "rank of its own recorder", tmp_path / "store", RANK=rank, WORLD_SIZE=2))
        wait_until(lambda: (folders[1] / "metrics.jsonl").exists(), "the recorder has started")
        wait_until(lambda: any(row["waits_for_ranks"] for row in rows_in(folders[1])), "rank 1 waits", PATIENCE_S)
        assert "it waits for barrier" in Trace(folders[1] / "trace").output("--line")
        assert not any(row["hung"] for folder in folders for row in rows_in(folder))
        assert not any(row["waits_for_ranks"] for row in rows_in(folders[0]))


def test_a_hang_before_the_first_batch_is_in_the_metrics(jobs):
    folder = jobs["before the first batch"][1].parent
    row = wait_until(lambda: [row for row in rows_in(folder) if row["hung"]], "a row says so", PATIENCE_S)[0]
    assert (row["loader"], row["wait_share"], row["cause"]) == (-1, None, "hang")


@pytest.mark.parametrize("way", HANGS)
def test_a_hang_leads_with_who_is_stuck_where_and_what_fails(jobs, way):
    (_, folder), (who, function, failure) = jobs[way], HANGS[way]
    hang_of(folder, who)
    time.sleep(3)
    report = Trace(folder).report
    assert report["verdict"]["cause"] == "hang"
    assert not function or function in functions(finding(report, "hang"))
    failing = [trap["evidence"] for trap in report["traps"] if trap["name"] == "failing_calls"]
    assert [failure in evidence for evidence in failing] == [True] * bool(failure)
    assert ("uneven_ranks" in [trap["name"] for trap in report["traps"]]) == (way == "uneven ranks")
    assert Trace(folder).output("--last", "2s", "--line").endswith("[hang]\n")


def test_hung_ranks_are_grouped_by_their_batches_and_line(jobs):
    _, folder = jobs["uneven ranks"]
    groups = finding(hang_of(folder, "rank"), "hang")["rank_groups"]
    assert [(each["ranks"], each["batches"], each["ran_out"]) for each in groups] == [
        ([1], 19, True),
        ([0, 2], 20, False),
    ]
    assert "ranks 0, 2: 20 batches, standing still in uneven" in Trace(folder).text


@pytest.mark.parametrize(
    ("way", "number"), [("step", signal.SIGINT), ("worker polls", signal.SIGINT), ("thread", signal.SIGTERM)]
)
def test_a_hang_is_still_the_verdict_once_the_job_has_been_ended(jobs, way, number):
    (process, folder), (who, function, _) = jobs[way], HANGS[way]
    hang_of(folder, who)
    os.killpg(process.pid, number)
    process.wait(PATIENCE_S)
    report = Trace(folder).report
    assert report["verdict"]["cause"] == "hang" and function in functions(finding(report, "hang"))
