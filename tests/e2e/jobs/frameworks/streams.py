"""Each known trap of `datasets`, followed by the same loader with the advice taken."""

import io
import itertools
import time

import datasets
import numpy
import PIL.Image
import pyarrow
import pyarrow.parquet
from clock import train
from torch.utils.data import DataLoader

kept = []


def parquet(name, files, rows, group=None, columns=1):
    table = pyarrow.table({f"c{column}": numpy.arange(rows) for column in range(columns)})
    for number in range(files):
        pyarrow.parquet.write_table(table, f"{name}-{number}.parquet", row_group_size=group)
    return datasets.load_dataset("parquet", data_files=f"{name}-*.parquet", split="train", streaming=True)


def case(name, dataset, workers=1, batch_size=8, **options):
    kept.append(dataset)
    train(name, DataLoader(dataset, batch_size, num_workers=workers), **options)


def look_up(row):
    time.sleep(0.006)
    return row


def tag(row):
    time.sleep(0.002)
    return row


ending = parquet("ending", 2, 16)
case("sleep", ending.shuffle(buffer_size=4))
case("sleep, unmerged", ending.shuffle(buffer_size=4, max_buffer_input_shards=1))
datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0
case("sleep, off", ending.shuffle(buffer_size=4))

one = parquet("one", 1, 384, group=96)
case("one shard", one.map(look_up), 4)
case("one shard, resharded", one.reshard().map(look_up), 4)
eight = parquet("eight", 8, 48)
case("merged", eight.shuffle(buffer_size=4).map(look_up), 4)
case("merged, less", eight.shuffle(buffer_size=4, max_buffer_input_shards=2).map(look_up), 4)

tagged = parquet("long", 10, 100).map(tag)
case("buffer", tagged.shuffle(buffer_size=800, max_buffer_input_shards=1), limit=10, step=0.03)
case("buffer, smaller", tagged.shuffle(buffer_size=40, max_buffer_input_shards=1), limit=10, step=0.03)
case("skip", tagged.skip(810), limit=10, step=0.03)
case("skip, no workers", tagged.skip(810), 0, limit=10)
for _ in itertools.islice(tagged, 810):
    state = tagged.state_dict()
tagged.load_state_dict(state)
case("skip, resumed", tagged, limit=10, step=0.03)

for workers in (0, 1):
    case(f"maps, {workers} workers", eight.map(look_up).map(tag).filter(bool), workers, limit=32)

wide = parquet("wide", 4, 1024, columns=8)
case("rows", wide.with_format("torch"), batch_size=256)
case("rows, batched", wide.with_format("numpy").batch(256), batch_size=None)
case("shuffled rows", wide.shuffle(buffer_size=100), batch_size=256)
case("shuffled rows, batched", wide.batch(256).shuffle(buffer_size=4), batch_size=None)
table = datasets.Dataset.from_dict({"tokens": numpy.zeros((512, 8192), "int32")})
train("table", DataLoader(table, 32, num_workers=1, collate_fn=len))
train("table, numpy", DataLoader(table.with_format("numpy"), 32, num_workers=1, collate_fn=len))
lists = datasets.Dataset.from_dict({"tokens": numpy.zeros((64, 256), "int32")})
case("lists", lists)
case("lists, numpy", lists.with_format("numpy"))

picture = io.BytesIO()
PIL.Image.effect_noise((1400, 1400), 40).save(picture, "PNG")
pictures = datasets.Dataset.from_dict({"image": [{"bytes": picture.getvalue()}] * 4, "label": range(4)})
pictures = datasets.concatenate_datasets([pictures.cast_column("image", datasets.Image())] * 32)
for name, dataset in {
    "decoding": pictures,
    "decoding, dropped": pictures.select_columns("label"),
    "decoding, off": pictures.cast_column("image", datasets.Image(decode=False)),
}.items():
    train(name, DataLoader(dataset, 8, num_workers=1, collate_fn=len))
