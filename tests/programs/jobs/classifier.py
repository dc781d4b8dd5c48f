"""The LightningModule of the Lightning programs, which tells each loss, and their Trainer."""

import lightning
import pictures
import planted
import torch


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.network = pictures.model()

    def step(self, stage, batch, index):
        loss = pictures.loss_of(self.network, batch)
        planted.use_device()
        pictures.tell("rank", self.global_rank, stage, self.current_epoch, index, "loss", loss.item())
        return loss

    def training_step(self, batch, index):
        return self.step("train", batch, index)

    def validation_step(self, batch, index):
        self.log("validation", self.step("validation", batch, index), sync_dist=True)

    def test_step(self, batch, index):
        self.log("test", self.step("test", batch, index))

    def predict_step(self, batch, index):
        return self.step("predict", batch, index)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


def trainer(**options):
    return lightning.Trainer(accelerator="cpu", max_epochs=2, log_every_n_steps=1, enable_progress_bar=False, **options)
