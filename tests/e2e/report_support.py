"""For tests of the report: planted jobs, and the sums that every report must keep."""

import json
import sys

import pytest
from support import ROOT

sys.path.insert(0, str(ROOT / "tests" / "accuracy"))
import cases  # noqa: E402, F401

JOB = ROOT / "tests" / "accuracy" / "job.py"
NOT_WAITS = {"worker_died", "hang", "shm_full", "fd_limit", "not_loader", "memory_growth", "rank_straggler"}


def plant(trace, plan, **options):
    """Traces accuracy/job.py, and returns the trace and what the loop measured itself."""
    traced = trace(JOB, args=[json.dumps(plan)], **options)
    assert traced.status == 0, traced.stderr
    return traced, json.loads(traced.stdout)


def finding(report, cause):
    found = [each for each in report["findings"] if each["cause"] == cause]
    assert found, f"no {cause} among {[(each['cause'], each['seconds']) for each in report['findings']]}"
    return found[0]


def functions(part):
    return [frame["function"].rpartition(".")[2] for frame in part["where"]]


def assert_sums_hold(report):
    charged = sum(each["seconds"] for each in report["findings"] if each["cause"] not in NOT_WAITS)
    assert charged == pytest.approx(sum(loader["wait_s"] for loader in report["loaders"]), abs=1e-4)
    for loader in report["loaders"]:
        for worker in loader["workers"]:
            assert min(worker["states"].values()) >= 0
            assert sum(worker["states"].values()) == pytest.approx(worker["wall_s"], abs=1e-4)


def assert_matches_the_loop(traced, truth, tolerance=0.05):
    (loader,) = traced.report["loaders"]
    assert [int(row["worker"]) for row in traced.batches] == truth["workers"]
    assert loader["batches"] == len(truth["workers"])
    assert loader["wait_s"] == pytest.approx(truth["wait_s"], rel=tolerance, abs=0.05)
    assert loader["loop_s"] == pytest.approx(truth["loop_s"], rel=tolerance, abs=0.05)
    assert traced.report["lost_events"] == 0
    assert_sums_hold(traced.report)
