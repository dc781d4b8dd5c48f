import numpy as np
from harness import Job, case, near_miss
from streams import DATASETS, parquet


@case('.with_format("numpy").batch(256) and batch_size=None', **DATASETS)
def stream(fixed):
    rows = parquet(4, 1024, columns=8)
    return Job(
        rows.with_format("numpy").batch(256) if fixed else rows.with_format("torch"),
        {"num_workers": 1, "batch_size": None if fixed else 256},
    )


@case(".batch(256).shuffle(", within=None, **DATASETS)
def shuffled_stream(fixed):
    rows = parquet(4, 2048, columns=8)
    shuffled = rows.batch(256).shuffle(buffer_size=4) if fixed else rows.shuffle(buffer_size=100)
    return Job(
        shuffled,
        {
            "num_workers": 1,
            "batch_size": None if fixed else 256,
            **({"collate_fn": len} if fixed else {"collate_fn": lambda rows: len(rows[0])}),
        },
    )


@case('Use .with_format("numpy"), and keep only', **DATASETS)
def table(fixed):
    import datasets

    rows = datasets.Dataset.from_dict({"tokens": np.ones((512, 8192), "int32")})
    return Job(
        rows.with_format("numpy") if fixed else rows,
        {"num_workers": 1, "batch_size": 32, "collate_fn": lambda rows: len(rows[0]["tokens"])},
    )


@near_miss(**DATASETS)
def batches_already(_):
    return stream(True)
