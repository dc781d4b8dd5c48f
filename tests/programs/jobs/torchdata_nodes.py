"""A torchdata.nodes pipeline, whose parallel map runs in the kind of worker that is named: `thread` or `process`."""

import sys

import clock
import peaks  # noqa: F401
import planted
import torch
from torchdata import nodes

torch.manual_seed(0)
rows = torch.randn(48, 8)
model = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.01)

source = nodes.IterableWrapper(range(len(rows)))
mapped = nodes.ParallelMapper(source, planted.look_up, 2, method=sys.argv[1], multiprocessing_context="fork")
loader = nodes.Loader(nodes.Prefetcher(nodes.Batcher(mapped, 4), prefetch_factor=2))
for _ in range(2):
    with clock.Epoch("train") as epoch:
        for indices in loader:
            with epoch.step:
                loss = model(rows[indices]).square().mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                planted.use_device()
                print("loss", loss.item(), flush=True)
