"""Programs without Python: native stacks, and the public C API."""

from collections import Counter

import pytest
import support
from shim_support import QUIET, Events, program, same_as_untraced
from support import ROOT, run


def hottest(events, binary, **fields):
    weights = Counter()
    for sample in events("native_sample", **fields):
        weights[sample.stack] += sample.weight_ms
    return events.symbols(weights.most_common(1)[0][0], binary)


@pytest.fixture(scope="module")
def stalls():
    return Events(support.trace([program("stalls.c")], flags=QUIET).dir)


def test_a_new_thread_and_a_long_stall_have_native_stacks(stalls):
    (birth,) = stalls("pthread_create")
    assert stalls.symbols(birth.native_stack, program("stalls.c"))[:3] == ["start", "start_producer", "main"]
    stall = stalls("read", kind="pipe")[0]
    assert stalls.symbols(stall.native_stack, program("stalls.c"))[:2] == ["await_batch", "main"]


def test_running_and_waiting_threads_are_sampled(stalls):
    (birth,) = stalls("pthread_create")
    assert hottest(stalls, program("stalls.c"), tid=birth.thread, state="cpu") == ["compute", "produce"]
    assert hottest(stalls, program("stalls.c"), tid=birth.tid, phase="next")[:2] == ["await_batch", "main"]


def test_the_api_marks_loaders_batches_and_epochs(stalls):
    loaders = [(event.loader, event.dataset, event.framework, event.num_workers) for event in stalls("loader")]
    assert sorted(set(loaders)) == [(0, "validation", "c-api", 0), (1, "train", "c-api", 0)]
    assert all(event.file.endswith("stalls.c") and event.line for event in stalls("loader"))
    waits = [(wait.loader, wait.epoch, wait.index, wait.outcome) for wait in stalls("wait") if wait.outcome != "open"]
    batches = [(1, 0, index, "batch") for index in range(3)]
    assert waits == [(0, 0, 0, "batch"), *batches, (1, 0, -1, "exhausted"), (1, 1, -1, "exhausted")]


@pytest.mark.parametrize("flags, marked", [(("-fno-pie", "-no-pie"), True), (("-static",), False)])
def test_the_api_needs_no_linking_and_no_shim(trace, flags, marked):
    job = same_as_untraced(trace, [program("stalls.c", *flags)])
    assert job.stdout == "batch\n" * 3
    assert ("c-api" in run(["babeltrace2", job.dir]).stdout) == marked


@pytest.mark.parametrize("compiler, standard", [("gcc", "c99"), ("g++", "c++11")])
def test_the_header_compiles_strictly(compiler, standard):
    flags = [f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{ROOT}/include", "-fsyntax-only"]
    source = "#include <stalltrace.h>\n#include <dlfcn.h>\n"
    assert run([compiler, *flags, "-x", standard[:-2], "-"], input=source).stderr == ""


@pytest.mark.slow
def test_the_libtorch_example(trace, tmp_path):
    binary = tmp_path / "train-marked"
    run(["make", "-C", ROOT / "examples" / "libtorch", f"OUT={tmp_path}", binary], check=True)
    events = Events(same_as_untraced(trace, [binary]).dir)
    waits = [(wait.epoch, wait.index) for wait in events("wait", outcome="batch")]
    assert waits == [(epoch, index) for epoch in range(2) for index in range(20)]
    workers = [birth.thread for birth in events("pthread_create") if "libstdc++" in birth.library]
    assert len(workers) == 2
    for worker in workers:
        frames = hottest(events, binary, tid=worker, state="cpu")
        assert frames[0].startswith("blur(") and any("worker_thread" in name for name in frames)
