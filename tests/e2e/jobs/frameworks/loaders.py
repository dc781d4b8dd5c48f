"""StatefulDataLoader, webdataset, prefetch threads and pin_memory's thread, in turn."""

import concurrent.futures
import queue
import threading
import time
from unittest import mock

import torch
import webdataset
from clock import Naps, train
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader


class Stateful(Naps):
    def state_dict(self):
        return {"seen": sorted(range(400_000), key=str)[:9]}

    def load_state_dict(self, state):
        pass


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return map(Naps(40, 0.02).__getitem__, range(40))


def prefetched(loader):
    ready = queue.Queue(2)

    def drain():
        for batch in loader:
            ready.put(batch)
        ready.put(None)

    threading.Thread(target=drain).start()
    yield from iter(ready.get, None)


def one_ahead(loader):
    batches = iter(loader)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch


def augment(sample):
    time.sleep(0.02)
    return sample["cls"]


train("snapshots", StatefulDataLoader(Stateful(60, 0.002), 2, num_workers=1))
train("snapshots, rarer", StatefulDataLoader(Stateful(60, 0.002), 2, num_workers=1, snapshot_every_n_steps=15))
train("stateful", StatefulDataLoader(Naps(60, 0.02), 2, num_workers=1))
first = StatefulDataLoader(Stream(), 2, num_workers=1)
train("interrupted", first, limit=10)
resumed = StatefulDataLoader(Stream(), 2, num_workers=1)
resumed.load_state_dict(first.state_dict())
train("resumed", resumed)

for shard in range(2):
    with webdataset.TarWriter(f"shard-{shard}.tar") as tar:
        for index in range(40):
            tar.write({"__key__": f"{shard}-{index}", "cls": index})
shards = webdataset.WebDataset("shard-{0..1}.tar", shardshuffle=False).decode().map(augment)
train("webdataset", webdataset.WebLoader(shards, batch_size=4, num_workers=2))

train("prefetch, slow", prefetched(DataLoader(Naps(30, 0.1), 2, num_workers=1)), step=0.1)
train("prefetch, future", one_ahead(DataLoader(Naps(30, 0.1), 2, num_workers=1)), step=0.1)
train("prefetch, hidden", prefetched(DataLoader(Naps(100, 0.02), 2)), step=0.05)

# With no accelerator, only the calls into the device are replaced. The thread and its queues are PyTorch's own.
device = dict(
    is_available=lambda: True,
    current_accelerator=lambda **_: torch.device("cpu"),
    current_device_index=lambda: 0,
    set_device_index=lambda _: None,
)
for name, dataset, pinning in (("pinned", Naps(60, 0.04), 0), ("pinned, slowly", Naps(60, 0.001), 0.03)):

    def pin(tensor, *_, seconds=pinning):
        time.sleep(seconds)
        return tensor

    with mock.patch.multiple(torch.accelerator, **device), mock.patch.object(torch.Tensor, "pin_memory", pin):
        train(name, DataLoader(dataset, 2, num_workers=1, pin_memory=True))
