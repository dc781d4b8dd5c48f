from harness import Job, case, near_miss
from streams import DATASETS, look_up, parquet

FOUR_WORKERS = {"options": {"num_workers": 4}, "batches": 99, "step_s": 0.002}


@case("call .reshard()", within=None, **DATASETS)
def one_file(fixed):
    stream = parquet(1, 768, group=192)
    return Job((stream.reshard() if fixed else stream).map(look_up), **FOUR_WORKERS)


@case("8 shards into 1: pass it max_buffer_input_shards=2", within=None, **DATASETS)
def merged_by_shuffle(fixed):
    options = {"max_buffer_input_shards": 2} if fixed else {}
    return Job(parquet(8, 96).shuffle(buffer_size=4, **options).map(look_up), **FOUR_WORKERS)


@near_miss(**DATASETS)
def a_file_for_each(_):
    return Job(parquet(4, 96).map(look_up), **FOUR_WORKERS)
