"""Lightning with a sanity check, validation inside each epoch, checkpoints and a CombinedLoader."""

import time

import lightning
import torch
from clock import Clock, Naps
from lightning.pytorch.utilities import CombinedLoader
from torch.utils.data import DataLoader


class Captions(Naps):
    pass


class Held(Naps):
    pass


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def training_step(self, batch):
        time.sleep(0.03)
        return self.layer(batch["images"]["x"]).sum()

    def validation_step(self, batch):
        time.sleep(0.06)

    def on_save_checkpoint(self, checkpoint):
        time.sleep(0.2)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


clock = Clock()
for method in ("__iter__", "__next__", "reset"):  # Lightning takes every batch through a CombinedLoader
    setattr(CombinedLoader, method, clock.timed(getattr(CombinedLoader, method)))
images = DataLoader(Naps(40, 0.05), 2, num_workers=1)
captions = DataLoader(Captions(40, 0.001), 2, num_workers=1)
held = DataLoader(Held(12, 0.001), 2, num_workers=1, persistent_workers=True)
saving = lightning.pytorch.callbacks.ModelCheckpoint(save_on_train_epoch_end=False)
trainer = lightning.Trainer(
    accelerator="cpu", max_epochs=2, val_check_interval=10, logger=False, callbacks=saving, enable_progress_bar=False
)
trainer.fit(Model(), CombinedLoader({"images": images, "captions": captions}, "max_size_cycle"), held)
clock.tell("fit")
