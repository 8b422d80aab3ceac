"""Writes assignments as nbgrader's and Otter's users do, and submissions as their students do."""

import json
import re
import textwrap
import tomllib

import tomli_w

from grader.course.build.builder import build
from grader.course.folder import Course
from grader.course.importing.importer import import_all
from grader.grading.submission_grader import SubmissionGrader
from grader.notebooks.reading import read_notebook


def cell(source, kind="code", outputs=(), **roles):
    node = {"cell_type": kind, "metadata": {}, "source": textwrap.dedent(source).strip("\n")}
    if roles:
        flags = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
        node["metadata"]["nbgrader"] = flags | roles
    return node | ({"outputs": list(outputs), "execution_count": None} if kind == "code" else {})


def text(source, **roles):
    return cell(source, "markdown", **roles)


def raw(source):
    return cell(source, "raw")


def answer(name, source):
    source = textwrap.dedent(source).strip("\n")
    return cell(f"### BEGIN SOLUTION\n{source}\n### END SOLUTION", grade_id=f"{name}-answer", solution=True)


def graded(name, source, points=1, hidden=""):
    hidden = hidden and f"\n### BEGIN HIDDEN TESTS\n{textwrap.dedent(hidden).strip()}\n### END HIDDEN TESTS"
    return cell(textwrap.dedent(source).strip() + hidden, grade_id=name, grade=True, locked=True, points=points)


def shows(source, result):
    return cell(source, outputs=[{"output_type": "execute_result", "data": {"text/plain": [result]}, "metadata": {}}])


def question(name, solution, tests, settings="", prompt=None):
    blocks = [raw("# BEGIN SOLUTION"), *solution, raw("# END SOLUTION")]
    blocks += [raw("# BEGIN TESTS"), *tests, raw("# END TESTS")] if tests else []
    opening = raw(f"# BEGIN QUESTION\nname: {name}\n{settings}")
    return [opening, text(prompt or f"Now answer part {name}."), *blocks, raw("# END QUESTION")]


def as_bytes(cells, **metadata):
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}).encode()


def save(path, cells, files=None, **metadata):
    for name, content in {path.name: as_bytes(cells, **metadata), **(files or {})}.items():
        (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (path.parent / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def handed_in(cells, blank=False, **answers):
    """nbgrader's release, with the solution's answers or those that are given."""
    done = []
    for node in json.loads(json.dumps(cells)):
        roles = node["metadata"].get("nbgrader", {})
        source = re.sub(r"(?s)#+ ?BEGIN HIDDEN TESTS.*?END HIDDEN TESTS", "", node["source"])
        if roles.get("solution") and blank:
            source = (
                "# YOUR CODE HERE\nraise NotImplementedError()" if node["cell_type"] == "code" else "YOUR ANSWER HERE"
            )
        source = answers.get(
            roles.get("grade_id", "").removesuffix("-answer") if roles.get("solution") else None, source
        )
        done.append(node | {"source": re.sub(r".*(BEGIN|END) SOLUTION.*\n?", "", textwrap.dedent(source)).strip("\n")})
    return done


class Imported:
    """An assignment that has been imported and built, in this process."""

    def __init__(self, folder, runner, cells, files=None, **settings):
        self.cells = cells
        source = save(folder / "source" / "unit" / "hw.ipynb", cells, files)
        (self.imported,) = import_all([source], folder / "course")
        assert not self.imported.problem
        toml = folder / "course" / "solutions" / "hw.toml"
        toml.write_text(tomli_w.dumps(tomllib.loads(toml.read_text()) | settings))
        self.course = Course.open(folder / "course")
        (self.built,) = build(self.course, ["hw"], runner, 1)
        assert not self.built.problems
        self.course.stub_path("hw").parent.mkdir()
        self.course.stub_path("hw").write_bytes(self.built.stub)
        self.grader = SubmissionGrader(runner, self.built.bundle)
        self.questions = {each.id: each for each in self.built.bundle.key.questions}

    def grade(self, cells, own=None):
        return self.grader.grade(read_notebook(as_bytes(cells)).cells, own)

    def marks(self, cells, own=None):
        return {each.id: each for each in self.grade(cells, own).result.questions}

    def scores(self, cells, own=None):
        return {name: each.score for name, each in self.marks(cells, own).items()}
