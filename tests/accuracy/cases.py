"""The jobs of the accuracy suite: each cause, with sizes and worker counts drawn from a seed."""

from __future__ import annotations

import random
from dataclasses import dataclass
from typing import Any

FUNCTIONS = {
    "worker_cpu": "compute",
    "storage": "read_disk",
    "network": "request",
    "lock": "take_turn",
    "sleep": "doze",
    "subprocess": "run_program",
    "gc": "litter",
    "sampler": "compute",
    "no_workers": "compute",
    "worker_startup": "set_up",
    "head_of_line": "doze",
    "first_batch": "doze",
    "teardown": "doze",
}


@dataclass
class Case:
    causes: tuple[str, ...]  # what the report must rank first, second
    plan: dict[str, Any]

    @property
    def name(self) -> str:
        return "+".join(self.causes)


def draw(seed: int) -> list[Case]:
    """Every cause once, then two pairs of causes."""
    dice = random.Random(seed)

    def case(causes: str, costs: dict[str, float], workers: tuple[int, ...] = (1, 2, 3, 4), **more: Any) -> Case:
        count, scale = dice.choice(workers), dice.uniform(0.8, 1.5)
        plan = {"batches": 12 * max(count, 2), "batch_size": dice.choice((3, 4, 6)), **more}
        plan["costs"] = {cause: ms * scale for cause, ms in costs.items()}
        plan["options"] = {"num_workers": count}
        return Case(tuple(causes.split()), plan)

    return [
        case("worker_cpu", {"worker_cpu": 10}),
        case("storage", {"storage": 12}, (1, 2)),
        case("network", {"network": 15}),
        case("lock", {"lock": 6}, (3, 4, 6)),
        case("sleep", {"sleep": 15}),
        case("subprocess", {"subprocess": 15}),
        case("gc", {"gc": 30}, (1,), batch_size=1, step_ms=20),
        case("no_workers", {"worker_cpu": 8}, (0,)),
        case("sampler", {"sampler": 30}),
        case("worker_startup", {"worker_startup": 300}, epochs=3, batches=12),
        case("teardown", {"teardown": 1000}, (1, 2), shards=2, stop_after=8),
        case("first_batch", {"first_batch": 1000}, shards=12),
        case("handoff", {}, (1, 2), tensors=150, batches=12),
        case("idle_workers", {"sleep": 8}, (2, 3, 4), shards=1, batches=36),
        case("head_of_line", {"head_of_line": 300}, (2, 3, 4), batches=60),
        case("shallow_prefetch", {"sleep": 18}, (2,), batch_size=1, batches=96, burst=16, step_ms=18),
        case("too_many_threads", {"too_many_threads": 25}, (2,), batch_size=2, batches=80),
        case("cpu_affinity", {"worker_cpu": 8}, (3, 4), cores=1, batches=24),
        case("not_loader", {}, (1, 2), step_ms=40, batches=50),
        case("network sleep", {"network": 20, "sleep": 10}),
        case("sleep worker_startup", {"sleep": 25, "worker_startup": 200}, (1, 2), epochs=2),
    ]
