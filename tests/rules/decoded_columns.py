import io

import numpy as np
from harness import Job, case, near_miss
from streams import DATASETS


def pictures():
    import datasets
    import PIL.Image

    picture = io.BytesIO()
    PIL.Image.effect_noise((1000, 1000), 40).save(picture, "PNG")
    table = datasets.Dataset.from_dict({"image": [{"bytes": picture.getvalue()}] * 4, "label": range(4)})
    return datasets.concatenate_datasets([table.cast_column("image", datasets.Image())] * 24)


@case("drop it with .select_columns()", **DATASETS)
def unused_images(fixed):
    table = pictures().select_columns("label") if fixed else pictures()
    return Job(table, {"num_workers": 1, "collate_fn": lambda rows: np.array([row["label"] for row in rows]).tolist()})


@near_miss(**DATASETS)
def the_only_column(_):
    return Job(pictures().select_columns("image"), {"num_workers": 1, "collate_fn": len})
