import itertools
import os
import signal

import pytest

pytest.register_assert_rewrite("support", "report_support", "frameworks_support")

import support  # noqa: E402

# The tests may themselves run in a pod or an allocation, where `run` would take each for a restarted job.
SCHEDULERS = ("KUBERNETES_", "SLURM_", "PBS_", "LSB_", "FLUX_", "SGE_", "NOMAD_", "AWS_BATCH_", "ECS_", "_CONDOR_")
for name in [name for name in os.environ if name.startswith((*SCHEDULERS, "STALLTRACE_OPTIONAL"))]:
    del os.environ[name]

# A shell starts a background job with these ignored, and the traced jobs would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_collection_modifyitems(config, items):
    """Tests that this machine cannot run are deselected by their marker. Nothing is skipped."""
    lacking = {"conda": not support.ENVS, "root": os.geteuid() != 0}
    dropped = [item for item in items if any(lacking.get(mark.name) for mark in item.iter_markers())]
    if dropped:
        config.hook.pytest_deselected(items=dropped)
        items[:] = [item for item in items if item not in dropped]


def fail_if_skipped(report):
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"A skipped test fails; mark it `conda` or `root` instead. {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())


@pytest.fixture(params=[pytest.param(False, id="busy"), pytest.param(True, id="quiet", marks=pytest.mark.timed)])
def quiet_machine(request):
    """Makes two tests of one. What it asserts under `if quiet_machine:` is left to `make accuracy`."""
    return request.param


@pytest.fixture
def trace(tmp_path):
    """support.trace, with each call in a folder of its own under the test's."""
    numbers = itertools.count()
    return lambda job, *args, **options: support.trace(job, *args, folder=tmp_path / f"job{next(numbers)}", **options)
