"""The site as a service of a real JupyterHub on loopback, with the manual's settings, a real browser and JupyterLab."""

import json
import os
import re
import shutil
import sys
import urllib.request
from contextlib import suppress

import nbformat
import psutil
import pytest

from tests.support.notebooks import ROOT, wait_until, write_course
from tests.support.term import ROSTER, SUMS, free_port, in_days, schedule

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("configurable-http-proxy"), reason="needs the Hub's proxy"),
]
FOR_A_TEST = """
c.JupyterHub.bind_url, c.JupyterHub.hub_bind_url = {address!r}, "http://127.0.0.1:{hub}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{proxy}"
c.JupyterHub.authenticator_class, c.Authenticator.allow_all = "dummy", True
c.JupyterHub.spawner_class, c.SimpleLocalProcessSpawner.home_dir_template = "simple", "{homes}/{{username}}"
c.Spawner.http_timeout, c.Spawner.env_keep = 120, ["PATH"]
c.Spawner.args = [
    "--allow-root",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.news_url=",
    "--LabApp.extension_manager=readonly",
]
"""


@pytest.fixture
def hub(tmp_path):
    pytest.importorskip("jupyterhub"), pytest.importorskip("jupyterlab")
    write_course(tmp_path / "course", schedule(one={"exercises": ["sums"], "due": in_days(1), "tries": 1}), sums=SUMS)
    (tmp_path / "course" / "class.csv").write_text(ROSTER, "utf-8")
    address = f"http://127.0.0.1:{free_port()}"
    recipe = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "how-to" / "run-on-jupyterhub.md").read_text())[1]
    for old, new in {
        "8400": free_port(),
        "/srv/course": tmp_path / "course",
        "https://hub.example.org": address,
    }.items():
        recipe = recipe.replace(old, str(new))
    own = FOR_A_TEST.format(address=address, hub=free_port(), proxy=free_port(), homes=tmp_path / "homes")
    (tmp_path / "jupyterhub_config.py").write_text(recipe + own)
    environment = os.environ | {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}

    def answers():
        assert process.poll() is None, (tmp_path / "hub.log").read_text()
        with suppress(OSError):
            return urllib.request.urlopen(f"{address}/services/grader/review/plotly.js", timeout=30)

    with open(tmp_path / "hub.log", "w") as log:
        process = psutil.Popen(
            [sys.executable, "-m", "jupyterhub"], cwd=tmp_path, env=environment, stdout=log, stderr=log
        )
    try:
        wait_until(lambda: "JupyterHub is now running" in (tmp_path / "hub.log").read_text() and answers())
        yield address
    finally:
        family = process.children(recursive=True)
        process.terminate()
        for left in psutil.wait_procs([process, *family], timeout=30)[1]:
            left.kill()


def sign_in(page, hub, user):
    page.context.clear_cookies()
    page.goto(f"{hub}/services/grader/")
    page.fill("[name=username]", user)
    page.fill("[name=password]", "any")
    page.click("#login_submit")
    page.wait_for_url("**/services/grader/**")


def run_cell(page, code):
    """JupyterLab moves the focus while it finishes loading, so the keys are pressed until the cell is under way."""
    cell = page.locator(".jp-CodeCell", has_text=code).last

    def has_started():
        cell.locator(".cm-content").click()
        page.keyboard.press("Control+Enter")
        page.wait_for_timeout(3000)
        return "*" in cell.locator(".jp-InputPrompt").inner_text()

    wait_until(has_started)


def test_a_student_hands_in_unsaved_work_from_jupyterlab_with_no_link_and_the_lead_sees_it(hub, page, tmp_path):
    page.set_default_timeout(120_000)
    sign_in(page, hub, "a1")
    with page.expect_download() as download:
        page.click("text=sums.ipynb")
    notebook = json.loads(download.value.path().read_text())
    notebook["cells"].append(nbformat.v4.new_code_cell("import grader\ngrader.submit()"))
    (tmp_path / "homes" / "a1").mkdir(parents=True)
    (tmp_path / "homes" / "a1" / "sums.ipynb").write_text(json.dumps(notebook))
    page.goto(f"{hub}/hub/spawn/a1?next=/user/a1/lab/tree/sums.ipynb")
    page.wait_for_selector(".jp-Notebook-ExecutionIndicator[data-status=idle]")
    page.locator(".cm-content", has_text="total = ...").fill("total = 0")
    run_cell(page, "grader.submit()")
    page.wait_for_selector(".jp-Stdin >> text=This is your last try")
    page.locator(".cm-content", has_text="total = 0").fill("total = 16\nlargest = min(numbers)")  # While it asks.
    page.fill(".jp-Stdin-input", "yes")
    page.keyboard.press("Enter")
    page.wait_for_selector(".jp-OutputArea >> text=On the site")
    shown = page.locator(".jp-OutputArea").last.inner_text()
    assert "Receipt 1: sums from Ada Lovelace" in shown and "6 of 10 points" in shown and "was saved" not in shown

    assert page.goto(f"{hub}/services/grader/staff/students").status == 403
    sign_in(page, hub, "b2")
    assert page.goto(f"{hub}/services/grader/receipt/1").status == 404
    sign_in(page, hub, "stranger")
    assert "no one student with the id stranger" in page.inner_text("main")
    sign_in(page, hub, "teacher")
    page.click("a:text-is('one')")
    assert "1 of 3 handed in" in page.inner_text("main")
    page.click("summary")
    page.click("text=Close hand-in and publish")
    assert "You published" in page.inner_text("main")
    assert "link_" not in (tmp_path / "hub.log").read_text()
