"""What a job, and whatever observes it, have used so far. Runs inside the job."""

from __future__ import annotations

import contextlib
import os
import time
from pathlib import Path


def parents() -> dict[int, int]:
    found = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            found[int(path.parent.name)] = int(path.read_text().rpartition(")")[2].split()[1])
    return found


def family(root: int, parent_of: dict[int, int]) -> list[int]:
    return [root, *(pid for child, parent in parent_of.items() if parent == root for pid in family(child, parent_of))]


def cpu_of(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid


def memory_mb(pid: int, kind: str) -> float:
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split(kind)[1].split()[0]) / 1024


class Usage:
    """The job's processes and the observer's are the descendants of the child of `bench` that launched this one."""

    def __init__(self, bench: int) -> None:
        parent_of, launcher = parents(), os.getpid()
        while parent_of[launcher] != bench:
            launcher = parent_of[launcher]
        self.own = family(os.getpid(), parent_of)
        self.observers = [pid for pid in family(launcher, parent_of) if pid not in self.own]
        threads = (thread for pid in self.own for thread in Path(f"/proc/{pid}/task").iterdir())
        self.tracers = [thread for thread in threads if (thread / "comm").read_text().startswith("stalltrace")]

    def read(self) -> dict[str, float]:
        outside = sum(map(cpu_of, self.observers))
        return {
            "wall": time.perf_counter(),
            "cpu": sum(map(cpu_of, self.own)) + outside,
            "observers": outside,
            "tracers": sum(int((thread / "schedstat").read_text().split()[0]) for thread in self.tracers) / 1e9,
        }

    def memory(self) -> dict[str, float]:
        """The pages that a worker inherited count as the trainer's."""
        trainer, worker = self.own[0], self.own[-1]
        return {"trainer_mb": memory_mb(trainer, "Anonymous:"), "worker_mb": memory_mb(worker, "Private_Dirty:")}
