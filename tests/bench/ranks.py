"""What `stalltrace report` costs on many ranks: tests/bench/ranks.py [RANKS [BATCHES]], under a Python with torch.

Records a two-rank gloo job with a recorder for each rank, and copies the punctual rank's recording for all the others.
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STALLTRACE = str(Path(os.environ.get("STALLTRACE_BUILD", Path(__file__).parents[2] / "build"), "stalltrace").resolve())
JOB = """
import sys, time, torch
rank, batches = map(int, sys.argv[1:3])
def collate(indices):
    time.sleep(0.06 if rank else 0.001)
    return indices
torch.distributed.init_process_group("gloo", init_method="file://" + sys.argv[3], rank=rank, world_size=2)
for batch in torch.utils.data.DataLoader(range(batches), num_workers=2, collate_fn=collate):
    torch.distributed.all_reduce(torch.ones(4))
    time.sleep(0.002)
"""


def record(folder: Path, batches: int) -> list[Path]:
    traces = [folder / f"rank{rank}" for rank in (0, 1)]
    jobs = [
        subprocess.Popen(
            [STALLTRACE, "run", "--no-summary", "-o", str(trace), "--"]
            + [sys.executable, "-c", JOB, str(rank), str(batches), str(folder / "store")],
            env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
        )
        for rank, trace in enumerate(traces)
    ]
    if any([job.wait() for job in jobs]):
        raise SystemExit("bench: the job failed")
    return [next(trace.glob("*/journal.txt")).parent for trace in traces]


def measure(name: str, command: list[str]) -> None:
    walls, cpus, peak = [], [], 0
    for _ in range(3):
        began = time.monotonic()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            raise SystemExit(f"bench: {command} failed")
        walls.append(time.monotonic() - began)
        cpus.append(usage.ru_utime + usage.ru_stime)
        peak = max(peak, usage.ru_maxrss)
    spread = f"{statistics.median(walls):.2f} s ({min(walls):.2f} to {max(walls):.2f})"
    print(f"{name:12} {spread}, CPU {statistics.median(cpus):.2f} s, largest process {peak / 1024:.0f} MB")


def main(ranks: int = 256, batches: int = 500) -> None:
    with tempfile.TemporaryDirectory() as name:
        punctual, late = record(Path(name), batches)
        merged = Path(name, "merged")
        for rank in range(ranks):
            shutil.copytree(late if rank == 1 else punctual, merged / f"host{rank}-1")
        report = json.loads(subprocess.check_output([STALLTRACE, "report", str(merged), "--json"]))
        if report["verdict"]["cause"] != "rank_straggler" or len(report["trainers"]) != ranks:
            raise SystemExit(f"bench: the report missed the late rank: {report['verdict']}")
        size = sum(file.stat().st_size for file in merged.rglob("*") if file.is_file())
        print(f"{ranks} ranks, {report['events']:,} events, {size / 1e6:.0f} MB, {len(os.sched_getaffinity(0))} cores")
        print(subprocess.check_output([STALLTRACE, "report", str(merged)], text=True))
        measure("one rank", [STALLTRACE, "report", str(punctual.parent)])
        measure("all ranks", [STALLTRACE, "report", str(merged)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
