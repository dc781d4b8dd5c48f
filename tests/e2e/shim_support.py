"""The shim's events as babeltrace2 prints them, and the small programs that the shim's tests trace."""

import atexit
import functools
import os
import re
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from recorder_support import after_mounting, as_user
from support import PYTHON, ROOT, run

PROGRAMS = ROOT / "tests" / "e2e" / "jobs"
QUIET = ["--no-summary"]
FIELD = re.compile(r'(\w+) = (?:\( "(\w+)" : [^)]*\)|"((?:[^"\\]|\\.)*)"|([^,\s]+))')


def parse(line):
    kind, fields = re.search(r"stalltrace:(\w+): \{[^}]*\}, (.*)", line).groups()
    event = SimpleNamespace(event=kind)
    for name, label, text, number in FIELD.findall(fields):
        value = (
            label or text if not number else int(number, 0) if re.fullmatch(r"-?\d+|0x\w+", number) else float(number)
        )
        setattr(event, name, value)
    return event


class Events:
    def __init__(self, folder):
        self.all = [parse(line) for line in run(["babeltrace2", folder], check=True).stdout.splitlines()]
        self.codes = {code.id: code for code in self("code")}
        self.nodes = {node.id: node for node in self("stack")}

    def __call__(self, event, **fields):
        wanted = {"event": event, **fields}.items()
        return [found for found in self.all if wanted <= vars(found).items()]

    def frames(self, stack):
        """(function, file, line), innermost first. A native frame has an address in its file for a line."""
        found = []
        while stack:
            node = self.nodes[stack]
            found.append((self.codes[node.code].function, self.codes[node.code].file, node.line))
            stack = node.parent
        return found

    def symbols(self, stack, program):
        """The names of a native stack's frames in one program."""
        addresses = [hex(address) for _, file, address in self.frames(stack) if file == str(program)]
        return run(["addr2line", "-fCe", program, *addresses], check=True).stdout.splitlines()[::2] if addresses else []


@functools.cache
def scratch():
    folder = Path(tempfile.mkdtemp(prefix="shim-test-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@functools.cache
def program(source, *flags):
    """Compiles a file of tests/e2e/jobs, once."""
    output = Path(tempfile.mkdtemp(dir=scratch())) / Path(source).stem
    compiler = "g++" if source.endswith(".cpp") else "gcc"
    common = ["-O1", "-fno-inline", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}/include"]
    run([compiler, *common, PROGRAMS / source, "-o", output, *flags], check=True)
    return output


def same_as_untraced(trace, command, env=None):
    """Runs a command with and without the shim, and returns the traced run if both end alike."""
    plain = run(command, env)
    traced = trace(command, env, flags=QUIET)
    assert (traced.status, traced.stdout, traced.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    return traced


def script(name, *arguments, python=PYTHON):
    return [python, "-B", PROGRAMS / name, *arguments]


def on_env(env, *values):
    """A test's parameters for a conda environment. Each costs an import of PyTorch, so only `cur` is not `slow`."""
    return pytest.param(*values or [env], marks=[pytest.mark.conda, *([pytest.mark.slow] if env != "cur" else [])])


def ordinary_user(uid):
    """A prefix that, for root, changes to another user and hides the system's LTTng daemon."""
    hide = "[ ! -d /var/run/lttng ] || mount -t tmpfs none /var/run/lttng"
    return [*after_mounting(hide), *as_user(uid)] if os.getuid() == 0 else []
