"""As root in a container that has one user id, as under enroot and pyxis, or Apptainer's --fakeroot."""

import shutil

import pytest
from install_support import JOB, assert_explained
from recorder_support import as_user, public_build
from shim_support import program
from support import PYTHON, STALLTRACE, conda, run

ONE_ID = ["unshare", "--user", "--map-root-user"]


def train(folder, prefix, tool=STALLTRACE, python=PYTHON):
    (folder / "job.py").write_text(JOB + "import os; print(os.getuid())")
    done = run([*prefix, tool, "run", "-o", "trace", python, "job.py"], {"HOME": folder}, cwd=folder)
    assert done.returncode == 0, done.stderr
    assert_explained(done.stderr)
    return done


@pytest.mark.root
@pytest.mark.parametrize("faker", ["nothing", "seccomp", "fakeroot"])
def test_an_ordinary_users_job_ends_with_its_summary(faker):
    with public_build() as tool:
        fakers = {"seccomp": [shutil.copy(program("faked_ids.c"), tool.parent)], "fakeroot": ["fakeroot"]}
        done = train(tool.parent, [*as_user(61005), *ONE_ID, *fakers.get(faker, [])], tool)
        assert done.stdout == "0\n"
        assert {path.stat().st_uid for path in (tool.parent / "trace").rglob("*")} == {61005}


@pytest.mark.conda
@pytest.mark.parametrize("fakes", [False, True], ids=["plain", "seccomp"])
def test_pytorchs_own_wheel_in_a_venv(tmp_path, fakes):
    train(tmp_path, [*ONE_ID, *[program("faked_ids.c")] * fakes], python=conda(env="pip"))


def test_doctor_passes_there():
    done = run([*ONE_ID, program("faked_ids.c"), STALLTRACE, "doctor"])
    assert done.returncode == 0 and "FAIL" not in done.stdout


def test_a_container_that_allows_no_other_user_at_all_is_named(tmp_path):
    closed = ["sh", "-c", 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"', "sh"]
    done = run([*ONE_ID, *closed, program("faked_ids.c"), STALLTRACE, "run", "-o", tmp_path / "trace", "true"])
    assert done.returncode == 125 and "this container allows neither" in done.stderr and "ulimit" not in done.stderr
