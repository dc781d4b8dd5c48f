"""IPython: the names of cells, and the time between them."""

from __future__ import annotations

import sys

from describe import file_namers
from native import emit_section
from watching import around, emit, fields_of, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def cell_name(file: str) -> str:
    """A notebook's cell as its user knows it; any other file as it is."""
    shells = getattr(sys.modules.get("IPython.core.interactiveshell"), "InteractiveShell", None)
    compiler = fields_of(getattr(shells, "_instance", None)).get("compile")
    number = fields_of(compiler).get("_filename_map", {}).get(file)
    return file if number is None else f"In[{number}]"


file_namers.append(cell_name)


def on_shell_event(manager: object, event: object) -> None:
    if event in ("pre_execute", "post_execute"):
        emit(emit_section, name="between cells", begins=event == "post_execute")


@when_imported("IPython.core.events")
def probe_shell(module: Any) -> None:
    around(module.EventManager, "trigger", on_shell_event, None)
