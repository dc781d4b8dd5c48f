"""simulated_gpu.py KERNEL_MS [WORD]...: a loop that gets a batch every 50 ms and queues one kernel for it.

With `synchronizes` it waits for each kernel. With `closed` it has no device open, and only loads the driver. It prints
the share of its loop in which the device was busy.
"""

import ctypes
import os
import struct
import sys
import time

from torch.utils.data import DataLoader

FOLDER = os.environ["NVML_DOUBLE"]
KERNEL_S = float(sys.argv[1]) / 1000
STEPS = 160
QUEUE_S = 0.5  # of kernels, beyond which a launch blocks


class Device:
    def __init__(self):
        ctypes.CDLL(f"{FOLDER}/libcuda.so.1")
        self.files = [] if "closed" in sys.argv else [open(f"{FOLDER}/nvidia{minor}", "w") for minor in (5, 7)]
        self.kernels = open(f"{FOLDER}/kernels", "ab", buffering=0)
        self.free_at = 0

    def launch(self):
        begin = max(time.monotonic(), self.free_at)
        self.free_at = begin + KERNEL_S
        self.kernels.write(struct.pack("dd", begin, self.free_at))
        self.wait(0 if "synchronizes" in sys.argv else QUEUE_S)

    def wait(self, left):
        time.sleep(max(self.free_at - left - time.monotonic(), 0))


class Batches:
    def __len__(self):
        return STEPS

    def __getitem__(self, index):
        time.sleep(0.05)
        return index


device = Device()
for _ in range(30):  # NVML's figure lags, and the recorder has yet to see the device
    device.launch()
    time.sleep(0.05)
began = time.monotonic()
for _ in DataLoader(Batches(), num_workers=1, collate_fn=len):
    device.launch()
print(STEPS * KERNEL_S / (max(time.monotonic(), device.free_at) - began))
