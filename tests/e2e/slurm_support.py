"""A real one-node Slurm. It has a network of its own with only a loopback, so nothing else can reach it."""

import contextlib
import os
import shlex

from support import run, started, wait_until

SETTINGS = """
ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=2
NodeName=node NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=node Default=YES State=UP
"""
# Slurm's getaddrinfo takes IPv4 for configured only if there is an address other than 127.0.0.1.
OWN_NETWORK = "ip link set lo up; ip address add 127.0.0.2/8 dev lo; hostname node"


class Slurm:
    def __init__(self, folder, inside, env):
        self.folder, self.inside, self.env = folder, inside, env

    def __call__(self, *command, check=True):
        return run([*self.inside, *command], self.env, cwd=self.folder, check=check)

    def submit(self, command, *options):
        script = ["--wrap", shlex.join(map(str, command))]
        return self("sbatch", "--parsable", "--output=out", *options, *script).stdout.strip()

    def state(self, job):
        return self("squeue", "--noheader", "--states=all", "--format=%T", "--jobs", job).stdout.strip()

    def wait_for(self, job, state):
        wait_until(lambda: self.state(job) == state, f"job {job} is {state}", timeout=240)

    def output(self):
        return "".join(path.read_text() for path in self.folder.glob("out"))


@contextlib.contextmanager
def cluster(folder, env):
    own = folder / "slurm"
    own.mkdir()
    (own / "slurm.conf").write_text(SETTINGS.format(folder=own))
    (own / "hosts").write_text("127.0.0.1 localhost node\n")
    (own / "munge.key").write_bytes(os.urandom(128))
    (own / "munge.key").chmod(0o600)
    env = {**env, "SLURM_CONF": own / "slurm.conf"}
    files = " ".join(f"--{name}-file={own}/munge.{name}" for name in ("key", "pid", "seed"))
    munged = f"exec munged --foreground --force --socket={own}/munge.socket {files} 2>{own}/munge.log"
    setup = f"{OWN_NETWORK}; mount --bind {own}/hosts /etc/hosts; {munged}"
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(started(["unshare", "--net", "--uts", "--mount", "sh", "-ec", setup]))
        wait_until((own / "munge.socket").exists, "munged listens")
        inside = ["nsenter", f"--target={first.pid}", "--net", "--uts", "--mount", f"--wd={folder}"]
        log = stack.enter_context(open(own / "daemons.log", "w"))
        for daemon in ("slurmctld", "slurmd"):
            stack.enter_context(started([*inside, daemon, "-D"], env, stdout=log, stderr=log))
        slurm = Slurm(folder, inside, env)
        wait_until(lambda: slurm("sinfo", "--noheader", "--format=%T", check=False).stdout == "idle\n", "Slurm is up")
        try:
            yield slurm
        finally:
            slurm("scancel", "--partition=main")
            wait_until(lambda: not slurm("squeue", "--noheader").stdout, "no job is left")
