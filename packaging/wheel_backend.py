"""Usage: wheel_backend.py TREE PLATFORM FOLDER. Packs an installed tree and the Python module as a wheel.

This is also the build backend of `pip install .`. It needs no other package, so that it works without an index. The
command goes into the wheel as it is: a Python launcher would change the signals and the locale that a job inherits.
"""

from __future__ import annotations

import base64
import hashlib
import os
import platform
import re
import shutil
import stat
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MODULE = ROOT / "packaging/python/stalltrace"
VERSION = re.findall(r"^VERSION := (.+)", (ROOT / "Makefile").read_text(), re.M)[0]
NAME = f"stalltrace-{VERSION}"
METADATA = f"""Metadata-Version: 2.1
Name: stalltrace
Version: {VERSION}
Summary: Explains why a training loop waits for its data
License: MIT; bundled programs and libraries have their own, in share/doc/stalltrace/licences
Requires-Python: >=3.8
Description-Content-Type: text/markdown

{(ROOT / "README.md").read_text(encoding="utf-8")}"""


def members(tree: Path) -> Iterator[tuple[str, Path]]:
    for path in [*sorted(MODULE.glob("*.py")), MODULE / "py.typed"]:
        yield f"stalltrace/{path.name}", path
    for path in sorted(path for path in tree.rglob("*") if path.is_file()):
        place = f"scripts/{path.name}" if path.parent == tree / "bin" else f"data/{path.relative_to(tree)}"
        yield f"{NAME}.data/{place}", path
    yield f"{NAME}.dist-info/LICENSE", ROOT / "LICENSE"


def pack(tree: Path, platform_tag: str, folder: Path) -> str:
    tag = f"py3-none-{platform_tag}"
    record = []
    with zipfile.ZipFile(folder / f"{NAME}-{tag}.whl", "w") as wheel:

        def add(name: str, content: bytes, executable: bool = False) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
            record.append(f"{name},sha256={digest},{len(content)}\n")

        for name, path in members(tree):
            add(name, path.read_bytes(), os.access(path, os.X_OK))
        description = f"Wheel-Version: 1.0\nGenerator: stalltrace\nRoot-Is-Purelib: false\nTag: {tag}\n"
        add(f"{NAME}.dist-info/METADATA", METADATA.encode())
        add(f"{NAME}.dist-info/WHEEL", description.encode())
        add(f"{NAME}.dist-info/RECORD", "".join([*record, f"{NAME}.dist-info/RECORD,,\n"]).encode())
    return f"{NAME}-{tag}.whl"


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    if subprocess.run([ROOT / "packaging/check-system", "--to-run"]).returncode:
        sys.exit(1)
    with tempfile.TemporaryDirectory() as build:
        tree = Path(build, "tree")
        settings = [f"BUILD={build}", f"WHEEL_TREE={tree}", "WERROR="]
        if subprocess.run(["make", "-sC", str(ROOT), f"-j{os.cpu_count()}", *settings, "wheel-tree"]).returncode:
            sys.exit("stalltrace did not compile.")
        return pack(tree, f"linux_{platform.machine()}", Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tempfile.TemporaryDirectory() as folder:
        export = ["git", "-C", str(ROOT), "checkout-index", "--all", f"--prefix={folder}/{NAME}/"]
        subprocess.run(export, check=True)
        Path(folder, NAME, "PKG-INFO").write_bytes(METADATA.encode())
        return Path(shutil.make_archive(os.path.abspath(f"{sdist_directory}/{NAME}"), "gztar", folder)).name


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    print("Made", Path(sys.argv[3], pack(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))))
