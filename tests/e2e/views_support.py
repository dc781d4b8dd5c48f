"""The golden traces that the tests of what-if, compare, export, HTML and automation share."""

import golden

ODD_NAME = '</script><img src=x onerror=alert(1)><!-- "it\'s" \x1b[31m データ'


def two_loaders(workers=2):
    """Two epochs of 24 batches that take 50 ms each, then 8 batches of a dataset whose names are ODD_NAME."""
    return golden.trace(f"two-loaders-{workers}")


def no_loader():
    return golden.trace("no-loader")


def marked_calls(speed="fast"):
    """40 calls through the C API: 100 ms and then 10 ms each if "fast", 1 s and then 40 ms each if "slow"."""
    return golden.trace(f"calls-{speed}")
