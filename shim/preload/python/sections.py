"""Sections: the time of a training loop that is not steps, such as evaluation and checkpoints."""

from __future__ import annotations

import _thread

from native import emit_section
from watching import around, emit, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


open_sections: dict[int, str] = {}  # the innermost of each thread


def switch_section(name: str) -> str:
    """Sections do not nest: a checkpoint inside an evaluation interrupts it. Returns the one that was open."""
    earlier = open_sections.pop(_thread.get_ident(), "")
    if earlier and earlier != name:
        emit(emit_section, name=earlier, begins=False)
    if name and earlier != name:
        emit(emit_section, name=name, begins=True)
    if name:
        open_sections[_thread.get_ident()] = name
    return earlier


def end_section(earlier: str, *_: object) -> None:
    switch_section(earlier)


def probe_section(owner: Any, function: str, name: str) -> None:
    if function in vars(owner):
        around(owner, function, lambda *_: switch_section(name), end_section)


def probe_sections(module_name: str, kind: str, **sections: str) -> None:
    """Once the module is imported, each of these methods of a class in it is the section that is given for it."""

    @when_imported(module_name)
    def probe(module: Any) -> None:
        for function, name in sections.items():
            probe_section(getattr(module, kind, object), function, name)
