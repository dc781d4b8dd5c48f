"""Puts probes around functions, and does so when their module has been imported."""

from __future__ import annotations

import functools
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType, ModuleType
    from typing import Any, Callable

    from native import Function, around_probe, as_method, check_frames

patchers: dict[str, Callable[[Any], None]] = {}


class Probe(functools.partial):  # type: ignore[type-arg]
    """Gives a probe the name and signature of its function. It is pickled as that function is: by name."""

    __qualname__: str

    def __reduce__(self) -> Any:
        return self.__qualname__


def disguise(probe: Function, function: Function) -> Function:
    return functools.update_wrapper(Probe(probe), function)


def replace(owner: Any, name: str, make: Callable[[Function], Function]) -> None:
    function = getattr(owner, name)
    probe = disguise(make(function), function)
    setattr(owner, name, as_method(probe) if isinstance(owner, type) else probe)


def around(owner: Any, name: str, before: Function | None, after: Function | None) -> None:
    """Calls `before` with the arguments, then `after(token, result, error)` unless the token is None.

    Without `before`, the token is the positional arguments.
    """
    replace(owner, name, lambda function: around_probe(function, before, after))


def as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "replace").replace(b"\0", b"?")


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_code.co_filename != "<stalltrace>":
            yield frame
        frame = frame.f_back


def when_imported(name: str) -> Callable[[Callable[[Any], None]], None]:
    def register(patch: Callable[[Any], None]) -> None:
        module = sys.modules.get(name)
        if module is None or getattr(module.__spec__, "_initializing", False):
            patchers[name] = patch
        else:
            patch(module)

    return register


class ImportWatcher:
    """Lets the other finders find a watched module, and probes the one run of its code."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        if name not in patchers:
            return None
        for finder in sys.meta_path:
            spec = (
                finder.find_spec(name, path, target) if finder is not watcher and hasattr(finder, "find_spec") else None
            )
            if spec is None:
                continue
            if getattr(spec.loader, "name", None) == name:  # a loader made for this module alone
                spec.loader.exec_module = around_probe(spec.loader.exec_module, None, ran_module)  # type: ignore[union-attr,method-assign]
            return spec
        return None


def ran_module(arguments: tuple[ModuleType], _: object, error: BaseException | None) -> None:
    (module,) = arguments
    vars(module.__loader__).pop("exec_module", None)
    if error is None and module.__name__ in patchers:
        patchers.pop(module.__name__)(module)


def check_reader() -> None:
    depth = 0
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        depth, frame = depth + 1, frame.f_back
    check_frames("check_reader", sys._getframe().f_lineno, depth)


watcher: Any = ImportWatcher()
sys.meta_path.insert(0, watcher)
check_reader()
