"""Runs cases under stalltrace, and gives each run's own report."""

import json
from dataclasses import dataclass

import harness
import support
from frameworks_support import offline


@dataclass
class Run:
    epochs: list
    report: dict  # of its last loader alone
    text: str

    def trap(self, name):
        return next((trap for trap in self.report["traps"] if trap["name"] == name), None)


def run_cases(folder, env, plan):
    """Each of the plan is a case's name, whether it is fixed, and options that overrule its own."""
    script, python = harness.HERE / "harness.py", support.conda(env=env)
    traced = support.trace(script, offline(folder), python, args=[json.dumps(plan)], folder=folder, timeout=900)
    assert traced.status == 0, traced.stderr
    last_loaders = {loader["pid"]: loader["id"] for loader in traced.report["loaders"]}
    runs = []
    for number, (name, _, _) in enumerate(plan):
        result = json.loads((folder / f"run{number}" / "result.json").read_text())
        assert "error" not in result, f"{name}: {result['error']}"
        own = ("--loader", last_loaders[result["pid"]])
        runs.append(Run(result["epochs"], json.loads(traced.output(*own, "--json")), traced.output(*own)))
    return runs
