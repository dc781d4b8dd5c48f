"""Lightning as one task of two under Slurm, where rank 1 is late. With `endless`, it trains until it is requeued."""

import os
import sys

import lightning
import torch
from clock import Naps
from torch.utils.data import DataLoader

ENDLESS = "endless" in sys.argv and "SLURM_RESTART_COUNT" not in os.environ


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def training_step(self, batch, index):
        if index == 30:
            print(f"rank {self.global_rank} is training", flush=True)
        return self.layer(batch["x"]).sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.001)

    def train_dataloader(self):
        samples = Naps(20000 if ENDLESS else 80, 0.15 * self.global_rank)
        return DataLoader(samples, num_workers=1, multiprocessing_context="fork")


quiet = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
lightning.Trainer(max_epochs=2, accelerator="cpu", devices=2, strategy="ddp", **quiet).fit(Model())
