"""Time that the job did not get: it was stopped, or the hypervisor took its cores."""

import os
from pathlib import Path

import pytest
from shim_support import QUIET, Events

# The child stops its parent three times. With an argument, it does so as soon as the parent's tracer takes its ticket
# in the shared state, and so is at work.
STOPPED = """
    import mmap, os, signal, sys, time
    time.sleep(1)
    parent = os.getpid()
    with open(os.environ["STALLTRACE_HOME"] + "/shared", "rb") as file:
        shared = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    tickets = memoryview(shared)[24 : 24 + 4 * 500].cast("I")
    if os.fork() == 0:
        for _ in range(3):
            time.sleep(0.3)
            while sys.argv[1:] and not tickets[parent % 500]:
                pass
            os.kill(parent, signal.SIGSTOP)
            time.sleep(1.5)
            os.kill(parent, signal.SIGCONT)
        os._exit(0)
    while not os.waitpid(-1, os.WNOHANG)[0]:
        time.sleep(0.001)
    time.sleep(0.3)
    print(parent)
"""
STEAL_COLUMN = 8


def steal_ns():
    rows = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    allowed = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    return sum(int(row[STEAL_COLUMN]) for row in rows if row[0] in allowed) * 10**9 // os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("args", [[], ["in a tick"]], ids=["asleep", "at work"])
def test_a_stop_is_an_event_and_no_sample_stands_for_it(trace, args, quiet_machine):
    job = trace(STOPPED, args=args, flags=QUIET)
    events, pid = Events(job.dir), int(job.stdout)
    stops = events("stopped", pid=pid)
    samples = events("sample", tid=pid)
    life_ms = (samples[-1].time - events("process", pid=pid)[0].started) / 1e6
    stopped_ms = sum(stop.duration_ns for stop in stops) / 1e6
    assert len(stops) >= 3 and abs(sum(sample.weight_ms for sample in samples) + stopped_ms - life_ms) < 1
    if quiet_machine:
        assert stops == events("stopped") and len(stops) == 3 and 4000 < stopped_ms < 4600


def test_steal_time_is_the_kernels(trace):
    before = steal_ns()
    counters = Events(trace("import time; time.sleep(0.2)", flags=QUIET).dir)("counters")
    assert counters and all(before <= event.steal_ns <= steal_ns() for event in counters)
