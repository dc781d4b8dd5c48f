"""Measures `stalltrace tune` against separate, untraced reruns of each job under a sweep of settings.

Usage: tune.py [--for TIME] [JOB]...
The jobs run under this interpreter, which needs the frameworks. Each rerun is a new process, forked from one that has
imported only what that job imports: the state of the heap decides how many page faults a step on the CPU has.
"""

from __future__ import annotations

import argparse
import importlib
import json
import multiprocessing
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import tune_job
from tune_job import JOBS, LONG_EPOCH, Job, Options

HERE = Path(__file__).resolve().parent
STALLTRACE = str(Path(os.environ.get("STALLTRACE_BUILD", HERE.parents[1] / "build")) / "stalltrace")
CORES = len(os.sched_getaffinity(0))
WARM_UP_S, SWEEP_S, RERUN_S, TRACED_S = 0.4, 1.0, 2.0, 4
FINALISTS, FEWEST_ROUNDS, MOST_ROUNDS = 2, 3, 10
PRECISION = 0.025  # the standard error of a setting's time, as a share of it
FAR = 1.5  # a setting that takes this many times the best's time needs no more rounds
CLOSE = 0.1
NEAR_BEST_TARGET, STATED_TARGET = 0.9, 0.8
SAME_SPEED = 1.03  # reruns of one setting differ by this much
MODULES = {"plain": "torch", "timm": "timm.data", "transformers": "transformers.trainer"}  # or the framework's name
Json = dict[str, Any]


def stopwatch(period: int, seconds: float, report: Callable[[float], None]) -> Callable[[Callable[[], None]], None]:
    """Times whole periods of steps: epochs, or rounds in which each worker delivers once."""
    steps, first_step, first_at, began = -1, 0, 0.0, 0.0

    def on_step(wait_for_device: Callable[[], None]) -> None:
        nonlocal steps, first_step, first_at, began
        steps += 1
        began = began or time.perf_counter()
        if steps % period or not steps:
            return
        if not first_step and time.perf_counter() > began + WARM_UP_S:
            wait_for_device()
            first_step, first_at = steps, time.perf_counter()
        elif first_step and time.perf_counter() > first_at + seconds:
            wait_for_device()
            report((time.perf_counter() - first_at) / (steps - first_step))

    return on_step


def rerun(job: Job, options: Options, seconds: float) -> float:
    """The time per batch."""
    reading, writing = os.pipe()
    pid = os.fork()
    if not pid:
        os.setsid()
        errors = os.fdopen(os.dup(2), "w")
        for fd in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), fd)

        def report(batch_s: float) -> None:
            os.write(writing, str(batch_s).encode())
            signal.pause()

        period = job.batches if job.batches < LONG_EPOCH else 2 * max(options.get("num_workers", job.workers), 1)
        try:
            tune_job.train(job, options, stopwatch(period, seconds, report))
        finally:
            print(traceback.format_exc(), file=errors, flush=True)
            os.write(writing, b"nan")
            os._exit(1)
    batch_s = float(os.read(reading, 100))
    os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    os.close(reading)
    os.close(writing)
    return batch_s


def is_precise(times: list[float]) -> bool:
    return statistics.stdev(times) / len(times) ** 0.5 <= PRECISION * statistics.mean(times)


def median_times(job: Job, no_wait: Options, settings: list[Options]) -> list[float]:
    """Settings take turns until their times are precise. The least of several rough times is too low."""
    everything = [no_wait, *settings]
    times: list[list[float]] = [[] for _ in everything]
    due = list(range(len(everything)))
    for rounds in range(1, MOST_ROUNDS + 1):
        for each in due:
            times[each].append(rerun(job, everything[each], RERUN_S))
        if rounds >= FEWEST_ROUNDS:
            best_s = min(map(statistics.median, times[1:]))
            due = [each for each in due if statistics.median(times[each]) < FAR * best_s]
            if all(is_precise(times[each]) for each in due):
                break
    return list(map(statistics.median, times))


def sweep_of(job: Job) -> list[Options]:
    counts = sorted({0, 1, 2, 4, 8, 16, CORES})
    extra = {"persistent_workers": True} if job.batches < LONG_EPOCH else {}
    extra |= {"all_cpus": True} if job.data == "narrowed" else {}
    threads: list[Options] = [{}, {"trainer_threads": 1}]
    return [{"num_workers": count, **(extra if count else {}), **each} for count in counts for each in threads]


def changes_in(result: Json) -> Options:
    own, best = result["baseline"]["settings"], result["best"]["settings"]
    changes = {name: value for name, value in best.items() if value != own[name] and value is not None}
    if changes.get("prefetch_factor") == 2:
        del changes["prefetch_factor"]
    return changes


def output_of(*command: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(["sh", "-c", *command], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def what_if(name: str, options: Options) -> float | None:
    """The time per batch that a trace of the job as it is predicts for these options."""
    script = '"$0" run -o trace -- "$@" >&2 && "$0" report --json trace'
    report = json.loads(output_of(script, STALLTRACE, sys.executable, "-B", tune_job.__file__, name, str(TRACED_S)))
    loader = max(report["loaders"], key=lambda each: each["batches"])
    rows = [row for row in loader["what_if"] if options.items() <= row.items() and row["in_order"]]
    return rows[0]["loop_s"] / loader["batches"] if rows else None


def measure(name: str, budget: str) -> dict[str, bool | None]:
    job = JOBS[name]
    command = [STALLTRACE, "tune", "--json", "--for", budget, "--", sys.executable, "-B", tune_job.__file__, name]
    importlib.import_module(MODULES.get(job.framework, job.framework))
    swept = sorted(((rerun(job, each, SWEEP_S), each) for each in sweep_of(job)), key=lambda pair: pair[0])
    result = json.loads(output_of('"$0" "$@"', *command))  # just before its reruns, since the machine's speed drifts
    advised = changes_in(result)
    no_wait = {"no_wait": True, "trainer_threads": result["ceiling"]["settings"]["trainer_threads"]}
    finalists = {json.dumps(each, sort_keys=True): each for each in ({}, advised, *(s for _, s in swept[:FINALISTS]))}
    ceiling_s, *medians = median_times(job, no_wait, list(finalists.values()))
    own_s, advised_s = medians[0], medians[list(finalists.values()).index(advised)]
    only_workers = ((s, each) for s, each in swept if each.keys() <= {"num_workers", "persistent_workers"})
    other_s, other = next((s, each) for s, each in only_workers if each["num_workers"] != job.workers)
    predicted_s = what_if(name, other)
    errors = [result["best"]["batch_s"] / advised_s - 1, result["ceiling"]["batch_s"] / ceiling_s - 1]
    what_if_error = predicted_s and predicted_s / other_s - 1
    times = [f"{1000 * each:.1f}" for each in (own_s, advised_s, min(medians))]
    shown = [f"{each:+.0%}" if each is not None else "none" for each in (*errors, what_if_error)]
    words = ", ".join(f"{option}={value}" for option, value in advised.items()) or result["answer"]
    print("|", " | ".join([name, job.step, words, *times, *shown, f"{result['tuning_s']:.0f}"]), "|", flush=True)
    return {
        "the advised setting is within 10% of the best": advised_s <= (1 + CLOSE) * min(medians),
        "it is no slower than the job as it was": advised_s <= SAME_SPEED * own_s,
        "its stated time is within 10%": abs(errors[0]) <= CLOSE,
        "the ceiling is within 10%": abs(errors[1]) <= CLOSE,
        "what-if's prediction is within 10%": None if what_if_error is None else abs(what_if_error) <= CLOSE,
    }


def measure_in_new_process(name: str, budget: str) -> dict[str, bool | None]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure_with_forked_workers, name, budget).result()


def measure_with_forked_workers(name: str, budget: str) -> dict[str, bool | None]:
    multiprocessing.set_start_method(None, force=True)  # a spawned process would spawn its loaders' workers too
    return measure(name, budget)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--for", dest="budget", default="90s")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    arguments = parser.parse_args()
    os.environ["HF_HUB_OFFLINE"] = "1"
    columns = "job|step|advice|as it was, ms|advised, ms|best, ms|stated time|ceiling|what-if|tuning, s".split("|")
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|", flush=True)
    results = [measure_in_new_process(name, arguments.budget) for name in arguments.jobs or JOBS]
    shares = []
    for claim in results[0]:
        known = [bool(each[claim]) for each in results if each[claim] is not None]
        print(f"{claim}: {sum(known)} of {len(known)}")
        shares.append(sum(known) / max(len(known), 1))
    return any(share < target for share, target in zip(shares, (NEAR_BEST_TARGET, 1, STATED_TARGET, STATED_TARGET)))


if __name__ == "__main__":
    sys.exit(main())
