"""standstills.py WAY: a job that hangs, or that only pauses, in the way named. It prints a line 20 s into a pause."""

import concurrent.futures
import multiprocessing
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time

LONG_PAUSE_S = 20
HEALTHY = 20  # samples or steps, before the trouble


def stuck():
    held = threading.Lock()
    held.acquire()
    held.acquire()


def loader(fetch=int, workers=1, **options):
    from torch.utils.data import DataLoader

    class Data:
        def __len__(self):
            return 10 * HEALTHY

        def __getitem__(self, index):
            return fetch(index) or index

    return DataLoader(Data(), num_workers=workers, **options)


def after_a_while(trouble):
    return lambda index: trouble() if index == HEALTHY else time.sleep(0.02)


def train(batches, step=lambda _: time.sleep(0.02)):
    for number, _ in enumerate(batches):
        step(number)


def poll():
    while not os.path.exists("shard.done"):
        time.sleep(0.1)


def reconnect():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        while True:
            try:
                socket.create_connection(unheard.getsockname(), timeout=5)
            except OSError:
                time.sleep(0.3)


def reopen():
    while True:
        try:
            open("missing/image.png").close()
        except OSError:
            time.sleep(0.001)


def spin():
    os.nice(10)
    while True:
        pass


def rows(trouble):
    for index in range(10 * HEALTHY):
        yield after_a_while(trouble)(index)


def through(channel, runner, trouble):
    def produce():
        for row in rows(trouble):
            channel.put(row)

    runner(target=produce, daemon=True).start()
    while True:
        yield channel.get()


def in_pool():
    concurrent.futures.ThreadPoolExecutor(1).submit(stuck).result()


def nodes(method):
    from torchdata import nodes

    source = nodes.IterableWrapper(range(10 * HEALTHY))
    options = {"multiprocessing_context": "fork"} if method == "process" else {}
    train(nodes.Loader(nodes.ParallelMapper(source, after_a_while(stuck), 2, method=method, **options)))


def pause(work):
    def last():
        threading.Timer(LONG_PAUSE_S, lambda: print("paused", flush=True)).start()
        while True:
            work()

    train(loader(), after_a_while(last))


def save():
    with open("checkpoint", "wb") as file:
        file.write(bytes(10_000))
    time.sleep(0.2)


def copy():
    subprocess.run(["sh", "-c", "while :; do head -c 20000 /dev/zero > copy; sleep 0.3; done"], check=True)


def evaluate():
    train(loader(workers=0), lambda _: time.sleep(0.1))


def ranks(rank_main):
    import torch.distributed as dist
    import torch.multiprocessing

    def main(rank):
        dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=3)
        rank_main(rank, dist)

    torch.multiprocessing.start_processes(main, nprocs=3, start_method="fork")


def uneven(rank, dist):
    import torch

    train(loader(workers=0, sampler=range(HEALTHY - (rank == 1))), lambda _: dist.all_reduce(torch.ones(1)))
    threading.Event().wait()


def one_rank(trouble):
    def main(rank, dist):
        train(loader(workers=0), lambda number: (rank == 2 and after_a_while(trouble)(number), dist.barrier()))

    return lambda: ranks(main)


def evaluate_alone():
    threading.Timer(LONG_PAUSE_S, lambda: print("paused", flush=True)).start()
    while True:
        evaluate()


def stop():
    time.sleep(1.5)
    os.kill(os.getpid(), signal.SIGSTOP)


def lightning_hook():
    import lightning
    import torch

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))

        def training_step(self, batch):
            return (self.weight * batch).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.0)

        def on_train_epoch_end(self):
            stuck()

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    lightning.Trainer(max_epochs=2, limit_train_batches=HEALTHY, **quiet).fit(Model(), loader())


WAYS = {
    "step": lambda: train(loader(), after_a_while(stuck)),
    "lightning hook": lightning_hook,
    "worker polls": lambda: train(loader(after_a_while(poll))),
    "worker reconnects": lambda: train(loader(after_a_while(reconnect))),
    "worker reopens": lambda: train(loader(lambda _: reopen())),
    "worker's thread": lambda: train(loader(after_a_while(in_pool))),
    "worker stopped": lambda: train(loader(after_a_while(stop))),
    "no workers": lambda: train(loader(after_a_while(stuck), workers=0)),
    "generator spins": lambda: train(rows(spin)),
    "plain step": lambda: train(rows(int), after_a_while(stuck)),
    "thread": lambda: train(through(queue.Queue(2), threading.Thread, stuck)),
    "child": lambda: train(through(multiprocessing.Queue(2), multiprocessing.Process, stuck)),
    "node thread": lambda: nodes("thread"),
    "node process": lambda: nodes("process"),
    "uneven ranks": lambda: ranks(uneven),
    "one rank": one_rank(stuck),
    "rank stopped": one_rank(stop),
    "checkpoint": lambda: pause(save),
    "copy": lambda: pause(copy),
    "evaluation": lambda: pause(evaluate),
    "one rank evaluates": one_rank(evaluate_alone),
}
WAYS[sys.argv[1]]()
