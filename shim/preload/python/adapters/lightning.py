"""Lightning, under both of its names: the loops of its Trainer."""

from __future__ import annotations

from describe import entry_roles, frameworks, libraries, loader_remakers, loop_roles
from sections import probe_sections

libraries.update(("lightning", "pytorch_lightning", "lightning_fabric", "lightning_utilities"))
loader_remakers.update(("lightning", "pytorch_lightning"))
frameworks.update(lightning="lightning", pytorch_lightning="lightning")
loop_roles.update(
    fit_loop="train", training_epoch_loop="train", evaluation_loop="validation", prediction_loop="predict"
)
entry_roles.update(_test_impl="test", predict="predict")
for lightning_package in ("lightning.pytorch", "pytorch_lightning"):
    probe_sections(lightning_package + ".loops.evaluation_loop", "_EvaluationLoop", run="evaluation")
    probe_sections(lightning_package + ".trainer.trainer", "Trainer", save_checkpoint="checkpoint")
