"""CPython's own tests pass under the shim, as an ordinary user, wherever they pass without it."""

import json
import shutil

import pytest
from recorder_support import journal, public_build
from shim_support import PROGRAMS, QUIET, ordinary_user
from support import SYSTEM_PYTHON, run

SUITES = "multiprocessing_fork signal socket subprocess threading os select poll fork1 wait4".split()
LOOPBACK_UP = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
os.execvp(sys.argv[1], sys.argv[1:])
"""
CONFINED = ["unshare", "--net", SYSTEM_PYTHON, "-c", LOOPBACK_UP, *ordinary_user(61003)]


def outcomes(folder, suites, prefix=()):
    command = [*CONFINED, *prefix, SYSTEM_PYTHON, shutil.copy(PROGRAMS / "cpython_suites.py", folder), *suites]
    run(command, {"HOME": folder, "TMPDIR": folder}, cwd=folder, check=True, timeout=900)
    return {suite: json.loads((folder / f"{suite}.json").read_text()) for suite in suites}


@pytest.mark.root
@pytest.mark.release
def test_cpythons_suites_give_the_same_results():
    with public_build() as tool:
        folder = tool.parent
        traced = outcomes(folder, SUITES, [tool, "run", *QUIET, "-o", folder / "trace", "--"])
        assert all("passed" in tests.values() for tests in traced.values())
        assert journal(folder / "trace", "end")

        # Only what did not pass needs a second opinion, which halves the time.
        doubtful = {suite: [name for name in tests if tests[name] != "passed"] for suite, tests in traced.items()}
        for suite, names in doubtful.items():
            (folder / f"{suite}.only").write_text("\n".join(names))
        plain = outcomes(folder, [suite for suite in SUITES if doubtful[suite]])
    harmed = [
        (name, traced[suite][name]) for suite in plain for name in doubtful[suite] if plain[suite].get(name) == "passed"
    ]
    assert not harmed, "\n".join(f"{name}: {text}" for name, text in harmed)
