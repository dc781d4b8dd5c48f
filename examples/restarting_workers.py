"""Short epochs whose workers each load an index first. Pass --persistent for the fix, and compare the two traces."""

from __future__ import annotations

import sys
import time

import torch
from torch.utils.data import DataLoader


def load_index(worker: int) -> None:
    sorted(str(number) for number in range(1_000_000))


if __name__ == "__main__":
    samples = [torch.zeros(16)] * 160
    persistent = "--persistent" in sys.argv
    loader = DataLoader(samples, batch_size=8, num_workers=2, worker_init_fn=load_index, persistent_workers=persistent)
    for _epoch in range(8):
        for _batch in loader:
            time.sleep(0.01)
