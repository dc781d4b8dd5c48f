"""What the tests share: the build's paths, and a way to trace a job and read its report."""

import atexit
import contextlib
import csv
import io
import json
import os
import shutil
import signal
import subprocess
import tempfile
import textwrap
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STALLTRACE_BUILD", ROOT / "build")).resolve()
STALLTRACE = BUILD / "stalltrace"
STALLTRACE_ASAN = BUILD / "asan" / "stalltrace"
SHIM = BUILD / "libstalltrace.so"
SYSTEM_PYTHON = "/usr/bin/python3"
PYTHON = os.environ.get("STALLTRACE_TEST_PYTHON", SYSTEM_PYTHON)
ENVS = os.environ.get("STALLTRACE_TEST_ENVS")
TIMEOUT_S = 300  # only ends a hung test; nothing asserts on it


def conda(program="python", env="cur"):
    """A program in one of the environments of tests/make-test-envs. Tests that use it are marked `conda`."""
    return str(Path(ENVS or "/STALLTRACE_TEST_ENVS-is-not-set", env, "bin", program))


@contextlib.contextmanager
def started(command, env=None, **options):
    """A command in a process group of its own, which is killed on the way out. `env` adds to the environment."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [str(word) for word in command],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        text=True,
        errors="replace",
        start_new_session=True,
        **{**pipes, **options},
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(command, env=None, input=None, check=False, timeout=TIMEOUT_S, **options):
    with started(command, env, **options) as process:
        stdout, stderr = process.communicate(input, timeout)
    assert not check or process.returncode == 0, f"{command} exited {process.returncode}:\n{stdout}\n{stderr}"
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def stalltrace(*arguments, **options):
    return run([STALLTRACE, *arguments], **options)


def wait_until(condition, what, timeout=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return value


@dataclass
class Trace:
    """A trace folder and, if `trace` made it, how its job ended. Each view is computed once."""

    dir: Path
    status: int = 0
    stdout: str = ""
    stderr: str = ""

    def output(self, *flags):
        return stalltrace("report", self.dir, *flags, check=True).stdout

    @cached_property
    def text(self):
        return self.output()

    @cached_property
    def report(self):
        return json.loads(self.output("--json"))

    @cached_property
    def batches(self):
        return list(csv.DictReader(io.StringIO(self.output("--batches"))))

    @cached_property
    def events(self):
        return run(["babeltrace2", self.dir], check=True).stdout


def trace(job, env=None, python=PYTHON, *, args=(), flags=(), folder=None, **options):
    """Runs a job under `stalltrace run`, with `folder` (by default a temporary one) as its working directory.

    `job` is a command (a list), a script (a Path) or Python source (a str). `args` go to the job, `flags` to `run`.
    """
    if folder is None:
        folder = Path(tempfile.mkdtemp(prefix="trace-test-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(job, str):
        (folder / "job.py").write_text(textwrap.dedent(job))
        job = folder / "job.py"
    command = [python, "-B", job] if isinstance(job, Path) else job
    options.setdefault("cwd", folder)
    done = stalltrace("run", "-o", folder / "trace", *flags, "--", *command, *args, env=env, **options)
    return Trace(folder / "trace", done.returncode, done.stdout, done.stderr)
