"""The real `grader serve`: killed and started again, backed up, behind nginx, and with `submit` in a real kernel."""

import io
import json
import os
import random
import re
import shutil
import socket
import subprocess
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest
from jupyter_client.manager import start_new_kernel

from grader.common.site_protocol import Upload
from grader.gradebook.site.hand_ins import hand_in_with, hand_ins_for
from grader.gradebook.store import Gradebook
from grader.student.site_client import NoReply, Site
from tests.support.marking_team import press
from tests.support.notebooks import ROOT, grader, wait_until, write_course
from tests.support.platforms import lacking
from tests.support.term import (
    ROSTER,
    SUMS,
    fetched,
    free_port,
    in_days,
    schedule,
    serving,
    sums,
    totals_in,
    wait_for_marks,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def course(tmp_path):
    write_course(tmp_path / "course", schedule(one={"exercises": ["sums"], "due": in_days(1), "tries": 99}), sums=SUMS)
    (tmp_path / "course" / "class.csv").write_text(ROSTER, "utf-8")
    return tmp_path / "course"


def test_killed_at_any_moment_it_grades_every_receipted_hand_in_once(course):
    rng, port, receipts, processes = random.Random(0), free_port(), {}, []

    def keep_handing_in(link, mark):
        with suppress(NoReply):
            for turn in range(8):
                notebook = sums(more=f"# {mark} {turn}")
                receipts[Site.from_link(link).hand_in(Upload("a.ipynb", notebook)).number] = notebook
                time.sleep(rng.random() / 2)

    for turn in range(4):
        with serving(course, "--roster", "class.csv", "--port", port) as server, ThreadPoolExecutor() as threads:
            links = [server.links[name] for name in ("Ada Lovelace", "Bob Brown")]
            if turn:  # So that it is grading when it is killed.
                Site.from_link(links[0]).with_marks(Site.from_link(links[0]).hand_in(Upload("a", sums(total=turn))))
            senders = [threads.submit(keep_handing_in, link, f"{turn} {link[-4:]}") for link in links]
            time.sleep(0.3 + rng.random())
            processes += (family := server.children(recursive=True))
            for process in (server, *(family if turn % 2 else ())):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            assert [each.result() for each in senders] == [None, None]
    with Gradebook.open(course / "grades") as book:
        assert len(receipts) >= 8 and {n: book.kept(hand_in_with(book, n).file) for n in receipts} == receipts
        count = len(hand_ins_for(book, "sums"))
    with serving(course, "--port", port) as server:
        assert links == [server.links[name] for name in ("Ada Lovelace", "Bob Brown")]
        assert "Another `grader serve`" in grader("serve", "--port", 0, cwd=course, status=2).said
        wait_for_marks(course / "grades", count)
        processes += server.children(recursive=True)
    with Gradebook.open(course / "grades") as book:
        # Each hand-in, and each saved result, raises the revision by one.
        assert max(row.revision for row in book.rows()) == 2 * count
    assert totals_in(course / "grades")["Bob Brown", "one"][-1] == "10"
    wait_until(lambda: not [each for each in processes if each.is_running() and each.status() != "zombie"])


def test_the_command_hands_in_a_killed_worker_is_replaced_and_a_backup_restores(course, tmp_path):
    (tmp_path / "helper.py").write_text("from tools.adding import add")
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools" / "adding.py").write_text("add = sum")
    (tmp_path / "diary.txt").write_text("private")
    (tmp_path / "work.ipynb").write_bytes(sums(total="__import__('helper').add(numbers)"))
    (tmp_path / "paper.ipynb").write_bytes(b"%PDF")
    port = free_port()
    with serving(course, "--roster", "class.csv", "--port", port) as server:
        link = server.links["Cy Żółć"]
        next(each for each in server.children() if "grader.gradebook.site.worker" in each.cmdline()).kill()
        said = grader("submit", "work.ipynb", "--link", link, cwd=tmp_path).said
        assert (
            "Receipt 1: sums from Cy Żółć" in said
            and "It came with `helper.py` and `tools/adding.py`." in said
            and "10 of 10 points" in said
        )
        assert "a PDF" in grader("submit", "paper.ipynb", "--link", link, cwd=tmp_path, status=1).said
        assert (
            "aren't signed in"
            in grader("submit", "work.ipynb", "--link", f"{link[:-4]}0000", cwd=tmp_path, status=1).said
        )
        assert (
            "whole personal link"
            in grader("submit", "work.ipynb", "--link", server.address, cwd=tmp_path, status=2).said
        )
        assert "Unchanged, so not run again: 1" in grader("grade", cwd=course).said
        grader("backup", tmp_path / "backup.zip", cwd=course)
    assert link not in server.said
    assert "no receipt" in grader("submit", "work.ipynb", "--link", link, cwd=tmp_path, status=3).said
    shutil.rmtree(course)
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        archive.extractall(tmp_path / "restored")
    with serving(tmp_path / "restored", "--port", port):
        stored = zipfile.ZipFile(io.BytesIO(fetched(link, "receipt/1/notebook")))
        assert stored.read("work.ipynb") == (tmp_path / "work.ipynb").read_bytes() and len(stored.namelist()) == 3
        (tmp_path / "work.ipynb").write_bytes(sums(total=0))
        assert "try 2 of 99" in (said := grader("submit", "work.ipynb", "--link", link, cwd=tmp_path).said)
        assert "4 of 10 points" in said


def test_a_student_uploads_on_a_phone_and_a_marker_marks_by_keyboard(course, page, tmp_path):
    (tmp_path / "work.ipynb").write_bytes(sums(total=0))
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.set_viewport_size({"width": 360, "height": 700})
    with serving(course, "--roster", "class.csv", "--marker", "Max") as server:
        page.goto(server.links["Ada Lovelace"])
        assert "link_" not in page.url and page.evaluate("document.documentElement.scrollWidth") <= 360
        page.set_input_files("[type=file]", tmp_path / "work.ipynb")
        page.click("button.main")
        page.wait_for_selector("text=4 of 10 points", timeout=120_000)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.goto(server.links["Max"])
        page.goto(f"{server.address}review/answer/1/total")
        page.fill("[name=comment]", "Near.")
        page.fill("[name=score]", "2")
        press(page, "Enter")
        assert "Saved: Max marked 2 of 6" in page.inner_text("#status") and not faults


def test_it_doesnt_start_where_student_code_cant_be_confined(course):
    said = grader(
        "serve", "--port", 0, cwd=course, under=lacking("no-namespaces,no-landlock,not-root"), timeout=60, status=2
    ).said
    assert "--sandbox partial" in said and not (course / "grades" / "links.csv").exists()


@contextmanager
def kernel_in(folder, **environment):
    """Gives a function that runs code in a student's kernel, and returns the text that it shows."""
    manager, client = start_new_kernel(cwd=str(folder), env=os.environ | environment)

    def run(code):
        shown = []
        reply = client.execute_interactive(code, output_hook=shown.append, allow_stdin=False, timeout=120)
        assert reply["content"]["status"] == "ok", reply["content"]
        return "\n".join(each["content"].get("data", {}).get("text/plain", "") for each in shown)

    try:
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_submit_never_hands_in_an_older_file_without_saying_so(course, tmp_path):
    (home := tmp_path / "home").mkdir()
    with serving(course, "--roster", "class.csv") as server, kernel_in(home) as run:
        link = server.links["Ada Lovelace"]
        notebook = json.loads(fetched(link, "exercise/sums/notebook"))
        gap = next(cell for cell in notebook["cells"] if "total = ..." in "".join(cell["source"]))

        def run_all_and_save():
            for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
                run("".join(cell["source"]))
                cell["execution_count"] = int(run("get_ipython().execution_count")) - 2
            (home / "mine.ipynb").write_text(json.dumps(notebook))

        gap["source"] = "total = 16\nlargest = 3"
        (home / "other.ipynb").write_bytes(sums())
        run_all_and_save()
        assert "needs your personal link" in run("import grader\ngrader.submit()")
        run("largest = max(numbers)")
        shown = run(f"grader.submit({link!r})")
        assert (
            "Not handed in" in shown and "lacks code that you have run since, such as `largest = max(numbers)`" in shown
        )

        gap["source"] = "total = 16\nlargest = max(numbers)"
        run_all_and_save()
        notebook["cells"].append({**gap, "source": "get_ipython().execution_count", "id": "count"})
        notebook["cells"].append({**gap, "source": f"import grader\ngrader.submit({link!r})", "id": "submit"})
        (home / "mine.ipynb").write_text(json.dumps(notebook))
        shown = run(f"grader.submit({link!r})")
        assert re.search(r"Receipt 1: .*\nIt is `mine.ipynb` as it was saved \d+ seconds? ago", shown)
        assert "10 of 10 points" in shown and link.rpartition("/")[2].encode() not in fetched(
            link, "receipt/1/notebook"
        )

        gap["source"] = "total = 0\nlargest = 0"  # As in Colab, where it is nowhere but in the browser.
        colab = f"types.SimpleNamespace(blocking_request=lambda *_, **__: {{'ipynb': {notebook!r}}})"
        shown = run(f"import sys, types\nsys.modules['google.colab._message'] = {colab}\ngrader.submit()")
        assert "Receipt 2" in shown and "0 of 10 points" in shown and "was saved" not in shown


@pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")
def test_the_manuals_recipe_for_tls(course, tmp_path):
    port, secure = free_port(), free_port()
    names = ("-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost")
    files = ("-keyout", "course.key", "-out", "course.crt")
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names, *files], cwd=tmp_path, check=True
    )
    recipe = re.search(r"(?s)```nginx\n(.*?)```", (ROOT / "docs" / "how-to" / "run-the-site.md").read_text())[1]
    for old, new in {
        "443": f"127.0.0.1:{secure}",
        "8400": port,
        "course.example.org": "localhost",
        "/etc/ssl": tmp_path,
    }.items():
        recipe = recipe.replace(old, str(new), 1 if old == "443" else -1)
    scratch = "".join(
        f"{kind}_temp_path {tmp_path / kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; error_log {tmp_path}/error.log; events {{}}\n"
        f"http {{ access_log {tmp_path}/access.log; {scratch}\n{recipe} }}"
    )
    (tmp_path / "work.ipynb").write_bytes(sums() + b" " * 3_000_000)  # nginx's own limit is 1 MB.
    curl = ["curl", "-sSL", "--noproxy", "*", "--cacert", tmp_path / "course.crt", "-c", tmp_path / "cookies"]
    with subprocess.Popen(["nginx", "-c", tmp_path / "nginx.conf"]) as nginx:
        try:
            with serving(
                course, "--roster", "class.csv", "--port", port, "--url", f"https://localhost:{secure}"
            ) as server:
                link, trusting = server.links["Bob Brown"], os.environ | {"SSL_CERT_FILE": str(tmp_path / "course.crt")}
                assert "10 of 10" in grader("submit", "work.ipynb", "--link", link, cwd=tmp_path, env=trusting).said
                assert b"Receipt 1" in subprocess.check_output([*curl, link])
                assert "\tTRUE\t0\tgrader-" in (tmp_path / "cookies").read_text()  # It is sent over TLS only.
                with pytest.raises(OSError):
                    socket.create_connection(("127.0.0.2", port), 2)
            assert b"502" in subprocess.check_output([*curl, link])
        finally:
            nginx.terminate()
    logs = (tmp_path / "access.log").read_text() + (tmp_path / "error.log").read_text()
    assert "/api/hand-ins" in logs and "link_" not in logs
