"""Follows the first fix of each job's report, and holds the rerun to the promised range.

Usage: fixes.py [NAME]...    It needs STALLTRACE_TEST_ENVS. docs/measurements.md has the method.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from what_if import HERE, STALLTRACE, await_quiet

TESTS = HERE.parent
TRAPS = TESTS / "e2e" / "jobs" / "traps.py"
IN_RANGE = 0.9
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
PROGRAMS = (
    "lightning_loops transformers_trainer accelerate_loop timm_loaders ultralytics_train monai_loaders pyg_loaders"
)
OPTIONS = {"waiting": 0, "cpu": 0, "mixed": 1, "restarts": 2, "outliers": 3, "bursts": 2}  # workers, by kind
Json = dict[str, Any]

JOBS: dict[str, list[object]] = {
    **{way: [TRAPS, way] for way in re.findall(r"^def (\w+)\(\):$", TRAPS.read_text(), re.M)},
    **{kind: [HERE / "what_if_job.py", kind, json.dumps({"num_workers": count})] for kind, count in OPTIONS.items()},
    **{name: [TESTS / "programs" / "jobs" / f"{name}.py"] for name in PROGRAMS.split()},
    **{way: [HERE / "image_job.py", way] for way in ("device_model", "cpu_model")},
}


def report_of(command: list[object]) -> Json:
    python = Path(os.environ["STALLTRACE_TEST_ENVS"], "cur", "bin", "python")
    await_quiet()
    with tempfile.TemporaryDirectory() as folder:
        places = ("PEAKS_FOLDER", "HF_HOME", "YOLO_CONFIG_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME")
        env = {**os.environ, **OFFLINE, **dict.fromkeys(places, folder), "CLOCK_FILE": f"{folder}/clock"}
        traced = [STALLTRACE, "run", "-o", "trace", "--", python, "-B", *command]
        subprocess.run(list(map(str, traced)), cwd=folder, env=env, check=True, capture_output=True)
        report: Json = json.loads(subprocess.check_output([STALLTRACE, "report", "--json", f"{folder}/trace"]))
        return report


def follow(name: str) -> tuple[bool, bool] | None:
    """Whether the rerun was in the range, and whether it was slower. None if nothing was promised."""
    before = report_of(JOBS[name])
    fix = next(iter(before["fixes"]), None)
    if not fix or fix["loop_s_low"] is None:
        print(f"| {name} | nothing promised | | | | |", flush=True)
        return None
    loader = before["loaders"][fix["loader"]]
    after = report_of([HERE / "follow.py", json.dumps({**fix, "loader": loader}), *JOBS[name]])
    seconds = after["loaders"][fix["loader"]]["loop_s"]
    in_range = fix["loop_s_low"] <= seconds <= fix["loop_s_high"]
    what = fix.get("trap") or fix.get("cause") or ", ".join(re.findall(r"\w+=\w+", fix["advice"]))
    promise = f"{fix['loop_s_low']:.2f} to {fix['loop_s_high']:.2f}"
    print(f"| {name} | {what} | {loader['loop_s']:.2f} | {promise} | {seconds:.2f} | {in_range} |", flush=True)
    return in_range, seconds > loader["loop_s"]


def main() -> int:
    if not set(sys.argv[1:]) <= set(JOBS) or "STALLTRACE_TEST_ENVS" not in os.environ:
        sys.exit(f"{__doc__}\nThe names are {', '.join(JOBS)}.")
    print("| job | first fix | loop s | promised s | rerun s | in range |\n" + "|---" * 6 + "|")
    results = [result for name in sys.argv[1:] or JOBS if (result := follow(name))]
    in_range, slower = sum(each[0] for each in results), sum(each[1] for each in results)
    print(f"\n{in_range} of {len(results)} in range; {slower} slower")
    return in_range < IN_RANGE * len(results) or slower > 0


if __name__ == "__main__":
    sys.exit(main())
