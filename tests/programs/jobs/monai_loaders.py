"""MONAI's datasets, transforms and UNet, fed by worker processes, by a buffering thread, and by thread workers."""

import clock
import monai
import numpy
import peaks  # noqa: F401
import planted
import torch
from monai import data, transforms

KEYS = ("image", "label")


def make_volumes(count):
    random = numpy.random.RandomState(0)
    files = [{key: f"{key}{index}.npy" for key in KEYS} for index in range(count)]
    for pair in files:
        volumes = data.create_test_image_3d(24, 24, 24, rad_max=6, rad_min=2, num_seg_classes=1, random_state=random)
        for key, volume in zip(KEYS, volumes):
            numpy.save(pair[key], volume.astype(numpy.float32))
    return files


def steps(*last):
    loading = transforms.LoadImaged(KEYS, ensure_channel_first=True)
    slow = transforms.Lambdad("image", planted.look_up_slowly)  # last, where CacheDataset does not keep its result
    return transforms.Compose([loading, transforms.ScaleIntensityd("image"), *last, slow])


def augmenting():
    return steps(transforms.RandSpatialCropd(KEYS, 16), transforms.RandFlipd(KEYS, 0.5))


def train(name, loader):
    for _ in range(2):
        with clock.Epoch(name) as epoch:
            for batch in loader:
                with epoch.step:
                    loss = dice(model(batch["image"]), batch["label"])
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
                    planted.use_device()
                    print(name, "loss", loss.item(), flush=True)


monai.utils.set_determinism(0)
files = make_volumes(12)
model = monai.networks.nets.UNet(3, 1, 1, channels=(2, 4), strides=(2,))
dice = monai.losses.DiceLoss(sigmoid=True)
optimizer = torch.optim.SGD(model.parameters(), 0.1)

cached = data.CacheDataset(files, augmenting(), progress=False)
train("processes", data.DataLoader(cached, batch_size=2, shuffle=True, num_workers=2))
buffered = data.Dataset(files, augmenting())
train("buffer", data.ThreadDataLoader(buffered, batch_size=3, num_workers=0))
fixed = data.Dataset(files, steps(transforms.CenterSpatialCropd(KEYS, 16)))  # threads draw random numbers in any order
train("threads", data.ThreadDataLoader(fixed, batch_size=4, num_workers=2, use_thread_workers=True))
