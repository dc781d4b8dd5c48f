"""Puts probes on functions, once their module has been imported.

From CPython 3.12 on, sys.monitoring reports the calls and nothing is replaced. Before, a library's function is wrapped.
"""

from __future__ import annotations

import _signal
import _thread
import sys

from native import (
    add_probe,
    check_frames,
    drop_probes,
    emit_note,
    on_call,
    on_native_end,
    on_resume,
    on_return,
    on_start,
    on_unwind,
    on_yield,
    wrap,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType, TracebackType
    from typing import Any, Callable

    from native import Function


OWN_FILE = "<stalltrace>"
FUNCTION = type(lambda: None)
UNASSIGNED_TOOL_IDS = (4, 3)
MOST_DECORATORS = 8
GENERATOR = 0x20  # a flag of code

monitoring: Any = getattr(sys, "monitoring", None)
adapters: dict[str, Callable[[Any], None]] = {}  # by module: what probes it
being_adapted: dict[int, str] = {}  # by thread
failed_helpers: set[object] = set()
half_imported: set[str] = set()
step_events: dict[int, tuple[CodeType, int]] = {}  # what matters only in a fetch that is timed


def as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "replace").replace(b"\0", b"?")


def emit(emitter: Callable[[dict[str, Any]], None], **fields: Any) -> None:
    emitter({name: as_bytes(value) if isinstance(value, str) else int(value) for name, value in fields.items()})


def fields_of(thing: object) -> dict[str, Any]:
    """A copy of an object's own attributes, made without running any code of its class."""
    try:
        return dict(object.__getattribute__(thing, "__dict__"))
    except AttributeError:
        return {}


def undecorated(function: Any, name: str = "") -> Any:
    """What a decorator was applied to. Its own code is shared with everything else that it decorates."""
    for _ in range(MOST_DECORATORS):
        inner = fields_of(function).get("__wrapped__")
        if inner is None and name and type(function) is FUNCTION and function.__code__.co_name != name:
            held = (cell.cell_contents for cell in function.__closure__ or ())
            inner = next((each for each in held if type(each) is FUNCTION), None)
        if inner is None:
            break
        function = inner
    return function


def signal_handler_in(traceback: TracebackType | None) -> CodeType | None:
    """The code of a signal handler that this traceback passes through. A handler is given the frame it interrupts."""
    handlers = [undecorated(_signal.getsignal(number)) for number in range(1, _signal.NSIG)]
    codes = [getattr(getattr(handler, "__func__", handler), "__code__", None) for handler in handlers]
    while traceback is not None:
        frame = traceback.tb_frame
        if frame.f_code.co_filename != OWN_FILE:
            held = [each for value in frame.f_locals.values() for each in (value if type(value) is tuple else (value,))]
            if frame.f_code in codes or any(each is frame.f_back for each in held):
                return frame.f_code
        traceback = traceback.tb_next
    return None


def listen(code: CodeType, events: int, for_steps: bool) -> None:
    if for_steps:
        events |= step_events.get(id(code), (code, 0))[1]
        step_events[id(code)] = code, events
    monitoring.set_local_events(tool, code, monitoring.get_local_events(tool, code) | events)


def mute_steps(mute: bool) -> None:
    for code, events in list(step_events.values()):
        heard = monitoring.get_local_events(tool, code)
        monitoring.set_local_events(tool, code, heard & ~events if mute else heard | events)


def probe_code(
    code: CodeType, probe: str, before: Function | None = None, after: Function | None = None, vital: bool = False
) -> bool:
    """Returns whether the probe is new."""
    suspends = bool(monitoring and code.co_flags & GENERATOR)
    adapter = being_adapted.get(_thread.get_ident(), "")
    begins, ends = add_probe(code, code.co_varnames[: code.co_argcount], probe, before, after, adapter, vital, suspends)
    if monitoring and (begins or ends):
        events = begins * monitoring.events.PY_START | ends * monitoring.events.PY_RETURN
        if suspends and begins and ends:
            events |= monitoring.events.PY_RESUME | monitoring.events.PY_YIELD
        listen(code, events, for_steps=probe in ("step", "sample", "picture"))
    return bool(begins or ends)


def watch(
    owner: Any,
    name: str,
    probe: str,
    before: Function | None = None,
    after: Function | None = None,
    vital: bool = False,
) -> None:
    """Probes a function that a library's class or module defines."""
    member = vars(owner)[name]
    is_static = type(member) is staticmethod
    function = member.__func__ if is_static else member
    code = undecorated(function, name).__code__
    if probe_code(code, probe, before, after, vital) and not monitoring:
        wrapper = wrap(function, code)
        setattr(owner, name, staticmethod(wrapper) if is_static else wrapper)


def around(owner: Any, name: str, before: Function | None, after: Function | None, vital: bool = False) -> None:
    """Calls before(first argument, second argument), and after(its result, result, error) unless that is None."""
    watch(owner, name, "around" if before and after else "before" if before else "after", before, after, vital)


def callers() -> Iterator[FrameType]:
    """The frames that led to the probed function, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_filename == OWN_FILE:
        frame = frame.f_back
    if frame is not None and monitoring:  # under a wrapper, the probed function has no frame yet
        frame = frame.f_back
    while frame is not None:
        yield frame
        frame = frame.f_back


def note_misfit(error: Exception, text: str) -> None:
    """An exception of a signal handler is the job's own, and goes on."""
    if signal_handler_in(error.__traceback__):
        raise error
    emit(emit_note, topic="marks", text=text.format(type(error).__name__))


def adapt(name: str, module: Any) -> None:
    being_adapted[_thread.get_ident()] = name
    try:
        adapters[name](module)
    except Exception as error:
        note_misfit(error, f"The probes for {name} do not fit its version ({{}}) and are off.")
        drop_probes(name)
    finally:
        being_adapted.pop(_thread.get_ident(), None)


def ask_adapter(helper: Callable[[Any], Any], subject: object, otherwise: Any) -> Any:
    """Calls one adapter's function from a probe of another, which must outlast its failure."""
    try:
        return helper(subject)
    except Exception as error:
        if helper not in failed_helpers or signal_handler_in(error.__traceback__):
            note_misfit(error, f"{helper.__name__}() does not fit this version of its library ({{}}) and gave nothing.")
            failed_helpers.add(helper)
        return otherwise


def is_half_imported(module: object) -> bool:
    return bool(getattr(fields_of(module).get("__spec__"), "_initializing", False))


def when_imported(name: str) -> Callable[[Callable[[Any], None]], None]:
    def register(adapter: Callable[[Any], None]) -> None:
        adapters[name] = adapter
        module = sys.modules.get(name)
        if is_half_imported(module):
            half_imported.add(name)
        elif module is not None:
            adapt(name, module)

    return register


def adapt_finished_imports() -> None:
    """No wrapper sees the end of an import that had begun before it."""
    for name in list(half_imported):
        if not is_half_imported(sys.modules.get(name)):
            half_imported.discard(name)
            if name in sys.modules:
                adapt(name, sys.modules[name])


def after_import(_: None, module: object, __: object) -> None:
    name = object.__getattribute__(module, "__dict__").get("__name__") if type(module) is type(sys) else None
    if type(name) is str and name in adapters:
        half_imported.discard(name)
        adapt(name, module)
    if half_imported:
        adapt_finished_imports()


def check_reader() -> None:
    depth = 0
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        depth, frame = depth + 1, frame.f_back
    check_frames("check_reader", sys._getframe().f_lineno, depth)


class NoFreeMonitoringToolId(Exception):
    pass


def take_tool_id() -> int:
    free = next((number for number in UNASSIGNED_TOOL_IDS if monitoring.get_tool(number) is None), None)
    if free is None:
        raise NoFreeMonitoringToolId
    events = monitoring.events
    monitoring.use_tool_id(free, "stalltrace")
    for event, callback in (
        (events.PY_START, on_start),
        (events.PY_RESUME, on_resume),
        (events.PY_YIELD, on_yield),
        (events.PY_RETURN, on_return),
        (events.PY_UNWIND, on_unwind),
        (events.CALL, on_call),
        (events.C_RETURN, on_native_end),
        (events.C_RAISE, on_native_end),
    ):
        monitoring.register_callback(free, event, callback)
    monitoring.set_events(free, events.PY_UNWIND)
    return free


check_reader()
tool = take_tool_id() if monitoring else 0
around(sys.modules["_frozen_importlib"], "_load_unlocked", None, after_import)
