"""Counts torch.compile's graphs and breaks: for a compiled step, and for a function that also calls next()."""

import torch
from clock import Naps, tell, train
from torch._dynamo.utils import counters
from torch.utils.data import DataLoader

model = torch.nn.Linear(4, 1)


def step(batch):
    return (model(batch["x"]) - batch["labels"]).square().mean()


def fetch_and_step(batches):
    return step(next(batches))


train("step", DataLoader(Naps(40, 0.05), 2, num_workers=1), work=torch.compile(step, backend="eager", fullgraph=True))
for workers in (0, 1):
    counters.clear()
    torch._dynamo.reset()
    batches = iter(DataLoader(Naps(8, 0), 2, num_workers=workers))
    for _ in range(3):
        torch.compile(fetch_and_step, backend="eager")(batches)
    tell(f"{workers} workers", breaks=sum(counters["graph_break"].values()), graphs=counters["stats"]["unique_graphs"])
