"""The embedded Python as a whole: its files share one namespace, and their code is shared through the board."""

import ast
import collections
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


def defined_in(file):
    for statement in ast.parse(file.read_bytes()).body:
        if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
            yield statement.name
        else:
            names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            yield from (name.id for name in names if isinstance(name.ctx, ast.Store))


def test_no_two_files_define_the_same_name():
    counts = collections.Counter(name for file in FILES for name in set(defined_in(file)))
    assert [name for name, count in counts.items() if count > 1] == ["TYPE_CHECKING"]


@pytest.mark.parametrize("python", PYTHONS)
def test_the_code_fits_on_the_board(python):
    """If it does not, nothing fails, and every process of a job pays for compiling it."""
    (room_kb,) = re.findall(r"char bytes\[(\d+) \* 1024\]", (ROOT / "include" / "stalltrace" / "board.h").read_text())
    assert int(run([python, "-c", MEASURE, *FILES], check=True).stdout) <= int(room_kb) * 1024
