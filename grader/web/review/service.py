"""The rules of marking by hand, apart from any page.

Several people may mark at once. So each change comes with a record of what its marker saw, and is refused with
`Conflict` if that is out of date.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from grader.common.base import GraderError, Record
from grader.common.wording import format_points
from grader.gradebook import rubrics
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.journal import Changes, Conflict, HandMark, Journal
from grader.gradebook.manual_marks import subject_of, tied_to
from grader.gradebook.store import Gradebook
from grader.web.review.equal_answers import ReviewedAnswer, answer_to, visible_part
from grader.web.review.rubric_items import ItemEdit, OfferedItem, action_for, checked_edits, offered_items, typed_number

_CLAIM_SECONDS = 600
_MOST_COMMENTS = 20


class OnlyForLead(GraderError):
    """A marker has tried to change something other than a mark."""


class Proposal(Record, frozen=True):
    """What a marker has filled in, and what their page showed."""

    score: str = ""
    comment: str = ""
    items: tuple[str, ...] = ()  # The tokens of those that are ticked.
    equal_rows: tuple[int, ...] = ()  # The equal answers that it is meant for too.
    seen: int = 0  # The id of the journal's latest entry about this mark, when the page was made.
    basis: str = ""  # The answer's `basis`, when the page was made.


class ReviewService:
    """Reads and changes the marks in one gradebook. A `row` is the id of an attempt."""

    def __init__(self, book: Gradebook) -> None:
        self.book = book
        self.lock = threading.RLock()  # Hold it around every use.
        self.is_lead = True  # Whether the one who holds the lock may change more than marks.
        self.results = ClassResults(book, takes_outdated=True)
        self._answers: dict[tuple[str, str], tuple[int, list[ReviewedAnswer]]] = {}
        self._claims: dict[str, tuple[object, float]] = {}

    @property
    def journal(self) -> Journal:
        return self.results.journal

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Holds the gradebook's write lock, so that nothing changes between the block's checks and its writing."""
        with self.book.writing():
            self.results.refresh()
            yield
        self.results.refresh()

    def write(self, changes: Changes, marker: str, action: str) -> int:
        """Writes a step to the journal, and returns its number. Every change goes through here, an undo too."""
        if not self.is_lead and any(subject.kind not in ("mark", "group") for subject in changes):
            raise OnlyForLead("Not done: a marker can change marks, but only a lead can change that.")
        return self.journal.write(changes, marker, action)

    def answers(self, exercise: str, question: str) -> list[ReviewedAnswer]:
        """Returns the class's answers to a question. They are cached, since a page asks several times."""
        version, known = self._answers.get((exercise, question), (-1, []))
        if version != self.results.version:
            earlier = {id(each.current): each for each in known}
            found = (
                earlier.get(id(result)) or answer_to(result, question) for result in self.results.of_exercise(exercise)
            )
            self._answers[exercise, question] = self.results.version, (known := list(filter(None, found)))
        return known

    def current_result(self, row: int) -> CurrentResult | None:
        """Returns the result for this attempt's student and exercise, even if another attempt counts."""
        student = self.results.student_of.get(row)
        return student.results.get(student.rows[row].submission.exercise) if student else None

    def answer(self, row: int, question: str) -> ReviewedAnswer | None:
        return answer_to(current, question) if (current := self.current_result(row)) else None

    def alike(self, answer: ReviewedAnswer) -> list[ReviewedAnswer]:
        """Returns the other students' answers that equal this one."""
        likeness = answer.equality_key
        return [
            each
            for each in self.answers(answer.row.submission.exercise, answer.mark.id)
            if each.automatic.digest == answer.automatic.digest
            and each.equality_key == likeness
            and each.row.id != answer.row.id
        ]

    def equals(self, answer: ReviewedAnswer) -> list[ReviewedAnswer]:
        """Returns the equal answers that a mark for this one may also go to: the unmarked, and those marked alike."""
        return [
            each
            for each in self.alike(answer)
            if not each.given
            or (answer.given and not each.mark.stale and visible_part(each.given) == visible_part(answer.given))
        ]

    def marker_of(self, answer: ReviewedAnswer) -> str:
        """Returns who gave the mark, though another may have scaled it or edited its items since."""
        if not answer.entry or not answer.given:
            return ""
        lines = self.journal.history[answer.entry.subject]
        return next((line.marker for line in reversed(lines) if line.action == "marked"), "") or "a person"

    def claim(self, marker: str, answer: ReviewedAnswer) -> str:
        """Notes that the marker has this answer open. If a colleague had it open first, returns their name instead."""
        other = self._claimed(marker).get(_claim_on(answer), "")
        self._claims[marker] = None if other else _claim_on(answer), time.monotonic() + _CLAIM_SECONDS
        return other

    def release_claim(self, marker: str) -> None:
        """Notes that the marker has no answer open."""
        self._claims.pop(marker, None)

    def next_due(self, marker: str, exercise: str, question: str, after: int = 0) -> ReviewedAnswer | None:
        """Claims and returns the next answer after row `after` that needs a mark and that no colleague has open."""
        answers, taken = self.answers(exercise, question), self._claimed(marker)
        at = next((at + 1 for at, answer in enumerate(answers) if answer.row.id == after), 0)
        free = (each for each in (*answers[at:], *answers[:at]) if each.is_due and _claim_on(each) not in taken)
        if found := next((each for each in free if each.row.id != after), None):
            self.claim(marker, found)
        return found

    def items(self, answer: ReviewedAnswer) -> list[OfferedItem]:
        """Returns the rubric items that can be ticked for this answer."""
        brought = answer.given.items if answer.given else {}
        exercise, most = answer.row.submission.exercise, answer.automatic.max_score
        return offered_items(self.journal, exercise, answer.mark.id, most, brought)

    def comments(self, exercise: str, question: str) -> list[tuple[int, str, float | None]]:
        """Returns the comments to offer for reuse, each as its number, its text and the score that went with it.

        Comments are numbered by their first use, so a number that a marker has learnt never changes its meaning.
        """
        numbers: dict[tuple[str, float | None], int] = {}
        uses: Counter[tuple[str, float | None]] = Counter()
        histories = [
            entries for subject, entries in self.journal.history.items() if subject[2:] == (exercise, question)
        ]
        for entry in sorted((each for entries in histories for each in entries), key=lambda each: each.id):
            if isinstance(mark := entry.value, HandMark) and mark.comment:
                numbers.setdefault(each := (mark.comment, None if mark.items else mark.score), len(numbers) + 1)
                uses[each] += entry is self.journal.history[entry.subject][-1]
        with_shortcut = [each for each, number in numbers.items() if number < 10]
        shown = dict.fromkeys([*with_shortcut, *(each for each, count in uses.most_common(_MOST_COMMENTS) if count)])
        return sorted((numbers[key], *key) for key in list(shown)[:_MOST_COMMENTS])

    def save(self, marker: str, row: int, question: str, proposal: Proposal, removes: bool = False) -> int:
        """Saves or removes a mark, for the chosen equal answers too. Returns the step, or 0 if nothing changed."""
        with self.changing():
            answer = self._as_seen(row, question, proposal)
            mark = None if removes else self._proposed(answer, proposal)
            if not removes and not mark:
                return 0
            is_same = visible_part(mark) == visible_part(answer.given) and not answer.mark.stale
            if not is_same and answer.entry and answer.entry.id != proposal.seen:
                raise Conflict(
                    f"Not saved: {answer.entry.marker or 'the grader'} has changed this mark since you opened it."
                )
            others = [
                equal
                for equal in self.equals(answer)
                if equal.row.id in proposal.equal_rows and visible_part(equal.given) != visible_part(mark)
            ]
            if mark and others:
                mark = replace(mark, scope="group")
            elif mark and (mark.comment or answer.given) and self.alike(answer):
                mark = replace(mark, scope="exception")
            changes = {
                subject_of(other.row, question): mark and tied_to(mark, other.automatic, other.row)
                for other in (others if is_same else [answer, *others])
            }
            return self.write(changes, marker, "removed the mark" if removes else "marked") if changes else 0

    def save_items(self, marker: str, exercise: str, question: str, edits: Sequence[ItemEdit]) -> tuple[int, list[str]]:
        """Saves all the edits as one step, or none of them. Returns that step, and the key of each edit's item."""
        with self.changing():
            asked = next(
                (outline for outline in self.results.outlines[exercise].questions if outline.id == question), None
            )
            if not asked:
                raise Conflict("Not saved: the solution no longer has that question.")
            items = checked_edits(self.journal, exercise, asked, edits)
            before = rubrics.items_of(self.journal, exercise, question)
            if not (changed := {key: item for key, item in items.items() if item != before.get(key)}):
                return 0, list(items)
            changes = rubrics.edited(self.journal, exercise, changed)
            return self.write(changes, marker, action_for(changed, before)), list(items)

    def undo(self, marker: str, step: int) -> int:
        """Reverses a step by writing a new one. Returns that, or 0 if there was nothing to reverse."""
        with self.changing():
            changes = self.journal.undoing(step)
            return self.write(changes, marker, "undid a step") if changes else 0

    def _as_seen(self, row: int, question: str, proposal: Proposal) -> ReviewedAnswer:
        """Returns the answer, or raises `Conflict` if it has been regraded since the marker saw it."""
        answer = self.answer(row, question)
        if not answer or answer.basis != proposal.basis:
            raise Conflict("Not saved: the answer, its points or its automatic mark changed while the page was open.")
        return answer

    def _proposed(self, answer: ReviewedAnswer, proposal: Proposal) -> HandMark | None:
        """Checks a filled-in form and returns the mark that it gives, or None for a blank form."""
        most, comment = answer.automatic.max_score, proposal.comment.replace("\r\n", "\n").strip()
        chosen = {item.key: item.item.criterion for item in self.items(answer) if item.token in proposal.items}
        if len(chosen) != len(set(proposal.items)):
            raise Conflict("Not saved: the rubric was changed while the page was open. Check your ticks.")
        if not proposal.score.strip() and not chosen:
            if comment:
                raise GraderError("Not saved: a comment needs a score.")
            if answer.given and answer.entry and answer.entry.id == proposal.seen:
                raise GraderError("Not saved: there is no score and no tick. Give one, or press “Remove the mark”.")
            return None
        mark = HandMark(0, comment, most)
        rubric = rubrics.items_of(self.journal, answer.row.submission.exercise)
        summed = rubrics.with_items(replace(mark, base=0), chosen, rubric)
        if not proposal.score.strip():
            return summed
        if not 0 <= (score := typed_number(proposal.score)) <= most:
            raise GraderError(f"Not saved: the score must be a number from 0 to {format_points(most)}.")
        if answer.automatic.score is not None and not answer.automatic.by_person and not (comment or chosen):
            raise GraderError("Not saved: give a reason for changing an automatic mark.")
        return summed if chosen and summed.score == score else replace(mark, score=score, items=chosen)

    def _claimed(self, marker: str) -> dict[object, str]:
        """Returns what the marker's colleagues have open, each with the colleague's name."""
        now = time.monotonic()
        return {what: name for name, (what, until) in self._claims.items() if name != marker and until > now}


def _claim_on(answer: ReviewedAnswer) -> object:
    """Returns the key of a claim. Equal answers share it, since one mark may go to them all."""
    return answer.row.submission.exercise, answer.mark.id, answer.equality_key
