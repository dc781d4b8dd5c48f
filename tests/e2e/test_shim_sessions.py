"""The shim without `stalltrace run`: no daemon, `start` and `stop`, and the user's own LTTng session."""

import contextlib
import shutil

import pytest
from recorder_support import public_build
from shim_support import PROGRAMS, QUIET, Events, ordinary_user
from support import PYTHON, SHIM, SYSTEM_PYTHON, run, started, wait_until

pytestmark = pytest.mark.xdist_group("start")  # a user has one recording by `stalltrace start` at a time

USER = ordinary_user(61002)
SELF_PORTRAIT = """
import os, threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
os.waitpid(os.fork() or os._exit(0), 0)
tasks = os.listdir("/proc/self/task")
print(len(tasks), len(os.listdir("/proc/self/fd")), "lttng" in open("/proc/self/maps").read())
print([name for task in tasks for name in open(f"/proc/self/task/{task}/comm") if "stall" in name])
"""


@pytest.fixture
def tool():
    with public_build() as path:
        shutil.copy(PROGRAMS / "epoch.py", path.parent)
        yield path


def check_idle(prefix, env, shim):
    command = [*prefix, SYSTEM_PYTHON, "-c", SELF_PORTRAIT]
    plain, preloaded = run(command, env), run(command, {**env, "LD_PRELOAD": shim})
    assert (preloaded.stdout, preloaded.stderr) == (plain.stdout, "") and plain.stdout.endswith("False\n[]\n")


@pytest.mark.root
def test_with_no_daemon_it_is_silent_and_adds_no_thread(tool):
    check_idle(USER, {"HOME": tool.parent}, tool.parent / SHIM.name)


def test_with_a_recorder_that_is_gone_it_is_silent_and_adds_no_thread(tmp_path):
    check_idle([], {"STALLTRACE_HOME": tmp_path}, SHIM)


def summary(folder):
    """What two recordings of the job have in common."""
    events = Events(folder)
    roles = {event.worker_pid: event.worker for event in events("worker")} | {events("loader")[0].pid: "trainer"}
    calls = ("process", "poll", "read", "recvmsg", "fork", "pthread_create", "sample", "counters", "exit")
    kinds = {(roles[event.pid], event.event) for event in events.all if event.pid in roles and event.event in calls}
    waits = [(wait.index, roles[wait.peer]) for wait in events("wait", outcome="batch")]
    fetches = sorted((fetch.index, roles[fetch.pid]) for fetch in events("work", outcome="batch"))
    assert waits == fetches == [(0, 0), (1, 1), (2, 0), (3, 1)]
    return kinds


@contextlib.contextmanager
def own_session(env, folder):
    def lttng(*words, check=True):
        return run([*USER, "lttng", "--no-sessiond", "--group=none", *words], env, check=check)

    with started([*USER, "lttng-sessiond", "--no-kernel", "--quiet"], env) as daemon:
        try:
            wait_until(lambda: lttng("list", check=False).returncode == 0, "the daemon answers")
            lttng("create", "own", f"--output={folder}")
            lttng("enable-event", "--userspace", "stalltrace:*")
            lttng("start")
            yield
            lttng("destroy")
        finally:
            daemon.terminate()
            daemon.wait(60)


def test_every_way_to_record_gives_the_same_events(tool):
    home = tool.parent
    env = {"HOME": home, "LTTNG_HOME": home}
    job = [PYTHON, "-B", home / "epoch.py"]
    preloaded = [*USER, "env", f"LD_PRELOAD={home / SHIM.name}", *job]

    run([*USER, tool, "run", *QUIET, "-o", home / "run", "--", *job], env, check=True, cwd=home)
    run([*USER, tool, "start", "-o", home / "start"], env, check=True)
    try:
        run(preloaded, env, check=True, cwd=home)
    finally:
        run([*USER, tool, "stop"], env, check=True)
    with own_session(env, home / "own"):
        assert run(preloaded, env, check=True, cwd=home).stderr == ""
    assert summary(home / "run") == summary(home / "start") == summary(home / "own")
