"""The batches that `stalltrace tune` serves again and again while it measures the ceiling."""

from pathlib import Path

import pytest
from support import PYTHON, conda, run

PACKAGES = Path(__file__).resolve().parents[2] / "shim/tune"
CHECKS = """
import ctypes, torch
from stalltrace_tune.replay import KeptBatch, Replay

ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD := -3, 16 << 20)  # as it is once a job has freed a large array

def is_on_heap(tensor):
    ranges = [line.split()[0].split("-") for line in open("/proc/self/maps") if "[heap]" in line]
    return any(int(begin, 16) <= tensor.data_ptr() < int(end, 16) for begin, end in ranges)

class Image(torch.Tensor):
    pass

def make():
    torch.manual_seed(0)
    pixels = torch.rand(16, 3, 64, 64)
    return {
        "plain": pixels.clone(),
        "channels last": pixels.contiguous(memory_format=torch.channels_last),
        "half": pixels.bfloat16(),
        "mask": pixels > 0.5,
        "subclass": pixels.clone().as_subclass(Image),
        "with a gradient": pixels.clone().requires_grad_(),
    }

expected = make()
assert all(map(is_on_heap, expected.values()))
replay = Replay()
replay.batches.append(KeptBatch(make()))
for _ in range(2):
    batch = replay.next()
    for name, tensor in batch.items():
        assert torch.equal(tensor, expected[name]) and not is_on_heap(tensor), name
        for describe in type, torch.Tensor.stride, lambda each: (each.dtype, each.requires_grad):
            assert describe(tensor) == describe(expected[name]), name
    batch["plain"].mul_(2)
assert not any(is_on_heap(original) for _, _, original in replay.batches[0].tensors)

with torch.inference_mode():
    inferred = torch.ones(100_000)
    assert KeptBatch([inferred, expected["plain"]]).bytes == 4 * (100_000 + expected["plain"].numel())
replay.batches = [KeptBatch([inferred, torch.eye(500).to_sparse(), torch.ones(100_000, device="meta")])]
assert replay.next()[0] is inferred
"""


@pytest.mark.parametrize("python", [PYTHON, pytest.param(conda(), marks=pytest.mark.conda)], ids=["own", "conda"])
def test_kept_batches_stay_as_they_were_and_leave_the_jobs_heap_alone(python):
    done = run([python, "-B", "-c", CHECKS], env={"PYTHONPATH": PACKAGES})
    assert done.returncode == 0, done.stderr
