"""transformers: the loops of its Trainer."""

from __future__ import annotations

from describe import entry_roles, frameworks, libraries, loop_roles
from sections import probe_sections

libraries.add("transformers")
frameworks["transformers"] = "transformers"
loop_roles.update(_inner_training_loop="train", evaluation_loop="validation", prediction_loop="predict")
entry_roles.update(predict="predict")
probe_sections(
    "transformers.trainer", "Trainer", evaluate="evaluation", predict="evaluation", _save_checkpoint="checkpoint"
)
