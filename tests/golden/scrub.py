"""Takes the recording machine out of a trace. CTF allows any replacement of the same length."""

import re

from support import run

SHORTEST_END = 20  # of a path; a shorter one could be part of another text


def replace(folder, replacements):
    """Longest first, since one path may hold another."""
    for file in (path for path in folder.rglob("*") if path.is_file()):
        content = file.read_bytes()
        for old in sorted(replacements, key=len, reverse=True):
            content = content.replace(old.encode(), replacements[old].encode())
        file.write_bytes(content)


def hide_folders(folder, names):
    """`names` has a neutral name for each folder, which is fitted to its length. An event may hold only one end."""
    replacements = {}
    for path, name in names.items():
        old = str(path)
        new = f"/{name}".ljust(len(old), "_")[: len(old)]
        for length in range(min(len(old), SHORTEST_END), len(old) + 1):
            replacements |= {old[:length]: new[:length], old[-length:]: new[-length:]}
    replace(folder, replacements)


def libraries(folder):
    """The files of a trace's native frames."""
    events = run(["babeltrace2", folder], check=True).stdout
    return set(re.findall(r'stalltrace:code: .* file = "(/[^"]*)", build_id = "[^"]*", native = 1', events))


def hide_libraries(folder):
    """A report names native frames from the libraries of the machine that reads it, so these must not be found."""
    replace(folder, {f"{path}\0": f"/_{path[2:]}\0" for path in libraries(folder)})


def number_frames(folder):
    """Turns the hashes that identify frames and stacks into consecutive numbers, which compress far better."""
    events = run(["babeltrace2", folder], check=True).stdout
    hashes = dict.fromkeys(re.findall(r"stalltrace:(?:code|stack): .*?, time = \d+, id = (\w+)", events))
    numbers = {
        int(each, 0).to_bytes(8, "little"): number.to_bytes(8, "little") for number, each in enumerate(hashes, 1 << 62)
    }
    for stream in folder.rglob("events_*"):
        old = stream.read_bytes()
        new = bytearray(old)
        for at in range(len(old)):
            if number := numbers.get(old[at : at + 8]):
                new[at : at + 8] = number
        stream.write_bytes(new)
