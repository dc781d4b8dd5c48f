"""Reads what jobs/clock.py wrote."""

import json
import math


def read(folder):
    return [json.loads(line) for line in (folder / "clock").read_text().splitlines()]


def covered(stretches):
    """The seconds in any of the stretches, summed over their processes."""
    seconds, reached = 0, {}
    for stretch in sorted(stretches, key=lambda stretch: stretch["start"]):
        start = max(stretch["start"], reached.get(stretch["pid"], -math.inf))
        if stretch["end"] > start:
            seconds += stretch["end"] - start
            reached[stretch["pid"]] = stretch["end"]
    return seconds


def share(stretches):
    """Waiting is part of training time."""
    return covered(stretch for stretch in stretches if stretch["kind"] == "waiting") / covered(stretches)
