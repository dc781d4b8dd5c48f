"""Exceptions: one from a fetch, and one that ends a process. Only the class and the place are recorded."""

from __future__ import annotations

import sys

from describe import is_installed, shown_name
from native import emit_exception
from watching import around, emit, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Any


OUTERMOST = ("<module>", "_run_module_as_main")  # the functions that a program's first frame can be in


def place_of(traceback: TracebackType | None) -> tuple[str, str, int]:
    """The innermost line of the user's, or else the innermost of all."""
    place, is_own = ("", "", 0), False
    while traceback is not None:
        code = traceback.tb_frame.f_code
        if not is_own or not is_installed(code.co_filename):
            place = getattr(code, "co_qualname", code.co_name), code.co_filename, traceback.tb_lineno or 0
            is_own = not is_installed(code.co_filename)
        traceback = traceback.tb_next
    return place


def tell_exception(error: BaseException, ends: bool = False) -> None:
    function, file, line = place_of(error.__traceback__)
    emit(emit_exception, name=type(error).__name__, function=function, file=shown_name(file), line=line, ends=ends)


def before_ending(*_: object) -> None:
    """The interpreter has kept an exception that it printed. So has a prompt, a notebook or pytest, which went on."""
    error = vars(sys).get("last_value")
    traceback = error.__traceback__ if isinstance(error, BaseException) and "ps1" not in vars(sys) else None
    if error and traceback and traceback.tb_frame.f_code.co_name in OUTERMOST and traceback.tb_frame.f_back is None:
        tell_exception(error, ends=True)


def after_child(_: object, __: object, error: BaseException | None) -> None:
    """PyTorch's `spawn` passes a rank's exception to the parent, and exits."""
    if isinstance(error, SystemExit):
        error = error.__context__ if error.code else None
    if error is not None:
        tell_exception(error, ends=True)


@when_imported("threading")
def probe_ending(module: Any) -> None:
    around(module, "_shutdown", before_ending, None)


@when_imported("multiprocessing.process")
def probe_children(module: Any) -> None:
    around(module.BaseProcess, "run", lambda *_: True, after_child)
