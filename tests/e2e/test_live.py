"""`watch`, metrics and `latest()`, beside a real job."""

import contextlib
import json
import re
import shlex

import pytest
from support import PYTHON, ROOT, STALLTRACE, conda, run, stalltrace, started, wait_until

ODD_NAME = 'Ro"ws\\\x1b[31m\n'
# It is slow, hangs once there is a file `hang`, and ends once there is a file `end`.
JOB = f"""
import json, os, time, stalltrace
from torch.utils.data import DataLoader
def doze():
    time.sleep(0.1)
def stick():
    while not os.path.exists("end"):
        time.sleep(0.1)
class Rows:
    def __len__(self): return 10**6
    def __getitem__(self, index):
        stick() if os.path.exists("hang") else doze()
        return index
Rows.__name__ = Rows.__qualname__ = {ODD_NAME!r}
for _ in DataLoader(Rows(), num_workers=2):
    if figures := stalltrace.latest():
        print(json.dumps(figures), file=open("latest.jsonl", "a"))
    if os.path.exists("end"):
        break
"""
MODULE = {"PYTHONPATH": ROOT / "packaging" / "python", "PYTHONDONTWRITEBYTECODE": 1}


@contextlib.contextmanager
def running(folder, *flags, prefix=()):
    (folder / "job.py").write_text(JOB)
    command = [*prefix, STALLTRACE, "run", "-o", "trace", *flags, "--", PYTHON, "job.py"]
    with started(command, MODULE, cwd=folder) as job:
        wait_until(lambda: list(folder.glob("trace/*/ctf-0")), "it records")
        yield job
        (folder / "end").touch()
        job.communicate(timeout=60)
        assert job.returncode == 0


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines(True) if line[-1] == "\n"] if path.exists() else []


@contextlib.contextmanager
def terminal(folder, command):
    def tmux(*words):
        return run(["tmux", "-u", "-S", "tmux", "-f", "/dev/null", *words], cwd=folder, check=True).stdout

    shell = f"{shlex.join(map(str, command))}; echo status $?; stty -a | grep -o ' -*echo '; sleep 600"
    server = ["tmux", "-u", "-S", "tmux", "-f", "/dev/null", "-D"]
    with started(server, {"SHELL": "/bin/sh"}, cwd=folder):
        wait_until((folder / "tmux").exists, "tmux listens")
        tmux("new-session", "-d", "-x", "120", "-y", "30", shell)
        try:
            yield (
                tmux,
                lambda pattern: (
                    wait_until(
                        lambda: re.search(pattern, tmux("capture-pane", "-p"), re.S), f"the screen shows {pattern}"
                    ).string
                ),
            )
        finally:
            tmux("kill-session")


def test_watch_shows_the_wait_the_workers_and_a_hang_resizes_and_quits(tmp_path):
    with running(tmp_path), terminal(tmp_path, [STALLTRACE, "watch", "trace", "--last", "10 sec"]) as (tmux, shown):
        screen = shown(r"The workers sleep.*waiting, last.*[▇█].*worker 0 .* sleep +doze \(job.py:5\).*worker 1 ")
        assert "\\x1b[31m" in screen and "q quits" in screen
        (tmp_path / "hang").touch()
        shown(r"\[hang\].*in stick \(job.py:\d\)")
        tmux("resize-window", "-x", "40", "-y", "4")
        assert len(shown(r"^stalltrace.{,30}\n").splitlines()) == 4
        tmux("resize-window", "-x", "100", "-y", "25")
        shown(r"\[hang\].*worker 1 .*stick")
        tmux("send-keys", "q")
        shown(r"status 0\n echo")


def test_watch_prints_plain_lines_until_the_recording_ends(tmp_path):
    with contextlib.ExitStack() as stack:
        with running(tmp_path):
            watch = stack.enter_context(started([STALLTRACE, "watch", tmp_path / "trace"]))
            while not (line := watch.stdout.readline()).endswith("The workers sleep. [sleep]\n"):
                assert line.startswith("stalltrace: ")
        assert "\x1b" not in watch.communicate(timeout=60)[0] and watch.returncode == 0


@pytest.mark.parametrize(
    "words, status, said",
    [
        (["nowhere"], 1, "cannot read the trace"),
        ([".", "--last", "2h"], 2, "report --last"),
        ([], 2, "one trace folder"),
    ],
)
def test_watch_names_what_is_wrong(words, status, said):
    done = stalltrace("watch", *words)
    assert done.returncode == status and said in done.stderr


def test_metrics_are_json_lines_that_add_up_to_the_report_and_flag_a_hang(tmp_path):
    metrics = tmp_path / "my metrics.jsonl"
    with running(tmp_path, "--metrics", metrics.name, "--every", "2s"):
        wait_until(lambda: sum(row["cause"] == "sleep" for row in lines_of(metrics)) >= 2, "two intervals are written")
        assert not any(row["hung"] for row in lines_of(metrics))
        (tmp_path / "hang").touch()
        wait_until(lambda: any(row["hung"] for row in lines_of(metrics)), "the hang is flagged")
    rows = lines_of(metrics)
    (loader,) = json.loads(stalltrace("report", tmp_path / "trace", "--json").stdout)["loaders"]
    assert {(row["rank"], row["loader"], row["name"]) for row in rows} == {(-1, 0, loader["name"])}
    assert sum(row["batches"] for row in rows) == loader["batches"]
    assert sum(row["wait_s"] for row in rows) == pytest.approx(loader["wait_s"], rel=0.1)
    for row in rows:
        assert sum(row["seconds_by_cause"].values()) == pytest.approx(row["wait_s"], abs=1e-4)
        assert row["wait_share"] == pytest.approx(row["wait_s"] / row["interval_s"], abs=1e-4)


@pytest.mark.conda
def test_prometheus_text_has_the_ranks_of_every_recorder_and_passes_promtool(tmp_path):
    metrics = tmp_path / "stalltrace.prom"
    flags = ("--metrics", metrics, "--every", "2s")
    rank = ["env", "WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1", "MASTER_PORT=1", "TORCHELASTIC_RUN_ID=a"]
    with running(tmp_path, *flags, prefix=[*rank, "RANK=0"]), running(tmp_path, *flags, prefix=[*rank, "RANK=1"]):
        text = wait_until(
            lambda: metrics.exists() and (now := metrics.read_text()).count('cause="sleep"') == 2 and now, "both are in"
        )
    run([conda("promtool", "dashboards"), "check", "metrics"], input=text, check=True)
    assert re.findall(r'^stalltrace_hung\{.*rank="(\d)".*\} 0$', text, re.M) in (["0", "1"], ["1", "0"])
    assert 'Ro\\"ws\\\\\x1b[31m\\n' in text
    assert metrics.stat().st_mode == (tmp_path / "job.py").stat().st_mode  # node_exporter is another user


@pytest.mark.conda
def test_the_alert_rules_fire_for_a_stall_and_a_hang_but_not_after_the_job():
    run(
        [conda("promtool", "dashboards"), "test", "rules", ROOT / "tests" / "e2e" / "jobs" / "alerts_test.yml"],
        check=True,
    )


def test_a_metrics_file_that_cannot_be_written_is_said_before_the_job_starts(tmp_path):
    words = ["run", "-o", "trace", "--metrics", "missing/a.prom"]
    done = stalltrace(*words, "--", "echo", "ran", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (125, "") and "cannot write the metrics to missing/a.prom" in done.stderr
    assert stalltrace(*words, "--optional", "--", "echo", "ran", cwd=tmp_path).stdout == "ran\n"
    assert list(tmp_path.iterdir()) == []


def test_latest_is_empty_when_nothing_is_recording(tmp_path):
    for env in ({}, {"STALLTRACE_HOME": tmp_path / "gone"}, {"STALLTRACE_HOME": tmp_path}):
        done = run([PYTHON, "-c", "import stalltrace; print(stalltrace.latest())"], {**MODULE, **env}, check=True)
        assert done.stdout == "{}\n"


@pytest.mark.conda
def test_latest_needs_no_option_and_goes_into_tensorboard_and_mlflow(tmp_path):
    with running(tmp_path):
        figures = wait_until(
            lambda: [each for each in lines_of(tmp_path / "latest.jsonl") if each["stalltrace/batches_per_second"] > 1],
            "the job has figures",
        )[-1]
    assert figures["stalltrace/hung"] == 0 and 0 < figures["stalltrace/wait_share"] <= 1
    assert figures["stalltrace/wait_s_by_cause/sleep"] > 0
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "MLFLOW_ALLOW_FILE_STORE": "true"}
    script = ROOT / "tests" / "e2e" / "jobs" / "dashboards.py"
    done = run([conda(env="dashboards"), "-B", script, json.dumps(figures)], quiet, cwd=tmp_path, check=True)
    assert json.loads(done.stdout) == [pytest.approx(figures, rel=1e-5)] * 2
