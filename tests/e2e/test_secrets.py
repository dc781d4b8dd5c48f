"""Credentials, samples and string literals reach neither the trace nor any report."""

import re

from shim_support import Events
from support import stalltrace

JOB = """
    import os, pathlib, socket, time
    from torch.utils.data import DataLoader
    URL = "https://alice:PASSWORDSECRET@bucket.invalid/7.jpg?X-Amz-Signature=QUERYSECRET"
    pathlib.Path("7.jpg?token=CACHESECRET").touch()
    class Remote:
        def __len__(self): return 150
        def __getitem__(self, i):
            row = {"text": f"Patient {i} SAMPLESECRET has diabetes"}
            os.path.isfile(row["text"] if i % 2 else os.path.abspath(pathlib.Path(URL)))
            open("7.jpg?token=CACHESECRET").close()
            try:
                socket.getaddrinfo("bob:HOSTSECRET@127.0.0.1", 80, flags=socket.AI_NUMERICHOST) if i < 3 else open(URL)
            except OSError:
                time.sleep(0.02); token = row["text"], "hf_LINESECRET"  # COMMENTSECRET
            return 0
    for batch in DataLoader(Remote(), batch_size=4, num_workers=1):
        pass
"""
VIEWS = [["report", "--all"], ["report", "--json"], ["report", "--html", "-"], ["export", "-o", "-"]]


def all_views(folder):
    return "".join(stalltrace(command, folder, *flags, check=True).stdout for command, *flags in VIEWS)


def test_a_job_that_handles_secrets(trace):
    traced = trace(JOB)
    stalltrace("summarize", traced.dir, check=True)
    assert [path for path in traced.dir.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()] == []
    assert re.findall(r"\w*SECRET", traced.stderr + all_views(traced.dir)) == []
    assert 'token = row["text"], "…"\n' in traced.text
    assert Events(traced.dir)("failure", target="https://bucket.invalid/7.jpg")


def test_an_older_trace_loses_them_when_it_is_read(trace):
    """A call's text is replaced, on disk, by a URL of the same length."""
    url = b"https://alice:SECRET@bucket.invalid/7.jpg?key=SECRET"
    path = "/" + "a" * (len(url) - 5) + ".jpg"
    traced = trace(JOB.replace("open(URL)", f"open({path!r})"))
    for stream in traced.dir.rglob("events_?"):
        stream.write_bytes(stream.read_bytes().replace(path.encode(), url))
    assert "SECRET" in traced.events
    views = all_views(traced.dir)
    assert "https://bucket.invalid/7.jpg" in views and "SECRET" not in views
