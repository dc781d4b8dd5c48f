"""Jobs with one trap each. A file beside this one has the cases of the rule of its name.

A case is a function that makes a job: with the fault, or with `fixed` after the printed fix and nothing else. Its files
go into the current folder. harness.py PLAN runs cases, each in a child, so that PyTorch is imported once for all.
"""

import importlib
import json
import os
import sys
import time
import traceback
import warnings
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
STEP_S = 0.01
CASES = {}


@dataclass
class Case:
    make: object
    says: str = None  # a part of the advice; None for a near miss, which must not have the trap
    never: str = None  # a pattern that no advice may match
    env: str = "cur"
    imports: tuple = ()
    within: float = 0  # the change of a batch's mean that the advice states; None if its samples may differ
    before_3_12: bool = False  # it is run on CPython 3.11 too

    @property
    def rule(self):
        return self.make.__module__


def case(says, **options):
    def register(make):
        CASES[f"{make.__module__}.{make.__name__}"] = Case(make, says, **options)
        return make

    return register


def near_miss(**options):
    return case(None, **options)


@dataclass
class Samples:
    get: object
    length: int = 240

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.get(index)


@dataclass
class Job:
    dataset: object
    options: dict = field(default_factory=dict)  # of its DataLoader
    epochs: int = 1
    batches: int = 30  # of an epoch, at the most
    before_epoch: object = None
    prepare: object = None
    through: object = None  # gives the batches of a loader
    step_s: float = STEP_S


def job(get, length=240, **options):
    return Job(Samples(get, length), options)


def on_first_use(make, fixed):
    """What `make` gives: made each time, or if fixed only once in each process."""
    kept = []

    def made():
        if not kept or not fixed:
            kept[:] = [make()]
        return kept[0]

    return made


def figures_of(batch):
    """The size and the mean of each array, which stand for a batch."""
    import numpy

    if isinstance(batch, dict):
        batch = list(batch.values())
    if isinstance(batch, (list, tuple)):
        return [figure for part in batch for figure in figures_of(part)]
    array = numpy.asarray(batch)
    return [array.size, float(array.ravel()[:: array.size // 1000 + 1].mean(dtype="float64"))]


def train(job, options):
    import itertools

    import torch

    options = {"batch_size": 8, "num_workers": 2, **job.options, **options}
    loader = torch.utils.data.DataLoader(job.dataset, **options)
    epochs = []
    for epoch in range(job.epochs):
        epochs.append([])
        if job.before_epoch:
            job.before_epoch(epoch)
        for batch in itertools.islice(job.through(loader) if job.through else loader, job.batches + 1):
            epochs[-1].append(figures_of(job.prepare(batch) if job.prepare else batch))
            time.sleep(job.step_s)
    return epochs


def load_cases():
    for file in sorted(HERE.glob("*.py")):
        if file.stem not in ("harness", "running") and not file.stem.startswith("test_"):
            importlib.import_module(file.stem)
    return CASES


def run_in_child(number, name, fixed, options):
    folder = Path(f"run{number}").resolve()
    folder.mkdir()
    if child := os.fork():
        os.waitpid(child, 0)
        return
    os.chdir(folder)
    try:
        result = {"epochs": train(CASES[name].make(fixed), options)}
    except BaseException:
        result = {"error": traceback.format_exc()}
    (folder / "result.json").write_text(json.dumps({"pid": os.getpid(), **result}))
    os._exit(0)


def main():
    warnings.simplefilter("ignore")
    plan = json.loads(sys.argv[1])
    load_cases()
    for module in sorted({"torch", *(module for name, _, _ in plan for module in CASES[name].imports)}):
        importlib.import_module(module)
    for number, run in enumerate(plan):
        run_in_child(number, *run)


if __name__ == "__main__":
    importlib.import_module("harness").main()
