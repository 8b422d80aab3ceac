"""Records every mark and message on a corpus, so that two versions of the grader can be compared.

It uses only the command line, so the same file works before and after a redesign.
"""

import json
import random
import shutil
import warnings

from benchmarks.feedback import as_exercise
from tests.support.notebooks import ROOT, NotebookCode, grader, results_in, write_course

_PROGRAMS_PER_TASK = 30


def record(folder, options):
    """Writes the marks to `--out`, and prints those that differ from the file that `--against` names."""
    warnings.simplefilter("ignore", SyntaxWarning)
    parts = {"sample": _sample_class, "analysis": _analysis, "assignments": _assignments, "programs": _programs}
    marks = {}
    for part in options.only or parts:
        for name, course, submissions in parts[part](folder, options):
            out = folder / "grades" / part / name
            grader("grade", submissions, "--course", course, "--out", out)
            marks |= _marks_in(out, f"{part}/{name}")
    if options.out:
        options.out.write_text(json.dumps(marks, indent=1))
    if options.against:
        before = json.loads(options.against.read_bytes())
        _print_differences(
            {key: each for key, each in before.items() if key.split("/")[0] in (options.only or parts)}, marks
        )


def _marks_in(out, prefix):
    marks = {}
    for result in results_in(out):
        name = f"{prefix}/{result['student']}/{result['exercise']}"
        marks[name] = {"status": result["status"], "score": result["score"], "notes": result.get("notes")}
        marks |= {f"{name}/{each['id']}": each for each in result["questions"]}
    return marks


def _print_differences(before, after):
    changed = sorted(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))
    for key in changed:
        old, new = before.get(key, {}), after.get(key, {})
        print(key)
        for field in sorted(each for each in old.keys() | new.keys() if old.get(each) != new.get(each)):
            print(f"  {field}: {old.get(field)!r}\n    now: {new.get(field)!r}")
    scores = sum(before.get(key, {}).get("score") != after.get(key, {}).get("score") for key in changed)
    print(f"{len(changed)} of {len(after)} records differ, and {scores} of those in their score.")


def _sample_class(folder, options):
    yield "kit", ROOT, ROOT / "data" / "sample_class"


def _assignments(folder, options):
    for path in sorted(options.corpus.absolute().glob("assignments/*/expected.json")):
        name, notebook = path.parent.name, json.loads(path.read_bytes())["notebook"]
        grader("import", path.parent / "source" / notebook, "--course", folder / name)
        yield name, folder / name, path.parent / "submissions"


def _analysis(folder, options):
    course = shutil.copytree(options.corpus / "analysis", folder / "analysis")
    grader("build", cwd=course)
    (stub,) = (course / "exercises").glob("*.ipynb")
    for student, answers in json.loads((course / "answers.json").read_bytes())["students"].items():
        work = NotebookCode(stub.stem, course).answer(
            **{name: "\n".join(each["cells"]) for name, each in answers.items()}
        )
        work.save(folder / "analysis class" / student / stub.name)
    yield stub.stem, course, folder / "analysis class"


def _programs(folder, options):
    for name, task in json.loads((options.corpus / "programs.json").read_bytes())["questions"].items():
        course = write_course(folder / name, "[limits]\ncell_seconds = 2", quiz=as_exercise(task, options.tests))
        grader("build", cwd=course)
        size, chance = options.size or _PROGRAMS_PER_TASK, random.Random(0)
        for label in ("correct", "wrong"):
            for program in chance.sample(task[label], min(size, len(task[label]))):
                work = NotebookCode("quiz", course)
                work.nodes[work.find("Your code here")]["source"] = program["source"]
                work.save(course / "class" / program["id"] / "quiz.ipynb")
        yield name, course, course / "class"
