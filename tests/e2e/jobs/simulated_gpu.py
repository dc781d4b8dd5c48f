"""simulated_gpu.py KERNEL_MS [WORD]...: a loop that gets a batch every 50 ms and queues one kernel for it.

With `synchronizes` it waits for each kernel. With `closed` it has no device open, and only loads the driver. It prints
the share of its loop in which the device was busy.
"""

import sys
import time

import device
from torch.utils.data import DataLoader

KERNEL_S = float(sys.argv[1]) / 1000
STEPS = 160


class Batches:
    def __len__(self):
        return STEPS

    def __getitem__(self, index):
        time.sleep(0.05)
        return index


def step():
    device.launch(KERNEL_S)
    if "synchronizes" in sys.argv:
        device.synchronize()


device.open_device(() if "closed" in sys.argv else (5, 7))
for _ in range(30):  # NVML's figure lags, and the recorder has yet to see the device
    step()
    time.sleep(0.05)
began = time.monotonic()
for _ in DataLoader(Batches(), num_workers=1, collate_fn=len):
    step()
print(STEPS * KERNEL_S / (max(time.monotonic(), device.free_at) - began))
