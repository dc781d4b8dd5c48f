"""Records the golden traces again: record.py [NAME]..., by default all. `make golden-traces` runs it.

It needs root, STALLTRACE_TEST_ENVS and a quiet machine. It renames its host, so it runs in a UTS namespace of its own.
"""

import json
import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import scrub
import support
from cases import draw
from crowding import crowded_cores, limited_cgroup
from frameworks_support import JOBS as FRAMEWORKS
from frameworks_support import free_ports, offline
from golden import ARCHIVE, HERE
from s3_support import trace_s3_job
from shim_support import PROGRAMS, QUIET, program, scratch
from support import ROOT, STALLTRACE, SYSTEM_PYTHON, conda

LOOPS = ROOT / "tests" / "e2e" / "jobs" / "loops"
PLANS = {case.name: case.plan for case in draw(seed=0)}
SMALL_SHM = 'mount -t tmpfs -o size=32000000 none /dev/shm && head -c 5000000 /dev/zero > /dev/shm/litter && exec "$@"'


def job(*command, **env):
    return lambda folder: support.trace(list(command), {**offline(folder), **env}, flags=QUIET, folder=folder)


def planted(causes, **changes):
    """The command of a job with one loader for each cause."""
    plans = [json.dumps({**PLANS[cause], **changes}) for cause in causes.split()]
    return [SYSTEM_PYTHON, ROOT / "tests" / "accuracy" / "job.py", *plans]


def failing(way, *prefix):
    return job(*prefix, SYSTEM_PYTHON, HERE / "jobs" / "failing.py", way)


def framework(script, *arguments):
    return job(conda(), FRAMEWORKS / script, *arguments)


def native(source, *arguments):
    return lambda folder: job(program(source), *arguments)(folder)


def throttled(folder):
    with limited_cgroup() as prefix:
        job(*prefix, program("crunch.c"), 1)(folder)


def crowded(folder):
    with crowded_cores():
        native("crunch.c", 1)(folder)


def straggler(folder):
    """Each rank has a recorder of its own."""
    address = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={free_ports(1)[0]}"]
    wrapper = [STALLTRACE, "run", *QUIET, "-o", folder / "trace", "--", conda()]
    torchrun = [conda("torchrun"), *address, "--nproc-per-node=2", "--no-python"]
    support.run([*torchrun, *wrapper, FRAMEWORKS / "ranks.py", "one-late"], offline(folder), check=True, cwd=folder)


def restarted(folder):
    for count, later_ms in enumerate((20, 5)):
        job(program("calls_warm_up.c"), 100, later_ms, SLURM_JOB_ID=77, SLURM_RESTART_COUNT=count)(folder)


RECIPES = {
    "states": job(*planted("worker_cpu storage network lock sleep subprocess gc", batches=10)),
    "shapes": job(*planted("no_workers first_batch idle_workers head_of_line shallow_prefetch")),
    "around-the-fetch": job(*planted("sampler worker_startup teardown handoff")),
    "cores": job(*planted("too_many_threads cpu_affinity", batches=20)),
    "healthy": job(*planted("not_loader")),
    "unmarked": job(*planted("sleep+worker_startup"), STALLTRACE_MARKS=0),
    "two-loaders-0": job(SYSTEM_PYTHON, PROGRAMS / "two_loaders.py", 0),
    "two-loaders-2": job(SYSTEM_PYTHON, PROGRAMS / "two_loaders.py", 2),
    "images": job(conda(), HERE / "jobs" / "images.py"),
    "killed": failing("killed"),
    "stuck": failing("stuck"),
    "raising": failing("raising"),
    "leaking": failing("leaking"),
    "stopped": job(SYSTEM_PYTHON, HERE / "jobs" / "stopping.py"),
    "descriptors": failing("many"),
    "full-shm": failing("large", "unshare", "--mount", "sh", "-c", SMALL_SHM, "sh"),
    "deadlock": job(SYSTEM_PYTHON, ROOT / "examples" / "deadlock.py"),
    "datasets": framework("streams.py"),
    "remote": trace_s3_job,
    "loaders": framework("loaders.py"),
    "trainer": framework("trainer.py", "evaluate"),
    "wrapped": job(conda(), LOOPS / "libraries.py", "wrapped"),
    "nodes": job(conda(), LOOPS / "libraries.py", "nodes_in_processes"),
    "estimated": job(conda(), LOOPS / "plain.py", "queue"),
    "pools": framework("pools.py"),
    "straggler": straggler,
    "no-loader": job("sleep", "0.3"),
    "calls-fast": native("calls_warm_up.c", 100, 10),
    "calls-slow": native("calls_warm_up.c", 1000, 40),
    "native": native("stalls.c"),
    "throttled": throttled,
    "crowded": crowded,
    "restarted": restarted,
}


def record(name, work, traces):
    (work / name).mkdir()
    RECIPES[name](work / name)
    shutil.rmtree(traces / name, ignore_errors=True)
    trace = (work / name / "trace").rename(traces / name)
    for index in list(trace.rglob("index")):
        shutil.rmtree(index)
    folders = {ROOT: "src", support.BUILD: "build", support.ENVS: "envs", work: "jobs", scratch(): "programs"}
    scrub.hide_folders(trace, {Path.home(): "home", **folders})
    scrub.hide_libraries(trace)
    scrub.number_frames(trace)


def main():
    if os.readlink("/proc/self/ns/uts") == os.readlink(f"/proc/{os.getppid()}/ns/uts"):
        sys.exit("record.py: run it under `unshare --uts`, as `make golden-traces` does.")
    socket.sethostname("example")
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as traces:
        if sys.argv[1:]:
            support.run(["tar", "-xf", ARCHIVE, "-C", traces], check=True)
        for name in sys.argv[1:] or RECIPES:
            print(name, flush=True)
            record(name, Path(work), Path(traces))
        tar = ["tar", "--sort=name", "--mtime=@0", "--numeric-owner", "-cJf", ARCHIVE, "-C", traces, *RECIPES]
        support.run(tar, {"XZ_OPT": "--lzma2=preset=6e,dict=16M,pb=0"}, check=True)


if __name__ == "__main__":
    main()
