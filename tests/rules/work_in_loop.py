import time

import numpy as np
from harness import Job, Samples, case, near_miss


def in_loop_or_collate(sample, prepare, fixed):
    options = {"collate_fn": prepare if fixed else list}
    return Job(Samples(lambda _: sample), options, prepare=None if fixed else prepare, step_s=0.02)


@case("move it into the dataset or collate_fn", imports=["torchvision"])
def transforms_of_torchvision(fixed):
    from PIL import Image
    from torchvision import transforms

    steps = transforms.Compose([transforms.Resize(800), transforms.CenterCrop(64)])
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8))
    return in_loop_or_collate(picture, lambda pictures: np.stack([steps(each) for each in pictures]), fixed)


def heat_maps(centres):
    rows, columns = np.mgrid[:46, :46]
    maps = np.zeros((46, 46))
    for x, y in np.concatenate(centres):
        maps = np.maximum(maps, np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 4))
    return maps


@case("move it into the dataset or collate_fn")
def targets_in_numpy(fixed):
    return in_loop_or_collate(np.random.default_rng(0).uniform(0, 46, (160, 2)), heat_maps, fixed)


@near_miss()
def a_metric_after_the_model(_):
    def step(centres):
        time.sleep(0.2)
        return heat_maps(centres * 3)

    return Job(Samples(lambda _: np.ones((160, 2)), 64), {"collate_fn": list}, prepare=step, step_s=0)
