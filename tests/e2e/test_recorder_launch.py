"""The recorders of one distributed launch share a trace folder. A later launch is another attempt."""

import contextlib

import pytest
from recorder_support import MPIRUNS, PUPPET_COMMAND, Puppet, attempts_in, marks_in, recorded
from support import STALLTRACE, run, stalltrace, started

RANKS = 3


def slurm(rank, step="0"):
    return {"SLURM_JOB_ID": "77", "SLURM_STEP_ID": step, "SLURM_NTASKS": RANKS, "SLURM_PROCID": rank}


def torchrun(rank):
    return {"TORCHELASTIC_RUN_ID": "none", "MASTER_PORT": "29500", "WORLD_SIZE": RANKS, "RANK": rank}


def pod(rank):
    return {"MASTER_ADDR": "master-0", "MASTER_PORT": "23456", "WORLD_SIZE": RANKS, "RANK": rank}


def open_mpi_5(rank):
    world = {"PMIX_NAMESPACE": "prterun-node-1@1", "OMPI_COMM_WORLD_SIZE": RANKS}
    return {**world, "OMPI_COMM_WORLD_RANK": rank, "PMIX_RANK": rank}


def open_mpi_in_an_allocation(rank):
    """mpirun starts its own machine's ranks itself, and the others through srun or ssh."""
    batch = {"SLURM_JOB_ID": "77", "SLURM_NTASKS": RANKS, "SLURM_PROCID": 0}
    return {**open_mpi_5(rank), **[batch, slurm(0), {}][rank]}


def pmix(rank):
    return {"PMIX_NAMESPACE": "job.1", "PMIX_RANK": rank}


def launch(folder, variables, *flags):
    """Starts all ranks at once, then ends them at once. Returns their marks and their stderr."""
    command = [STALLTRACE, "run", *flags, "--", *PUPPET_COMMAND]
    with contextlib.ExitStack() as stack:
        ranks = [stack.enter_context(started(command, variables(rank), cwd=folder)) for rank in range(RANKS)]
        marks = {Puppet(rank, None).mark() for rank in ranks}
        for rank in ranks:
            rank.stdin.close()
        errors = [rank.stderr.read() for rank in ranks]
        assert [rank.wait(120) for rank in ranks] == [0] * RANKS
    return marks, errors


@pytest.mark.parametrize("variables", [slurm, torchrun, pod, open_mpi_5, open_mpi_in_an_allocation, pmix])
def test_ranks_share_an_attempt_and_one_summarizes(tmp_path, variables):
    launches = [launch(tmp_path, variables, "-o", "trace") for _ in range(2)]
    attempts = attempts_in(tmp_path / "trace")
    assert sorted(attempts) == [1, 2]
    for number, (marks, errors) in enumerate(launches, 1):
        assert set().union(*map(marks_in, attempts[number])) == marks
        assert sum("The trace is in trace" in text for text in errors) == 1


@pytest.mark.parametrize("mpirun", MPIRUNS.values(), ids=MPIRUNS)
def test_real_mpirun(tmp_path, mpirun):
    for _ in range(2):
        done = run([*mpirun, "-n", RANKS, STALLTRACE, "run", "-o", tmp_path, "--", "echo", "ran"], check=True)
        assert done.stdout.split() == ["ran"] * RANKS and "The trace is in" in done.stderr
    assert {number: len(folders) for number, folders in attempts_in(tmp_path).items()} == {1: RANKS, 2: RANKS}


def test_each_launch_gets_its_own_default_folder(tmp_path):
    launches = [launch(tmp_path, torchrun)[0] for _ in range(2)]
    assert [marks_in(folder) for folder in sorted(tmp_path.iterdir())] == launches


def test_late_rank_joins_but_another_step_does_not(tmp_path):
    runs = [slurm(0), slurm(0, step="1"), slurm(1), {}]
    statuses = [stalltrace("run", "-o", tmp_path, "false", env=variables).returncode for variables in runs]
    assert statuses == [1, 1, 1, 125]
    assert {number: len(folders) for number, folders in attempts_in(tmp_path).items()} == {1: 2, 2: 1}


@pytest.mark.parametrize("flags", [["--nnodes=2"], ["--nnodes", "1:4"], ["--num_machines", "2"]])
def test_nodes_join_only_a_live_recording(tmp_path, flags):
    def attempt(*arguments):
        return stalltrace("run", "-o", tmp_path, "--", "true", *arguments).returncode

    with recorded(tmp_path, args=flags) as first:
        assert (attempt(*flags), attempt("--nnodes=1")) == (0, 125)
        assert "The trace is in" in first.finish().stderr
    assert attempt(*flags) == 125
