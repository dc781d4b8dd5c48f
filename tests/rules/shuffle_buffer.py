from harness import Job, case, near_miss
from streams import DATASETS, look_up, parquet


def shuffled(rows):
    stream = parquet(10, 100).map(look_up).shuffle(buffer_size=rows, max_buffer_input_shards=1)
    return Job(stream, {"num_workers": 1}, batches=9, step_s=0.03)


@case("Lower .shuffle(buffer_size=800)", within=None, **DATASETS)
def large_buffer(fixed):
    return shuffled(30 if fixed else 800)


@near_miss(**DATASETS)
def small_buffer(_):
    return shuffled(30)
