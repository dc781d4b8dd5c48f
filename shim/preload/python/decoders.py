"""The decoders of images and sound, and the code that calls those which are native."""

from __future__ import annotations

import sys

from watching import FUNCTION, undecorated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any


DECODERS = (
    ("PIL.ImageFile", "ImageFile", "load"),
    ("datasets.features.image", "Image", "decode_example"),
    ("datasets.features.audio", "Audio", "decode_example"),
    ("datasets.features.video", "Video", "decode_example"),
    ("PIL.Image", "", "open"),
    ("cv2", "", "imread"),
    ("cv2", "", "imdecode"),
    ("torchvision.io", "", "decode_image"),
    ("torchvision.io", "", "read_image"),
    ("soundfile", "", "read"),
)
FETCH_METHODS = ("__getitem__", "__getitems__", "__iter__", "__call__", "forward")
MOST_SEARCHED = 200  # functions


def own_attribute(thing: object, name: str) -> Any:
    try:
        return object.__getattribute__(thing, "__dict__").get(name)
    except AttributeError:
        return None


def class_attribute(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)


def loaded_decoders() -> Iterator[Any]:
    for module, kind, name in DECODERS:
        owner = sys.modules.get(module)
        decoder = own_attribute(own_attribute(owner, kind) if kind else owner, name)
        if decoder is not None:
            yield decoder


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is type(code):
            yield from codes_in(constant)


def enclosed_in(function: Any) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        try:
            yield name, cell.cell_contents
        except ValueError:  # it is not bound yet
            continue


def meanings(code: CodeType, function: Any, instance: object) -> Iterator[tuple[str, Any]]:
    """What each name in the code may stand for: a variable, or an attribute of `self` or of a module that it names."""
    enclosed = list(enclosed_in(function))
    named = [*map(function.__globals__.get, code.co_names), *(value for _, value in enclosed)]
    modules = [value for value in named if type(value) is type(sys)]
    yield from enclosed
    for name in code.co_names:
        yield name, function.__globals__.get(name)
        yield name, class_attribute(type(instance), name)
        for owner in (instance, *modules):
            yield name, own_attribute(owner, name)


def names_reached(parts: list[Any]) -> Iterator[tuple[CodeType, str, Any]]:
    """The code that the parts of a dataset lead to, with each name in it and what that may stand for."""
    ahead = [(class_attribute(type(part), name), part) for part in parts for name in FETCH_METHODS]
    ahead += [(part, None) for part in parts]
    searched: set[int] = set()
    for member, instance in ahead:
        function = undecorated(member.__func__ if type(member) in (staticmethod, classmethod) else member)
        if type(function) is not FUNCTION or id(function) in searched or len(searched) >= MOST_SEARCHED:
            continue
        searched.add(id(function))
        for code in codes_in(function.__code__):
            for name, value in meanings(code, function, instance):
                yield code, name, value
                if type(value) in (FUNCTION, staticmethod, classmethod):
                    ahead.append((value, instance))


def calls_of(natives: list[Any], parts: list[Any]) -> Iterator[tuple[CodeType, str]]:
    """The code among that which names one of these functions, with the name."""
    wanted = set(map(id, natives))
    return ((code, name) for code, name, value in names_reached(parts) if id(value) in wanted)


def lines_naming(code: CodeType, name: str) -> Iterator[int]:
    import dis

    starts = dict(dis.findlinestarts(code))
    line = code.co_firstlineno
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset) or line
        if instruction.opcode in dis.hasname and instruction.argval == name:
            yield line
