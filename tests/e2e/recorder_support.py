"""A job that a test drives step by step, and a view of the recorder around it."""

import contextlib
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
from support import BUILD, STALLTRACE, SYSTEM_PYTHON, Trace, run, started, wait_until

# Each line of input asks for that many forks. A fork leaves an event that names the child: a mark in the trace.
PUPPET = """
import os, sys
print(os.getpid(), os.environ.get("STALLTRACE_HOME", "-"), flush=True)
for line in sys.stdin:
    for _ in range(int(line)):
        child = os.fork()
        if not child:
            os._exit(0)
        os.waitpid(child, 0)
    print(child, flush=True)
"""
PUPPET_COMMAND = [SYSTEM_PYTHON, "-I", "-c", PUPPET]
MPIRUNS = {
    "open-mpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"],
    "mpich": ["mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1"],
}


def process_status(pid):
    """(name, state, parent, session), or None for a process that has ended."""
    try:
        name, rest = Path(f"/proc/{pid}/stat").read_text().split("(", 1)[1].rsplit(")", 1)
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, parent, _, session = rest.split()[:4]
    return None if state == "Z" else (name, state, int(parent), int(session))


def processes():
    found = {int(name): process_status(name) for name in os.listdir("/proc") if name.isdigit()}
    return {pid: status for pid, status in found.items() if status}


def child_named(parent, name):
    (pid,) = (pid for pid, status in processes().items() if status[0] == name and status[2] == parent)
    return pid


def journal(folder, word):
    lines = (line.split(" ", 2) for path in folder.glob("*/journal.txt") for line in path.read_text().splitlines())
    return [text for first, _, text in lines if first == word]


def marks_in(folder):
    events = run(["babeltrace2", folder]).stdout
    return {int(child) for child in re.findall(r"stalltrace:fork:.* child = (\d+)", events)}


def attempts_in(folder):
    """{attempt: its recording folders}"""
    attempts = {}
    for path in folder.glob("*/journal.txt"):
        (number,) = re.findall(r"^attempt \d+ (\d+)$", path.read_text(), re.M)
        attempts.setdefault(int(number), []).append(path.parent)
    return attempts


def quiet_run(folder, *command):
    return [STALLTRACE, "run", "--no-summary", "-o", folder / "trace", "--", *command]


def fill(path):
    with open(path, "wb", buffering=0) as file, pytest.raises(OSError, match="No space"):
        while True:
            file.write(bytes(4096))


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"] if uid else []


def after_mounting(script):
    """A prefix that runs a command in a mount namespace of its own, after a shell script."""
    return ["unshare", "--mount", "sh", "-ec", f'{script}\nexec "$@"', "sh"]


def with_cpus(count, folder):
    """Script for after_mounting. LTTng sizes everything by the possible CPUs."""
    (folder / "possible").write_text(f"0-{count - 1}\n")
    return f"mount --bind {shlex.quote(str(folder / 'possible'))} /sys/devices/system/cpu/possible"


def copy_build(folder):
    for name in ("stalltrace", "libstalltrace.so", "libstalltrace-tracer.so"):
        shutil.copy(BUILD / name, folder)
        (folder / name).chmod(0o755)
    return folder / "stalltrace"


@contextlib.contextmanager
def public_build():
    """A copy of the command in a folder that every user can use."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o1777)
        yield copy_build(Path(folder))


class Puppet:
    def __init__(self, process, folder):
        self.process = process
        self.dir = folder
        greeting = process.stdout.readline().split()
        assert greeting, process.stderr.read()
        self.pid, self.home = int(greeting[0]), Path(greeting[1])

    def mark(self, forks=1):
        print(forks, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def recorded_mark(self, folder=None):
        """Makes marks until one is on disk, and returns it."""
        made = set()

        def arrived():
            made.add(self.mark())
            return made & marks_in(folder or self.dir)

        return min(wait_until(arrived, "a mark is in the trace"))

    def finish(self):
        stdout, stderr = self.process.communicate(timeout=120)
        return Trace(self.dir, self.process.returncode, stdout, stderr)


class RecordedPuppet(Puppet):
    def __init__(self, process, folder):
        super().__init__(process, folder)
        self.supervisor = child_named(process.pid, "stalltrace-keep")

    def daemon(self):
        return child_named(self.supervisor, "lttng-sessiond")

    def consumer(self):
        return child_named(self.daemon(), "lttng-consumerd")

    def recorder_processes(self):
        return [pid for pid, status in processes().items() if status[3] == self.supervisor]

    def left_nothing(self):
        return not self.recorder_processes() and not self.home.exists()


@contextlib.contextmanager
def recorded(folder, *flags, prefix=(), program=STALLTRACE, args=(), **options):
    with started([*prefix, program, "run", "-o", folder, *flags, "--", *PUPPET_COMMAND, *args], **options) as process:
        yield RecordedPuppet(process, folder)
