"""A Classroom 50 autograder. Its bundle is public, so it is a release and marks with the practice keys."""

import json
import os
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from grader.courses.distribution import boilerplate
from grader.execution.runner import Runner
from grader.intake.notebooks import Notebook
from grader.intake.recognise import recognise
from grader.intake.submissions import collect
from grader.model.results import Mark
from grader.paths import write_whole
from grader.pipeline.selfcheck import check_notebook, keys_in
from grader.questions.keys import Key
from grader.wording import as_html, clip

_MOST_IN_A_RELEASE = 125_000  # characters, on GitHub


def autograder_files(release: Mapping[str, bytes]) -> dict[str, bytes]:
    needed = {
        name: content
        for name, content in release.items()
        if name.startswith(("exercises/", "data/", "vendor/", "requirements"))
    }
    return needed | {"autograder.py": boilerplate("classroom50_autograder.txt")}


def check_repository(release: Path, checkout: Path, environment: Mapping[str, str]) -> dict[str, Any]:
    keys = keys_in([release])
    exercises = {name: [each.id for each in key.questions] for name, key in keys.items()}
    found = collect(
        [checkout], lambda notebook, file: recognise(notebook, file, exercises), skip=[release, checkout / "worked"]
    )
    marks: list[tuple[Key, Mark]] = []
    with Runner([checkout, release]) as runner:
        for name, key in keys.items():
            # The notebook in its released place, else the first by name.
            theirs = sorted(
                (each for each in found if each.exercise == name),
                key=lambda each: each.file != f"exercises/{name}.ipynb",
            )
            if theirs:
                result = check_notebook(checkout / theirs[0].file, Notebook(theirs[0].cells), key, runner, release)
                marks += [(key, mark) for mark in result.questions]
            else:
                cause = (
                    " ".join(note for each in found if name in each.file for note in each.notes)
                    or "The notebook is missing."
                )
                marks += [(key, Mark(each.id, "unanswered", 0, each.points, feedback=cause)) for each in key.questions]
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
        "score": sum(each["score"] for each in tests),
        "max-score": sum(each["max-score"] for each in tests),
        "tests": tests,
    }


def _tests(marks: list[tuple[Key, Mark]]) -> list[dict[str, Any]]:
    """Scores there are whole numbers, so they are in hundredths of a point. What the key can't mark is worth 0."""
    tests = []
    for key, mark in marks:
        scale = 100 if any(each.id == mark.id and each.can_be_judged for each in key.questions) else 0
        score, most = round(scale * (mark.score or 0)), round(scale * mark.max_score)
        passed = mark.verdict in ("correct", "to_review")
        tests.append(
            {
                "test-name": f"{key.exercise}: {mark.id}",
                "passed": passed,
                "score": score,
                "max-score": most,
                "message": mark.feedback,
            }
        )
    return tests


def release_body(checked: Mapping[str, Any]) -> str:
    """What the student is shown. Without it, the platform gives only names and scores."""

    def row(test: Mapping[str, Any]) -> str:
        score = f"{test['score']} / {test['max-score']}" if test["max-score"] else ""
        cells = ("✓" if test["passed"] else "✗", test["test-name"], score, clip(test["message"], room))
        on_one_line = (" ".join(each.split()) for each in cells)
        return f"<tr>{''.join(f'<td>{as_html(each)}</td>' for each in on_one_line)}</tr>"

    room = max(_MOST_IN_A_RELEASE // 6 // max(len(checked["tests"]), 1) - 100, 20)  # An escape has up to 6 characters.
    heading = f"### {checked['score']} / {checked['max-score']}, in hundredths of a point"
    # One HTML block with no blank line in it, so that nothing inside is read as Markdown.
    return "\n".join([heading, "", "<table>", *map(row, checked["tests"]), "</table>", ""])


if __name__ == "__main__":
    checked = check_repository(Path(sys.argv[1]).resolve(), Path.cwd(), os.environ)
    write_whole(Path("result.json"), json.dumps(checked, indent=1).encode())
    write_whole(Path("release-body.md"), release_body(checked).encode())
