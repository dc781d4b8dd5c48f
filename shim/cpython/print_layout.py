"""Prints the block of layouts.c for the CPython that runs this, from its own headers. Needs a C compiler.

It fails if a constant of layouts.h does not hold for this version.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import opcodes

MINOR = sys.version_info.minor
SHIM = Path(__file__).resolve().parents[1]
ABSENT = "PY_ABSENT"
OPCODES_PER_LINE = 64
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


def since(**by_version: str) -> str:
    """The choice that the newest version up to this one introduced: since(v9="old", v11="new")."""
    return [choice for version, choice in by_version.items() if int(version[1:]) <= MINOR][-1]


def offset(structure: str, member: str) -> str:
    return ABSENT if member == ABSENT else f"offsetof({structure}, {member})"


def in_object(structure: str, member: str) -> str:
    return f"(int){offset(structure, member)} - (int)sizeof(PyObject)"


FRAME_HEADER = since(v9="frameobject.h", v11="internal/pycore_frame.h", v14="internal/pycore_interpframe_structs.h")
FRAME = since(v9="PyFrameObject", v11="_PyInterpreterFrame")
MEMBERS = {
    "minor": "PY_MINOR_VERSION",
    "free_threaded": str(int(FREE_THREADED)),
    "object_head": "sizeof(PyObject)",
    "thread_id": offset("PyThreadState", "thread_id"),
    "thread_frame": offset("PyThreadState", since(v9="frame", v11="cframe", v13="current_frame")),
    "cframe_frame": offset("_PyCFrame", since(v9=ABSENT, v11="current_frame", v13=ABSENT)),
    "frame_back": offset(FRAME, since(v9="f_back", v11="previous")),
    "frame_code": offset(FRAME, since(v9="f_code", v13="f_executable")),
    "frame_position": offset(FRAME, since(v9="f_lasti", v11="prev_instr", v13="instr_ptr")),
    "frame_owner": offset(FRAME, since(v9=ABSENT, v11="owner")),
    "frame_variables": offset(FRAME, since(v9="f_localsplus", v11="localsplus")),
    "code_first_line": offset("PyCodeObject", "co_firstlineno"),
    "code_file": offset("PyCodeObject", "co_filename"),
    "code_name": offset("PyCodeObject", since(v9="co_name", v11="co_qualname")),
    "code_lines": offset("PyCodeObject", since(v9="co_lnotab", v10="co_linetable")),
    "code_instructions": offset("PyCodeObject", since(v9=ABSENT, v11="co_code_adaptive")),
    "code_flags": offset("PyCodeObject", "co_flags"),
    "code_names": offset("PyCodeObject", "co_names"),
    "code_bytecode": offset("PyCodeObject", since(v9="co_code", v11=ABSENT)),
    "code_copies": offset("PyCodeObject", "co_tlbc" if FREE_THREADED else ABSENT),
    "frame_copy": offset(FRAME, "tlbc_index" if FREE_THREADED else ABSENT),
    "tuple_items": offset("PyTupleObject", "ob_item"),
    "ascii_data": "sizeof(PyASCIIObject)",
    "compact_data": "sizeof(PyCompactUnicodeObject)",
    "text_width_bit": "WIDTH_BIT",
}
CONSTANTS = {  # ABSENT where the shim has no use for one in this version
    "PY_OBJECT_TYPE": in_object("PyObject", "ob_type"),
    "PY_OBJECT_SIZE": in_object("PyVarObject", "ob_size"),
    "PY_BYTES_DATA": in_object("PyBytesObject", "ob_sval"),
    "PY_TEXT_STATE": in_object("PyASCIIObject", "state"),
    "PY_THREAD_NEXT": offset("PyThreadState", "next"),
    "PY_CELL_CONTENTS": in_object("PyCellObject", "ob_ref"),
    "PY_THREAD_TRACING": offset("PyThreadState", since(v9="tracing", v11=ABSENT)),
    "PY_COPIES_ENTRIES": offset("_PyCodeArray", "entries" if FREE_THREADED else ABSENT),
    "PY_TEXT_WIDTH_MASK": "STATE_BITS(kind, 7) >> WIDTH_BIT",
    "PY_GENERATOR_FLAG": "CO_GENERATOR",
    "PY_TEXT_COMPACT": "STATE_BITS(compact, 1) >> WIDTH_BIT",
    "PY_TEXT_ASCII": "STATE_BITS(ascii, 1) >> WIDTH_BIT",
    "PY_THREAD_OWNER": since(v9=ABSENT, v11="FRAME_OWNED_BY_THREAD"),
    "PY_GENERATOR_OWNER": since(v9=ABSENT, v11="FRAME_OWNED_BY_GENERATOR"),
    "PY_FIRST_ENTRY_OWNER": since(v9=ABSENT, v12="FRAME_OWNED_BY_CSTACK", v14="FRAME_OWNED_BY_INTERPRETER"),
}
PROBE = """
#define Py_BUILD_CORE
#include <Python.h>
#include <%s>
#include "cpython/layouts.h"
#define STATE_BITS(field, value) (*(unsigned short *)&(PyASCIIObject){.state.field = value}.state)
#define WIDTH_BIT __builtin_ctz(STATE_BITS(kind, 1))
#define SHOW(name, value) \\
    ((int)(value) == PY_ABSENT ? puts("        ." #name " = PY_ABSENT,") \\
                               : printf("        ." #name " = %%d,\\n", (int)(value)));
#define HOLD(ours, theirs) \\
    if ((ours) != (theirs)) return fprintf(stderr, #ours " is %%d in this version\\n", (int)(theirs)), 1;
int main(void) { %s }
"""


def probe_source() -> str:
    holds = [f"HOLD({ours}, {theirs})" for ours, theirs in CONSTANTS.items() if theirs != ABSENT]
    shows = [f"SHOW({name}, {value})" for name, value in MEMBERS.items()]
    return PROBE % (FRAME_HEADER, "\n".join(holds + shows))


def text_member(name: str, text: str) -> str:
    head = f"        .{name} = "
    lines = [f'"{text[at : at + OPCODES_PER_LINE]}"' for at in range(0, len(text), OPCODES_PER_LINE)]
    return head + ("\n" + " " * len(head)).join(lines) + ",\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe")
        compiler = [os.environ.get("CC", "cc"), f"-I{sysconfig.get_path('include')}", f"-I{SHIM}"]
        subprocess.run([*compiler, "-x", "c", "-", "-o", str(probe)], input=probe_source(), text=True, check=True)
        members = subprocess.check_output([probe], text=True)
    members += "".join(text_member(name, text) for name, text in opcodes.tables().items())
    print("    {\n" + members + "    },")


if __name__ == "__main__":
    main()
