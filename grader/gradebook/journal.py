"""All that people have decided: marks, rubric items, which copy counts and whose it is. It is only ever added to."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

import msgspec

from grader.common.base import Record
from grader.common.results import Criterion
from grader.gradebook.intake.rosters import Person
from grader.gradebook.store import Gradebook, as_json, now


class Subject(NamedTuple):
    kind: str  # mark, item, choice, dropped or identity
    student: str = ""  # A sender's key.
    exercise: str = ""
    name: str = ""  # Of the question, the item or the row.


class Decision(Record, frozen=True, tag=True, omit_defaults=True):
    pass


class HandMark(Decision, frozen=True):
    score: float
    comment: str
    out_of: float | None  # None if version 1 had already lost its question.
    shown: str = ""  # A digest of the answer as it was shown, which is all that version 1 kept.
    digest: str = ""
    answer: str = ""
    submission: int = 0
    content: str = ""
    automatic: float | None = None  # The share of the points that the grader gave.
    items: dict[str, Criterion] = {}  # As they stood, by key.
    base: float | None = None  # The points to which the items are added. None where the score was typed.
    # A group's mark went to several equal answers at once. An exception singled this one out, by a change or a comment.
    scope: Literal["", "group", "exception"] = ""


class RubricItem(Decision, frozen=True):
    question: str
    criterion: Criterion
    out_of: float  # The question's points when it was written.
    source: Criterion | None = None  # What the solution said when that was last read.
    is_retired: bool = False


class Choice(Decision, frozen=True):
    among: tuple[str, ...]  # What had been handed in by then.


class Dropped(Decision, frozen=True):
    pass


class Identity(Decision, frozen=True):
    person: Person | None  # None for somebody who is not in the class.


Decided: TypeAlias = HandMark | RubricItem | Choice | Dropped | Identity | None
Changes: TypeAlias = Mapping[Subject, Decided]
_decode = msgspec.json.Decoder(Decided).decode


class Line(Record, frozen=True):
    id: int
    step: int  # The lines that were written together share one.
    marker: str
    at: str
    action: str
    subject: Subject
    value: Decided


class Conflict(Exception):
    """What a person saw is no longer so, and nothing was written."""


class Journal:
    def __init__(self, book: Gradebook) -> None:
        self.book = book
        self.last = 0
        self.history: dict[Subject, list[Line]] = {}
        self.steps: dict[int, list[Line]] = {}
        self._subjects: dict[tuple[str, str, str], list[Subject]] = defaultdict(list)
        self.catch_up()

    def catch_up(self) -> list[Line]:
        lines = [
            Line(number, step, marker, at, action, Subject(*subject), _decode(value))
            for number, step, marker, at, action, *subject, value in self.book.db.execute(
                "SELECT * FROM journal WHERE id > ? ORDER BY id", (self.last,)
            ).fetchall()
        ]
        for line in lines:
            if line.subject not in self.history:
                self._subjects[line.subject[:3]].append(line.subject)
            self.history.setdefault(line.subject, []).append(line)
            self.steps.setdefault(line.step, []).append(line)
            self.last = line.id
        return lines

    def value(self, subject: Subject) -> Decided:
        return self.history[subject][-1].value if subject in self.history else None

    def latest(self, kind: str, student: str = "", exercise: str = "") -> list[Line]:
        """In the order in which each was first written."""
        return [self.history[each][-1] for each in self._subjects.get((kind, student, exercise), ())]

    def write(self, changes: Changes, marker: str, action: str) -> int:
        """As one step, whose number it gives. They are seen here after `catch_up`, once they are surely saved."""
        with self.book.writing():
            ((step,),) = self.book.db.execute("SELECT coalesce(max(id), 0) + 1 FROM journal")
            self.book.db.executemany(
                "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(step, marker, now(), action, *subject, as_json(value)) for subject, value in changes.items()],
            )
        return int(step)

    def undoing(self, step: int) -> Changes:
        """What stood before it."""
        lines = self.steps.get(step, [])
        if later := next((line for line in lines if self.value(line.subject) != line.value), None):
            marker = self.history[later.subject][-1].marker or "The grader"
            raise Conflict(f"Not undone: {marker} has changed some of that since. Undo the later step first.")
        return {line.subject: self._before(line) for line in lines}

    def marks_in(self, step: int) -> int:
        """Counts the marks that a step wrote."""
        return sum(line.subject.kind == "mark" for line in self.steps[step])

    def scores_moved_by(self, step: int) -> int:
        """Counts the marks whose score a step changed."""
        pairs = ((self._before(line), line.value) for line in self.steps[step])
        return sum(
            isinstance(old, HandMark) and isinstance(new, HandMark) and old.score != new.score for old, new in pairs
        )

    def _before(self, line: Line) -> Decided:
        return next((each.value for each in reversed(self.history[line.subject]) if each.id < line.id), None)
