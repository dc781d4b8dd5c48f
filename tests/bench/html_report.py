"""The HTML report at 100,000 batches: its size, and how long Chromium takes to open it.

Run it with a Python that has PyTorch and Selenium.
"""

from __future__ import annotations

import importlib
import json
import subprocess
import sys
from pathlib import Path

from measure import HERE, STALLTRACE, compiled, new_path, show

BATCHES = 100_000
EVENTS_A_BATCH = 7.46  # in long_trace.c
JOB = f"import torch\nfor _ in torch.utils.data.DataLoader(range({BATCHES}), batch_size=None, num_workers=4): pass"
PAINTED = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now() / 1000)))"
REDRAWN = "const begin = performance.now(); draw(); return performance.now() - begin"


def measure(title: str, trace: Path) -> None:
    page = new_path().with_suffix(".html")
    subprocess.run([STALLTRACE, "report", trace, "--html", page], check=True)
    batches = json.loads(subprocess.check_output([STALLTRACE, "report", trace, "--json"]))["loaders"][0]["batches"]
    opened, redrawn = [], []
    with importlib.import_module("browser").chromium() as driver:
        for _ in range(5):
            driver.get("about:blank")
            driver.get(page.as_uri())
            opened.append(driver.execute_async_script(PAINTED))
            redrawn.append(driver.execute_script(REDRAWN))
    print(f"{title}, {batches:,} batches")
    show("size", [page.stat().st_size / 1e6], "MB", limit=10)
    show("opened and painted", opened, "s", limit=2)
    show("whole run redrawn", redrawn, "ms")


def main() -> None:
    sys.path.append(str(HERE.parent / "e2e"))
    real, generated = new_path(), new_path()
    subprocess.run(
        [STALLTRACE, "run", "--no-summary", "-o", real, "--", sys.executable, "-Wignore", "-c", JOB], check=True
    )
    measure("A real job of tiny batches, 4 workers", real)
    generated.mkdir()
    generator = compiled("long_trace.c", f"-I{HERE.parents[1] / 'include'}")
    subprocess.run([generator, generated, str(int(BATCHES * EVENTS_A_BATCH))], check=True)
    measure("A generated trace of 83 minutes, 8 workers", generated)


if __name__ == "__main__":
    main()
