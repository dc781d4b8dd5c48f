"""torchdata: StatefulDataLoader with its snapshots, and the Loader of torchdata.nodes."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from describe import libraries
    from feeds import after_feed_iter, before_feed_iter, begin_iterator_feed
    from loaders import mark_loader
    from watching import around, watch, when_imported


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


@when_imported("torchdata.nodes.loader")
def mark_nodes(module: Any) -> None:
    around(
        module.Loader, "__iter__", lambda loader, _: before_feed_iter("torchdata.nodes", loader.root), after_feed_iter
    )
    watch(module.LoaderIterator, "next", "feed", lambda iterator: begin_iterator_feed("torchdata.nodes", iterator))
