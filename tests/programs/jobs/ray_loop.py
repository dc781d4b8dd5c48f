"""Ray Data on this machine alone, whose tasks download."""

import logging
import os
import tempfile
import time

import numpy as np
import peaks  # noqa: F401
import remote

os.environ.update(
    RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", PYTHONPATH=os.path.dirname(__file__)
)

os.environ["HOME"] = os.getcwd()  # where Ray keeps a token

import ray  # noqa: E402

CPUS = 3


def load(batch):
    return {"rows": np.stack([remote.download(index) for index in batch["id"]])}


@ray.remote
def start_worker():
    """Ray starts a process when a task needs one, which would take as long as an epoch here."""
    ray.data.block.BlockAccessor.batch_to_block({"rows": np.stack([remote.row_of(0)])})
    time.sleep(2)  # so that the other tasks need processes of their own


remote.serve()
with tempfile.TemporaryDirectory() as folder:
    quiet = {"include_dashboard": False, "log_to_driver": False, "logging_level": logging.ERROR}
    ray.init(
        "local", num_cpus=CPUS, object_store_memory=100_000_000, _node_ip_address="127.0.0.1", _temp_dir=folder, **quiet
    )
    logging.disable(logging.WARNING)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars, context.execution_options.preserve_order = False, True
    rows = ray.data.range(2 * remote.SAMPLES, override_num_blocks=2 * remote.BATCHES).materialize()
    ray.get([start_worker.remote() for _ in range(CPUS)])
    rows = rows.map_batches(load, batch_size=None, compute=ray.data.TaskPoolStrategy(size=remote.WORKERS))
    remote.train(rows.iter_batches(batch_size=remote.BATCH), lambda batch: batch["rows"])
    ray.shutdown()
