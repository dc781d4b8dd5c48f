import copy

import numpy as np
from harness import case, job, near_miss


@case("Take the part that a sample uses first")
def deep_copy(fixed):
    import torch

    record = {"volume": torch.arange(200.0**3).reshape(200, 200, 200), "name": "one"}

    def get(index):
        return (record if fixed else copy.deepcopy(record))["volume"][index % 100, :24, :24].clone()

    return job(get, 160)


@case("Take the part that a sample uses first")
def converted_whole(fixed):
    volume = np.random.default_rng(0).integers(0, 4000, (220, 220, 220), np.int16)

    def get(index):
        if fixed:
            return volume[index % 100, :64, :64].astype(np.float32)
        return volume.astype(np.float32)[index % 100, :64, :64].copy()

    return job(get, 120, batch_size=4)


@near_miss()
def fresh_pages_for_other_work(_):
    waves = np.ones((4000, 64))
    return job(lambda _: np.fft.rfft(waves, axis=0).real[::40].copy(), 240)
