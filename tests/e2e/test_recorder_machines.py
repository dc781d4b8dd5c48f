"""Large, small, shared and broken machines, each made in a mount namespace, and what `doctor` says of them."""

import os

import pytest
from recorder_support import after_mounting, as_user, copy_build, marks_in, public_build, recorded, with_cpus
from support import STALLTRACE, run, stalltrace

SMALL_SHM = "mount -t tmpfs -o size=64M shm /dev/shm"


@pytest.mark.root
@pytest.mark.parametrize("cpus", [16, 128, 256])
def test_many_cpus_cost_the_job_neither_descriptors_nor_shm(tmp_path, cpus):
    machine = after_mounting(f"{with_cpus(cpus, tmp_path)}; {SMALL_SHM}; ulimit -Sn 1024")
    with recorded(tmp_path / "trace", prefix=machine) as job:
        mark = job.mark()
        shm = os.statvfs(f"/proc/{job.pid}/root/dev/shm")
        assert shm.f_bavail >= shm.f_blocks * 3 / 4
        assert sorted(os.listdir(f"/proc/{job.pid}/fd")) == ["0", "1", "2"]
        trace = job.finish()
        assert job.left_nothing()
    assert mark in marks_in(trace.dir)
    assert len(list(trace.dir.glob("**/64-bit/events_*"))) == cpus


@pytest.mark.root
@pytest.mark.parametrize(
    "script, message",
    [
        ("{cpus}; ulimit -n 512", "ulimit -Hn"),
        ("mount -t tmpfs -o size=64k shm /dev/shm; head -c 64k /dev/zero >/dev/shm/full", "--shm-size"),
        ("mount --bind /bin/false /usr/bin/lttng-sessiond", "daemon ended at once"),
    ],
    ids=["descriptors", "full-shm", "broken-daemon"],
)
def test_recording_that_cannot_start_is_an_error_and_doctor_agrees(tmp_path, script, message):
    machine = after_mounting(script.format(cpus=with_cpus(256, tmp_path)))
    done = run([*machine, STALLTRACE, "run", "-o", tmp_path / "trace", "--", "echo", "ran"])
    assert (done.returncode, done.stdout) == (125, "")
    assert message in done.stderr and not (tmp_path / "trace").exists()
    doctor = run([*machine, STALLTRACE, "doctor"])
    assert doctor.returncode == 1 and message in doctor.stdout


@pytest.mark.root
@pytest.mark.parametrize("users", [(0, 0), (0, 61001), (61001, 61001), (61001, 61002)])
def test_two_jobs_do_not_see_each_other(users):
    with public_build() as program:
        home = program.parent
        first, second = (
            recorded(home / f"trace{i}", prefix=as_user(uid), program=program, env={"HOME": home}, cwd=home)
            for i, uid in enumerate(users)
        )
        with first as one, second as two:
            marks = [one.mark(), two.mark()]
            traces = [one.finish()]
            marks.append(two.mark())
            traces.append(two.finish())
            assert one.left_nothing() and two.left_nothing()
        assert [marks_in(trace.dir) for trace in traces] == [set(marks[:1]), set(marks[1:])]
        assert tuple(trace.dir.stat().st_uid for trace in traces) == users


def test_doctor_passes_here():
    done = stalltrace("doctor")
    assert done.returncode == 0 and "FAIL" not in done.stdout and "ok    a trial recording" in done.stdout


def test_doctor_and_run_name_a_missing_library(tmp_path):
    program = copy_build(tmp_path)
    (tmp_path / "libstalltrace-tracer.so").unlink()
    doctor, ran = run([program, "doctor"]), run([program, "run", "true"], cwd=tmp_path)
    assert (doctor.returncode, ran.returncode) == (1, 125)
    assert "install stalltrace again" in doctor.stdout and "install stalltrace again" in ran.stderr


@pytest.mark.parametrize(
    "calls, status, line",
    [
        ("process_vm_readv", 0, "warn  a process can read its own Python stacks"),
        ("close_range,unshare", 1, "FAIL  the tracer can have its own descriptor table"),
    ],
)
def test_doctor_notices_refused_system_calls(calls, status, line):
    sandbox = ["strace", "-f", "-o", "/dev/null", "-e", f"trace={calls}", "-e", f"inject={calls}:error=EPERM"]
    done = run([*sandbox, STALLTRACE, "doctor"])
    assert done.returncode == status and line in done.stdout and "seccomp" in done.stdout
