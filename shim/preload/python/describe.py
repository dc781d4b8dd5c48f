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
    from typing import Any, Callable

    from native import emit_loader
    from watching import callers, emit, fields_of

# The adapters fill these in. The sets hold names of packages.
libraries = {"webdataset", "contextlib", "functools", "threading"}  # their lines are not the user's
dataset_wrappers: set[str] = set()  # they put a dataset of their own around the user's
loader_remakers: set[str] = set()  # they make the user's loader again
frameworks: dict[str, str] = {}  # by package
loop_roles: dict[str, str] = {}  # by the name of a framework's function or module; the innermost counts
entry_roles: dict[str, str] = {}  # by the name of a framework's function; it overrules the loop's
file_namers: list[Callable[[str], str]] = []
dataset_describers: list[Callable[[object], dict[str, int]]] = []  # each gives more fields of the `loader` event

REMEMBERED = 4096  # of each kind, so that a job that makes loaders without end does not grow
UNKNOWN_LOADER = 999_999
INSTALLED = ("/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3")  # in the path of a file
ITERABLE_KIND = 1  # _DatasetKind.Iterable


class Loader:
    """All DataLoaders made at one place over one dataset."""

    def __init__(self) -> None:
        self.number = next(numbers)
        self.epochs = itertools.count()
        self.fields: dict[str, object] = {}
        self.had_gradients = False


# The keys are addresses, and the one reference is weak and has no callback: nothing here keeps or visits an object.
sites: dict[int, tuple[weakref.ref[Any], tuple[str, int]]] = {}
dataset_sites: dict[int, tuple[str, int]] = {}
dataset_loaders: dict[int, int] = {}
loaders: dict[tuple[Any, ...], Loader] = {}
numbered: dict[int, Loader] = {}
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
    while package_of(dataset) in dataset_wrappers and "dataset" in fields_of(dataset):
        dataset = dataset.dataset
    return dataset


def shown_name(file: str) -> str:
    for namer in file_namers:
        file = namer(file)
    return file


def is_installed(file: str) -> bool:
    return file.startswith("<frozen ") or any(folder in file for folder in INSTALLED)


def calling_site() -> tuple[tuple[str, int], set[str]]:
    """The nearest line of the user's, and the libraries between it and here.

    Where all the code is installed, it is the nearest line outside the libraries that only pass a loader on.
    """
    between: set[str] = set()
    installed: tuple[tuple[str, int], set[str]] | None = None
    for frame in callers():
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        file = frame.f_code.co_filename
        if package not in libraries:
            site = shown_name(file), frame.f_lineno
            is_launcher = frame.f_code.co_name == "<module>" and (file == "<string>" or "/bin/" in file)
            if not is_installed(file) and not (is_launcher and installed):
                return site, between
            installed = installed or (site, set(between))
        between.add(package)
    return installed or (("", 0), between)


def remember_site(loader: Any, _: object, error: BaseException | None) -> None:
    if error is not None:
        return
    site, between = calling_site()
    dataset = id(own_dataset(loader))
    if between & loader_remakers:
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
        if package in frameworks:
            framework = frameworks[package]
            name = frame.f_code.co_name
            role = role or loop_roles.get(name) or loop_roles.get(module.rpartition(".")[2], "")
            role = entry_roles.get(name, role)
    return role, framework


def start_method(loader: Any) -> str:
    context = loader.multiprocessing_context
    if context is None:
        context = sys.modules["multiprocessing"].context._default_context
        context = context._actual_context or context._default_context
    return str(getattr(context, "_name", ""))


def loader_for(key: tuple[object, ...]) -> Loader:
    key = (os.getpid(), *key)
    record = loaders.get(key) or Loader()
    remember(loaders, key, record)
    remember(numbered, record.number, record)
    return record


def describe(record: Loader, **fields: object) -> None:
    """Writes the loader, if these fields are new or have changed."""
    if {**record.fields, **fields} != record.fields:
        record.fields.update(fields)
        emit(emit_loader, loader=record.number, **record.fields)


def note_gradients(record: Loader) -> None:
    """A loader that is only ever iterated with gradients off is not the one that the model trains on."""
    are_on = getattr(sys.modules.get("torch._C"), "is_grad_enabled", None)
    record.had_gradients |= are_on is None or bool(are_on())
    if not record.had_gradients or record.fields.get("no_grad"):
        describe(record, no_grad=not record.had_gradients)


def identify(loader: Any, dispatches: bool) -> tuple[int, int]:
    """The number of a DataLoader that is being iterated, and of this epoch."""
    dataset = own_dataset(loader)
    file, line = site_of(loader)
    role, framework = find_role()
    workers = int(loader.num_workers)
    record = loader_for((id(dataset), id(type(dataset)), workers, role or (file, line)))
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
        iterable=loader._dataset_kind == ITERABLE_KIND,
        start_method=start_method(loader),
        dispatches=dispatches,
        has_init_fn=fields_of(loader).get("worker_init_fn") is not None,
        stateful="snapshot_every_n_steps" in fields_of(loader),
    )
    for describer in dataset_describers:
        fields.update(describer(dataset))
    if not record.fields:
        fields.update(dataset=type(dataset).__name__, file=file, line=line)
    describe(record, **fields)
    return record.number, next(record.epochs)


def loader_over(dataset: object) -> int:
    return dataset_loaders.get(id(dataset), UNKNOWN_LOADER)
