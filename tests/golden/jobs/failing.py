"""failing.py WAY: a loader that fails, or whose workers grow, in the way named."""

import os
import resource
import signal
import sys
import threading
import time

import torch
from torch.utils.data import DataLoader

kept = []


def killed(index):
    if index == 29:
        kept.append(b"x" * 50_000_000)
        time.sleep(2.5)
        os.kill(os.getpid(), signal.SIGKILL)
    return index


def stuck(index):
    if index == 45:
        os.read(os.pipe()[0], 1)
    return index


def raising(index):
    time.sleep(0.01)
    return 1 // (index - 30)


def leaking(index):
    kept.append(b"x" * 2_000_000)
    time.sleep(0.06)
    return index


def large(index):
    return torch.zeros(250_000)


def many(index):
    return torch.zeros(4)


class Data:
    def __len__(self):
        return 1000 if make is many else 200

    def __getitem__(self, index):
        return make(index)


make = globals()[sys.argv[1]]
if make is stuck:
    os.setpgrp()
    threading.Timer(6, os.killpg, (0, signal.SIGKILL)).start()
if make is many:
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
for batch in DataLoader(Data(), batch_size=4, num_workers=2, timeout=5 if make in (large, many) else 0):
    if make in (large, many):
        kept.append(batch)
