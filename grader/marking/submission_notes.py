"""Writes the notes on a submission as a whole, which stand above its marks in the feedback."""

from collections.abc import Sequence

from grader.common.results import Mark
from grader.common.run_protocol import CallStep, CellStep, Run
from grader.common.wording import EDITED_SINCE, code
from grader.marking.keys import Key
from grader.marking.missing_answers import describe_failure

_REMARKS = {
    "install": "A command that installs packages was skipped: nothing is installed during grading.",
    "drive": "`drive.mount` was skipped: Google Drive isn't there during grading.",
    "upload": "`files.upload()` was given the exercise's own files.",
    "folder": "A folder that the notebook uses isn't there during grading, so the exercise's own was used.",
    "output": "Some output was too long and has been cut. That changes no mark.",
}
_SNAGS = {  # By what the feedback says.
    **dict.fromkeys(("`FileNotFoundError", "`PermissionError", "`NotADirectoryError"), "a path"),
    "`URLError": "a download",
    "`ModuleNotFoundError": "a missing package",
    " time limit": "a time limit",
    EDITED_SINCE: "an edit of the exercise after its stub was handed out",
}
_MOST_FAILURES = 5
UNQUOTED_ID = "Your id needs quotes round it, in the line that sets `student_id`. That has cost you nothing."
WITHOUT_ID = (
    "`student_id` isn't filled in, so the notebook worked on the original data and not on your own. It was marked on"
    " those."
)


def notes_on(key: Key, run: Run, marks: Sequence[Mark]) -> list[str]:
    """Returns notes on an empty notebook, on what grading skipped or replaced, and on the cells that failed."""
    notes = []
    if all(mark.verdict == "unanswered" for mark in marks):
        notes.append(
            "No question is answered, so this looks like an unsaved copy. Was the notebook saved before it was"
            " handed in?"
        )
    notes += [note for topic, note in _REMARKS.items() if topic in run.remarks]
    notes += [
        f"Cell {index + 1} reads {code(name)} from a path or address that grading can't reach, so the exercise's copy "
        "was used."
        for name, index in sorted(run.substituted_files.items())[:_MOST_FAILURES]
    ]
    # A limit that was hit matters more than an ordinary error.
    failed = sorted(
        ((step, failure) for step, failure in run.failures.items() if isinstance(step, CellStep | CallStep)),
        key=lambda each: each[1].stop == "error",
    )
    for step, failure in failed[:_MOST_FAILURES]:
        subject = f"Cell {step.index + 1}" if isinstance(step, CellStep) else f"Calling `{step.name}`"
        notes.append(describe_failure(subject, failure, key.limits))
    if len(failed) > _MOST_FAILURES:
        notes.append(f"{len(failed) - _MOST_FAILURES} more cells failed; the notebook below shows each.")
    return notes


def snags_in(marks: Sequence[Mark]) -> tuple[str, ...]:
    """Returns the causes of lost marks that the instructor could mend for the whole class, such as a missing
    package.
    """
    lost = [mark for mark in marks if mark.score != mark.max_score and not mark.by_person]
    causes = (cause for mark in lost for sign, cause in _SNAGS.items() if sign in mark.feedback)
    return tuple(dict.fromkeys(causes))
