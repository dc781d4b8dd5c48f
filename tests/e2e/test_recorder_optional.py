"""With --optional, a recording that cannot start costs the command one warning and nothing else."""

import os

import pytest
from recorder_support import after_mounting, copy_build, journal
from support import STALLTRACE, run, stalltrace, started

CALLER = ["bash", "-c", 'trap "" HUP; ulimit -Su 9000; exec 7</dev/null <&-; exec "$@"', "bash"]
STATE = "env | grep -v ^_=; ls /proc/$$/fd; cat /proc/$$/limits; grep -E '^Sig(Blk|Ign)' /proc/self/status; exit 7"


@pytest.fixture
def occupied(tmp_path):
    (tmp_path / "notes.txt").touch()
    return tmp_path


def check_runs_as_alone(folder, reason, prefix=(), program=STALLTRACE):
    command = ["bash", "-c", STATE]
    alone = run([*prefix, *CALLER, *command])
    done = run([*prefix, *CALLER, program, "run", "--optional", "-o", folder, "--", *command])
    assert (done.returncode, done.stdout) == (7, alone.stdout)
    (warning,) = done.stderr.splitlines()
    assert "runs untraced" in warning and reason in warning


def test_occupied_folder(occupied):
    check_runs_as_alone(occupied, "is not empty")


def test_folder_that_cannot_be_made(occupied):
    check_runs_as_alone(occupied / "notes.txt" / "trace", "cannot write")


def test_missing_library(tmp_path):
    program = copy_build(tmp_path)
    (tmp_path / "libstalltrace-tracer.so").unlink()
    check_runs_as_alone(tmp_path / "trace", "install stalltrace again", program=program)


def test_no_file_may_grow(tmp_path):
    check_runs_as_alone(tmp_path / "trace", "File too large", ["prlimit", "--fsize=0"])


@pytest.mark.root
@pytest.mark.parametrize(
    "script, reason",
    [("mount --bind /bin/false /usr/bin/lttng-sessiond", "ended at once"), ("mount -t tmpfs -o size=64k a {}", "full")],
    ids=["broken-daemon", "full-disk"],
)
def test_broken_machine(tmp_path, script, reason):
    check_runs_as_alone(tmp_path / "trace", reason, after_mounting(script.format(tmp_path)))


def test_command_takes_runs_place_though_nobody_reads_the_warning(occupied):
    reader, writer = os.pipe()
    os.close(reader)
    with started([STALLTRACE, "run", "--optional", "-o", occupied, "sh", "-c", "echo $$"], stderr=writer) as process:
        assert (int(process.stdout.read()), process.wait(60)) == (process.pid, 0)
    os.close(writer)


@pytest.mark.parametrize(
    "values, status, message",
    [
        (["1", "true", "Yes", "ON"], 0, "runs untraced"),
        (["", "0", "False", "no", "off"], 125, "--optional"),
        (["maybe"], 2, "STALLTRACE_OPTIONAL takes 1 or 0"),
    ],
)
def test_variable(occupied, values, status, message):
    for value in values:
        done = stalltrace("run", "-o", occupied, "true", env={"STALLTRACE_OPTIONAL": value})
        assert done.returncode == status and message in done.stderr, value


def test_records_when_it_can(trace):
    done = trace(["true"], flags=["--optional", "--no-summary"])
    assert (done.status, done.stderr, journal(done.dir, "exit")) == (0, "", ["0"])
