"""What is worth saying about a submission as a whole."""

from collections.abc import Sequence

from grader.marking.missing import describe
from grader.model.protocol import Run
from grader.model.results import Mark
from grader.questions.keys import Key

_REMARKS = {
    "install": "A command that installs packages was skipped: nothing is installed during grading.",
    "drive": "`drive.mount` was skipped: Google Drive isn't there during grading.",
    "output": "Some output was too long and has been cut. That changes no mark.",
}
_MOST_FAILURES = 5


def notes_on(key: Key, run: Run, marks: Sequence[Mark]) -> list[str]:
    notes = []
    if all(each.verdict == "unanswered" for each in marks):
        notes.append(
            "No question is answered, so this looks like an unsaved copy. Was the notebook saved before it was"
            " handed in?"
        )
    notes += [words for topic, words in _REMARKS.items() if topic in run.remarks]
    # A limit that was hit matters more than an ordinary error.
    failed = sorted(
        ((step, failure) for step, failure in run.failures.items() if step != ""),
        key=lambda each: each[1].stop == "error",
    )
    for step, failure in failed[:_MOST_FAILURES]:
        notes.append(
            describe(f"Cell {step + 1}" if isinstance(step, int) else f"Calling `{step}`", failure, key.limits)
        )
    if len(failed) > _MOST_FAILURES:
        notes.append(f"{len(failed) - _MOST_FAILURES} more cells failed; the notebook below shows each.")
    return notes
