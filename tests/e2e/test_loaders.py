"""Each shape of DataLoader, against the loop's own clock and its own note of each batch's worker."""

import functools

import pytest
import support
from report_support import (
    assert_matches_the_loop,
    assert_sums_hold,
    batches_of,
    finding,
    functions,
    of_loader,
    plant,
    verdict_finding,
)
from support import PYTHON, ROOT, conda

SLOW = {"costs": {"sleep": 8}, "batches": 18, "epochs": 2}
SHAPES = {
    "map": {"options": {"num_workers": 3}},
    "stream": {"shards": 5, "options": {"num_workers": 2}},
    "spawn": {"epochs": 1, "options": {"num_workers": 2, "multiprocessing_context": "spawn"}},
    "forkserver": {"epochs": 1, "options": {"num_workers": 2, "multiprocessing_context": "forkserver"}},
    "persistent": {"options": {"num_workers": 2, "persistent_workers": True}},
    "persistent stream": {"shards": 3, "options": {"num_workers": 2, "persistent_workers": True}},
    "no workers": {},
    "left early": {"stop_after": 7, "options": {"num_workers": 2}},
    "left early, no workers": {"stop_after": 7},
    "left early, persistent": {"stop_after": 7, "options": {"num_workers": 2, "persistent_workers": True}},
}
PYTHONS = [pytest.param(PYTHON, id="default"), pytest.param(conda(), id="current", marks=pytest.mark.conda)]


@functools.cache
def every_shape(python):
    """One job, with a loader of each shape in turn."""
    return plant(support.trace, *({**SLOW, **shape} for shape in SHAPES.values()), python=python)


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.xdist_group("shapes")
def test_the_report_matches_the_loop(shape, python, quiet_machine):
    plan, number = {**SLOW, **SHAPES[shape]}, list(SHAPES).index(shape)
    traced, *truths = every_shape(python)
    assert len(traced.report["loaders"]) == len(SHAPES)
    assert_matches_the_loop(traced, truths[number], quiet_machine, number)
    loader = traced.report["loaders"][number]
    workers = plan.get("options", {}).get("num_workers", 0)
    assert (loader["epochs"], loader["num_workers"], len(loader["workers"])) == (plan["epochs"], workers, workers)
    assert all(float(row["fetch_s"]) > 0.008 for row in batches_of(traced, number))
    assert "doze" in functions(finding(of_loader(traced.report, number), "sleep" if workers else "no_workers"))


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.xdist_group("shapes")
def test_the_sums_hold_over_every_shape(python):
    assert_sums_hold(every_shape(python)[0])


@pytest.mark.conda
def test_batches_out_of_order_keep_their_workers(trace, quiet_machine):
    plan = {"costs": {"head_of_line": 200}, "batches": 40, "options": {"num_workers": 3, "in_order": False}}
    traced, truth = plant(trace, plan, python=conda())
    assert len(traced.report["loaders"]) == 1
    assert_matches_the_loop(traced, truth, quiet_machine)
    assert_sums_hold(traced)
    indices = [int(row["index"]) for row in traced.batches]
    assert indices != sorted(indices) and sorted(indices) == list(range(40))
    assert "head_of_line" not in [each["cause"] for each in traced.report["findings"]]


@pytest.mark.parametrize("shards", [0, 4], ids=["map", "stream"])
def test_libc_calls_alone_give_batches_workers_and_waits(trace, shards, quiet_machine):
    plan = {**SLOW, "costs": {"sleep": 20}, "shards": shards, "batches": 20, "options": {"num_workers": 2}}
    traced, truth = plant(trace, plan, env={"STALLTRACE_MARKS": "0"})
    (loader,) = traced.report["loaders"]
    assert not traced.report["layers"]["marks"]
    assert (loader["batches"], loader["epochs"]) == (40, 2)
    assert [worker["batches"] for worker in loader["workers"]] == [20, 20]
    if quiet_machine:
        assert loader["wait_s"] == pytest.approx(truth["wait_s"], rel=0.1)
    verdict_finding(traced.report, "sleep", quiet_machine)
    assert "inferred from libc calls" in traced.text
    assert_sums_hold(traced)


def test_loaders_in_turn_are_told_apart_and_one_made_anew_is_the_same(trace, quiet_machine):
    traced = trace("""
        import time
        from torch.utils.data import DataLoader
        class Slow:
            def __len__(self): return 6
            def __getitem__(self, i): time.sleep(0.05); return i
        training, slow = DataLoader(list(range(20)), num_workers=2), Slow()
        for _ in range(3):
            for _ in training: time.sleep(0.02)
            for _ in DataLoader(slow, num_workers=1): pass
    """)
    seen = [(each["name"], each["epochs"], each["batches"]) for each in traced.report["loaders"]]
    assert seen == [("loader (list, job.py:7)", 3, 60), ("loader (Slow, job.py:10)", 3, 18)]
    verdict_finding(of_loader(traced.report, 1), "sleep", quiet_machine)
    assert [row["loader"] for row in traced.batches] == (["0"] * 20 + ["1"] * 6) * 3


@pytest.mark.parametrize("python", PYTHONS)
def test_a_dataset_continues_the_one_that_it_replaces_whatever_its_address(trace, python):
    source = """
        from torch.utils.data import DataLoader
        class Shard:
            def __init__(self, length): self.length = length
            def __len__(self): return self.length
            def __getitem__(self, i): return i
        def run(dataset, batch_size=1):
            for _ in DataLoader(dataset, batch_size): pass
        for _ in range(10):
            shard = Shard(2)  # made while the last one lives, so at another address
            run(shard)
        for _ in range(10):
            run(Shard(3))  # these two take turns at one address
            run(Shard(4))
        for kept in [Shard(5), Shard(6)]:
            run(kept)
        for batch_size in (1, 2):
            run(Shard(8), batch_size)
    """
    traced = trace(source, python=python)
    seen = [(each["epochs"], each["batches"]) for each in traced.report["loaders"]]
    assert seen == [(10, 20), (10, 30), (10, 40), (1, 5), (1, 6), (1, 8), (1, 4)]


def test_a_sampler_may_keep_anything_as_its_batch_size(trace):
    traced = trace("""
        import numpy
        from torch.utils.data import DataLoader
        class Buckets:
            def __init__(self, size): self.batch_size = size
            def __iter__(self): return iter([[0, 1], [2, 3, 4, 5]])
        list(DataLoader(range(6), batch_sampler=Buckets([2, 4])))
        list(DataLoader(range(6), batch_sampler=Buckets(numpy.array([2, 4]))))
        list(DataLoader(range(6), batch_sampler=Buckets("auto")))
        list(DataLoader(range(6), batch_sampler=Buckets(numpy.int64(4))))
    """)
    assert not traced.report["notes"]
    assert [each["batches"] for each in traced.report["loaders"]] == [2, 2, 2, 2]
    assert [each.get("batch_size") or 0 for each in traced.report["loaders"]] == [0, 0, 0, 4]


@pytest.mark.slow
def test_the_demo_names_its_slow_transform(trace):
    traced = trace(ROOT / "examples" / "slow_transform.py")
    assert traced.stderr.startswith("\nTraining waited for data")
    assert traced.report["loaders"][0]["steps"][0]["name"] == "Smooth"
    assert "worker 0" in traced.stderr


@pytest.mark.conda
@pytest.mark.release
def test_the_parquet_job_is_per_row_work_and_not_reads(trace):
    job = ROOT / "examples" / "parquet_stream.py"
    traced = trace(job, {"HF_HUB_OFFLINE": 1}, conda(), args=[16_000])
    assert traced.stdout == "16000 rows\n"
    assert {row["worker"] for row in traced.batches} == {str(worker) for worker in range(8)}
    for worker in traced.report["loaders"][0]["workers"]:
        assert worker["states"]["storage"] < 0.1 * (worker["states"]["cpu"] + worker["states"]["runqueue"])
    assert_sums_hold(traced)
