"""From an installed wheel, outside the checkout: the manual's and the skill's commands, and the notebook."""

import json
import os
import re
import secrets
import urllib.request

import browser
import pytest
from frameworks_support import free_ports, offline
from install_support import make
from selenium.webdriver import ActionChains, Keys
from support import BUILD, ROOT, SYSTEM_PYTHON, conda, run, started, wait_until

pytestmark = [pytest.mark.conda, pytest.mark.slow, pytest.mark.xdist_group("workflows")]

DATASET = """import time, torch

class Naps:
    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        time.sleep(NAP_S)
        return index
"""
TRAIN = f"""{DATASET}
NAP_S = 0.015
model = torch.nn.Linear(1, 1)
for batch in torch.utils.data.DataLoader(Naps(), num_workers=0):
    model(batch.float()).sum().backward()
    time.sleep(0.002)
"""
EARLIER_CELL = f"""{DATASET}
NAP_S, BATCHES = 0.03, 40
for _ in zip(range(5), torch.utils.data.DataLoader(range(9))): time.sleep(0.1)"""
CELL = """%%stalltrace

loader = torch.utils.data.DataLoader(Naps(), num_workers=1)
for _, batch in zip(range(BATCHES), loader):
    time.sleep(0.002)
"""
RUN_CELLS = """
import json, os, sys
from jupyter_client.manager import KernelManager

manager = KernelManager(kernel_name=sys.argv[1], transport="ipc", ip=os.path.abspath("kernel"))
manager.start_kernel()
client = manager.client()
client.start_channels()
client.wait_for_ready(200)
for cell in sys.argv[2:]:
    said = []
    assert client.execute_interactive(cell, output_hook=said.append)["content"]["status"] == "ok", said
    print(json.dumps([message["content"] for message in said]))
client.stop_channels()
manager.shutdown_kernel()
"""


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    make("wheel-tree", f"BUILD={BUILD}", f"WHEEL_TREE={folder / 'tree'}", "--old-file=all")
    run([SYSTEM_PYTHON, "-B", ROOT / "packaging/wheel_backend.py", folder / "tree", "any", folder], check=True)
    run([conda(), "-m", "venv", "--system-site-packages", folder / "venv"], check=True)
    run([folder / "venv/bin/pip", "install", "--no-index", *folder.glob("*.whl")], check=True)
    return folder / "venv"


@pytest.fixture
def user(venv, tmp_path):
    """The options with which a user's command runs."""
    places = {"PATH": f"{venv / 'bin'}:{os.environ['PATH']}", "HOME": tmp_path, "XDG_CACHE_HOME": tmp_path / "cache"}
    return {"env": {**offline(tmp_path), **places}, "cwd": tmp_path}


def scripts_in(text):
    return re.findall(r"```sh\n(.*?)```", text, re.S)


@pytest.mark.release
def test_the_commands_of_the_guide_work(user, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    record, tune, check, look = (
        run(["bash", "-ec", script], check=True, **user) for script in scripts_in((ROOT / "docs/guide.md").read_text())
    )
    assert "slow_transform.py:24  row[x] =" in record.stderr
    assert "with no wait for data" in tune.stdout
    assert "2 workers" in check.stderr and "Training takes" in check.stdout
    assert "Smooth" in look.stdout and (tmp_path / "report.html").is_file()


@pytest.mark.release
def test_the_commands_of_the_readme_work(user, tmp_path):
    """Those that build and install are run by the test_install files."""
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "train.py").symlink_to(ROOT / "examples/slow_transform.py")
    lines = "".join(scripts_in((ROOT / "README.md").read_text())).splitlines()
    commands = [line for line in lines if not line.startswith(("make ", "pip "))]
    assert commands
    for command in commands:
        done = run(["sh", "-c", command], check=True, **user)
        assert "loader (Images, train.py:48)" in done.stdout + done.stderr


@pytest.mark.timed  # on busy cores, no more workers are advised
def test_every_command_of_the_skill_works(venv, user, tmp_path):
    skill = (venv / "share/stalltrace/SKILL.md").read_text()
    job = tmp_path / "train.py"
    job.write_text(TRAIN)
    trace, doctor, read, confirm, tune = scripts_in(skill.replace("--for 60s", "--for 5s"))

    def follow(script):
        return run(["bash", "-eo", "pipefail", "-c", script], check=True, **user).stdout

    follow(trace + doctor)
    fix = json.loads(follow(read))["fix"]
    assert set(re.findall(r"^\| `(\w+)`", skill, re.M)) <= set(fix)
    assert (fix["rule"], fix["file"], "randomness" in fix["changes"]) == ("options", str(job), True)
    line = TRAIN.splitlines()[fix["line"] - 1]
    settings = ", ".join(f"{name}={value}" for name, value in fix["settings"].items())
    job.write_text(TRAIN.replace(line, line.replace("num_workers=0", settings)))
    assert "num_workers=0" not in job.read_text()
    assert set(json.loads(follow(confirm))) == {"verdict", "before_s", "after_s"}
    assert json.loads(follow(tune))["advice"]


@pytest.mark.release
def test_the_recipe_for_ci_does_not_pass_a_slower_branch(user, tmp_path, quiet_machine):
    (recipe,) = (each for each in scripts_in((ROOT / "docs/ci.md").read_text()) if "git worktree" in each)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run([*git, "init"], check=True, **user)
    for text in (TRAIN, TRAIN.replace("NAP_S = 0.015", "NAP_S = 0.045")):
        run([*git, "update-ref", "refs/remotes/origin/main", "HEAD"], **user)
        (tmp_path / "train.py").write_text(text)
        run([*git, "add", "train.py"], check=True, **user)
        run([*git, "commit", "-m", "Train"], check=True, **user)
    done = run(["sh", "-c", recipe], **user)
    assert "Training takes" in done.stdout and "more time" in done.stderr, done.stderr
    assert done.returncode in ([3] if quiet_machine else [3, 4])


def run_cells(user, kernel, *cells):
    """What each cell printed, and what it displayed."""
    lines = run(["python", "-c", RUN_CELLS, kernel, *cells], check=True, **user).stdout.splitlines()
    outputs = [json.loads(line) for line in lines if line.startswith("[{")]
    return [
        ("".join(part.get("text", "") for part in parts), [part["data"] for part in parts if "data" in part])
        for parts in outputs
    ]


def test_a_cell_gets_its_own_summary_with_the_notebooks_lines(user, tmp_path):
    assert "Python (stalltrace)" in run(["python", "-m", "stalltrace", "kernel"], check=True, **user).stdout
    _, (_, (summary, page)), (after, _) = run_cells(user, "stalltrace", EARLIER_CELL, CELL, "print(batch.item())")
    text = summary["text/plain"]
    assert "loader (range" not in text and "Note:" not in text, text
    assert "loader (Naps, In[2]:3)" in text and "In[1]:8  time.sleep(NAP_S)" in text, text
    assert '<iframe name="timeline"' in page["text/html"] and after == "39\n"
    run_cells(user, "stalltrace")
    assert len(list((tmp_path / "cache/stalltrace/kernels").iterdir())) == 1  # the first kernel's is removed


def test_another_kernel_says_what_to_do_and_runs_the_cell(user):
    _, (text, _) = run_cells(user, "python3", "%load_ext stalltrace", "%%stalltrace\nprint(6 * 7)")
    assert "-m stalltrace kernel" in text and "42" in text


def answers(address):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).status == 200
    except OSError:
        return False


@pytest.mark.release
def test_jupyterlab_shows_the_summary_and_a_timeline_that_works(user, tmp_path):
    run(["python", "-m", "stalltrace", "kernel"], check=True, **user)
    empty = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    kernel = {"name": "stalltrace", "display_name": "Python (stalltrace)"}
    longer_than_a_start = "\nNAP_S, BATCHES = 1, 8"  # of a worker, so that the longest wait is for a fetch
    notebook = {
        "cells": [{**empty, "source": cell} for cell in (EARLIER_CELL + longer_than_a_start, CELL)],
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    (tmp_path / "slow.ipynb").write_text(json.dumps({**notebook, "metadata": {"kernelspec": kernel}}))
    port, token = free_ports(1)[0], secrets.token_hex()
    options = [f"--port={port}", f"--IdentityProvider.token={token}", "--ip=127.0.0.1", "--no-browser", "--allow-root"]
    unconnected = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    unconnected += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with (
        (tmp_path / "lab.log").open("w") as log,
        started([conda("jupyter-lab", "jupyter"), *options, *unconnected], stderr=log, **user) as lab,
        browser.chromium() as driver,
    ):
        try:
            wait_until(lambda: answers(f"http://127.0.0.1:{port}/api"), "JupyterLab answers")
            driver.get(f"http://127.0.0.1:{port}/lab/tree/slow.ipynb?token={token}")
            wait_until(
                lambda: "(stalltrace) | Idle" in driver.find_element("tag name", "body").text, "the kernel idles"
            )
            for cell in driver.find_elements("css selector", ".jp-Cell .cm-content"):
                ActionChains(driver).click(cell).key_down(Keys.CONTROL).send_keys(Keys.ENTER).key_up(
                    Keys.CONTROL
                ).perform()
            (frame,) = wait_until(lambda: driver.find_elements("css selector", ".jp-OutputArea iframe"), "a timeline")
            assert "In[1]:8  time.sleep(NAP_S)" in driver.find_element("css selector", ".jp-Notebook").text
            driver.switch_to.frame(frame)
            wait_until(lambda: driver.find_elements("css selector", "#detail p"), "the page is drawn")
            driver.find_element("id", "longest").click()
            assert "Naps.__getitem__ (In[1]:8)" in driver.find_element("id", "detail").text
            assert driver.find_element("id", "timeline").is_displayed()
            assert not driver.find_element("id", "flame").is_displayed()
        finally:
            driver.save_screenshot(str(tmp_path / "lab.png"))
            lab.terminate()  # which ends its kernel
            lab.wait()
