"""A training loop that waits for its loader, because one of three transforms is slow. `make demo` traces this."""

from __future__ import annotations

import time
from typing import Callable

import torch
from torch.utils.data import DataLoader, Dataset


class Flip:
    def __call__(self, image: torch.Tensor) -> torch.Tensor:
        return image.flip(1)


class Smooth:
    """Averages each pixel with its neighbour, one pixel at a time."""

    def __call__(self, image: torch.Tensor) -> torch.Tensor:
        rows = image.tolist()
        for row in rows:
            for x in range(1, len(row)):
                row[x] = (row[x - 1] + row[x]) / 2
        return torch.tensor(rows)


class Normalize:
    def __call__(self, image: torch.Tensor) -> torch.Tensor:
        return (image - image.mean()) / image.std()


class Images(Dataset):
    def __init__(self) -> None:
        self.transforms: list[Callable[[torch.Tensor], torch.Tensor]] = [Flip(), Smooth(), Normalize()]

    def __len__(self) -> int:
        return 640

    def __getitem__(self, index: int) -> torch.Tensor:
        image = torch.rand(192, 192)
        for transform in self.transforms:
            image = transform(image)
        return image


if __name__ == "__main__":
    for _batch in DataLoader(Images(), batch_size=8, num_workers=1):
        time.sleep(0.01)  # stands for a step on a GPU, which leaves the CPU free
