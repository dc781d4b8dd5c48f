"""Lightning in one process: fit, test from the checkpoint, predict, a loader made after them, and Fabric.

With the argument `cli`, LightningCLI follows.
"""

import sys

import classifier
import configured
import lightning
import peaks  # noqa: F401
import pictures
import torch
from torch.utils.data import DataLoader


def with_trainer():
    model, trainer = classifier.Classifier(), classifier.trainer()
    train = DataLoader(pictures.dataset(), 4, shuffle=True, num_workers=2)
    validation = DataLoader(pictures.first(16), 4, num_workers=1, persistent_workers=True)
    test = DataLoader(pictures.first(12), 4)
    predict = DataLoader(pictures.first(8), 4, num_workers=1)
    trainer.fit(model, train, validation)
    pictures.tell(trainer.test(model, test, ckpt_path="best", verbose=False))
    pictures.tell(trainer.predict(model, predict))
    pictures.tell("losses after fit", pictures.train(DataLoader(pictures.dataset(), 4, num_workers=1)))


def with_fabric():
    fabric = lightning.Fabric(accelerator="cpu", devices=1)
    model = pictures.model()
    model, optimizer = fabric.setup(model, torch.optim.SGD(model.parameters(), 0.01))
    loader = fabric.setup_dataloaders(DataLoader(pictures.dataset(), 4, shuffle=True, num_workers=2))
    for _ in range(2):
        for batch in loader:
            loss = pictures.loss_of(model, batch)
            optimizer.zero_grad()
            fabric.backward(loss)
            optimizer.step()
            pictures.tell("fabric loss", loss.item())
    fabric.save("fabric.ckpt", {"model": model, "optimizer": optimizer})


if __name__ == "__main__":
    lightning.seed_everything(0, workers=True)
    with_trainer()
    with_fabric()
    if "cli" in sys.argv:
        sys.argv.remove("cli")
        configured.fit()
