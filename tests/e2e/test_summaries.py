"""Long traces: their summaries, and what is left when events or summaries are gone."""

import hashlib
import json
import re
import shutil

import pytest
from support import ROOT, Trace, run, stalltrace

EVENTS = 700_000  # 78 minutes, and more than is read as one


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    run(["cc", "-O2", f"-I{ROOT}/include", ROOT / "tests/bench/long_trace.c", "-o", folder / "make"], check=True)
    (folder / "trace").mkdir()
    run([folder / "make", folder / "trace", EVENTS], check=True)
    return Trace(folder / "trace")


@pytest.fixture
def summarized(generated, tmp_path):
    shutil.copytree(generated.dir, tmp_path / "trace")
    stalltrace("summarize", tmp_path / "trace", check=True)
    return tmp_path / "trace"


def figures(report):
    (loader,) = report["loaders"]
    assert (report["verdict"]["cause"], report["lost_events"], report["notes"]) == ("worker_cpu", 0, [])
    assert report["findings"][0]["where"][0]["function"] == "augment"
    return [report["wait_s"], report["training_s"], report["events"], loader["batches"], loader["epochs"]]


pytestmark = pytest.mark.xdist_group("summaries")


def test_a_trace_that_is_read_in_parts_has_each_batch_once(generated):
    wait_s, training_s, events, batches, epochs = figures(generated.report)
    assert batches == len(generated.batches) and epochs == -(-batches // 4000)
    assert [wait_s, training_s, events] == pytest.approx([0.04 * batches, 0.05 * batches, EVENTS], rel=0.001)


@pytest.mark.parametrize("window, seconds", [(["--last", "1m30s"], 90), (["--from", "10m", "--to", "1h"], 3000)])
def test_a_window_is_the_same_with_and_without_summaries(generated, summarized, window, seconds):
    with_them, without = (json.loads(Trace(each).output("--json", *window)) for each in (summarized, generated.dir))
    assert figures(with_them) == pytest.approx(figures(without), rel=0.001)
    assert with_them["wait_s"] == pytest.approx(0.8 * seconds, rel=0.01)


def test_a_summary_that_is_damaged_or_gone_loses_nothing_and_is_rebuilt(generated, summarized):
    first, second, third, *_ = files = sorted(summarized.glob("summaries/*"))
    first.write_text(first.read_text().replace('"wait_s":', '"wait_s":9'))
    second.write_bytes(second.read_bytes()[:100])
    third.unlink()
    assert figures(Trace(summarized).report) == pytest.approx(figures(generated.report), rel=0.001)
    stalltrace("summarize", summarized, check=True)
    assert len(rebuilt := list(summarized.glob("summaries/*"))) >= len(files)
    assert all(path.stat().st_size > 100 and '"wait_s":91' not in path.read_text() for path in rebuilt)
    assert figures(Trace(summarized).report) == pytest.approx(figures(generated.report), rel=0.001)


def test_events_that_another_release_summarized_are_judged_again(generated, summarized):
    for path in summarized.glob("summaries/*"):
        body = re.sub(r'"analyzer":\d+', '"analyzer":1', path.read_text().split("\n", 1)[1])
        body = body.replace('"wait_s":', '"wait_s":9')
        path.write_text(f"{hashlib.sha1(body.encode()).hexdigest()}\n{body}")
    assert figures(Trace(summarized).report) == pytest.approx(figures(generated.report), rel=0.001)


def test_a_report_reads_no_events_that_summaries_cover(generated, summarized):
    with open(summarized / "events_0", "r+b") as events:
        events.seek(5 << 20)
        events.write(bytes(10 << 20))
    assert figures(Trace(summarized).report) == pytest.approx(figures(generated.report), rel=0.001)


def test_summaries_leave_a_trace_readable_by_babeltrace2_and_hold_no_more_than_it(summarized):
    run(["babeltrace2", summarized, "-o", "dummy"], check=True)
    assert sum(path.stat().st_size for path in summarized.glob("summaries/*")) < 500_000


@pytest.mark.slow
def test_totals_and_a_slowdown_outlive_the_size_cap(trace):
    source = """
        import glob, time
        from torch.utils.data import DataLoader
        def read_shard():
            time.sleep(0.2)
        class Rows:
            def __len__(self): return 10**7
            def __getitem__(self, index):
                if 3000 <= index < 3100:
                    read_shard()
                return index
        for count, _ in enumerate(DataLoader(Rows(), num_workers=1, collate_fn=len), 1):
            time.sleep(0.001)
            if count % 500 == 0 and count > 15000 and "trimmed" in open(glob.glob("trace/*/journal.txt")[0]).read():
                break
        print(count)
    """
    traced = trace(source, flags=["--max-size", "4MiB"])
    (loader,) = traced.report["loaders"]
    assert loader["batches"] == int(traced.stdout) > len(traced.batches)
    assert traced.report["lost_events"] == 0 and "size cap" not in traced.text
    (trap,) = [each for each in traced.report["traps"] if each["name"] == "slowdown"]
    assert "sleep, in read_shard (job.py:5)" in trap["evidence"]
    assert "job.py:5  time.sleep(0.2)" in traced.text
    assert not any("time.sleep(0.2)" in path.read_text() for path in traced.dir.glob("*/summaries/*"))


def test_a_summary_of_the_first_release_that_had_them_still_counts(generated, tmp_path):
    """It is of 1,329 s of the same generated job. Never write it again."""
    (stored,) = (ROOT / "tests/golden").glob("*.summary")
    begin, end = map(int, stored.stem.split("-"))
    for name in ("summaries", "ctf-0"):
        (tmp_path / name).mkdir()
    shutil.copy(stored, tmp_path / "summaries")
    (tmp_path / "journal.txt").write_text(f"ready {begin} \ntrimmed 0 \nend 0 \n")
    run([generated.dir.parent / "make", tmp_path / "ctf-0", 1000, 20, end // 10**9], check=True)
    report = Trace(tmp_path).report
    assert report["wait_s"] == pytest.approx(0.8 * 1329, rel=0.01) and report["findings"][0]["cause"] == "worker_cpu"
    assert report["findings"][0]["evidence"].startswith("399 ms per batch against a 10 ms step")
