"""Runs CPython's suites side by side, and writes each test's outcome to SUITE.json in the working directory.

Where SUITE.only exists, it lists the tests to run.
"""

import json
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from test import support


class Result(unittest.TestResult):
    passed = ()

    def addSuccess(self, test):
        self.passed += (test.id(),)


def run_suite(name, folder):
    support.use_resources = []  # no outside network
    support.verbose = 0
    only = folder / f"{name}.only"
    # A network namespace does not confine VSOCK.
    support.set_match_tests(only.read_text().split() if only.exists() else None, ["*VSOCK*"])
    suite = unittest.defaultTestLoader.loadTestsFromName(f"test.test_{name}")
    support._filter_suite(suite, support.match_test)
    result = suite.run(Result())
    outcomes = dict.fromkeys(result.passed, "passed")
    for test, text in result.skipped + result.failures + result.errors:
        outcomes[getattr(test, "test_case", test).id()] = text
    (folder / f"{name}.json").write_text(json.dumps(outcomes))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
    if sys.argv[1] == "--one":
        run_suite(sys.argv[2], Path(sys.argv[3]))
    else:
        commands = [[sys.executable, __file__, "--one", name, Path.cwd()] for name in sys.argv[1:]]
        children = [subprocess.Popen(command, cwd=tempfile.mkdtemp(dir=".")) for command in commands]
        sys.exit(any([child.wait() for child in children]))
