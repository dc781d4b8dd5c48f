"""Once the job has ended, nothing that happens to `run` changes its status or leaves a report behind."""

import contextlib
import fcntl
import os
import signal

import pytest
from recorder_support import journal, process_status, processes, recorded
from support import STALLTRACE, run, started, wait_until


def reports(job):
    """The processes below `run` that are reports."""
    leader = job.process.pid
    return [
        pid for pid, status in processes().items() if (status[0], status[3]) == ("stalltrace", leader) and pid != leader
    ]


@contextlib.contextmanager
def reports_held(job):
    """Whoever opens a file waits while another process has a lease on it. Only a report reads this journal."""
    path = job.dir / "held" / "journal.txt"
    path.parent.mkdir()
    with open(path, "w") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # ignored by default, unlike SIGIO
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield lambda: wait_until(lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_WRLCK, "a report is held")


@pytest.mark.parametrize(
    "send, number", [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGTERM), (os.kill, signal.SIGUSR1)]
)
def test_signal_during_the_summary(tmp_path, send, number):
    with recorded(tmp_path / "trace") as job, reports_held(job) as await_report:
        job.process.stdin.close()
        await_report()
        assert reports(job)
        send(job.process.pid, number)
        assert job.process.wait(60) == 0
        assert job.process.stderr.read().strip() == f"The trace is in {job.dir}"
        wait_until(lambda: not reports(job), "the report has ended")


@pytest.mark.parametrize("number", [signal.SIGWINCH, signal.SIGHUP])
def test_signal_that_would_not_end_run_leaves_the_summary(tmp_path, number):
    with recorded(tmp_path / "trace", prefix=["nohup"]) as job:
        with reports_held(job) as await_report:
            job.process.stdin.close()
            await_report()
            os.kill(job.process.pid, number)
        assert "No data loader was seen" in job.process.stderr.read() and job.process.wait(60) == 0


def test_signal_while_the_trace_is_completed(tmp_path):
    with recorded(tmp_path / "trace") as job:
        os.kill(job.supervisor, signal.SIGSTOP)
        job.process.stdin.close()
        wait_until(lambda: "signal-witness" not in children(job.process.pid), "run has seen the job end")
        job.process.terminate()
        os.kill(job.supervisor, signal.SIGCONT)
        assert job.process.wait(60) == 0 and job.left_nothing()
        assert job.process.stderr.read().strip() == f"The trace is in {job.dir}"
    assert journal(job.dir, "end") and not journal(job.dir, "gap")


def children(parent):
    return [status[0] for status in processes().values() if status[2] == parent]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_update_does_not_outlive_run(tmp_path, number):
    with recorded(tmp_path / "trace", "--every=1s", "--no-summary") as job, reports_held(job) as await_report:
        await_report()
        os.kill(job.process.pid, number)
        assert job.process.wait(60) == -number
        wait_until(lambda: not reports(job), "the report has ended", timeout=30)


def test_stderr_that_nobody_reads_does_not_hold_a_terminated_run(tmp_path):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    with recorded(tmp_path / "trace", stderr=writer) as job:
        job.process.stdin.close()
        wait_until(lambda: not process_status(job.supervisor), "the trace is complete")
        job.process.terminate()
        assert job.process.wait(60) == 0
    os.close(reader)
    os.close(writer)


def test_stderr_pipe_that_is_closed(tmp_path):
    with started([STALLTRACE, "run", "-o", tmp_path, "--every=1s", "sh", "-c", "sleep 2; exit 7"]) as process:
        process.stderr.close()
        assert process.wait(60) == 7


def test_no_standard_descriptors_at_all(tmp_path):
    job = ["sh", "-c", "sleep 2; test -e /proc/$$/fd/2 || exit 7"]
    done = run(["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", STALLTRACE, "run", "-o", tmp_path, "--every=1s", *job])
    assert (done.returncode, journal(tmp_path, "exit"), journal(tmp_path, "gap")) == (7, ["7"], [])
