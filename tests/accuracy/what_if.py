"""Measures the error of `report --what-if`: predicts from one trace, then reruns the job untraced with each setting.

Usage: what_if.py [--repeats N] [--tries N] [KIND]...
The jobs run under this interpreter; `outliers` needs PyTorch 2.6 or later.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
STALLTRACE = Path(os.environ.get("STALLTRACE_BUILD", HERE.parents[1] / "build")) / "stalltrace"
TARGET = 0.15
QUIET_CORES = 0.25
PATIENCE_S = 2
Options = dict[str, Any]
WORKERS: list[Options] = [{"num_workers": count} for count in (1, 2, 4, 8)]
CASES: dict[str, tuple[list[int], list[Options]]] = {  # the workers of the traced runs, and the settings to rerun
    "waiting": ([0, 2], WORKERS),
    "cpu": ([0, 1, 4], WORKERS),
    "mixed": ([1], WORKERS),
    "restarts": ([2], [{"num_workers": 4}, {"num_workers": 2, "persistent_workers": True}]),
    "outliers": ([3], [{"num_workers": 8}, {"num_workers": 3, "in_order": False}]),
    "bursts": ([2], [{"num_workers": 4}, {"num_workers": 2, "prefetch_factor": 8}]),
}


def others_cpu_s() -> float:
    """CPU time of the whole machine, less that of this script's children."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    own = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (sum(ticks) - ticks[3] - ticks[4]) / os.sysconf("SC_CLK_TCK") - own.ru_utime - own.ru_stime


def await_quiet() -> None:
    for _ in range(PATIENCE_S * 2):
        before = others_cpu_s()
        time.sleep(0.5)
        if others_cpu_s() - before <= 0.5 * QUIET_CORES:
            return


def run_job(kind: str, options: Options, most_tries: int, traced: bool = False) -> tuple[float, float, list[Options]]:
    """The quietest of a few tries: the cores that other processes used, the loop's seconds, and the predictions."""
    tries: list[tuple[float, float, list[Options]]] = []
    while len(tries) < most_tries and (not tries or tries[-1][0] > QUIET_CORES):
        await_quiet()
        with tempfile.TemporaryDirectory() as folder:
            tracer = [str(STALLTRACE), "run", "-o", f"{folder}/trace", "--"] if traced else []
            begin, before = time.monotonic(), others_cpu_s()
            job = [sys.executable, str(HERE / "what_if_job.py"), kind, json.dumps(options)]
            seconds = float(subprocess.run(tracer + job, check=True, capture_output=True).stdout)
            noise = (others_cpu_s() - before) / (time.monotonic() - begin)
            report = subprocess.check_output([STALLTRACE, "report", "--json", f"{folder}/trace"]) if traced else None
            tries.append((noise, seconds, json.loads(report)["loaders"][0]["what_if"] if report else []))
    return min(tries, key=lambda each: each[0])


def measure(kind: str, repeats: int, tries: int) -> list[float]:
    traced_workers, settings = CASES[kind]
    reruns = [[run_job(kind, setting, tries) for _ in range(repeats)] for setting in settings]
    errors = []
    for workers in traced_workers:
        noise, _, rows = run_job(kind, {"num_workers": workers}, tries, traced=True)
        for setting, runs in zip(settings, reruns):
            if setting == {"num_workers": workers}:
                continue
            predicted = next(row["loop_s"] for row in rows if setting.items() <= row.items())
            real = statistics.median(run[1] for run in runs)
            errors.append(predicted / real - 1)
            words = ", ".join(f"{name}={value}" for name, value in setting.items())
            others = max(noise, *(run[0] for run in runs))
            print(f"| {kind} | {workers} | {words} | {predicted:.2f} | {real:.2f} | {errors[-1]:+.0%} | {others:.2f} |")
    sys.stdout.flush()
    return errors


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="reruns of each setting; their median counts")
    parser.add_argument("--tries", type=int, default=3, help="of each run, while other processes use the cores")
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(CASES))
    arguments = parser.parse_args()
    if not set(arguments.kinds) <= set(CASES):
        parser.error(f"the kinds are {', '.join(CASES)}")
    print("| job | traced workers | setting | predicted s | real s | error | others' cores |\n" + "|---" * 7 + "|")
    errors = [
        abs(error) for kind in arguments.kinds or CASES for error in measure(kind, arguments.repeats, arguments.tries)
    ]
    within = sum(error <= TARGET for error in errors)
    print(f"\n{within} of {len(errors)} within {TARGET:.0%}; ", end="")
    print(f"median error {statistics.median(errors):.0%}, largest {max(errors):.0%}")
    return within < len(errors)


if __name__ == "__main__":
    sys.exit(main())
