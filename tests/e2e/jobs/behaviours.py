"""Prints all that a job can see of its loaders: batches, random numbers, warnings, tracebacks, signatures."""

import inspect
import itertools
import pickle
import sys
import traceback
import warnings

import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info


class Noise:
    def __call__(self, index):
        if index == 13:
            raise ValueError("a bad sample")
        return index + torch.rand(1)


class Samples:
    def __init__(self, count):
        self.count, self.transform = count, Noise()

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        if index == 5 and get_worker_info() is None:
            warnings.warn("from the fetcher's line", stacklevel=2)
        return self.transform(index)


class Stream(IterableDataset):
    def __iter__(self):
        return iter(range(get_worker_info().id, 9, 2))


def show(batches):
    print([batch.tolist() for batch in batches])


if __name__ == "__main__":
    torch.manual_seed(0)
    show(DataLoader(Samples(12), 4, shuffle=True))
    for method in ("fork", "spawn", "forkserver"):
        show(DataLoader(Samples(12), 4, shuffle=True, num_workers=1, multiprocessing_context=method))
    persistent = DataLoader(Samples(12), 4, shuffle=True, num_workers=2, persistent_workers=True)
    show(itertools.islice(persistent, 1))
    show(persistent)
    show(DataLoader(Stream(), 2, num_workers=2))
    print(inspect.signature(DataLoader.__init__).parameters.keys(), DataLoader.__iter__.__qualname__)
    show(pickle.loads(pickle.dumps(DataLoader(Samples(4), 2))))
    try:
        show(DataLoader(Samples(16), 4, num_workers=1))
    except ValueError:
        traceback.print_exc(file=sys.stdout)
    show(DataLoader(Samples(16), 4))
