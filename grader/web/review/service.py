"""What markers do, with no pages in it. Each change is checked against what its marker saw."""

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
from grader.gradebook.journal import Conflict, HandMark, Journal
from grader.gradebook.manual_marks import against, subject_of
from grader.gradebook.store import Gradebook
from grader.web.review.equal_answers import Script, gist, script_of
from grader.web.review.rubric_items import ItemEdit, OfferedItem, action_for, checked_edits, offered_items, typed_number

_CLAIM_SECONDS = 600
_MOST_COMMENTS = 20


class Proposal(Record, frozen=True):
    """What a marker has filled in, and what their page showed."""

    score: str = ""
    comment: str = ""
    items: tuple[str, ...] = ()  # The tokens of those that are ticked.
    equal_rows: tuple[int, ...] = ()  # The equal answers that it is meant for too.
    seen: int = 0  # The last line about this mark.
    basis: str = ""


class ReviewService:
    def __init__(self, book: Gradebook) -> None:
        self.book = book
        self.lock = threading.RLock()  # Hold it around every use.
        self.standings = ClassResults(book, takes_outdated=True)
        self._scripts: dict[tuple[str, str], tuple[int, list[Script]]] = {}
        self._claims: dict[str, tuple[object, float]] = {}

    @property
    def journal(self) -> Journal:
        return self.standings.journal

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Nothing else can change between the checks and the writing."""
        with self.book.writing():
            self.standings.refresh()
            yield
        self.standings.refresh()

    def scripts(self, exercise: str, question: str) -> list[Script]:
        """They are kept, since a page asks several times and few change from one page to the next."""
        version, known = self._scripts.get((exercise, question), (-1, []))
        if version != self.standings.version:
            earlier = {id(each.standing): each for each in known}
            found = (
                earlier.get(id(result)) or script_of(result, question)
                for result in self.standings.of_exercise(exercise)
            )
            self._scripts[exercise, question] = self.standings.version, (known := list(filter(None, found)))
        return known

    def standing(self, row: int) -> CurrentResult | None:
        """Of the student and the exercise of this attempt, whichever attempt counts."""
        party = self.standings.party_of.get(row)
        return party.standings.get(party.rows[row].submission.exercise) if party else None

    def script(self, row: int, question: str) -> Script | None:
        return script_of(standing, question) if (standing := self.standing(row)) else None

    def alike(self, script: Script) -> list[Script]:
        """Returns the other students' answers that equal this one."""
        likeness = script.likeness
        return [
            each
            for each in self.scripts(script.row.submission.exercise, script.mark.id)
            if each.automatic.digest == script.automatic.digest
            and each.likeness == likeness
            and each.row.id != script.row.id
        ]

    def equals(self, script: Script) -> list[Script]:
        """Those that a mark for this one may go to as well: unmarked, or marked just as it is."""
        return [
            each
            for each in self.alike(script)
            if not each.given or (script.given and not each.mark.stale and gist(each.given) == gist(script.given))
        ]

    def marker_of(self, script: Script) -> str:
        """Who gave the mark, though another may have scaled it or edited its items since."""
        if not script.line or not script.given:
            return ""
        lines = self.journal.history[script.line.subject]
        return next((line.marker for line in reversed(lines) if line.action == "marked"), "") or "a person"

    def claim(self, marker: str, script: Script) -> str:
        """Who else has it open, if anyone."""
        other = self._claimed(marker).get(_claim_on(script), "")
        self._claims[marker] = None if other else _claim_on(script), time.monotonic() + _CLAIM_SECONDS
        return other

    def release(self, marker: str) -> None:
        self._claims.pop(marker, None)

    def next_due(self, marker: str, exercise: str, question: str, after: int = 0) -> Script | None:
        scripts, taken = self.scripts(exercise, question), self._claimed(marker)
        at = next((at + 1 for at, script in enumerate(scripts) if script.row.id == after), 0)
        free = (each for each in (*scripts[at:], *scripts[:at]) if each.is_due and _claim_on(each) not in taken)
        if found := next((each for each in free if each.row.id != after), None):
            self.claim(marker, found)
        return found

    def items(self, script: Script) -> list[OfferedItem]:
        brought = script.given.items if script.given else {}
        exercise, most = script.row.submission.exercise, script.automatic.max_score
        return offered_items(self.journal, exercise, script.mark.id, most, brought)

    def comments(self, exercise: str, question: str) -> list[tuple[int, str, float | None]]:
        """Those in use, each with a number that goes by its first use and so never comes to mean another."""
        numbers: dict[tuple[str, float | None], int] = {}
        uses: Counter[tuple[str, float | None]] = Counter()
        histories = [lines for subject, lines in self.journal.history.items() if subject[2:] == (exercise, question)]
        for line in sorted((each for lines in histories for each in lines), key=lambda each: each.id):
            if isinstance(mark := line.value, HandMark) and mark.comment:
                numbers.setdefault(each := (mark.comment, None if mark.items else mark.score), len(numbers) + 1)
                uses[each] += line is self.journal.history[line.subject][-1]
        keyed = [each for each, number in numbers.items() if number < 10]
        shown = dict.fromkeys([*keyed, *(each for each, count in uses.most_common(_MOST_COMMENTS) if count)])
        return sorted((numbers[key], *key) for key in list(shown)[:_MOST_COMMENTS])

    def save(self, marker: str, row: int, question: str, proposal: Proposal, removes: bool = False) -> int:
        """Gives its step, or 0 if there was nothing to write."""
        with self.changing():
            script = self._as_seen(row, question, proposal)
            mark = None if removes else self._proposed(script, proposal)
            if not removes and not mark:
                return 0
            is_same = gist(mark) == gist(script.given) and not script.mark.stale
            if not is_same and script.line and script.line.id != proposal.seen:
                raise Conflict(
                    f"Not saved: {script.line.marker or 'the grader'} has changed this mark since you opened it."
                )
            others = [
                equal
                for equal in self.equals(script)
                if equal.row.id in proposal.equal_rows and gist(equal.given) != gist(mark)
            ]
            if mark and others:
                mark = replace(mark, scope="group")
            elif mark and (mark.comment or script.given) and self.alike(script):
                mark = replace(mark, scope="exception")
            changes = {
                subject_of(other.row, question): mark and against(mark, other.automatic, other.row)
                for other in (others if is_same else [script, *others])
            }
            return self.journal.write(changes, marker, "removed the mark" if removes else "marked") if changes else 0

    def save_items(self, marker: str, exercise: str, question: str, edits: Sequence[ItemEdit]) -> tuple[int, list[str]]:
        """Saves all the edits as one step, or none of them. Returns that step, and the key of each edit's item."""
        with self.changing():
            asked = next(
                (outline for outline in self.standings.outlines[exercise].questions if outline.id == question), None
            )
            if not asked:
                raise Conflict("Not saved: the solution no longer has that question.")
            items = checked_edits(self.journal, exercise, asked, edits)
            before = rubrics.items_of(self.journal, exercise, question)
            if not (changed := {key: item for key, item in items.items() if item != before.get(key)}):
                return 0, list(items)
            changes = rubrics.edited(self.journal, exercise, changed)
            return self.journal.write(changes, marker, action_for(changed, before)), list(items)

    def undo(self, marker: str, step: int) -> int:
        with self.changing():
            changes = self.journal.undoing(step)
            return self.journal.write(changes, marker, "undid a step") if changes else 0

    def _as_seen(self, row: int, question: str, proposal: Proposal) -> Script:
        script = self.script(row, question)
        if not script or script.basis != proposal.basis:
            raise Conflict("Not saved: the answer, its points or its automatic mark changed while the page was open.")
        return script

    def _proposed(self, script: Script, proposal: Proposal) -> HandMark | None:
        most, comment = script.automatic.max_score, proposal.comment.replace("\r\n", "\n").strip()
        chosen = {item.key: item.item.criterion for item in self.items(script) if item.token in proposal.items}
        if len(chosen) != len(set(proposal.items)):
            raise Conflict("Not saved: the rubric was changed while the page was open. Check your ticks.")
        if not proposal.score.strip() and not chosen:
            if comment:
                raise GraderError("Not saved: a comment needs a score.")
            if script.given and script.line and script.line.id == proposal.seen:
                raise GraderError("Not saved: there is no score and no tick. Give one, or press “Remove the mark”.")
            return None
        mark = HandMark(0, comment, most)
        rubric = rubrics.items_of(self.journal, script.row.submission.exercise)
        summed = rubrics.with_items(replace(mark, base=0), chosen, rubric)
        if not proposal.score.strip():
            return summed
        if not 0 <= (score := typed_number(proposal.score)) <= most:
            raise GraderError(f"Not saved: the score must be a number from 0 to {format_points(most)}.")
        if script.automatic.score is not None and not script.automatic.by_person and not (comment or chosen):
            raise GraderError("Not saved: give a reason for changing an automatic mark.")
        return summed if chosen and summed.score == score else replace(mark, score=score, items=chosen)

    def _claimed(self, marker: str) -> dict[object, str]:
        now = time.monotonic()
        return {what: name for name, (what, until) in self._claims.items() if name != marker and until > now}


def _claim_on(script: Script) -> object:
    return script.row.submission.exercise, script.mark.id, script.likeness
