"""The traps of Hugging Face `datasets`: each is named, and its advice, when taken, removes it."""

import pytest
from frameworks_support import cases_of, functions, trace_job

pytestmark = [pytest.mark.conda, pytest.mark.slow, pytest.mark.xdist_group("datasets")]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return trace_job(tmp_path_factory.mktemp("datasets"), "streams.py")


@pytest.fixture
def cases(recording, quiet_machine):
    return cases_of(recording, quiet_machine)


def assert_cured(cases, before, after, cause):
    assert cases[after].loader["batches"] == cases[before].loader["batches"]
    if cases[after].quiet_machine:
        assert cases[after].seconds(cause) < cases[before].seconds(cause) / 2


@pytest.mark.parametrize(
    ("trap", "evidence", "advice", "cure"),
    [
        ("one shard", "1 shard for 4 workers", ".reshard()", "one shard, resharded"),
        ("merged", "1 shard for 4 workers", "8 shards into 1: pass it max_buffer_input_shards=2", "merged, less"),
    ],
)
def test_fewer_shards_than_workers(cases, trap, evidence, advice, cure):
    finding = cases[trap].check("idle_workers")
    assert evidence in finding["evidence"] and advice in finding["advice"]
    assert [worker["batches"] for worker in cases[trap].loader["workers"]] == [48, 0, 0, 0]
    assert [worker["batches"] for worker in cases[cure].loader["workers"]] == [12] * 4


@pytest.mark.parametrize(
    ("trap", "evidence", "advice", "cure"),
    [
        ("buffer", "shuffle buffer of 800 rows", "buffer_size=800", "buffer, smaller"),
        ("skip", ".skip(810)", "load_state_dict()", "skip, resumed"),
    ],
)
def test_rows_read_before_the_first_batch(cases, trap, evidence, advice, cure):
    finding = cases[trap].check("first_batch")
    assert evidence in finding["evidence"] and advice in finding["advice"]
    assert_cured(cases, trap, cure, "first_batch")


def test_skipped_rows_are_named_without_workers_too(cases):
    finding = cases["skip, no workers"].check("no_workers")
    assert ".skip(810)" in finding["evidence"] and "load_state_dict()" in finding["advice"]


@pytest.mark.parametrize(
    ("advice", "cure"), [("max_buffer_input_shards=1", "sleep, unmerged"), ("SHUTDOWN = 0", "sleep, off")]
)
def test_sleep_when_the_stream_ends(cases, advice, cure):
    finding = cases["sleep"].check("sleep")
    assert "`datasets` sleeps" in finding["evidence"] and advice in finding["advice"]
    assert_cured(cases, "sleep", cure, "sleep")


@pytest.mark.parametrize(
    ("trap", "evidence", "advice", "cure"),
    [
        ("rows", "one row at a time", '.with_format("numpy").batch(256)', "rows, batched"),
        ("shuffled rows", "one row at a time", ".batch(256).shuffle(", "shuffled rows, batched"),
        ("table", "one row at a time", '.with_format("numpy")', "table, numpy"),
        ("decoding", "decoding image", ".select_columns()", "decoding, dropped"),
        ("decoding", "decoding image", "decode=False", "decoding, off"),
    ],
)
def test_work_inside_datasets(cases, trap, evidence, advice, cure):
    finding = cases[trap].check_on_cpu("worker_cpu")
    assert evidence in finding["evidence"] and advice in finding["advice"]
    assert_cured(cases, trap, cure, "worker_cpu")


def test_a_stream_of_batches_is_not_told_to_batch(cases):
    for name in ("rows, batched", "shuffled rows, batched"):
        assert not [finding for finding in cases[name].findings if ".batch(" in finding["advice"]]


def test_a_column_of_lists_is_handed_over_as_many_tensors(cases):
    assert '.with_format("numpy")' in cases["lists"].check_on_cpu("handoff")["advice"]
    assert_cured(cases, "lists", "lists, numpy", "handoff")


@pytest.mark.parametrize(("workers", "cause"), [(0, "no_workers"), (1, "sleep")])
def test_map_functions_are_steps(cases, workers, cause):
    case = cases[f"maps, {workers} workers"]
    assert functions(case.check(cause))[0] == "look_up"
    steps = {step["name"]: step["ms_per_sample"] for step in case.loader["steps"]}
    assert steps["map look_up"] >= 6 and steps["map look_up"] > steps["map tag"] >= 2  # their sleeps
    assert "filter bool" in steps
