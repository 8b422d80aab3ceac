"""Solutions and results that lie in a folder on Python's path are hidden, and the libraries there are not."""

import io
import os
import sys
import zipfile
from pathlib import Path

import pytest

from grader.execution.sandbox.copies_on_path import private_paths_in
from tests.support.notebooks import ACCURACY, NotebookCode, by_student, grader
from tests.support.platforms import lacking

SOLUTION = "### BEGIN SOLUTION\na = 1\n### END SOLUTION\n"


def zip_of(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, "")
    return buffer.getvalue()


PRIVATE = {
    "hw1.py": SOLUTION,
    "hw1.py~": SOLUTION,
    "__pycache__/hw1.cpython-311.pyc": "",
    "otter_style.py": "a = 1 # SOLUTION\r\n",
    "hw2.ipynb": "{}",
    "download.zip": zip_of("ada/hw.ipynb"),
    ".git/objects/pack": "",
    "last year/grader.toml": "",
    "last year/solutions/hw1.py": SOLUTION,
    "last year/data/held_out.csv": "",
    "old grades/gradebook.sqlite": "",
    "old grades/feedback/ada.html": "",
    "tools/answers/hw3.py": "from grader.author import ask\n",
    "installed_course/hw4.ipynb": "{}",
}
PUBLIC = {
    "helpers.py": "MARKER = '### BEGIN SOLUTION'\n",
    "__pycache__/helpers.cpython-311.pyc": "",
    "tools/__init__.py": "",
    "tools/tables/cities.csv": "",
    "tools/tables/archive.zip": zip_of("cities.csv"),
    "datasets/iris.csv": "",
    "installed_course/__init__.py": "",
    "installed_course-1.dist-info/RECORD": "installed_course/hw4.ipynb,,\n",
    "installed_course-1.dist-info/direct_url.json": "{}",
    "installed_course-1.dist-info/INSTALLER": "pip\n",
    "from_an_index/tutorial.ipynb": "{}",
    "from_an_index-1.dist-info/RECORD": "from_an_index/tutorial.ipynb,,\n",
}


@pytest.fixture
def library(tmp_path):
    for name, content in (PRIVATE | PUBLIC).items():
        (path := tmp_path / "library" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / "library"


def test_what_is_hidden(library):
    hidden = list(map(Path, private_paths_in(str(library), ())))
    assert {name for name in PRIVATE | PUBLIC if any(map((library / name).is_relative_to, hidden))} == set(PRIVATE)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="confinement is for Linux")
@pytest.mark.parametrize("lacks", ["no-landlock", "no-namespaces"])
def test_a_notebook_reads_only_the_libraries_on_pythonpath(library, tmp_path, runner, lacks):
    if not {"namespaces", "landlock"} <= set(runner.fork_server().layers):
        pytest.skip("needs both main layers")
    # The output folder lies on the path too, and is made only after the sandbox is set up.
    files = {name: str(library / name) for name in [*PRIVATE, *PUBLIC, "grades/gradebook.sqlite"]}
    code = f"""
        import helpers
        def can_read(path):
            try:
                with open(path, "rb") as file:
                    return __import__("stat").S_ISREG(__import__("os").fstat(file.fileno()).st_mode)
            except OSError:
                return False
        assert [name for name, path in {files}.items() if can_read(path)] == {list(PUBLIC)}
        n_correct = 271
    """
    NotebookCode(ACCURACY).answer(n_correct=code).save(tmp_path / "ada.ipynb")
    environment = os.environ | {"PYTHONPATH": str(library)}
    grader("grade", "ada.ipynb", "--out", library / "grades", cwd=tmp_path, env=environment, under=lacking(lacks))
    assert by_student(library / "grades")["ada"]["score"] == 1
