import contextlib
import time
from pathlib import Path

from harness import case, job, near_miss


def reading(folder):
    def get(index):
        for _ in range(3):
            with contextlib.suppress(OSError):
                return len(Path(f"{folder}/{index % 2}.raw").read_bytes())
            time.sleep(0.002)
        return 0

    Path("data").mkdir()
    for index in range(2):
        Path(f"data/{index}.raw").touch()
    return job(get)


@case("Fix the path")
def swallowed_error(fixed):
    return reading("data" if fixed else "date")


@near_miss()
def slow_without_errors(_):
    return job(lambda _: time.sleep(0.004) or 0, 120)
