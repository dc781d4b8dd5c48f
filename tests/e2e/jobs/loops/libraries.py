"""Loops over a library's iterators, or around a DataLoader's: libraries.py SHAPE. Each prints its own clock."""

import asyncio
import itertools
import json
import sys
import tempfile
import time

ROWS = 60


def read(row):
    time.sleep(0.02)
    return row


class Naps:
    def __len__(self):
        return ROWS

    def __getitem__(self, row):
        return read(row)


def train(batches, steps=None):
    waited, began = 0.0, time.monotonic()
    asked = began
    for _ in itertools.islice(batches, steps):
        waited += time.monotonic() - asked
        time.sleep(0.005)
        asked = time.monotonic()
    waited += time.monotonic() - asked
    print("clock", json.dumps({"name": "loop", "wait": waited, "wall": time.monotonic() - began}))


def loader(**options):
    from torch.utils.data import DataLoader

    return DataLoader(Naps(), **options)


def stream():
    import datasets

    train(datasets.Dataset.from_dict({"row": range(ROWS)}).to_iterable_dataset().map(read))


def nodes_in_processes():
    from torchdata import nodes

    source = nodes.IterableWrapper(range(2 * ROWS))
    train(nodes.Loader(nodes.ParallelMapper(source, read, 2, method="process", multiprocessing_context="fork")))


def augment(batch):
    time.sleep(0.04)
    return batch


def wrapped():
    def augmented(batches):
        for batch in batches:
            yield augment(batch)

    train(augmented(loader(num_workers=1)))


def cycled():
    train(itertools.cycle(loader()), 4 * ROWS)


def restarted():
    batches = loader()
    train(iter(lambda: next(iter(batches)).item(), None), ROWS)


def awaited():
    async def main():
        batches, waited, began = iter(loader()), 0.0, time.monotonic()
        for _ in range(ROWS):
            asked = time.monotonic()
            await asyncio.to_thread(next, batches)
            waited += time.monotonic() - asked
            await asyncio.sleep(0.005)
        print("clock", json.dumps({"name": "loop", "wait": waited, "wall": time.monotonic() - began}))

    asyncio.run(main())


def generated():
    import torch

    model = torch.nn.Linear(512, 512)
    for _ in map(read, range(ROWS)):
        model(torch.ones(256, 512)).sum().backward()


def count_batches(loaders):
    print(sum(1 for _ in range(2) for each in loaders for _ in each))


def clients():
    count_batches([loader(sampler=range(2)) for _ in range(12)])


def phases():
    count_batches([loader(sampler=range(2)) for _ in ("train", "validation")])


def split():
    from torch.utils.data import DataLoader, SubsetRandomSampler

    rows = Naps()
    count_batches([DataLoader(rows, sampler=SubsetRandomSampler(part)) for part in (range(4), range(4, 6))])


def own_iterator():
    from torch.utils.data.dataloader import _MultiProcessingDataLoaderIter

    print(sum(1 for _ in _MultiProcessingDataLoaderIter(loader(num_workers=1, sampler=range(9)))))


def evaluated():
    import torch

    training, validation = loader(batch_size=10), loader(batch_size=30)
    train(training)
    with torch.no_grad():
        list(validation)
    with tempfile.TemporaryFile() as file:
        torch.save(torch.zeros(10), file)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
