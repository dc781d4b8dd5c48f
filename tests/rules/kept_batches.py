import collections
import itertools

import numpy as np
from harness import Job, Samples, case, near_miss


def again_and_again(loader):
    while True:
        yield from loader


def large_batches(through):
    options = {"num_workers": 1, "batch_size": 1}
    return Job(
        Samples(lambda index: np.full(1 << 20, index, np.float32), 80),
        options,
        batches=89,
        through=through,
        step_s=0.05,
    )


@case("itertools.cycle keeps them all")
def cycle(fixed):
    return large_batches(again_and_again if fixed else itertools.cycle)


@near_miss()
def a_few_are_kept(_):
    few = large_batches(None)
    kept = collections.deque(maxlen=4)
    few.prepare, few.batches = lambda batch: kept.append(batch) or batch, 40
    return few
