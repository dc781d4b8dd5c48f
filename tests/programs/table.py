"""The programs of `make programs`. To add one, write a file in jobs/ that imports `peaks`, and give it a row."""

from dataclasses import dataclass


@dataclass
class Program:
    script: str
    env: str  # of tests/make-test-envs
    loaders: list  # those of one rank: the dataset's class, and the batches that the loop receives
    args: tuple = ()
    ranks: int = 1  # several write at once, so their lines are compared in any order
    prints: str = "loss"  # a word of its results, so that two empty outputs do not pass as equal
    varying: tuple = ()  # patterns for the times, rates and pids in its output

    def __str__(self):
        return "-".join((self.script.removesuffix(".py"), *self.args, self.env))


def on(envs, script, loaders, **fields):
    return [Program(script, env, loaders, **fields) for env in envs.split()]


FIT = [("ImageFolder", 2 * 6), ("Subset", 2 + 2 * 4)]  # two epochs; validation also has a sanity check
LOOPS = [*FIT, ("Subset", 3), ("Subset", 2), ("ImageFolder", 6), ("ImageFolder", 2 * 6)]
CLI = [("RandomDataset", 2 * 5), ("RandomDataset", 2 + 2 * 3)]
RANK = [("ImageFolder", 2 * 3), ("Subset", 2 + 2 * 2)]
PASS = ("ImageFolder", 6)

KINETO = (r"\d{4}-\d\d-\d\d [\d:.]+ \d+:\d+",)
TRAINER_TIMES = (r"(?<=_runtime': )[^,}]+", r"(?<=_per_second': )[^,}]+")
YOLO_TIMES = (
    r"\n.*% [━╸─]+ .*",
    r".* image access .*",
    r"[\d.]+(?= hours)",
    r"[\d.]+(?=ms )",
)  # bars come by the clock

PROGRAMS = [
    *on("cur py3.11", "lightning_loops.py", LOOPS + CLI, args=("cli",)),
    *on("py3.14", "lightning_loops.py", LOOPS),
    *on("cur py3.11", "lightning_ranks.py", [*RANK, ("Subset", 1)], args=("ddp",), ranks=2),
    *on("cur", "lightning_ranks.py", RANK, args=("ddp_fork",), ranks=2),
    *on("py3.11", "lightning_ranks.py", RANK, args=("ddp_spawn",), ranks=2),
    *on(
        "cur py3.11",
        "transformers_trainer.py",
        [("Texts", 2 * 6), ("Texts", 2 * 3), ("Texts", 2), ("Texts", 3)],
        varying=TRAINER_TIMES,
    ),
    *on("cur", "accelerate_loop.py", [("ImageFolder", 2 * 6 + 4), ("Subset", 2 * 4)]),
    *on("cur", "timm_loaders.py", [("ImageDataset", 2 * 6), ("ImageDataset", 3 * 4), ("ImageDataset", 3)]),
    *on("cur", "ultralytics_train.py", [("YOLODataset", 2 * 4), ("YOLODataset", 3 * 2)], varying=YOLO_TIMES),
    *on("cur", "monai_loaders.py", [("CacheDataset", 2 * 6), ("Dataset", 2 * 4), ("Dataset", 2 * 3)]),
    *on("cur", "pyg_loaders.py", [("range", 2 * 5), ("FakeDataset", 2 * 4)]),
    *on("cur py3.11 py3.14", "tools_observers.py", [("ImageFolder", 6 * 6)], prints="__getitem__", varying=KINETO),
    *on("cur py3.11 py3.14", "tools_copies.py", [PASS] * 5),
    *on("cur py3.11 py3.14", "tools_compile.py", [("Standardized", 6)] * 2 + [PASS]),
]
