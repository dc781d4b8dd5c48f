import collections
import itertools

from harness import Job, case, near_miss
from streams import DATASETS, look_up, parquet


@case("load_state_dict() of the stream", **DATASETS)
def without_workers(fixed):
    stream = parquet(10, 100).map(look_up)
    if fixed:
        collections.deque(itertools.islice(stream, 400), 0)
        stream.load_state_dict(stream.state_dict())
    return Job(stream if fixed else stream.skip(400), {"num_workers": 0}, batches=9)


@case("of torchdata's StatefulDataLoader", imports=[*DATASETS["imports"], "torchdata.stateful_dataloader"])
def with_a_worker(fixed):
    from torchdata.stateful_dataloader import StatefulDataLoader

    def resumed(_):
        loader = StatefulDataLoader(stream, 8, num_workers=1)
        loader.load_state_dict(state)
        return loader

    stream = parquet(10, 100).map(look_up)
    if fixed:
        earlier = StatefulDataLoader(stream, 8, num_workers=1)
        collections.deque(itertools.islice(earlier, 50), 0)
        state = earlier.state_dict()
        del earlier
    return Job(stream.skip(400), {"num_workers": 1}, batches=9, through=resumed if fixed else None, step_s=0.03)


@near_miss(**DATASETS)
def a_few_rows(_):
    return Job(parquet(1, 200).map(look_up).skip(16), {"num_workers": 0}, batches=9)
