"""Frames and probes on each CPython and PyTorch, and a note where the version is unknown."""

import textwrap

import pytest
from shim_support import PROGRAMS, QUIET, Events, on_env, program, same_as_untraced, script
from support import PYTHON, SYSTEM_PYTHON, conda, run

ENVS = ["py3.9", "py3.10", "cur", "py3.13", "py3.14", "pip"]  # the last is CPython 3.15
SOURCE = (PROGRAMS / "epoch.py").read_text().splitlines()


def line_of(comment):
    (number,) = (number for number, line in enumerate(SOURCE, 1) if line.endswith(comment))
    return number


def on_shared_libpython(*flags):
    name = run([SYSTEM_PYTHON, "-c", "import sysconfig; print(sysconfig.get_config_var('INSTSONAME'))"]).stdout
    return program("python_main.c", f"-l:{name.strip()}", "-rdynamic", *flags)


def check_epoch(trace, python, *arguments):
    job = trace(script("epoch.py", *arguments, python=python), flags=QUIET)
    assert job.status == 0, job.stderr
    events = Events(job.dir)
    assert not events("note") and len(events("wait", outcome="batch")) == 4
    sample = max(events("sample", phase="fetch", state="sleep"), key=lambda sample: sample.weight_ms)
    frames = [(function.split(".")[-1], file, line) for function, file, line in events.frames(sample.stack)]
    file = str(PROGRAMS / "epoch.py")
    assert frames[:2] == [("größe", file, line_of("the slow line")), ("__getitem__", file, line_of("its caller"))]
    assert frames[-1][0] == "_worker_loop"


@pytest.mark.parametrize("python", [PYTHON, *(on_env(env, conda(env=env)) for env in ENVS)])
@pytest.mark.parametrize("importer", ["main", "thread"])
def test_frames_and_probes(trace, python, importer):
    check_epoch(trace, python, importer)


@pytest.mark.conda
@pytest.mark.slow
def test_one_recording_of_several_interpreters_marks_them_all(trace):
    """The first one's compiled probes serve the third, and must not be given to the second."""
    pythons = [conda(env="py3.9"), conda(env="py3.14"), conda(env="py3.9")]
    job = trace(
        ["sh", "-ec", 'for python; do "$python" -B "$0" main; done', PROGRAMS / "epoch.py", *pythons], flags=QUIET
    )
    events = Events(job.dir)
    assert job.status == 0, job.stderr
    assert not events("note") and len(events("wait", outcome="batch")) == 3 * 4


@pytest.mark.parametrize("python", [SYSTEM_PYTHON, *(on_env(env, conda(env=env)) for env in ENVS[2:])])
def test_stacks_among_busy_generators_are_whole(trace, python):
    source = """
        import glob, os, time

        def search():
            while time.thread_time() < 2:
                glob.glob(os.path.dirname(os.__file__) + "/*/*.py")

        search()
        """
    events = Events(trace(source, python=python, flags=QUIET).dir)
    stacks = [(events.frames(sample.stack), sample.weight_ms) for sample in events("sample")]
    torn = sum(weight for frames, weight in stacks if frames and frames[-1][1].endswith("glob.py") or len(frames) > 100)
    whole = sum(weight for frames, weight in stacks if "search" in [frame[0] for frame in frames])
    assert torn < 0.1 * whole


def test_in_a_venv(trace, tmp_path):
    run([PYTHON, "-m", "venv", "--without-pip", "--system-site-packages", tmp_path / "venv"], check=True)
    site = run([PYTHON, "-c", "import torch; print(torch.__path__[0] + '/..')"], check=True).stdout
    (next((tmp_path / "venv").glob("lib/*/site-packages")) / "torch.pth").write_text(site)
    check_epoch(trace, tmp_path / "venv" / "bin" / "python")


def test_on_a_shared_libpython(trace):
    job = trace("import time\ntime.sleep(0.5)", python=on_shared_libpython(), flags=QUIET)
    events = Events(job.dir)
    assert events.frames(events("sample", state="sleep")[0].stack) == [("<module>", str(job.dir.parent / "job.py"), 2)]


def test_an_unknown_cpython_loses_its_frames_with_a_note(trace):
    job = trace("import time\ntime.sleep(0.5)", python=on_shared_libpython('-DVERSION="3.99.0"'), flags=QUIET)
    events = Events(job.dir)
    (note,) = events("note", topic="frames")
    assert job.status == 0 and "3.99.0" in note.text
    assert {sample.stack for sample in events("sample", state="sleep")} == {0}


def test_an_unknown_pytorch_loses_its_probes_with_a_note(trace, tmp_path):
    package = tmp_path / "torch" / "utils" / "data"
    package.mkdir(parents=True)
    (tmp_path / "torch" / "__init__.py").touch()
    (package / "dataloader.py").write_text("DataLoader = list")
    command = [PYTHON, "-Bc", "from torch.utils.data.dataloader import DataLoader; print(DataLoader('ab'))"]
    job = same_as_untraced(trace, command, {"PYTHONPATH": tmp_path})
    assert job.stdout == "['a', 'b']\n" and len(Events(job.dir)("note", topic="marks")) == 1


def test_probes_that_stop_fitting_leave_no_wait_open(trace):
    source = """
        from torch.utils.data import DataLoader

        class Changed(DataLoader):
            prefetch_factor = property(lambda self: "automatic", lambda self, value: None)
            _get_iterator = lambda self: iter([1, 2])

        print(list(Changed([0], num_workers=1)), len(list(DataLoader(range(3), num_workers=1))))
        """
    job = trace(source, flags=QUIET)
    events = Events(job.dir)
    assert (job.stdout, job.stderr) == ("[1, 2] 3\n", "") and events("note", topic="marks")
    assert events("wait")[-1].outcome == "done"


@pytest.mark.conda
def test_a_generator_loop_on_the_newest_cpython(trace):
    traced = trace(PROGRAMS / "loops" / "plain.py", python=conda(env="py3.15"), args=["generator"])
    (loader,) = traced.report["loaders"]
    assert loader["estimated"] and traced.report["findings"][0]["where"][0]["line"] and traced.report["notes"] == []


# Each makes one adapter fail, by standing in for its library, and then iterates a loader through it.
MISFITS = {
    "describer": """
        class Stage: num_shards = "many"
        class Stream(list): __module__ = "datasets"
        stream = Stream([0, 1]); stream._ex_iterable = Stage()
        list(DataLoader(stream))
    """,
    "driver": """
        __name__ = "accelerate.data_loader"
        class DataLoaderDispatcher:
            def __iter__(self): yield from DataLoader([0, 1])
        list(DataLoaderDispatcher())
    """,
    "file namer": """
        class Shell: pass
        Shell._instance = Shell(); Shell._instance.compile = Shell(); Shell._instance.compile._filename_map = None
        sys.modules["IPython.core.interactiveshell"] = types.SimpleNamespace(InteractiveShell=Shell)
        list(DataLoader([0, 1]))
    """,
    "vital mark": """
        os.makedirs("torchdata/stateful_dataloader")
        open("torchdata/stateful_dataloader/stateful_dataloader.py", "w").write(
            "class StatefulDataLoader:\\n def __init__(self): pass\\n def __iter__(self): return iter([])\\n"
            " def _get_iterator(self): pass\\n"
            "class _StatefulMultiProcessingDataLoaderIter:\\n def _get_data(self): 1\\n def _shutdown_workers(self): 2"
        )
        from torchdata.stateful_dataloader.stateful_dataloader import StatefulDataLoader
        list(StatefulDataLoader())
        list(DataLoader([0, 1]))
    """,
}


@pytest.mark.parametrize("misfit", MISFITS)
def test_an_adapter_that_fails_costs_only_itself(trace, misfit):
    start = "import os, sys, types\nfrom torch.utils.data import DataLoader\n"
    job = trace(start + textwrap.dedent(MISFITS[misfit]) + "list(DataLoader(range(3), num_workers=1))", flags=QUIET)
    events = Events(job.dir)
    assert (job.status, job.stderr) == (0, "")
    assert len(events("wait", outcome="batch")) == 3 and len(events("work", phase="next", outcome="batch")) == 2
    assert 1 <= len(events("note", topic="marks")) <= 2
