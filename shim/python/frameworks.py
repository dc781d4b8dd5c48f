"""Marks the stretches of a training thread's time that are not steps: evaluation, checkpoints, idle notebooks."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from native import write_section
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


def end_section(name: str, *_: object) -> None:
    write_section(name, False)


def mark_section(owner: Any, function: str, name: str) -> None:
    def begin(*_: object, **__: object) -> str:
        write_section(name, True)
        return name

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
