"""The table of CPython's layouts, against the headers and the standard library of each version."""

import json
import re

import pytest
from shim_support import program, script
from support import ROOT, conda, run

pytestmark = pytest.mark.conda

FOLDER = ROOT / "shim" / "cpython"
TABLE = (FOLDER / "layouts.c").read_text()
ENVIRONMENTS = {
    "py3.9": (9, 0),
    "py3.10": (10, 0),
    "py3.11": (11, 0),
    "cur": (12, 0),
    "py3.13": (13, 0),
    "py3.14": (14, 0),
    "py3.14t": (14, 1),
    "py3.15": (15, 0),
}


def versions_in(text):
    return [(int(minor), int(free)) for minor, free in re.findall(r"\.minor = (\d+),\s+\.free_threaded = (\d)", text)]


def test_each_version_in_the_table_has_an_environment():
    assert versions_in(TABLE) == list(ENVIRONMENTS.values())


@pytest.mark.parametrize("env", ENVIRONMENTS)
def test_the_table_agrees_with_the_headers(env):
    printed = run([conda(env=env), "-B", FOLDER / "print_layout.py"], check=True).stdout
    assert versions_in(printed) == [ENVIRONMENTS[env]]
    assert printed in TABLE


@pytest.mark.parametrize("env", ENVIRONMENTS)
def test_loops_and_calls_of_next_are_found_in_the_standard_library(env):
    library = program(
        str(FOLDER / "bytecode.c"), FOLDER / "layouts.c", FOLDER / "lines.c", "-shared", "-fPIC", f"-I{FOLDER.parent}"
    )
    found = json.loads(run(script("bytecode.py", library, python=conda(env=env)), check=True).stdout)
    assert found["wrong"] == [] and found["loops"] > 300 and found["calls"] > 30
    assert found["named"] > 3000 and found["misnamed"] < found["named"] / 100  # `assert` and decorators call too
    assert found["specialized"] > 100 or ENVIRONMENTS[env] < (11, 0)
    # Not found: other functions of that name, and before 3.11 arguments with a generator expression or keywords.
    missable = r"^next\(\)$" if ENVIRONMENTS[env] >= (11, 0) else r"^next\(\)$| for |="
    assert [call for call in found["missed"] if not re.search(missable, call)] == []
    assert found["invariant"] == [[True] * 2, [False] * 3] or ENVIRONMENTS[env] < (11, 0)
