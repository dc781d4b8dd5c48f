"""Recorded traces give the reports in golden/reports, byte for byte. `make golden` rewrites those."""

import json
import re
from pathlib import Path

import golden
import jsonschema
import pytest
import scrub
from support import ROOT

pytestmark = pytest.mark.xdist_group("golden")

SCHEMA = json.loads((ROOT / "docs" / "report.schema.json").read_text())


@pytest.mark.parametrize("name", golden.FILES)
def test_the_reports_are_unchanged(name):
    assert golden.reports(name) == (golden.REPORTS / f"{name}.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("view", ["report {} --all", "report {} --batches", "report {} --html -", "export {} -o -"])
def test_every_view_of_every_trace_opens(view):
    with_loaders = [name for name in golden.names() if golden.trace(name).report["loaders"]]
    outputs = {name: golden.output_of(view.format(name)) for name in with_loaders}
    assert [name for name, done in outputs.items() if done.returncode or not done.stdout] == []


def test_no_golden_file_is_left_over():
    assert sorted(path.stem for path in golden.REPORTS.iterdir()) == sorted(golden.FILES)


def test_the_traces_cover_every_cause_that_can_be_planted():
    """Only a hypervisor can cause `steal`, so only the unit tests' generated traces are sure to have it."""
    found = {finding["cause"] for name in golden.names() for finding in golden.trace(name).report["findings"]}
    assert found | {"steal"} == set(SCHEMA["$defs"]["cause"]["enum"])


def test_every_report_follows_the_schema():
    validator = jsonschema.Draft202012Validator(SCHEMA)
    for name in golden.names():
        validator.validate(golden.trace(name).report)


def test_no_trace_names_a_library_that_could_be_symbolized():
    libraries = {path for name in golden.names() for path in scrub.libraries(golden.trace(name).dir)}
    assert libraries and [path for path in libraries if Path(path).exists()] == []


def test_no_trace_names_a_private_folder_or_host():
    for name in golden.names():
        events = golden.trace(name).events
        assert not re.search(r'"/(root|work|Users)/', events), name
        assert set(re.findall(r' host = "(.*?)"', events)) <= {"example"}, name
