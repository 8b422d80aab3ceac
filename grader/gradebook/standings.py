"""The class's results as they count: one for each student and exercise, with people's marks and the roster applied."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from grader.gradebook.store import Gradebook, ManualMark, Row, digest
from grader.intake.rosters import Person, identify
from grader.lms.interface import Sender
from grader.model.base import Record
from grader.model.results import Mark, Result, Verdict
from grader.wording import code, listed

NOT_ON_ROSTER = "This student is not on the roster."


class Standing(Record, frozen=True):
    result: Result
    sender: Sender
    automatic: Result  # Before any person's marks.
    row: Row | None = None
    is_contested: bool = False  # Nothing says which of several notebooks should count.

    @property
    def concerns(self) -> list[str]:
        """Why a person should look at it, written answers aside."""
        result = self.result
        found = list(result.notes[:1]) if result.status != "graded" else []
        if self.is_contested:
            found.append("Several notebooks were handed in, and which is the latest isn't known.")
        if result.questions and all(each.verdict == "unanswered" for each in result.questions):
            found.append("Nothing is answered: it may be an unsaved copy.")
        if result.snags:
            found.append(f"Marks may have been lost to {listed(result.snags)}.")
        if doubts := [code(each.id) for each in result.outstanding if not each.by_person]:
            found.append(f"The tests could not decide {listed(doubts)}.")
        found += [f"{code(each.id)} has changed since it was marked." for each in result.questions if each.stale]
        return [*found, NOT_ON_ROSTER] if NOT_ON_ROSTER in result.notes else found


class Move(Record, frozen=True):
    result: Result
    before: float
    now: float


def standings(book: Gradebook) -> list[Standing]:
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in book.rows():
        submission = row.submission
        groups[submission.sender.key, submission.exercise or f"/{submission.file}"].append(row)
    manual = book.manual_marks()
    found = [with_manual_marks(_counted(rows), manual) for rows in groups.values()]
    if roster := book.recall("roster", list[Person]):
        found = list(_against_roster(found, roster, book.exercises()))
    found.sort(key=lambda each: (each.result.student.casefold(), each.sender.key, each.result.exercise or "~"))
    return list(_with_pages(found))


def moved_marks(book: Gradebook, found: Sequence[Standing]) -> list[Move]:
    """Whose automatic score differs from the last time that this was asked."""
    before = book.recall("announced", dict[str, float])
    scored = {
        f"{each.sender.key}/{each.result.exercise}": (each.result, each.automatic.score)
        for each in found
        if each.automatic.score is not None
    }
    book.remember("announced", before | {name: score for name, (_, score) in scored.items()})
    return [
        Move(result, before[name], score)
        for name, (result, score) in scored.items()
        if before.get(name, score) != score
    ]


def basis_of(mark: Mark) -> str:
    """A function has no value to show, so there its feedback stands for it."""
    return digest(mark.answer, mark.feedback if mark.kind in ("function", "tests") else "")


def with_manual_marks(standing: Standing, manual: Mapping[tuple[str, str, str], ManualMark]) -> Standing:
    def final(mark: Mark) -> Mark:
        given = manual.get((standing.sender.key, standing.result.exercise or "", mark.id))
        if not given:
            return mark
        score, stale = min(given.score, mark.max_score), given.basis != basis_of(mark)
        verdict: Verdict = "correct" if score == mark.max_score else "partial" if score else "wrong"
        # What the grader said stays only where the person agrees that something is wrong.
        if mark.by_person or verdict == "correct":
            mark = replace(mark, feedback="", hint="", mistake=None)
        return replace(mark, verdict=verdict, score=score, comment=given.comment, manual=True, stale=stale)

    marks = tuple(map(final, standing.automatic.questions))
    score = round(sum(each.score or 0 for each in marks), 6) if marks else None
    return replace(standing, result=replace(standing.result, questions=marks, score=score))


def _result_of(row: Row) -> Result:
    submission, sender = row.submission, row.submission.sender
    if submission.status != "graded":
        result = Result(status=submission.status, notes=submission.notes)
    else:
        note = "It has not been graded yet, because grading was interrupted. Run `grader grade` again."
        result = row.result or Result(status="failed", notes=(note,))
        result = replace(result, notes=(*result.notes, *submission.notes))
    identity = {"student": sender.name, "student_id": sender.id, "late": sender.late, "submitted": sender.submitted}
    return replace(result, file=submission.file, exercise=submission.exercise or None, **identity)


def _counted(rows: Sequence[Row]) -> Standing:
    """The latest notebook. Files' own dates say when they were downloaded, so they aren't used."""

    def when(row: Row) -> tuple[int, int]:
        return (order, 0) if (order := row.submission.sender.order) else (0, row.arrival)

    latest = [row for row in rows if when(row) == max(map(when, rows))]
    # One that failed might have been the best, so it stands until it has been graded.
    row = max(latest, key=lambda each: float("inf") if (score := _result_of(each).score) is None else score)
    result = _result_of(row)
    if others := [code(each.submission.file) for each in rows if each is not row]:
        reason = (
            "it is the later one" if len(latest) == 1 else "nothing says which is later, and no other scores higher"
        )
        note = (
            f"{listed(others)} {'was' if len(others) == 1 else 'were'} also handed in. {code(result.file)} counts:"
            f" {reason}."
        )
        result = replace(result, notes=(note, *result.notes) if result.status == "graded" else (*result.notes, note))
    return Standing(result, row.submission.sender, result, row, len(latest) > 1)


def _against_roster(
    found: Sequence[Standing], roster: Sequence[Person], exercises: Sequence[str | None]
) -> Iterator[Standing]:
    positions = identify([each.sender for each in found], roster)
    handed_in: dict[int, set[str | None]] = defaultdict(set)
    for each in found:
        result, position = each.result, positions.get(each.sender.key)
        if position is None:
            yield replace(each, result=replace(result, notes=(*result.notes, NOT_ON_ROSTER)))
        else:
            handed_in[position].add(result.exercise)
            yield replace(each, result=replace(result, late=result.late or roster[position].late))
    for position, person in enumerate(roster):
        sender = Sender(f"roster {position}", person.name, next(iter(person.ids), ""))
        # A file that couldn't be read may be the very one that is lacking.
        for exercise in () if None in handed_in[position] else exercises or [None]:
            if exercise not in handed_in[position]:
                result = Result(
                    person.name, "", exercise, "missing", notes=("Nothing was handed in.",), student_id=sender.id
                )
                yield Standing(result, sender, result)


def _with_pages(found: Sequence[Standing]) -> Iterator[Standing]:
    taken: set[str] = set()
    for each in found:
        result = each.result
        if not each.row:
            yield each
            continue
        words = f"{result.student[:40]} {result.student_id[:20]} {(result.exercise or result.status)[:60]}"
        name = "-".join(
            re.findall(r"\w+", words.encode(sys.getfilesystemencoding(), "ignore").decode(sys.getfilesystemencoding()))
        )
        if name.casefold() in taken:
            name += f"-{each.row.id}"
        taken.add(name.casefold())
        yield replace(each, result=replace(result, page=f"feedback/{name}.html"))
