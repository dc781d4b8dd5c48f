"""A worker is forked while another thread holds a lock, and waits for it until the loader times out."""

from __future__ import annotations

import threading
import time

from torch.utils.data import DataLoader, Dataset

cache_lock = threading.Lock()


def refresh_cache() -> None:
    with cache_lock:
        time.sleep(1)


class Cached(Dataset):
    def __len__(self) -> int:
        return 100

    def __getitem__(self, index: int) -> int:
        with cache_lock:
            return index


if __name__ == "__main__":
    threading.Thread(target=refresh_cache).start()
    for _batch in DataLoader(Cached(), num_workers=1, timeout=3, multiprocessing_context="fork"):
        pass
