"""mixed.py SEED: a training program of generators, threads, pools, wrappers and evaluations, put together by the seed.

It prints its parts, and its own clock of the training thread's waits.
"""

import collections
import json
import queue
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

import torch
from torch.utils.data import DataLoader

dice = random.Random(int(sys.argv[1]))
BATCHES, EPOCHS = 30, 2
FETCH_S, STEP_S = dice.choice([(0.002, 0.03), (0.04, 0.015), (0.03, 0.015)])
model = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
clock = {"wait": 0.0, "wall": 0.0}


def load(index):
    time.sleep(FETCH_S)
    return torch.ones(4)


class Rows:
    def __len__(self):
        return BATCHES

    def __getitem__(self, index):
        return load(index)


def through_pool(submit, take):
    ahead = collections.deque(submit(index) for index in range(3))
    for index in range(3, BATCHES + 3):
        batch = take(ahead.popleft())
        if index < BATCHES:
            ahead.append(submit(index))
        yield batch


def from_executor():
    with ThreadPoolExecutor(2) as pool:
        yield from through_pool(lambda index: pool.submit(load, index), lambda future: future.result())


def from_thread_pool():
    with ThreadPool(2) as pool:
        yield from through_pool(lambda index: pool.apply_async(load, (index,)), lambda result: result.get())


def augmented(batches):
    for batch in batches:
        time.sleep(0.004)
        yield batch


def prefetched(batches):
    channel = queue.Queue(2)

    def produce():
        for batch in batches:
            channel.put(batch)
        channel.put(None)

    threading.Thread(target=produce).start()
    while (batch := channel.get()) is not None:
        yield batch


def step(batch):
    model(batch).sum().backward()
    optimizer.step()
    time.sleep(STEP_S)


def steps_in_loop(batches):
    began = asked = time.monotonic()
    for batch in batches:
        clock["wait"] += time.monotonic() - asked
        step(batch)
        asked = time.monotonic()
    clock["wait"] += time.monotonic() - asked
    clock["wall"] += time.monotonic() - began


def steps_in_generator(batches):
    def steps():
        asked = time.monotonic()
        for batch in batches:
            clock["wait"] += time.monotonic() - asked
            step(batch)
            yield
            asked = time.monotonic()

    began = time.monotonic()
    for _ in steps():
        time.sleep(0.002)
    clock["wall"] += time.monotonic() - began


def evaluate():
    began = asked = time.monotonic()
    with torch.no_grad():
        for batch in validation:
            clock["wait"] += time.monotonic() - asked
            model(batch)
            time.sleep(STEP_S)
            asked = time.monotonic()
    clock["wall"] += time.monotonic() - began


def log():
    while True:
        time.sleep(0.3)
        print("log", file=sys.stderr)


def train():
    for _ in range(EPOCHS):
        steps(wrap(source()))
        if evaluates:
            evaluate()


loaders = {workers: DataLoader(Rows(), None, num_workers=workers) for workers in (0, 2)}
validation = DataLoader(Rows(), None, sampler=range(8))
SOURCES = {
    "no workers": lambda: loaders[0],
    "workers": lambda: loaders[2],
    "executor": from_executor,
    "thread pool": from_thread_pool,
}
source_name = list(SOURCES)[int(sys.argv[1]) % len(SOURCES)]
source, has_loader = SOURCES[source_name], source_name.endswith("workers")
wrap = dice.choice([lambda batches: batches, augmented, prefetched] if has_loader else [lambda batches: batches])
steps = dice.choice([steps_in_loop, steps_in_generator])
evaluates, logs = has_loader and dice.random() < 0.5, dice.random() < 0.5
in_thread = has_loader and wrap is not prefetched and dice.random() < 0.3
if logs:
    threading.Thread(target=log, daemon=True).start()
if in_thread:
    trainer = threading.Thread(target=train)
    trainer.start()
    trainer.join()
else:
    train()
parts = [source_name, wrap.__name__, steps.__name__, f"{FETCH_S=} {evaluates=} {logs=} {in_thread=}"]
print("clock", json.dumps({"name": "loop", "parts": parts, **clock}))
