"""PyTorch: its DataLoader, its checkpoints, the rank, and its compiler."""

from __future__ import annotations

import gc
import sys

from decoders import codes_in
from describe import libraries
from loaders import after_own_iterator, before_own_iterator, probe_loader
from modules import namespaces
from native import activate, emit_note, fetching_for, on_collection
from sections import end_section, switch_section
from watching import FUNCTION, OWN_FILE, around, emit, monitoring, watch, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


libraries.add("torch")


@when_imported("torch.utils.data.dataloader")
def probe_torch(module: Any) -> None:
    base, utils = module._BaseDataLoaderIter, module._utils
    probe_loader(module.DataLoader, module._MultiProcessingDataLoaderIter)
    around(module._MultiProcessingDataLoaderIter, "__init__", before_own_iterator, after_own_iterator)
    watch(base, "__next__", "next", vital=True)
    watch(base, "_next_index", "sampler")
    watch(base, "_reset", "sampler")
    watch(utils.worker, "_worker_loop", "worker loop", vital=True)
    watch(module._DatasetKind, "create_fetcher", "open")
    watch(utils.fetch._MapDatasetFetcher, "fetch", "fetch", vital=True)
    watch(utils.fetch._IterableDatasetFetcher, "fetch", "fetch", vital=True)
    gc.callbacks.append(on_collection)
    activate()


@when_imported("torch.autograd")
def probe_backward(module: Any) -> None:
    for name in ("backward", "grad") if monitoring else ():
        watch(module, name, "training")


@when_imported("torch.optim.optimizer")
def probe_optimizers(module: Any) -> None:
    if monitoring and "_optimizer_step_code" in vars(module.Optimizer):  # which follows each step of any optimizer
        watch(module.Optimizer, "_optimizer_step_code", "training")


def before_save(_: object, target: object) -> str | None:
    """Pickling a tensor saves it to memory, and a dataset may keep a cache. Neither is a checkpoint."""
    return None if type(target).__name__ == "BytesIO" or fetching_for() is not None else switch_section("checkpoint")


@when_imported("torch.serialization")
def probe_save(module: Any) -> None:
    around(module, "save", before_save, end_section)


def tell_rank(_: object, __: object, error: BaseException | None) -> None:
    """Lightning and `mp.spawn` start their ranks without RANK in the environment."""
    group = sys.modules["torch.distributed.distributed_c10d"]
    if error is None and group.is_initialized():
        emit(emit_note, topic="rank", text=f"{group.get_rank()} {group.get_world_size()}")


@when_imported("torch.distributed.distributed_c10d")
def probe_groups(module: Any) -> None:
    if hasattr(module, "init_process_group"):
        around(module, "init_process_group", None, tell_rank)


@when_imported("torch._dynamo.eval_frame")
def hide_from_compiler(module: Any) -> None:
    """When compiled code calls iter() or next(), the probes' own Python would be compiled too."""
    defined = [thing for namespace in namespaces.values() for thing in namespace.values()]
    for thing in defined if hasattr(module, "skip_code") else ():
        for member in vars(thing).values() if isinstance(thing, type) else (thing,):
            if type(member) is FUNCTION and member.__code__.co_filename == OWN_FILE:
                for code in codes_in(member.__code__):
                    module.skip_code(code)
