"""Whatever is sent to `run` has the effect that it would have on the job."""

import contextlib
import os
import signal

import pytest
from recorder_support import child_named, journal, marks_in, process_status, quiet_run, recorded
from support import SYSTEM_PYTHON, run, started, wait_until

UNCATCHABLE = {signal.SIGKILL, signal.SIGSTOP}
CATCHABLE = sorted(map(int, signal.valid_signals() - UNCATCHABLE))
# Prints the number of each signal that it gets, and ends when its input does.
LISTENER = """
import os, signal, sys, threading
heard = signal.valid_signals()
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
threading.Thread(target=lambda: sys.stdin.read() or os._exit(0)).start()
print("ready", flush=True)
while True:
    print(int(signal.sigwait(heard)), flush=True)
"""
# A process group whose parent is in another of the same session, as a shell makes. Only such a group can be suspended.
SHELL = """
import os, sys
child = os.fork()
if not child:
    os.setpgid(0, 0)
    os.execv(sys.argv[1], sys.argv[1:])
while os.WIFSTOPPED(status := os.waitpid(child, os.WUNTRACED)[1]):
    print("stopped by", os.WSTOPSIG(status), flush=True)
print("ended with", os.waitstatus_to_exitcode(status), flush=True)
"""


def is_stopped(pid):
    return process_status(pid)[1] == "T"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(tmp_path, send):
    with started(quiet_run(tmp_path, SYSTEM_PYTHON, "-c", LISTENER)) as process:
        assert process.stdout.readline() == "ready\n"
        for number in CATCHABLE:
            send(process.pid, number)
            assert process.stdout.readline() == f"{number}\n"
        assert process.communicate(timeout=60) == ("", "")
        assert process.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGXCPU, signal.SIGPWR, signal.SIGPIPE, signal.SIGSEGV])
def test_a_signal_that_ends_the_job_ends_run_after_it(tmp_path, number):
    with started(["prlimit", "--core=0", *quiet_run(tmp_path, "sh", "-c", "echo; exec sleep 600")]) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == -number
    assert journal(tmp_path / "trace", "exit") == [str(-number)]


def test_a_job_that_stops_itself_on_a_terminal_gives_the_shell_back(tmp_path):
    _, terminal = os.openpty()
    command = ["setsid", "--ctty", "--wait", SYSTEM_PYTHON, "-c", SHELL]
    with started([*command, *quiet_run(tmp_path, "sh", "-c", "echo $$; kill -STOP $$")], stdin=terminal) as shell:
        job = int(shell.stdout.readline())
        assert shell.stdout.readline() == f"stopped by {int(signal.SIGSTOP)}\n"
        os.kill(job, signal.SIGCONT)
        assert shell.stdout.readline() == "ended with 0\n"


def test_a_queued_signal_keeps_its_kind(tmp_path):
    job = "import signal; signal.pthread_sigmask(0, [10]); print(flush=True); print(signal.sigwaitinfo([10]).si_code)"
    with started(quiet_run(tmp_path, SYSTEM_PYTHON, "-c", job)) as process:
        process.stdout.readline()
        run(["/bin/kill", "--queue", 5, "-s", "USR1", process.pid], check=True)
        assert process.stdout.readline() == "-1\n"  # SI_QUEUE


def test_killing_run_kills_the_job_and_leaves_a_whole_trace(tmp_path):
    with recorded(tmp_path / "trace") as job:
        mark = job.recorded_mark()
        os.kill(child_named(job.process.pid, "signal-witness"), signal.SIGKILL)
        assert job.mark()
        job.process.kill()
        wait_until(lambda: not process_status(job.pid), "the job has ended")
        wait_until(job.left_nothing, "the recorder has cleaned up")
    assert mark in marks_in(job.dir)
    assert "was killed" in journal(job.dir, "gap")[0] and journal(job.dir, "end")


def test_killing_run_kills_a_job_that_the_kernel_would_spare(tmp_path):
    command = ["setpriv", "--pdeathsig=clear", "sh", "-c", "echo $$; exec sleep 600"]
    with started(quiet_run(tmp_path, *command)) as process:
        job = int(process.stdout.readline())
        process.kill()
        wait_until(lambda: not process_status(job), "the job has ended")


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGTTIN, signal.SIGSTOP])
@pytest.mark.parametrize("stop", [os.kill, os.killpg])
@pytest.mark.parametrize("resume", [os.kill, os.killpg])
def test_the_job_stops_and_goes_on_with_run(tmp_path, number, stop, resume):
    command = quiet_run(tmp_path, "sh", "-c", "echo $PPID $$; read -r status; exit $status")
    with started([SYSTEM_PYTHON, "-c", SHELL, *command]) as shell:
        leader, job = map(int, shell.stdout.readline().split())
        try:
            wait_until(lambda: run(["pgrep", "-P", leader, "signal-witness"]).stdout, "run has started")
            stop(leader, number)
            assert shell.stdout.readline() == f"stopped by {number}\n"
            wait_until(lambda: is_stopped(job), "the job is stopped")
            resume(leader, signal.SIGCONT)
            assert shell.communicate("7\n", timeout=60)[0] == "ended with 7\n"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(leader, signal.SIGKILL)


def test_run_ends_when_its_stopped_job_is_killed(tmp_path):
    with recorded(tmp_path / "trace") as job:
        job.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: is_stopped(job.pid), "the job is stopped")
        os.kill(job.pid, signal.SIGKILL)
        assert job.process.wait(60) == -signal.SIGKILL
