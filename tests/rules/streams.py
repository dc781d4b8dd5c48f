"""What the cases of the rules for `datasets` share."""

import time

import numpy as np

DATASETS = {"imports": ["datasets", "datasets.packaged_modules.parquet.parquet"]}


def parquet(files, rows, group=None, columns=1, sleeps=False):
    import datasets
    import pyarrow.parquet

    if not sleeps:
        datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0
    for number in range(files):
        table = pyarrow.table({f"c{column}": np.arange(rows) + number * rows for column in range(columns)})
        pyarrow.parquet.write_table(table, f"{number}.parquet", row_group_size=group)
    return datasets.load_dataset("parquet", data_files="*.parquet", split="train", streaming=True, cache_dir="cache")


def look_up(row):
    time.sleep(0.002)
    return row
