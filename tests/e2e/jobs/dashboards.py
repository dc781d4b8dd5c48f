"""dashboards.py FIGURES: logs them as the manual says, and prints what TensorBoard and MLflow read back."""

import json
import sys
from pathlib import Path

import mlflow
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboardX import SummaryWriter

figures = json.loads(sys.argv[1])

with SummaryWriter("board") as writer:
    for name, value in figures.items():
        writer.add_scalar(name, value, 1)
board = EventAccumulator("board").Reload()

mlflow.set_tracking_uri(Path("runs").absolute().as_uri())
with mlflow.start_run() as run:
    mlflow.log_metrics({}, step=0)
    mlflow.log_metrics(figures, step=1)

in_board = {name: board.Scalars(name)[0].value for name in board.Tags()["scalars"]}
print(json.dumps([in_board, mlflow.get_run(run.info.run_id).data.metrics]))
