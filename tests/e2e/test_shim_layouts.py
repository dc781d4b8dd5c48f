"""The table of CPython's layouts, against the headers of each version."""

import re

import pytest
from support import ROOT, conda, run

pytestmark = pytest.mark.conda

FOLDER = ROOT / "shim" / "cpython"
TABLE = (FOLDER / "layouts.c").read_text()
ENVIRONMENTS = {9: "py3.9", 10: "py3.10", 11: "py3.11", 12: "cur", 13: "py3.13", 14: "py3.14"}


def test_each_version_in_the_table_has_an_environment():
    assert [int(minor) for minor in re.findall(r"\.minor = (\d+)", TABLE)] == list(ENVIRONMENTS)


@pytest.mark.parametrize("minor", ENVIRONMENTS)
def test_the_table_agrees_with_the_headers(minor):
    printed = run([conda(env=ENVIRONMENTS[minor]), "-B", FOLDER / "print_layout.py"], check=True).stdout
    assert f".minor = {minor}," in printed
    assert printed in TABLE
