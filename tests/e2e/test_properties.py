"""What holds for the report on any program. The programs are put together from seeds, and keep their own clocks."""

import json
import re

import pytest
from frameworks_support import clocks_in, offline
from report_support import NOT_WAITS, assert_waits_are_charged
from shim_support import PROGRAMS
from support import conda, stalltrace

pytestmark = [pytest.mark.conda, pytest.mark.slow]

SEEDS = [*range(12), *(pytest.param(seed, marks=pytest.mark.release) for seed in range(12, 48))]
MAY_BE_NEGATIVE = {"rank", "loader"}  # -1 stands for none


def figures_in(value, name=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from figures_in(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from figures_in(inner, name)
    elif type(value) in (int, float):
        yield name, value


def assert_figures_are_possible(document):
    for name, figure in figures_in(document):
        assert figure >= 0 or name in MAY_BE_NEGATIVE, name
        assert figure <= 1 + 1e-6 or not name.endswith("share"), name


def assert_parts_sum(report):
    assert_waits_are_charged(report)
    assert report["wait_share"] == pytest.approx(report["wait_s"] / report["training_s"], abs=1e-4)
    explained = sum(each["seconds"] for each in report["findings"] if each["cause"] not in {*NOT_WAITS, "unknown"})
    assert explained >= 0.8 * report["wait_s"] - 0.02
    for loader in report["loaders"]:
        assert loader["wait_s"] <= loader["loop_s"] + 1e-6
        for worker in loader["workers"]:
            assert sum(worker["states"].values()) == pytest.approx(worker["wall_s"], abs=1e-3)


def assert_views_agree(traced, rows):
    report, line = traced.report, traced.output("--line")
    assert line == f"stalltrace: {report['verdict']['summary']} [{report['verdict']['cause']}]\n"
    for text in line, traced.text:
        assert int(re.search(r"(\d+)%", text)[1]) == pytest.approx(100 * report["wait_share"], abs=0.51)
    assert re.search(r"\d+%", line)[0] in traced.output("--html", "-")
    for limit, status in (max(report["lost_share"] - 0.005, 0), 3), (min(report["lost_share"] + 0.005, 1), 0):
        assert stalltrace("report", traced.dir, "--fail-over", f"{100 * limit}%").returncode == status
    for row in rows:
        assert sum(row["seconds_by_cause"].values()) == pytest.approx(row["wait_s"], abs=1e-4)
    assert len({(row["loader"], row["name"]) for row in rows}) == len({row["loader"] for row in rows})
    assert sum(row["wait_s"] for row in rows) == pytest.approx(report["wait_s"], rel=0.01, abs=0.01)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_report_is_impossible(trace, tmp_path, seed, quiet_machine):
    names = ["--data", "load"] if seed % 8 >= 6 else []
    flags = [*names, "--no-summary", "--every", "1m", "--metrics", tmp_path / "metrics.jsonl"]
    traced = trace(PROGRAMS / "mixed.py", offline(tmp_path), conda(), args=[seed], flags=flags)
    assert traced.status == 0, traced.stderr
    clock = clocks_in(traced.stdout)["loop"]
    rows = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert_figures_are_possible([traced.report, rows])
    if traced.report["wait_share"] is None:  # an iterator that is hardly waited for may be in too few samples
        assert traced.report["verdict"]["cause"] == "unknown" and "%" not in traced.output("--line")
        assert stalltrace("report", traced.dir, "--fail-over", "100%").returncode == 1
        assert "workers" not in clock["parts"][0] and (not quiet_machine or clock["wait"] < 0.1 * clock["wall"])
        return
    assert_parts_sum(traced.report)
    assert_views_agree(traced, rows)
    assert not any(row["hung"] for row in rows)
    if quiet_machine:
        assert traced.report["wait_share"] == pytest.approx(clock["wait"] / clock["wall"], abs=0.05), clock["parts"]
