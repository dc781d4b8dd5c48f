"""two_loaders.py WORKERS: two epochs of 24 batches that take 50 ms each, then 8 batches of an oddly named dataset."""

import sys
import time

from torch.utils.data import DataLoader

NAME = '</script><img src=x onerror=alert(1)><!-- "it\'s" \x1b[31m データ'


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


names = dict(co_name=NAME, co_qualname=NAME) if sys.version_info >= (3, 11) else dict(co_name=NAME)
odd.__code__ = odd.__code__.replace(co_filename=NAME, **names)
Odd = type(NAME, (), dict(__len__=lambda self: 8, __getitem__=odd))
train = DataLoader(Remote(), num_workers=int(sys.argv[1]))
for _ in range(2):
    for _batch in train:
        update_weights()
for _batch in DataLoader(Odd(), num_workers=1):
    pass
