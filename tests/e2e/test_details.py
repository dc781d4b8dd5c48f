"""The questions beside stalls: steps and slow samples, start-up, threads, and limits."""

import json

import pytest
from report_support import functions, plant
from support import conda

IMAGE_FOLDER = """
    import json, mmap, os, sys, time
    import numpy, torch
    from PIL import Image
    from torch.utils.data import DataLoader, default_collate
    from torchvision import datasets, transforms
    torch.set_num_threads(1)
    os.makedirs("images/a")
    pixels = numpy.random.default_rng(0).integers(0, 255, (60, 80, 3), dtype="uint8")
    for i in range(240):
        size = (4000, 3000) if i in (17, 100, 201) else (640, 480)
        Image.fromarray(pixels).resize(size).save(f"images/a/{i:03}.jpg")
    steps = [transforms.Resize((224, 224)), transforms.ColorJitter(0.4, 0.4, 0.4, 0.1), transforms.ToTensor()]
    seconds = numpy.frombuffer(mmap.mmap(-1, 8 * (1 + len(steps))))  # the job's own clock, which a worker shares
    def timed(number, function, argument):
        began = time.perf_counter()
        result = function(argument)
        seconds[number] += time.perf_counter() - began
        return result
    class Compose(transforms.Compose):
        def __call__(self, image):
            for number, step in enumerate(self.transforms, 1):
                image = timed(number, step, image)
            return image
    def load(path):
        return timed(0, datasets.folder.default_loader, path)
    data = datasets.ImageFolder("images", Compose(steps), loader=load)
    for _ in DataLoader(data, batch_size=8, num_workers=int(sys.argv[1])): pass
    assert "__call__" not in vars(transforms.Resize) and data.loader is load
    names = ["decode", *(type(step).__name__ for step in steps)]
    print(json.dumps(dict(zip(names, seconds / seconds.sum()))))
"""


@pytest.mark.conda
@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.slow
def test_an_image_folder_by_step_and_its_oversized_files(trace, workers, quiet_machine):
    traced = trace(IMAGE_FOLDER, python=conda(), args=[workers])
    assert traced.status == 0, traced.stderr
    (loader,) = traced.report["loaders"]
    direct = json.loads(traced.stdout)
    steps = {step["name"]: step["ms_per_sample"] for step in loader["steps"]}
    assert set(steps) == {*direct, "read", "collate", "other"}
    assert len(loader["slowest"]) == 10
    assert all(item["files"] == [f"images/a/{i:03}.jpg" for i in item["indices"]] for item in loader["slowest"])
    if quiet_machine:
        for name, share in direct.items():
            assert steps[name] / sum(steps[each] for each in direct) == pytest.approx(share, abs=0.08)
        slowest = sorted((item["indices"], item["files"]) for item in loader["slowest"][:3])
        assert slowest == [([i], [f"images/a/{i:03}.jpg"]) for i in (17, 100, 201)]
        assert "ColorJitter" in traced.text and "images/a/" in traced.text


@pytest.mark.conda
def test_a_dataset_that_fetches_batches_at_once_has_slowest_batches(trace):
    job = """
        import time
        from torch.utils.data import DataLoader
        class Batched:
            def __len__(self): return 48
            def __getitems__(self, indices):
                time.sleep(0.2 if 41 in indices else 0.02)
                return indices
        for _ in DataLoader(Batched(), batch_size=4, num_workers=1): pass
    """
    slowest = trace(job, python=conda()).report["loaders"][0]["slowest"][0]
    assert (slowest["indices"], slowest["samples"]) == ([40, 41, 42, 43], 4)


def test_start_up_is_split_into_imports_libraries_and_own_functions(trace, quiet_machine):
    traced = trace("""
        import os, time
        from torch.utils.data import DataLoader
        class Paths:
            def __init__(self):
                self.paths = [os.path.join("root", str(i)) for i in range(1_500_000)]
        def main():
            began = time.monotonic()
            Paths()
            print(time.monotonic() - began)
            for _ in DataLoader(range(4)): pass
        main()
    """)
    startup = traced.report["startup"]
    parts = {part["name"].rpartition(".")[2]: part for part in startup["parts"]}
    assert functions(parts["__init__"])[:2] == ["__init__", "main"]
    assert {parts["import torch"]["kind"], parts["loading native libraries"]["kind"]} == {"import", "native"}
    if quiet_machine:
        assert parts["__init__"]["seconds"] == pytest.approx(float(traced.stdout), rel=0.2)
        assert sum(part["seconds"] for part in startup["parts"]) == pytest.approx(startup["seconds"], abs=0.15)
    assert "job.py:6" in traced.output("--startup")


def test_threads_are_listed_by_library_and_line_with_their_setting(trace):
    traced = trace("""
        import torch
        torch.set_num_threads(12)
        def convert(pixels): return pixels.float().div(255)
        for batch in torch.utils.data.DataLoader(torch.empty(8, 500_000, dtype=torch.uint8), batch_size=None):
            convert(batch)
    """)
    pool = [thread for thread in traced.report["threads"] if thread["pool"] == "OpenMP"]
    assert len([thread for thread in pool if "convert" in functions(thread)]) == 11
    assert all("omp" in thread["created_by"] for thread in pool) and sum(thread["cpu_s"] for thread in pool) > 0
    assert "OpenMP at convert (job.py:4)" in traced.output("--threads")
    assert "OMP_NUM_THREADS" in traced.output("--threads")


def test_each_limit_says_what_it_was_divided_by(trace, quiet_machine):
    traced, truth = plant(trace, {"costs": {"storage": 5}, "step_ms": 10, "options": {"num_workers": 1}})
    limits = {row["name"]: row for row in traced.report["loaders"][0]["limits"]}
    if quiet_machine:
        assert limits["loop rate"]["value"] == pytest.approx(1 - truth["wait_s"] / truth["loop_s"], abs=0.03)
        assert 0.8 < limits["workers busy"]["min"] <= limits["workers busy"]["max"] <= 1
    assert limits["bytes read"]["value"] > 0 and 0 < limits["cores used"]["value"] < 1
    assert all(row["divided_by"] in traced.output("--limits") for row in limits.values())
