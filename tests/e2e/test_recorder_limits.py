"""The recorder's threads count against the job's process limit: `run` makes up for them, or says so first."""

import contextlib
import re

import pytest
from recorder_support import after_mounting, as_user, journal, public_build, recorded
from support import STALLTRACE, SYSTEM_PYTHON, run, wait_until

pytestmark = [pytest.mark.root, pytest.mark.xdist_group("limited user")]

USER = 61004  # no other test's, since all of a user's processes count against the limit
# That many Python processes at once. Each child lives long enough for its tracer to start.
CROWD = """
import os, sys, time
reader, writer = os.pipe()
for _ in range(int(sys.argv[1]) - 1):
    if not os.fork():
        os.close(writer)
        time.sleep(0.1)
        os.read(reader, 1)
        os._exit(0)
    time.sleep(0.05)
os.close(writer)
for _ in range(int(sys.argv[1]) - 1):
    os.wait()
print("all ran")
"""


@pytest.fixture
def program():
    with public_build() as program:
        yield program


def limited(program, limit, *command):
    # Orphans count against the limit until init reaps them, which some inits do only now and then.
    wait_until(lambda: run(["pgrep", "-U", USER]).returncode == 1, "the user has no process left")
    return run(["prlimit", f"--nproc={limit}", *as_user(USER), *command], {"HOME": program.parent}, cwd=program.parent)


def crowd(count):
    return [SYSTEM_PYTHON, "-I", "-c", CROWD, count]


def test_job_that_fills_its_soft_limit_still_fits(program):
    assert limited(program, "30:1000", *crowd(30)).returncode == 0
    assert limited(program, "30:1000", *crowd(31)).returncode == 1
    done = limited(program, "30:1000", program, "run", "-o", "trace", "--no-summary", *crowd(30))
    assert (done.returncode, done.stdout, done.stderr) == (0, "all ran\n", "")
    assert not journal(program.parent / "trace", "gap")


def test_recording_starts_when_the_soft_limit_is_already_full(program):
    done = limited(program, "1:1000", program, "run", "-o", "trace", "--no-summary", "echo", "ran")
    assert (done.returncode, done.stdout) == (0, "ran\n")
    untraced = limited(program, "1:1000", program, "run", "-o", "trace", "--optional", "bash", "-c", "ulimit -Su")
    assert (untraced.returncode, untraced.stdout) == (0, "1\n") and "is not empty" in untraced.stderr


@pytest.mark.parametrize("limit", [30, 60])
def test_hard_limit_is_named_with_a_figure_that_works(program, limit):
    refused = limited(program, limit, program, "run", "-o", "trace", *crowd(16))
    assert (refused.returncode, refused.stdout) == (125, "") and "/dev/shm" not in refused.stderr
    assert f"`ulimit -u` allows {limit} " in refused.stderr and not (program.parent / "trace").exists()
    untraced = limited(program, limit, program, "run", "--optional", *crowd(limit))
    assert (untraced.returncode, untraced.stdout) == (0, "all ran\n")
    doctor = limited(program, limit, program, "doctor")
    assert doctor.returncode == 1 and "FAIL  the process limit" in doctor.stdout

    needed = re.search(r"Raise it to (\d+)", refused.stderr)[1]
    done = limited(program, needed, program, "run", "-o", "trace", *crowd(16))
    assert (done.returncode, done.stdout) == (0, "all ran\n") and "process limit is tight" in done.stderr


def test_each_ranks_recorder_is_counted_once(program):
    options = {"prefix": ["prlimit", "--nproc=220", *as_user(USER)], "program": program, "cwd": program.parent}
    variables = {"HOME": program.parent, "LOCAL_WORLD_SIZE": 4}
    with contextlib.ExitStack() as stack:
        ranks = [
            stack.enter_context(recorded(program.parent / "trace", env={**variables, "RANK": rank}, **options))
            for rank in range(4)
        ]
        assert all(rank.mark() for rank in ranks)
        assert [rank.finish().status for rank in ranks] == [0] * 4


def test_roots_daemons_are_not_held_to_its_soft_limit(tmp_path):
    done = run(["prlimit", "--nproc=10:", STALLTRACE, "run", "-o", tmp_path, "--", "bash", "-c", "ulimit -Su"])
    assert (done.returncode, done.stdout) == (0, "10\n")


@pytest.mark.parametrize("line, mount", [("0::/pod/job", ""), ("8:pids:/pod/job", "/pids")], ids=["v2", "v1"])
def test_limit_of_a_cgroup_above(tmp_path, line, mount):
    (tmp_path / "cgroup").write_text(f"{line}\n")
    machine = after_mounting(f"""
        mount -t tmpfs groups /sys/fs/cgroup; mount --bind {tmp_path}/cgroup /proc/$$/cgroup
        mkdir -p /sys/fs/cgroup{mount}/pod/job; cd /sys/fs/cgroup{mount}/pod
        echo max >job/pids.max; echo 1 >job/pids.current; echo 200 >pids.max; echo 150 >pids.current""")
    done = run([*machine, STALLTRACE, "run", "-o", tmp_path / "trace", "true"])
    assert done.returncode == 125 and "pids.max allows 200" in done.stderr and "Raise it to 252" in done.stderr
