"""An ImageFolder with transforms and one oversized file, then workers that are threads."""

import os
import time

from monai.data import DataLoader as ThreadLoader
from monai.data import Dataset
from monai.data.thread_buffer import _ProcessThreadContext
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import datasets, transforms


def nap(row):
    time.sleep(0.03)
    return row


os.makedirs("images/a")
for number in range(48):
    Image.effect_noise((80, 60), 40).resize((4000, 3000) if number == 17 else (640, 480)).save(f"images/a/{number}.jpg")
steps = [transforms.Resize((224, 224)), transforms.ColorJitter(0.4, 0.4, 0.4, 0.1), transforms.ToTensor()]
for _ in DataLoader(datasets.ImageFolder("images", transforms.Compose(steps)), batch_size=4, num_workers=1):
    pass

rows = Dataset(list(range(24)), nap)
for _ in ThreadLoader(rows, batch_size=2, num_workers=2, multiprocessing_context=_ProcessThreadContext()):
    pass
