"""Once imported, leaves the peak memory of this process and of each that it starts in $PEAKS_FOLDER.

The peak is the kernel's high-water mark, which misses no spike, less two things that are not the process's own:
- The resident pages of files. How many of them a fault maps depends on what else the machine has read.
- LTTng's ring buffers. All processes share one copy, and its size goes with the machine's CPUs.
Other shared memory, such as batches, counts.

A file is named by the process's rank and its place in multiprocessing's tree, which are the same in every run. It is
empty until the process ends, so one that was killed unmeasured shows.
"""

import contextlib
import ctypes
import multiprocessing
import multiprocessing.util
import os
import re
import sys
from pathlib import Path

PR_SET_THP_DISABLE = 41
FOLDER = Path(os.environ["PEAKS_FOLDER"])
RANK = os.environ.get("LOCAL_RANK", "0")


def file_of(process):
    return FOLDER / f"rank{RANK}-{process.name}"


def ring_buffers_kb(pid):
    mappings = Path(f"/proc/{pid}/smaps").read_text()
    return sum(map(int, re.findall(r" /dev/shm/shm-ust-consumer.*\n(?:.*\n)*?Rss: +(\d+)", mappings)))


def record(process):
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    peak, files, shared = (int(fields[name].split()[0]) for name in ("VmHWM", "RssFile", "RssShmem"))
    buffers = ring_buffers_kb(process.pid) if shared > 1024 else 0  # reading smaps would slow each worker's exit
    draft = FOLDER.with_name(f"peak-by-{os.getpid()}")  # a worker may be killed while it writes
    draft.write_text(str((peak - files - buffers) * 1024))
    draft.replace(file_of(process))


def record_living():
    """This process and its children. Call it before a library kills its workers."""
    record(multiprocessing.current_process())
    for child in multiprocessing.active_children():
        with contextlib.suppress(KeyError, OSError):  # one that is just ending has no memory, and has told its own
            record(child)


def watch(_=None):
    file_of(multiprocessing.current_process()).touch()
    multiprocessing.util.Finalize(None, record_living, exitpriority=0)  # a worker runs no atexit function


ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)  # huge pages come 2 MB at a time, and by chance
multiprocessing.util.register_after_fork(sys.modules[__name__], watch)
watch()
