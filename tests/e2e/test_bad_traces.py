"""Traces that are missing, foreign, cut short or damaged, read by the build with sanitizers."""

import contextlib
import json
import os
import random
import shutil
import signal
import tarfile
import time

import pytest
from report_support import assert_waits_are_charged, finding, functions, worker_lives
from support import ROOT, STALLTRACE, STALLTRACE_ASAN, Trace, run, stalltrace, started, wait_until


def report(folder, *flags, **env):
    leaks = {"LSAN_OPTIONS": f"suppressions={ROOT}/tests/e2e/traces/leaks.txt:print_suppressions=0"}
    done = run([STALLTRACE_ASAN, "report", folder, *flags], leaks | env, timeout=120)
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return done


@pytest.fixture
def recorded(tmp_path):
    """A trace of format 1: two workers that sleep in `doze` for 120 batches."""
    with tarfile.open(ROOT / "tests" / "e2e" / "traces" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path / "trace"


def streams(folder):
    return sorted(path for path in next(folder.rglob("metadata")).parent.glob("*_[0-9]*") if path.is_file())


def test_a_trace_of_format_1_opens_whole(recorded):
    whole = json.loads(report(recorded, "--json").stdout)
    assert (whole["verdict"]["cause"], whole["lost_events"], whole["notes"]) == ("sleep", 0, [])
    assert whole["events"] == Trace(recorded).events.count("stalltrace:")
    assert [worker["batches"] for worker in whole["loaders"][0]["workers"]] == [60, 60]
    assert functions(finding(whole, "sleep"))[0] == "doze"


def test_a_missing_or_empty_folder_says_what_to_do(tmp_path):
    for folder in (tmp_path / "absent", tmp_path):
        done = report(folder)
        assert (done.returncode, done.stdout) == (1, "")
        assert str(folder) in done.stderr and "stalltrace run" in done.stderr


def test_another_programs_trace_says_what_to_do(recorded):
    metadata = next(recorded.rglob("metadata"))
    metadata.write_bytes(metadata.read_bytes().replace(b"stalltrace:", b"otherstuff:"))
    next(recorded.rglob("journal.txt")).unlink()
    done = report(recorded)
    assert done.returncode == 1 and "no stalltrace events" in done.stderr


def test_a_stream_that_ends_inside_a_packet_gives_a_partial_report(recorded):
    lives = worker_lives(Trace(recorded))
    for stream in streams(recorded):
        stream.write_bytes(stream.read_bytes()[:-5000])
    assert run(["babeltrace2", recorded]).returncode != 0
    partial = json.loads(report(recorded, "--json").stdout)
    assert 0 < partial["loaders"][0]["batches"] < 120
    assert any("cut short" in note for note in partial["notes"])
    assert_waits_are_charged(partial)
    for worker in partial["loaders"][0]["workers"]:
        assert min(worker["states"].values()) >= 0
        assert sum(worker["states"].values()) == pytest.approx(worker["wall_s"], abs=1e-4)
        assert 0 < worker["wall_s"] < lives[worker["id"]]


@pytest.mark.parametrize("size, has_tmp", [(40, True), (2000, True), (2000, False), (6000, False)])
def test_metadata_that_is_cut_short_is_an_error(recorded, tmp_path, size, has_tmp):
    metadata = next(recorded.rglob("metadata"))
    metadata.write_bytes(metadata.read_bytes()[:size])
    done = report(recorded, TMPDIR=tmp_path if has_tmp else tmp_path / "absent")
    assert done.returncode == 1 and "damaged" in done.stderr


def test_a_report_removes_the_views_of_killed_reports_only(recorded, tmp_path):
    temporary = tmp_path / "tmp"
    temporary.mkdir()

    def stop_inside_a_view(stack):
        process = stack.enter_context(started([STALLTRACE, "report", recorded], {"TMPDIR": temporary}))
        while process.poll() is None and not any(temporary.glob("*/metadata")):
            pass
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGSTOP)
        time.sleep(0.1)
        views = [path.parent for path in temporary.glob("*/metadata")]
        if not views:
            stack.close()
        return views

    for copy in range(30):  # so that a report spends most of its time in views
        shutil.copytree(next(recorded.glob("*/ctf-0")), next(recorded.glob("*/ctf-0")).with_name(f"ctf-{copy + 1}"))
    with contextlib.ExitStack() as stack:
        views = wait_until(lambda: stop_inside_a_view(stack), "a report is stopped while it reads")
        stalltrace("report", recorded, env={"TMPDIR": temporary}, check=True)
        assert list(temporary.iterdir()) == views
    wait_until(
        lambda: stalltrace("report", recorded, env={"TMPDIR": temporary}) and not any(temporary.iterdir()),
        "the killed report's view is gone",
    )


def test_times_in_a_trimmed_trace_count_from_the_recordings_start(recorded):
    whole = Trace(recorded).report
    journal = next(recorded.rglob("journal.txt"))
    start_ns = int(journal.read_text().split()[1]) - 20 * 60 * 10**9
    journal.write_text(f"start {start_ns} example\ntrimmed {start_ns + 1} \n")
    late = json.loads(stalltrace("report", recorded, "--json", "--from", "20m", check=True).stdout)
    assert late["loaders"][0]["batches"] == 120 and 0 < late["wall_s"] <= whole["wall_s"]
    early = stalltrace("report", recorded, "--to", "10m")
    assert early.returncode == 1 and "size cap" in early.stderr


def test_lost_events_are_counted_and_no_wrong_cause_is_given(recorded):
    before = Trace(recorded).report["events"]
    min(streams(recorded), key=lambda path: path.stat().st_size).unlink()
    traced = Trace(recorded)
    assert 0 < traced.report["lost_events"] <= before - traced.report["events"]
    assert traced.report["verdict"]["cause"] in ("sleep", "unknown")
    assert "events were lost" in traced.text


@pytest.mark.parametrize("seed", range(30))
def test_damage_gives_a_report_or_an_error_and_never_a_wrong_verdict(recorded, tmp_path, seed):
    dice = random.Random(seed)
    damaged = shutil.copytree(recorded, tmp_path / "damaged")
    victim = dice.choice([*streams(damaged) * 2, next(damaged.rglob("metadata"))])
    content = bytearray(victim.read_bytes())
    for _ in range(dice.choice((1, 5, 50))):
        at = dice.randrange(len(content))
        length = min(dice.choice((1, 8, 4096)), len(content) - at)
        content[at : at + length] = dice.choice((bytes(length), dice.randbytes(length)))
    victim.write_bytes(content)
    done = report(damaged, "--json")
    if done.returncode:
        assert done.returncode == 1 and "damaged" in done.stderr
    else:
        assert json.loads(done.stdout)["verdict"]["cause"] in ("sleep", "unknown")
        assert report(damaged, "--all").returncode == report(damaged, "--batches").returncode == 0


def test_names_from_a_trace_stay_text(trace):
    name = 'a "b",\x1b[31m\n<é 名>'
    traced = trace(f"""
        import time
        from torch.utils.data import DataLoader
        def get(self, i): time.sleep(0.05); return i
        get.__code__ = get.__code__.replace(co_name={name!r}, co_qualname={name!r}, co_filename={name!r} + "\\udcff")
        Odd = type({name!r}, (), dict(__len__=lambda self: 20, __getitem__=get))
        for _ in DataLoader(Odd(), num_workers=1): pass
    """)
    frame = finding(traced.report, "sleep")["where"][0]
    assert (frame["function"], frame["file"], traced.report["loaders"][0]["dataset"]) == (name, name + "?", name)
    assert "\x1b" not in traced.output("--all") and "\x1b" not in traced.output("--json")
    assert 'a "b",\\x1b[31m\\x0a<é 名>' in traced.text
