"""Loops that use no library: plain.py SHAPE. Each prints its own clock. Data takes 15 ms and a step 5."""

import json
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

STEPS = 200
waited = 0.0


def read():
    time.sleep(0.015)


def step(batch=None):
    time.sleep(0.005)


def rows():
    for row in range(STEPS):
        read()
        yield row


class Rows:
    def __next__(self):
        read()


def get_batch():
    read()


def through_queue():
    batches = queue.Queue(2)
    threading.Thread(target=lambda: [batches.put(row) for row in rows()], daemon=True).start()
    for _ in range(STEPS):
        yield batches.get()


def through_futures():
    with ThreadPoolExecutor(1) as pool:
        for _ in range(STEPS):
            yield pool.submit(read).result()


def through_thread_pool():
    with ThreadPool(2) as pool:
        yield from pool.imap(lambda _: [read(), read()], range(STEPS))


def by_for(batches):
    global waited
    asked = time.monotonic()
    for _ in batches:
        waited += time.monotonic() - asked
        step()
        asked = time.monotonic()


def by_next(batches):
    global waited
    for _ in range(STEPS):
        asked = time.monotonic()
        next(batches)
        waited += time.monotonic() - asked
        step()


def within_step(batches):
    for _ in range(STEPS):
        step(next(batches))


def within_other_call(batches):
    for _ in range(STEPS):
        max(0, 1, 2, bool(next(batches)))
        step()


def by_long_for(batches):
    """Its jump past the body needs a prefix."""
    source = "for _ in batches:\n" + "    step.__name__\n" * 150 + "    step()"
    exec(compile(source, __file__, "exec"), None, {"batches": batches})


def by_call():
    global waited
    for _ in range(STEPS):
        asked = time.monotonic()
        get_batch()
        waited += time.monotonic() - asked
        step()


def without_data():
    for _ in range(3 * STEPS):
        step()


SHAPES = {
    "generator": lambda: by_for(rows()),
    "next": lambda: by_next(Rows()),
    "native for": lambda: by_for(map(time.sleep, [0.015] * STEPS)),
    "native next": lambda: by_next(map(time.sleep, [0.015] * STEPS)),
    "within step": lambda: within_step(map(time.sleep, [0.015] * STEPS)),
    "within other call": lambda: within_other_call(map(time.sleep, [0.015] * STEPS)),
    "long for": lambda: by_long_for(map(time.sleep, [0.015] * STEPS)),
    "queue": lambda: by_for(through_queue()),
    "futures": lambda: by_for(through_futures()),
    "thread pool": lambda: by_for(through_thread_pool()),
    "function": by_call,
    "no data": without_data,
}
began = time.monotonic()
SHAPES[sys.argv[1]]()
print("clock", json.dumps({"name": "loop", "wait": waited, "wall": time.monotonic() - began}))
