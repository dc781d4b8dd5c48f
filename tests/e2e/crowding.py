"""Ways to keep a job from the cores."""

import contextlib
import os
from pathlib import Path

from support import started


@contextlib.contextmanager
def crowded_cores():
    with contextlib.ExitStack() as hogs:
        for cpu in [*os.sched_getaffinity(0)] * 3:
            hogs.enter_context(started(["taskset", "-c", cpu, "timeout", 120, "sh", "-c", "while :; do :; done"]))
        yield


@contextlib.contextmanager
def limited_cgroup():
    """A prefix that runs a command in a new cgroup, which allows 0.3 cores."""
    unified = Path("/sys/fs/cgroup/cgroup.controllers").exists()
    group = Path("/sys/fs/cgroup" if unified else "/sys/fs/cgroup/cpu", f"stalltrace-test-{os.getpid()}")
    group.mkdir()
    try:
        (group / ("cpu.max" if unified else "cpu.cfs_quota_us")).write_text("30000")
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs"]
    finally:
        group.rmdir()
