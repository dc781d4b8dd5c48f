"""An S3 store (seaweedfs) behind a proxy that delays each request. All of it is on loopback."""

import contextlib
import json
import socket
import socketserver
import subprocess
import threading
import time

import support
from frameworks_support import free_ports, trace_job

DELAY_S = 0.3


def relay(source, sink, delay):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            time.sleep(delay)
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def delaying_proxy(port):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=relay, args=(server, self.request, 0), daemon=True).start()
                relay(self.request, server, DELAY_S)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def seaweedfs(folder):
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names))))
    user = {"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test"}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    options = {
        **ports,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": folder,
        "s3.config": "users.json",
        "s3.port.iceberg": 0,
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 8,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
    }
    command = [support.conda("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with open(folder / "log", "w") as log, support.started(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT):
        support.wait_until(lambda: listens(ports["s3.port"]), "seaweedfs listens")
        yield ports["s3.port"]


def trace_s3_job(folder):
    """Returns the trace of jobs/frameworks/s3.py, and the port that delayed its reads."""
    (folder / "store").mkdir(parents=True)
    with seaweedfs(folder / "store") as direct, delaying_proxy(direct) as delayed:
        return trace_job(folder, "s3.py", *(f"http://127.0.0.1:{port}" for port in (direct, delayed))), delayed
