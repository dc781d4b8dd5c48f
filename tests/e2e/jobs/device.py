"""A simulated device, which behaves as CUDA does. Launches return at once, and a blocking copy, `item` and
`synchronize` spin until its queue is empty. It is the third device of nvml_double.c.
"""

import ctypes
import os
import struct
import time

import torch

FOLDER = os.environ["NVML_DOUBLE"]
QUEUE_S = 0.5  # of kernels, beyond which a launch blocks

free_at = busy_s = 0.0


def open_device(minors=(5, 7)):
    global files, kernels
    ctypes.CDLL(f"{FOLDER}/libcuda.so.1")
    files = [open(f"{FOLDER}/nvidia{minor}", "w") for minor in minors]
    kernels = open(f"{FOLDER}/kernels", "ab", buffering=0)


def launch(seconds):
    global free_at, busy_s
    begin = max(time.monotonic(), free_at)
    free_at, busy_s = begin + seconds, busy_s + seconds
    kernels.write(struct.pack("dd", begin, free_at))
    time.sleep(max(free_at - QUEUE_S - time.monotonic(), 0))


def synchronize(device=None):
    while time.monotonic() < free_at:
        os.sched_yield()


def take_over_tensors():
    """Tensors stay on the CPU, and any copy to a named device is taken for one to this."""
    to, item, trainer = torch.Tensor.to, torch.Tensor.item, os.getpid()

    def copy(tensor, *args, **options):
        names_device = "device" in options or any(isinstance(each, (str, torch.device)) for each in args)
        if names_device and not options.get("non_blocking") and os.getpid() == trainer:
            synchronize()
        return to(tensor, *args, **options)

    def read_back(tensor):
        if tensor.is_floating_point() and os.getpid() == trainer:
            synchronize()
        return item(tensor)

    torch.Tensor.to, torch.Tensor.item, torch.cuda.synchronize = copy, read_back, synchronize
