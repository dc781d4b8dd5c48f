"""Tracing changes nothing that a program of table.py does, and the summary tells of its loaders."""

import pytest
from table import PROGRAMS

pytestmark = [pytest.mark.conda, pytest.mark.parametrize("twins", PROGRAMS, ids=str, indirect=True)]

MEMORY_MARGIN = 10_000_000


def test_same_status(twins):
    assert twins.traced.status == twins.untraced.status, twins.traced.stderr


def test_same_output_and_losses(twins):
    assert any(twins.program.prints in line for line in twins.untraced.lines("stdout"))
    assert twins.traced.lines("stdout") == twins.untraced.lines("stdout")


def test_same_warnings(twins):
    assert twins.traced.lines("stderr") == twins.untraced.lines("stderr")


def test_same_peak_memory(twins):
    untraced, traced = twins.untraced.peaks, twins.traced.peaks
    assert untraced and None not in untraced.values(), untraced
    assert traced == pytest.approx(untraced, abs=MEMORY_MARGIN)


def test_ends_with_a_summary_of_its_loaders(twins):
    trace, program = twins.trace, twins.program
    assert trace.stderr.endswith(f"{trace.text}\nThe trace is in {trace.dir}\n")
    seen = [(loader.get("dataset", ""), loader["batches"]) for loader in trace.report["loaders"]]
    expected = [(loader.dataset, loader.batches) for loader in program.loaders]
    assert sorted(seen) == sorted(expected * program.ranks), trace.text


def test_keeps_its_probes(twins):
    report = twins.trace.report
    assert report["layers"]["marks"] == any(
        loader.batches for loader in twins.program.loaders
    )  # only probes count them
    assert report["layers"]["python_frames"]
    assert report["notes"] == []  # a mark that is switched off leaves one


def test_has_no_trap(twins):
    assert twins.trace.report["traps"] == [], twins.trace.text


def test_the_summary_of_two_loaders_is_short(twins):
    lines = len(twins.trace.text.splitlines())
    assert lines <= (20 if len(twins.trace.report["loaders"]) <= 2 else 30), twins.trace.text
