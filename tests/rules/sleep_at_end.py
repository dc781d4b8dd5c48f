from harness import Job, case, near_miss
from streams import DATASETS, look_up, parquet


@case("SLEEP_TIME_ON_THREADS_SHUTDOWN = 0", **DATASETS)
def shuffled_parquet(fixed):
    return Job(parquet(2, 16, sleeps=not fixed).shuffle(seed=0, buffer_size=4), {"num_workers": 1})


@near_miss(**DATASETS)
def own_function_sleeps(_):
    return Job(parquet(1, 160).map(look_up), {"num_workers": 1})
