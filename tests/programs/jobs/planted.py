"""The cause that the programs plant, and the length of their steps. Both are sleeps, which a busy machine keeps."""

import functools
import time


def look_up(sample, seconds=0.06):
    time.sleep(seconds)
    return sample


look_up_slowly = functools.partial(look_up, seconds=0.12)  # for short epochs, beside which starting workers is slow


def use_device():
    """Without it a tiny model's loop would do nothing but wait, and any share near 100% would pass."""
    time.sleep(0.04)
