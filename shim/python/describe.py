"""Says which loader a DataLoader is: its dataset, where it was made, its role and its options.

Nothing here calls the job's own code: attributes are read from instance dictionaries.
"""

from __future__ import annotations

import os
import sys
import weakref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from native import write_loader
    from probes import as_bytes, callers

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

sites: weakref.WeakKeyDictionary[Any, tuple[str, int]] = weakref.WeakKeyDictionary()
dataset_sites: dict[int, tuple[str, int]] = {}
loaders: dict[tuple[Any, ...], Loader] = {}


class Loader:
    """All DataLoaders made at one place over one dataset."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.epochs = 0
        self.fields: tuple[object, ...] = ()


def fields_of(thing: object) -> dict[str, Any]:
    try:
        return dict(object.__getattribute__(thing, "__dict__"))
    except AttributeError:
        return {}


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


def remember_site(arguments: tuple[Any, ...], _: object, error: BaseException | None) -> None:
    loader = arguments[0]
    if error is not None or type(loader).__hash__ is not object.__hash__:
        return
    site, between = calling_site()
    dataset = id(own_dataset(loader))
    if between & {"accelerate", "lightning", "pytorch_lightning"}:  # they make the user's loader again
        site = dataset_sites.get(dataset, site)
    sites[loader] = dataset_sites[dataset] = site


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


def describe_stream(dataset: object) -> tuple[int, int, int, int]:
    """Its shards, its shards before `.shuffle()` merged them, its shuffle buffer and the rows that it skips."""
    shards = sources = buffer = skipped = 0
    kind = ""
    for stage in stream_stages(dataset):
        fields, feeds, kind = fields_of(stage), kind, type(stage).__name__
        shards = shards or getattr(stage, "num_shards", 0) or getattr(stage, "n_shards", 0)
        if kind == "BufferShuffledExamplesIterable":
            buffer = fields.get("buffer_size", 0)
        elif kind == "SkipExamplesIterable":
            skipped += fields.get("n", 0)
        elif kind == "CyclingMultiSourcesExamplesIterable" and feeds == "BufferShuffledExamplesIterable":
            sources = sources or sum(getattr(branch, "num_shards", 0) for branch in fields["ex_iterables"])
    return int(shards), int(sources or shards), int(buffer), int(skipped)


def start_method(loader: Any) -> str:
    context = loader.multiprocessing_context
    if context is None:
        context = sys.modules["multiprocessing"].context._default_context
        context = context._actual_context or context._default_context
    return str(getattr(context, "_name", ""))


def identify(loader: Any, dispatches: bool) -> Loader:
    """Finds the record of a DataLoader that is being iterated, and writes it if it is new or has changed."""
    dataset = own_dataset(loader)
    site = sites.get(loader) if type(loader).__hash__ is object.__hash__ else None
    file, line = site or calling_site()[0]
    role, framework = find_role()
    workers = int(loader.num_workers)
    key = (os.getpid(), id(dataset), type(dataset), workers, role or (file, line))
    if key not in loaders:
        loaders[key] = Loader(len(loaders))
    record = loaders[key]
    fields = (
        role,
        framework,
        workers,
        int(loader.prefetch_factor or 0) if workers else 0,
        int(loader.batch_size or fields_of(loader.batch_sampler).get("batch_size") or 0),
        loader.persistent_workers,
        getattr(loader, "in_order", True),
        loader.pin_memory,
        loader._dataset_kind == 1,
        start_method(loader),
        *describe_stream(dataset),
        dispatches,
    )
    if fields != record.fields:
        record.fields = fields
        write_loader(record.number, as_bytes(type(dataset).__name__), as_bytes(file), line, *fields)
    return record
