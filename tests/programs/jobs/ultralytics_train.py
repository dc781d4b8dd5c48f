"""ultralytics trains a detector from its yaml file, with mosaics, validation and checkpoints."""

import os
from pathlib import Path

import clock
import numpy
import peaks
import planted
from PIL import Image
from ultralytics import YOLO, settings
from ultralytics.data.build import InfiniteDataLoader
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.utils import USER_CONFIG_DIR

SIDE = 64


def make_dataset(root):
    random = numpy.random.default_rng(0)
    for split, count in (("train", 16), ("val", 16)):
        for kind in ("images", "labels"):
            (root / kind / split).mkdir(parents=True)
        for index in range(count):
            pixels = random.integers(0, 128, (SIDE, SIDE, 3), dtype=numpy.uint8)
            pixels[16:48, 16:48, index % 2] = 255
            Image.fromarray(pixels).save(root / "images" / split / f"{index}.jpg")
            (root / "labels" / split / f"{index}.txt").write_text(f"{index % 2} 0.5 0.5 0.5 0.5\n")
    (root / "data.yaml").write_text(f"path: {root}\ntrain: images/train\nval: images/val\nnames: [red, green]\n")
    return root / "data.yaml"


class Trainer(DetectionTrainer):
    def build_dataset(self, img_path, mode="train", batch=None):
        dataset = super().build_dataset(img_path, mode, batch)
        if mode == "train":  # longer than a step on a busy machine; all of validation is prefetched
            dataset.transforms.append(lambda sample: planted.look_up(sample, seconds=0.5))
        return dataset


def use_workers(trainer):
    trainer.args.workers = 1  # on a CPU, ultralytics has overruled the option


def name_of(loader):
    return "train" if loader.dataset.augment else "validation"


clock.time_epochs(InfiniteDataLoader, name_of)
clock.time_as_waiting(InfiniteDataLoader, name_of, "_get_iterator", "__del__")
settings.update(sync=False)
(USER_CONFIG_DIR / "Arial.ttf").touch()  # it downloads a font that it lacks, even offline; nothing is drawn
model = YOLO("yolo11n.yaml")
model.add_callback("on_pretrain_routine_start", use_workers)
model.add_callback("on_train_batch_end", lambda trainer: print("\nloss", trainer.loss.item(), flush=True))
model.add_callback("on_train_end", lambda _: peaks.record_living())
model.train(
    trainer=Trainer,
    data=make_dataset(Path("shapes").resolve()),
    project=os.path.abspath("runs"),
    epochs=2,
    batch=4,
    imgsz=SIDE,
    device="cpu",
    seed=0,
    amp=False,
    plots=False,
    pretrained=False,
)
