"""The journal holds all that people have decided: marks, rubric items, extensions, which attempt counts, and so on.

It is only ever added to. Each entry gives a new value to one subject, and the entries that are written together make a
step, which can be undone. The gradebook stores these records, so their classes and fields keep their names.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias

import msgspec

from grader.common.base import Record
from grader.common.results import Criterion
from grader.gradebook.intake.rosters import Person
from grader.gradebook.store import Gradebook, as_json, now


class Subject(NamedTuple):
    """What a decision is about, such as one student's mark for one question."""

    kind: str  # Such as mark, group, item, choice, dropped, identity, extension, excusal or publication.
    student: str = ""  # A sender's key.
    exercise: str = ""  # For the last three of those kinds, an assignment.
    name: str = ""  # Of the question, the item, the row or the person. For a group, see `group_marks.py`.


class Decision(Record, frozen=True, tag=True, omit_defaults=True):
    """The base of the values that the journal holds."""


class HandMark(Decision, frozen=True):
    """A person's mark, with what the answer and the automatic mark were when they gave it."""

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


class GroupMark(Decision, frozen=True):
    """A person's mark for every wrong answer to a question that has one value, whenever it is handed in."""

    question: str
    score: float
    comment: str
    out_of: float


class RubricItem(Decision, frozen=True):
    """An item of a question's rubric, from the solution or from review."""

    question: str
    criterion: Criterion
    out_of: float  # The question's points when it was written.
    source: Criterion | None = None  # What the solution said when that was last read.
    is_retired: bool = False


class Choice(Decision, frozen=True):
    """A person has chosen this attempt to count."""

    among: tuple[str, ...]  # What had been handed in by then.


class Dropped(Decision, frozen=True):
    """A person has set this attempt aside."""


class Identity(Decision, frozen=True):
    """A person has said who a sender is."""

    person: Person | None  # None for somebody who is not in the class.


class Accepted(Decision, frozen=True):
    """A person has accepted this attempt, although it came after its assignment had closed, or its team has changed."""


class Extension(Decision, frozen=True):
    """A student has more time or more tries for an assignment. For a team, `who` has only a `group`."""

    who: Person
    until: datetime | None = None
    more_tries: int = 0
    team: str = ""  # The student's team when it was granted, which keeps it even if they leave.

    @property
    def teams(self) -> set[str]:
        """The names of the teams that it may be for, in lower case. A name that was typed early may be a team's."""
        return {(self.who.group or self.who.name).casefold(), self.team.casefold()} - {""}


class Excusal(Decision, frozen=True):
    """An assignment is left out of the total of a student, or of a team's members."""

    who: Person

    @property
    def teams(self) -> set[str]:
        """The name of the team that it may be for, in lower case."""
        return {(self.who.group or self.who.name).casefold()}


class Published(Decision, frozen=True):
    """Students may see their whole feedback for an assignment."""


Decided: TypeAlias = (
    HandMark | GroupMark | RubricItem | Choice | Dropped | Accepted | Identity | Extension | Excusal | Published | None
)
Changes: TypeAlias = Mapping[Subject, Decided]
_decode = msgspec.json.Decoder(Decided).decode


class JournalEntry(Record, frozen=True):
    """One row of the journal."""

    id: int
    step: int  # The lines that were written together share one.
    marker: str
    at: str
    action: str
    subject: Subject
    value: Decided


class Conflict(Exception):
    """What a person was looking at has changed since, so their decision wasn't written."""


class Journal:
    """The journal as it has been read so far. `history` has each subject's entries, and `steps` each step's."""

    def __init__(self, book: Gradebook, kinds: Sequence[str] = ()) -> None:
        """With `kinds`, only the entries of those kinds are read, which is far quicker than reading every mark."""
        self.book = book
        self._kinds = kinds
        self.last = 0
        self.history: dict[Subject, list[JournalEntry]] = {}
        self.steps: dict[int, list[JournalEntry]] = {}
        self._subjects: dict[tuple[str, str, str], list[Subject]] = defaultdict(list)
        self.catch_up()

    def catch_up(self) -> list[JournalEntry]:
        """Reads the entries that were written since the last call, and returns them."""
        only = f"AND kind IN ({', '.join('?' * len(self._kinds))})" if self._kinds else ""
        lines = [
            JournalEntry(number, step, marker, at, action, Subject(*subject), _decode(value))
            for number, step, marker, at, action, *subject, value in self.book.db.execute(
                f"SELECT * FROM journal WHERE id > ? {only} ORDER BY id", (self.last, *self._kinds)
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
        """Returns the subject's latest value, or None."""
        return self.history[subject][-1].value if subject in self.history else None

    def latest(self, kind: str, student: str = "", exercise: str = "") -> list[JournalEntry]:
        """Returns the latest entry for each subject of this kind, student and exercise, in the order of their first
        entries.
        """
        return [self.history[each][-1] for each in self._subjects.get((kind, student, exercise), ())]

    def write(self, changes: Changes, marker: str, action: str) -> int:
        """Writes the changes as one step, and returns its number. They show in this object only after `catch_up`."""
        with self.book.writing():
            ((step,),) = self.book.db.execute("SELECT coalesce(max(id), 0) + 1 FROM journal")
            self.book.db.executemany(
                "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(step, marker, now(), action, *subject, as_json(value)) for subject, value in changes.items()],
            )
        return int(step)

    def undoing(self, step: int) -> Changes:
        """Returns the changes that would undo a step.

        Raises `Conflict` if a later step has changed any of its subjects.
        """
        lines = self.steps.get(step, [])
        if later := next((line for line in lines if self.value(line.subject) != line.value), None):
            marker = self.history[later.subject][-1].marker or "The grader"
            raise Conflict(f"Not undone: {marker} has changed some of that since. Undo the later step first.")
        return {line.subject: self._before(line) for line in lines}

    def marks_in(self, step: int) -> int:
        """Counts the marks that a step gave or, if it gave none, that it removed. A moved mark counts once."""
        marks = [line for line in self.steps[step] if line.subject.kind == "mark"]
        return sum(bool(line.value) for line in marks) or len(marks)

    def scores_moved_by(self, step: int) -> int:
        """Counts the marks whose score a step changed."""
        pairs = ((self._before(line), line.value) for line in self.steps[step])
        return sum(
            isinstance(old, HandMark) and isinstance(new, HandMark) and old.score != new.score for old, new in pairs
        )

    def _before(self, line: JournalEntry) -> Decided:
        return next((each.value for each in reversed(self.history[line.subject]) if each.id < line.id), None)
