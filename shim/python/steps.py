"""Times the steps of a fetch: read, decode, each transform, each `.map` function, collate, and each sample.

Probes stand in only for the length of a timed fetch, and only as many fetches are timed as costs next to nothing.
"""

from __future__ import annotations

import functools
import operator
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from describe import fields_of, package_of
    from native import Function, as_method, begin_timing, end_timing, find_step, item_probe, step_probe, write_item
    from probes import around, as_bytes, disguise, when_imported

DECODERS = (
    ("PIL.ImageFile", "ImageFile", "load"),
    ("datasets.features.image", "Image", "decode_example"),
    ("datasets.features.audio", "Audio", "decode_example"),
    ("datasets.features.video", "Video", "decode_example"),
    ("PIL.Image", "", "open"),
    ("cv2", "", "imread"),
    ("cv2", "", "imdecode"),
    ("torchvision.io", "", "decode_image"),
    ("torchvision.io", "", "read_image"),
    ("soundfile", "", "read"),
)
TRANSFORM_FIELDS = ("transform", "transforms", "target_transform", "augmentation", "augment", "aug", "tf", "tfms")
ABSENT = object()
HEAP_TYPE = 1 << 9
ALWAYS_TIMED = 8  # the first fetches
SWAP_NS, SAMPLE_NS = 4000, 700  # what a probe costs a fetch, and a sample
TIMING_SHARE = 0.003

timing: list[StepTimer] = []  # the timer of the fetch that is running


def transforms_of(thing: object, depth: int = 0) -> Iterator[object]:
    """The callable objects that a dataset keeps as its transforms, with containers such as Compose opened."""
    fields = fields_of(thing)
    named = [fields[name] for name in (*TRANSFORM_FIELDS, "dataset", "datasets") if name in fields]
    named += [value for value in fields.values() if package_of(value) in ("torchvision", "albumentations", "timm")]
    for value in named if depth < 6 else ():
        for part in value[:64] if type(value) in (list, tuple) else (value,):
            inner = list(transforms_of(part, depth + 1))
            if inner:
                yield from inner
            elif (
                callable(part) and type(part).__flags__ & HEAP_TYPE and not isinstance(part, (type, functools.partial))
            ):
                yield part


def show_indices(indices: Any) -> str:
    """Whole numbers only: a key of another type may be the job's data."""
    listed = indices if type(indices) in (list, tuple) else [indices]
    shown = [
        str(index)
        for index in listed[:16]
        if type(index) is int or package_of(index) == "numpy" and not index.shape and index.dtype.kind in "iu"
    ]
    return ",".join(shown) + (",…" if shown and len(listed) > 16 else "")


class StepTimer:
    def __init__(self, loader: int, fetcher: Any) -> None:
        self.loader = loader
        self.total, self.read = self.step("total"), self.step("read")
        self.fetches = self.skip = 0
        self.swaps: list[tuple[Any, str, Any, Any]] = []  # owner, name, original, probe
        self.seen: set[int] = set()
        dataset = fetcher.dataset
        self.fetcher_probes = {"collate_fn": step_probe(fetcher.collate_fn, self.step("collate"))}
        self.fetcher_fields = {"collate_fn": fetcher.collate_fn}
        by_sample = type(fetcher).__name__ == "_MapDatasetFetcher" and fetcher.auto_collation
        if (
            by_sample
            and not hasattr(type(dataset), "__getitems__")
            and not hasattr(type(dataset), "__getattr__")
            and "__getitems__" not in fields_of(dataset)
        ):
            probe = item_probe(functools.partial(operator.getitem, dataset), loader, self.slow_sample)
            self.fetcher_probes["dataset"] = type("Timed", (), {"__getitem__": probe})()
            self.fetcher_fields["dataset"] = dataset
        self.find_steps(dataset)

    def step(self, name: str) -> int:
        return find_step(self.loader, as_bytes(name))

    def plan(self, owner: Any, name: str, step: str) -> None:
        if (id(owner) ^ hash(name)) in self.seen:
            return
        self.seen.add(id(owner) ^ hash(name))
        function = getattr(owner, name)
        probe = disguise(step_probe(function, self.step(step)), function)
        self.swaps.append(
            (owner, name, vars(owner).get(name, ABSENT), as_method(probe) if isinstance(owner, type) else probe)
        )

    def find_steps(self, dataset: object) -> None:
        for module, kind, name in DECODERS:
            owner = fields_of(sys.modules.get(module)).get(kind) if kind else sys.modules.get(module)
            if owner is not None and name in vars(owner):
                self.plan(owner, name, "decode")
        inner = fields_of(dataset).get("dataset", dataset)
        if package_of(inner) == "torchvision" and callable(fields_of(inner).get("loader")):
            self.plan(inner, "loader", "decode")
        for transform in transforms_of(dataset):
            cls = type(transform)
            call = next(vars(base)["__call__"] for base in cls.__mro__ if "__call__" in vars(base))
            if type(call) is type(show_indices) and type(cls).__setattr__ is type.__setattr__:
                self.plan(cls, "__call__", cls.__name__)

    def add_stage(self, stage: Any) -> None:
        """A `.map` or `.filter` stage of a `datasets` stream has begun to run."""
        function: Function = stage.function
        named = getattr(function, "func", function)
        if type(function).__name__ == "Probe" or sys.modules["inspect"].iscoroutinefunction(function):
            return
        kind = "filter " if type(stage).__name__ == "FilteredExamplesIterable" else "map "
        if kind == "filter " and isinstance(function, functools.partial) and function.args:
            named = function.args[0]  # the user's function is given to one that adds a mask
        planned = len(self.swaps)
        self.plan(stage, "function", kind + getattr(named, "__name__", type(named).__name__))
        for owner, name, _, probe in self.swaps[planned:]:
            setattr(owner, name, probe)

    def slow_sample(self, token: tuple[tuple[Any], int], *_: object) -> None:
        write_item(self.loader, token[1], 1, show_indices(token[0][0]))

    def begin(self, fetcher: Any) -> bool:
        if self.skip or timing:
            self.skip = max(self.skip - 1, 0)
            return False
        timing.append(self)
        if self.fetches == 1:  # the first fetch may have imported a decoder
            self.find_steps(fetcher.dataset)
        vars(fetcher).update(self.fetcher_probes)
        for owner, name, _, probe in self.swaps:
            setattr(owner, name, probe)
        begin_timing()
        return True

    def end(self, fetcher: Any, indices: Any, samples: int) -> None:
        duration, slow = end_timing(self.loader, self.total, self.read, samples)
        timing.clear()
        vars(fetcher).update(self.fetcher_fields)
        for owner, name, original, probe in self.swaps:
            if vars(owner).get(name) is not probe:  # the job has replaced it meanwhile
                continue
            if original is ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)
        if slow and samples:
            write_item(self.loader, slow, samples, show_indices(indices))
        self.fetches += 1
        if self.fetches >= ALWAYS_TIMED:
            cost = (len(self.swaps) + 2) * SWAP_NS + samples * SAMPLE_NS
            self.skip = min(int(cost / (TIMING_SHARE * duration + 1)), 200)


def before_stage(stage: Any, *_: object, **__: object) -> None:
    if timing:
        timing[0].add_stage(stage)


@when_imported("datasets.iterable_dataset")
def patch_streams(module: Any) -> None:
    mapped = getattr(module, "MappedExamplesIterable", object)
    for name in {"_iter", "_iter_arrow"} & set(vars(mapped)):
        around(mapped, name, before_stage, None)
