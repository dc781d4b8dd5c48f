"""torchdata: StatefulDataLoader with its snapshots, and the Loader of torchdata.nodes."""

from __future__ import annotations

from custom_loaders import after_custom_iter, before_custom_iter, begin_iterator_loader
from describe import libraries
from loaders import probe_loader
from watching import around, watch, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


libraries.add("torchdata")


@when_imported("torchdata.stateful_dataloader.worker")
def probe_stateful_worker(module: Any) -> None:
    watch(module, "_worker_loop", "worker loop")
    watch(module, "_make_state_dict", "worker state")
    watch(module._IncrementalWorkerState, "generate_delta", "worker state")


@when_imported("torchdata.stateful_dataloader.stateful_dataloader")
def probe_stateful(module: Any) -> None:
    with_workers = module._StatefulMultiProcessingDataLoaderIter
    probe_loader(module.StatefulDataLoader, with_workers)
    for name in {"_take_snapshot", "_update_worker_snapshot"} & set(vars(with_workers)):
        watch(with_workers, name, "snapshot")


@when_imported("torchdata.nodes.loader")
def probe_nodes(module: Any) -> None:
    around(
        module.Loader,
        "__iter__",
        lambda loader, _: before_custom_iter("torchdata.nodes", loader.root),
        after_custom_iter,
    )
    watch(
        module.LoaderIterator,
        "next",
        "custom loader",
        lambda iterator: begin_iterator_loader("torchdata.nodes", iterator),
    )
