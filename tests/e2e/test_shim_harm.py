"""Programs behave under the shim, while it records, as they do without it."""

import pytest
from recorder_support import copy_build, journal
from shim_support import Events, program, same_as_untraced, script
from support import SYSTEM_PYTHON, run

ALLOCATORS = {
    "jemalloc": {"LD_PRELOAD": "libjemalloc.so.2", "MALLOC_CONF": "background_thread:true"},
    "tcmalloc": {"LD_PRELOAD": "libtcmalloc_minimal.so.4"},
}


def passes(trace, source, case, env=None):
    job = same_as_untraced(trace, [program(source), case], env)
    assert job.stdout.endswith("ok\n") and job.stderr == ""
    return job


def children_heard(job):
    return {event.pid for event in Events(job.dir)("file", target="/in-the-child")}


@pytest.mark.parametrize("case", ["errno", "eintr", "no_eintr", "blocked_signal", "cancellation", "handlers"])
def test_calls(trace, case):
    assert Events(passes(trace, "calls.c", case).dir)("exit", how="exit")


def test_tracing_goes_on_after_a_call_is_left_by_longjmp(trace):
    assert Events(passes(trace, "calls.c", "longjmp").dir)("file", target="/after-the-jump")


@pytest.mark.parametrize("case", ["none_added", "close_range", "dup2", "full_table", "pipes"])
def test_descriptors(trace, case):
    events = Events(passes(trace, "descriptors.c", case).dir)
    (fork,) = events("fork")
    assert events("exit", pid=fork.child)


@pytest.mark.parametrize("case", ["vfork", "exec", "dlopen", "last_thread"])
def test_processes(trace, case):
    events = Events(passes(trace, "processes.c", case).dir)
    assert events("exit", how="exit", pid=events("process")[0].pid)
    if case == "exec":  # the children are too short to be recorded, and their parent tells how they ended
        assert events("exit", how="exec", pid=events("process")[0].pid)
        assert [events("child_exit", child=fork.child)[0].status for fork in events("fork")] == [10, 11, 12, 13]


@pytest.mark.parametrize("case, children", [("forkpty", 1), ("busy_fork", 100), ("restarts", 1000)])
def test_every_child_is_recorded(trace, case, children):
    job = passes(trace, "processes.c", case)
    assert len(children_heard(job)) == children and not journal(job.dir, "gap")


def test_children_killed_while_they_write_events(trace):
    job = passes(trace, "processes.c", "killed")
    assert len(Events(job.dir)("child_exit", signal=9)) == 60 or journal(job.dir, "gap")


def test_threads_past_the_limit_run_untraced_with_a_note(trace):
    (note,) = Events(passes(trace, "processes.c", "many_threads").dir)("note", topic="limit")
    assert "2,048 threads" in note.text


def test_cpp_exceptions_keep_their_unwinder(trace):
    job = same_as_untraced(trace, [program("exceptions.cpp")])
    assert job.stdout.startswith("destroyed\n20000 caught by ") and "libgcc_s" in job.stdout
    assert len(Events(job.dir)("pthread_create")) == 2


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.slow
def test_other_allocators(trace, allocator):
    env = ALLOCATORS[allocator]
    assert len(children_heard(passes(trace, "processes.c", "busy_fork", env))) == 100
    assert len(Events(same_as_untraced(trace, script("epoch.py"), env).dir)("wait", outcome="batch")) == 4


@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("order", ["{} $LD_PRELOAD", "$LD_PRELOAD {}"])
def test_an_allocator_on_either_side_of_the_shim(trace, allocator, order):
    settings = " ".join(f"{name}={value}" for name, value in ALLOCATORS[allocator].items() if name != "LD_PRELOAD")
    preload = order.format(ALLOCATORS[allocator]["LD_PRELOAD"])
    command = ["sh", "-c", f'{settings} LD_PRELOAD="{preload}" exec "$0" forkpty', program("processes.c")]
    assert len(children_heard(same_as_untraced(trace, command))) == 1


def test_a_launcher_stays_single_threaded(trace):
    command = ["sh", "-c", "grep Threads /proc/$$/status /proc/self/status -h"]
    assert same_as_untraced(trace, command).stdout == run(command).stdout == "Threads:\t1\n" * 2


def test_no_tracer_starts_in_a_handler_that_leaves_its_signal_unblocked(trace):
    job = same_as_untraced(trace, [program("unblocked_handler.c")])
    assert job.stdout == "Threads:\t1\n" and Events(job.dir)("sleep", function="usleep")


def test_a_tracer_that_cannot_load_is_reported(tmp_path):
    command = copy_build(tmp_path)
    (tmp_path / "libstalltrace-tracer.so").write_text("damaged")
    done = run([command, "run", "-o", tmp_path / "trace", "--", SYSTEM_PYTHON, "-c", "print('ran')"])
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert "could not start" in done.stderr and "libstalltrace-tracer.so" in done.stderr
