"""A training job with planted causes, which times its own waits. Each argument is a Plan, as JSON, for one loader."""

from __future__ import annotations

import gc
import json
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Callable

import plants
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

DATASETS: list[object] = []  # kept alive, since the dataset after a freed one would continue its loader


@dataclass
class Plan:
    costs: dict[str, float] = field(default_factory=dict)  # milliseconds, by cause
    batches: int = 30
    batch_size: int = 4
    epochs: int = 1
    step_ms: float = 5
    burst: int = 1  # batches that a step takes at once
    stop_after: int = 0
    tensors: int = 1
    shards: int = 0  # a stream with this many shards; 0 for a map-style dataset
    cores: int = 0
    options: dict[str, Any] = field(default_factory=dict)  # the DataLoader's
    folder: str = ""
    port: int = 0


class Samples:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def __len__(self) -> int:
        return self.plan.batches * self.plan.batch_size

    def __getitem__(self, index: int) -> int:
        plan = self.plan
        makers: dict[str, Callable[[float], None]] = {
            "worker_cpu": plants.compute,
            "sleep": plants.doze,
            "subprocess": plants.run_program,
            "gc": plants.litter,
            "network": lambda ms: plants.request(ms, plan.port),
            "lock": lambda ms: plants.take_turn(ms, plan.folder),
            "storage": lambda ms: plants.read_disk(ms, plan.folder),
        }
        for cause, ms in plan.costs.items():
            if cause in makers:
                makers[cause](ms)
        if "head_of_line" in plan.costs and index % (13 * plan.batch_size) == 9 * plan.batch_size:
            plants.doze(plan.costs["head_of_line"])
        if "too_many_threads" in plan.costs:
            for _ in range(int(plan.costs["too_many_threads"])):
                torch.zeros(50_000).add_(1)
        return index


class Stream(IterableDataset):
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def __iter__(self) -> Iterator[int]:
        info, samples = get_worker_info(), Samples(self.plan)
        plants.doze(self.plan.costs.get("first_batch", 0))
        try:
            for shard in range(info.id if info else 0, self.plan.shards, info.num_workers if info else 1):
                for index in range(shard, len(samples), self.plan.shards):
                    yield samples[index]
        finally:
            plants.doze(self.plan.costs.get("teardown", 0))


class Hooks:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def __iter__(self) -> Iterator[list[int]]:
        for batch in range(self.plan.batches):
            plants.compute(self.plan.costs["sampler"])
            yield list(range(batch * self.plan.batch_size, (batch + 1) * self.plan.batch_size))

    def set_up(self, worker: int) -> None:
        plants.doze(self.plan.costs.get("worker_startup", 0))
        if self.plan.cores:  # here, as LLVM's OpenMP gives a forked child the mask that it first saw
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: self.plan.cores])
        if "too_many_threads" in self.plan.costs:
            torch.set_num_threads(20 * len(os.sched_getaffinity(0)))
        if "gc" in self.plan.costs:
            gc.set_threshold(100, 2, 2)

    def collate(self, indices: list[int]) -> tuple[int, list[torch.Tensor]]:
        info = get_worker_info()
        return info.id if info else -1, [torch.tensor(indices) for _ in range(self.plan.tensors)]


def train(plan: Plan) -> dict[str, Any]:
    hooks = Hooks(plan)
    batching: dict[str, Any] = {"batch_sampler": hooks} if "sampler" in plan.costs else {"batch_size": plan.batch_size}
    dataset = Stream(plan) if plan.shards else Samples(plan)
    DATASETS.append(dataset)
    loader = DataLoader(dataset, collate_fn=hooks.collate, worker_init_fn=hooks.set_up, **batching, **plan.options)
    truth: dict[str, Any] = {"wait_s": 0.0, "loop_s": 0.0, "workers": []}
    for _ in range(plan.epochs):
        began = asked = time.monotonic()
        for number, (worker, tensors) in enumerate(loader, 1):
            truth["wait_s"] += time.monotonic() - asked
            truth["workers"].append(worker)
            if number % plan.burst == 0:
                plants.doze(plan.step_ms * plan.burst)
            del tensors
            asked = time.monotonic()
            if number == plan.stop_after:
                break
        truth["wait_s"] += time.monotonic() - asked
        truth["loop_s"] += time.monotonic() - began
    return truth


def run(plan: Plan) -> None:
    server = None
    if "network" in plan.costs:
        server, plan.port = plants.start_server()
    try:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as plan.folder:
            with open(os.path.join(plan.folder, "pages"), "wb") as pages:
                pages.write(os.urandom(plants.PAGE))
            print(json.dumps(train(plan)), flush=True)
    finally:
        if server:
            server.terminate()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for argument in sys.argv[1:]:
        run(Plan(**json.loads(argument)))
