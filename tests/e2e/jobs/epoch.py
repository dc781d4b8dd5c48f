"""One epoch from two workers. Each sample takes a while on one known line."""

import sys
import threading
import time


def größe():
    time.sleep(0.15)  # the slow line


class Samples:
    def __len__(self):
        return 8

    def __getitem__(self, index):
        größe()  # its caller
        return float(index)


def train():
    from torch.utils.data import DataLoader

    for batch in DataLoader(Samples(), batch_size=2, num_workers=2, multiprocessing_context="fork"):
        print(batch.tolist())


if "thread" in sys.argv:
    thread = threading.Thread(target=train)
    thread.start()
    thread.join()
else:
    train()
