"""What is worth saying about a submission as a whole."""

from collections.abc import Collection, Sequence

from grader.marking.missing import describe
from grader.model.protocol import Run
from grader.model.results import Mark
from grader.questions.keys import Key
from grader.wording import code

_REMARKS = {
    "install": "A command that installs packages was skipped: nothing is installed during grading.",
    "drive": "`drive.mount` was skipped: Google Drive isn't there during grading.",
    "upload": "`files.upload()` was given the exercise's own files.",
    "folder": "A folder that the notebook uses isn't there during grading, so the exercise's own was used.",
    "output": "Some output was too long and has been cut. That changes no mark.",
}
_SNAGS = {
    **dict.fromkeys(("FileNotFoundError", "PermissionError", "NotADirectoryError"), "a path"),
    "URLError": "a download",
    "ModuleNotFoundError": "a missing package",
    **dict.fromkeys(("time", "notebook-time"), "a time limit"),
}
_MOST_FAILURES = 5
UNQUOTED_ID = "Your id needs quotes round it, in the line that sets `student_id`. That has cost you nothing."
WITHOUT_ID = (
    "`student_id` isn't filled in, so the notebook worked on the original data and not on your own. It was marked on"
    " those."
)


def notes_on(key: Key, run: Run, marks: Sequence[Mark]) -> list[str]:
    notes = []
    if all(each.verdict == "unanswered" for each in marks):
        notes.append(
            "No question is answered, so this looks like an unsaved copy. Was the notebook saved before it was"
            " handed in?"
        )
    notes += [words for topic, words in _REMARKS.items() if topic in run.remarks]
    notes += [
        f"Cell {index + 1} reads {code(name)} from a path on your own computer; the exercise's copy was used instead."
        for name, index in sorted(run.found.items())[:_MOST_FAILURES]
    ]
    # A limit that was hit matters more than an ordinary error.
    failed = sorted(
        ((step, failure) for step, failure in run.failures.items() if step != "" and not isinstance(step, tuple)),
        key=lambda each: each[1].stop == "error",
    )
    for step, failure in failed[:_MOST_FAILURES]:
        notes.append(
            describe(f"Cell {step + 1}" if isinstance(step, int) else f"Calling `{step}`", failure, key.limits)
        )
    if len(failed) > _MOST_FAILURES:
        notes.append(f"{len(failed) - _MOST_FAILURES} more cells failed; the notebook below shows each.")
    return notes


def snags_in(run: Run, marks: Sequence[Mark], expected: Collection[str]) -> tuple[str, ...]:
    """What the instructor may want to forgive. `expected` are the errors that the solution's own cells raise."""
    if all(each.score in (None, each.max_score) or each.by_person or each.verdict == "unanswered" for each in marks):
        return ()
    errors = [each.error if each.stop == "error" else each.stop for each in run.failures.values()]
    errors += [name for each in marks for name in _SNAGS if f"raised `{name}" in each.feedback]
    return tuple(dict.fromkeys(_SNAGS[each] for each in errors if each in _SNAGS and each not in expected))
