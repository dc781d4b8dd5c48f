import os

from harness import case, job, near_miss


def rotations(threads):
    import torch

    os.environ["MKL_DYNAMIC"] = "false"
    torch.set_num_threads(threads)
    frames = torch.arange(8 * 65536 * 3.0).reshape(8, 65536, 3) % 16
    return job(lambda index: (frames[index % 8] + 1) * 2, 480, batch_size=16, num_workers=0)


@case("no more threads than cores")
def threads_of_the_whole_node(fixed):
    return rotations(len(os.sched_getaffinity(0)) * (1 if fixed else 32))


@near_miss()
def one_thread(_):
    return rotations(1)
