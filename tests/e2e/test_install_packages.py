"""The package, the archive and a clone each explain a real job, on a machine that has no checkout."""

import re
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest
from support import BUILD, PYTHON, ROOT, run

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("packages")]

JOB = """
import time, torch

class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 60

    def __getitem__(self, index):
        time.sleep(0.05)
        return index

for batch in torch.utils.data.DataLoader(Slow(), num_workers=2):
    pass
"""
AS_USER = "setpriv --reuid=61003 --regid=61003 --clear-groups env HOME=/home/user"
NOT_ON_CLUSTERS = ["*lttng*", "*babeltrace*", "liburcu*", "libjansson*"]


def make(*arguments, folder=ROOT):
    return run(["make", "-C", folder, *arguments], env={"MAKEFLAGS": "", "BUILD": "build"}, check=True, timeout=1200)


def on_a_copy_of_this_machine(folder, script):
    """Runs a script as root in a throwaway overlay of /, which has `folder`'s files in /home/user."""
    (folder / "job.py").write_text(JOB)
    (folder / "script").write_text(textwrap.dedent(script))
    (folder / "machine").mkdir()
    # The interpreter may be root's own, and lie on another file system.
    prefix = run([PYTHON, "-c", "import sys; print(sys.prefix)"]).stdout.strip()
    closed = shlex.join(f"root{parent}" for parent in Path(prefix).parents)
    setup = f"""
        mount -t tmpfs scratch machine
        cd machine
        mkdir upper work root
        mount -t overlay machine -o lowerdir=/,upperdir=upper,workdir=work root
        mkdir -p root/home/user "root{ROOT}" "root{BUILD}" "root{prefix}"
        find .. -maxdepth 1 -type f -exec cp -t root/home/user {{}} +
        chown -R 61003 root/home/user
        chmod o+x {closed}
        mount -t tmpfs -o mode=755 hidden "root{BUILD}"
        mount -t tmpfs -o mode=755 hidden "root{ROOT}"
        mount -t tmpfs tmp root/tmp
        [ "{prefix}" = /usr ] || {{ mkdir -p "root{prefix}"; mount --bind "{prefix}" "root{prefix}"; }}
        mount --rbind /dev root/dev
        mount --rbind /sys root/sys
        mount -t proc proc root/proc
        exec chroot root sh -ec 'cd /home/user; . ./script'
    """
    return run(["unshare", "--mount", "sh", "-ec", setup], cwd=folder, check=True)


def assert_explained(summary):
    assert re.search(r"s +sleep\b", summary) and "job.py" in summary, summary


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    make("dist", f"BUILD={BUILD}", f"PACKAGES={folder}")
    (path,) = folder.iterdir()
    return path


@pytest.mark.root
def test_debian_package(tmp_path):
    make("deb", f"BUILD={BUILD}", f"PACKAGES={tmp_path}")
    script = f"""
        dpkg --install stalltrace_*.deb
        {AS_USER} stalltrace run -- {PYTHON} job.py
        dpkg --purge stalltrace
        test ! -e /usr/lib/stalltrace
    """
    assert_explained(on_a_copy_of_this_machine(tmp_path, script).stderr)


@pytest.mark.root
@pytest.mark.parametrize("user, home", [(AS_USER, "/home/user/tools"), ("", "/root/private")], ids=["user", "root"])
def test_archive_without_lttng(tmp_path, archive, user, home):
    shutil.copy(archive, tmp_path)
    names = " -o ".join(f"-name '{name}'" for name in NOT_ON_CLUSTERS)
    script = f"""
        find /usr/bin /usr/lib/*-linux-gnu /usr/share/xml -maxdepth 1 \\( {names} \\) -exec rm -r {{}} +
        if command -v lttng-sessiond; then exit 1; fi
        {user} mkdir -m 700 {home}
        {user} tar -xf stalltrace-*.tar.gz -C {home} --strip-components=1
        {user} {home}/bin/stalltrace doctor
        {user} {home}/bin/stalltrace run -- {PYTHON} job.py
    """
    assert_explained(on_a_copy_of_this_machine(tmp_path, script).stderr)


def test_archive_is_whole_and_keeps_to_itself(tmp_path, archive):
    run(["tar", "-xf", archive, "-C", tmp_path, "--strip-components=1"], check=True)
    bundle = tmp_path / "lib/stalltrace"
    users = [tmp_path / "bin/stalltrace", *bundle.glob("lttng-*"), *bundle.glob("*.so"), *bundle.glob("plugins/*")]
    found = dict(re.findall(r"(\S+) => (\S+)", run(["ldd", *users], check=True).stdout))
    bundled = {name for name, path in found.items() if path.startswith(str(tmp_path))}
    assert set(found) - bundled <= {"libc.so.6", "libm.so.6"}
    assert [name for name in bundled if not name.startswith(("libstalltrace-", "liblttng-ust", "libgcc_s"))] == []
    licences = tmp_path / "share/doc/stalltrace/licences"
    assert "GPL" in (licences / "lttng-tools").read_text() and "ltt-control=" in (licences / "SOURCES").read_text()


def test_install_from_a_clone(tmp_path):
    run(["git", "clone", "--quiet", ROOT.as_uri(), tmp_path / "clone"], check=True)
    make("-j2", "install", "CFLAGS=-O0", f"PREFIX={tmp_path}/prefix", folder=tmp_path / "clone")
    shutil.rmtree(tmp_path / "clone")
    (tmp_path / "job.py").write_text(JOB)
    assert_explained(run([tmp_path / "prefix/bin/stalltrace", "run", PYTHON, "job.py"], cwd=tmp_path).stderr)
