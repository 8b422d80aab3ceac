"""What holds a grade back until a person has settled it."""

from grader.common.base import Record
from grader.gradebook.journal import Changes


class Remedy(Record, frozen=True):
    label: str
    changes: Changes
    for_all: str = ""  # Its label where it settles every doubt of the topic at once.


class Doubt(Record, frozen=True):
    topic: str
    words: str
    remedies: tuple[Remedy, ...]
    question: str = ""
    moves_marks: bool = True  # If not, the student's page needn't mention it.
