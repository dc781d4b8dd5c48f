"""Generated JPEG files, torchvision's dataset over them, and a model small enough to train on them at once."""

import os
from pathlib import Path

import numpy
import torch
from PIL import Image
from torch.utils.data import Subset
from torchvision import datasets, transforms

COUNT, SIDE, CLASSES = 24, 16, 2


def tell(*words):
    """One write a line, so that the lines of several processes do not mix."""
    os.write(1, (" ".join(map(str, words)) + "\n").encode())


def folder():
    """The first process to ask makes it."""
    root = Path("pictures")
    if not root.exists():
        random = numpy.random.default_rng(0)
        for index in range(COUNT):
            file = root / f"class{index % CLASSES}" / f"{index}.jpg"
            file.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(random.integers(0, 256, (48, 48, 3), dtype=numpy.uint8)).save(file)
    return str(root)


def dataset(*last_steps):
    steps = [transforms.RandomResizedCrop(SIDE), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    return datasets.ImageFolder(folder(), transforms.Compose([*steps, *last_steps]))


def first(count, *last_steps):
    return Subset(dataset(*last_steps), range(count))


def model():
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * SIDE * SIDE, CLASSES))


def loss_of(network, batch):
    return torch.nn.functional.cross_entropy(network(batch[0]), batch[1])


def train(loader):
    """The losses of a new model over one epoch."""
    network = model()
    optimizer = torch.optim.SGD(network.parameters(), 0.01)
    losses = []
    for batch in loader:
        loss = loss_of(network, batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses
