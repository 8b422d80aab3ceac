"""A release that is served, and a notebook of it that is opened alone."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from grader.common.base import GraderError
from grader.course.release.urls import Address
from tests.support.notebooks import (
    ROOT,
    NotebookCode,
    built_course,
    course_at,
    grader,
    line_of,
    marks_of,
    shown_in_jupyter,
)

QUIZ = """
# %%
exercise(data=["wet days.csv", "gauges.py"], mode="practice")
# %%
import pandas as pd
from gauges import LITRES
rain = pd.read_csv(data_file("wet days.csv"))["mm"]
# %%
### BEGIN SOLUTION
wettest = max(rain) * LITRES
### END SOLUTION
ask("wettest")
"""
AS_ON_COLAB = [
    "ipykernel==6.17.1",
    "ipython==7.34.0",
    "pandas==2.2.2",
    "numpy<2.1",
    "scikit-learn==1.6.1",
    "matplotlib",
    "ipywidgets==7.7.1",
]


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A server for `tmp_path/www`, which notes what it is asked for."""

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.asked.append(self.path)

    (tmp_path / "home").mkdir()
    if (settings := Path.home() / ".config").is_dir():  # Those of pip may be there.
        (tmp_path / "home" / ".config").symlink_to(settings)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "www")) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}/our course"
        server.folder, server.alone = tmp_path / "www" / "our course", tmp_path / "alone"
        server.alone.mkdir()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def course(tmp_path_factory, runner):
    root = tmp_path_factory.mktemp("served")
    (root / "data").mkdir()
    (root / "data" / "wet days.csv").write_text("mm\n3.17\n41.93\n8.5\n")
    (root / "data" / "gauges.py").write_text("LITRES = 2.5\n")
    built_course(root, runner, quiz=QUIZ)
    return root


def released(course, served):
    grader("release", served.folder, "--url", served.url, cwd=course)
    return NotebookCode("quiz", course, served.folder / "exercises" / "quiz.ipynb").solved()


def all_cards(work, folder):
    shown = shown_in_jupyter(work, folder, allow_errors=True)
    return " ".join(each["text/plain"] for outputs in shown.values() for each in outputs if each)


@pytest.mark.slow
def test_a_notebook_alone_fetches_its_data_once_and_overwrites_nothing(course, served):
    work = released(course, served)
    (served.alone / "data").mkdir()
    (served.alone / "data" / "wet days.csv").write_text("mm\n1\n")
    for _ in range(2):
        assert re.search("Ready.*1 of 1 right", all_cards(work, served.alone), re.DOTALL)
    assert sorted(served.asked) == ["/our%20course/data/gauges.py", "/our%20course/data/wet%20days.csv"]
    assert (served.alone / "data" / "wet days.csv").read_text() == "mm\n1\n"


@pytest.mark.slow
def test_a_package_that_the_lesson_imports_and_the_student_lacks_is_named(course, served):
    work = released(course, served).insert("import sys; sys.modules['pandas'] = None", after="How this works")
    assert "`%pip install pandas`" in all_cards(work, served.alone)


@pytest.mark.slow
def test_grading_never_uses_the_address_and_finds_slips_as_ever(course, served, grade):
    work = released(course, served).edit("max(rain)", "min(rain)")
    assert line_of(marks_of(grade(work))["wettest"], work) == "wettest = min(rain) * LITRES"
    work.save(served.alone / "in" / "ada.ipynb")
    grader("grade", "in", "--course", course, "--cold", cwd=served.alone)
    assert not served.asked
    assert "127.0.0.1" not in next((served.alone / "grades" / "feedback").iterdir()).read_text("utf-8")


@pytest.mark.slow
def test_a_failed_download_says_what_to_do(course, served):
    work = released(course, served)
    (served.folder / "data" / "wet days.csv").write_text("<html>Sign in</html>")
    assert re.search("Not ready.*login page.*data/wet days.csv", all_cards(work, served.alone), re.DOTALL)
    shutil.rmtree(served.folder / "data")
    assert re.search("Not ready.*404.*run this cell again", all_cards(work, served.alone), re.DOTALL)
    (served.folder / "vendor" / "grader-kit.zip").unlink()
    set_up = work.nodes[work.find("grader-key")]["source"]
    bare = subprocess.run([sys.executable, "-S", "-c", set_up], cwd=served.alone, capture_output=True, text=True)
    assert re.fullmatch(r"The checker couldn't be fetched from \S+ \(HTTP Error 404.*instructor.*\n", bare.stderr)


@pytest.mark.parametrize(
    ("typed", "files", "colab"),
    [
        ("https://github.com/org/ml", "org/ml/HEAD/", "org/ml/blob/HEAD/"),
        (" https://GitHub.com/org/ml.git/ ", "org/ml/HEAD/", "org/ml/blob/HEAD/"),
        ("https://github.com/org/ml/tree/main/week 2#readme", "org/ml/main/week%202/", "org/ml/blob/main/week%202/"),
        ("https://raw.githubusercontent.com/org/ml/refs/heads/main/", "org/ml/main/", "org/ml/blob/main/"),
    ],
)
def test_an_address_on_github_gives_its_plain_files_and_colab(typed, files, colab):
    hosts = ("https://raw.githubusercontent.com/", "https://colab.research.google.com/github/")
    assert Address.read(typed) == Address(hosts[0] + files, hosts[1] + colab)


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "example.org/ml",
        "file:///etc",
        "https://",
        'https://a"b/',
        "https://me:pw@example.org",
        "https://example.org/?id=3",
        "http://a:b/",
    ],
)
def test_an_address_that_cannot_serve_is_refused(typed):
    with pytest.raises(GraderError, match="--url takes"):
        Address.read(typed)


@pytest.mark.slow
def test_an_address_stays_text_and_the_readme_links_to_colab_where_it_can(course, tmp_path):
    assert Address.read('https://example.org/a"); $x\\(') == Address("https://example.org/a%22%29%3B%20%24x%5C%28/")
    for address, has_link in (("https://github.com/org/ml/tree/main", True), ("https://example.org/ml", False)):
        grader("release", tmp_path, "--url", address, cwd=course)
        readme = (tmp_path / "README.md").read_text()
        assert ("github/org/ml/blob/main/exercises/quiz.ipynb" in readme) == has_link
        assert "--no-deps" not in readme


_RUN_ALONE = """
import json, sys
from nbclient import NotebookClient
import nbformat
notebook = nbformat.read(sys.argv[1], 4)
NotebookClient(notebook, kernel_name="python3").execute()
outputs = [each for cell in notebook.cells for each in cell.get("outputs", ())]
print(json.dumps([each["data"]["text/plain"] for each in outputs if "data" in each]))
"""


@pytest.mark.installs
def test_with_colabs_packages_every_lesson_sets_itself_up_and_changes_none(tmp_path, request):
    uv, python = [sys.executable, "-m", "uv"], tmp_path / "colab" / "bin" / "python"
    if sys.version_info >= (3, 13):
        pytest.skip("pandas 2.2.2 has no wheel for this Python")
    subprocess.run([*uv, "-q", "venv", "--seed", "--python", sys.executable, python.parents[1]], check=True)
    subprocess.run(
        [*uv, "-q", "pip", "install", "--compile-bytecode", "--python", python, *AS_ON_COLAB, "nbclient"], check=True
    )
    before = subprocess.check_output([python, "-m", "pip", "freeze"])
    served = request.getfixturevalue("served")
    grader("release", served.folder, "--url", served.url, cwd=ROOT)
    for name in course_at().paths:
        work = NotebookCode(name, stub=served.folder / "exercises" / f"{name}.ipynb").solved()
        path = (work.by("ada") if course_at().solutions[name].declared.variants else work).save(
            served.alone / name / "hw.ipynb"
        )
        environment = os.environ | {"PATH": f"{python.parent}:{os.defpath}"}
        shown = json.loads(subprocess.check_output([python, "-c", _RUN_ALONE, path], cwd=path.parent, env=environment))
        assert shown[0].startswith("Ready")
        assert re.match(r"(\d+) of \1 right", shown[-1]), shown[-1]
    assert subprocess.check_output([python, "-m", "pip", "freeze"]) == before
    added = [each.name.partition("-")[0] for each in (tmp_path / "home").glob(".cache/grader-kit/*/*.dist-info")]
    assert sorted(added) == ["grader_kit", "msgspec"]
    assert served.asked.count("/our%20course/vendor/grader-kit.zip") == 1
