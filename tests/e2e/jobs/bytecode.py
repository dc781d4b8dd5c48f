"""bytecode.py LIBRARY [FOLDER]: holds st_action_at to the syntax trees of the standard library, or of FOLDER."""

import ast
import ctypes
import dis
import gc
import json
import sys
import sysconfig
import types
from pathlib import Path


class Action(ctypes.Structure):
    _fields_ = [(flag, ctypes.c_bool) for flag in ("iterates", "multiplies", "is_attribute", "is_invariant")]
    _fields_ += [("callee", ctypes.c_long)]


class Locations(ctypes.Structure):
    _fields_ = [("table", ctypes.c_char_p), ("size", ctypes.c_size_t), ("line", ctypes.c_long)]
    _fields_ += [("rest", ctypes.c_uint64 * 4)]


library = ctypes.CDLL(sys.argv[1])
library.py_layout_of.restype = ctypes.c_void_p
library.st_action_at.restype = library.st_action_by_columns.restype = Action
library.st_action_at.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t]
library.st_action_by_columns.argtypes = [*library.st_action_at.argtypes, Locations, ctypes.c_bool]
layout = library.py_layout_of(sys.version_info.minor, bool(sysconfig.get_config_var("Py_GIL_DISABLED")))
HAS_COLUMNS = sys.version_info >= (3, 11)
result = {"calls": 0, "loops": 0, "specialized": 0, "named": 0, "misnamed": 0, "missed": [], "wrong": []}


def whole_action_at(code, units, offset):
    if not HAS_COLUMNS:
        return library.st_action_at(layout, units, offset // 2 + 1)
    locations = Locations(code.co_linetable, len(code.co_linetable), code.co_firstlineno)
    return library.st_action_by_columns(layout, units, offset // 2 + 1, locations, "." in code.co_qualname)


def action_at(code, units, offset):
    action = whole_action_at(code, units, offset)
    return action.iterates, "." * action.is_attribute + code.co_names[action.callee] if action.callee >= 0 else None


def name_called(call):
    return "." + call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", None)


def codes_in(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def placed_instructions(code):
    line = None
    for each in dis.get_instructions(code):
        if HAS_COLUMNS:
            yield each, (each.positions.end_lineno, each.positions.end_col_offset)
        else:
            line = each.starts_line or line
            yield each, line


def check_file(path, source):
    calls = {
        (node.end_lineno, node.end_col_offset) if HAS_COLUMNS else node.lineno: node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "next"
    }
    named = {
        ((node.end_lineno, node.end_col_offset) if HAS_COLUMNS else None, name_called(node))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call)
    }
    found = set()
    for code in codes_in(compile(source, str(path), "exec")):
        for instruction, place in placed_instructions(code):
            iterates, callee = action_at(code, code.co_code, instruction.offset)
            result["loops"] += iterates
            if instruction.opname == "EXTENDED_ARG":
                continue
            is_call = "CALL" in instruction.opname and place in calls
            if iterates != (instruction.opname == "FOR_ITER") or (callee == "next" and not is_call):
                result["wrong"].append(f"{path}: {instruction}")
            if callee and "__" not in callee:  # a private name is changed by the compiler
                result["named" if (place if HAS_COLUMNS else None, callee) in named else "misnamed"] += 1
            if callee == "next":
                found.add(place)
    result["calls"] += len(calls)
    result["missed"] += [ast.unparse(node) for place, node in calls.items() if place not in found]


def check_specialized(code):
    """The checks above have made much of `ast` and `dis` hot."""
    live = getattr(code, "_co_code_adaptive", code.co_code)
    if live == code.co_code:
        return
    result["specialized"] += 1
    for offset in range(0, len(live), 2):
        (iterates, callee), plain = action_at(code, live, offset), action_at(code, code.co_code, offset)
        if callee != plain[1] or iterates > plain[0]:
            result["wrong"].append(f"{code} at {offset}")


class Calls:
    def invariant(self, row):
        return Path("s3", *sys.argv, **{"size": self.size}), self.table.load()

    def varying(self, row):
        return Path([1, row]), row.load(), Path(name=f"{row}")


def invariance_in(code):
    calls = [each for each in dis.get_instructions(code) if each.opname in ("CALL", "CALL_KW", "CALL_FUNCTION_EX")]
    return [whole_action_at(code, code.co_code, call.offset).is_invariant for call in calls]


result["invariant"] = [invariance_in(method.__code__) for method in (Calls.invariant, Calls.varying)]
files = Path(sys.argv[2]).rglob("*.py") if sys.argv[2:] else Path(ast.__file__).parent.glob("*.py")
for path in sorted(files):
    if b"next(" in (source := path.read_bytes()):
        check_file(path, source)
for function in gc.get_objects():
    if type(function) is types.FunctionType:
        check_specialized(function.__code__)
print(json.dumps(result))
