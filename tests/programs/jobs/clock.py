"""A program's own clock. Each stretch of waiting or training is a line of JSON in $CLOCK_FILE (see ../clocks.py).

Waiting is what the training thread spends in the outermost iterator of its loop: iter(), each next(), and its end.
"""

import functools
import json
import os
from time import monotonic

WAITING, TRAINING = "waiting", "training"
FILE = os.open(os.environ["CLOCK_FILE"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)


def record(kind, start, loader=None):
    """A stretch that ends now. One write a line, so that the lines of several ranks do not mix."""
    stretch = {"end": monotonic(), "start": start, "kind": kind, "loader": loader, "pid": os.getpid()}
    os.write(FILE, (json.dumps(stretch) + "\n").encode())


class Span:
    def __init__(self, kind, loader=None):
        self.kind, self.loader = kind, loader

    def __enter__(self):
        self.start = monotonic()
        return self

    def __exit__(self, *_):
        record(self.kind, self.start, self.loader)


class Pause:
    """Interrupts a span."""

    def __init__(self, span):
        self.span = span

    def __enter__(self):
        self.span.__exit__()

    def __exit__(self, *_):
        self.span.__enter__()


class Epoch:
    """Goes around a loop, and its `step` around the loop's body. It puts no frame between the loop and its loader."""

    def __init__(self, loader=None):
        self.training, self.waiting = Span(TRAINING, loader), Span(WAITING, loader)
        self.step = Pause(self.waiting)

    def __enter__(self):
        self.training.__enter__()
        self.waiting.__enter__()
        return self

    def __exit__(self, *_):
        self.waiting.__exit__()
        self.training.__exit__()


def timed(batches, loader=None):
    """One epoch, for a loop that is not the program's own."""
    with Epoch(loader) as epoch:
        for batch in batches:
            with epoch.step:
                yield batch


def time_epochs(loader_class, name_of=lambda _: None):
    """For a class whose __iter__ is a generator."""
    iterate = loader_class.__iter__
    loader_class.__iter__ = lambda loader: timed(iterate(loader), name_of(loader))


def time_as_waiting(loader_class, name_of, *names):
    """For methods that start or end a loader's workers outside its epochs."""

    def timing(method):
        def call(loader):
            with Epoch(name_of(loader)):
                return method(loader)

        return call

    for name in names:
        setattr(loader_class, name, timing(getattr(loader_class, name)))


def time_calls(kind, owner, *names):
    def timing(method):
        @functools.wraps(method)
        def call(*args, **options):
            with Span(kind):
                return method(*args, **options)

        return call

    for name in names:
        setattr(owner, name, timing(getattr(owner, name)))
