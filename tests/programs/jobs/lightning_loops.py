"""Lightning in one process: fit, test from the checkpoint, predict, a loader made after them, and Fabric.

With the argument `cli`, LightningCLI follows.
"""

import multiprocessing
import sys

import classifier
import clock
import configured
import lightning
import lightning_clock  # noqa: F401
import peaks  # noqa: F401
import pictures
import planted
import torch
from torch.utils.data import DataLoader


def start_fork_server():
    """Where there is one, as on 3.14, it imports this program for the first child. No loader should wait for that."""
    child = multiprocessing.Process()
    child.start()
    child.join()


def with_trainer():
    model, trainer = classifier.Classifier(), classifier.trainer()
    train = DataLoader(pictures.dataset(planted.look_up), 4, shuffle=True, num_workers=2)
    validation = DataLoader(pictures.first(16, planted.look_up), 4, num_workers=1, persistent_workers=True)
    test = DataLoader(pictures.first(12, planted.look_up), 4)
    predict = DataLoader(pictures.first(8, planted.look_up_slowly), 4, num_workers=1)
    trainer.fit(model, train, validation)
    pictures.tell(trainer.test(model, test, ckpt_path="best", verbose=False))
    pictures.tell(trainer.predict(model, predict))
    after = DataLoader(pictures.dataset(planted.look_up), 4, num_workers=1)
    pictures.tell("losses after fit", pictures.train(clock.timed(after)))


def with_fabric():
    fabric = lightning.Fabric(accelerator="cpu", devices=1)
    model = pictures.model()
    model, optimizer = fabric.setup(model, torch.optim.SGD(model.parameters(), 0.01))
    loader = fabric.setup_dataloaders(DataLoader(pictures.dataset(planted.look_up), 4, shuffle=True, num_workers=2))
    for _ in range(2):
        with clock.Epoch() as epoch:
            for batch in loader:
                with epoch.step:
                    loss = pictures.loss_of(model, batch)
                    optimizer.zero_grad()
                    fabric.backward(loss)
                    optimizer.step()
                    planted.use_device()
                    pictures.tell("fabric loss", loss.item())
    fabric.save("fabric.ckpt", {"model": model, "optimizer": optimizer})


if __name__ == "__main__":
    lightning.seed_everything(0, workers=True)
    start_fork_server()
    with_trainer()
    with_fabric()
    if "cli" in sys.argv:
        sys.argv.remove("cli")
        configured.fit()
