"""Each cause, planted in a real job."""

import json
import re

import cases
import pytest
from crowding import crowded_cores, limited_cgroup, without_steal
from report_support import (
    JOB,
    assert_matches_the_loop,
    assert_sums_hold,
    finding,
    functions,
    of_loader,
    plant,
    verdict_finding,
)
from shim_support import program
from support import PYTHON, ROOT

BUSY = '{"costs": {"worker_cpu": 10}, "batches": 24, "options": {"num_workers": 1}}'
CASES = cases.draw(seed=0)


def assert_explained(report, cause):
    found = finding(report, cause)
    assert re.search(r"\d", found["evidence"]) and found["advice"]
    assert cause not in cases.FUNCTIONS or cases.FUNCTIONS[cause] in functions(found)


@pytest.mark.timed
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_planted_causes_come_first(trace, case):
    traced, truth = without_steal(lambda: plant(trace, case.plan))
    report = traced.report
    assert report["verdict"]["cause"] == case.causes[0], traced.output("--all")
    assert tuple(each["cause"] for each in report["findings"][: len(case.causes)]) == case.causes
    for cause in case.causes:
        assert_explained(report, cause)
    assert len(report["loaders"]) == 1
    assert_matches_the_loop(traced, truth, quiet_machine=True)
    assert_sums_hold(traced)


@pytest.mark.slow
def test_the_planted_functions_are_named_and_the_batches_counted(trace):
    traced, *truths = plant(trace, *(case.plan for case in CASES))
    assert len(traced.report["loaders"]) == len(CASES)
    for number, (case, truth) in enumerate(zip(CASES, truths)):
        for cause in cases.FUNCTIONS.keys() & case.causes:
            assert_explained(of_loader(traced.report, number), cause)
        assert_matches_the_loop(traced, truth, quiet_machine=False, number=number)
    assert_sums_hold(traced)


@pytest.mark.alone
def test_threads_that_queue_behind_other_processes_are_contention(trace):
    command = [program("crunch.c"), 1]
    with crowded_cores():
        report = trace(command).report
    assert report["verdict"]["cause"] == "cpu_contention"
    assert "Other processes" in finding(report, "cpu_contention")["advice"]
    (worker,) = report["loaders"][0]["workers"]
    assert all(worker["timeline"][4:-4])  # no gap between its start and its end


@pytest.mark.alone
def test_other_processes_on_the_cores_are_contention_and_no_workers_are_advised(trace, quiet_machine):
    with crowded_cores():
        report = trace(JOB, args=[BUSY]).report
    verdict_finding(report, "cpu_contention", quiet_machine)
    assert not any("num_workers" in each["advice"] for each in report["findings"])


@pytest.mark.root
@pytest.mark.slow
def test_a_cgroup_quota_is_throttling(trace, quiet_machine):
    with limited_cgroup() as limited:
        traced = trace([*limited, PYTHON, "-B", JOB, BUSY])
    assert "quota_millicpus = 300," in traced.events
    if quiet_machine:
        assert "allows 0.3 cores" in verdict_finding(traced.report, "cpu_throttled", quiet_machine)["evidence"]
        assert not any("num_workers" in each["advice"] for each in traced.report["findings"])


def test_stopped_time_is_no_sleep_and_no_hand_over(trace, quiet_machine):
    traced = trace(ROOT / "tests" / "golden" / "jobs" / "stopping.py")
    report = traced.report
    assert finding(report, "stopped")["seconds"] > 1
    assert any("The training process was stopped for" in note for note in report["notes"])
    if quiet_machine:
        assert finding(report, "stopped")["seconds"] == pytest.approx(2, abs=0.2)
        assert report["training_s"] == pytest.approx(4, abs=0.4)
        assert report["loaders"][0]["fetch_s"] == pytest.approx(0.05, abs=0.005)


def test_slow_batches_are_counted_once_and_listed(trace, quiet_machine):
    report = trace("""
        import time
        from torch.utils.data import DataLoader
        class Uneven:
            def __len__(self): return 400
            def __getitem__(self, i):
                if i % 100 == 50: time.sleep(0.5)
                return i
        for _ in DataLoader(Uneven(), batch_size=4, num_workers=4): time.sleep(0.005)
    """).report
    assert sum(item["seconds"] >= 0.5 for item in report["loaders"][0]["slowest"]) >= 4
    if quiet_machine:
        assert finding(report, "head_of_line")["evidence"].startswith("4 slow batches")


def test_a_window_has_its_own_cpu_time(trace):
    traced = trace("""
        import time
        from torch.utils.data import DataLoader
        class BusyThenAsleep:
            def __len__(self): return 41
            def __getitem__(self, i):
                end = time.thread_time() + (0 if i else 1.5)
                while time.thread_time() < end: pass
                time.sleep(0.1)
                return i
        for _ in DataLoader(BusyThenAsleep(), batch_size=None, num_workers=1): pass
    """)
    since = traced.report["startup"]["seconds"] + traced.report["training_s"] - 2
    window = json.loads(traced.output("--json", "--from", f"{since}s"))
    (cores,) = [limit for limit in window["loaders"][0]["limits"] if limit["name"] == "cores used"]
    allowed = float(re.search(r"the ([\d.]+) core", cores["divided_by"])[1])
    assert cores["value"] * allowed * window["loaders"][0]["loop_s"] < 0.5
    assert window["startup"]["seconds"] == 0


def test_page_faults_on_a_file_are_storage(trace, quiet_machine):
    report = trace("""
        import mmap, os, tempfile
        from torch.utils.data import DataLoader
        data = tempfile.TemporaryFile(dir="/var/tmp")
        data.write(os.urandom(64 << 20)); data.flush(); os.fdatasync(data.fileno())
        os.posix_fadvise(data.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        pages = mmap.mmap(data.fileno(), 0, prot=mmap.PROT_READ)
        pages.madvise(mmap.MADV_RANDOM)
        def touch(i): return len(pages[i << 20 : (i + 1) << 20 : 4096])
        class Mapped:
            def __len__(self): return 64
            def __getitem__(self, i): return touch(i)
        for _ in DataLoader(Mapped(), num_workers=1): pass
    """).report
    assert functions(verdict_finding(report, "storage", quiet_machine))[0] == "touch"


def test_a_wait_for_a_thread_takes_that_threads_state_and_keeps_both_stacks(trace, quiet_machine):
    report = trace("""
        import time
        from concurrent.futures import ThreadPoolExecutor
        from torch.utils.data import DataLoader
        def in_the_pool(): time.sleep(0.04)
        class Delegating:
            pool = None
            def __len__(self): return 40
            def __getitem__(self, i):
                self.pool = self.pool or ThreadPoolExecutor(1)
                self.pool.submit(in_the_pool).result()
                return i
        for _ in DataLoader(Delegating(), num_workers=1): pass
    """).report
    assert functions(verdict_finding(report, "sleep", quiet_machine))[:2] == ["in_the_pool", "__getitem__"]


WAYS_TO_WAIT = {
    "a polled file lock": ("lock", "poll_lock()"),
    "a lock between processes": ("lock", "with shared: time.sleep(0.01)"),
    "a child with a timeout": ("subprocess", "subprocess.run(['sleep', '0.04'], timeout=60)"),
    "os.system": ("subprocess", "os.system('sleep 0.04')"),
    "an event that is never set": ("sleep", "threading.Event().wait(0.04)"),
    "asyncio.sleep": ("sleep", "asyncio.run(asyncio.sleep(0.04))"),
}


@pytest.mark.parametrize("way", WAYS_TO_WAIT)
def test_a_wait_is_named_for_what_it_is_for(trace, way, quiet_machine):
    cause, statement = WAYS_TO_WAIT[way]
    traced = trace(f"""
        import asyncio, fcntl, multiprocessing, os, subprocess, threading, time
        from torch.utils.data import DataLoader
        shared = multiprocessing.Lock()
        def poll_lock():
            with open("lock", "w") as lock:
                while True:
                    try: fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB); break
                    except BlockingIOError: time.sleep(0.003)
                time.sleep(0.01)
        class Data:
            def __len__(self): return 120
            def __getitem__(self, i):
                {statement}
                return i
        for _ in DataLoader(Data(), num_workers=4): pass
    """)
    assert "__getitem__" in functions(verdict_finding(traced.report, cause, quiet_machine))
