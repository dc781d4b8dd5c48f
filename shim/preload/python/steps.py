"""Finds the steps of a fetch: decoding, each transform, each `.map` function, and collate. step_probes.c times them."""

from __future__ import annotations

import functools
import itertools
import sys

from decoders import calls_of, class_attribute, lines_naming, loaded_decoders
from describe import is_whole_number, package_of
from native import add_rule, as_method, draw_unseen, find_step, on_draw
from watching import (
    FUNCTION,
    as_bytes,
    ask_adapter,
    fields_of,
    listen,
    monitoring,
    probe_code,
    undecorated,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Callable


TRANSFORM_FIELDS = ("transform", "transforms", "target_transform", "augmentation", "augment", "aug", "tf", "tfms")
DATASET_FIELDS = ("dataset", "datasets")
TRANSFORM_PACKAGES = ("torchvision", "albumentations", "timm")
DEEPEST_PART, MOST_PARTS = 6, 64
SHOWN_INDICES = 16
SUSPENDS = 0x20 | 0x80 | 0x200  # the flags of a generator's code, a coroutine's, and an asynchronous generator's
METHOD = type(as_bytes.__get__(0))

# The adapters fill this in. Each gives the functions that a library's pipeline applies, with names for them.
step_finders: list[Callable[[object], list[tuple[str, Any]]]] = []


def parts_of(thing: object, depth: int = 0) -> Iterator[tuple[Any, bool]]:
    """The datasets and transforms that a dataset is made of, each with whether it is a transform that has no parts."""
    fields = fields_of(thing) if depth < DEEPEST_PART else {}
    named = [(fields[name], name in TRANSFORM_FIELDS) for name in TRANSFORM_FIELDS + DATASET_FIELDS if name in fields]
    named += [(value, True) for value in fields.values() if package_of(value) in TRANSFORM_PACKAGES]
    for value, transforms in named:
        for part in value[:MOST_PARTS] if type(value) in (list, tuple) else (value,):
            inner = list(parts_of(part, depth + 1))
            is_step = transforms and callable(part) and not isinstance(part, type)
            yield part, is_step and not any(step for _, step in inner)
            yield from inner


def entry_of(thing: Any) -> tuple[Any, object]:
    """The function that `thing` runs, and what tells these calls apart: its first argument, or its type."""
    subject = None
    if type(thing) is functools.partial:
        subject = thing.args[0] if thing.args and callable(thing.args[0]) else None
        thing = thing.func
    thing = undecorated(thing)
    if type(thing) is METHOD:
        return undecorated(thing.__func__), type(thing.__self__)
    if type(thing) is FUNCTION:
        return thing, subject
    forward = undecorated(class_attribute(type(thing), "forward")) if "_forward_hooks" in fields_of(thing) else None
    return forward if type(forward) is FUNCTION else undecorated(class_attribute(type(thing), "__call__")), type(thing)


def name_of(thing: Any) -> str:
    while type(thing) is functools.partial:
        thing = thing.func
    return str(thing.__name__ if type(thing) in (FUNCTION, METHOD, type(len), type) else type(thing).__name__)


def is_plain(function: Any) -> bool:
    return type(function) is FUNCTION and not function.__code__.co_flags & SUSPENDS


def add_step(loader: int, name: str, thing: Any) -> None:
    function, subject = entry_of(thing)
    if not is_plain(function):
        return
    code = function.__code__
    told_apart = subject is not None and code.co_argcount > 0
    in_cell = told_apart and code.co_varnames[0] in code.co_cellvars
    cells_follow = in_cell and sys.version_info < (3, 11)
    slot = code.co_nlocals + code.co_cellvars.index(code.co_varnames[0]) if cells_follow else 0
    add_rule(find_step(loader, as_bytes(name)), id(code), id(subject) if told_apart else 0, 0, slot, in_cell)
    probe_code(code, "step")


def add_native_steps(loader: int, name: str, natives: list[Any], parts: list[Any]) -> None:
    """A native function has no code of its own, so it is timed, or sampled, where it is called."""
    step = find_step(loader, as_bytes(name))
    for native in natives if monitoring else ():
        add_rule(step, id(native), 0, 0, 0, False)
    for code, called in calls_of(natives, parts):
        if monitoring:
            listen(code, monitoring.events.CALL, for_steps=True)
        for line in () if monitoring else lines_naming(code, called):
            add_rule(step, id(code), 0, line, 0, False)


def add_decoders(loader: int, parts: list[Any]) -> None:
    decoders = list(loaded_decoders())
    decoders += [fields_of(part).get("loader") for part in parts if package_of(part) == "torchvision"]
    for decoder in filter(callable, decoders):
        add_step(loader, "decode", decoder)
    natives = [decoder for decoder in decoders if type(decoder) is type(len)]
    if natives:
        add_native_steps(loader, "decode", natives, parts)


def watch_samples(fetcher: Any) -> bool:
    """Returns whether the fetcher asks its dataset for one sample at a time, in a way that can be timed."""
    kind = type(fetcher.dataset)
    if type(fetcher).__name__ != "_MapDatasetFetcher" or not fetcher.auto_collation:
        return False
    if any(class_attribute(kind, name) for name in ("__getitems__", "__getattr__")):
        return False
    if "__getitems__" in fields_of(fetcher.dataset):
        return False
    getter = undecorated(class_attribute(kind, "__getitem__"))
    if monitoring and is_plain(getter):
        probe_code(getter.__code__, "sample")
    return True


def plan_steps(loader: int, fetcher: Any) -> tuple[int, int, bool]:
    """Returns the steps `total` and `read`, and whether samples are timed one by one."""
    total, read = find_step(loader, b"total"), find_step(loader, b"read")
    if total >= 0:
        parts = list(parts_of(fetcher.dataset))
        add_step(loader, "collate", fetcher.collate_fn)
        add_decoders(loader, [fetcher.dataset, fetcher.collate_fn, *(part for part, _ in parts)])
        for part, is_step in parts:
            if is_step:
                add_step(loader, name_of(part), part)
        for finder in step_finders:
            for name, function in ask_adapter(finder, fetcher.dataset, []):
                add_step(loader, name, function)
    return total, read, watch_samples(fetcher)


def show_indices(indices: Any) -> bytes:
    """Whole numbers only: a key of another type may be the job's data."""
    listed = indices if type(indices) in (list, tuple) else [indices]
    shown = [str(index) for index in listed[:SHOWN_INDICES] if is_whole_number(index)]
    return as_bytes(",".join(shown) + (",…" if shown and len(listed) > SHOWN_INDICES else ""))


def draw(indices: list[Any]) -> Iterator[Any]:
    after_last = filter(None, itertools.starmap(on_draw, [()]))
    return itertools.chain(map(on_draw, list.__iter__(indices)), after_last)


# Before 3.12, what a fetcher that goes sample by sample is given in place of its list. No dataset ever sees it.
Indices = type("list", (list,), {"__iter__": as_method(draw_unseen), "__slots__": ()})
