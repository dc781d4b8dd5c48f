"""The probes observe: a job finds its functions, objects and exceptions as it would without them."""

import json
import textwrap

import pytest
from report_support import assert_sums_hold, finding, functions
from shim_support import QUIET, Events, on_env, same_as_untraced, script
from support import SYSTEM_PYTHON, conda, run

MONITORING = [on_env("cur"), on_env("py3.14")]
BOTH_WAYS = [SYSTEM_PYTHON, pytest.param(conda(), marks=pytest.mark.conda)]
FRAMEWORKS = ["lightning", "transformers.trainer", "accelerate"]
WRAPPED_LIBRARIES = (
    "torch.",
    "lightning.",
    "transformers.",
    "accelerate.",
    "_frozen_importlib.",
    "importlib._bootstrap.",
    "threading._shutdown",
    "multiprocessing.process.BaseProcess.run",
    "PIL.ImageFile.ImageFile.load_prepare",
)


def inline(python, source):
    return [python, "-Bc", textwrap.dedent(source)]


def differences(trace, tmp_path, python, *imports):
    """For each moment, the attributes that only the traced job has, and those that only the untraced one has."""
    plain, traced = tmp_path / "plain", tmp_path / "traced"
    plain.mkdir(), traced.mkdir()
    seed = {"PYTHONHASHSEED": 0}
    run(script("attributes.py", plain, *imports, python=python), seed, check=True)
    job = trace(script("attributes.py", traced, *imports, python=python), seed, flags=QUIET)
    events = Events(job.dir)
    assert job.status == 0 and not events("note", topic="marks"), job.stderr
    assert len(events("wait", outcome="batch") + events("work", phase="next", outcome="batch")) == 6
    found = {}
    for moment in plain.glob("*.json"):
        without, with_probes = (set(json.loads((side / moment.name).read_text())) for side in (plain, traced))
        assert len(without) > 50_000
        found[moment.stem] = with_probes - without, without - with_probes
    assert len(found) == 6
    return found


@pytest.mark.conda
@pytest.mark.parametrize("env, imports", [pytest.param("cur", FRAMEWORKS, marks=pytest.mark.release), ("py3.14", [])])
@pytest.mark.slow
def test_no_attribute_of_any_module_or_class_differs(trace, tmp_path, env, imports):
    for moment, (added, removed) in differences(trace, tmp_path, conda(env=env), *imports).items():
        assert ({line for line in added if not line.startswith("stalltrace.")}, removed) == (set(), set()), moment


@pytest.mark.conda
@pytest.mark.release
def test_before_3_12_a_few_library_functions_are_wrapped_once(trace, tmp_path):
    found = differences(trace, tmp_path, conda(env="py3.11"), *FRAMEWORKS)
    wrapped = {line.partition(" = ")[0] for line in found["before"][1]}
    assert "torch.utils.data.dataloader._BaseDataLoaderIter.__next__" in wrapped and len(wrapped) < 30
    assert all(name.startswith(WRAPPED_LIBRARIES) for name in wrapped)
    assert all(removed == found["before"][1] for _, removed in found.values())


@pytest.mark.parametrize("python", BOTH_WAYS)
def test_marked_functions_bind_pickle_and_introspect(trace, python):
    source = """
        import copy, inspect, pickle, pydoc, weakref
        from unittest import mock
        from torch.utils.data import DataLoader, _utils

        for function in (DataLoader.__init__, DataLoader.__iter__, _utils.worker._worker_loop):
            print(inspect.isfunction(function), inspect.getfullargspec(function).args, dir(function), vars(function))
            print(inspect.getsource(function), repr(function).split(" at ")[0], pydoc.render_doc(function)[:60])
            print(pickle.loads(pickle.dumps(function)) is function is copy.deepcopy(function))
            print(weakref.ref(function)() is function)
        with mock.patch.object(DataLoader, "__iter__", autospec=True, side_effect=lambda self: iter([7])):
            print(list(DataLoader(range(4))))
        DataLoader.__init__ = DataLoader.__init__
        print(inspect.ismethod(DataLoader([]).__iter__), len(list(DataLoader(dataset=range(4)))))
        """
    job = same_as_untraced(trace, inline(python, source))
    assert job.stdout.endswith("True 4\n") and len(Events(job.dir)("work", outcome="batch")) == 4


@pytest.mark.parametrize("python", BOTH_WAYS)
def test_nothing_of_the_jobs_outlives_its_last_reference(trace, python):
    source = """
        import gc, weakref
        from torch.utils.data import DataLoader

        class Thing:
            def __call__(self, index): return Thing()
            def __len__(self): return 4
            def __getitem__(self, index): return self.transform(index)

        gc.disable()
        for workers in (0, 1):
            shard = Thing()
            shard.transform = Thing()
            loader = DataLoader(shard, 2, num_workers=workers, collate_fn=lambda rows: rows[0])
            batches = iter(loader)
            batch = next(batches)
            watched = list(map(weakref.ref, (shard, shard.transform, loader, loader.collate_fn, batches, batch)))
            del shard, loader, batches, batch
            print([each() is None for each in watched])
        """
    job = same_as_untraced(trace, inline(python, source))
    assert job.stdout == f"{[True] * 6}\n" * 2 and len(Events(job.dir)("wait", phase="shutdown")) == 2


@pytest.mark.parametrize("python", BOTH_WAYS)
@pytest.mark.slow
def test_loaders_in_many_threads(trace, python):
    source = """
        import time
        from concurrent.futures import ThreadPoolExecutor
        from torch.utils.data import DataLoader

        class Naps:
            def __len__(self): return 2
            def __getitem__(self, index): time.sleep(0.0005); return index

        with ThreadPoolExecutor(4) as pool:
            print(sum(pool.map(lambda _: len(list(DataLoader(Naps()))), range(500))))
        """
    events = Events(same_as_untraced(trace, inline(python, source)).dir)
    assert len(events("work", outcome="batch")) == 1000 and not events("note")


@pytest.mark.parametrize("python", BOTH_WAYS)
def test_an_exception_is_the_jobs_only_if_a_signal_handler_raised_it(trace, python):
    """The probes read `pin_memory` in iter(), and PyTorch is kept from doing so."""
    source = """
        import signal, sys
        from torch.utils.data import DataLoader

        def on_alarm(*_):
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            raise ValueError("from the handler")

        class Odd(DataLoader):
            pin_memory = property(lambda self: self.trouble(), lambda self, value: None)
            _get_iterator = lambda self: iter([1])

        signal.signal(signal.SIGALRM, on_alarm)
        for Odd.trouble in (lambda _: signal.raise_signal(signal.SIGALRM), lambda _: 1 / 0):
            try:
                print(list(Odd([0])))
            except ValueError as error:
                print(error, len(list(DataLoader(range(3)))))
        """
    job = trace(source, python=python, flags=QUIET)
    events = Events(job.dir)
    assert (job.stdout, job.stderr) == ("from the handler 3\n[1]\n", "")
    assert len(events("work", outcome="batch")) == 3 and "ZeroDivisionError" in events("note", topic="marks")[0].text


@pytest.mark.parametrize("python", BOTH_WAYS)
def test_a_frameworks_probe_that_does_not_fit_goes_off_alone(trace, tmp_path, python):
    (tmp_path / "torchdata" / "stateful_dataloader").mkdir(parents=True)
    for file in ("__init__.py", "stateful_dataloader/__init__.py", "stateful_dataloader/worker.py"):
        (tmp_path / "torchdata" / file).touch()
    source = "import torch, torchdata.stateful_dataloader.worker; print(len(list(torch.utils.data.DataLoader('ab'))))"
    events = Events(same_as_untraced(trace, inline(python, source), {"PYTHONPATH": tmp_path}).dir)
    (note,) = events("note", topic="marks")
    assert "torchdata" in note.text and len(events("work", outcome="batch")) == 2


@pytest.mark.parametrize("python", BOTH_WAYS)
def test_a_library_that_imports_torch_itself_is_marked(trace, tmp_path, python):
    (tmp_path / "accelerate").mkdir()
    (tmp_path / "accelerate" / "__init__.py").touch()
    library = "import torch\nclass Accelerator:\n    def save_state(self): pass"
    (tmp_path / "accelerate" / "accelerator.py").write_text(library)
    source = """
        from accelerate.accelerator import Accelerator, torch
        for _ in torch.utils.data.DataLoader([0]): Accelerator().save_state()
        """
    events = Events(trace(source, {"PYTHONPATH": tmp_path}, python, flags=QUIET).dir)
    assert [event.begins for event in events("section", name="checkpoint")] == [1, 0]


@pytest.mark.parametrize("env", MONITORING)
@pytest.mark.parametrize("taken, batches", [([4], 3), ([3, 4], 0)])
def test_monitoring_tool_ids_that_are_taken_are_left_alone(trace, env, taken, batches):
    source = f"""
        import sys
        for tool in {taken}: sys.monitoring.use_tool_id(tool, "theirs")
        from torch.utils.data import DataLoader
        print(len(list(DataLoader(range(3)))))
        for tool in {taken}: print(sys.monitoring.get_tool(tool), sys.monitoring.get_events(tool))
        """
    events = Events(same_as_untraced(trace, inline(conda(env=env), source)).dir)
    assert len(events("work", outcome="batch")) == batches
    assert ["NoFreeMonitoringToolId" in note.text for note in events("note")] == [True] * (not batches)


@pytest.mark.conda
@pytest.mark.slow
def test_workers_that_are_threads(trace):
    traced = trace(
        """
        import time
        from monai.data import Dataset, DataLoader
        from monai.data.thread_buffer import _ProcessThreadContext

        def nap(row):
            time.sleep(0.03)
            return row

        rows = Dataset(list(range(24)), nap)
        loader = DataLoader(rows, batch_size=2, num_workers=2, multiprocessing_context=_ProcessThreadContext())
        for _ in range(2):
            for _ in loader: pass
        """,
        python=conda(),
    )
    (loader,) = traced.report["loaders"]
    assert traced.status == 0 and not traced.report["notes"]
    assert [worker["batches"] for worker in loader["workers"]] == [12, 12]
    assert all(float(row["fetch_s"]) >= 0.06 for row in traced.batches)
    assert functions(finding(traced.report, "sleep"))[0] == loader["steps"][0]["name"] == "nap"
    assert traced.report["startup"]["parts"] and traced.report["trainers"][0]["pid"] == loader["pid"]
    assert_sums_hold(traced)


STEPS = """
    import sys, time
    import torch
    from torch.utils.data import DataLoader

    class Base(torch.nn.Module):
        def forward(self, row):
            return [self.apply_to(each) for each in (row,)][0]  # before 3.12, `self` is in a cell here
        def apply_to(self, row):
            time.sleep(self.seconds)
            return row
    class Short(Base): seconds = 0.004
    class Long(Base): seconds = 0.016
    class Decorated:
        @torch.no_grad()
        def __call__(self, row):
            time.sleep(0.008)
            return row

    class Rows:
        def __init__(self): self.transforms = [Short(), Long(), Decorated()]
        def __len__(self): return 120
        def __getitem__(self, row):
            if row == 77: time.sleep(0.3)
            for transform in self.transforms: row = transform(row)
            return row

    for _ in DataLoader(Rows(), 4, num_workers=1, multiprocessing_context="fork"): pass
"""


@pytest.mark.parametrize("env", [on_env(env) for env in ("py3.9", "py3.10", "py3.11", "cur", "py3.13", "py3.14")])
def test_transforms_that_share_their_code_are_told_apart(trace, env):
    (loader,) = trace(STEPS, python=conda(env=env)).report["loaders"]
    steps = {step["name"]: step["ms_per_sample"] for step in loader["steps"]}
    assert steps["Long"] > steps["Decorated"] > 0 and steps["Long"] > steps["Short"] > 0
    assert (loader["step_samples"] > 0) == (env in ("py3.9", "py3.10", "py3.11"))
    assert (loader["slowest"][0]["indices"], loader["slowest"][0]["samples"]) == ([77], 1)


@pytest.mark.parametrize("env", [on_env("py3.11"), on_env("cur")])
def test_a_native_decoder_is_a_step_wherever_it_is_called(trace, tmp_path, env):
    (tmp_path / "cv2.py").write_text("from zlib import compress as imdecode")
    source = """
        import os, cv2
        from torch.utils.data import DataLoader

        def load(raw):
            return len(cv2.imdecode(raw))

        class Pictures:
            raw = os.urandom(500_000)
            def __len__(self): return 100
            def read(self): return load(self.raw)
            def __getitem__(self, index): return self.read()

        for _ in DataLoader(Pictures(), 4): pass
        """
    (loader,) = trace(source, {"PYTHONPATH": tmp_path}, conda(env=env)).report["loaders"]
    assert loader["steps"][0]["name"] == "decode"
