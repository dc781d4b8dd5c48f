"""Hugging Face datasets: the shards and the stages of a stream, and a dataset that a loop iterates itself."""

from __future__ import annotations

from functools import partial

from custom_loaders import begin_dataset_loader
from describe import dataset_describers, package_of
from native import fetching_for
from steps import add_step, name_of
from watching import around, fields_of, monitoring, watch, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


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
    """Its shards, those before `.shuffle()` merged them, its shuffle buffer, its skipped rows, and its columns."""
    if package_of(dataset) != "datasets":
        return {}
    shards = sources = buffer = skipped = 0
    kind = ""
    for stage in stream_stages(dataset):
        fields, later_kind, kind = fields_of(stage), kind, type(stage).__name__
        shards = shards or shards_of(stage)
        if kind == "BufferShuffledExamplesIterable":
            buffer = fields.get("buffer_size", 0)
        elif kind == "SkipExamplesIterable":
            skipped += fields.get("n", 0)
        elif kind == "CyclingMultiSourcesExamplesIterable" and later_kind == "BufferShuffledExamplesIterable":
            sources = sources or sum(map(shards_of, fields["ex_iterables"]))
    columns = len(fields_of(fields_of(dataset).get("_info")).get("features") or ())
    return dict(shards=shards, source_shards=sources or shards, shuffle_buffer=buffer, skipped=skipped, columns=columns)


dataset_describers.append(describe_stream)


def before_stage(stage: Any, _: object) -> None:
    """A `.map` or `.filter` stage of a `datasets` stream has begun to run."""
    loader = fetching_for()
    if loader is None:
        return
    fields = fields_of(stage)
    filters = type(stage).__name__ == "FilteredExamplesIterable"
    named = fields.get("mask_function", fields["function"])
    add_step(loader, ("filter " if filters else "map ") + name_of(named), fields["function"])


def probe_dataset_loaders(kind: type, iterable: bool) -> None:
    """Before 3.12 nothing sees a generator resume, and the report finds these in the samples."""
    for name, rows in (("__iter__", 1), ("iter", 0)) if monitoring else ():
        watch(
            kind, name, "custom loader", partial(begin_dataset_loader, "datasets", iterable=iterable, batch_size=rows)
        )


@when_imported("datasets.iterable_dataset")
def probe_streams(module: Any) -> None:
    mapped = getattr(module, "MappedExamplesIterable", object)
    for name in {"_iter", "_iter_arrow"} & set(vars(mapped)):
        around(mapped, name, before_stage, None)
    probe_dataset_loaders(module.IterableDataset, iterable=True)


@when_imported("datasets.arrow_dataset")
def probe_tables(module: Any) -> None:
    probe_dataset_loaders(module.Dataset, iterable=False)
