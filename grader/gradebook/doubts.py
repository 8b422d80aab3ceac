"""A doubt is something that holds a grade back from export until a person has settled it."""

from grader.common.base import Record
from grader.gradebook.journal import Changes


class Remedy(Record, frozen=True):
    """One way to settle a doubt: the label of its button, and what that writes to the journal."""

    label: str
    changes: Changes
    for_all: str = ""  # Its label where it settles every doubt of the topic at once.


class Doubt(Record, frozen=True):
    """One doubt. Those with the same `topic` are listed together in review."""

    topic: str
    message: str
    remedies: tuple[Remedy, ...]
    question: str = ""
    moves_marks: bool = True  # If not, the student's page needn't mention it.
