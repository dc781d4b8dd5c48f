"""The `roles` and `caches` of layouts.h, for the CPython that runs this."""

import dis
import re
import sys

OPCODES = 256
NO_CACHES = ord("0")
HAS_PRECALL = sys.version_info[:2] == (3, 11)
# The letters of `enum py_role`, by the plain form of an opcode.
ROLES = {
    "v": "LOAD_(CONST|COMMON_CONSTANT|SMALL_INT)",
    "l": "LOAD_(FAST|FAST_CHECK|FAST_BORROW|DEREF)",
    "m": "LOAD_METHOD",
    "w": "LOAD_FAST.*_LOAD_FAST.*",
    "n": "LOAD_NAME" if sys.version_info >= (3, 11) else "LOAD_NAME|LOAD_GLOBAL",
    "g": "LOAD_GLOBAL",
    "0": "PUSH_NULL",
    "a": "LOAD_ATTR",
    "@": "BINARY_MATRIX_MULTIPLY",
    "o": "BINARY_OP",
    "b": "BINARY_(?!SLICE).*",
    "-": "NOP|KW_NAMES",
    "c": "PRECALL" if HAS_PRECALL else "CALL|CALL_FUNCTION",
    "k": "CALL_(KW|FUNCTION_KW)",
    "s": "CALL_METHOD",
    "u": "CALL_FUNCTION_EX",
    "x": "EXTENDED_ARG",
}


def names() -> list[str]:
    """With the specialized forms, which `dis.opname` may leave out."""
    return [name.removeprefix("INSTRUMENTED_") for name in getattr(dis, "_all_opname", dis.opname)[:OPCODES]]


def plain_form(name: str) -> str:
    return getattr(dis, "deoptmap", {}).get(name, name)


def role_of(name: str) -> str:
    if name == "FOR_ITER":  # its specialized forms run over lists, ranges and generators, which have frames
        return "f"
    return next((letter for letter, pattern in ROLES.items() if re.fullmatch(pattern, plain_form(name))), ".")


def caches_of(name: str) -> int:
    """A PRECALL may make the call itself, so its CALL counts as part of it."""
    entries = getattr(dis, "_inline_cache_entries", {})
    by_name = dict(zip(dis.opname, entries)) if isinstance(entries, list) else entries
    own = by_name.get(plain_form(name), 0)
    return own + 1 + by_name["CALL"] if plain_form(name) == "PRECALL" else own


def tables() -> dict[str, str]:
    return {
        "roles": "".join(map(role_of, names())),
        "caches": "".join(chr(NO_CACHES + caches_of(name)) for name in names()),
    }
