"""The recorders of one distributed launch share a trace folder. A later launch never does."""

import contextlib

import pytest
from recorder_support import PUPPET_COMMAND, Puppet, journal, marks_in, recorded
from support import STALLTRACE, stalltrace, started

RANKS = 3


def slurm(rank, step="0"):
    return {"SLURM_JOB_ID": "77", "SLURM_STEP_ID": step, "SLURM_NTASKS": RANKS, "SLURM_PROCID": rank}


def torchrun(rank):
    return {"TORCHELASTIC_RUN_ID": "none", "MASTER_PORT": "29500", "WORLD_SIZE": RANKS, "RANK": rank}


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


@pytest.mark.parametrize("variables", [slurm, torchrun])
def test_ranks_share_a_folder_and_one_summarizes(tmp_path, variables):
    marks, errors = launch(tmp_path, variables, "-o", "trace")
    assert marks_in(tmp_path / "trace") == marks
    assert sum("The trace is in trace" in text for text in errors) == 1
    assert stalltrace("run", "-o", "trace", "true", env=variables(1), cwd=tmp_path).returncode == 125


def test_each_launch_gets_its_own_default_folder(tmp_path):
    launches = [launch(tmp_path, torchrun)[0] for _ in range(2)]
    assert [marks_in(folder) for folder in sorted(tmp_path.iterdir())] == launches


def test_late_rank_joins_but_another_step_does_not(tmp_path):
    attempts = [slurm(0), slurm(1), slurm(2, step="1"), {}]
    statuses = [stalltrace("run", "-o", tmp_path, "true", env=variables).returncode for variables in attempts]
    assert statuses == [0, 0, 125, 125]
    assert len(journal(tmp_path, "end")) == 2


@pytest.mark.parametrize("flags", [["--nnodes=2"], ["--nnodes", "1:4"], ["--num_machines", "2"]])
def test_nodes_join_only_a_live_recording(tmp_path, flags):
    def attempt(*arguments):
        return stalltrace("run", "-o", tmp_path, "--", "true", *arguments).returncode

    with recorded(tmp_path, args=flags) as first:
        assert (attempt(*flags), attempt("--nnodes=1")) == (0, 125)
        assert "The trace is in" in first.finish().stderr
    assert attempt(*flags) == 125
