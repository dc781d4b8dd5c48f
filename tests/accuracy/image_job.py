"""image_job.py device_model|cpu_model: torchvision's usual classifier on photo-sized JPEGs, with no workers.

The step either sleeps, as on a device, or trains a small network on all the cores.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision import datasets, transforms

IMAGES, CLASSES = 640, 4

random = np.random.default_rng(0)
for index in range(IMAGES):
    file = Path("photos", str(index % CLASSES), f"{index}.jpg")
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(random.integers(0, 256, (75, 100, 3), dtype=np.uint8)).resize((500, 375)).save(file)

steps = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
photos = datasets.ImageFolder("photos", transforms.Compose([*steps, transforms.Normalize(0.5, 0.2)]))
model = torch.nn.Sequential(
    torch.nn.Conv2d(3, 32, 7, 4), torch.nn.ReLU(), torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten()
)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for images, labels in torch.utils.data.DataLoader(photos, batch_size=16, shuffle=True, num_workers=0):
    if sys.argv[1] == "device_model":
        time.sleep(0.03)
        continue
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()
