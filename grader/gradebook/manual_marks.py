"""Puts people's marks in the place of the automatic ones, and raises a doubt where anything has changed since."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from grader.common.base import digest
from grader.common.results import BY_PERSON, Criterion, Mark, Result, Verdict
from grader.common.wording import EARNS_PART, clip, code, format_points, listed
from grader.gradebook import rubrics
from grader.gradebook.doubts import Doubt, Remedy
from grader.gradebook.journal import Decided, HandMark, RubricItem, Subject
from grader.gradebook.store import Row
from grader.marking.submission_notes import snags_in

_SHOWN_WHOLE = ("written", "choice")
_MOST_OFFERED = 5


def tied_to(hand_mark: HandMark, automatic: Mark, row: Row) -> HandMark:
    """Returns a person's mark with a record of the answer and the automatic mark as they now are."""
    return replace(
        hand_mark,
        shown=_as_shown(automatic),
        digest=automatic.digest,
        answer=clip(automatic.answer, 2000),
        submission=row.id,
        content=row.content,
        automatic=_share(automatic),
    )


def subject_of(row: Row, question: str) -> Subject:
    """Returns the journal's subject for one question's mark on this attempt."""
    return Subject("mark", row.submission.sender.key, row.submission.exercise, question)


def with_hand_mark(mark: Mark, hand_mark: HandMark, is_in_doubt: bool) -> Mark:
    """Returns an automatic mark with the person's score and comment in its place."""
    score = min(hand_mark.score, mark.max_score)
    verdict: Verdict = "correct" if score == mark.max_score else "partial" if score else "wrong"
    # What the grader said stays only where the person agrees that something is wrong.
    if mark.by_person or verdict == "correct" or mark.verdict == "to_review":
        mark = replace(mark, feedback="", hint="", mistake=None, where=None)
    mark = replace(
        mark, feedback=re.sub(rf"\n.*{EARNS_PART}", "", mark.feedback), rubric=tuple(hand_mark.items.values())
    )
    return replace(mark, verdict=verdict, score=score, comment=hand_mark.comment, manual=True, stale=is_in_doubt)


@dataclass(frozen=True)
class HandMarks:
    """The marks that people have given to one attempt, by question, and the exercise's rubric items."""

    row: Row
    hand_marks: Mapping[str, HandMark]
    items: Mapping[str, RubricItem]

    def applied(self, result: Result) -> tuple[Result, list[Doubt]]:
        """Returns the result with these marks in it, and the doubts about them."""
        if not result.questions:
            return result, []
        doubts = [doubt for mark in result.questions if mark.id in self.hand_marks for doubt in self._doubts(mark)]
        flagged = {doubt.question for doubt in doubts}
        marks = tuple(
            with_hand_mark(mark, self.hand_marks[mark.id], mark.id in flagged) if mark.id in self.hand_marks else mark
            for mark in result.questions
        )
        doubts += [self._lost(name, result) for name in self.hand_marks if name not in [mark.id for mark in marks]]
        snags = snags_in([mark for mark in marks if not mark.manual]) if self.hand_marks else result.snags
        score = round(sum(mark.score or 0 for mark in marks), 6)
        return replace(result, questions=marks, score=score, snags=snags), doubts

    def _doubts(self, mark: Mark) -> Iterator[Doubt]:
        """Yields a doubt if the answer, the automatic mark, the points or the rubric have changed since a person
        marked it.
        """
        hand_mark, subject, name = self.hand_marks[mark.id], subject_of(self.row, mark.id), code(mark.id)
        score, most = format_points(hand_mark.score), format_points(mark.max_score)
        where = f"{name} in {subject.exercise}"

        def remedy(label: str, value: Decided, for_all: str) -> Remedy:
            return Remedy(label, {subject: value}, for_all)

        keep = remedy(f"Keep {score}", tied_to(hand_mark, mark, self.row), "Keep all these marks")
        if self._has_changed(hand_mark, mark):
            yield Doubt(
                f"Answers to {where} have changed since they were marked",
                f"{name} has changed since it was marked.",
                (keep, remedy("Remove the mark", None, "Remove all these marks")),
                mark.id,
            )
        elif not mark.by_person and _share(mark) != hand_mark.automatic and mark.score not in (None, hand_mark.score):
            automatic = format_points(mark.score or 0)
            yield Doubt(
                f"Automatic marks for {where} have changed under a person's",
                f"The automatic mark for {name} is now {automatic}, and was another when a person gave {score}.",
                (remedy(f"Take {automatic}", None, "Take all the automatic marks"), keep),
                mark.id,
            )
        if hand_mark.out_of != mark.max_score or hand_mark.score > mark.max_score:
            was = "other points" if hand_mark.out_of in (None, mark.max_score) else format_points(hand_mark.out_of or 0)
            kept = replace(hand_mark, score=min(hand_mark.score, mark.max_score), out_of=mark.max_score)
            kept = kept if self._is_its_sum(kept) else replace(kept, base=None)
            remedies = [remedy(f"Keep {format_points(kept.score)} of {most}", kept, "Keep all the scores as they are")]
            yield Doubt(
                f"{where} is now worth {most}, and was marked out of {was}",
                f"{name} was given {score} out of {was}, and is now worth {most}.",
                (*self._scaled(hand_mark, mark), *remedies),
                mark.id,
            )
        elif (current := self._as_they_stand(hand_mark)) != hand_mark.items or not self._is_its_sum(hand_mark):
            changed = [
                code(criterion.text, 80) for key, criterion in hand_mark.items.items() if current.get(key) != criterion
            ]
            applied = rubrics.with_items(hand_mark, current, self.items)
            yield Doubt(
                f"The rubric of {where} is no longer the one that was used",
                f"The mark for {name} has {listed(changed)}, which the rubric has changed or retired since."
                if changed
                else f"The items ticked for {name} gave {score}. The rubric now counts from"
                f" {format_points(applied.base or 0)}, so they give {format_points(applied.score)}.",
                (
                    remedy(f"Follow the rubric: {format_points(applied.score)}", applied, "Follow the rubric in all"),
                    remedy(
                        f"Keep {score}, without items", replace(hand_mark, items={}, base=None), "Keep all the scores"
                    ),
                ),
                mark.id,
            )

    def _has_changed(self, hand_mark: HandMark, mark: Mark) -> bool:
        """Whether the answer is another than the one that the person marked."""
        is_same_notebook = hand_mark.content == self.row.content
        if not is_same_notebook and mark.score is None and mark.kind not in (*BY_PERSON, "tests"):
            return True  # The person went by something that the grader can't compare, so its digest leaves that out.
        if hand_mark.digest and mark.digest:
            steady = hand_mark.digest.partition(":")[0], mark.digest.partition(":")[0]
            return steady[0] != steady[1] if is_same_notebook else hand_mark.digest != mark.digest
        return hand_mark.shown != _as_shown(mark) or not (is_same_notebook or mark.kind in _SHOWN_WHOLE)

    def _is_its_sum(self, hand_mark: HandMark) -> bool:
        """Whether the mark's ticked items would give the same score today.

        Scaling rounds them, so a trace may differ.
        """
        return abs(rubrics.with_items(hand_mark, hand_mark.items, self.items).score - hand_mark.score) < 1e-4

    def _as_they_stand(self, hand_mark: HandMark) -> dict[str, Criterion]:
        """Returns the mark's ticked items as the rubric now has them, without the retired ones."""
        return {key: item.criterion for key in hand_mark.items if (item := self.items.get(key)) and not item.is_retired}

    def _scaled(self, hand_mark: HandMark, mark: Mark) -> Iterator[Remedy]:
        """Yields the remedy that scales the mark and its rubric to the question's new points."""
        if not hand_mark.out_of or hand_mark.out_of == mark.max_score:
            return
        ratio, subject = mark.max_score / hand_mark.out_of, subject_of(self.row, mark.id)

        def scaled(criterion: Criterion) -> Criterion:
            return replace(criterion, points=round(criterion.points * ratio, 6))

        items = {key: scaled(criterion) for key, criterion in hand_mark.items.items()}
        score, base = round(hand_mark.score * ratio, 6), hand_mark.base and round(hand_mark.base * ratio, 6)
        changes: dict[Subject, Decided] = {
            Subject("item", "", subject.exercise, key): replace(
                item, criterion=scaled(item.criterion), out_of=mark.max_score
            )
            for key, item in self.items.items()
            if (item.question, item.out_of) == (mark.id, hand_mark.out_of)
        }
        changes[subject] = replace(hand_mark, score=score, base=base, items=items, out_of=mark.max_score)
        yield Remedy(f"Scale to {format_points(score)}", changes, "Scale all")

    def _lost(self, name: str, result: Result) -> Doubt:
        """Returns the doubt for a mark whose question is gone, with offers to move it to the likeliest others."""
        hand_mark, old = self.hand_marks[name], subject_of(self.row, name)
        free = [mark for mark in result.questions if mark.id not in self.hand_marks]
        same = [
            mark
            for mark in free
            if (mark.answer and _as_shown(mark) == hand_mark.shown) or mark.digest == hand_mark.digest != ""
        ]
        likely = same or sorted(
            free, key=lambda mark: (mark.by_person != (hand_mark.automatic is None), mark.max_score != hand_mark.out_of)
        )
        moves = [
            Remedy(
                f"Move it to {code(mark.id)}",
                {old: None, subject_of(self.row, mark.id): hand_mark},
                f"Move all to {code(mark.id)}",
            )
            for mark in likely[:_MOST_OFFERED]
        ]
        return Doubt(
            f"{old.exercise} no longer has {code(name)}, which was marked by hand",
            f"A person gave {format_points(hand_mark.score)} for {code(name)}, which is no longer a question.",
            (*moves, Remedy("Drop the mark", {old: None}, "Drop all these marks")),
        )


def _as_shown(mark: Mark) -> str:
    """Returns a digest of the answer as a marker saw it. A function has no value to show, so its feedback stands in."""
    return digest(mark.answer, mark.feedback if mark.kind in ("function", "tests") else "")


def _share(mark: Mark) -> float | None:
    return None if mark.score is None else round(mark.score / (mark.max_score or 1), 4)
