import numpy as np
from harness import Job, Samples, case, near_miss


def first_batches(loader):
    for _ in range(30):
        yield next(iter(loader))


@case("Keep one iterator", within=None)
def with_workers(fixed):
    return Job(Samples(np.float32, 60000), {"batch_size": 64}, batches=29, through=None if fixed else first_batches)


@case("Keep one iterator", within=None)
def with_a_large_sampler(fixed):
    options = {"batch_size": 64, "num_workers": 0, "shuffle": True}
    return Job(Samples(int, 1_000_000), options, batches=29, through=None if fixed else first_batches)


@near_miss()
def short_epochs(_):
    return Job(Samples(int, 16), epochs=6)
