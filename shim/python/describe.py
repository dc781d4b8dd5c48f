"""Says which loader a DataLoader is: its dataset, where it was made, its role and its options.

Nothing here calls the job's own code: attributes are read from instance dictionaries.
"""

from __future__ import annotations

import itertools
import os
import sys
import weakref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from native import emit_loader
    from watching import callers, emit, fields_of

LIBRARIES = {"torch", "torchdata", "accelerate", "transformers", "lightning", "lightning_fabric", "pytorch_lightning"}
LIBRARIES |= {"lightning_utilities", "webdataset", "contextlib", "functools", "threading"}
FRAMEWORKS = {"transformers": "transformers", "lightning": "lightning", "pytorch_lightning": "lightning"}
ROLES = {
    "evaluation_loop": "validation",
    "prediction_loop": "predict",
    "_inner_training_loop": "train",
    "fit_loop": "train",
    "training_epoch_loop": "train",
}
ENTRY_ROLES = {"_test_impl": "test", "predict": "predict"}
REMEMBERED = 4096  # of each kind, so that a job that makes loaders without end does not grow
UNKNOWN_LOADER = 999_999


class Loader:
    """All DataLoaders made at one place over one dataset."""

    def __init__(self) -> None:
        self.number = next(numbers)
        self.epochs = itertools.count()
        self.fields: dict[str, object] = {}


# The keys are addresses, and the one reference is weak and has no callback: nothing here keeps or visits an object.
sites: dict[int, tuple[weakref.ref[Any], tuple[str, int]]] = {}
dataset_sites: dict[int, tuple[str, int]] = {}
dataset_loaders: dict[int, int] = {}
loaders: dict[tuple[Any, ...], Loader] = {}
numbers = itertools.count()


def remember(table: dict[Any, Any], key: object, value: object) -> None:
    table.pop(key, None)
    table[key] = value
    if len(table) > REMEMBERED:
        for oldest in list(table)[: REMEMBERED // 2]:
            table.pop(oldest, None)


def package_of(thing: object) -> str:
    return str(type(thing).__module__).partition(".")[0]


def own_dataset(loader: Any) -> Any:
    """The dataset without the wrappers that a framework put around it."""
    dataset = loader.dataset
    while package_of(dataset) == "accelerate" and "dataset" in fields_of(dataset):
        dataset = dataset.dataset
    return dataset


def cell_name(file: str) -> str:
    """A notebook's cell as its user knows it; any other file as it is."""
    shells = getattr(sys.modules.get("IPython.core.interactiveshell"), "InteractiveShell", None)
    compiler = fields_of(getattr(shells, "_instance", None)).get("compile")
    number = fields_of(compiler).get("_filename_map", {}).get(file)
    return file if number is None else f"In[{number}]"


def calling_site() -> tuple[tuple[str, int], set[str]]:
    """The nearest line of the user's, and the libraries between it and here."""
    between: set[str] = set()
    for frame in callers():
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in LIBRARIES:
            return (cell_name(frame.f_code.co_filename), frame.f_lineno), between
        between.add(package)
    return ("", 0), between


def remember_site(loader: Any, _: object, error: BaseException | None) -> None:
    if error is not None:
        return
    site, between = calling_site()
    dataset = id(own_dataset(loader))
    if between & {"accelerate", "lightning", "pytorch_lightning"}:  # they make the user's loader again
        site = dataset_sites.get(dataset, site)
    remember(sites, id(loader), (weakref.ref(loader), site))
    remember(dataset_sites, dataset, site)


def site_of(loader: Any) -> tuple[str, int]:
    known = sites.get(id(loader))
    return known[1] if known and known[0]() is loader else calling_site()[0]


def find_role() -> tuple[str, str]:
    """The role and the framework, from the frames that are iterating the loader."""
    role = framework = ""
    for frame in callers():
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if package in FRAMEWORKS:
            framework = FRAMEWORKS[package]
            name = frame.f_code.co_name
            role = role or ROLES.get(name) or ROLES.get(module.rpartition(".")[2], "")
            role = ENTRY_ROLES.get(name, role)
    return role, framework


def stream_stages(dataset: object) -> Iterator[Any]:
    """The stages of a `datasets` stream, last first, along its first branch."""
    stage = fields_of(dataset).get("_ex_iterable") if package_of(dataset) == "datasets" else None
    while stage is not None:
        yield stage
        fields = fields_of(stage)
        stage = fields.get("ex_iterable") or next(iter(fields.get("ex_iterables", ())), None)


def shards_of(stage: object) -> int:
    try:
        return int(getattr(stage, "num_shards", 0) or getattr(stage, "n_shards", 0))
    except NotImplementedError:
        return 0


def describe_stream(dataset: object) -> dict[str, int]:
    """Its shards, its shards before `.shuffle()` merged them, its shuffle buffer and the rows that it skips."""
    shards = sources = buffer = skipped = 0
    kind = ""
    for stage in stream_stages(dataset):
        fields, feeds, kind = fields_of(stage), kind, type(stage).__name__
        shards = shards or shards_of(stage)
        if kind == "BufferShuffledExamplesIterable":
            buffer = fields.get("buffer_size", 0)
        elif kind == "SkipExamplesIterable":
            skipped += fields.get("n", 0)
        elif kind == "CyclingMultiSourcesExamplesIterable" and feeds == "BufferShuffledExamplesIterable":
            sources = sources or sum(map(shards_of, fields["ex_iterables"]))
    return dict(shards=shards, source_shards=sources or shards, shuffle_buffer=buffer, skipped=skipped)


def start_method(loader: Any) -> str:
    context = loader.multiprocessing_context
    if context is None:
        context = sys.modules["multiprocessing"].context._default_context
        context = context._actual_context or context._default_context
    return str(getattr(context, "_name", ""))


def identify(loader: Any, dispatches: bool) -> tuple[int, int]:
    """The number of a DataLoader that is being iterated, and of this epoch. Writes it if it is new or has changed."""
    dataset = own_dataset(loader)
    file, line = site_of(loader)
    role, framework = find_role()
    workers = int(loader.num_workers)
    key = (os.getpid(), id(dataset), id(type(dataset)), workers, role or (file, line))
    record = loaders.get(key) or Loader()
    remember(loaders, key, record)
    remember(dataset_loaders, id(loader.dataset), record.number)
    fields = dict(
        role=role,
        framework=framework,
        num_workers=workers,
        prefetch_factor=loader.prefetch_factor or 0 if workers else 0,
        batch_size=loader.batch_size or fields_of(loader.batch_sampler).get("batch_size") or 0,
        persistent_workers=bool(loader.persistent_workers),
        in_order=bool(getattr(loader, "in_order", True)),
        pin_memory=bool(loader.pin_memory),
        iterable=loader._dataset_kind == 1,
        start_method=start_method(loader),
        dispatches=dispatches,
        **describe_stream(dataset),
    )
    if fields != record.fields:
        record.fields = fields
        emit(emit_loader, loader=record.number, dataset=type(dataset).__name__, file=file, line=line, **fields)
    return record.number, next(record.epochs)


def loader_over(dataset: object) -> int:
    return dataset_loaders.get(id(dataset), UNKNOWN_LOADER)
