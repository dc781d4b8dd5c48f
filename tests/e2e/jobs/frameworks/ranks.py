"""Two gloo ranks. The argument says who is late, or how accelerate divides a slow stream between them."""

import os
import sys
import time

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


class SlowAtTimes(Naps):
    def __init__(self, length, seconds, every, first):
        super().__init__(length, 0)
        self.slow_s, self.every, self.first = seconds, every, first

    def __getitem__(self, index):
        time.sleep(self.slow_s if index % self.every == self.first else 0)
        return super().__getitem__(index)


def spin_until_reduced(_):
    """As a GPU job does: the collective returns at once, and a later synchronization keeps the CPU busy."""
    work = torch.distributed.all_reduce(torch.ones(4), async_op=True)
    while not work.is_completed():
        pass


def run_pattern(rank):
    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    dataset, step, work = {
        "spinning": (Naps(30, 0.1 * rank), 0.01, spin_until_reduced),
        "in-turn": (SlowAtTimes(30, 0.2, 3, rank), 0.01, spin_until_reduced),
        "apart": (Naps(30, 0.1 * rank), 0.01, None),
        "slow-step": (Naps(30, 0.05 * rank), 0.01 if rank else 0.15, lambda batch: model(batch["x"]).sum().backward()),
    }[sys.argv[1]]
    torch.distributed.barrier()
    train(f"rank {rank}", DataLoader(dataset), step, work=work)
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


def run_lightning():
    """Rank 1 is late, and gradients accumulate over three batches."""
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def training_step(self, batch):
            return self.layer(batch["x"]).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

        def train_dataloader(self):
            return DataLoader(Naps(36, 0.1 * self.global_rank), num_workers=1, multiprocessing_context="fork")

    quiet = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
    settings = dict(accelerator="cpu", devices=2, strategy="ddp_fork", accumulate_grad_batches=3)
    lightning.Trainer(max_epochs=2, **settings, **quiet).fit(Model())


def run_accelerate_late():
    import accelerate

    accelerator = accelerate.Accelerator(cpu=True)
    loader = DataLoader(Naps(60, 0.1 * accelerator.process_index), num_workers=1)
    run(accelerator.process_index, *accelerator.prepare(torch.nn.Linear(4, 1), loader))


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
        "accelerate": run_accelerate_late,
        "lightning": run_lightning,
    }.get(sys.argv[1], lambda: run_pattern(int(os.environ["RANK"])))()
