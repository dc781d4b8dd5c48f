"""For tests of the report: planted jobs, and the sums that every report must keep."""

import json
import re
from collections import Counter

import pytest
from support import ROOT

JOB = ROOT / "tests" / "accuracy" / "job.py"
FAILURES = {"worker_died", "trainer_died", "hang", "shm_full", "fd_limit"}
NOT_WAITS = {*FAILURES, "not_loader", "memory_growth", "rank_straggler"}
BLOCKED = {"storage", "network", "lock", "sleep", "subprocess"}
EVENT = re.compile(r"stalltrace:(\w+): .*?\{ pid = (\d+), tid = (\d+), time = (\d+)(.*)")


def plant(trace, *plans, **options):
    """Traces accuracy/job.py with a loader for each plan. Returns the trace, then what each loop measured itself."""
    traced = trace(JOB, args=map(json.dumps, plans), **options)
    assert traced.status == 0, traced.stderr
    return traced, *map(json.loads, traced.stdout.splitlines())


def of_loader(report, number):
    """One loader's verdict and findings, in the shape of a report."""
    findings = [each for each in report["findings"] if each.get("loader") == number]
    return {"verdict": report["loaders"][number]["verdict"], "findings": findings}


def finding(report, cause):
    found = [each for each in report["findings"] if each["cause"] == cause]
    assert found, f"no {cause} among {[(each['cause'], each['seconds']) for each in report['findings']]}"
    return found[0]


def verdict_finding(report, cause, quiet_machine):
    """The finding of `cause`, which on a quiet machine is the verdict.

    A busy machine can put contention or hand-overs first, but it cannot turn one way of blocking into another.
    """
    found = finding(report, cause)
    if cause in BLOCKED:
        assert next(each["cause"] for each in report["findings"] if each["cause"] in BLOCKED) == cause
    if quiet_machine:
        assert report["verdict"]["cause"] == cause, report["findings"]
    return found


def functions(part):
    return [frame["function"].rpartition(".")[2] for frame in part["where"]]


def number_in(fields, name):
    return int(re.search(rf"\b{name} = (\d+)", fields)[1])


def worker_lives(traced):
    """Seconds by worker id, from babeltrace2's events alone. Without probes, each forked child is a worker of id -1."""
    began, ended, hired, forked = {}, {}, set(), set()
    for event, pid, tid, time, fields in EVENT.findall(traced.events):
        pid, tid, time = int(pid), int(tid), int(time)
        ended[pid] = max(ended.get(pid, 0), time)
        if event == "process":
            began.setdefault(pid, number_in(fields, "started"))
        elif event == "work" and tid != pid:  # a worker that is a thread lives from its first span to its last
            began.setdefault(tid, time - number_in(fields, "duration_ns"))
            ended[tid] = time
        elif event == "worker":
            hired.add((number_in(fields, "worker"), number_in(fields, "worker_pid")))
        elif event == "fork":
            forked.add((-1, number_in(fields, "child")))
    lives = Counter()
    for worker, task in hired if traced.report["layers"]["marks"] else forked:
        lives[worker] += (ended[task] - began[task]) / 1e9
    return lives


def assert_waits_are_charged(report):
    charged = sum(each["seconds"] for each in report["findings"] if each["cause"] not in NOT_WAITS)
    assert charged == pytest.approx(sum(loader["wait_s"] for loader in report["loaders"]), abs=1e-4)


def assert_sums_hold(traced):
    """The findings add up to the waits, and each worker's states to the time for which it existed."""
    assert_waits_are_charged(traced.report)
    states, walls = Counter(), Counter()
    for worker in (worker for loader in traced.report["loaders"] for worker in loader["workers"]):
        number = worker["id"] if traced.report["layers"]["marks"] else -1
        assert min(worker["states"].values()) >= 0
        states[number] += sum(worker["states"].values())
        walls[number] += worker["wall_s"]
    lives = pytest.approx(dict(worker_lives(traced)), abs=1e-4)
    assert dict(states) == lives and dict(walls) == lives


def batches_of(traced, number):
    return [row for row in traced.batches if row["loader"] == str(number)]


def assert_matches_the_loop(traced, truth, quiet_machine, number=0):
    loader = traced.report["loaders"][number]
    assert [int(row["worker"]) for row in batches_of(traced, number)] == truth["workers"]
    assert loader["batches"] == len(truth["workers"])
    assert traced.report["lost_events"] == 0
    if quiet_machine:
        assert loader["wait_s"] == pytest.approx(truth["wait_s"], rel=0.05, abs=0.05)
        assert loader["loop_s"] == pytest.approx(truth["loop_s"], rel=0.05, abs=0.05)
