"""What pdb, cProfile, coverage and torch.profiler see of an epoch. With no workers, they see its fetches."""

import collections
import cProfile
import gc
import io
import json
import os
import pdb
import pstats
import re
import sys

import coverage
import peaks  # noqa: F401
import pictures
import torch
from torch.utils.data import DataLoader


def epoch():
    torch.manual_seed(0)
    return sum(images.sum().item() for images, _ in loader)


def with_pdb():
    """Steps through iter() and the first next() with its fetch, and prints the stack now and then."""
    commands = ["next", *(["step"] * 200 + ["where"]) * 50, "continue"]
    said = io.StringIO()
    total = pdb.Pdb(stdin=io.StringIO("\n".join(commands)), stdout=said, nosigint=True, readrc=False).runcall(epoch)
    places = re.findall(r"[> ] (\S+\(\d+\)\S+?\(\))", said.getvalue())
    for function in ("__iter__", "__next__", "fetch", "__getitem__", "default_collate"):
        assert any(place.endswith(f"){function}()") for place in places), function
    print("pdb", total, *places, sep="\n")


def with_cprofile():
    profile = cProfile.Profile()
    profile.runcall(epoch)
    calls = {place: (figures[1], sorted(figures[4])) for place, figures in pstats.Stats(profile).stats.items()}
    assert any(function == "__getitem__" for _, _, function in calls)
    print("cProfile", *sorted(calls.items()), sep="\n")


def with_coverage(core, class_name):
    os.environ["COVERAGE_CORE"] = core
    measure = coverage.Coverage(data_file=None, config_file=False, source_pkgs=["torch.utils.data", "torchvision"])
    measure.set_option("run:disable_warnings", ["module-not-measured", "already-imported"])
    with measure.collect():
        epoch()
    assert dict(measure.sys_info())["core"] == class_name
    data = measure.get_data()
    lines = {file: sorted(data.lines(file)) for file in data.measured_files() if data.lines(file)}
    assert {"dataloader.py", "fetch.py", "folder.py", "transforms.py"} <= set(map(os.path.basename, lines))
    print("coverage", core, *sorted(lines.items()), sep="\n")


def with_torch_profiler():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], with_stack=True) as profile:
        epoch()
    profile.export_chrome_trace("profile.json")
    with open("profile.json") as file:
        events = [event for event in json.load(file)["traceEvents"] if event["ph"] == "X"]
    names = collections.Counter(re.sub(r" at 0x\w+", "", event["name"]) for event in events)
    assert any("__getitem__" in name for name in names)
    print("torch.profiler", *sorted(names.items()), sep="\n")


loader = DataLoader(pictures.dataset(), 4, shuffle=True)
print(epoch())  # imports and caches are out of the way after it
gc.collect()
gc.disable()  # a collection runs finalizers at a line of its own choosing
with_pdb()
with_cprofile()
with_coverage("ctrace", "CTracer")
with_coverage(*(("sysmon", "SysMonitor") if sys.version_info >= (3, 12) else ("pytrace", "PyTracer")))
with_torch_profiler()
