"""Once imported, clocks the loops of Lightning's Trainer, which take their batches from a fetcher."""

import functools
import time

import clock
from lightning.pytorch import Trainer, loops
from lightning.pytorch.loops.fetchers import _PrefetchDataFetcher as Fetcher


def noting_start(iterate):
    @functools.wraps(iterate)
    def start_epoch(fetcher):
        fetcher.epoch_start = time.monotonic()
        return iterate(fetcher)

    return start_epoch


def noting_end(run):
    """Lightning counts batches, so no iterator tells that the epoch is over."""

    @functools.wraps(run)
    def run_epoch(loop, fetcher):
        run(loop, fetcher)
        clock.record(clock.TRAINING, fetcher.epoch_start)

    return run_epoch


Fetcher.__iter__ = noting_start(Fetcher.__iter__)
loops._TrainingEpochLoop.run = noting_end(loops._TrainingEpochLoop.run)
clock.time_calls(clock.WAITING, Fetcher, "__iter__", "__next__", "teardown")
clock.time_calls(clock.TRAINING, loops._EvaluationLoop, "run")
clock.time_calls(clock.TRAINING, loops._PredictionLoop, "run")
clock.time_calls(clock.TRAINING, Trainer, "save_checkpoint")
