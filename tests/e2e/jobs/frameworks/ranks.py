"""Two gloo ranks. The argument says who is late, or how accelerate divides a slow stream between them."""

import os
import sys

import torch
from clock import Naps, train
from torch.utils.data import DataLoader


def rows(shards):
    return (Naps(16, 0.04)[index] for _ in shards for index in range(16))


def run(rank, model, loader):
    torch.distributed.barrier()
    train(f"rank {rank}", loader, work=lambda batch: model(batch["x"]).sum().backward())
    torch.distributed.destroy_process_group()


def run_ddp(rank, late, /, **group):
    torch.distributed.init_process_group("gloo", **group)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    run(
        rank,
        model,
        DataLoader(Naps(60, 0.05 if rank in late else 0.001), 2, num_workers=1, multiprocessing_context="fork"),
    )


def run_spawned(rank):
    run_ddp(rank, [1], init_method=f"file://{os.getcwd()}/store", rank=rank, world_size=2)


def run_accelerate(dispatch):
    import accelerate
    import datasets

    settings = accelerate.DataLoaderConfiguration(dispatch_batches=dispatch)
    accelerator = accelerate.Accelerator(cpu=True, dataloader_config=settings)
    stream = datasets.IterableDataset.from_generator(rows, gen_kwargs={"shards": list(range(8))})
    run(accelerator.process_index, *accelerator.prepare(torch.nn.Linear(4, 1), DataLoader(stream, 8, num_workers=1)))


if __name__ == "__main__":
    {
        "one-late": lambda: run_ddp(int(os.environ["RANK"]), [1]),
        "both-late": lambda: run_ddp(int(os.environ["RANK"]), [0, 1]),
        "spawn": lambda: torch.multiprocessing.spawn(run_spawned, nprocs=2),
        "dispatch": lambda: run_accelerate(None),
        "no-dispatch": lambda: run_accelerate(False),
    }[sys.argv[1]]()
