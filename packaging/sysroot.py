"""Usage: sysroot.py FOLDER. Makes the compiler and the libraries, for glibc 2.28, of the wheel and the archive.

They are conda-forge's builds. What conda-forge lacks comes from Debian: libbabeltrace2 as Debian 11 built it, and
SOURCES from Debian 12's source. FOLDER/origins keeps each package's licences and list of files. A folder that
is up to date is kept.
"""

import getpass
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MACHINE = platform.machine()
CONDA_PLATFORM = "linux-64" if MACHINE == "x86_64" else f"linux-{MACHINE}"
TOOLCHAIN = [f"sysroot_{CONDA_PLATFORM}=2.28", f"gcc_{CONDA_PLATFORM}=13", "patchelf"]
LIBRARIES = ["lttng-ust=2.13", "libunwind", "glib", "jansson", "elfutils", "popt"]
ONLY_FOR_PKG_CONFIG = ["zlib", "liblzma-devel"]

BUILT_RELEASE = "bullseye"
BUILT_PACKAGES = ["libbabeltrace2-0", "libbabeltrace2-dev"]
SOURCE_RELEASE = "bookworm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# Each with its options for `configure` and the folders to build. The builds of libxml2 would bring 30 MB of ICU, and
# conda-forge's ncurses cannot read a system's terminal descriptions.
SOURCES = {
    "ncurses": (
        "--with-shared --without-normal --without-debug --enable-widec --enable-overwrite --without-cxx --without-ada "
        "--without-progs --without-tests --without-manpages --without-gpm --disable-db-install --disable-stripping "
        "--with-terminfo-dirs=/etc/terminfo:/lib/terminfo --with-default-terminfo-dir=/usr/share/terminfo "
        "--enable-pc-files --with-pkg-config-libdir={prefix}/lib/pkgconfig",
        ["."],
    ),
    "libxml2": (
        "--without-icu --without-iconv --without-python --without-lzma --without-zlib --without-http --without-ftp "
        "--without-html --without-modules --without-debug",
        ["."],
    ),
    "ltt-control": (
        "--without-kmod --disable-man-pages --disable-extras --disable-bin-lttng --disable-bin-lttng-crash "
        "--disable-bin-lttng-relayd --localstatedir=/var --sysconfdir=/etc",
        ["include", "src"],
    ),
}
HOST_TOOLS = {
    "micromamba": "micromamba, which installs from conda-forge",
    "apt-get": "apt, for Debian's packages",
    "dpkg-source": "the package dpkg-dev",
    "autoreconf": "the packages autoconf, automake and libtool",
    "pkg-config": "the package pkgconf",
}
PCRE2_LICENCE = "/usr/share/doc/libpcre2-8-0/copyright"  # conda-forge's package only refers to a file that it lacks
STAMP = ".made-by"


def run(*command: object, cwd: Path, env: "dict[str, str] | None" = None) -> str:
    words = [str(word) for word in command]
    environment = {**os.environ, "MAKEFLAGS": "", **(env or {})}
    done = subprocess.run(words, cwd=cwd, env=environment, text=True, errors="replace", capture_output=True)
    if done.returncode:
        sys.exit(f"{done.stdout[-3000:]}{done.stderr[-3000:]}\nsysroot: `{' '.join(words)}` failed in {cwd}.")
    return done.stdout


def record_origin(prefix: Path, name: str, source: str, files: list[str]) -> Path:
    folder = prefix / "origins" / name
    (folder / "licences").mkdir(parents=True)
    (folder / "source").write_text(source + "\n")
    (folder / "files").write_text("".join(f"{file}\n" for file in files))
    return folder / "licences"


def install_conda(prefix: Path, work: Path) -> None:
    only_conda_forge = ["--override-channels", "--channel", "conda-forge"]
    packages = TOOLCHAIN + LIBRARIES + ONLY_FOR_PKG_CONFIG
    run("micromamba", "create", "--yes", "--prefix", prefix, *only_conda_forge, *packages, cwd=work)
    for path in prefix.glob("conda-meta/*.json"):
        package = json.loads(path.read_text())
        if package["name"].startswith(tuple(SOURCES)):  # came with another package, and gives way to Debian's
            for file in package["files"]:
                (prefix / file).unlink()
            continue
        source = f"conda-forge {package['name']} {package['version']} {package['build']} ({package['license']})"
        licences = record_origin(prefix, package["name"], source, package["files"])
        texts = Path(package["extracted_package_dir"], "info", "licenses")
        if texts.is_dir():
            shutil.copytree(texts, licences, dirs_exist_ok=True)
    shutil.copy(PCRE2_LICENCE, prefix / "origins/pcre2/licences")


def debian_mirror(work: Path) -> str:
    own = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", cwd=work).split()
    mirror = os.environ.get("DEBIAN_MIRROR") or next(iter(own), None)
    if not mirror:
        sys.exit("sysroot: apt knows no Debian mirror. On Debian, run `apt-get update`; elsewhere, set DEBIAN_MIRROR.")
    return mirror


def download_from_debian(work: Path) -> None:
    """Without touching the state of this machine's apt."""
    (work / "lists/partial").mkdir(parents=True)
    archive = f"[signed-by={KEYRING}] {debian_mirror(work)}"
    (work / "sources.list").write_text(f"deb {archive} {BUILT_RELEASE} main\ndeb-src {archive} {SOURCE_RELEASE} main\n")
    options = {
        "Dir::Etc::SourceList": work / "sources.list",
        "Dir::Etc::SourceParts": "/dev/null",
        "Dir::State::Lists": work / "lists",
        "Dir::State::Status": "/dev/null",
        "Dir::Cache": work,
        "APT::Sandbox::User": getpass.getuser(),
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in options.items())]
    run(*apt, "update", cwd=work)
    run(*apt, "download", *BUILT_PACKAGES, cwd=work)
    run(*apt, "source", "--only-source", *SOURCES, cwd=work)


def move_in(staged: Path, prefix: Path) -> list[str]:
    shutil.copytree(staged, prefix, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.la"))
    return [str(path.relative_to(staged)) for path in staged.rglob("*")]


def install_built(name: str, prefix: Path, work: Path) -> None:
    (package,) = work.glob(f"{name}_*.deb")
    run("dpkg-deb", "--extract", package, name, cwd=work)
    staged = work / name / "usr"
    multiarch = f"lib/{MACHINE}-linux-gnu"
    for description in staged.rglob("*.pc"):
        description.write_text(description.read_text().replace("=/usr", f"={prefix}").replace(multiarch, "lib"))
    for path in list((staged / multiarch).iterdir()):
        path.rename(staged / "lib" / path.name)
    source = run("dpkg-deb", "--show", "--showformat=${source:Package}=${source:Version}", package, cwd=work)
    licences = record_origin(prefix, name, f"Debian {source}", move_in(staged, prefix))
    shutil.copy(staged / "share/doc" / name / "copyright", licences)


def install_source(name: str, prefix: Path, work: Path) -> None:
    (source,) = work.glob(f"{name}-*/")
    options, folders = SOURCES[name]
    env = {
        "CC": f"{prefix}/bin/{MACHINE}-conda-linux-gnu-gcc",
        "CFLAGS": "-O2",
        "CPPFLAGS": f"-isystem {prefix}/include",
        "LDFLAGS": f"-L{prefix}/lib -Wl,--as-needed,-rpath,{prefix}/lib",
        "PKG_CONFIG_LIBDIR": f"{prefix}/lib/pkgconfig",
        "PKG_CONFIG_PATH": "",
    }
    stage = work / f"stage-{name}"
    if (source / "Makefile.am").exists():
        run("autoreconf", "--force", "--install", cwd=source)
    common = [f"--prefix={prefix}", "--disable-static", "--disable-dependency-tracking"]
    run("./configure", *common, *options.format(prefix=prefix).split(), cwd=source, env=env)
    for folder in folders:
        run("make", f"-j{os.cpu_count()}", cwd=source / folder, env=env)
        run("make", "install", f"DESTDIR={stage}", cwd=source / folder, env=env)
    files = move_in(stage / prefix.relative_to("/"), prefix)
    version = run("dpkg-parsechangelog", "--show-field", "Version", cwd=source).strip()
    shutil.copy(source / "debian/copyright", record_origin(prefix, name, f"Debian {name}={version}", files))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    prefix = Path(sys.argv[1]).resolve()
    stamp = prefix / STAMP
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == recipe:
        return
    missing = [need for tool, need in HOST_TOOLS.items() if not shutil.which(tool)]
    if missing:
        sys.exit(f"sysroot: the wheel and the archive need {'; '.join(missing)}. `make install` needs none of that.")
    if stamp.exists():
        shutil.rmtree(prefix)
    elif prefix.exists() and any(prefix.iterdir()):
        sys.exit(f"sysroot: {prefix} is not empty. Remove it, or set OLD_SYSROOT to a new folder.")
    print(f"Making a sysroot for glibc 2.28 in {prefix}. That takes a few minutes, once.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        download_from_debian(work)
        try:
            install_conda(prefix, work)
        finally:
            prefix.mkdir(parents=True, exist_ok=True)
            stamp.write_text("unfinished")
        for name in BUILT_PACKAGES:
            install_built(name, prefix, work)
        for name in SOURCES:
            install_source(name, prefix, work)
    stamp.write_text(recipe)


if __name__ == "__main__":
    main()
