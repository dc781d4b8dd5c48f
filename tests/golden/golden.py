"""The golden traces, and the reports that they must give. Run as a script (`make golden`), it rewrites reports/."""

import atexit
import functools
import shlex
import shutil
import tarfile
import tempfile
from pathlib import Path

import scrub
from support import ROOT, Trace, stalltrace

HERE = Path(__file__).resolve().parent
REPORTS = HERE / "reports"
ARCHIVE = HERE / "traces.tar.xz"
FORMAT_1 = ROOT / "tests" / "e2e" / "traces" / "format-1.tar.xz"

EXAMPLES = {
    "details": [
        "report two-loaders-2 --all",
        "report two-loaders-2 --line --fail-over 20%",
        "report two-loaders-2 --last 1s",
        "report straggler --all",
        "report format-1 --all",
        "report restarted --attempt 1",
        *(f"report states --loader {number}" for number in range(7)),
        *(f"report datasets --loader {number}" for number in range(12)),
    ],
    "formats": ["report calls-fast --json", "report images --batches", "compare calls-fast calls-slow --json"],
    "compare": [
        "compare two-loaders-0 two-loaders-2",
        "compare two-loaders-2 two-loaders-2",
        "compare calls-slow calls-fast",
        "compare no-loader two-loaders-2",
        "compare throttled crowded",
        "compare unmarked format-1",
        "compare straggler healthy",
        "compare restarted restarted --attempt 1,2",
    ],
}
FILES = ["summaries", *EXAMPLES]


@functools.cache
def unpacked():
    """A folder with every trace. `lossy` is format-1 without one of its two streams."""
    folder = Path(tempfile.mkdtemp(prefix="golden-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for path in (ARCHIVE, FORMAT_1):
        with tarfile.open(path) as archive:
            archive.extractall(folder)
    scrub.hide_libraries((folder / "trace").rename(folder / "format-1"))
    next(shutil.copytree(folder / "format-1", folder / "lossy").rglob("events_1")).unlink()
    return folder


@functools.cache
def trace(name):
    return Trace(unpacked() / name)


def names():
    with tarfile.open(ARCHIVE) as archive:
        return sorted({"format-1", "lossy", *(name.partition("/")[0] for name in archive.getnames())})


def output_of(command):
    return stalltrace(*shlex.split(command), cwd=unpacked(), env={"LC_ALL": "C"})


def transcript(command):
    done = output_of(command)
    errors = "".join(f"[stderr] {line}\n" for line in done.stderr.splitlines())
    status = f"[status {done.returncode}]\n" if done.returncode else ""
    return f"$ stalltrace {command}\n{done.stdout}{errors}{status}"


def reports(file):
    return "\n".join(map(transcript, EXAMPLES.get(file) or [f"report {name}" for name in names()]))


if __name__ == "__main__":
    for file in FILES:
        (REPORTS / f"{file}.txt").write_text(reports(file), encoding="utf-8")
