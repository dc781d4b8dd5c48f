"""What a short program costs more when it is started inside a recording."""

from __future__ import annotations

import json
import subprocess
import sys

from measure import Reading, compare, in_turns, traced

RUNS, ROUNDS = 100, 8
PROGRAMS = {
    "a plain one": ["/bin/cat", "/etc/passwd"],
    "one with threads": ["xz", "--threads=2", "--stdout", "-0", "/etc/passwd"],
    "Python": [sys.executable, "-ISc", "pass"],
}
TRAINER = f"""
import subprocess, sys, time
time.sleep(0.5)
began = time.perf_counter()
for _ in range({RUNS}):
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print((time.perf_counter() - began) * 1000 / {RUNS})
"""
SCRIPT = f"""
began=$(date +%s%N)
for _ in $(seq {RUNS}); do "$@" >/dev/null; done
echo "$(( ($(date +%s%N) - began) / {RUNS} ))e-6"
"""
STARTERS = {"the trainer": [sys.executable, "-c", TRAINER], "a script": ["bash", "-c", SCRIPT, "bash"]}


def milliseconds(command: list[str]) -> Reading:
    return {"ms": json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)}


def measure(label: str, command: list[str]) -> None:
    pairs = in_turns(lambda: milliseconds(command), lambda: milliseconds([*traced(), *command]), ROUNDS)
    compare(label, pairs, "ms", "ms more", 1)


def helper_cost() -> None:
    for starter, prefix in STARTERS.items():
        for name, program in PROGRAMS.items():
            measure(f"{name}, by {starter}", [*prefix, *program])
