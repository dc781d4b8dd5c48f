"""Runs the jobs of jobs/frameworks, and holds their reports against the clock that each job keeps itself."""

import json
import socket

import pytest
import support
from report_support import finding, of_loader, verdict_finding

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
    """One loader of a report, with its findings and the job's own clock for it.

    Shares and the order of the findings are checked only on a quiet machine.
    """

    def __init__(self, report, loader, quiet_machine, clock=None):
        self.loader, self.quiet_machine, self.clock = loader, quiet_machine, clock
        self.report = of_loader(report, loader["id"])
        self.findings = self.report["findings"]

    def seconds(self, cause):
        return sum(each["seconds"] for each in self.findings if each["cause"] == cause)

    def check_share(self):
        if self.quiet_machine and self.clock:
            assert_share(self.loader["wait_s"], self.loader["loop_s"], self.clock)

    def check(self, cause):
        """The share is the clock's and the verdict is `cause`. Returns that finding."""
        self.check_share()
        return verdict_finding(self.report, cause, self.quiet_machine)

    def check_on_cpu(self, cause):
        """As `check`, for work on the CPU, which the causes of crowding may rightly come before."""
        self.check_share()
        if self.quiet_machine:
            assert next(each["cause"] for each in self.findings if each["cause"] not in CROWDING) == cause, (
                self.findings
            )
        return finding(self.report, cause)


def cases_of(traced, quiet_machine):
    """For a job that runs its loaders in turn and tells its clock after each."""
    clocks = clocks_in(traced.stdout)
    loaders = [loader for loader in traced.report["loaders"] if loader["framework"] != "datasets"]  # DataLoaders
    assert len(clocks) == len(loaders)
    return {
        name: Case(traced.report, loader, quiet_machine, clock)
        for (name, clock), loader in zip(clocks.items(), loaders)
    }


def functions(part):
    return [frame["function"] for frame in part["where"]]
