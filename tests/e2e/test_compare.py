"""stalltrace compare."""

import json

import pytest
from support import stalltrace
from views_support import marked_calls, no_loader, two_loaders


def compare(before, after):
    return json.loads(stalltrace("compare", before.dir, after.dir, "--json", check=True).stdout)


def verdicts(comparison, loader=0):
    return {each["phase"]: each["verdict"] for each in comparison["findings"] if each["loader"] == loader}


def test_a_slower_first_call_and_slower_later_calls_are_two_findings():
    before, after = marked_calls(), marked_calls("slow")
    comparison = compare(before, after)
    assert verdicts(comparison) == {"first_batch": "slower", "steady": "slower"}
    steady = comparison["loaders"][0]["steady"]["after"]
    assert 0.04 <= steady["p10_s"] <= steady["median_s"] <= steady["p90_s"] < 1
    assert verdicts(compare(after, before)) == {"first_batch": "faster", "steady": "faster"}
    text = stalltrace("compare", before.dir, after.dir, check=True).stdout
    assert "The first batch is slower" in text and "A steady iteration is slower" in text


def test_a_trace_does_not_differ_from_itself():
    traced = two_loaders()
    comparison = compare(traced, traced)
    assert comparison["findings"] == []
    assert [pair["steady"]["verdict"] for pair in comparison["loaders"]] == ["within_noise"] * 2
    text = stalltrace("compare", traced.dir, traced.dir, check=True).stdout
    assert text.startswith("Training takes about as long") and "\nEvery difference is within noise." in text
    assert "\x1b" not in text


def test_what_moved_is_given_by_cause_and_by_frame():
    pair = compare(two_loaders(0), two_loaders(2))["loaders"][0]
    assert (pair["before"]["num_workers"], pair["after"]["num_workers"]) == (0, 2)
    assert pair["steady_wait"]["verdict"] == "faster"
    assert (pair["causes"][0]["name"], pair["causes"][0]["after_s"]) == ("no_workers", 0)
    (frame,) = [row for row in pair["frames"] if row["name"] == "wait_for_store (two_loaders.py)"]
    assert frame["after_s"] < frame["before_s"]
    assert pair["epoch_start"]["after"]["count"] == 1


def test_a_loader_in_one_trace_only_is_named():
    comparison = compare(no_loader(), two_loaders())
    assert comparison["loaders"] == []
    assert sum(note.startswith("Only the second trace has") for note in comparison["notes"]) == 2


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [(["a"], 2, "two trace folders"), (["a", "b", "--csv"], 2, "--csv"), (["no-such", "b"], 1, "no-such")],
)
def test_bad_input_is_named(arguments, status, words):
    done = stalltrace("compare", *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr
