"""What markers do, with no pages in it. Each change is checked against what its marker saw."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from grader.gradebook import rubrics
from grader.gradebook.hand_marks import against, subject_of
from grader.gradebook.journal import Conflict, HandMark, Journal, Line, RubricItem
from grader.gradebook.standing import Standing
from grader.gradebook.standings import Standings
from grader.gradebook.store import Gradebook, Row
from grader.model.base import GraderError, Record, digest
from grader.model.results import Criterion, Mark
from grader.wording import format_points

_CLAIM_SECONDS = 600
_MOST_COMMENTS = 20
_LONGEST_ITEM = 1000  # characters


class Script(NamedTuple):
    """One student's answer to one question."""

    standing: Standing
    row: Row
    mark: Mark  # As it counts.
    automatic: Mark

    @property
    def line(self) -> Line | None:
        return self.standing.marks.get(self.mark.id)

    @property
    def given(self) -> HandMark | None:
        return self.line.value if self.line and isinstance(self.line.value, HandMark) else None

    @property
    def is_due(self) -> bool:
        return self.mark.score is None or self.mark.stale

    @property
    def likeness(self) -> object:
        """The same for equal answers."""
        return (self.automatic.digest or self.row.id, self.automatic.score, self.automatic.feedback)

    @property
    def basis(self) -> str:
        return digest(self.row.id, self.automatic)


class Proposal(Record, frozen=True):
    """What a marker has filled in, and what their page showed."""

    score: str = ""
    comment: str = ""
    items: tuple[str, ...] = ()  # As `item_token` gives them.
    with_equals: bool = False
    seen: int = 0  # The last line about this mark.
    basis: str = ""


def item_token(key: str, criterion: Criterion) -> str:
    return f"{key}-{digest(criterion)[:8]}"


class Desk:
    def __init__(self, book: Gradebook) -> None:
        self.book = book
        self.lock = threading.RLock()  # Hold it around every use.
        self.standings = Standings(book, takes_outdated=True)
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
            found = (earlier.get(id(each)) or _script(each, question) for each in self.standings.of_exercise(exercise))
            self._scripts[exercise, question] = self.standings.version, (known := list(filter(None, found)))
        return known

    def standing(self, row: int) -> Standing | None:
        """Of the student and the exercise of this attempt, whichever attempt counts."""
        party = self.standings.party_of.get(row)
        return party.standings.get(party.rows[row].submission.exercise) if party else None

    def script(self, row: int, question: str) -> Script | None:
        return _script(standing, question) if (standing := self.standing(row)) else None

    def equals(self, script: Script) -> list[Script]:
        """Those that a mark for this one may go to as well: unmarked, or marked just as it is."""
        return [
            each
            for each in self._alike(script)
            if not each.given or (script.given and not each.mark.stale and _gist(each.given) == _gist(script.given))
        ]

    def precedent(self, script: Script) -> HandMark | None:
        """The mark of an equal answer, for one that has come later."""
        return next((each.given for each in self._alike(script) if each.given and not each.mark.stale), None)

    def marker_of(self, script: Script) -> str:
        """Who gave the mark, though another may have scaled it or edited its items since."""
        if not script.line or not script.given:
            return ""
        lines = self.journal.history[script.line.subject]
        return next((each.marker for each in reversed(lines) if each.action == "marked"), "") or "a person"

    def claim(self, marker: str, script: Script) -> str:
        """Who else has it open, if anyone."""
        other = self._claimed(marker).get(_claim_on(script), "")
        self._claims[marker] = None if other else _claim_on(script), time.monotonic() + _CLAIM_SECONDS
        return other

    def release(self, marker: str) -> None:
        self._claims.pop(marker, None)

    def next_due(self, marker: str, exercise: str, question: str, after: int = 0) -> Script | None:
        scripts, taken = self.scripts(exercise, question), self._claimed(marker)
        at = next((at + 1 for at, each in enumerate(scripts) if each.row.id == after), 0)
        free = (each for each in (*scripts[at:], *scripts[:at]) if each.is_due and _claim_on(each) not in taken)
        if found := next((each for each in free if each.row.id != after), None):
            self.claim(marker, found)
        return found

    def items(self, script: Script) -> dict[str, RubricItem]:
        """The question's, and any that its mark has brought from a question of another name."""
        everything = rubrics.items_of(self.journal, script.row.submission.exercise)
        brought = script.given.items if script.given else {}
        return {key: each for key, each in everything.items() if each.question == script.mark.id or key in brought}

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
        return sorted((numbers[each], *each) for each in list(shown)[:_MOST_COMMENTS])

    def save(self, marker: str, row: int, question: str, proposal: Proposal, removes: bool = False) -> int:
        """Gives its step, or 0 if there was nothing to write."""
        with self.changing():
            script = self._as_seen(row, question, proposal)
            mark = None if removes else self._proposed(script, proposal)
            if not removes and not mark:
                return 0
            is_same = _gist(mark) == _gist(script.given) and not script.mark.stale
            if not is_same and script.line and script.line.id != proposal.seen:
                raise Conflict(
                    f"Not saved: {script.line.marker or 'the grader'} has changed this mark since you opened it."
                )
            targets = [*([] if is_same else [script]), *(self.equals(script) if proposal.with_equals else ())]
            changes = {
                subject_of(each.row, question): mark and against(mark, each.automatic, each.row)
                for each in targets
                if each is script or _gist(each.given) != _gist(mark)
            }
            return self.journal.write(changes, marker, "removed the mark" if removes else "marked") if changes else 0

    def save_item(
        self, marker: str, exercise: str, question: str, token: str, text: str, points: str, retires: bool = False
    ) -> str:
        """Without a token it is a new one. Gives its token."""
        with self.changing():
            outline = self.standings.outlines[exercise]
            most = next(each.points for each in outline.questions if each.id == question)
            criterion = Criterion(" ".join(text.split()), _number(points))
            if not 0 < len(criterion.text) <= _LONGEST_ITEM or not abs(criterion.points) <= most:
                raise GraderError(
                    f"Not saved: an item needs a text of up to {_LONGEST_ITEM:,} characters, and points from"
                    f" −{format_points(most)} to {format_points(most)}."
                )
            items = rubrics.items_of(self.journal, exercise, question)
            twin = next((key for key, each in items.items() if each.criterion == criterion and not each.is_retired), "")
            key = token.partition("-")[0] or twin or rubrics.new_key(self.journal, question)
            if token and (key not in items or item_token(key, items[key].criterion) != token):
                raise Conflict("Not saved: somebody has changed that item since you opened the page.")
            item = RubricItem(question, criterion, most, items[key].source if key in items else None, retires)
            if item != items.get(key):
                action = "retired an item" if retires else "edited an item" if key in items else "added an item"
                self.journal.write(rubrics.edited(self.journal, exercise, {key: item}), marker, action)
            return item_token(key, criterion)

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
        most, items, comment = (
            script.automatic.max_score,
            self.items(script),
            proposal.comment.replace("\r\n", "\n").strip(),
        )
        chosen = {
            key: each.criterion for key, each in items.items() if item_token(key, each.criterion) in proposal.items
        }
        if len(chosen) != len(set(proposal.items)):
            raise Conflict("Not saved: a rubric item that you chose was changed while the page was open.")
        if not proposal.score.strip() and not chosen:
            if comment:
                raise GraderError("Not saved: a comment needs a score.")
            return None
        mark = HandMark(0, comment, most)
        summed = rubrics.with_items(replace(mark, base=rubrics.starting_points(items.values(), most)), chosen)
        if not proposal.score.strip():
            return summed
        if not 0 <= (score := _number(proposal.score)) <= most:
            raise GraderError(f"Not saved: the score must be a number from 0 to {format_points(most)}.")
        if script.automatic.score is not None and not script.automatic.by_person and not (comment or chosen):
            raise GraderError("Not saved: give a reason for changing an automatic mark.")
        return summed if chosen and summed.score == score else replace(mark, score=score, items=chosen)

    def _alike(self, script: Script) -> list[Script]:
        others = self.scripts(script.row.submission.exercise, script.mark.id)
        return [
            each
            for each in others
            if each.automatic.digest == script.automatic.digest
            and each.likeness == script.likeness
            and each.row.id != script.row.id
        ]

    def _claimed(self, marker: str) -> dict[object, str]:
        now = time.monotonic()
        return {what: name for name, (what, until) in self._claims.items() if name != marker and until > now}


def _script(standing: Standing, question: str) -> Script | None:
    for mark, automatic in zip(standing.result.questions, standing.automatic.questions, strict=True):
        if mark.id == question and standing.row:
            return Script(standing, standing.row, mark, automatic)
    return None


def _claim_on(script: Script) -> object:
    return script.row.submission.exercise, script.mark.id, script.likeness


def _gist(mark: HandMark | None) -> object:
    return mark and (mark.score, mark.comment, mark.items, mark.out_of)


def _number(text: str) -> float:
    try:
        return float(text.replace(",", ".").replace("−", "-")) + 0.0
    except ValueError:
        return math.nan
