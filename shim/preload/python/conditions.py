"""What decides whether a fix is safe: libraries' versions, a dataset that changes, and samples that are random."""

from __future__ import annotations

import itertools
import os
import sys
import weakref

from decoders import names_reached
from describe import Loader, describe, own_dataset, package_of, remember, sampler_of
from native import emit_randomness, known_packages
from steps import parts_of
from watching import emit, fields_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BINDINGS = ("KMP_AFFINITY", "GOMP_CPU_AFFINITY", "OMP_PLACES", "OMP_PROC_BIND")
NO_BINDING = ("", "false", "none", "disabled")
REPEATING_SAMPLERS = ("SequentialSampler", "RandomSampler", "SubsetRandomSampler")
GENERATORS = {"Generator", "RandomState", "Random", "SystemRandom", "default_rng", "urandom", "getrandbits"}
MOST_FIELDS, FIRST_ITEMS = 64, 8
MOST_DRAW_CHECKS = 2  # of a loader in one process, so that a loop which keeps making iterators does not pay

state_before_fetch: list[object] = []
draw_checks: dict[tuple[int, int], int] = {}


def versions() -> str:
    found = ((name, fields_of(sys.modules.get(name)).get("__version__")) for name in known_packages().split())
    return " ".join(f"{name}={str.__str__(version)}" for name, version in found if issubclass(type(version), str))


def binding() -> str:
    """The variable that has OpenMP pin the trainer's main thread, whose mask a worker inherits."""
    return next((name for name in BINDINGS if os.environ.get(name, "").lower() not in NO_BINDING), "")


def fingerprint(value: Any) -> int:
    """Changes with a number or a text, with the start of a list, and if anything else is replaced."""
    if type(value) in (int, float, bool, str):
        return hash(value)
    if type(value) in (list, tuple, dict):
        return hash((len(value), *map(id, itertools.islice(value, FIRST_ITEMS))))
    return id(value)


def state_of(parts: list[Any]) -> dict[tuple[int, str], int]:
    return {
        (number, name): fingerprint(value)
        for number, part in enumerate(parts)
        for name, value in itertools.islice(fields_of(part).items(), MOST_FIELDS)
        if type(name) is str
    }


def draws_same_indices(loader: Any) -> bool:
    sampler = sampler_of(loader)
    draws_some = fields_of(sampler).get("replacement") or fields_of(sampler).get("_num_samples")
    return (
        package_of(sampler) == "torch" and type(sampler).__name__ in REPEATING_SAMPLERS and draws_some in (None, False)
    )


def has_own_generator(parts: list[Any]) -> bool:
    held = [value for part in parts for value in fields_of(part).values()]
    held += [inner for value in held for inner in itertools.islice(fields_of(value).values(), MOST_FIELDS)]
    reached = (name in GENERATORS or type(value).__name__ in GENERATORS for _, name, value in names_reached(parts))
    return any(type(value).__name__ in GENERATORS for value in held) or any(reached)


def describe_epoch(record: Loader, loader: Any) -> None:
    """Compares a DataLoader with the one of the epoch before."""
    if record.fields.get("changed"):
        return
    dataset = own_dataset(loader)
    parts = [dataset, fields_of(loader).get("collate_fn"), *(part for part, _ in parts_of(dataset))]
    before, record.state = record.state, {(-1, "dataset"): id(dataset), **state_of(parts)}
    last, record.last_used = record.last_used, weakref.ref(loader)
    if last is None:
        describe(record, versions=versions(), binding=binding())
        return
    changed = next((key[1] for key, value in record.state.items() if before.get(key) != value), "")
    describe(record, changed=changed, remade=last() is not loader)
    if changed or "repeats" not in record.fields:
        describe(record, repeats=not changed and draws_same_indices(loader) and not has_own_generator(parts))


def random_state() -> list[object]:
    """That of the global generators of Python, NumPy and PyTorch."""
    state: list[object] = []
    if own := fields_of(sys.modules.get("random")).get("_inst"):
        state.append(own.getstate())
    if own := fields_of(sys.modules.get("numpy.random.mtrand")).get("_rand"):
        state += [bytes(part) if name == "key" else part for name, part in own.get_state(legacy=False)["state"].items()]
    torch = sys.modules["torch._C"]
    with torch.DisableTorchFunction():
        state.append(torch.default_generator.get_state().tolist())
    return state


def before_first_fetch(loader: int) -> None:
    checks = draw_checks.get((os.getpid(), loader), 0)
    remember(draw_checks, (os.getpid(), loader), checks + 1)
    state_before_fetch[:] = random_state() if checks < MOST_DRAW_CHECKS else []


def after_first_fetch(loader: int) -> None:
    if state_before_fetch:
        emit(emit_randomness, loader=loader, draws=random_state() != state_before_fetch)
    state_before_fetch.clear()
