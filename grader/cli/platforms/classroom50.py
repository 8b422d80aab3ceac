"""An autograder for Classroom 50. Students can read its files, so it marks with the practice keys of a release."""

import json
import os
import sys
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from grader.cli.platforms.confinement import confined_runner, sandbox_mode
from grader.cli.platforms.deadline import graded_by, left_unmarked
from grader.cli.platforms.question_titles import question_title
from grader.cli.self_check import check_notebook, keys_in
from grader.common.paths import write_atomically
from grader.common.results import Mark, Result
from grader.common.wording import as_html, clip
from grader.course.packaging import boilerplate
from grader.execution.protections import SandboxMode
from grader.execution.runner import Runner
from grader.gradebook.intake.submissions import collect
from grader.gradebook.intake.which_exercise import recognise
from grader.marking.keys import Key
from grader.notebooks.reading import Notebook

_MOST_IN_A_RELEASE = 125_000  # characters, on GitHub
_SECONDS = 600  # The platform ends its job after 15 minutes, which include installing and publishing.


def autograder_files(release: Mapping[str, bytes]) -> dict[str, bytes]:
    """Returns the autograder's files: the parts of a release that marking needs, and the script that starts it."""
    needed = {
        name: content
        for name, content in release.items()
        if name.startswith(("exercises/", "data/", "vendor/", "requirements"))
    }
    return needed | {"autograder.py": boilerplate("classroom50_autograder.txt")}


def check_repository(
    release: Path, checkout: Path, environment: Mapping[str, str], sandbox: SandboxMode = "require"
) -> dict[str, Any]:
    """Marks the notebooks in a student's checkout, and returns the platform's result.json."""
    deadline = time.monotonic() + _SECONDS
    keys = keys_in([release])
    exercises = {name: [question.id for question in key.questions] for name, key in keys.items()}
    found = collect(
        [checkout], lambda notebook, file: recognise(notebook, file, exercises), skip=[release, checkout / "worked"]
    )
    results: dict[str, Result] = {}
    jobs: dict[str, Callable[[], Result]] = {}
    with confined_runner(Runner([checkout, release], sandbox), "autograder.py") as runner:
        for name, key in keys.items():
            # The notebook in its released place, else the first by name.
            candidates = sorted(
                (submission for submission in found if submission.exercise == name),
                key=lambda submission: submission.file != f"exercises/{name}.ipynb",
            )
            if candidates:
                notebook = Notebook(candidates[0].cells)
                jobs[name] = partial(check_notebook, checkout / candidates[0].file, notebook, key, runner, release)
            else:
                cause = " ".join(note for submission in found if name in submission.file for note in submission.notes)
                results[name] = _unanswered(key, cause or "The notebook is missing.")
        results |= graded_by(deadline, jobs)
    marks = [(key, mark) for name, key in keys.items() for mark in (results.get(name) or left_unmarked(key)).questions]
    tests = _tests(marks)
    return {
        "schema": "classroom50/result/v1",
        "classroom": environment["CLASSROOM"],
        "assignment": environment["ASSIGNMENT"],
        "assignment_type": environment.get("ASSIGNMENT_TYPE", "individual"),
        "owner": environment.get("OWNER") or environment["USERNAME"],
        "submission": environment["SUBMISSION_TAG"],
        "commit": environment["COMMIT_URL"],
        "release": environment["RELEASE_URL"],
        "review": environment.get("REVIEW_URL") or environment["COMMIT_URL"],
        "datetime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "score": sum(test["score"] for test in tests),
        "max-score": sum(test["max-score"] for test in tests),
        "tests": tests,
    }


def _unanswered(key: Key, cause: str) -> Result:
    """Returns the result of an exercise with no notebook: 0 for each question, with `cause` as its feedback."""
    marks = (
        Mark(question.id, "unanswered", 0, question.points, feedback=cause, extra_credit=question.is_extra)
        for question in key.questions
    )
    return Result(questions=tuple(marks))


def _tests(marks: list[tuple[Key, Mark]]) -> list[dict[str, Any]]:
    """Returns the platform's list of tests. Its scores are whole numbers, so ours are in hundredths of a point.

    The platform has no way to say that a score is open, and refuses one above its maximum. So a question that is
    undecided, or that the key can't mark, is 0 of 0, and extra credit adds to the maximum only what it earns.
    """
    tests = []
    for key, mark in marks:
        can_be_checked = any(question.id == mark.id and question.can_be_checked for question in key.questions)
        scale = 100 if can_be_checked and mark.score is not None else 0
        score = round(scale * (mark.score or 0))
        tests.append(
            {
                "test-name": question_title(key.exercise, mark, is_undecided=can_be_checked and mark.score is None),
                "passed": mark.verdict in ("correct", "carried", "to_review"),
                "score": score,
                "max-score": score if mark.extra_credit else round(scale * mark.max_score),
                "message": mark.feedback,
            }
        )
    return tests


def release_body(checked: Mapping[str, Any]) -> str:
    """Returns the feedback that the student is shown. Without it, the platform gives only names and scores."""

    def row(test: Mapping[str, Any]) -> str:
        score = f"{test['score']} / {test['max-score']}" if test["max-score"] else ""
        cells = ("✓" if test["passed"] else "✗", test["test-name"], score, clip(test["message"], longest_message))
        on_one_line = (" ".join(cell.split()) for cell in cells)
        return f"<tr>{''.join(f'<td>{as_html(each)}</td>' for each in on_one_line)}</tr>"

    # GitHub limits the whole text, and escaping can turn one character into six.
    longest_message = max(_MOST_IN_A_RELEASE // 6 // max(len(checked["tests"]), 1) - 100, 20)
    heading = f"### {checked['score']} / {checked['max-score']}, in hundredths of a point"
    # One HTML block with no blank line in it, so that nothing inside is read as Markdown.
    return "\n".join([heading, "", "<table>", *map(row, checked["tests"]), "</table>", ""])


if __name__ == "__main__":
    checked = check_repository(Path(sys.argv[1]).resolve(), Path.cwd(), os.environ, sandbox_mode(sys.argv))
    write_atomically(Path("result.json"), json.dumps(checked, indent=1).encode())
    write_atomically(Path("release-body.md"), release_body(checked).encode())
