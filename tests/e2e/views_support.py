"""Traces that the tests of what-if, compare, export, HTML and automation share. Each is recorded once."""

import functools

import support
from shim_support import program

ODD_NAME = '</script><img src=x onerror=alert(1)><!-- "it\'s" \x1b[31m データ'

JOB = f"""
    import sys, time
    from torch.utils.data import DataLoader

    def wait_for_store():
        time.sleep(0.05)

    class Remote:
        def __len__(self):
            return 24

        def __getitem__(self, index):
            wait_for_store()
            return index

    def odd(self, index):
        time.sleep(0.03)
        return index

    def update_weights():
        time.sleep(0.004)

    name = {ODD_NAME!r}
    names = dict(co_name=name, co_qualname=name) if sys.version_info >= (3, 11) else dict(co_name=name)
    odd.__code__ = odd.__code__.replace(co_filename=name, **names)
    Odd = type(name, (), dict(__len__=lambda self: 8, __getitem__=odd))
    train = DataLoader(Remote(), num_workers=int(sys.argv[1]))
    for _ in range(2):
        for batch in train:
            update_weights()
    for batch in DataLoader(Odd(), num_workers=1):
        pass
"""


@functools.cache
def two_loaders(workers=2):
    """Two epochs of 24 batches that take 50 ms each, then 8 batches of a dataset whose names are ODD_NAME."""
    traced = support.trace(JOB, args=[workers], flags=["--no-summary"])
    assert traced.status == 0, traced.stderr
    return traced


@functools.cache
def no_loader():
    return support.trace(["sleep", "0.3"], flags=["--no-summary"])


@functools.cache
def marked_calls(first_ms, later_ms):
    return support.trace([program("calls_warm_up.c"), first_ms, later_ms], flags=["--no-summary"])
