"""Traces jobs with planted causes, and counts the reports that are right. docs/measurements.md has the method."""

from __future__ import annotations

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cases import FUNCTIONS, Case, draw

HERE = Path(__file__).resolve().parent
STALLTRACE = Path(os.environ.get("STALLTRACE_BUILD", HERE.parents[1] / "build"), "stalltrace")


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True).stdout


def faults(case: Case, report: dict[str, Any], workers: list[int], truth: dict[str, Any]) -> Iterator[str]:
    ranked = tuple(finding["cause"] for finding in report["findings"])
    if report["verdict"]["cause"] != case.causes[0] or ranked[: len(case.causes)] != case.causes:
        yield f"verdict {report['verdict']['cause']}, findings {', '.join(ranked[:3])}"
    for finding in report["findings"]:
        function = FUNCTIONS.get(finding["cause"]) if finding["cause"] in case.causes else None
        if function and not any(frame["function"].endswith(function) for frame in finding["where"]):
            yield f"{finding['cause']} does not name {function}"
    for field in ("wait_s", "loop_s"):
        if abs(report["loaders"][0][field] - truth[field]) > max(0.05 * truth[field], 0.03):
            yield f"{field} is {report['loaders'][0][field]:.3f}, not {truth[field]:.3f}"
    if workers != truth["workers"]:
        yield "batches are given to the wrong workers"


def check(case: Case) -> tuple[list[str], float]:
    """What is wrong with the report on this case, and the error of its share of waiting, in points."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace")
        job = (sys.executable, "-B", HERE / "job.py", json.dumps(case.plan))
        truth = json.loads(output(STALLTRACE, "run", "-o", trace, "--", *job))
        report = json.loads(output(STALLTRACE, "report", trace, "--json"))
        rows = csv.DictReader(output(STALLTRACE, "report", trace, "--batches").splitlines())
    error = 100 * abs(report["wait_share"] - truth["wait_s"] / truth["loop_s"])
    return list(faults(case, report, [int(row["worker"]) for row in rows], truth)), error


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--only", nargs="+", metavar="CAUSE")
    options = parser.parse_args()
    cases = [case for seed in options.seeds for case in draw(seed) if not options.only or case.name in options.only]
    right, errors = 0, []
    for case in cases:
        wrong, error = check(case)
        right += not wrong
        errors.append(error)
        print(f"{case.name:22} workers={case.plan['options']['num_workers']}  {'; '.join(wrong) or 'ok'}", flush=True)
    print(f"{right} of {len(cases)} right")
    print(f"error of the share of waiting: median {statistics.median(errors):.2f} points, most {max(errors):.2f}")
    return right != len(cases)


if __name__ == "__main__":
    sys.exit(main())
