"""Marks for PyTorch's loaders and torchdata's: iter(), next() and shutdown in the trainer, and a worker's cycle."""

from __future__ import annotations

import gc
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from describe import Loader, fields_of, identify, remember_site
    from native import (
        activate,
        around_probe,
        as_method,
        aside_probe,
        become_worker,
        enter,
        label,
        leave,
        on_collection,
        take_census,
        write_note,
        write_worker,
    )
    from probes import around, callers, replace, when_imported
    from steps import StepTimer

# As in include/stalltrace/events.h.
ITER, NEXT, SHUTDOWN, SETUP, OPEN, FETCH, IDLE, EXIT = range(1, 9)
DONE, BATCH, EXHAUSTED, ERROR, _, REPLAY = range(6)
SAMPLER, SNAPSHOT = 2, 3


class Epoch:
    """One pass over a loader. Its iterator keeps it."""

    def __init__(self, loader: Loader, to_replay: int) -> None:
        self.loader, self.number = loader.number, loader.epochs
        loader.epochs += 1
        self.to_replay = to_replay
        self.pids: list[int] = []
        self.makers: dict[int, int] = {}  # the worker of each batch that has arrived
        self.last_arrived = -1
        self.timer: StepTimer | None = None


class Process:
    """What this process is doing, where that is not the business of one iterator."""

    is_worker = False
    task = -1
    timer: StepTimer | None = None
    replayed_in_iter = False


def driving_adapter() -> tuple[int, bool]:
    """The batches that accelerate will throw away, and whether it fetches for all ranks."""
    for frame in callers():
        if frame.f_globals.get("__name__") != "accelerate.data_loader":
            break
        adapter = frame.f_locals.get("self")
        dispatches = type(adapter).__name__ == "DataLoaderDispatcher"
        fields = fields_of(adapter)
        ranks = fields["state"].num_processes if dispatches and not fields.get("split_batches") else 1
        return int(fields.get("skip_batches", 0)) * ranks, dispatches
    return 0, False


def before_iter(loader: Any, *_: object) -> Epoch | None:
    if Process.is_worker or not enter(ITER, 0, 0, -1, 0, False):
        return None
    to_replay, dispatches = driving_adapter()
    epoch = Epoch(identify(loader, dispatches), to_replay)
    label(epoch.loader, epoch.number)
    Process.replayed_in_iter = False
    return epoch


def after_iter(epoch: Epoch, iterator: Any, error: BaseException | None) -> None:
    if error is None and hasattr(iterator, "_num_workers"):
        earlier = getattr(iterator, "_stalltrace", None)
        iterator._stalltrace = epoch
        epoch.pids = [worker.pid for worker in getattr(iterator, "_workers", ())]
        if earlier is None or earlier.loader != epoch.loader:
            for worker, pid in enumerate(epoch.pids):
                write_worker(epoch.loader, worker, pid)
    end_wait(REPLAY if Process.replayed_in_iter else DONE, error, -1, 0)


def end_wait(outcome: int, error: BaseException | None, index: int, peer: int) -> None:
    if error is None:
        leave(outcome, index, peer)
    elif isinstance(error, StopIteration):
        leave(EXHAUSTED)
    else:
        leave(ERROR, index, peer)
        if isinstance(error, Exception):
            timed_out = isinstance(error, RuntimeError) and "DataLoader timed out" in str(error.args[:1])
            write_note("timeout" if timed_out else "raised", type(error).__name__)
            take_census()


def awaited(iterator: Any, epoch: Epoch) -> tuple[int, int]:
    """The batch that is due, and its worker's pid."""
    index = iterator._rcvd_idx
    task = iterator._task_info.get(index)
    return index, epoch.pids[task[0]] if task else 0


def before_next(iterator: Any) -> Any:
    epoch = getattr(iterator, "_stalltrace", None)
    if epoch is None:
        Process.replayed_in_iter = True  # StatefulDataLoader catches up by calling next() in its constructor
        return None
    if epoch.pids:
        index, pid = awaited(iterator, epoch)
        return iterator if enter(NEXT, epoch.loader, epoch.number, index, pid, False) else None
    if not enter(NEXT, epoch.loader, epoch.number, iterator._num_yielded, 0, True):
        return None
    fetching[id(iterator._dataset_fetcher)] = epoch
    return iterator


def after_next(iterator: Any, _: object, error: BaseException | None) -> None:
    epoch = iterator._stalltrace
    if not epoch.pids:
        fetching.pop(id(iterator._dataset_fetcher), None)
        index, pid = iterator._num_yielded - (error is None), 0
    elif error is None:
        index = iterator._rcvd_idx - 1 if getattr(iterator, "_in_order", True) else epoch.last_arrived
        pid = epoch.makers.pop(index, 0)
    else:
        index, pid = awaited(iterator, epoch)
    epoch.to_replay -= 1
    end_wait(REPLAY if epoch.to_replay >= 0 else BATCH, error, index, pid)


def after_arrival(arguments: tuple[Any], message: Any, error: BaseException | None) -> None:
    iterator = arguments[0]
    epoch = getattr(iterator, "_stalltrace", None)
    if error is None and epoch is not None and type(message[0]) is int:
        task = iterator._task_info.get(message[0])
        if task:
            epoch.last_arrived = message[0]
            epoch.makers[message[0]] = epoch.pids[task[0]]


def before_shutdown(iterator: Any) -> bool | None:
    epoch = getattr(iterator, "_stalltrace", None)
    if epoch is None or getattr(iterator, "_shutdown", False):
        return None
    return True if enter(SHUTDOWN, epoch.loader, epoch.number, -1, 0, False) else None


def after_span(*_: object) -> None:
    leave(DONE)


def end_iteration(iterator: Any) -> None:
    """An iterator without workers has nothing to shut down, but its end is where a loop that was left early ends."""
    if before_shutdown(iterator):
        leave(DONE)


def before_worker_loop(kind: object, dataset: object, index_queue: Any, *_: object, **__: object) -> None:
    Process.is_worker = True
    Process.timer = None
    os.environ["STALLTRACE_HELPER"] = "1"  # the programs that a worker runs are not traced
    index_queue.get = around_probe(index_queue.get, None, after_task)
    become_worker()


def after_task(_: object, task: Any, error: BaseException | None) -> None:
    if type(task) is tuple:
        Process.task = task[0]
    elif task is None and error is None:
        enter(EXIT, 0, 0, -1, 0, True)


def before_open(*_: object, **__: object) -> bool | None:
    if not Process.is_worker or not enter(OPEN, 0, 0, -1, 0, True):
        return None
    Process.timer = None
    return True


fetching: dict[int, Epoch] = {}  # the fetchers that the trainer is running itself


def before_fetch(fetcher: Any, indices: Any = None, **_: object) -> tuple[Any, Any, StepTimer | None] | None:
    holder: Any = Process if Process.is_worker else fetching.get(id(fetcher))
    if holder is None or (holder is Process and not enter(FETCH, 0, 0, Process.task, 0, True)):
        return None
    if holder.timer is None:
        holder.timer = StepTimer(0 if holder is Process else holder.loader, fetcher)
    return fetcher, indices, holder.timer if holder.timer.begin(fetcher) else None


def after_fetch(token: tuple[Any, Any, StepTimer | None], _: object, error: BaseException | None) -> None:
    fetcher, indices, timer = token
    samples = 0 if error is not None else len(indices) if type(indices) in (list, tuple) else 1
    if timer is not None:
        timer.end(fetcher, indices, samples)
    if Process.is_worker:
        outcome = BATCH if error is None else EXHAUSTED if isinstance(error, StopIteration) else ERROR
        leave(outcome, Process.task, 0, samples)


def before_snapshot(*_: object, **__: object) -> bool | None:
    return True if Process.task >= 0 and enter(FETCH, 0, 0, Process.task, 0, True) else None


def after_snapshot(*_: object) -> None:
    leave(DONE, Process.task)


def patch_loader(loader: type, single: Any, multiple: type) -> None:
    around(loader, "__init__", None, remember_site)
    around(loader, "__iter__", before_iter, after_iter)
    around(loader, "_get_iterator", before_iter, after_iter)
    around(multiple, "_get_data", None, after_arrival)
    around(multiple, "_shutdown_workers", before_shutdown, after_span)
    if not hasattr(single, "__del__"):
        single.__del__ = as_method(around_probe(id, end_iteration, None))


@when_imported("torch.utils.data.dataloader")
def patch_torch(module: Any) -> None:
    base, utils = module._BaseDataLoaderIter, module._utils
    patch_loader(module.DataLoader, module._SingleProcessDataLoaderIter, module._MultiProcessingDataLoaderIter)
    around(base, "__next__", before_next, after_next)
    replace(base, "_next_index", lambda function: aside_probe(function, SAMPLER))
    replace(base, "_reset", lambda function: aside_probe(function, SAMPLER))
    around(utils.worker, "_worker_loop", before_worker_loop, None)
    around(utils.fetch._MapDatasetFetcher, "fetch", before_fetch, after_fetch)
    around(utils.fetch._IterableDatasetFetcher, "fetch", before_fetch, after_fetch)
    opener = around_probe(module._DatasetKind.create_fetcher, before_open, after_span)
    module._DatasetKind.create_fetcher = staticmethod(opener)
    gc.callbacks.append(on_collection)
    activate()


@when_imported("torchdata.stateful_dataloader.worker")
def patch_stateful_worker(module: Any) -> None:
    around(module, "_worker_loop", before_worker_loop, None)
    for owner, name in ((module, "_make_state_dict"), (module._IncrementalWorkerState, "generate_delta")):
        replace(owner, name, lambda function: aside_probe(function, SNAPSHOT))
        around(owner, name, before_snapshot, after_snapshot)


@when_imported("torchdata.stateful_dataloader.stateful_dataloader")
def patch_stateful(module: Any) -> None:
    multiple = module._StatefulMultiProcessingDataLoaderIter
    patch_loader(module.StatefulDataLoader, module._StatefulSingleProcessDataLoaderIter, multiple)
    for name in {"_take_snapshot", "_update_worker_snapshot"} & set(vars(multiple)):
        replace(multiple, name, lambda function: aside_probe(function, SNAPSHOT))
