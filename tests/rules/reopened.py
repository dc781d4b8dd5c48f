import io
import json
import tarfile
import zipfile
from pathlib import Path

import numpy as np
from harness import case, job, near_miss, on_first_use


@case("Open each file once in each worker", before_3_12=True)
def zip_file(fixed):
    with zipfile.ZipFile("all.zip", "w") as archive:
        for index in range(3000):
            archive.writestr(str(index), bytes([index % 256]) * 2000)
    opened = on_first_use(lambda: zipfile.ZipFile("all.zip"), fixed)
    return job(lambda index: np.frombuffer(opened().read(str(index)), np.uint8).copy())


@case("Open each file once in each worker")
def tar_file(fixed):
    with tarfile.open("all.tar", "w") as archive:
        for index in range(320):
            member = tarfile.TarInfo(str(index))
            member.size = 2000
            archive.addfile(member, io.BytesIO(bytes([index % 256]) * 2000))
    opened = on_first_use(lambda: tarfile.open("all.tar"), fixed)
    return job(lambda index: np.frombuffer(opened().extractfile(str(index)).read(), np.uint8).copy())


@case("Load each file once in each worker")
def annotations(fixed):
    def load():
        with open("labels.json") as file:
            return json.load(file)

    Path("labels.json").write_text(json.dumps({str(index): [index] * 4 for index in range(12000)}))
    labels = on_first_use(load, fixed)
    return job(lambda index: np.array(labels()[str(index)]))


@near_miss()
def a_small_file_beside_slow_work(_):
    Path("one").write_bytes(b"1")
    return job(lambda _: len(Path("one").read_bytes()) + sum(range(200000)))
