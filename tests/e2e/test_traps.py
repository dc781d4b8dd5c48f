"""Each trap in real libraries. What its fix gains is in `make accuracy`."""

import os
import re

import pytest
from shim_support import PROGRAMS, QUIET, Events
from support import SYSTEM_PYTHON, Trace, conda

JOB = PROGRAMS / "traps.py"
WAYS = re.findall(r"^def (\w+)\(\):$", JOB.read_text(), re.M)
SLOW_LINE = """
    import copy
    from torch.utils.data import DataLoader
    table = [[number] for number in range(20000)]
    class Rows:
        def __len__(self): return 30
        def __getitem__(self, index):
            rows = copy.deepcopy(table)  # \x1b[31m
            return rows[index][0]
    for _ in DataLoader(Rows(), num_workers=1): pass
"""


def check_found(traced, way):
    assert traced.status == 0, traced.stderr
    assert any(way.startswith(trap["name"]) for trap in traced.report["traps"]), traced.output("--all")
    assert any(way.startswith(fix.get("trap", "-")) for fix in traced.report["fixes"]), traced.text
    assert len(traced.text.splitlines()) <= 20


@pytest.mark.conda
@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_a_trap_is_found_and_its_fix_is_planned(trace, way):
    check_found(trace(JOB, python=conda(), args=[way]), way)


@pytest.mark.conda
@pytest.mark.slow
@pytest.mark.parametrize("way", ["over_read_pillow", "reopened_zip", "slow_conversion_torch", "view_storage_frames"])
def test_a_trap_is_found_before_cpython_3_12(trace, way):
    check_found(trace(JOB, python=conda(env="py3.11"), args=[way]), way)


@pytest.mark.conda
@pytest.mark.slow
@pytest.mark.parametrize("way", ["over_read_pillow", "over_read_numpy", "reopened_tar", "view_storage_frames"])
def test_a_mended_trap_is_gone(trace, way):
    report = trace(JOB, python=conda(), args=[way, "--fixed"]).report
    assert [trap["name"] for trap in report["traps"] if way.startswith(trap["name"])] == []


@pytest.mark.alone
def test_a_line_is_shown_while_its_file_is_unchanged_and_is_never_recorded(trace):
    traced = trace(SLOW_LINE, python=SYSTEM_PYTHON, flags=QUIET)
    assert "job.py:8  rows = copy.deepcopy(table)" in traced.text and "31m" not in traced.text
    assert "deepcopy(table)" not in traced.events + traced.output("--html", "-")
    script = traced.dir.parent / "job.py"
    written = script.stat()
    script.write_text(script.read_text().replace("deepcopy", "replaced"))
    os.utime(script, ns=(written.st_atime_ns, written.st_mtime_ns))
    assert "__getitem__ (job.py:8)  (" in Trace(traced.dir).text and "in copy.deepcopy)" in Trace(traced.dir).text
    assert "replaced" not in Trace(traced.dir).output("--json")


def test_a_fetch_counts_its_bytes_and_the_files_that_it_opens_again(trace):
    source = """
        import numpy
        from torch.utils.data import DataLoader
        for index in range(20):
            numpy.zeros(1000, "u1").tofile(f"{index}.raw")
        class Files:
            def __len__(self): return 20
            def __getitem__(self, index):
                return len(numpy.fromfile(f"{index}.raw", "u1")) + len(open("19.raw", "rb").read())
        for _ in DataLoader(Files(), batch_size=5, num_workers=1): pass
    """
    events = Events(trace(source, flags=QUIET).dir)
    fetches = events("work", phase="fetch", outcome="batch")
    assert [fetch.read_bytes for fetch in fetches[1:]] == [10_000] * 3
    assert [fetch.reopens for fetch in fetches] == [2, 5, 5, 6]
    assert [(each.path, each.count) for each in events("reopened")] == [("19.raw", 8)]


def test_files_that_are_opened_once_do_not_hide_one_that_is_opened_for_every_sample(trace):
    source = """
        from torch.utils.data import DataLoader
        for name in ["labels", *range(3000)]:
            open(f"{name}.raw", "wb").close()
        class Files:
            def __len__(self): return 3000
            def __getitem__(self, index):
                return len(open(f"{index}.raw", "rb").read()) + len(open("labels.raw", "rb").read())
        for _ in DataLoader(Files(), batch_size=1000, num_workers=1): pass
    """
    events = Events(trace(source, flags=QUIET).dir)
    assert [fetch.reopens for fetch in events("work", phase="fetch", outcome="batch")] == [997, 1000, 1000]
