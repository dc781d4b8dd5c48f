import numpy as np
from harness import case, job, near_miss


@case("torch.from_numpy(np.stack(arrays))", before_3_12=True)
def list_of_arrays(fixed):
    import torch

    def collate(samples):
        return torch.from_numpy(np.stack(samples)) if fixed else torch.tensor([sample for sample in samples])

    return job(lambda index: np.full((3, 160, 160), index, np.float32), collate_fn=collate)


@case("keep each sample an array")
def list_of_numbers(fixed):
    rows = np.random.default_rng(0).random((600, 256)).tolist()
    ready = np.array(rows, np.float32)
    return job(lambda _: ready if fixed else np.array(rows, np.float32))


@near_miss()
def slow_work_on_the_same_line(_):
    return job(lambda _: np.array([sum(range(300000))]))
