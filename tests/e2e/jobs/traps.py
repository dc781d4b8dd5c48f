"""traps.py WAY [--fixed]: a job with one trap. --fixed does what the report advises, and nothing else.

A way is a function without parameters, and its name begins with its trap's. Its files go into the current folder.
"""

import copy
import io
import sys
import tarfile
import time
import warnings
import zipfile
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader

FIXED = "--fixed" in sys.argv
STEP_S = 0.01
random = np.random.default_rng(0)
warnings.simplefilter("ignore")


@dataclass
class Job:
    get: object
    samples: int = 320
    batch_size: int = 8
    collate: object = None
    prepare: object = None
    restarts: bool = False
    workers: int = 2

    def __len__(self):
        return self.samples

    def __getitem__(self, index):
        return self.get(index)


def photos(size=(2400, 1800)):
    picture = Image.fromarray(random.integers(0, 256, (30, 40, 3), dtype=np.uint8)).resize(size, Image.BICUBIC)
    whole = io.BytesIO()
    picture.save(whole, "JPEG")
    for index in range(96):
        with open(f"{index}.jpg", "wb") as file:
            file.write(whole.getvalue())


def over_read_pillow():
    def get(index):
        image = Image.open(f"{index}.jpg")
        if FIXED:
            image.draft("RGB", (224, 224))
        return np.array(image.convert("RGB").resize((224, 224)))

    photos()
    return Job(get, 96, 4)


def over_read_opencv():
    import cv2

    def get(index):
        image = cv2.imread(f"{index}.jpg", cv2.IMREAD_REDUCED_COLOR_4 if FIXED else cv2.IMREAD_COLOR)
        return cv2.resize(image, (224, 224))

    photos()
    return Job(get, 96, 4)


def over_read_torchvision():
    from torchvision.io import decode_image
    from torchvision.transforms.functional import resize

    photos((320, 240) if FIXED else (1600, 1200))
    return Job(lambda index: resize(decode_image(f"{index}.jpg"), [224, 224]), 96, 4)


def over_read_numpy():
    def get(index):
        whole = np.load("signal.npy", mmap_mode="r" if FIXED else None)
        return np.array(whole[index * 1000 : index * 1000 + 16000])

    np.save("signal.npy", random.random(10_000_000, np.float32))
    return Job(get)


def kept_if_fixed(opener):
    kept = []

    def opened():
        if not kept or not FIXED:
            kept[:] = [opener()]
        return kept[0]

    return opened


def reopened_zip():
    with zipfile.ZipFile("all.zip", "w") as archive:
        for index in range(3000):
            archive.writestr(str(index), bytes(2000))
    opened = kept_if_fixed(lambda: zipfile.ZipFile("all.zip"))
    return Job(lambda index: np.frombuffer(opened().read(str(index)), np.uint8).copy())


def reopened_tar():
    with tarfile.open("all.tar", "w") as archive:
        for index in range(320):
            member = tarfile.TarInfo(str(index))
            member.size = 2000
            archive.addfile(member, io.BytesIO(bytes(2000)))
    opened = kept_if_fixed(lambda: tarfile.open("all.tar"))
    return Job(lambda index: np.frombuffer(opened().extractfile(str(index)).read(), np.uint8).copy())


def columns(rows):
    return {f"column{number}": random.random(rows) for number in range(12)}


def row_access_pandas():
    import pandas as pd

    table = pd.DataFrame(columns(5120))
    values = table[["column1", "column2"]].to_numpy()

    def get(index):
        return values[index] if FIXED else table.loc[index, ["column1", "column2"]].to_numpy()

    return Job(get, len(table), 128)


def row_access_polars():
    import polars as pl

    table = pl.DataFrame(columns(20480))
    values = table.to_numpy()

    def get(index):
        return values[index] if FIXED else np.array([table[index, name] for name in table.columns])

    return Job(get, len(table), 512, workers=0)  # its threads do not survive a fork


def slow_conversion_torch():
    def collate(samples):
        if FIXED:
            return torch.from_numpy(np.stack(samples))
        return torch.tensor(samples)

    return Job(lambda index: np.full((3, 160, 160), index, np.float32), collate=collate)


def slow_conversion_numpy():
    rows = random.random((600, 256)).tolist()
    ready = np.array(rows, np.float32)

    def get(_):
        if FIXED:
            return ready
        return np.array(rows, np.float32)

    return Job(get)


def copying_deepcopy():
    record = {"volume": torch.rand(200, 200, 200), "name": "one"}

    def get(index):
        sample = copy.copy(record) if FIXED else copy.deepcopy(record)
        return sample["volume"][index % 100, :24, :24].clone()

    return Job(get)


def copying_numpy():
    volume = random.integers(0, 4000, (220, 220, 220), dtype=np.int16)

    def get(index):
        if FIXED:
            return volume[index % 100, :64, :64] / np.float32(4000)
        scaled = volume / np.float32(4000)
        return scaled[index % 100, :64, :64].copy()

    return Job(get, 160, 4)


def view_storage_frames():
    video = np.ones((200, 3, 160, 160), np.uint8)

    def get(_):
        frames = torch.from_numpy(video)[::50]
        return frames.clone() if FIXED else frames

    return Job(get, 160, 4, collate=list)


def view_storage_graph():
    from torch_geometric.data import Data

    features = np.ones((60000, 128), np.float32)

    def get(index):
        nodes = torch.from_numpy(features)[index : index + 64]
        return Data(x=nodes.clone() if FIXED else nodes)

    return Job(get, 80, 2, collate=list)


def new_iterator_workers():
    return Job(lambda index: np.zeros(100), 60000, 64, restarts=not FIXED)


def new_iterator_sampler():
    return Job(lambda index: index, 1_000_000, 64, restarts=not FIXED, workers=0)


def in_loop_or_collate(sample, prepare):
    return Job(lambda _: sample, 240, collate=prepare if FIXED else list, prepare=None if FIXED else prepare)


def work_in_loop_torchvision():
    from torchvision import transforms

    steps = transforms.Compose([transforms.Resize(400), transforms.ColorJitter(0.2, 0.2), transforms.CenterCrop(64)])
    picture = Image.fromarray(random.integers(0, 256, (60, 80, 3), dtype=np.uint8))
    return in_loop_or_collate(picture, lambda pictures: np.stack([steps(each) for each in pictures]))


def work_in_loop_scipy():
    from scipy import signal

    def prepare(clips):
        return np.stack([signal.resample_poly(clip, 1600, 441)[::100] for clip in clips])

    return in_loop_or_collate(random.random(30000, np.float32), prepare)


def train(job):
    loader = DataLoader(job, job.batch_size, shuffle=True, num_workers=job.workers, collate_fn=job.collate)
    batches = None if job.restarts else iter(loader)
    for _ in range(min(len(loader), 40)):
        batch = next(iter(loader)) if job.restarts else next(batches)
        if job.prepare:
            batch = job.prepare(batch)
        time.sleep(STEP_S)
        del batch


train(globals()[sys.argv[1]]())
