"""torchdata: StatefulDataLoader and its snapshots."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from describe import libraries
    from loaders import mark_loader
    from watching import watch, when_imported


libraries.add("torchdata")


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
