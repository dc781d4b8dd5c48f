"""The steps inside a library's pipeline. tests/rules has the traps of `datasets`."""

import pytest
from frameworks_support import offline
from support import conda

pytestmark = [pytest.mark.conda, pytest.mark.slow]

PIPELINES = """
    import time, datasets, webdataset
    from torch.utils.data import DataLoader
    def look_up(row):
        time.sleep(0.006)
        return row
    def tag(row):
        time.sleep(0.002)
        return row
    with webdataset.TarWriter("0.tar") as archive:
        for row in range(80):
            archive.write({"__key__": str(row), "cls": row})
    stream = datasets.Dataset.from_dict({"x": range(80)}).to_iterable_dataset().map(look_up).map(tag).filter(bool)
    shards = webdataset.WebDataset("0.tar", shardshuffle=False).decode().map(look_up).map_dict(cls=tag)
    for _ in DataLoader(stream, 8): pass
    for _ in DataLoader(stream, 8, num_workers=1): pass
    for _ in DataLoader(shards, 8, num_workers=1): pass
"""


def test_the_functions_of_a_pipeline_are_steps(trace, tmp_path):
    loaders = trace(PIPELINES, offline(tmp_path), conda()).report["loaders"]
    assert len(loaders) == 3
    for loader, other in zip(loaders, ["filter bool", "filter bool", "decode"]):
        steps = {step["name"]: step["ms_per_sample"] for step in loader["steps"]}
        assert steps["map look_up"] >= 6 and steps["map tag"] >= 2 and other in steps  # their sleeps
