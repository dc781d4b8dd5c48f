"""The embedded Python as a whole."""

import re

import pytest
from support import ROOT, SYSTEM_PYTHON, conda, run

FILES = sorted((ROOT / "shim" / "preload" / "python").rglob("*.py"))
MEASURE = """
import marshal, sys
print(len(marshal.dumps(tuple(compile(open(name, "rb").read(), "<stalltrace>", "exec") for name in sys.argv[1:]))))
"""
ENVIRONMENTS = ("py3.9", "py3.10", "cur", "py3.13", "py3.14", "py3.15")
PYTHONS = [SYSTEM_PYTHON, *(pytest.param(conda(env=env), marks=pytest.mark.conda, id=env) for env in ENVIRONMENTS)]


@pytest.mark.parametrize("python", PYTHONS)
def test_the_code_fits_in_the_shared_state(python):
    """If it does not, nothing fails, and every process of a job pays for compiling it."""
    (room_kb,) = re.findall(
        r"char bytes\[(\d+) \* 1024\]", (ROOT / "include" / "stalltrace" / "shared_state.h").read_text()
    )
    assert int(run([python, "-c", MEASURE, *FILES], check=True).stdout) <= int(room_kb) * 1024
