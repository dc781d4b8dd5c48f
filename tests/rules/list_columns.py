import numpy as np
from harness import Job, case, near_miss
from streams import DATASETS


def table(width):
    import datasets

    return datasets.Dataset.from_dict({"tokens": np.arange(64 * width).reshape(64, width)})


@case("comes as one tensor with the batch first", **DATASETS)
def tokens(fixed):
    import torch

    def first_row(batch):
        return batch["tokens"][0] if fixed else torch.stack(batch["tokens"])[:, 0]

    return Job(table(256).with_format("numpy") if fixed else table(256), {"num_workers": 1}, prepare=first_row)


@near_miss(**DATASETS)
def short_lists(_):
    return Job(table(2), {"num_workers": 1})
