"""Grades a class whose marks were given beforehand, and says how near the grader comes to them.

`--corpus` is a course with one exercise and an `answers.json`. That has, by student and question, the `cells` of the
answer, the `points` that it deserves, and perhaps its `fault`.
"""

import json
import re
import shutil
import time

from tests.support.notebooks import NotebookCode, grader, results_in


def homework(folder, options):
    """Prints the figures. `--out` gets each mark that isn't plainly right, with its code and feedback, to be read."""
    course = shutil.copytree(options.corpus, folder / "course")
    (course / "grader.toml").write_text("slip_credit = 0.5")
    if not (course / "exercises").is_dir():
        grader("build", cwd=course)
    (stub,) = (course / "exercises").glob("*.ipynb")
    students = json.loads((course / "answers.json").read_bytes())["students"]
    students = {name: answers for name, answers in students.items() if name in (options.only or students)}
    for name, answers in students.items():
        _filled_in(NotebookCode(stub.stem, course), answers).save(folder / "class" / name / stub.name)
        NotebookCode(stub.stem, course).solved().insert(f"# {name}").save(folder / "right" / name / stub.name)
    seconds = _seconds_to_grade(course, folder / "class")
    marks = [
        (result["student"], mark, students[result["student"]][mark["id"]])
        for result in results_in(folder / "class grades")
        for mark in result["questions"]
        if mark["id"] in students[result["student"]]
    ]
    _print_figures([(mark, label["points"]) for _, mark, label in marks])
    if not options.alone:
        print(
            f"It took {seconds:.0f} s, {seconds / _seconds_to_grade(course, folder / 'right'):.1f} times a right class."
        )
    if options.out:
        options.out.write_text("".join(_described(*each) for each in marks), "utf-8")


def _filled_in(work, answers):
    """Puts each answer's cells in the place of the stub's cell for it."""
    for name, answer in answers.items():
        first, *rest = answer["cells"]
        asking = re.compile(rf"(?m)^((\w+, )*{name}(, \w+)* = (\.\.\.|plt)|def {name}\()")
        at = next(at for at, node in enumerate(work.nodes) if asking.search(work.blank.get(node["id"], "")))
        work.nodes[at]["source"] = first
        work.nodes[at + 1 : at + 1] = [
            work.nodes[at] | {"source": source, "id": f"{name}-{number}"} for number, source in enumerate(rest)
        ]
    return work


def _seconds_to_grade(course, submissions):
    start = time.perf_counter()
    said = grader("grade", submissions, "--course", course, "--out", f"{submissions} grades").said
    print(*(line for line in said.splitlines() if "search for a slip" in line), sep="\n", end="")
    return time.perf_counter() - start


def _print_figures(marks):
    right = [mark for mark, points in marks if points == mark["max_score"]]
    wrong = [mark for mark, points in marks if points < mark["max_score"]]
    print(f"Right answers with full marks: {sum(map(_is_full, right))} of {len(right)}.")
    print(f"Wrong answers with full marks: {sum(map(_is_full, wrong))} of {len(wrong)}.")
    print(f"Within a third of the points: {sum(_is_near(*each) for each in marks)} of {len(marks)}.")
    print(f"Left to a person: {sum(mark['score'] is None for mark, _ in marks)}.")


def _is_full(mark):
    return mark["score"] == mark["max_score"]


def _is_near(mark, points):
    return mark["score"] is not None and abs(mark["score"] - points) <= mark["max_score"] / 3 + 1e-9


def _described(student, mark, label):
    if _is_full(mark) and label["points"] == mark["max_score"]:
        return ""
    heading = f"{student} {mark['id']}: {mark['score']} of {mark['max_score']}, {mark['verdict']}"
    code = "\n".join(label["cells"])
    return (
        f"## {heading}; labelled {label['points']}{'' if _is_near(mark, label['points']) else ' (FAR)'}\n"
        f"{code}\nFAULT: {label.get('fault', '')}\nFEEDBACK: {mark['feedback']}\n\n"
    )
