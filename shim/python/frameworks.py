"""Marks for frameworks: the time that is not steps (evaluation, checkpoints, idle notebooks), and the rank."""

from __future__ import annotations

import _thread
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from decoders import codes_in
    from native import emit_note, emit_section
    from watching import FUNCTION, OWN_FILE, around, emit, when_imported

SECTIONS: dict[str, tuple[tuple[str, str, str], ...]] = {
    "transformers.trainer": (
        ("Trainer", "evaluate", "evaluation"),
        ("Trainer", "predict", "evaluation"),
        ("Trainer", "_save_checkpoint", "checkpoint"),
    ),
    "accelerate.accelerator": (("Accelerator", "save_state", "checkpoint"),),
}
for package in ("lightning.pytorch", "pytorch_lightning"):
    SECTIONS[package + ".loops.evaluation_loop"] = (("_EvaluationLoop", "run", "evaluation"),)
    SECTIONS[package + ".trainer.trainer"] = (("Trainer", "save_checkpoint", "checkpoint"),)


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


def mark_section(owner: Any, function: str, name: str) -> None:
    if function in vars(owner):
        around(owner, function, lambda *_: switch_section(name), end_section)


def mark_sections(module: Any) -> None:
    for kind, function, name in SECTIONS[module.__name__]:
        mark_section(getattr(module, kind, object), function, name)


for watched in SECTIONS:
    when_imported(watched)(mark_sections)


def on_shell_event(manager: object, event: object) -> None:
    if event in ("pre_execute", "post_execute"):
        emit(emit_section, name="between cells", begins=event == "post_execute")


@when_imported("IPython.core.events")
def mark_shell(module: Any) -> None:
    around(module.EventManager, "trigger", on_shell_event, None)


def tell_rank(_: object, __: object, error: BaseException | None) -> None:
    """Lightning and `mp.spawn` start their ranks without RANK in the environment."""
    group = sys.modules["torch.distributed.distributed_c10d"]
    if error is None and group.is_initialized():
        emit(emit_note, topic="rank", text=f"{group.get_rank()} {group.get_world_size()}")


@when_imported("torch.distributed.distributed_c10d")
def mark_groups(module: Any) -> None:
    if hasattr(module, "init_process_group"):
        around(module, "init_process_group", None, tell_rank)


@when_imported("torch._dynamo.eval_frame")
def hide_from_compiler(module: Any) -> None:
    """When compiled code calls iter() or next(), the marks' own Python would be compiled too."""
    for thing in list(globals().values()) if hasattr(module, "skip_code") else ():
        for member in vars(thing).values() if isinstance(thing, type) else (thing,):
            if type(member) is FUNCTION and member.__code__.co_filename == OWN_FILE:
                for code in codes_in(member.__code__):
                    module.skip_code(code)
