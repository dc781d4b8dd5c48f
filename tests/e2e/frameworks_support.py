"""Runs the jobs of jobs/frameworks, and holds their reports against the clock that each job keeps itself."""

import json
import socket

import pytest
import support

JOBS = support.ROOT / "tests" / "e2e" / "jobs" / "frameworks"
CROWDING = {"cpu_contention", "cpu_throttled", "cpu_affinity", "worker_startup"}  # all grow with the load


def offline(folder):
    return {
        "HF_HUB_OFFLINE": 1,
        "HF_HOME": folder / "hf",
        "HF_DATASETS_DISABLE_PROGRESS_BARS": 1,
        "AWS_EC2_METADATA_DISABLED": "true",
        "IPYTHONDIR": folder / "ipython",
        "JUPYTER_DATA_DIR": folder / "jupyter",
        "TORCHINDUCTOR_CACHE_DIR": folder / "inductor",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": 1,
        "PYTHONDONTWRITEBYTECODE": 1,
        "no_proxy": "127.0.0.1",
    }


def free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def clocks_in(output):
    told = [json.loads(line.partition(" ")[2]) for line in output.splitlines() if line.startswith("clock ")]
    return {clock["name"]: clock for clock in told}


def trace_job(folder, script, *args):
    traced = support.trace(JOBS / script, offline(folder), support.conda(), args=args, folder=folder)
    assert traced.status == 0, traced.stdout + traced.stderr
    return traced


def assert_share(wait, wall, clock):
    assert wait / wall == pytest.approx(clock["wait"] / clock["wall"], abs=0.03)


class Case:
    """One loader of a report, with its findings and the job's own clock for it."""

    def __init__(self, report, loader, clock=None):
        self.loader, self.clock = loader, clock
        self.findings = [finding for finding in report["findings"] if finding.get("loader") == loader["id"]]

    def seconds(self, cause):
        return sum(finding["seconds"] for finding in self.findings if finding["cause"] == cause)

    def check(self, cause):
        """The share is the clock's and the verdict is `cause`. Returns that finding."""
        if self.clock:
            assert_share(self.loader["wait_s"], self.loader["loop_s"], self.clock)
        assert self.loader["verdict"]["cause"] == cause, self.findings
        return next((finding for finding in self.findings if finding["cause"] == cause), None)

    def check_on_cpu(self, cause):
        """As `check`, for work on the CPU: on a busy machine, the causes of crowding may rightly come before it."""
        assert_share(self.loader["wait_s"], self.loader["loop_s"], self.clock)
        finding = next(finding for finding in self.findings if finding["cause"] not in CROWDING)
        assert finding["cause"] == cause, self.findings
        return finding


def cases_of(traced):
    """For a job that runs its loaders in turn and tells its clock after each."""
    clocks, loaders = clocks_in(traced.stdout), traced.report["loaders"]
    assert len(clocks) == len(loaders)
    return {name: Case(traced.report, loader, clock) for (name, clock), loader in zip(clocks.items(), loaders)}


def functions(finding):
    return [frame["function"] for frame in finding["where"]]
