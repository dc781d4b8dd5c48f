"""What the shim records of a PyTorch job, and that the job cannot tell."""

import re

import pytest
import support
from shim_support import QUIET, Events, same_as_untraced, script
from support import PYTHON, conda

PYTHONS = [PYTHON, pytest.param(conda(), marks=[pytest.mark.conda, pytest.mark.slow])]


@pytest.fixture(scope="module")
def events():
    job = support.trace(script("epoch.py"), flags=QUIET)
    assert job.status == 0, job.stderr
    return Events(job.dir)


@pytest.mark.xdist_group("epoch")
def test_the_five_calls_come_from_the_trainer_and_the_workers(events):
    (trainer,) = {event.pid for event in events("loader")}
    workers = {event.worker_pid for event in events("worker")}
    assert len(workers) == 2 and workers <= {event.child for event in events("fork", pid=trainer)}
    for pid in (trainer, *workers):
        assert events("poll", pid=pid, kind="pipe") and events("read", pid=pid) and events("pthread_create", pid=pid)
    assert events("recvmsg", pid=trainer, function="recvmsg", kind="unix_socket", error=0)
    assert any(event.target.startswith("/") and event.result > 0 for event in events("read", kind="file"))


@pytest.mark.xdist_group("epoch")
def test_a_new_thread_has_both_stacks(events):
    births = events("pthread_create", pid=events("worker")[0].worker_pid)
    for birth in births:
        assert any("python" in file for _, file, _ in events.frames(birth.native_stack))
    assert any(function.endswith("_start_thread") for birth in births for function, _, _ in events.frames(birth.stack))


@pytest.mark.xdist_group("epoch")
def test_a_long_stall_has_a_native_stack(events):
    stalls = [event for event in events("poll", pid=events("loader")[0].pid) if event.native_stack]
    files = [file for _, file, _ in events.frames(stalls[0].native_stack)]
    assert "libc.so" in files[0] and any("python" in file for file in files) and len(files) > 5


@pytest.mark.xdist_group("epoch")
def test_each_batch_is_tied_to_its_fetch(events):
    waits = events("wait", phase="next", outcome="batch")
    assert [wait.index for wait in waits] == [0, 1, 2, 3]
    for wait in waits:
        (fetch,) = events("work", phase="fetch", pid=wait.peer, index=wait.index)
        assert fetch.samples == 2 and fetch.duration_ns >= 300e6 and fetch.time <= wait.time
        # Python sleeps until a deadline, so time without a core just before the call shortens the call.
        assert 200 <= fetch.sleep_ms <= fetch.duration_ns / 1e6


@pytest.mark.parametrize("python", PYTHONS)
def test_a_job_sees_the_same_batches_warnings_and_tracebacks(trace, python):
    job = same_as_untraced(trace, script("behaviours.py", python=python))
    assert job.status == 1 and "a bad sample" in job.stdout and "from the fetcher's line" in job.stderr
    events = Events(job.dir)
    assert {event.start_method for event in events("loader")} == {"fork", "spawn", "forkserver"}
    assert len(events("wait", outcome="error") + events("work", phase="next", outcome="error")) == 2
    assert not events("note", topic="marks")


@pytest.mark.parametrize("ending", ["sys.exit(3)", "os._exit(4)", "os.abort()", "os.kill(os.getpid(), 15)"])
def test_a_job_ends_as_it_would(trace, ending):
    no_core = "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
    source = f"import os, resource, sys; {no_core}; os.fork() or os._exit(0); {ending}"
    job = same_as_untraced(trace, [PYTHON, "-c", source])
    assert job.status != 0 and Events(job.dir)("fork")


@pytest.mark.conda
@pytest.mark.parametrize("env", ["cur", "py3.13", "py3.14"])
def test_the_fork_warning_counts_only_the_jobs_threads(trace, env):
    source = """
        import os, threading, warnings
        warnings.simplefilter("always")
        os.fork() or os._exit(0)
        os.forkpty()[0] or os._exit(0)
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        os.fork() or os._exit(0)
        """
    job = trace(source, python=conda(env=env), flags=QUIET)
    assert re.findall(r"job.py:(\d+): DeprecationWarning", job.stderr) == ["7"]


def test_no_payload_argument_or_environment_is_recorded(trace):
    source = """
        import os, socket, sys, time, torch.utils.data as data
        secret = os.environ["TOKEN"]
        with open("file", "w+") as file:
            file.write(secret), file.seek(0), file.read()
        one, other = socket.socketpair()
        one.send(secret.encode()), other.recvmsg(100)

        class Keyed:
            def __getitem__(self, key):
                time.sleep(0.1)
                if key.endswith("!"):
                    raise KeyError(key)
                return key

        list(data.DataLoader(Keyed(), sampler=[secret, secret, secret + "!"], num_workers=1))
        """
    job = trace(source, {"TOKEN": "hunter2-in-env"}, args=["--password=hunter2-in-argv"], flags=QUIET)
    assert "KeyError" in job.stderr and len(Events(job.dir)("wait", outcome="batch")) == 2
    assert not [path for path in job.dir.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]
    assert job.dir.stat().st_mode & 0o077 == 0
