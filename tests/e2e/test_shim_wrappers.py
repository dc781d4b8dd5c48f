"""A test for each wrapper, generated from its row in jobs/wrappers_table.h."""

import json
import re

import pytest
import support
from shim_support import PROGRAMS, QUIET, Events, program
from support import SHIM, run

TABLE = (PROGRAMS / "wrappers_table.h").read_text()
TIMED = re.findall(r"^TIMED\((\w+), (\w+), (\w+),", TABLE, re.M)
UNTIMED = re.findall(r"^UNTIMED\((\w+),", TABLE, re.M)
FUNCTIONS = [function for function, _, _ in TIMED] + UNTIMED
GOOD, BAD = 0, 1


def outcomes(stdout):
    return {(outcome["function"], outcome["bad"]): outcome for outcome in map(json.loads, stdout.splitlines())}


@pytest.fixture(scope="module")
def untraced(tmp_path_factory):
    return outcomes(run([program("wrappers.c")], cwd=tmp_path_factory.mktemp("untraced"), check=True).stdout)


@pytest.fixture(scope="module")
def job():
    job = support.trace([program("wrappers.c")], flags=QUIET)
    assert (job.status, job.stderr) == (0, "")
    return job


@pytest.fixture(scope="module")
def traced(job):
    return outcomes(job.stdout)


@pytest.fixture(scope="module")
def events_of(job):
    """The events that a row's process wrote for calls of the row's function."""
    calls = {}
    for event in Events(job.dir).all:
        calls.setdefault((event.pid, getattr(event, "function", None)), []).append(event)
    return lambda outcome: calls.get((outcome["pid"], outcome["function"]), [])


def test_each_exported_function_has_one_row():
    symbols = run(["nm", "-D", "--defined-only", SHIM], check=True).stdout
    assert sorted(re.findall(r" [TWi] (\w+)", symbols)) == sorted([*FUNCTIONS, "__asan_default_options"])


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_call_ends_as_it_does_untraced(function, untraced, traced):
    assert untraced[function, GOOD]["result"] >= 0
    for arguments in (GOOD, BAD):
        plain, wrapped = untraced[function, arguments], traced[function, arguments]
        assert plain["library"] != SHIM.name and plain["status"] != 1  # 1 is a failed CHECK
        assert wrapped == {**plain, "library": SHIM.name, "pid": wrapped["pid"]}


@pytest.mark.parametrize("function, family, state", TIMED, ids=[function for function, _, _ in TIMED])
def test_a_timed_call_is_an_event(function, family, state, traced, events_of):
    (good,) = events_of(traced[function, GOOD])
    assert (good.event, good.state, good.error) == (family, state, 0)
    outcome = traced[function, BAD]
    bad, *failures = sorted(events_of(outcome), key=lambda each: each.event == "failure")
    assert [(each.event, each.count) for each in failures] in ([], [("failure", 1)])
    assert bad.event == family
    if outcome["result"] == -1:
        assert (bad.result, bad.error) == (-1, outcome["errno"])


def test_an_untimed_call_is_no_event(traced, events_of):
    assert [function for function in UNTIMED if events_of(traced[function, GOOD])] == []
