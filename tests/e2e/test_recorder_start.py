"""`stalltrace start` and `stop`. A user has one such recording, so root's tests act as a user of their own."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from recorder_support import PUPPET_COMMAND, Puppet, as_user, journal, marks_in, process_status, public_build
from support import run, started, wait_until

pytestmark = pytest.mark.xdist_group("start")

USER = as_user(61000) if os.getuid() == 0 else []


@pytest.fixture
def program():
    with public_build() as path:
        yield path


def test_records_preloaded_programs_until_stop(program):
    folder = program.parent / "trace"
    assignment = run([*USER, program, "start", "-o", folder], check=True).stdout.strip()
    try:
        again = run([*USER, program, "start", "-o", program.parent / "other"])
        assert again.returncode == 1 and "already recording" in again.stderr
        assert not (program.parent / "other").exists()
        with started([*USER, "env", assignment, *PUPPET_COMMAND]) as process:
            job = Puppet(process, folder)
            during = job.mark()
            assert str(folder) in run([*USER, "env", assignment, program, "stop"], check=True).stderr
            after = job.mark()
            assert job.finish().status == 0
    finally:
        last = run([*USER, program, "stop"])
    assert last.returncode == 1 and "stalltrace start" in last.stderr
    assert during in marks_in(folder) and after not in marks_in(folder)
    assert journal(folder, "end") == [""]


def test_stop_finds_a_renamed_trace_after_tmp_is_cleaned(program):
    user = as_user(61007) if USER else []
    home = Path(f"/tmp/stalltrace-{61007 if USER else os.getuid()}")
    run([*user, program, "start", "-o", program.parent / "trace"], check=True)
    try:
        folder = (program.parent / "trace").rename(program.parent / "renamed")
        shutil.rmtree(home.rename(program.parent / "cleaned"))
        wait_until((home / "control").exists, "the recorder listens again")
    finally:
        stopped = run([*user, program, "stop"])
    assert stopped.returncode == 0 and str(folder) in stopped.stderr and journal(folder, "end") == [""]


def supervisor_of(program):
    def is_supervisor(pid):
        status = process_status(pid)
        return status and status[3] == pid and status[0] == "stalltrace-keep" and executable(pid) == str(program)

    def executable(pid):
        try:
            return os.readlink(f"/proc/{pid}/exe")
        except OSError:
            return None

    (pid,) = (int(name) for name in os.listdir("/proc") if name.isdigit() and is_supervisor(int(name)))
    return pid


@pytest.mark.parametrize("number, ends", [(signal.SIGKILL, []), (signal.SIGTERM, [""])])
def test_a_killed_recorder_does_not_stop_the_next(program, number, ends):
    run([*USER, program, "start", "-o", program.parent / "first"], check=True)
    supervisor = supervisor_of(program)
    os.kill(supervisor, number)
    wait_until(lambda: not process_status(supervisor), "the recorder has ended")
    run([*USER, program, "start", "-o", program.parent / "second"], check=True)
    run([*USER, program, "stop"], check=True)
    assert (journal(program.parent / "first", "end"), journal(program.parent / "second", "end")) == (ends, [""])
