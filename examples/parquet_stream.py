"""Streams 200 small parquet files with Hugging Face `datasets`, shuffled, through eight workers.

cProfile shows this job in `select.poll`, and the reads get the blame. The trace shows what the workers really do.
It needs `datasets`, and makes its own files. The argument is the number of rows to take.
"""

from __future__ import annotations

import sys
import tempfile

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from torch.utils.data import DataLoader


def write_files(folder: str) -> None:
    random = np.random.default_rng(0)
    for number in range(200):
        pq.write_table(pa.table({f"c{n}": random.random(5000) for n in range(28)}), f"{folder}/{number}.parquet")


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_files(folder)
        stream = datasets.load_dataset("parquet", data_files=f"{folder}/*.parquet", streaming=True, cache_dir=folder)
        shuffled = stream["train"].shuffle(seed=0, buffer_size=5000).take(rows)
        seen = sum(len(batch["c0"]) for batch in DataLoader(shuffled, batch_size=128, num_workers=8))
    print(f"{seen} rows")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
