"""Two ranks under a real Slurm: run to their end, cancelled, killed, out of time, and requeued."""

import pytest
from frameworks_support import JOBS, offline
from recorder_support import attempts_in, journal
from slurm_support import cluster
from support import STALLTRACE, Trace, conda, stalltrace, wait_until

pytestmark = [pytest.mark.release, pytest.mark.conda, pytest.mark.root]

TRACED = [STALLTRACE, "run", "-o", "trace", "--", conda(), JOBS / "scheduled.py"]
TWO_TASKS = "--ntasks-per-node=2"


@pytest.fixture
def slurm(tmp_path):
    with cluster(tmp_path, offline(tmp_path)) as running:
        yield running


def start_training(slurm, *options):
    job = slurm.submit(["srun", *TRACED, "endless"], TWO_TASKS, *options)
    wait_until(lambda: slurm.output().count("is training") >= 2, "both ranks train", timeout=240)
    return job


def recorders_by_attempt(folder):
    return {number: len(folders) for number, folders in attempts_in(folder).items()}


def assert_late_rank_is_found(traced):
    (straggler,) = (finding for finding in traced.report["findings"] if finding["cause"] == "rank_straggler")
    assert (straggler["rank"], straggler["rank_cause"]) == (1, "sleep"), traced.text
    assert all(loader["batches"] >= 30 for loader in traced.report["loaders"]) and len(traced.report["loaders"]) == 2


def assert_ended_whole(folder):
    assert recorders_by_attempt(folder) == {1: 2} and len(journal(folder, "end")) == 2
    assert_late_rank_is_found(Trace(folder))


def test_two_tasks_share_a_trace_and_one_summary(slurm, tmp_path):
    done = slurm("srun", TWO_TASKS, *TRACED, "lightning")
    assert done.stderr.count("The other ranks wait for rank 1") == 1, done.stderr
    assert_ended_whole(tmp_path / "trace")


def test_a_cancelled_job_keeps_its_trace(slurm, tmp_path):
    job = start_training(slurm)
    slurm("scancel", job)
    slurm.wait_for(job, "CANCELLED")
    assert_ended_whole(tmp_path / "trace")


def test_a_job_that_is_killed_with_its_recorders_keeps_what_was_written(slurm, tmp_path):
    job = start_training(slurm)
    wait_until(
        lambda: min(each["batches"] for each in Trace(tmp_path / "trace").report["loaders"]) >= 30, "it is written"
    )
    slurm("scancel", "--signal=KILL", f"{job}.0")
    wait_until(lambda: not slurm("squeue", "--noheader").stdout, "the job has ended")
    assert_late_rank_is_found(Trace(tmp_path / "trace"))


def test_a_job_that_runs_out_of_time_keeps_its_trace(slurm, tmp_path):
    job = start_training(slurm)
    slurm("scontrol", "update", f"JobId={job}", "TimeLimit=1")
    slurm.wait_for(job, "TIMEOUT")
    assert_ended_whole(tmp_path / "trace")


def test_a_requeued_job_adds_an_attempt(slurm, tmp_path):
    job = start_training(slurm, "--requeue")
    slurm("scontrol", "requeue", job)
    slurm.wait_for(job, "COMPLETED")
    assert recorders_by_attempt(tmp_path / "trace") == {1: 2, 2: 2}, slurm.output()
    assert_late_rank_is_found(Trace(tmp_path / "trace"))
    assert "rank 1" in stalltrace("report", tmp_path / "trace", "--attempt", 1, check=True).stdout
