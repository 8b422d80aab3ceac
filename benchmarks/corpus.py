"""Other people's assignments: the marks against the peers', and the time against theirs.

A corpus is a folder with assignments/NAME/{source, submissions/STUDENT, expected.json}.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.notebooks import by_student, grader, results_in

_ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def _assignments(options):
    found = sorted(each.parent for each in options.corpus.absolute().glob("assignments/*/expected.json"))
    return [
        (each, json.loads((each / "expected.json").read_bytes()))
        for each in found
        if not options.only or each.name in options.only
    ]


def _imported(folder, assignment, expected):
    course = folder / assignment.name / "course"
    return course, grader("import", assignment / "source" / expected["notebook"], "--course", course).said


def marks(folder, options):
    outside = tests = same = compared = 0
    for assignment, expected in _assignments(options):
        course, said = _imported(folder, assignment, expected)
        counts = re.search(r"kernel: (\d+) of (\d+)", said)
        outside, tests = outside + int(counts[1]), tests + int(counts[2])
        print(f"{assignment.name}: {counts[1]} of {counts[2]} tests run outside the kernel")
        grader("grade", assignment / "submissions", "--course", course, "--out", course / "grades")
        results = by_student(course / "grades")
        for student, scores in expected["scores"].items():
            ours = {each["id"]: each for each in results[student]["questions"]}
            for question, score in scores.items():
                passed = expected.get("passed", {}).get(student, {}).get(question)
                mark = ours[question]
                is_same = mark["score"] is not None and abs(mark["score"] - score) < 1e-4
                is_same &= passed in (None, mark["verdict"] == "correct")
                same, compared = same + is_same, compared + 1
                if not is_same:
                    print(f"  {student} {question}: {score} there, {mark['score']} here. {mark['feedback']}")
    print(f"{same} of {compared} marks are the peer's. {outside} of {tests} tests run outside the kernel.")


def against_peers(folder, options):
    """Each peer gets two processes, as the grader does. Its own set-up of the assignment isn't timed."""
    for assignment, expected in _assignments(options):
        course, _ = _imported(folder, assignment, expected)
        place, size = course.parent, options.size or 50
        originals = sorted((assignment / "submissions").iterdir())
        for number in range(size):
            shutil.copytree(originals[number % len(originals)], place / "class" / f"s{number}")
        environment = _ONE_THREAD | {"PATH": f"{options.peers.parent}{os.pathsep}{os.environ['PATH']}"}

        def peer(*command, cwd, environment=environment):
            done = subprocess.run(
                [options.peers, "-m", *command], cwd=cwd, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr[-2000:]

        prepare = _nbgrader if expected["format"] == "nbgrader" else _otter
        theirs, ours = prepare(place, assignment, expected["notebook"], peer), []
        for turn in range(3):
            if turn == 1:
                start = time.perf_counter()
                their_total = theirs()
                their_seconds = time.perf_counter() - start
            start = time.perf_counter()
            grader("grade", place / "class", "--course", course, "--out", place / f"grades{turn}", "--jobs", 2)
            ours.append(time.perf_counter() - start)
        total = sum(each["score"] for each in results_in(place / "grades0"))
        print(
            f"{assignment.name}, {size} submissions: {expected['format']} {their_seconds:.1f} s"
            f" for {their_total:g} points; here {', '.join(f'{each:.1f}' for each in ours)} s for {total:g}."
            f" {their_seconds / sorted(ours)[1]:.1f} times as fast, by the median."
        )


def _in_two(task, things):
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(task, things))


def _nbgrader(place, assignment, notebook, peer):
    halves = [place / "0", place / "1"]
    for number, half in enumerate(halves):
        shutil.copytree(assignment / "source", half / "source" / "a")
        for student in sorted((place / "class").iterdir())[number::2]:
            shutil.copytree(student, half / "submitted" / student.name / "a")
        settings = {
            "KernelManager": {"transport": "ipc", "ip": str(half / "kernel")},
            "Execute": {"kernel_name": "python3"},
            "ClearMarkScheme": {"enforce_metadata": False},
        }
        (half / "nbgrader_config.json").write_text(json.dumps(settings))
        peer("nbgrader", "update", "source", cwd=half)
        peer("nbgrader", "generate_assignment", "a", cwd=half)

    def run(half):
        for command in ("autograde", "generate_feedback"):
            peer("nbgrader", command, "a", cwd=half)
        return sqlite3.connect(half / "gradebook.db").execute("SELECT sum(auto_score) FROM grade").fetchone()[0]

    return lambda: sum(_in_two(run, halves))


def _otter(place, assignment, notebook, peer):
    """By `otter run`, which needs no Docker and is Otter's quickest way."""
    shutil.copytree(assignment / "source", place / "master")
    peer("otter", "assign", "--no-run-tests", "--no-pdfs", notebook, "dist", cwd=place / "master")
    (autograder,) = (place / "master" / "dist" / "autograder").glob("*.zip")

    def run(student):
        (out := place / "results" / student.name).mkdir(parents=True)
        peer("otter", "run", "-a", autograder, "-o", out, student / notebook, cwd=out)
        return sum(each.get("score", 0) for each in json.loads((out / "results.json").read_bytes())["tests"])

    return lambda: sum(_in_two(run, sorted((place / "class").iterdir())))
