"""Causes to plant in a job. Each function costs its caller about `ms` in the way that it is named for."""

from __future__ import annotations

import fcntl
import functools
import mmap
import os
import socket
import subprocess
import sys
import time

PAGE = 4096
SERVER = """
import socketserver, time
class Late(socketserver.BaseRequestHandler):
    def handle(self):
        time.sleep(float(self.request.recv(32)))
        self.request.sendall(bytes(1000))
server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Late)
print(server.server_address[1], flush=True)
server.serve_forever()
"""


def start_server() -> tuple[subprocess.Popen[bytes], int]:
    untraced = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    server = subprocess.Popen([sys.executable, "-c", SERVER], env=untraced, stdout=subprocess.PIPE)
    assert server.stdout
    return server, int(server.stdout.readline())


def compute(ms: float) -> None:
    end = time.thread_time() + ms / 1000
    while time.thread_time() < end:
        sum(range(1000))


def doze(ms: float) -> None:
    time.sleep(ms / 1000)


def request(ms: float, port: int) -> None:
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(str(ms / 1000).encode())
        connection.recv(1000)


def take_turn(ms: float, folder: str) -> None:
    with open(os.path.join(folder, "turn.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        time.sleep(ms / 1000)


def run_program(ms: float) -> None:
    subprocess.run(["sleep", str(ms / 1000)], check=True)


@functools.cache
def uncached(path: str) -> tuple[int, mmap.mmap]:
    return os.open(path, os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, PAGE)


def read_disk(ms: float, folder: str) -> None:
    fd, buffer = uncached(os.path.join(folder, "pages"))
    end = time.monotonic() + ms / 1000
    while time.monotonic() < end:
        os.preadv(fd, [buffer], 0)


def litter(ms: float) -> None:
    end = time.thread_time() + ms / 1000
    kept: list[list[list[int]]] = []
    while time.thread_time() < end:
        kept.append([[] for _ in range(20_000)])
