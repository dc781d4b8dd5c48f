"""Marks for PyTorch's loaders and torchdata's. What runs for each batch is in iterator_marks.c and fetch_marks.c."""

from __future__ import annotations

import gc
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from describe import identify, loader_over, remember_site
    from native import (
        activate,
        asked_stranger,
        begin_epoch,
        begin_iter,
        emit_note,
        emit_worker,
        end_iter,
        label,
        on_collection,
        take_census,
        variable_of,
    )
    from watching import adapt_finished_imports, around, callers, emit, fields_of, watch, when_imported


def driving_adapter() -> tuple[int, bool]:
    """The batches that accelerate will throw away, and whether it fetches for all ranks."""
    frame = next(callers(), None)
    if frame is None or frame.f_globals.get("__name__") != "accelerate.data_loader":
        return 0, False
    adapter = variable_of(frame, "self")
    dispatches = type(adapter).__name__ == "DataLoaderDispatcher"
    fields = fields_of(adapter)
    ranks = fields["state"].num_processes if dispatches and not fields.get("split_batches") else 1
    return int(fields.get("skip_batches", 0)) * ranks, dispatches


def before_iter(loader: Any, _: object) -> tuple[int, int, int] | None:
    if not begin_iter():
        return None
    adapt_finished_imports()
    to_replay, dispatches = driving_adapter()
    number, epoch = identify(loader, dispatches)
    label(number, epoch)
    asked_stranger()
    return number, epoch, to_replay


def id_of(worker: Any) -> int:
    """The id of the thread that fetches: a library may start threads in place of processes."""
    return int(fields_of(worker).get("_native_id") or worker.pid)


def after_iter(begun: tuple[int, int, int], iterator: Any, error: BaseException | None) -> None:
    number, epoch, to_replay = begun
    fields = fields_of(iterator)
    if "_num_workers" in fields:
        workers = tuple(map(id_of, fields.get("_workers", ())))
        if not begin_epoch(iterator, number, epoch, workers, to_replay, fields.get("_in_order", True)):
            for worker, pid in enumerate(workers):
                emit(emit_worker, loader=number, worker=worker, worker_pid=pid)
    if error is None:
        end_iter("replay" if asked_stranger() else "done")  # StatefulDataLoader catches up in its constructor
    else:
        end_iter("error")
        tell_error(error)


def tell_error(error: BaseException) -> None:
    if isinstance(error, Exception):
        message = error.args[0] if type(error) is RuntimeError and error.args else None
        timed_out = type(message) is str and "DataLoader timed out" in message
        emit(emit_note, topic="timeout" if timed_out else "raised", text=type(error).__name__)
        take_census()


def start_worker(dataset: object, is_process: bool) -> int:
    """Returns the loader that the worker writes its steps for. A process serves one loader, and calls it 0."""
    if not is_process:
        return loader_over(dataset)
    os.environ["STALLTRACE_HELPER"] = "1"  # the programs that a worker runs are not traced
    return 0


def mark_loader(loader: type, with_workers: type) -> None:
    around(loader, "__init__", lambda made, _: made, remember_site)
    around(loader, "__iter__", before_iter, after_iter, vital=True)
    around(loader, "_get_iterator", before_iter, after_iter, vital=True)
    watch(with_workers, "_get_data", "arrival", vital=True)
    watch(with_workers, "_shutdown_workers", "shutdown", vital=True)


@when_imported("torch.utils.data.dataloader", vital=True)
def mark_torch(module: Any) -> None:
    base, utils = module._BaseDataLoaderIter, module._utils
    mark_loader(module.DataLoader, module._MultiProcessingDataLoaderIter)
    watch(base, "__next__", "next", vital=True)
    watch(base, "_next_index", "sampler")
    watch(base, "_reset", "sampler")
    watch(utils.worker, "_worker_loop", "worker loop", vital=True)
    watch(module._DatasetKind, "create_fetcher", "open")
    watch(utils.fetch._MapDatasetFetcher, "fetch", "fetch", vital=True)
    watch(utils.fetch._IterableDatasetFetcher, "fetch", "fetch", vital=True)
    gc.callbacks.append(on_collection)
    activate()


@when_imported("torchdata.stateful_dataloader.worker")
def mark_stateful_worker(module: Any) -> None:
    watch(module, "_worker_loop", "worker loop")
    watch(module, "_make_state_dict", "worker state")
    watch(module._IncrementalWorkerState, "generate_delta", "worker state")


@when_imported("torchdata.stateful_dataloader.stateful_dataloader")
def mark_stateful(module: Any) -> None:
    with_workers = module._StatefulMultiProcessingDataLoaderIter
    mark_loader(module.StatefulDataLoader, with_workers)
    for name in {"_take_snapshot", "_update_worker_snapshot"} & set(vars(with_workers)):
        watch(with_workers, name, "snapshot")
