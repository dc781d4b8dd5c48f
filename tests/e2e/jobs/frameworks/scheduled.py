"""One task of two under Slurm or MPI, where rank 1 is late. With `endless`, it trains until it is requeued."""

import os
import sys

import torch
from clock import Naps
from torch.utils.data import DataLoader

RESTARTS = os.environ.get("SLURM_RESTART_COUNT")
BATCHES = 20000 if "endless" in sys.argv and not RESTARTS else 40


def loader(rank, samples):
    return DataLoader(Naps(samples, 0.15 * rank), num_workers=1, multiprocessing_context="fork")


def plain():
    rank = int(os.environ.get("SLURM_PROCID") or os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["PMI_RANK"])
    torch.distributed.init_process_group("gloo", f"file://{os.getcwd()}/store-{RESTARTS}", rank=rank, world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    for index, batch in enumerate(loader(rank, BATCHES)):
        model(batch["x"]).sum().backward()
        if index == 35:
            print(f"rank {rank} is training", flush=True)
    torch.distributed.destroy_process_group()


def with_lightning():
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def training_step(self, batch):
            return self.layer(batch["x"]).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.001)

        def train_dataloader(self):
            return loader(self.global_rank, 2 * BATCHES)

    quiet = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
    lightning.Trainer(max_epochs=1, accelerator="cpu", devices=2, strategy="ddp", **quiet).fit(Model())


with_lightning() if "lightning" in sys.argv else plain()
