"""The table of CPython's layouts, against the headers of each version."""

import re

import pytest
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
