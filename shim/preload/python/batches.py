"""The size of a batch, from its arrays' shapes. No code of the job's runs, and no reference is kept."""

from __future__ import annotations

import sys

from describe import package_of
from native import emit_batch
from watching import emit, fields_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


DEEPEST_ARRAY = 5
MEASURED_PARTS = 16  # of a container; the rest are taken to be like these
MOST_VISITS = 400
COLOURS = 3


def pixels_in(shape: tuple[int, ...]) -> float:
    """An array of any other shape counts as a grey image, which can only make the loader look thriftier."""
    values = 1
    for length in shape:
        values *= length
    return values / COLOURS if len(shape) >= 3 and COLOURS in (shape[-1], shape[-3]) else values


def pixels_of_picture(thing: object) -> int:
    size = fields_of(thing).get("_size") if package_of(thing) == "PIL" else None
    return int(size[0] * size[1]) if type(size) is tuple else 0


class BatchSize:
    def __init__(self) -> None:
        self.torch: Any = sys.modules.get("torch")
        self.numpy: Any = sys.modules.get("numpy")
        self.bytes = self.arrays = self.pixels = 0.0
        self.storages: dict[int, float] = {}
        self.visits = 0
        self.on_device = False

    def add_array(self, shape: tuple[int, ...], size: int, weight: float) -> None:
        self.bytes += weight * size
        self.pixels += weight * pixels_in(shape)
        self.arrays += weight

    def add_storage(self, tensor: Any, weight: float) -> None:
        """One that two tensors share is taken to serve those that were not looked at, too."""
        plain = self.torch.Tensor
        storage = plain.untyped_storage(tensor) if hasattr(plain, "untyped_storage") else plain._storage(tensor)
        self.storages[storage._cdata] = storage.nbytes() * (1 if storage._cdata in self.storages else weight)

    def add_tensor(self, tensor: Any, weight: float) -> None:
        plain = self.torch.Tensor
        with self.torch._C.DisableTorchFunction():
            self.on_device |= plain.is_cuda.__get__(tensor)
            if not plain.is_cpu.__get__(tensor) or plain.layout.__get__(tensor) is not self.torch.strided:
                return
            self.add_array(plain.size(tensor), plain.numel(tensor) * plain.element_size(tensor), weight)
            if type(tensor) is plain:  # a subclass may have no storage of its own
                self.add_storage(tensor, weight)

    def add(self, thing: Any, weight: float = 1, depth: int = 0) -> None:
        kind = type(thing)
        self.visits += 1
        if self.torch and issubclass(kind, self.torch.Tensor):
            self.add_tensor(thing, weight)
        elif self.numpy and issubclass(kind, self.numpy.ndarray):
            plain = self.numpy.ndarray
            self.add_array(plain.shape.__get__(thing), plain.nbytes.__get__(thing), weight)
        elif kind in (str, bytes, int, float):
            self.bytes += weight * thing.__sizeof__()
        elif pixels := pixels_of_picture(thing):
            self.bytes += weight * pixels * COLOURS
            self.pixels += weight * pixels
        elif depth < DEEPEST_ARRAY and self.visits < MOST_VISITS:
            count, parts = some_parts(thing)
            for part in parts:
                self.add(part, weight * count / len(parts), depth + 1)


def some_parts(thing: Any) -> tuple[int, list[Any]]:
    """How many parts a container or an object has, and some of them."""
    for sequence in (list, tuple):
        if issubclass(type(thing), sequence):
            count = sequence.__len__(thing)
            return count, [sequence.__getitem__(thing, i) for i in range(min(count, MEASURED_PARTS))]
    values = dict.values(thing if issubclass(type(thing), dict) else fields_of(thing))
    return len(values), [value for value, _ in zip(values, range(MOST_VISITS))]


def size_of(thing: object) -> BatchSize | None:
    size = BatchSize()
    try:
        size.add(thing)
    except (AttributeError, RuntimeError, TypeError):  # a kind of tensor that has no such size
        return None
    return size


def measure_batch(loader: int, batch: object) -> None:
    if size := size_of(batch):
        sizes = dict(
            bytes=size.bytes, arrays=size.arrays, storage_bytes=sum(size.storages.values()), pixels=size.pixels
        )
        emit(emit_batch, loader=loader, on_device=size.on_device, **sizes)
