"""Tracing changes nothing that a program of table.py does, and the summary tells of its loaders."""

import pytest
from table import PROGRAMS
from twins import run_twins

pytestmark = pytest.mark.conda

MEMORY_MARGIN = 10_000_000


@pytest.fixture(scope="module", params=PROGRAMS, ids=str)
def twins(request, tmp_path_factory):
    twins = run_twins(request.param, tmp_path_factory.mktemp(str(request.param)))
    if twins.untraced.status != 0:
        pytest.fail("The program fails untraced:\n" + twins.untraced.stderr, pytrace=False)
    return twins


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
    assert sorted(seen) == sorted(program.loaders * program.ranks), trace.text


def test_keeps_its_marks(twins):
    report = twins.trace.report
    assert report["layers"]["marks"] and report["layers"]["python_frames"]
    assert report["notes"] == []  # a mark that is switched off leaves one
