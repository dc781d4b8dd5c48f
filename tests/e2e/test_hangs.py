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

PATIENCE_S = 400

# Who is stuck, in which function, and what fails.
HANGS = {
    "step": ("the training thread", "stuck", None),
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
PAUSES = ["checkpoint", "copy", "evaluation", "one rank evaluates"]


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        running = {}
        for way in [*HANGS, *PAUSES]:
            folder = tmp_path_factory.mktemp("standstill")
            command = [STALLTRACE, "run", "--no-summary", "-o", "trace", "--", conda(), "-B"]
            job = started([*command, PROGRAMS / "standstills.py", way], offline(folder), cwd=folder)
            running[way] = stack.enter_context(job), folder / "trace"
        yield running


def hang_of(folder, who):
    def hanging():
        time.sleep(1)
        done = stalltrace("report", folder, "--json")
        report = json.loads(done.stdout) if done.returncode == 0 else None
        return report if report and report["verdict"]["summary"].startswith(f"The job hangs: {who}") else None

    return wait_until(hanging, f"the report says that {who} hangs", PATIENCE_S)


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


@pytest.mark.parametrize("way", PAUSES)
def test_a_long_pause_that_makes_progress_is_no_hang(jobs, way):
    process, folder = jobs[way]
    wait_until(lambda: process.stdout.readline() == "paused\n", "the job has paused for long")
    assert "hang" not in [each["cause"] for each in Trace(folder).report["findings"]]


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
