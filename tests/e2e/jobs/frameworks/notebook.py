"""Starts a real kernel, as Jupyter does, and runs cells in it with pauses between them."""

import os
import sys
import time

from jupyter_client.manager import KernelManager

CELLS = [
    f"""
import sys, time
sys.path.insert(0, {os.path.dirname(__file__)!r})
from clock import Clock, Naps
from torch.utils.data import DataLoader
clock = Clock()
loader = DataLoader(Naps(80, 0.03), 2, num_workers=1)
def train(steps):
    for _ in range(steps):
        clock.timed(next)(batches)
        time.sleep(0.02)
""",
    "began = time.monotonic(); batches = clock.timed(iter)(loader); train(20); wall = time.monotonic() - began",
    "began = time.monotonic(); train(20); clock.timed(next)(batches, None); wall += time.monotonic() - began",
    """import json; print("clock", json.dumps(dict(name="cells", wait=clock.wait, wall=wall)))""",
    f"!{sys.argv[1]} report trace --json > from-cell.json",
]


def show(message):
    content = message["content"]
    print(content.get("text", "\n".join(content.get("traceback", ()))), end="", flush=True)


manager = KernelManager(transport="ipc", ip=os.path.abspath("kernel"))
manager.start_kernel()
client = manager.client()
client.start_channels()
client.wait_for_ready(200)
try:
    for number, cell in enumerate(CELLS):
        assert client.execute_interactive(cell, output_hook=show)["content"]["status"] == "ok"
        time.sleep(2 if number == 1 else 0)
finally:
    client.stop_channels()
    manager.shutdown_kernel()
