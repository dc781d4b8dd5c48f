"""timm's dataset, augmentations and loaders: its prefetcher with mixup, its multi-epochs loader, and a plain one."""

import clock
import peaks  # noqa: F401
import pictures
import planted
import timm.data
import timm.optim
import timm.utils
import torch

timm.utils.random_seed(0)
model = timm.create_model("test_resnet", pretrained=False, num_classes=pictures.CLASSES)
optimizer = timm.optim.create_optimizer_v2(model, "sgd", lr=0.01)
common = {"input_size": (3, 32, 32), "device": torch.device("cpu"), "num_workers": 2}
augmented = {"is_training": True, "auto_augment": "rand-m9-n2", "re_prob": 0.5, **common}


def dataset():
    return timm.data.create_dataset("", pictures.folder(), target_transform=planted.look_up_slowly)


def train(name, loader, epochs):
    for _ in range(epochs):
        with clock.Epoch(name) as epoch:
            for images, targets in loader:
                with epoch.step:
                    loss = torch.nn.functional.cross_entropy(model(images), targets)
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
                    pictures.tell(name, "loss", loss.item())


@torch.no_grad()
def validate(name, loader):
    model.eval()
    with clock.Epoch(name) as epoch:
        for images, targets in loader:
            with epoch.step:
                planted.use_device()
                pictures.tell(name, "loss", torch.nn.functional.cross_entropy(model(images), targets).item())


mixup = timm.data.FastCollateMixup(num_classes=pictures.CLASSES)
prefetching = timm.data.create_loader(dataset(), batch_size=4, collate_fn=mixup, **augmented)
train("prefetcher", prefetching, 2)
endless = timm.data.create_loader(dataset(), batch_size=6, use_multi_epochs_loader=True, **augmented)
train("multi-epochs", endless, 2)
plain = timm.data.create_loader(dataset(), batch_size=8, use_prefetcher=False, persistent_workers=False, **common)
validate("plain", plain)
