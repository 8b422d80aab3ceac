"""Makes submissions as students do: by editing the committed stubs."""

import base64
import json
import re
import signal
import sqlite3
import subprocess
import sys
import textwrap
import time
import zipfile
import zlib
from contextlib import closing
from functools import cache
from pathlib import Path

import nbformat
import psutil
from nbclient import NotebookClient

from grader.common.base import digest
from grader.common.paths import files_under
from grader.course.build.answer_key import make_bundle
from grader.course.build.builder import build, save
from grader.course.build.stub import as_file, notebook_cells
from grader.course.folder import Course
from grader.marking.written_answers import PLACEHOLDER
from grader.notebooks.layout import ENCODED_KEY
from grader.notebooks.reading import read_notebook
from grader.student import practice_key

ROOT = Path(__file__).resolve().parents[2]
ACCURACY, ERRORS, PRECISION = "01_accuracy", "02_regression_errors", "03_precision_recall"
SPLIT, OVERFITTING, FOLDS = "04_train_test_split", "05_overfitting", "06_cross_validation"
SELECTION, MULTICLASS = "07_model_selection", "08_multiclass"
THRESHOLDS = "09_thresholds"


@cache
def course_at(root=ROOT):
    return Course.open(root)


class NotebookCode:
    """A stub being filled in. Each method changes it and returns it."""

    def __init__(self, exercise, root=ROOT, stub=None):
        self.exercise = exercise
        self.root = root
        self.json = json.loads((stub or root / "exercises" / f"{exercise}.ipynb").read_bytes())
        self.nodes = self.json["cells"]
        for node in self.nodes:
            node["source"] = "".join(node["source"])
        self.blank = {node["id"]: node["source"] for node in self.nodes}

    def solved(self):
        solution_code = notebook_cells(course_at(self.root).solutions[self.exercise], solved=True)
        for node, cell in zip(self.nodes, solution_code, strict=True):
            if "grader-key" not in node["source"]:
                node["source"] = cell.source
        return self

    def answer(self, **answers):
        """Replaces the whole cell in which the stub asks for each name."""
        for name, code in answers.items():
            asks = re.compile(
                rf"^({name}(, \w+)? = (\.\.\.|plt)|def {name}\()|Your answer\*\* \(`{name}`", re.MULTILINE
            )
            (node,) = [each for each in self.nodes if asks.search(self.blank.get(each.get("id"), ""))]
            code = textwrap.dedent(code).strip()
            node["source"] = code if node["cell_type"] == "code" else self.blank[node["id"]].replace(PLACEHOLDER, code)
        return self

    def by(self, student_id):
        return self.edit('student_id = ""', f"student_id = {student_id!r}")

    def find(self, text):
        """The first code cell that holds it, or else the first text cell."""
        return min((node["cell_type"] != "code", at) for at, node in enumerate(self.nodes) if text in node["source"])[1]

    def insert(self, code, after=None, kind="code"):
        node = {
            "cell_type": kind,
            "id": f"own-{len(self.nodes)}",
            "metadata": {},
            "source": textwrap.dedent(code).strip(),
        }
        node |= {"outputs": [], "execution_count": None} if kind == "code" else {}
        self.nodes.insert(len(self.nodes) if after is None else self.find(after) + 1, node)
        return self

    def edit(self, old, new):
        node = self.nodes[self.find(old)]
        node["source"] = node["source"].replace(old, new)
        return self

    def as_run(self, *first, errors=None):
        """Saves the counts of a run from the top, but for the cells with these texts, which ran right after set-up.

        `errors` has the name of the error that a cell showed, by a text in it.
        """
        code = [node for node in self.nodes if node["cell_type"] == "code"]
        early = [self.nodes[self.find(text)] for text in first]
        for count, node in enumerate([code[0], *early, *(each for each in code[1:] if each not in early)], 1):
            node["execution_count"] = count
        for text, name in (errors or {}).items():
            self.nodes[self.find(text)]["outputs"] = [{"output_type": "error", "ename": name}]
        return self

    def cells(self):
        return list(read_notebook(self.bytes()).cells)

    def bytes(self):
        nodes = [node | {"source": node["source"].splitlines(keepends=True)} for node in self.nodes]
        return (json.dumps(self.json | {"cells": nodes}, indent=1, ensure_ascii=False) + "\n").encode()

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.bytes())
        return path


def grader(*arguments, status=0, under=(), **options):
    """Runs the real command. No call of it may end in a traceback."""
    done = subprocess.run(
        [*under, sys.executable, "-m", "grader", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        **options,
    )
    done.said = done.stdout + done.stderr
    assert "Traceback" not in done.said, done.said
    assert done.returncode == status, done.said
    return done


def started(*arguments, cwd, **options):
    command = [sys.executable, "-m", "grader", *map(str, arguments)]
    return psutil.Popen(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def heed_signals():
    """As in a terminal: a suite in the background or under `nohup` ignores these, and its children inherit that."""
    for each in (signal.SIGINT, signal.SIGHUP):
        signal.signal(each, signal.SIG_DFL)


def saved(out):
    try:
        with closing(sqlite3.connect(f"file:{out / 'gradebook.sqlite'}?mode=ro", uri=True)) as database:
            assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            return database.execute("SELECT count(result) FROM submissions").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def results_in(out):
    return json.loads((out / "results.json").read_bytes())["submissions"]


def by_student(out):
    return {each["student"]: each for each in results_in(out) if each["status"] != "missing"}


def write_course(root, settings="", **solutions):
    """Each solution is a percent script, and gets the author's imports."""
    (root / "solutions").mkdir(parents=True, exist_ok=True)
    (root / "data").mkdir(exist_ok=True)
    (root / "grader.toml").write_text(settings)
    imports = "# %%\nfrom grader import data_file\nfrom grader.author import Mistake, ask, exercise, redraw\n"
    for name, text in solutions.items():
        (root / "solutions" / f"{name}.py").write_text(imports + textwrap.dedent(text), encoding="utf-8")
    return root


def marks_of(result):
    return {mark.id: mark for mark in result.questions}


def not_correct(result):
    """Each question that isn't simply right or waiting for a person: its mistake, or else its verdict."""
    return {
        mark.id: mark.mistake or mark.verdict
        for mark in result.questions
        if mark.verdict not in ("correct", "to_review")
    }


_BUNDLES = {}  # By exercise and the digest of its course's sources.


def _sources_digest(root):
    names = [name for name in files_under(root) if name.startswith(("solutions/", "data/", "grader.toml"))]
    return digest({name: (root / name).read_bytes() for name in names if not name.startswith("data/variants/")})


def bundle_of(exercise, root, runner):
    """The exercise's bundle. It is made once for all courses with the same sources, or kept from their build."""
    key = exercise, root if root == ROOT else _sources_digest(root)
    if key not in _BUNDLES:
        course = Course.open(root)
        _BUNDLES[key] = make_bundle(course, course.read(exercise), runner)
    return _BUNDLES[key]


def quick_course(root, runner, settings="", **solutions):
    """Writes a course with stubs that are good for `NotebookCode` and grading. It runs far less than `built_course`.

    Nothing is validated, and the practice keys lack generated mistakes and variants. Returns `root`.
    """
    course = Course.open(write_course(root, settings, **solutions))
    (root / "exercises").mkdir(exist_ok=True)
    for name in solutions:
        bundle = bundle_of(name, root, runner)
        key = practice_key.encode(practice_key.practice_key(bundle.key))
        stub = as_file(course.read(name), key=key, install="", edition=bundle.key.edition, files=bundle.handed_out)
        course.stub_path(name).write_bytes(stub)
    return root


def built_course(root, runner, settings="", **solutions):
    """Writes a course and its stubs as `grader build` does, in this process. Returns the build's warnings."""
    course = Course.open(write_course(root, settings, **solutions))
    warnings = []
    for built in build(course, list(solutions), runner, 1):
        assert not built.problems, built.problems
        save(course, built)
        _BUNDLES[built.name, _sources_digest(root)] = built.bundle
        warnings += built.warnings
    return warnings


def everything_in(folder):
    """Each file's bytes, with archives unpacked and keys decoded."""
    for path in (each for each in folder.rglob("*") if each.is_file()):
        yield (content := path.read_bytes())
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                assert not [name for name in archive.namelist() if "/kit/" in name]
                yield from map(archive.read, archive.namelist())
        for key in ENCODED_KEY.finditer(content.decode(errors="replace")) if path.suffix == ".ipynb" else ():
            yield zlib.decompress(base64.urlsafe_b64decode(key[2]))
            yield repr(practice_key.decode(key[0])).encode()


def chained(size):
    """A solution in which each question follows the one before."""
    step = "# %%\n### BEGIN SOLUTION\nq{0} = q{1} + 2\n### END SOLUTION\nask('q{0}', follows={2})\n"
    return "# %%\nq0 = 100\n" + "".join(
        step.format(n, n - 1, [f"q{n - 1}"] if n > 1 else []) for n in range(1, size + 1)
    )


def line_of(mark, work):
    """The text of the line that its feedback points at."""
    return work.nodes[mark.where.cell - 1]["source"].split("\n")[mark.where.line - 1].strip() if mark.where else ""


def shown_in_jupyter(work, folder, allow_errors=False):
    """What each cell displays in an ordinary kernel, by the cell's text."""
    notebook = nbformat.reads(work.bytes().decode(), 4)
    NotebookClient(notebook, allow_errors=allow_errors, resources={"metadata": {"path": folder}}).execute()
    return {cell.source: [each.get("data") for each in cell.outputs] for cell in notebook.cells if "outputs" in cell}
