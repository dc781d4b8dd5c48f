"""The trace never costs the job its disk. Most tests record to a small file system in a mount namespace."""

import contextlib
import json
import os
from pathlib import Path

import pytest
from recorder_support import after_mounting, fill, journal, marks_in, recorded
from shim_support import QUIET, Events
from support import STALLTRACE, SYSTEM_PYTHON, Trace, conda, run, started, wait_until

MB = 2**20
# Marks its batches until its input ends. Each fetch leaves an event, and nothing else that it does is slow.
FEED = """
import select, sys, time
def get_batch():
    time.sleep(0.0012)
batches = 0
while not select.select([sys.stdin], [], [], 0)[0]:
    get_batch()
    batches += 1
print(batches)
"""


def size_of(folder):
    return int(run(["du", "-s", "--block-size=1", folder]).stdout.split()[0])


@contextlib.contextmanager
def small_disk(folder, size):
    """Gives a prefix for commands that see a new file system at `folder`, and the path by which the test sees it."""
    with started(
        [*after_mounting(f"mount -t tmpfs -o size={size} disk {folder}"), "sh", "-c", "echo; read x"]
    ) as owner:
        owner.stdout.readline()
        yield ["nsenter", f"--mount=/proc/{owner.pid}/ns/mnt"], Path(f"/proc/{owner.pid}/root{folder}")


def write_until(jobs, condition, what):
    wait_until(lambda: all(job.mark(10) for job in jobs) and condition(), what, timeout=240)


def test_max_size_keeps_the_newest_chunks(tmp_path):
    with recorded(tmp_path / "trace", "--max-size", "1M") as job:
        oldest = job.recorded_mark()
        write_until([job], lambda: len(journal(job.dir, "trimmed")) >= 2, "chunks are deleted")
        newest = job.mark()
        trace = job.finish()
    marks = marks_in(trace.dir)
    assert newest in marks and oldest not in marks
    assert size_of(trace.dir) <= MB
    assert trace.report["events"] > 0 and not journal(trace.dir, "gap")


@pytest.mark.root
def test_the_recorders_of_a_folder_keep_a_tenth_of_what_was_free(tmp_path):
    with small_disk(tmp_path, "20M") as (prefix, disk), contextlib.ExitStack() as stack:
        ranks = [
            stack.enter_context(recorded(tmp_path / "t", *QUIET, prefix=prefix, env={"RANK": rank, "MASTER_PORT": 1}))
            for rank in range(2)
        ]
        journals = list(disk.glob("t/*/journal.txt"))
        write_until(ranks, lambda: all(path.read_text().count("trimmed") >= 2 for path in journals), "both trim")
        newest = {rank.mark() for rank in ranks}
        assert [rank.finish().status for rank in ranks] == [0, 0]
        assert len(journals) == 2 and size_of(disk / "t") <= 2 * MB
        assert newest <= marks_in(disk / "t") and not journal(disk / "t", "gap")


@pytest.mark.root
@pytest.mark.conda
@pytest.mark.slow
def test_space_is_given_back_and_the_summary_still_has_every_batch(tmp_path):
    with small_disk(tmp_path, "200M") as (prefix, disk):
        command = [STALLTRACE, "run", *QUIET, "--data=get_batch", "-o", tmp_path / "t", conda(), "-c", FEED]
        with started([*prefix, *command]) as process:
            wait_until(lambda: (disk / "t").exists() and size_of(disk / "t") > 3 * MB, "the trace has grown", 240)
            with open(disk / "checkpoint", "wb") as file:
                os.posix_fallocate(file.fileno(), 0, 180 * MB)
            wait_until(lambda: size_of(disk / "t") < 2 * MB, "the trace has shrunk")
            batches = int(process.communicate("", 120)[0])
        report = Trace(disk / "t").report
        assert journal(disk / "t", "trimmed") and size_of(disk / "t") <= 2 * MB
    assert report["loaders"][0]["batches"] == batches and report["notes"] == []


@pytest.mark.root
@pytest.mark.conda
@pytest.mark.slow
def test_a_new_attempt_makes_room_and_the_old_one_keeps_its_summary(tmp_path):
    with small_disk(tmp_path, "200M") as (prefix, disk):
        command = [*prefix, STALLTRACE, "run", *QUIET, "--data=get_batch", "-o", tmp_path / "t"]
        with started([*command, conda(), "-c", FEED], {"SLURM_JOB_ID": 1}) as process:
            wait_until(lambda: (disk / "t").exists() and size_of(disk / "t") > MB, "the trace has grown", 240)
            batches = int(process.communicate("", 120)[0])
        with open(disk / "checkpoint", "wb") as file:
            os.posix_fallocate(file.fileno(), 0, 190 * MB)
        run([*command, "true"], {"SLURM_JOB_ID": 2}, check=True)
        assert size_of(disk / "t") <= MB and len(list(disk.glob("t/*/ctf-0"))) == 1
        first = json.loads(Trace(disk / "t").output("--json", "--attempt=1"))
    assert first["loaders"][0]["batches"] == batches and first["verdict"]["cause"] == "no_workers"


@pytest.mark.root
def test_a_full_disk_pauses_the_recording(tmp_path):
    with small_disk(tmp_path, "16M") as (prefix, disk), recorded(tmp_path / "trace", prefix=prefix) as job:
        folder = disk / "trace"
        before = job.recorded_mark(folder)
        fill(disk / "checkpoint")
        job.mark()
        (gap,) = wait_until(lambda: journal(folder, "gap"), "the full disk is noted")
        assert "disk was full" in gap
        job.mark()
        (disk / "checkpoint").unlink()
        wait_until(lambda: list(folder.glob("*/ctf-1")), "a new daemon records")
        job.recorded_mark(next(folder.glob("*/ctf-1")))
        assert before in marks_in(next(folder.glob("*/ctf-0")))
        trace = job.finish()
        assert job.left_nothing()
    assert trace.status == 0 and gap in " ".join(trace.stderr.split())


@pytest.mark.root
@pytest.mark.parametrize("size", ["64k", "1M", "64M,nr_inodes=1"])
def test_on_a_disk_with_no_room_the_job_runs_untraced(tmp_path, size):
    with small_disk(tmp_path, size) as (prefix, disk):
        done = run([*prefix, STALLTRACE, "run", "-o", tmp_path / "runs" / "trace", "sh", "-c", "exit 7"])
        assert not list(disk.iterdir())
    (warning,) = done.stderr.splitlines()
    assert done.returncode == 7 and "runs untraced" in warning and "-o" in warning


def test_pipes_leave_few_events_where_no_dataloader_can_be(trace):
    job = trace(
        "import os\nout, into = os.pipe()\nfor _ in range(1000): os.write(into, b'x'); os.read(out, 1)",
        python=SYSTEM_PYTHON,
        flags=QUIET,
    )
    assert (
        job.status == 0 and len([call for call in Events(job.dir)("read", kind="pipe") if call.duration_ns < 1e6]) <= 4
    )
