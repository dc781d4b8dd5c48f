"""Loops without a DataLoader, and code around one. tests/programs has the same with real training."""

import pytest
import support
from frameworks_support import clocks_in, offline
from report_support import finding, verdict_finding

pytestmark = pytest.mark.conda

JOBS = support.ROOT / "tests" / "e2e" / "jobs" / "loops"
OLDEST, BEFORE_MONITORING, CURRENT, NEWEST = "py3.9", "py3.11", "cur", "py3.14"
MARKED, ESTIMATED = 0.03, 0.05  # of the loop


def trace(folder, script, shape, *flags, env=CURRENT):
    python = support.conda(env=env)
    traced = support.trace(JOBS / script, offline(folder), python, args=[shape], flags=flags, folder=folder)
    assert traced.status == 0, traced.stderr
    return traced


def check_share(traced, within, quiet_machine):
    clock = clocks_in(traced.stdout)["loop"]
    if quiet_machine:
        assert traced.report["wait_share"] == pytest.approx(clock["wait"] / clock["wall"], abs=within)


def functions(traced):
    return [frame["function"] for frame in finding(traced.report, traced.report["verdict"]["cause"])["where"]]


@pytest.mark.parametrize("env", [OLDEST, BEFORE_MONITORING, NEWEST])
@pytest.mark.parametrize("shape", ["generator", "next", "native for", "native next"])
def test_an_iterator_is_found_with_no_option(tmp_path, shape, env, quiet_machine):
    traced = trace(tmp_path, "plain.py", shape, env=env)
    (loader,) = traced.report["loaders"]
    assert loader["estimated"] and 0 < loader["share_error"] < 0.2 and loader["file"].endswith("plain.py")
    assert traced.report["verdict"]["cause"] == "no_workers"
    assert traced.text.startswith("The loop at plain.py:") and "waited about" in traced.text
    assert not loader["shows_training"] and traced.report["fixes"] == [] and "Training" not in traced.text
    check_share(traced, ESTIMATED, quiet_machine)


@pytest.mark.parametrize(
    ("shape", "env"), [("within step", CURRENT), ("within other call", BEFORE_MONITORING), ("long for", OLDEST)]
)
def test_only_the_instruction_that_asks_is_a_wait(tmp_path, shape, env):
    traced = trace(tmp_path, "plain.py", shape, env=env)
    (loader,) = traced.report["loaders"]
    assert loader["estimated"] and traced.report["verdict"]["cause"] == "no_workers"
    assert functions(traced)[0] != "step"


@pytest.mark.parametrize("shape", ["queue", "futures"])
def test_a_wait_is_followed_into_its_thread(tmp_path, shape, quiet_machine):
    traced = trace(tmp_path, "plain.py", shape)
    assert traced.report["verdict"]["cause"] == "sleep" and functions(traced)[0] == "read"
    assert len(traced.report["loaders"][0]["workers"]) == 1
    check_share(traced, ESTIMATED, quiet_machine)


def test_a_pool_of_threads_is_no_child_process(tmp_path):
    traced = trace(tmp_path, "plain.py", "thread pool")
    assert traced.report["verdict"]["cause"] == "sleep" and functions(traced)[0] == "read"
    assert len(traced.report["loaders"][0]["workers"]) == 2


def test_estimated_loops_are_compared_by_their_shares(tmp_path):
    before, after = (trace(tmp_path / shape, "plain.py", shape).dir for shape in ("generator", "queue"))
    text = support.stalltrace("compare", before, after).stdout
    assert text.startswith("Training waited for about") and "epoch" not in text


def test_a_plain_function_is_suggested(tmp_path):
    traced = trace(tmp_path, "plain.py", "function")
    assert traced.report["verdict"]["cause"] == "unknown" and "--data get_batch" in traced.text


def test_a_loop_without_data_is_no_loader_and_no_startup(tmp_path):
    traced = trace(tmp_path, "plain.py", "no data")
    assert traced.report["verdict"]["cause"] == "unknown" and traced.report["loaders"] == []
    assert functions(traced)[0] == "step" and "may be one" not in traced.text
    assert "step" not in traced.output("--startup").partition("Start-up")[2]


@pytest.mark.parametrize("env", [OLDEST, CURRENT])
@pytest.mark.parametrize(
    ("shape", "name"), [("function", " get_batch() "), ("generator", "plain.py:rows"), ("next", "plain:Rows.__next__")]
)
def test_a_named_loader_is_reported(tmp_path, shape, name, env, quiet_machine):
    traced = trace(tmp_path, "plain.py", shape, "--data", name, env=env)
    (loader,) = traced.report["loaders"]
    assert (loader["framework"], loader["batches"]) == ("--data", 200 if env == CURRENT else 0)
    assert traced.report["verdict"]["cause"] == "no_workers" and traced.report["notes"] == []
    check_share(traced, MARKED if env == CURRENT else ESTIMATED, quiet_machine)


@pytest.mark.parametrize("options", [["-X", "frozen_modules=off"], ["-S"], ["-I"]], ids=" ".join)
def test_a_named_loader_is_marked_however_python_starts(tmp_path, options):
    command = [support.conda(), "-B", *options, JOBS / "plain.py", "function"]
    report = support.trace(command, flags=["--data", "get_batch"], folder=tmp_path).report
    assert (report["loaders"][0]["batches"], report["notes"]) == (200, [])


@pytest.mark.parametrize("env", [OLDEST, CURRENT])
def test_a_name_that_never_ran_gets_the_nearest(tmp_path, env):
    traced = trace(tmp_path, "plain.py", "function", "--data", "get_btach", "--data=step", env=env)
    (note,) = traced.report["notes"]
    assert note.startswith("--data get_btach:") and "did: get_batch," in note


@pytest.mark.parametrize("name", ["", "get batch", "train.py", "a:", "1st", "f(x)", "a..b"])
def test_a_malformed_name_is_refused_before_the_job(tmp_path, name):
    done = support.stalltrace("run", "--data", name, "--", "touch", "ran", cwd=tmp_path)
    assert done.returncode == 2 and "--data" in done.stderr and list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "cause", "function"),
    [
        ("stream", "no_workers", "read"),
        ("nodes_in_processes", "sleep", "read"),
        ("wrapped", "main_process", "augment"),
        ("awaited", "no_workers", "read"),
        ("cycled", "no_workers", "read"),
        ("restarted", "no_workers", "read"),
    ],
)
def test_a_library_loop_has_its_cause_and_share(tmp_path, shape, cause, function, quiet_machine):
    traced = trace(tmp_path, "libraries.py", shape)
    (loader,) = traced.report["loaders"]
    assert not loader["estimated"] and loader["file"].endswith("libraries.py")
    assert verdict_finding(traced.report, cause, quiet_machine)["where"][0]["function"] == function
    check_share(traced, MARKED, quiet_machine)


@pytest.mark.slow
def test_an_iterator_that_feeds_a_model_is_a_loader(tmp_path):
    traced = trace(tmp_path, "libraries.py", "generated")
    assert "waited for data about" in traced.text and "estimated from samples" in traced.text and traced.report["fixes"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "epochs"), [("clients", [24]), ("phases", [2, 2]), ("split", [2, 2]), ("own_iterator", [1])]
)
def test_loaders_are_those_that_the_user_sees(tmp_path, shape, epochs):
    traced = trace(tmp_path, "libraries.py", shape)
    assert [loader["epochs"] for loader in traced.report["loaders"]] == epochs
    assert sum(loader["batches"] for loader in traced.report["loaders"]) == int(traced.stdout)


@pytest.mark.slow
def test_a_plain_script_has_roles_and_checkpoints(tmp_path):
    report = trace(tmp_path, "libraries.py", "evaluated").report
    assert [loader["role"] for loader in report["loaders"]] == ["train", "validation"]
    assert list(report["trainers"][0]["sections"]) == ["checkpoint"]
