"""timm's dataset, augmentations and loaders: its prefetcher with mixup, its multi-epochs loader, and a plain one."""

import peaks  # noqa: F401
import pictures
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
    return timm.data.create_dataset("", pictures.folder())


def train(name, loader, epochs):
    for _ in range(epochs):
        for images, targets in loader:
            loss = torch.nn.functional.cross_entropy(model(images), targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            pictures.tell(name, "loss", loss.item())


mixup = timm.data.FastCollateMixup(num_classes=pictures.CLASSES)
prefetching = timm.data.create_loader(dataset(), batch_size=4, collate_fn=mixup, **augmented)
train("prefetcher", prefetching, 2)
endless = timm.data.create_loader(dataset(), batch_size=6, use_multi_epochs_loader=True, **augmented)
train("multi-epochs", endless, 3)
plain = timm.data.create_loader(dataset(), batch_size=8, use_prefetcher=False, persistent_workers=False, **common)
train("plain", plain, 1)
