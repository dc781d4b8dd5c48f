"""The training thread's own clock, which the reports are checked against, and a dataset with a planted cause."""

import itertools
import json
import os
import time

import torch


def tell(name, **figures):
    os.write(1, f"\nclock {json.dumps({'name': name, **figures})}\n".encode())


class Clock:
    def __init__(self):
        self.wait = 0.0
        self.began = self.ended = None

    def timed(self, function):
        def call(*arguments, **options):
            began = time.monotonic()
            self.began = self.began or began
            try:
                return function(*arguments, **options)
            finally:
                self.ended = time.monotonic()
                self.wait += self.ended - began

        return call

    def tell(self, name, **figures):
        tell(name, wait=self.wait, wall=self.ended - self.began, **figures)


def train(name, loader, step=0.01, limit=None, work=None):
    """One epoch of a bare loop, or its first `limit` batches."""
    clock = Clock()
    held = [clock.timed(iter)(loader)]
    batches = 0
    for _ in itertools.islice(itertools.count(), limit):
        batch = clock.timed(next)(held[0], None)
        if batch is None:
            break
        batches += 1
        if work:
            work(batch)
        time.sleep(step)
    clock.timed(held.clear)()
    clock.tell(name, batches=batches)


class Naps(torch.utils.data.Dataset):
    def __init__(self, length, seconds):
        self.length, self.seconds = length, seconds

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        time.sleep(self.seconds)
        return {"x": torch.full((4,), index / self.length), "labels": torch.zeros(1)}
