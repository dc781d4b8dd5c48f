"""stalltrace export, alone and merged with a real torch.profiler trace."""

import json
from collections import defaultdict
from decimal import Decimal

import pytest
from support import conda, stalltrace
from views_support import ODD_NAME, no_loader, two_loaders

PROFILED = """
    import time, torch
    from torch.utils.data import DataLoader

    class Slow:
        def __len__(self):
            return 10

        def __getitem__(self, index):
            time.sleep(0.03)
            return torch.ones(64, 64)

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        for batch in DataLoader(Slow(), num_workers=1):
            with torch.profiler.record_function("train step"):
                batch @ batch
                time.sleep(0.01)
    profile.export_chrome_trace("profile.json")
"""


def export(traced, *flags):
    return json.loads(stalltrace("export", traced.dir, "-o", "-", *flags, check=True).stdout, parse_float=Decimal)


def select(document, **fields):
    return [event for event in document["traceEvents"] if fields.items() <= event.items()]


def end(event):
    return event["ts"] + event["dur"]


@pytest.fixture(scope="module")
def exported():
    return export(two_loaders())


def test_tracks_are_named_and_their_slices_nest(exported):
    names = {(event["pid"], event["tid"]): event["args"]["name"] for event in select(exported, name="thread_name")}
    assert {"loader 0 worker 1", "loader 0 loop (Remote)", f"loader 1 loop ({ODD_NAME})"} <= set(names.values())
    stacks = defaultdict(list)
    for event in sorted(select(exported, ph="X"), key=lambda event: (event["ts"], -event["dur"])):
        track = event["pid"], event["tid"]
        stacks[track] = [outer for outer in stacks[track] if outer > event["ts"]]
        assert track in names and all(end(event) <= outer for outer in stacks[track])
        stacks[track].append(end(event))
    assert len(select(exported, ph="X", name="sleep")) > 40


def test_an_arrow_leads_from_each_fetch_to_its_wait(exported):
    def under(point, name):
        slices = select(exported, ph="X", name=name, pid=point["pid"], tid=point["tid"])
        (found,) = [each for each in slices if each["ts"] <= point["ts"] <= end(each)]
        return found

    starts = select(exported, ph="s")
    assert len(starts) == len(two_loaders().batches) == 56
    for start in starts:
        (finish,) = select(exported, ph="f", id=start["id"])
        assert start["ts"] <= finish["ts"]
        assert under(start, "fetch")["args"]["batch"] == under(finish, "wait")["args"]["batch"]


def test_counters_agree_with_the_report(exported):
    ready = [event["args"]["value"] for event in select(exported, ph="C", name="loader 0 ready batches")]
    assert min(ready) == ready[-1] == 0 and 1 <= max(ready) <= 5
    only = export(two_loaders(), "--loader", "0")
    waits = [event for name in ("wait", "iter(loader)", "shutdown") for event in select(only, ph="X", name=name)]
    waited = float(sum(event["dur"] for event in waits)) / 1e6
    assert waited == pytest.approx(two_loaders().report["loaders"][0]["wait_s"], abs=1e-4)


@pytest.mark.conda
@pytest.mark.slow
def test_a_torch_profile_lies_on_the_same_clock(trace):
    traced = trace(PROFILED, python=conda(), flags=["--no-summary"])
    profile = traced.dir.parent / "profile.json"
    merged = export(traced, "--torch", profile)
    theirs = json.loads(profile.read_text())["traceEvents"]
    assert sum(event.get("cat") != "stalltrace" for event in merged["traceEvents"]) == len(theirs)
    pairs = list(zip(select(merged, name="step", cat="stalltrace"), select(merged, name="train step")))
    assert len(pairs) == 10
    for ours, profiled in pairs:
        assert ours["ts"] - 1000 <= profiled["ts"] and end(profiled) <= end(ours) + 1000


@pytest.mark.parametrize(
    ("content", "words"),
    [("\x1f\x8b", ".gz"), ("{}", "no traceEvents"), ('[{"ph": "X", "ts": 5, "dur": 1}]', "do not overlap")],
)
def test_a_profile_that_cannot_be_used_leaves_the_earlier_file(tmp_path, content, words):
    (tmp_path / "profile").write_text(content)
    (tmp_path / "out").write_text("earlier")
    done = stalltrace("export", two_loaders().dir, "-o", tmp_path / "out", "--torch", tmp_path / "profile")
    assert done.returncode == 1 and words in done.stderr
    assert (tmp_path / "out").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_bad_input_is_named(tmp_path):
    for arguments, status, words in [
        ([two_loaders().dir], 2, "-o FILE"),
        ([two_loaders().dir, "-o", tmp_path / "missing" / "out"], 1, "cannot write"),
        ([two_loaders().dir, "-o", "/dev/full"], 1, "No space"),
        ([no_loader().dir, "-o", tmp_path / "out"], 1, "no data loader"),
    ]:
        done = stalltrace("export", *arguments)
        assert done.returncode == status and words in done.stderr
