"""Headless Chromium, for the HTML report's tests and its benchmark."""

import contextlib
import json
import os
import re
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync "
    "--disable-component-update --disable-dev-shm-usage --window-size=1100,1400"
)


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS.split() + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    try:
        yield driver
    finally:
        driver.quit()


def prefer(driver, scheme):
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


def edit_data(page, edit):
    """Lets `edit` change the document that a page embeds."""
    parts = re.split(r'(?<=type="application/json">)(.*?)(?=</script>)', page.read_text(), maxsplit=1)
    data = json.loads(parts[1])
    edit(data)
    page.write_text(parts[0] + json.dumps(data).replace("<", "\\u003c") + parts[2])
