"""Two epochs of a second loader, from two workers. Takes the start method, and whether the workers persist."""

import sys
import time

import torch
from torch.utils.data import DataLoader


class Samples:
    def __len__(self):
        return 4

    def __getitem__(self, index):
        time.sleep(0.4)  # the slow line
        return torch.tensor(index)


if __name__ == "__main__":
    list(DataLoader(range(2)))
    loader = DataLoader(
        Samples(), num_workers=2, multiprocessing_context=sys.argv[1], persistent_workers="persistent" in sys.argv
    )
    for _ in range(2):
        for _ in loader:  # the waiting line
            pass
