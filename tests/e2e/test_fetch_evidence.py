"""What the rules are told of a fetch, and that they need no source file."""

import json
import os

import pytest
from shim_support import QUIET, Events
from support import STALLTRACE, SYSTEM_PYTHON, Trace, conda, run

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


@pytest.mark.alone
def test_a_line_is_shown_while_its_file_is_unchanged_and_is_never_recorded(trace):
    traced = trace(SLOW_LINE, python=SYSTEM_PYTHON, flags=QUIET)
    assert "job.py:8  rows = copy.deepcopy(table)" in traced.text and "31m" not in traced.text
    assert "deepcopy(table)" not in traced.events + traced.output("--html", "-")
    script = traced.dir.parent / "job.py"
    written = script.stat()
    script.write_text(script.read_text().replace("deepcopy", "replaced"))
    os.utime(script, ns=(written.st_atime_ns, written.st_mtime_ns))
    assert "__getitem__ (job.py:8)" in Trace(traced.dir).text and "copy.deepcopy" in Trace(traced.dir).text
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


LISTS = """
import torch
from torch.utils.data import DataLoader
table = [[number] for number in range(200000)]
class Rows:
    def __len__(self): return 30
    def __getitem__(self, index):
        return torch.tensor([row for row in table])[index]
for _ in DataLoader(Rows(), num_workers=1): pass
"""


def pop_quotes(report):
    return [line.pop("text") for part in report["findings"] + report["traps"] for line in part["lines"]]


@pytest.mark.root
def test_a_trace_gives_the_same_findings_on_another_host_and_without_its_source(trace):
    traced = trace(LISTS)
    before = traced.report
    renamed = ["unshare", "--uts", "sh", "-ec", 'hostname elsewhere; exec "$@"', "sh"]
    elsewhere = json.loads(run([*renamed, STALLTRACE, "report", "--json", traced.dir], check=True).stdout)
    (traced.dir.parent / "job.py").unlink()
    deleted = Trace(traced.dir).report
    pop_quotes(elsewhere)
    assert any(pop_quotes(before)) and not any(pop_quotes(deleted))
    assert deleted == elsewhere == before and [trap["name"] for trap in before["traps"]] == ["slow_conversion"]


@pytest.mark.conda
@pytest.mark.slow
def test_a_cell_gives_the_findings_of_a_script(trace, tmp_path):
    shell = f"from IPython import InteractiveShell; InteractiveShell.instance().run_cell({LISTS!r}, store_history=True)"
    report = trace(shell, {"IPYTHONDIR": tmp_path}, conda()).report
    assert [(trap["name"], trap["lines"][0]["line"]) for trap in report["traps"]] == [("slow_conversion", 7)]


def test_each_draw_from_a_global_generator_is_noticed(trace):
    source = """
        import random, numpy, torch
        from torch.utils.data import DataLoader
        for draw in (int, random.random, numpy.random.rand, lambda: torch.rand(1)):
            for _ in DataLoader(range(2), collate_fn=lambda _: draw(), num_workers=1): pass
    """
    assert [event.draws for event in Events(trace(source, flags=QUIET).dir)("randomness")] == [0, 1, 1, 1]
