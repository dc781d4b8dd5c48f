"""CPython without the GIL: frames, marks, and threads that really run side by side."""

import pytest
import support
from report_support import finding
from shim_support import PROGRAMS, QUIET, Events

pytestmark = pytest.mark.conda

PYTHON = support.conda(env="py3.14t")
PLAIN = PROGRAMS / "loops" / "plain.py"
PARALLEL = """
    import sys
    from concurrent.futures import ThreadPoolExecutor

    import numpy

    def decode(seed):
        total = 0
        for value in numpy.random.default_rng(seed).integers(9, size=400_000).tolist(): total += value * value
        return total

    def batches():
        with ThreadPoolExecutor(4) as pool:
            for first in range(0, 320, 4):
                yield sum(pool.map(decode, range(first, first + 4)))

    total = 0
    for batch in batches():
        total += batch
    print(sys._is_gil_enabled(), total)
    """


def test_frames_name_the_line(trace):
    traced = trace(PLAIN, python=PYTHON, args=["queue"])
    first = finding(traced.report, "sleep")["where"][0]
    assert first["function"] == "read" and "time.sleep(0.015)" in PLAIN.read_text().splitlines()[first["line"] - 1]
    assert traced.report["verdict"]["cause"] == "sleep" and traced.report["notes"] == []


def test_a_named_loader_is_marked(trace):
    traced = trace(PLAIN, python=PYTHON, args=["function"], flags=["--data", "get_batch"])
    assert traced.report["loaders"][0]["batches"] == 200 and traced.report["notes"] == []


def test_threads_in_parallel_keep_their_results_and_each_has_frames(trace):
    traced = trace(PARALLEL, python=PYTHON, flags=[*QUIET, "--data", "batches"])
    plain = support.run([PYTHON, traced.dir.parent / "job.py"], check=True)
    assert (traced.status, traced.stdout, traced.stderr) == (0, plain.stdout, "") and plain.stdout.startswith("False")
    events = Events(traced.dir)
    decoding = {each.tid for each in events("sample") if ("decode", 9) in [f[::2] for f in events.frames(each.stack)]}
    assert len(decoding) == 4 and traced.report["loaders"][0]["batches"] == 80
