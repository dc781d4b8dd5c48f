"""Lightning on two ranks, with the strategy that is named: fit, and with `ddp` predict. Hooks make the loaders."""

import sys

import classifier
import lightning
import lightning_clock  # noqa: F401
import peaks  # noqa: F401
import pictures
import planted
from torch.utils.data import DataLoader


class Data(lightning.LightningDataModule):
    def train_dataloader(self):
        dataset = pictures.dataset(planted.look_up_slowly)
        return DataLoader(dataset, batch_size=4, shuffle=True, num_workers=1, multiprocessing_context="fork")

    def val_dataloader(self):
        return DataLoader(pictures.first(16, planted.look_up), batch_size=4)

    def predict_dataloader(self):
        return DataLoader(pictures.first(8, planted.look_up), batch_size=4)


if __name__ == "__main__":
    strategy = sys.argv[1]
    lightning.seed_everything(0, workers=True)
    pictures.folder()
    model, trainer = classifier.Classifier(), classifier.trainer(strategy=strategy, devices=2)
    trainer.fit(model, datamodule=Data())
    if strategy == "ddp":  # the others would start two more ranks for it
        trainer.predict(model, datamodule=Data(), return_predictions=False)
