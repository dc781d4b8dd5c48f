"""The size of a batch, from its arrays' shapes. No code of the job's runs, and no reference is kept."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from native import emit_batch
    from watching import emit, fields_of

DEEPEST_ARRAY = 5
MEASURED_PARTS = 16  # of a container; the rest are taken to be like these
MOST_VISITS = 400


class BatchSize:
    def __init__(self) -> None:
        self.torch: Any = sys.modules.get("torch")
        self.numpy: Any = sys.modules.get("numpy")
        self.bytes = self.arrays = 0.0
        self.visits = 0

    def add_tensor(self, tensor: Any, weight: float) -> None:
        plain = self.torch.Tensor
        with self.torch._C.DisableTorchFunction():
            if plain.is_cpu.__get__(tensor) and plain.layout.__get__(tensor) is self.torch.strided:
                self.bytes += weight * plain.numel(tensor) * plain.element_size(tensor)
                self.arrays += weight

    def add(self, thing: Any, weight: float = 1, depth: int = 0) -> None:
        kind = type(thing)
        self.visits += 1
        if self.torch and issubclass(kind, self.torch.Tensor):
            self.add_tensor(thing, weight)
        elif self.numpy and issubclass(kind, self.numpy.ndarray):
            self.bytes += weight * self.numpy.ndarray.nbytes.__get__(thing)
            self.arrays += weight
        elif kind in (str, bytes, int, float):
            self.bytes += weight * kind.__sizeof__(thing)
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


def measure_batch(loader: int, batch: object) -> None:
    size = BatchSize()
    try:
        size.add(batch)
    except (AttributeError, RuntimeError, TypeError):  # a kind of tensor that has no such size
        return
    emit(emit_batch, loader=loader, bytes=size.bytes, arrays=size.arrays)
