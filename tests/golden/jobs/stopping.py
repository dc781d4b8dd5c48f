"""A loader whose fetches sleep for 50 ms. Its worker is stopped for 2 s, and later the whole job for 3 s."""

import os
import subprocess
import time

from torch.utils.data import DataLoader


class Naps:
    def __len__(self):
        return 40

    def __getitem__(self, index):
        time.sleep(0.05)
        return os.getpid()


def stop(seconds, *pids):
    """Returns at once, unless this process is among them."""
    script = f'kill -STOP "$@"; sleep {seconds}; kill -CONT "$@"'
    return subprocess.Popen(["sh", "-c", script, "sh", *map(str, pids)], env={"PATH": os.environ["PATH"]})


for batch, worker in enumerate(DataLoader(Naps(), batch_size=None, num_workers=1)):
    if batch == 10:
        stopper = stop(2, worker)
    if batch == 25:
        stopper.wait()
        stopper = stop(3, os.getpid(), worker)
    time.sleep(0.01)
stopper.wait()
