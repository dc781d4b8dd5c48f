"""Parquet streamed through s3fs from the endpoint given, then from a local copy."""

import sys

import datasets
import numpy
import pyarrow
import pyarrow.parquet
import s3fs
from clock import train
from torch.utils.data import DataLoader

direct, delayed = ({"key": "test", "secret": "test", "endpoint_url": url} for url in sys.argv[1:])
store = s3fs.S3FileSystem(**direct)
store.mkdir("corpus")
for number in range(8):
    with store.open(f"corpus/{number}.parquet", "wb") as file:
        pyarrow.parquet.write_table(pyarrow.table({"x": numpy.arange(64)}), file, row_group_size=16)

stream = datasets.load_dataset(
    "parquet", data_files="s3://corpus/*.parquet", split="train", streaming=True, storage_options=delayed
)
train("streamed", DataLoader(stream, 64, num_workers=1))
train("streamed, no workers", DataLoader(stream, 64))
store.get("corpus/*.parquet", "copy/")
copy = datasets.load_dataset("parquet", data_files="copy/*.parquet", split="train", streaming=True)
train("copied", DataLoader(copy, 64, num_workers=1))
