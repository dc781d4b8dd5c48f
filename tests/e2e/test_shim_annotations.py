"""One line of babeltrace2's output says which batch, which worker and which line of the job."""

import pytest
import support
from recorder_support import after_mounting
from shim_support import PROGRAMS, QUIET, Events, script
from support import PYTHON, conda

JOB = PROGRAMS / "readable.py"
LOADER = 1
SLOW_NS = 390e6


def line_of(comment):
    return next(number for number, text in enumerate(JOB.read_text().splitlines(), 1) if comment in text)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((PYTHON, "fork"), id="fork"),
        pytest.param((PYTHON, "spawn", "persistent"), id="spawn"),
        pytest.param((conda(), "fork", "persistent"), id="monitoring", marks=[pytest.mark.conda, pytest.mark.slow]),
    ],
)
def events(request):
    python, *arguments = request.param
    job = support.trace(script(JOB.name, *arguments, python=python), flags=QUIET)
    assert job.status == 0, job.stderr
    return Events(job.dir)


pytestmark = pytest.mark.xdist_group("annotations")


def test_a_wait_and_its_fetch_name_one_batch_and_worker(events):
    waits = events("wait", phase="next", outcome="batch", loader=LOADER)
    assert [(wait.epoch, wait.index, wait.worker) for wait in waits] == [
        (epoch, index, index % 2) for epoch in (0, 1) for index in range(4)
    ]
    fetches = events("work", phase="fetch", outcome="batch")
    assert sorted((each.loader, each.epoch, each.index, each.worker, each.pid) for each in fetches) == [
        (wait.loader, wait.epoch, wait.index, wait.worker, wait.peer) for wait in waits
    ]


def test_slow_spans_calls_and_samples_name_their_line(events):
    slow = (str(JOB), line_of("the slow line"))
    sleeps = [call for call in events("sleep", phase="fetch") if call.duration_ns > SLOW_NS and call.line]
    assert {(call.caller.split(".")[-1], call.file, call.line) for call in sleeps} == {("__getitem__", *slow)}
    assert all((call.loader, call.worker) == (LOADER, call.index % 2) for call in sleeps)
    for kind, fields in ("work", {"outcome": "batch"}), ("sample", {"state": "sleep"}):
        named = events(kind, phase="fetch", **fields)
        assert ("__getitem__", *slow) in {(each.function.split(".")[-1], each.file, each.line) for each in named}
    waits = [wait for wait in events("wait", phase="next", outcome="batch", loader=LOADER) if wait.line]
    assert {(wait.file, wait.line) for wait in waits} == {(str(JOB), line_of("the waiting line"))}


def test_a_fast_call_or_span_carries_no_text(events):
    fast = [each for each in events.all if getattr(each, "duration_ns", SLOW_NS) < 1e6 and hasattr(each, "line")]
    assert fast and {(each.file, each.line) for each in fast} == {("-", 0)}


def test_the_loaders_pipes_and_sockets_say_what_they_are_for(events):
    trainer = events("loader")[0].pid
    polls = events("poll", tid=trainer, phase="next", kind="pipe")
    assert polls and all((poll.purpose, poll.worker) == ("await batch", poll.index % 2) for poll in polls)
    assert {call.purpose for call in events("recvmsg", pid=trainer)} == {"hand over batch"}
    assert events("sample", tid=trainer, phase="next", state="subprocess", purpose="await batch")
    assert {call.purpose for call in events("read", kind="file")} == {"-"}


def test_a_datasets_own_child_is_no_batch(trace):
    job = trace(
        """
        import subprocess
        from torch.utils.data import DataLoader
        for workers in (0, 1):
            list(DataLoader([0], num_workers=workers, collate_fn=lambda _: subprocess.check_output(["sleep", "0.3"])))
        """,
        flags=QUIET,
    )
    events = Events(job.dir)
    reads = [call for call in events("read", kind="pipe") if call.duration_ns > 2e8 and call.phase in ("next", "fetch")]
    assert {(call.phase, call.purpose) for call in reads} == {("next", "-"), ("fetch", "-")}


@pytest.mark.root
def test_a_running_thread_is_known_without_the_syscall_file(trace):
    hidden = after_mounting("mount --bind /dev/null /proc/$$/task/$$/syscall")
    source = "import os, time\nassert not open(f'/proc/self/task/{os.getpid()}/syscall').read()\n"
    source += "def spin():\n while time.process_time() < 0.5: pass\nspin()"
    job = trace([*hidden, PYTHON, "-c", source], flags=QUIET)
    assert job.status == 0, job.stderr
    events = Events(job.dir)
    spinning = [each for each in events("sample") if each.stack and events.frames(each.stack)[0][0] == "spin"]
    assert max(spinning, key=lambda each: each.weight_ms).state == "cpu"
