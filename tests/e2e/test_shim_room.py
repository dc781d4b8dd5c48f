"""What a traced process pays in time and address space, and what it can still do: namespaces, limits, sanitizers."""

import pytest
from recorder_support import after_mounting, journal, quiet_run, with_cpus
from shim_support import QUIET, Events, program, same_as_untraced
from support import SYSTEM_PYTHON, conda, run

# Once it and a forked worker have written events, each prints its address space in kB.
SIZES = """
import multiprocessing, re, time
def tell():
    time.sleep(1.2)
    print(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1], flush=True)
tell()
multiprocessing.Process(target=tell).start()
"""
UNSHARE = """
import ctypes, multiprocessing, os, subprocess, time
def enter(library=None):
    print(ctypes.CDLL(library).unshare(0x10000000), flush=True)  # CLONE_NEWUSER
time.sleep(0.3)
"""
WAYS_TO_UNSHARE = {
    "before a program": "subprocess.run(['echo', 'ran'], preexec_fn=lambda: enter('libc.so.6'))",
    "in a forked child": "os.wait() if os.fork() else (enter('libc.so.6'), os._exit(0))",
    "in a worker": "multiprocessing.Process(target=lambda: (time.sleep(0.1), enter())).start()",
    "in the job itself": "enter()",
}


def test_a_process_needs_under_32_mb_more_address_space(trace):
    plain, traced = run([SYSTEM_PYTHON, "-c", SIZES]), trace([SYSTEM_PYTHON, "-c", SIZES], flags=QUIET)
    more_kb = [int(after) - int(before) for before, after in zip(plain.stdout.split(), traced.stdout.split())]
    assert len(more_kb) == 2 and max(more_kb) < 32_000 and len(Events(traced.dir)("process")) == 2


@pytest.mark.root
@pytest.mark.parametrize("cpus", [64, 512])
def test_the_same_on_a_large_machine_with_no_event_lost(tmp_path, cpus):
    machine = after_mounting(with_cpus(cpus, tmp_path))
    burst = "import os, time\nfor _ in range(300): os.waitpid(os.fork() or os._exit(0), 0)\n"
    command = [SYSTEM_PYTHON, "-c", burst + SIZES]
    plain, traced = run(command), run([*machine, *quiet_run(tmp_path, *command)], check=True)
    assert int(traced.stdout.split()[0]) - int(plain.stdout.split()[0]) < 32_000
    assert len(Events(tmp_path / "trace")("child_exit", status=0)) == 301


def test_a_child_under_an_address_space_limit(trace):
    child = "import time; time.sleep(0.5); bytearray(200 << 20); print('ok')"
    job = same_as_untraced(trace, ["sh", "-c", f'ulimit -v 262144; {SYSTEM_PYTHON} -c "{child}"; true'])
    assert job.stdout == "ok\n" and Events(job.dir)("sample")


@pytest.mark.parametrize("way", WAYS_TO_UNSHARE)
def test_a_user_namespace_can_be_entered(trace, way):
    job = same_as_untraced(trace, [SYSTEM_PYTHON, "-c", UNSHARE + WAYS_TO_UNSHARE[way]])
    assert job.stdout.startswith("0\n")
    assert any("entered a namespace" in gap for gap in journal(job.dir, "gap")) == ("libc" not in WAYS_TO_UNSHARE[way])


def test_a_namespace_that_is_refused_anyway_costs_no_recording(trace):
    threaded = "import threading; threading.Thread(target=time.sleep, args=[1]).start(); enter()"
    job = same_as_untraced(trace, [SYSTEM_PYTHON, "-c", UNSHARE + threaded])
    assert job.stdout == "-1\n" and not journal(job.dir, "gap") and Events(job.dir)("exit", how="exit")


@pytest.mark.parametrize("sanitizer", ["address", "thread", "leak"])
def test_a_program_under_a_sanitizer_runs_unrecorded_with_a_note(trace, sanitizer):
    job = same_as_untraced(trace, [program("processes.c", f"-fsanitize={sanitizer}"), "forkpty"])
    assert job.stdout == "ok\n" and "under a sanitizer" in journal(job.dir, "gap")[-1]


@pytest.mark.parametrize("starter", ["shell", "subprocess", "fork"])
def test_short_programs_load_no_tracer(trace, starter):
    """Their cost is in `make bench`. One that a busy machine keeps alive for long is rightly recorded."""
    helpers = f"cat /etc/passwd | wc -l; {program('processes.c')} vfork; {SYSTEM_PYTHON} -ISc pass"
    command = {
        "shell": ["sh", "-c", helpers + "; true"],
        "subprocess": [SYSTEM_PYTHON, "-c", f"import subprocess; subprocess.run({helpers!r}, shell=True)"],
        "fork": [
            SYSTEM_PYTHON,
            "-c",
            f"import os; os.wait() if os.fork() else os.execlp('sh', 'sh', '-c', {helpers!r})",
        ],
    }[starter]
    processes = Events(same_as_untraced(trace, command).dir)("process")
    assert len([each for each in processes if each.time - each.started < 0.25e9]) <= 1 <= len(processes)


def test_a_program_that_lasts_is_recorded_with_its_first_calls(trace):
    child = "import os, time; os.path.exists('/first/call'); time.sleep(1.5)"
    events = Events(trace(["sh", "-c", f'{SYSTEM_PYTHON} -c "{child}"; true'], flags=QUIET).dir)
    (process,) = (each for each in events("process") if each.python != "-")
    assert events("file", pid=process.pid) and events("sample", pid=process.pid, state="sleep")


@pytest.mark.conda
def test_a_short_program_with_a_loader_is_recorded_whole(trace):
    child = "def get_batch(): pass\nfor _ in range(3): get_batch()"
    job = trace(["sh", "-c", '"$@"; true', "sh", conda(), "-c", child], flags=["--data", "get_batch", *QUIET])
    assert job.report["loaders"][0]["batches"] == 3


def test_a_forked_child_that_blocks_at_once_is_recorded(trace):
    source = "import os, time\npid = os.fork()\nos.wait() if pid else (time.sleep(1), print(os.getpid()))"
    job = trace(source, python=SYSTEM_PYTHON, flags=QUIET)
    assert Events(job.dir)("sample", pid=int(job.stdout), state="sleep")


def test_a_child_forked_while_the_tracer_is_held_up_is_noted(trace):
    job = same_as_untraced(trace, [program("processes.c"), "held_tracer"])
    (gap,) = journal(job.dir, "gap")  # the parent's tracer gets free as it exits, and loses nothing
    assert job.stdout == "ok\n" and "forked while its parent's tracer was held up" in gap
    assert [each.status for each in Events(job.dir)("exit")] == [0]
