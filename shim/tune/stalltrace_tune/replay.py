"""Serves a few batches again and again, so that the job runs with no wait for data."""

from __future__ import annotations

import copy
import mmap
import sys
import time
from typing import Any

DEEPEST = 6
LARGE_BYTES = 128 << 10
SCALARS = (str, bytes, int, float, type(None))


def is_tensor(thing: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(thing, torch.Tensor)


def copy_around_arrays(thing: Any, arrays: list[Any], depth: int = 0) -> Any:
    """A step may pop or replace a batch's fields, so it gets containers of its own. Its arrays go to the list."""
    if hasattr(type(thing), "__array__") and hasattr(thing, "dtype"):
        arrays.append(thing)
        return thing
    if isinstance(thing, SCALARS) or depth == DEEPEST or callable(thing) and not hasattr(thing, "to"):
        return thing
    if isinstance(thing, (list, tuple)):
        is_flat = len(thing) > DEEPEST and isinstance(thing[0], SCALARS)
        items = thing if is_flat else [copy_around_arrays(item, arrays, depth + 1) for item in thing]
        return type(thing)._make(items) if hasattr(thing, "_make") else type(thing)(items)
    copied = copy.copy(thing)
    fields = copied if isinstance(copied, dict) else getattr(copied, "__dict__", {})
    for name, value in list(fields.items()):
        fields[name] = copy_around_arrays(value, arrays, depth + 1)
    return copied


def version_of(tensor: Any) -> int:
    return 0 if tensor.is_inference() else int(tensor._version)


def bytes_of(array: Any) -> int:
    """A sparse tensor has no `nbytes`, and counts as if it were dense."""
    return int(array.numel() * array.element_size() if is_tensor(array) else getattr(array, "nbytes", 0))


def is_large_and_plain(tensor: Any) -> bool:
    """Whether it is a large array in ordinary memory, for which another tensor's storage can stand in."""
    torch = sys.modules["torch"]
    return bool(
        type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
        and tensor.layout == torch.strided
        and not (tensor.is_nested or tensor.is_quantized or tensor.is_inference() or torch.is_inference_mode_enabled())
        and bytes_of(tensor) >= LARGE_BYTES
        and tensor.device.type == "cpu"
        and not tensor.is_pinned()
    )


def copy_outside_heap(tensor: Any) -> Any:
    """Kept on the heap, batches would leave a hole there. Later steps would fit into it, and be spared the page faults
    that they have in a run of their own, so every trial after the ceiling's would be too fast."""
    torch = sys.modules["torch"]
    if not is_large_and_plain(tensor):
        return tensor.detach().clone()
    memory = mmap.mmap(-1, bytes_of(tensor), mmap.MAP_PRIVATE)
    strides = torch.empty_like(tensor, device="meta").stride()
    return torch.frombuffer(memory, dtype=tensor.dtype).as_strided(tensor.shape, strides).copy_(tensor.detach())


class KeptBatch:
    """A step may also change a tensor in place, as when it normalizes one. That is undone before it is served again."""

    def __init__(self, batch: object) -> None:
        arrays: list[Any] = []
        self.batch = copy_around_arrays(batch, arrays)
        self.bytes = sum(map(bytes_of, arrays))
        tensors = [array for array in arrays if is_tensor(array)]
        for tensor in tensors:
            if is_large_and_plain(tensor) and not tensor.is_shared():
                tensor.data = copy_outside_heap(tensor)
        self.tensors = [[tensor, version_of(tensor), copy_outside_heap(tensor)] for tensor in tensors]

    def restore(self) -> None:
        for kept in self.tensors:
            tensor, version, original = kept
            if version_of(tensor) != version:
                tensor.data = original.clone().pin_memory() if tensor.is_pinned() else copy_outside_heap(original)
                kept[1] = version_of(tensor)


class Replay:
    def __init__(self) -> None:
        self.batches: list[KeptBatch] = []
        self.served = 0
        self.restoring_s = 0.0  # which is no part of the job

    def next(self) -> object:
        kept = self.batches[self.served % len(self.batches)]
        self.served += 1
        began = time.perf_counter()
        kept.restore()
        self.restoring_s += time.perf_counter() - began
        return copy_around_arrays(kept.batch, [])
