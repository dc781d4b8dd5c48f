"""StatefulDataLoader, webdataset, prefetch threads, pin_memory, process pools, notebooks and torch.compile."""

import json

import pytest
import support
from frameworks_support import JOBS, Case, assert_share, cases_of, clocks_in, functions, offline, trace_job
from report_support import verdict_finding

pytestmark = [pytest.mark.conda, pytest.mark.slow, pytest.mark.xdist_group("frameworks_loaders")]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return trace_job(tmp_path_factory.mktemp("loaders"), "loaders.py")


@pytest.fixture
def cases(recording, quiet_machine):
    return cases_of(recording, quiet_machine)


def test_snapshots_are_a_cause_of_their_own(cases, quiet_machine):
    finding = cases["snapshots"].check_on_cpu("snapshot")
    assert functions(finding)[0] == "Stateful.state_dict"
    assert "snapshot_every_n_steps" in finding["advice"]
    if quiet_machine:
        assert cases["snapshots, rarer"].seconds("snapshot") < finding["seconds"] / 2


def test_stateful_loader_and_its_replay(cases, quiet_machine):
    assert functions(cases["stateful"].check("sleep"))[0] == "Naps.__getitem__"
    loader = cases["resumed"].loader
    assert loader["batches"] == 10 and loader["replay_s"] >= 20 * 0.02
    if quiet_machine:
        assert_share(
            loader["wait_s"] + loader["replay_s"], loader["loop_s"] + loader["replay_s"], cases["resumed"].clock
        )


def test_webdataset(cases):
    assert functions(cases["webdataset"].check("sleep"))[0] == "augment"
    assert cases["webdataset"].loader["name"].startswith("loader (WebDataset, loaders.py:")


@pytest.mark.parametrize("name", ["prefetch, slow", "prefetch, future"])
def test_a_prefetch_thread_passes_the_cause_on(cases, name):
    assert functions(cases[name].check("sleep"))[0] == "Naps.__getitem__"
    assert cases[name].loader["in_background"]


def test_waits_that_a_prefetch_thread_hides_do_not_count(cases, quiet_machine):
    case = cases["prefetch, hidden"]
    case.check_share()
    if quiet_machine:
        assert case.loader["verdict"]["cause"] == "not_loader", case.findings
    assert case.loader["thread_wait_s"] >= 100 * 0.02


def test_pin_memory_thread(cases):
    assert cases["pinned"].loader["pin_memory"]
    assert functions(cases["pinned"].check("sleep"))[0] == "Naps.__getitem__"
    finding = cases["pinned, slowly"].check("handoff")
    assert "pin_memory thread" in finding["evidence"] and "pin_memory=False" in finding["advice"]


def test_pools_get_timelines_and_frames(tmp_path, quiet_machine):
    traced = trace_job(tmp_path, "pools.py")
    pools = {functions(pool)[0]: pool["workers"] for pool in traced.report["pools"]}
    assert {name: len(workers) for name, workers in pools.items()} == {"tokenize": 2, "resize": 3, "convert": 4}
    if quiet_machine:
        for name, slept in {"tokenize": 160 * 0.02, "resize": 36 * 0.1, "convert": 48 * 0.1}.items():
            assert sum(worker["states"]["sleep"] for worker in pools[name]) == pytest.approx(slept, rel=0.25)
    assert "only pools of workers" in traced.text


def test_notebook_reports_from_a_cell_without_the_time_between_cells(tmp_path, quiet_machine):
    traced = trace_job(tmp_path, "notebook.py", support.STALLTRACE)
    for report in (json.loads((tmp_path / "from-cell.json").read_text()), traced.report):
        (loader,) = report["loaders"]
        assert (loader["name"], loader["batches"]) == ("loader (Naps, In[1]:6)", 40)
        if quiet_machine:
            assert_share(report["wait_s"], report["training_s"], clocks_in(traced.stdout)["cells"])
        verdict_finding(report, "sleep", quiet_machine)


def test_torch_compile_gains_no_graph_break(tmp_path, quiet_machine):
    traced = trace_job(tmp_path, "compiled.py")  # its step is compiled with fullgraph=True
    clocks = clocks_in(traced.stdout)
    Case(traced.report, traced.report["loaders"][0], quiet_machine, clocks["step"]).check("sleep")
    plain = clocks_in(support.run([support.conda(), JOBS / "compiled.py"], offline(tmp_path), check=True).stdout)
    for name in ("0 workers", "1 workers"):
        assert clocks[name] == plain[name]
    assert [loader["batches"] for loader in traced.report["loaders"]] == [20, 3, 3]
