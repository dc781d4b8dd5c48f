"""Lets the embedded files import each other. None is in sys.modules, where the job would find it."""

from __future__ import annotations

import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

namespaces: dict[str, dict[str, Any]] = {}


class Module:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.__dict__ = namespace


def import_own(name: str, *details: Any) -> object:
    return Module(namespaces[name]) if name in namespaces else builtins.__import__(name, *details)


own_builtins = {name: value for name, value in vars(builtins).items() if name != "_"}
own_builtins["__import__"] = import_own


def new_namespace(name: str) -> dict[str, Any]:
    return namespaces.setdefault(name, {"__name__": f"stalltrace.{name}", "__builtins__": own_builtins})


namespaces["modules"] = globals()
