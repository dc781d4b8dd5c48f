"""standstills.py WAY: a job that hangs, or that only pauses, in the way named. It prints a line 20 s into a pause.

A thread writes a log all the while.
"""

import concurrent.futures
import hashlib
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


def tell_when_long():
    """By a process, as a thread that the step starts would be taken for what it waits for."""
    command = f"(sleep {LONG_PAUSE_S}; echo paused) &"
    subprocess.run(["sh", "-c", command], check=True)


def pause(work):
    def last():
        tell_when_long()
        while True:
            work()

    train(loader() if work in (evaluate, compile_anew) else rows(int), after_a_while(last))


def save():
    with open("checkpoint", "wb") as file:
        file.write(bytes(10_000))
    time.sleep(0.2)


def copy():
    subprocess.run(["sh", "-c", "while :; do head -c 20000 /dev/zero > copy; sleep 0.3; done"], check=True)


def ask_server():
    def answer():
        while theirs.recv(1):
            time.sleep(1)
            theirs.send(b"a")

    ours, theirs = socket.socketpair()
    threading.Thread(target=answer, daemon=True).start()
    while ours.send(b"q"):
        ours.recv(1)


def run_child(*args):
    return lambda: subprocess.run([sys.executable, "-u", *args], stdout=subprocess.DEVNULL, check=True)


def in_process_pool():
    concurrent.futures.ProcessPoolExecutor(1).submit(time.sleep, 1000).result()


def in_thread():
    thread = threading.Thread(target=lambda: [save() for _ in range(10**6)])
    thread.start()
    thread.join()


def on_device():
    os.nice(10)
    end = time.monotonic() + 1
    while time.monotonic() < end:
        os.sched_yield()


def in_native_call():
    os.nice(10)
    hashlib.pbkdf2_hmac("sha256", b"a", b"b", 2**31 - 1)


def compile_anew():
    import torch

    os.nice(10)
    torch._dynamo.reset()
    torch.compile(lambda x: x.sin().cos(), backend="aot_eager")(torch.ones(4, requires_grad=True))


def write_log():
    with open("log", "ab", buffering=0) as file:
        while True:
            file.write(bytes(8000))
            time.sleep(0.5)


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


def rank_of_its_own_recorder():
    import torch.distributed as dist

    dist.init_process_group("gloo", f"file://{sys.argv[2]}", rank=int(os.environ["RANK"]), world_size=2)
    train(loader(workers=0, sampler=range(HEALTHY)))
    if dist.get_rank() == 0:
        evaluate_alone()
    dist.barrier()


def one_rank(trouble):
    def main(rank, dist):
        train(loader(workers=0), lambda number: (rank == 2 and after_a_while(trouble)(number), dist.barrier()))

    return lambda: ranks(main)


def evaluate_alone():
    tell_when_long()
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
    "before the first batch": stuck,
    "step's child": lambda: train(rows(int), after_a_while(run_child(__file__, "before the first batch"))),
    "step reconnects": lambda: train(rows(int), after_a_while(reconnect)),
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
    "server": lambda: pause(ask_server),
    "child prints": lambda: pause(run_child("-c", "import time\nwhile True: time.sleep(1); print()")),
    "child sleeps": lambda: pause(lambda: subprocess.run(["sleep", "1000"], check=True)),
    "process pool": lambda: pause(in_process_pool),
    "checkpoint in a thread": lambda: pause(in_thread),
    "device": lambda: pause(on_device),
    "native call": lambda: pause(in_native_call),
    "compiling": lambda: pause(compile_anew),
    "sleep": lambda: pause(lambda: time.sleep(1000)),
    "evaluation": lambda: pause(evaluate),
    "rank of its own recorder": rank_of_its_own_recorder,
    "one rank evaluates": one_rank(evaluate_alone),
}
threading.Thread(target=write_log, daemon=True).start()
WAYS[sys.argv[1]]()
