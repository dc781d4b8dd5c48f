import numpy as np
from harness import case, job, near_miss


@case("Call .clone() on each slice", before_3_12=True)
def frames(fixed):
    import torch

    video = np.ones((200, 3, 160, 160), np.uint8)

    def get(_):
        some = torch.from_numpy(video)[::50]
        return some.clone() if fixed else some

    return job(get, 120, batch_size=4, collate_fn=list)


@near_miss()
def whole_tensors(_):
    import torch

    return job(lambda _: torch.ones(100, 3, 160, 160, dtype=torch.uint8), 40, batch_size=4, collate_fn=list)
