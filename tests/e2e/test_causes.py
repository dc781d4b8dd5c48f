"""Each cause, planted in a real job."""

import contextlib
import os
import re
from pathlib import Path

import pytest
from report_support import JOB, assert_matches_the_loop, cases, finding, functions, plant
from shim_support import program
from support import PYTHON, started

BUSY = '{"costs": {"worker_cpu": 10}, "batches": 24, "options": {"num_workers": 1}}'


@pytest.mark.parametrize("case", cases.draw(seed=0), ids=lambda case: case.name)
def test_the_planted_causes_come_first(trace, case):
    traced, truth = plant(trace, case.plan)
    report = traced.report
    assert report["verdict"]["cause"] == case.causes[0], traced.output("--all")
    assert tuple(each["cause"] for each in report["findings"][: len(case.causes)]) == case.causes
    for cause in case.causes:
        found = finding(report, cause)
        assert re.search(r"\d", found["evidence"]) and found["advice"]
        assert cause not in cases.FUNCTIONS or cases.FUNCTIONS[cause] in functions(found)
    assert_matches_the_loop(traced, truth)


@contextlib.contextmanager
def crowded_cores():
    with contextlib.ExitStack() as hogs:
        for cpu in [*os.sched_getaffinity(0)] * 3:
            hogs.enter_context(started(["taskset", "-c", cpu, "timeout", 120, "sh", "-c", "while :; do :; done"]))
        yield


def test_threads_that_queue_behind_other_processes_are_contention(trace):
    command = [program("crunch.c"), 1]
    with crowded_cores():
        report = trace(command).report
    assert report["verdict"]["cause"] == "cpu_contention"
    assert "Other processes" in finding(report, "cpu_contention")["advice"]
    (worker,) = report["loaders"][0]["workers"]
    assert all(worker["timeline"][4:-4])  # no gap between its start and its end


def test_other_processes_on_the_cores_are_contention_and_no_workers_are_advised(trace):
    with crowded_cores():
        report = trace(JOB, args=[BUSY]).report
    assert report["verdict"]["cause"] == "cpu_contention"
    assert not any("num_workers" in each["advice"] for each in report["findings"])


@pytest.fixture
def limited_cgroup():
    """The process list of a new cgroup that allows 0.3 cores."""
    unified = Path("/sys/fs/cgroup/cgroup.controllers").exists()
    group = Path("/sys/fs/cgroup" if unified else "/sys/fs/cgroup/cpu", f"stalltrace-test-{os.getpid()}")
    group.mkdir()
    try:
        (group / ("cpu.max" if unified else "cpu.cfs_quota_us")).write_text("30000")
        yield group / "cgroup.procs"
    finally:
        group.rmdir()


@pytest.mark.root
def test_a_cgroup_quota_is_throttling(trace, limited_cgroup):
    report = trace(["sh", "-c", 'echo $$ > "$0" && exec "$@"', limited_cgroup, PYTHON, "-B", JOB, BUSY]).report
    assert report["verdict"]["cause"] == "cpu_throttled"
    assert "allows 0.3 cores" in finding(report, "cpu_throttled")["evidence"]
    assert not any("num_workers" in each["advice"] for each in report["findings"])


def test_page_faults_on_a_file_are_storage(trace):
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
    assert report["verdict"]["cause"] == "storage"
    assert functions(finding(report, "storage"))[0] == "touch"


def test_a_wait_for_a_thread_takes_that_threads_state_and_keeps_both_stacks(trace):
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
    assert report["verdict"]["cause"] == "sleep"
    assert functions(finding(report, "sleep"))[:2] == ["in_the_pool", "__getitem__"]


WAYS_TO_WAIT = {
    "a polled file lock": ("lock", "poll_lock()"),
    "a lock between processes": ("lock", "with shared: time.sleep(0.01)"),
    "a child with a timeout": ("subprocess", "subprocess.run(['sleep', '0.04'], timeout=60)"),
    "os.system": ("subprocess", "os.system('sleep 0.04')"),
    "an event that is never set": ("sleep", "threading.Event().wait(0.04)"),
    "asyncio.sleep": ("sleep", "asyncio.run(asyncio.sleep(0.04))"),
}


@pytest.mark.parametrize("way", WAYS_TO_WAIT)
def test_a_wait_is_named_for_what_it_is_for(trace, way):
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
    assert traced.report["verdict"]["cause"] == cause, traced.text
    assert "__getitem__" in functions(finding(traced.report, cause))
