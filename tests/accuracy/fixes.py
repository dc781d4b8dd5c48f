"""Follows the first fix of each job's report, and gives the saving that it measures over the one that was promised.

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
sys.path.insert(0, str(TESTS / "rules"))
CASES = {name: case for name, case in __import__("harness").load_cases().items() if case.says}

LEAST_RATIO, MOST_RATIO, AIM = 0.6, 1.2, 0.8
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
PROGRAMS = (
    "lightning_loops transformers_trainer accelerate_loop timm_loaders ultralytics_train monai_loaders pyg_loaders"
)
OPTIONS = {"waiting": 0, "cpu": 0, "mixed": 1, "restarts": 2, "outliers": 3, "bursts": 2}  # workers, by kind
Json = dict[str, Any]

SCRIPTS: dict[str, list[object]] = {
    **{kind: [HERE / "what_if_job.py", kind, json.dumps({"num_workers": count})] for kind, count in OPTIONS.items()},
    **{name: [TESTS / "programs" / "jobs" / f"{name}.py"] for name in PROGRAMS.split()},
    **{way: [HERE / "image_job.py", way] for way in ("device_model", "cpu_model")},
}


def report_of(command: list[object], env_name: str = "cur") -> Json:
    python = Path(os.environ["STALLTRACE_TEST_ENVS"], env_name, "bin", "python")
    await_quiet()
    with tempfile.TemporaryDirectory() as folder:
        places = ("PEAKS_FOLDER", "HF_HOME", "YOLO_CONFIG_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME")
        env = {**os.environ, **OFFLINE, **dict.fromkeys(places, folder), "CLOCK_FILE": f"{folder}/clock"}
        traced = [STALLTRACE, "run", "-o", "trace", "--", python, "-B", *command]
        subprocess.run(list(map(str, traced)), cwd=folder, env=env, check=True, capture_output=True)
        report: Json = json.loads(subprocess.check_output([STALLTRACE, "report", "--json", f"{folder}/trace"]))
        return report


def report_of_case(name: str, fixed: bool | str, options: Json) -> Json:
    return report_of([TESTS / "rules" / "harness.py", json.dumps([(name, fixed, options)])], CASES[name].env)


def loop_after(name: str, fix: Json, loader: Json) -> float | None:
    """None if the fix is a change of code that was not written beforehand."""
    if name in SCRIPTS:
        if "options" not in fix and fix.get("cause") != "sleep":
            return None
        after = report_of([HERE / "follow.py", json.dumps({**fix, "loader": loader}), *SCRIPTS[name]])
        return float(after["loaders"][fix["loader"]]["loop_s"])
    is_setting = CASES[name].rule == "conditions"
    if ("options" not in fix or fix["requires"]) and CASES[name].says not in fix["advice"]:
        return None
    after = report_of_case(name, fix["advice"] if is_setting else "options" not in fix, fix.get("options", {}))
    return float(after["loaders"][-1]["loop_s"])


def follow(name: str) -> float | None:
    before = report_of(SCRIPTS[name]) if name in SCRIPTS else report_of_case(name, False, {})
    fix = next(iter(before["fixes"]), None)
    if not fix or fix["loop_s"] is None:
        print(f"| {name} | nothing promised | | | | |", flush=True)
        return None
    loader = before["loaders"][fix["loader"]]
    what = fix.get("trap") or fix.get("cause") or ", ".join(re.findall(r"\w+=\w+", fix["advice"]))
    seconds = loop_after(name, fix, loader)
    if seconds is None:
        print(f"| {name} | {what}: not followed | | | | |", flush=True)
        return None
    ratio = float((loader["loop_s"] - seconds) / (loader["loop_s"] - fix["loop_s"]))
    print(
        f"| {name} | {what} | {loader['loop_s']:.2f} | {fix['loop_s']:.2f} | {seconds:.2f} | {ratio:.2f} |", flush=True
    )
    return ratio


def main() -> int:
    names = [*CASES, *SCRIPTS]
    if not set(sys.argv[1:]) <= set(names) or "STALLTRACE_TEST_ENVS" not in os.environ:
        sys.exit(f"{__doc__}\nThe names are {', '.join(names)}.")
    print("| job | first fix | loop s | promised s | rerun s | saved / promised |\n" + "|---" * 6 + "|")
    ratios = [ratio for name in sys.argv[1:] or names if (ratio := follow(name)) is not None]
    near, slower = sum(LEAST_RATIO <= ratio <= MOST_RATIO for ratio in ratios), sum(ratio < 0 for ratio in ratios)
    print(f"\n{near} of {len(ratios)} between {LEAST_RATIO} and {MOST_RATIO}; {slower} slower")
    return near < AIM * len(ratios) or slower > 0


if __name__ == "__main__":
    sys.exit(main())
