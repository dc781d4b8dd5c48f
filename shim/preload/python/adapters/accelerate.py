"""accelerate: its wrappers around a loader, and its checkpoints."""

from __future__ import annotations

from describe import dataset_wrappers, libraries, loader_remakers
from loaders import drivers
from native import variable_of
from sections import probe_sections
from watching import fields_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType


def read_accelerate_loader(frame: FrameType) -> tuple[int, bool]:
    wrapper = variable_of(frame, "self")
    dispatches = type(wrapper).__name__ == "DataLoaderDispatcher"
    fields = fields_of(wrapper)
    ranks = fields["state"].num_processes if dispatches and not fields.get("split_batches") else 1
    return int(fields.get("skip_batches", 0)) * ranks, dispatches


libraries.add("accelerate")
dataset_wrappers.add("accelerate")
loader_remakers.add("accelerate")
drivers["accelerate.data_loader"] = read_accelerate_loader
probe_sections("accelerate.accelerator", "Accelerator", save_state="checkpoint")
