"""Jobs that die, hang, run out of something or are killed."""

import json
import os
import signal
import textwrap

import pytest
from report_support import FAILURES, finding, functions, verdict_finding
from support import PYTHON, ROOT, STALLTRACE, Trace, conda, stalltrace, started, wait_until

LOOP = """
import ctypes, os, resource, signal, time, torch
from torch.utils.data import DataLoader
kept = []
class Data:
    def __len__(self): return {length}
    def __getitem__(self, i):
        return make(i)
{body}
for batch in DataLoader(Data(), batch_size=4, num_workers=2, timeout={timeout}):
    {step}
"""


def job(body, step="pass", length=80, timeout=0):
    return LOOP.format(body=textwrap.dedent(body), step=step, length=length, timeout=timeout)


@pytest.mark.parametrize(
    ("death", "number"),
    [("os.system(f'kill -9 {os.getpid()}; sleep 5')", 9), ("ctypes.string_at(0)", 11)],
    ids=["killed from outside", "segmentation fault"],
)
def test_a_dead_worker_is_named_with_its_signal_batch_line_and_memory(trace, death, number):
    traced = trace(
        job(f"""
        def make(i):
            if i == 29:
                kept.append(b"x" * 200_000_000)
                linger()
            return i
        def linger():
            time.sleep(2.5); {death}
        """)
    )
    died = finding(traced.report, "worker_died")
    assert (traced.status, traced.report["verdict"]["cause"]) == (1, "worker_died")
    assert f"by signal {number} " in died["evidence"]
    assert "worker 1 " in died["evidence"] and "in batch 7," in died["evidence"]
    assert 200 <= int(died["evidence"].split("with ")[1].split(" MB")[0]) < 300
    assert "linger" in functions(died)


def test_a_timeout_is_a_hang_at_the_workers_line(trace):
    report = trace(ROOT / "examples" / "deadlock.py").report
    hang = finding(report, "hang")
    assert report["verdict"]["cause"] == "hang"
    assert "for batch 0 from worker 0" in hang["evidence"] and "lock" in hang["evidence"]
    assert (hang["where"][0]["line"], functions(hang)[0]) == (23, "__getitem__")


def test_a_hang_shows_while_it_hangs_and_after_the_job_is_killed(tmp_path):
    stuck = "def make(i): return i if i != 45 else wait_for_ever()\ndef wait_for_ever(): os.read(os.pipe()[0], 1)"
    (tmp_path / "job.py").write_text(job(stuck))

    def hanging():
        done = stalltrace("report", tmp_path / "trace", "--json")
        report = json.loads(done.stdout) if done.returncode == 0 else None
        return report if report and report["verdict"]["cause"] == "hang" else None

    with started([STALLTRACE, "run", "-o", tmp_path / "trace", "--", PYTHON, tmp_path / "job.py"]) as process:
        live = wait_until(hanging, "the report shows the hang")
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: "still running" not in Trace(tmp_path / "trace").text, "the recorder has ended")
    assert any("still running" in note for note in live["notes"])
    for report in (live, hanging()):
        assert report["loaders"][0]["batches"] == 11
        assert "for batch 11 from worker 1" in finding(report, "hang")["evidence"]
        assert functions(finding(report, "hang"))[0] == "wait_for_ever"


@pytest.mark.parametrize("python", [PYTHON, pytest.param(conda(), marks=pytest.mark.conda)], ids=["default", "current"])
@pytest.mark.parametrize(
    ("body", "step", "function"),
    [("def make(i): return 1 // (i - 30)", "pass", "make"), ("make = int\ndef step(): 1 // 0", "step()", "step")],
    ids=["in a worker", "in the step"],
)
def test_an_exception_that_ends_the_job_leads_with_its_class_and_line(trace, python, body, step, function):
    traced = trace(job(body, step), python=python)
    assert (traced.status, traced.report["verdict"]["cause"]) == (1, "trainer_died")
    assert traced.text.startswith(f"The trainer was ended by ZeroDivisionError in {function} (job.py:")
    assert not {"hang", "worker_died", "fd_limit"} & {each["cause"] for each in traced.report["findings"]}


@pytest.mark.parametrize("ending", ["raise KeyboardInterrupt", "raise SystemExit(3)", "os.kill(os.getpid(), 15)"])
def test_a_job_that_is_asked_to_end_has_not_died(trace, ending):
    traced = trace(job("make = int", f"if batch[0] == 40: {ending}"))
    assert traced.status and traced.report["verdict"]["cause"] not in FAILURES


def test_a_rank_that_raises_is_named_and_not_those_that_lose_it(trace):
    traced = trace(
        """
        import os, time, torch, torch.distributed as dist, torch.multiprocessing
        def main(rank):
            dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
            for batch in torch.utils.data.DataLoader(range(100)):
                {}[rank] if rank == 1 and batch == 10 else dist.barrier()
        torch.multiprocessing.start_processes(main, nprocs=2, start_method="fork")
        """,
        {"GLOO_SOCKET_IFNAME": "lo"},
    )
    assert traced.text.startswith("Rank 1 was ended by KeyError in main (job.py:6).")


KEEPS = "time.sleep(0.03); kept.append(batch)"


@pytest.mark.parametrize(
    ("make", "step", "keeps"),
    [
        ("torch.zeros(100_000)", KEEPS, True),
        ("b'x' * 400_000", KEEPS, True),
        ("torch.zeros(100_000)", "time.sleep(0.03); kept.append(batch.sum().item())", False),
    ],
    ids=["tensors", "bytes", "none"],
)
def test_a_killed_trainer_leads_with_its_memory_and_the_batches_that_it_kept(trace, make, step, keeps):
    report = trace(job(f"def make(i): return {make}", step, length=600) + "os.kill(os.getpid(), 9)").report
    assert report["verdict"]["cause"] == "trainer_died"
    assert ("up from" in finding(report, "trainer_died")["evidence"]) == keeps
    assert [trap["name"] for trap in report["traps"]] == ["kept_batches"] * keeps
    assert not keeps or "batches of 1.6 MB" in report["traps"][0]["evidence"]


@pytest.mark.parametrize("form", ["bytes(400) + b'x' for _ in range(300_000)]", "bytes(400)] * 300_000"])
def test_objects_that_a_worker_touches_are_copies_and_no_leak(trace, form):
    touches = "def make(i): time.sleep(0.1); return sum(map(len, rows[i % 8 :: 8]))"
    traced = trace(job(f"rows = [{form}\n{touches}"))
    assert [trap["name"] for trap in traced.report["traps"]] == ["copy_on_write"] * ("for" in form)
    assert "memory_growth" not in traced.text


def test_large_batches_in_flight_are_no_growth_and_not_kept(trace):
    traced = trace(job("def make(i): return torch.ones(2_500_000)", "time.sleep(0.15); batch.sum()", length=140))
    assert traced.report["traps"] == [] and "memory_growth" not in traced.text


@pytest.mark.parametrize(
    ("body", "step", "who", "holders"),
    [
        ("def make(i): return torch.zeros(4)", "kept.append(batch)", "the trainer", "shared tensors"),
        ("def make(i): kept.append(open(__file__)); return i", "pass", "a worker", "files"),
    ],
    ids=["kept batches", "leaked files"],
)
def test_a_full_descriptor_table_gives_the_limit_and_what_used_it(trace, body, step, who, holders):
    limit = "\nresource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))"
    report = trace(job(body + limit, step, length=1000, timeout=5)).report
    evidence = finding(report, "fd_limit")["evidence"]
    assert report["verdict"]["cause"] == "fd_limit"
    assert evidence.startswith(who) and "limit of 100" in evidence and holders in evidence


@pytest.mark.root
@pytest.mark.parametrize("python", [PYTHON, pytest.param(conda(), marks=pytest.mark.conda)], ids=["default", "current"])
def test_a_full_dev_shm_gives_its_size_and_what_used_it(trace, tmp_path, python):
    (tmp_path / "job.py").write_text(job("def make(i): return torch.zeros(250_000)", "kept.append(batch)", timeout=5))
    small = 'mount -t tmpfs -o size=32000000 none /dev/shm && head -c 5000000 /dev/zero > /dev/shm/litter && exec "$@"'
    report = trace(["unshare", "--mount", "sh", "-c", small, "sh", python, tmp_path / "job.py"]).report
    evidence = finding(report, "shm_full")["evidence"]
    assert report["verdict"]["cause"] == "shm_full"
    assert "holds 32 MB" in evidence and "litter (5 MB)" in evidence


@pytest.mark.parametrize("leaks", [True, False], ids=["leak", "one large buffer"])
def test_memory_that_keeps_growing_is_a_warning_and_not_the_verdict(trace, leaks, quiet_machine):
    grow = 'kept.append(b"x" * 2_000_000)' if leaks else 'kept or kept.append(b"x" * 200_000_000)'
    traced = trace(job(f"def make(i): {grow}; time.sleep(0.06); return i", length=200))
    verdict_finding(traced.report, "sleep", quiet_machine)
    assert traced.report["verdict"]["cause"] != "memory_growth"
    assert any(each["cause"] == "memory_growth" for each in traced.report["findings"]) == leaks
    assert ("private memory grew by" in traced.text) == leaks
