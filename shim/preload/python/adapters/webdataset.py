"""webdataset: the shards of a pipeline, the length that it gives each worker's epoch, and its steps."""

from __future__ import annotations

import os

from describe import dataset_describers, libraries, package_of
from steps import name_of, step_finders
from watching import fields_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STEPS = {"_map": "map", "_map_dict": "map", "_map_tuple": "map", "_select": "filter"}

libraries.add("webdataset")


def stages_of(dataset: object) -> list[Any]:
    stages = fields_of(dataset).get("pipeline") if package_of(dataset) == "webdataset" else None
    return stages if type(stages) is list else []


def describe_pipeline(dataset: object) -> dict[str, int]:
    """Resampled shards serve any number of workers, so only those of a list that is split are counted."""
    stages = stages_of(dataset)
    if not stages:
        return {}
    names = list(map(name_of, stages))
    shards = len(stages[0].urls) if names[0] == "SimpleShardList" and "split_by_worker" in names else 0
    ranks = int(os.environ.get("WORLD_SIZE", 1)) if "split_by_node" in names else 1
    return dict(shards=shards and max(shards // ranks, 1), worker_epoch=max(fields_of(dataset)["nsamples"], 0))


def find_steps(dataset: object) -> list[tuple[str, Any]]:
    steps = []
    for stage in map(fields_of, stages_of(dataset)):
        kind = STEPS.get(name_of(stage.get("f")))
        keywords = [value for name, value in stage["kw"].items() if name != "handler"] if kind else []
        for function in filter(callable, [*stage["args"], *keywords] if kind else []):
            steps.append(("decode" if name_of(function) == "Decoder" else f"{kind} {name_of(function)}", function))
    return steps


dataset_describers.append(describe_pipeline)
step_finders.append(find_steps)
