"""One student's answer to one question as review sees it, and the marks of the answers that equal it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from grader.common.base import digest
from grader.common.results import Mark
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.journal import HandMark, JournalEntry
from grader.gradebook.store import Row


class ReviewedAnswer(NamedTuple):
    """One student's answer to one question."""

    current: CurrentResult
    row: Row
    mark: Mark  # As it counts.
    automatic: Mark

    @property
    def entry(self) -> JournalEntry | None:
        """The journal's latest entry about this answer's mark."""
        return self.current.marks.get(self.mark.id)

    @property
    def given(self) -> HandMark | None:
        """The mark that a person has given, if any."""
        return self.entry.value if self.entry and isinstance(self.entry.value, HandMark) else None

    @property
    def is_due(self) -> bool:
        """Whether a person still has to mark it, or to confirm a mark that a regrade has put in doubt."""
        return self.mark.score is None or self.mark.stale

    @property
    def equality_key(self) -> object:
        """A value that is the same for equal answers.

        An answer that the grader could not decide equals no other. It has no value, or its value leaves out the very
        part that a person must judge.
        """
        mark = self.automatic
        is_undecided = mark.verdict == "to_review" and not mark.by_person
        return (mark.digest if mark.digest and not is_undecided else self.row.id, mark.score, mark.feedback)

    @property
    def basis(self) -> str:
        """A digest of what the marker is shown. A form sends it back, which reveals a regrade in between."""
        return digest(self.row.id, self.automatic)


def answer_to(current: CurrentResult, question: str) -> ReviewedAnswer | None:
    """Returns a result's answer to a question, or None if it has no such question."""
    for mark, automatic in zip(current.result.questions, current.automatic.questions, strict=True):
        if mark.id == question and current.row:
            return ReviewedAnswer(current, current.row, mark, automatic)
    return None


def visible_part(mark: HandMark | None) -> object:
    """Returns what a student would see of a mark, for telling whether two are the same."""
    return mark and (mark.score, mark.comment, frozenset(mark.items.items()), mark.out_of)


def mark_of_group(equal: Sequence[ReviewedAnswer]) -> HandMark | None:
    """Returns the mark to suggest for one more of these equal answers, if they have one in common.

    That is a mark which several were given at once, or else the one that most have. Only the first kind keeps its
    comment, since any other comment was written to one student.
    """
    marks = [each.given for each in equal if each.given and not each.mark.stale]
    shared = [mark for mark in marks if mark.scope == "group"]
    marks = shared or [replace(mark, comment="") for mark in marks]
    ranked = Counter(map(visible_part, marks)).most_common(2)
    if not ranked or (len(ranked) == 2 and ranked[0][1] == ranked[1][1]):
        return None
    holders = [mark for mark in marks if visible_part(mark) == ranked[0][0]]
    return None if len(holders) == 1 and holders[0].scope == "exception" else holders[0]
