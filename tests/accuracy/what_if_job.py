"""A job for what_if.py: what_if_job.py KIND OPTIONS, where OPTIONS is the JSON of DataLoader's keyword arguments.

Prints the seconds that its loops took by its own clock.
"""

import json
import sys
import time
from typing import NamedTuple

from torch.utils.data import DataLoader, Dataset


class Kind(NamedTuple):
    batches: int
    epochs: int = 1
    sleep_s: float = 0  # in a fetch
    cpu_s: float = 0  # in a fetch
    step_s: float = 0.005
    step_cpu_s: float = 0
    setup_s: float = 0
    slow_every: int = 0  # such a batch takes 15 times as long
    burst: int = 1  # batches to a step


KINDS = {
    "waiting": Kind(160, sleep_s=0.04),
    "cpu": Kind(80, cpu_s=0.045),
    "mixed": Kind(80, sleep_s=0.025, cpu_s=0.018, step_s=0.002, step_cpu_s=0.006),
    "restarts": Kind(10, epochs=6, sleep_s=0.02, setup_s=0.25),
    "outliers": Kind(120, sleep_s=0.015, step_s=0.012, slow_every=13),
    "bursts": Kind(128, sleep_s=0.02, step_s=0.2, burst=16),
}


def compute(seconds: float) -> None:
    """A fixed CPU time, not a fixed amount of work: a virtual machine's speed changes between a trace and its rerun."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(number * number for number in range(2000))


class Samples(Dataset):
    def __init__(self, kind: Kind) -> None:
        self.kind = kind

    def __len__(self) -> int:
        return self.kind.batches

    def __getitem__(self, index: int) -> int:
        slow = self.kind.slow_every and index % self.kind.slow_every == 5
        time.sleep(self.kind.sleep_s * (15 if slow else 1))
        compute(self.kind.cpu_s)
        return index


def main() -> None:
    kind = KINDS[sys.argv[1]]
    loader = DataLoader(Samples(kind), worker_init_fn=lambda _: time.sleep(kind.setup_s), **json.loads(sys.argv[2]))
    begin = time.monotonic()
    for _ in range(kind.epochs):
        for number, _batch in enumerate(loader, 1):
            if number % kind.burst == 0:
                compute(kind.step_cpu_s)
                time.sleep(kind.step_s)
    print(time.monotonic() - begin)


if __name__ == "__main__":
    main()
