"""Three process pools, one after the other, and no loader."""

import concurrent.futures
import multiprocessing
import time

import datasets


def tokenize(row):
    time.sleep(0.02)
    return row


def resize(_):
    time.sleep(0.1)


def convert(_):
    time.sleep(0.1)


datasets.Dataset.from_dict({"x": range(160)}).map(tokenize, num_proc=2)
with multiprocessing.Pool(3) as pool:
    pool.map(resize, range(36))
with concurrent.futures.ProcessPoolExecutor(4) as pool:
    list(pool.map(convert, range(48)))
