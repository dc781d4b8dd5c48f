"""on_device.py FRAMEWORK device|data: a real framework's loop on the simulated device, bound by that or by its data."""

import os
import sys
import time

import device
import torch
from torch.utils.data import DataLoader

FRAMEWORK, BOUND = sys.argv[1:]
RANKS = int(os.environ.get("WORLD_SIZE", 1))
STEPS = 50
KERNEL_S, FETCH_S = (0.08, 0.005) if BOUND == "device" else (0.01, 0.08)


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return STEPS * RANKS

    def __getitem__(self, index):
        time.sleep(FETCH_S)
        return torch.zeros(3, 4, 4, dtype=torch.uint8), 0


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(48, 1)

    def forward(self, images, labels=None):
        device.launch(KERNEL_S)
        return (self.layer(images.flatten(1).float()).mean(),)


def train(model, optimizer, batches, backward=torch.Tensor.backward):
    for images, _ in batches:
        optimizer.zero_grad()
        backward(model(images)[0])
        optimizer.step()


def by_pytorch():
    def moved(batches):
        for images, labels in batches:
            yield images.to("cpu"), labels

    train(model, optimizer, moved(loader))


def by_collate():
    def collate(samples):
        return torch.stack([image for image, _ in samples]).to("cpu"), None

    train(model, optimizer, DataLoader(Images(), collate_fn=collate))


def by_accelerate():
    import accelerate

    accelerator = accelerate.Accelerator(cpu=True)
    train(*accelerator.prepare(model, optimizer, loader), accelerator.backward)


def by_fabric():
    import lightning

    fabric = lightning.Fabric(accelerator="cpu", devices=RANKS)
    fabric.launch()
    train(*fabric.setup(model, optimizer), fabric.setup_dataloaders(loader), fabric.backward)


def by_lightning():
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = model

        def training_step(self, batch):
            return self.model(batch[0])[0]

        def configure_optimizers(self):
            return optimizer

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    lightning.Trainer(accelerator="cpu", devices=RANKS, max_epochs=1, **quiet).fit(Module(), loader)


def by_trainer():
    import transformers

    def collate(samples):
        return {"images": torch.stack([image for image, _ in samples])}

    options = {"per_device_train_batch_size": 1, "num_train_epochs": 1, "save_strategy": "no", "report_to": "none"}
    arguments = transformers.TrainingArguments("out", use_cpu=True, dataloader_num_workers=1, **options)
    transformers.Trainer(model, arguments, collate, Images()).train()


def by_timm():
    from timm.data.loader import PrefetchLoader

    train(model, optimizer, PrefetchLoader(loader, device=torch.device("cpu")))


device.open_device()
device.take_over_tensors()
model = Model()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
loader = DataLoader(Images(), num_workers=1)
globals()["by_" + FRAMEWORK]()
if torch.distributed.is_initialized():  # or gloo's threads may abort the interpreter's exit
    torch.distributed.destroy_process_group()
