"""The golden traces, and the reports that each must give. Run as a script (`make golden`), it rewrites reports/.

`golden.py FOLDER` writes them there instead, whole, so that `diff -r` shows what lies behind a changed digest.
"""

import atexit
import functools
import hashlib
import json
import re
import shlex
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import scrub
from support import ROOT, Trace, stalltrace

HERE = Path(__file__).resolve().parent
REPORTS = HERE / "reports"
ARCHIVE = HERE / "traces.tar.xz"
FORMAT_1 = ROOT / "tests" / "e2e" / "traces" / "format-1.tar.xz"

# Bulky output is kept as a digest, apart from one example of each kind.
BULKY = ("--json", "--batches", "--html", "export")
EXAMPLES = {
    "report two-loaders-2 --json",
    "report two-loaders-2 --batches",
    "report straggler --json",
    "report calls-fast --json",
    "report no-loader --json",
    "compare two-loaders-0 two-loaders-2 --json",
    "compare calls-fast calls-slow --json",
}
MORE_VIEWS = {
    "states": ["--loader 2", "--loader 2 --json", "--loader 2 --batches", "--loader 2 --html -", "--steps"],
    "two-loaders-2": ["--loader 1", "--startup", "--threads", "--limits", "--what-if", "--line --fail-over 20%"],
    "straggler": ["--loader 0", "--loader 1 --json"],
    "restarted": ["--attempt 1", "--attempt 1 --json"],
}
WINDOWED = ["two-loaders-2", "trainer", "loaders", "straggler", "unmarked", "pools", "calls-slow"]
PAIRS = [
    "two-loaders-0 two-loaders-2",
    "two-loaders-2 two-loaders-2",
    "calls-fast calls-slow",
    "calls-slow calls-fast",
    "no-loader two-loaders-2",
    "throttled crowded",
    "healthy format-1",
    "unmarked format-1",
    "straggler healthy",
    "trainer loaders",
    "restarted restarted --attempt 1,2",
]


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


def windows(name):
    wall = trace(name).report["wall_s"]
    return [f"--from {0.6 * wall:.1f}s --to {0.85 * wall:.1f}s", "--last 1s"]


def commands(name):
    """What the golden file of that name holds."""
    if name == "compare":
        return [f"compare {pair}{flag}" for pair in PAIRS for flag in ("", " --json")]
    views = ["--line", "", "--all", "--json", "--batches", "--html -", *MORE_VIEWS.get(name, [])]
    exports = [""]
    for window in windows(name) if name in WINDOWED else []:
        views += [window, f"{window} --json", f"{window} --batches"]
        exports += [window]
    return [
        *(f"report {name} {view}".strip() for view in views),
        *(f"export {name} -o - {view}".strip() for view in exports),
    ]


def transcript(command, whole):
    words = shlex.split(command)
    done = stalltrace(*words, cwd=unpacked(), env={"LC_ALL": "C"})
    output = done.stdout
    if "--html" in words and output:
        output = re.search(r'<script id="data" type="application/json">(.*?)</script>', output)[1] + "\n"
    if whole and output and ("--html" in words or "export" in words):
        output = json.dumps(json.loads(output), indent=1) + "\n"
    if not whole and output and command not in EXAMPLES and any(word in BULKY for word in words):
        output = f"[{len(output)} characters, SHA-256 {hashlib.sha256(output.encode()).hexdigest()[:32]}]\n"
    errors = "".join(f"[stderr] {line}\n" for line in done.stderr.splitlines())
    return f"$ stalltrace {command}\n{output}{errors}" + (f"[status {done.returncode}]\n" if done.returncode else "")


def reports(name, whole=False):
    return "\n".join(transcript(command, whole) for command in commands(name))


def files():
    return [*names(), "compare"]


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else REPORTS
    folder.mkdir(parents=True, exist_ok=True)
    for name in files():
        (folder / f"{name}.txt").write_text(reports(name, whole=folder != REPORTS), encoding="utf-8")


if __name__ == "__main__":
    main()
