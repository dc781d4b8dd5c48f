"""LightningCLI, which reads signatures and docstrings to build Lightning's demo model and loaders from options."""

import json
from typing import Callable

import planted
from lightning.pytorch import LightningDataModule
from lightning.pytorch.cli import LightningCLI
from lightning.pytorch.demos.boring_classes import BoringModel, RandomDataset
from torch.utils.data import DataLoader, Dataset

MakesLoader = Callable[[Dataset], DataLoader]


class SlowDataset(RandomDataset):
    def __getitem__(self, index):
        return planted.look_up(super().__getitem__(index))


class Data(LightningDataModule):
    def __init__(self, train: MakesLoader, validation: MakesLoader):
        super().__init__()
        self.train, self.validation = train, validation

    def train_dataloader(self):
        return self.train(SlowDataset(32, 20))

    def val_dataloader(self):
        return self.validation(SlowDataset(32, 12))


def loader(**options):
    return json.dumps({"class_path": "torch.utils.data.DataLoader", "init_args": {"batch_size": 4, **options}})


class Model(BoringModel):
    def on_train_batch_end(self, outputs, *_):
        print("loss", outputs["loss"].item(), flush=True)


def fit():
    options = [
        "--seed_everything=0",
        "--trainer.accelerator=cpu",
        "--trainer.max_epochs=2",
        "--trainer.enable_progress_bar=false",
        "--data.train=" + loader(shuffle=True, num_workers=2),
        "--data.validation=" + loader(),
    ]
    cli = LightningCLI(Model, Data, args=["fit", *options], load_from_checkpoint_support=False)
    with open(f"{cli.trainer.log_dir}/config.yaml") as config:
        print(config.read())
