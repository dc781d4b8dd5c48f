"""Marks for frameworks: the time that is not steps (evaluation, checkpoints, idle notebooks), and the rank."""

from __future__ import annotations

import _thread
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from native import write_note, write_section
    from probes import around, when_imported

SECTIONS: dict[str, tuple[tuple[str, str, str], ...]] = {
    "transformers.trainer": (
        ("Trainer", "evaluate", "evaluation"),
        ("Trainer", "predict", "evaluation"),
        ("Trainer", "_save_checkpoint", "checkpoint"),
    ),
    "accelerate.accelerator": (("Accelerator", "save_state", "checkpoint"),),
    "torch": (("", "save", "checkpoint"),),
}
for package in ("lightning.pytorch", "pytorch_lightning"):
    SECTIONS[package + ".loops.evaluation_loop"] = (("_EvaluationLoop", "run", "evaluation"),)
    SECTIONS[package + ".trainer.trainer"] = (("Trainer", "save_checkpoint", "checkpoint"),)


open_sections: dict[int, str] = {}  # the innermost of each thread


def switch_section(name: str) -> str:
    """Sections do not nest: a checkpoint inside an evaluation interrupts it. Returns the one that was open."""
    earlier = open_sections.pop(_thread.get_ident(), "")
    if earlier and earlier != name:
        write_section(earlier, False)
    if name and earlier != name:
        write_section(name, True)
    if name:
        open_sections[_thread.get_ident()] = name
    return earlier


def end_section(earlier: str, *_: object) -> None:
    switch_section(earlier)


def mark_section(owner: Any, function: str, name: str) -> None:
    def begin(*_: object, **__: object) -> str:
        return switch_section(name)

    if hasattr(owner, function):
        around(owner, function, begin, end_section)


def mark_sections(module: Any) -> None:
    for kind, function, name in SECTIONS[module.__name__]:
        mark_section(getattr(module, kind, None) if kind else module, function, name)


for watched in SECTIONS:
    when_imported(watched)(mark_sections)


def on_shell_event(manager: object, event: str = "", *_: object, **__: object) -> None:
    if event in ("pre_execute", "post_execute"):
        write_section("between cells", event == "post_execute")


@when_imported("IPython.core.events")
def patch_shell(module: Any) -> None:
    around(module.EventManager, "trigger", on_shell_event, None)


def tell_rank(_: object, __: object, error: BaseException | None) -> None:
    """Lightning and `mp.spawn` start their ranks without RANK in the environment."""
    group = sys.modules["torch.distributed.distributed_c10d"]
    if error is None and group.is_initialized():
        write_note("rank", f"{group.get_rank()} {group.get_world_size()}")


@when_imported("torch.distributed.distributed_c10d")
def patch_groups(module: Any) -> None:
    if hasattr(module, "init_process_group"):
        around(module, "init_process_group", None, tell_rank)


@when_imported("torch._dynamo.eval_frame")
def hide_from_compiler(module: Any) -> None:
    """When compiled code calls next(), the marks would be compiled too, and each would be a graph break."""

    def hide(code: CodeType) -> None:
        module.skip_code(code)
        for constant in code.co_consts:
            if isinstance(constant, type(code)):
                hide(constant)

    for thing in list(globals().values()) if hasattr(module, "skip_code") else ():
        for member in vars(thing).values() if isinstance(thing, type) else (thing,):
            code = getattr(getattr(member, "__func__", member), "__code__", None)
            if code is not None and code.co_filename == "<stalltrace>":
                hide(code)
