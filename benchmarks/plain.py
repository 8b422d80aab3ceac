"""Imports plain exercises, and grades their solutions, their handouts and any classes that were labelled beforehand.

`--corpus` has a folder for each, with `handout.ipynb`, `solution.ipynb` and perhaps `answers.json`. That has, by
student and by the index of the handout's answer cell, the `cells` of the answer, its `label` and perhaps its `fault`.
"""

import ast
import json
import re
import shutil
import time
from collections import Counter, defaultdict

from grader.course.build.answer_key import make_bundle
from grader.course.build.builder import save
from grader.course.folder import Course
from grader.course.importing.plain.importer import import_plain
from grader.execution.runner import Runner
from grader.grading.submission_runner import SubmissionRunner
from grader.notebooks.cell_results import bindings_in, with_answers_named
from grader.notebooks.reading import read_notebook
from tests.support.notebooks import grader, results_in


def plain(folder, options):
    """Prints the figures. `--out` gets each mark that isn't labelled right and marked so, to be read."""
    totals, described = Counter(), []
    for source in (each for each in sorted(options.corpus.iterdir()) if (each / "handout.ipynb").exists()):
        if source.name in (options.only or [source.name]):
            counts = _measure(source, folder / source.name, described, options.alone)
            print(source.name, ", ".join(f"{name} {count:.3g}" for name, count in counts.items()), flush=True)
            totals.update(counts)
    print(f"Prompts whose solution runs and that are marked automatically: {totals['automatic']} of {totals['runs']}.")
    print(f"Solutions that lose a mark, and handouts that earn one: {totals['misjudged']}.")
    if totals["answers"]:
        print(f"Of {totals['answers']} answers to those, {totals['agree']} agree with the label,", end=" ")
        print(f"{totals['person']} go to a person, and {totals['false full']} get full marks against it.")
    if totals["named s"]:
        print(f"The classes take {totals['plain s'] / totals['named s']:.2f} times as long as with named answers.")
    if options.out:
        options.out.write_text("".join(described), "utf-8")


def _measure(source, course, described, alone):
    imported = import_plain(source / "solution.ipynb", source / "handout.ipynb", course)
    assert not imported.built.problems, imported.built.problems
    save(Course.open(course), imported.built)
    by_task = defaultdict(list)
    for question in (each for each in imported.questions if not (each.is_prose or each.is_setup)):
        by_task[question.task].append(question)
    automatic = {task: [each.name for each in own] for task, own in by_task.items() if not own[0].is_manual}
    counts = Counter(runs=sum("stops with" not in own[0].doubt for own in by_task.values()), automatic=len(automatic))
    handout = json.loads((source / "handout.ipynb").read_bytes())
    students = json.loads(file.read_bytes())["students"] if (file := source / "answers.json").exists() else {}
    for name, answers in students.items():
        _write(course / "class" / name, _filled_in(handout, answers))
    for name in ("solution", "handout"):
        _write(course / "class" / name, json.loads((source / f"{name}.ipynb").read_bytes()), imported.built.name)
    counts["plain s"] = _seconds_to_grade(course)
    marks = {each["student"]: {mark["id"]: mark for mark in each["questions"]} for each in results_in(course / "out")}
    unmatched = {"score": None, "max_score": 1}  # For a solution that has too little of its handout's text.
    for names in automatic.values():
        own = (marks["solution"].get(name, unmatched) for name in names)
        counts["misjudged"] += sum(mark["score"] != mark["max_score"] for mark in own)
        counts["misjudged"] += sum(bool(marks["handout"][name]["score"]) for name in names)
    for student, answers in students.items():
        for task, names in automatic.items():
            answer = _joined([answers[at] for piece in task.pieces if (at := str(piece.number)) in answers])
            if answer["label"] != "setup":
                own = [marks[student][name] for name in names]
                counts.update(["answers", outcome := _outcome(own, answer["label"])])
                if (outcome, answer["label"]) != ("agree", "right"):
                    described.append(_described(f"{source.name} {student} {outcome}", answer, own))
    if students and not alone:
        counts["named s"] = _seconds_to_grade(_with_named_answers(course, imported.built.name))
    return counts


def _joined(answers):
    """Returns the answers in one task's cells as one, which is right only if they all are."""
    worst = min(answers, key=lambda each: ["wrong", "partial", "right", "setup"].index(each["label"]), default=None)
    return (worst or {"label": "setup"}) | {"cells": [cell for each in answers for cell in each["cells"]]}


def _outcome(marks, label):
    """A mark agrees if it is full just where the label is "right"."""
    if any(mark["score"] is None for mark in marks):
        return "person"
    is_full = all(mark["score"] == mark["max_score"] for mark in marks)
    return "agree" if is_full == (label == "right") else "false full" if is_full else "lost"


def _filled_in(handout, answers):
    cells = []
    for at, node in enumerate(handout["cells"]):
        sources = answers[str(at)]["cells"] if str(at) in answers else [node["source"]]
        cells += [node | {"source": source, "outputs": [], "execution_count": None} for source in sources]
    return handout | {"cells": cells}


def _write(folder, notebook, name="work"):
    folder.mkdir(parents=True)
    (folder / f"{name}.ipynb").write_text(json.dumps(notebook))


def _with_named_answers(plain_course, name):
    """Returns a copy of the course that asks for named answers, with a class that names those that grading found."""
    course = Course.open(plain_course)
    named = plain_course.with_name(f"{plain_course.name} named")
    shutil.copytree(plain_course, named, ignore=shutil.ignore_patterns("out"))
    with Runner(modules=course.modules) as runner:
        bundle = make_bundle(course, course.read(name), runner)
        specs = tuple(each.answer_spec() for each in bundle.key.questions if each.HAS_VARIABLE)
        for path in (named / "class").glob("*/*.ipynb"):
            submission = SubmissionRunner(runner, bundle, read_notebook(path.read_bytes()).cells, {})
            submission.first_run(specs)
            nodes = [
                {"cell_type": cell.kind, "source": _named(cell.source), "metadata": {}} for cell in submission.cells
            ]
            path.write_text(json.dumps({"cells": nodes, "metadata": {"grader": {"exercise": name}}, "nbformat": 4}))
    solution = named / "solutions" / f"{name}.ipynb"
    solution.write_text(re.sub(r', (unnamed=True|stored_in=\\"\w+\\")', "", solution.read_text("utf-8")), "utf-8")
    return named


def _named(source):
    statements = with_answers_named(source) if bindings_in(source) else []
    return "\n".join(map(ast.unparse, statements)).replace("__grader_reporter__.", "") or source


def _seconds_to_grade(course):
    start = time.perf_counter()
    grader("grade", "class", "--out", "out", cwd=course)
    return time.perf_counter() - start


def _described(heading, answer, marks):
    said = "\n".join(f"{mark['id']} {mark['score']} {mark['verdict']}: {mark['feedback']}" for mark in marks)
    code = "\n# Next cell\n".join(answer["cells"])
    return f"## {heading}; labelled {answer['label']}. {answer.get('fault', '')}\n{code}\n{said}\n\n"
