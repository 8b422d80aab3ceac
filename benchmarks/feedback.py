"""How often feedback finds the slip: in real programs, and in a labelled class on the kit."""

import ast
import json
import random
import re
import shutil
import time
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from grader.common.base import Cell
from grader.course.build.answer_key import make_bundle
from grader.execution.runner import Runner
from grader.grading.submission_grader import SubmissionGrader
from tests.support.mutants import planted
from tests.support.notebooks import ROOT, NotebookCode, built_course, course_at

_FULL = ("correct", "carried")


def programs(folder, options):
    """Each task is asked with `cases=`, or with `--tests` as tests. `--size` samples so many of each sort."""
    warnings.simplefilter("ignore", SyntaxWarning)
    totals, told = Counter(), []
    for name, task in json.loads((options.corpus / "programs.json").read_bytes())["questions"].items():
        if options.only and name not in options.only:
            continue
        with Runner() as runner:
            root = folder / name
            built_course(root, runner, "[limits]\ncell_seconds = 2", quiz=as_exercise(task, options.tests))
            counts = _graded_programs(root, runner, task, options.size, told)
        print(name, _in_words(counts), flush=True)
        totals += counts
    print("In all:", _in_words(totals))
    if options.out:
        options.out.write_text(json.dumps(told, indent=1))


def as_exercise(task, as_tests):
    names, asks = {}, []
    exec(task["given"] + "\n" + task["reference"], names)
    for function in (each.name for each in ast.parse(task["reference"]).body):
        calls = [each for each in task["calls"] if each.startswith(function + "(")]
        cases = ", ".join(f"({each[len(function) + 1 : -1]},)" for each in calls)
        asserts = "".join(f"    assert {each} == {eval(each, names)!r}\n" for each in calls)
        test = f"@test({function!r})\ndef test_{function}():\n{asserts}"
        asks.append(test if as_tests else f"ask({function!r}, cases=[{cases}])")
    solution = f"### BEGIN SOLUTION\n{task['reference']}\n### END SOLUTION"
    return "\n# %%\n".join(["from grader.author import test", task["given"] or "pass", solution, *asks])


def _graded_programs(root, runner, task, size, told):
    submission_grader = SubmissionGrader(
        runner, make_bundle(course_at(root), course_at(root).solutions["quiz"], runner)
    )
    stub = NotebookCode("quiz", root).cells()
    place = next(at for at, each in enumerate(stub) if "Your code here" in each.source)
    chance, counts = random.Random(0), Counter()
    entries = [
        (label, each["id"], each["source"], None)
        for label in ("correct", "wrong")
        for each in chance.sample(task[label], min(size or len(task[label]), len(task[label])))
    ]
    mutants = [(name, planted(source, chance)) for label, name, source, _ in entries if label == "correct"]
    entries += [("planted", name, each.source, each.line) for name, each in mutants if each]

    def graded(entry):
        start = time.perf_counter()
        result = submission_grader.grade([*stub[:place], Cell("code", entry[2]), *stub[place + 1 :]]).result
        return [each for each in result.questions if each.verdict != "correct"], time.perf_counter() - start

    with ThreadPoolExecutor(2) as threads:
        for (label, name, source, line), (faults, seconds) in zip(entries, threads.map(graded, entries), strict=True):
            lines = {each.where.line for each in faults if each.where}
            if label != "planted" and bool(faults) != (label == "wrong"):
                counts["unlike"] += 1
                print(f"  {name} is labelled {label}. {' '.join(each.feedback for each in faults)}")
            elif faults or label == "correct":
                counts.update({label: 1, f"{label} seconds": seconds})
                counts[f"{label} line"] += line in lines if line else bool(lines)
                counts["accused"] += any(each.mistake == "hard-coded" for each in faults)
            if faults:
                said = [each.feedback for each in faults]
                told.append(
                    {"id": name, "label": label, "source": source, "planted": line, "lines": [*lines], "said": said}
                )
    return counts


def _in_words(counts):
    def seconds(label):
        return f"{counts[f'{label} seconds'] / max(counts[label], 1):.2f} s"

    return (
        f"{counts['unlike']} labels differ. A line for {_share(counts['wrong line'], counts['wrong'])} wrong programs,"
        f" and the very line for {_share(counts['planted line'], counts['planted'])} planted slips."
        f" {counts['accused']} called hard-coded. {seconds('correct')} for a right one, {seconds('wrong')} for a wrong."
    )


def _share(part, whole):
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"


def labelled(folder, options):
    """`--corpus` has subs/STUDENT/EXERCISE.ipynb, and labels-EXERCISE.json: by student and question, a `verdict`
    (right, carried, wrong or blank) and, for a wrong one, the `slip` and its `lines`.

    Whether a named slip is the real one takes a reader, so `--out` gets all that was said.
    """
    root = _without_mistakes(folder) if options.no_mistakes else ROOT
    counts, told = Counter(), []
    with Runner() as runner, ThreadPoolExecutor(2) as threads:
        for path in sorted(options.corpus.glob("labels-*.json")):
            name, labels = path.stem.removeprefix("labels-"), json.loads(path.read_bytes())
            if options.only and name[:2] not in options.only:
                continue
            submission_grader = SubmissionGrader(
                runner, make_bundle(course_at(root), course_at(root).solutions[name], runner)
            )
            notebooks = [_handed_in(name, options.corpus / "subs" / each / f"{name}.ipynb") for each in labels]
            for student, cells, graded in zip(
                labels, notebooks, threads.map(submission_grader.grade, notebooks), strict=True
            ):
                for mark in (each for each in graded.result.questions if each.id in labels[student]):
                    label = labels[student][mark.id]
                    finding = _finding(label, mark, cells)
                    counts.update([label["verdict"], finding])
                    if finding != "agreed":
                        told.append(
                            {"who": f"{name[:2]} {student} {mark.id}", "finding": finding, "label": label}
                            | {"verdict": mark.verdict, "mistake": mark.mistake, "said": mark.feedback}
                            | {"line": _line_at(mark, cells), "hint": mark.hint}
                        )
    print(*(f"{name}: {count}" for name, count in sorted(counts.items())), sep="\n")
    if options.out:
        options.out.write_text(json.dumps(told, indent=1))


def _handed_in(name, path):
    """The writers saw no practice key, so the stub's own set-up cell is put back."""
    set_up = {node["id"]: node["source"] for node in NotebookCode(name).nodes if "grader-key" in node["source"]}
    nodes = NotebookCode(name, stub=path).nodes
    return [Cell(node["cell_type"], set_up.get(node["id"], node["source"])) for node in nodes]


def _line_at(mark, cells):
    return cells[mark.where.cell - 1].source.split("\n")[mark.where.line - 1].strip() if mark.where else ""


def _finding(label, mark, cells):
    if (label["verdict"] in ("right", "carried")) != (mark.verdict in _FULL):
        return "full marks for a wrong answer" if mark.verdict in _FULL else "marks lost by a right method"
    if label["verdict"] != "wrong":
        return "agreed"
    line, lines = _line_at(mark, cells), [one.strip() for each in label.get("lines", ()) for one in each.split("\n")]
    if line:
        return "located" if any(each and (each in line or line in each) for each in lines) else "another line"
    return "only named" if mark.mistake else "neither"


def _without_mistakes(folder):
    class Stripper(ast.NodeTransformer):
        def visit_Call(self, node):
            node.keywords = [each for each in node.keywords if each.arg != "mistakes"]
            return node

    shutil.copytree(ROOT / "data", folder / "data")
    (folder / "solutions").mkdir()
    for path in (ROOT / "solutions").glob("*.py"):
        parts = re.split(r"(?m)^(# %%.*\n)", path.read_text())
        parts = [
            ast.unparse(Stripper().visit(ast.parse(each))) + "\n" if "mistakes=" in each else each for each in parts
        ]
        (folder / "solutions" / path.name).write_text("".join(parts))
    return folder
