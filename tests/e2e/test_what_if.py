"""Predictions from real traces. unit/test_simulation.c checks the schedule, and accuracy/what_if.py the error."""

import re

import pytest
from shim_support import Events
from views_support import marked_calls, two_loaders


def rows(loader):
    """By workers, with the other options as they were."""
    (now,) = [row for row in loader["what_if"] if row["current"]]
    options = ("prefetch_factor", "persistent_workers", "in_order")
    return {row["num_workers"]: row for row in loader["what_if"] if all(row[key] == now[key] for key in options)}


def recorded_loop_s(traced):
    """From the first loader's first span to its last, by the events that babeltrace2 prints."""
    events = Events(traced.dir)
    spans = [span for kind in ("wait", "work") for span in events(kind, pid=events("loader")[0].pid, loader=0)]
    return (max(span.time for span in spans) - min(span.time - span.duration_ns for span in spans)) / 1e9


def test_a_trace_without_workers_predicts_the_real_run_with_two():
    predicted = rows(two_loaders(0).report["loaders"][0])[2]["loop_s"]
    assert predicted == pytest.approx(recorded_loop_s(two_loaders(2)), rel=0.15)


@pytest.mark.parametrize("workers", [0, 2])
def test_one_trace_predicts_other_worker_counts(workers):
    loader = two_loaders(workers).report["loaders"][0]
    predicted = {count: row["loop_s"] for count, row in rows(loader).items()}
    assert {1, 2, 4, 8} <= set(predicted)
    assert predicted[workers] == pytest.approx(recorded_loop_s(two_loaders(workers)), rel=0.01)
    assert predicted[1] > predicted[2]
    assert predicted[1] > 0.9 * 48 * 0.05
    assert all(seconds >= max(48 * 0.004, 0.9 * 48 * 0.05 / max(count, 1)) for count, seconds in predicted.items())
    assert any(row["persistent_workers"] for row in loader["what_if"]) or not workers
    assert any("had no workers" in caveat for caveat in loader["what_if_caveats"]) == (not workers)


@pytest.mark.parametrize("workers", [0, 2])
def test_the_recommendation_is_the_cheapest_near_the_best(workers):
    loader = two_loaders(workers).report["loaders"][0]
    room = re.search(r"room for (\d+) worker", " ".join(loader["what_if_caveats"]))
    allowed = [row for row in loader["what_if"] if not room or row["num_workers"] <= int(room[1])]
    (chosen,) = [row for row in loader["what_if"] if row["recommended"]]
    if chosen["current"] and any("larger than the prediction's error" in each for each in loader["what_if_caveats"]):
        allowed = [chosen]
    best = min(row["loop_s"] for row in allowed)
    assert chosen in allowed and chosen["loop_s"] <= 1.05**2 * best  # rows beyond the room are named only if they gain
    assert chosen["num_workers"] <= min(row["num_workers"] for row in allowed if row["loop_s"] <= 1.05 * best)


def test_the_advice_and_the_table_give_the_recommendation():
    traced = two_loaders(0)
    (chosen,) = [row for row in traced.report["loaders"][0]["what_if"] if row["recommended"]]
    (advice,) = [each["advice"] for each in traced.report["findings"] if each["cause"] == "no_workers"]
    assert advice.startswith(f"Set num_workers={chosen['num_workers']}") == bool(chosen["num_workers"])
    (line,) = [line for line in traced.output("--what-if", "--loader", "0").splitlines() if "← recommended" in line]
    assert line.split()[0] == str(chosen["num_workers"])


def test_a_loader_that_cannot_be_replayed_says_so():
    (loader,) = marked_calls().report["loaders"]
    assert loader["what_if"] == []
    assert "No prediction" in marked_calls().output("--what-if")
