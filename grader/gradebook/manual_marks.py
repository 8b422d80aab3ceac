"""A person's mark in the place of the automatic one, and whatever has undermined it since."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from grader.common.base import digest
from grader.common.results import BY_PERSON, Criterion, Mark, Result, Verdict
from grader.common.wording import clip, code, format_points, listed
from grader.gradebook import rubrics
from grader.gradebook.doubts import Doubt, Remedy
from grader.gradebook.journal import Decided, HandMark, RubricItem, Subject
from grader.gradebook.store import Row

_SHOWN_WHOLE = ("written", "choice")
_MOST_OFFERED = 5


def against(given: HandMark, automatic: Mark, row: Row) -> HandMark:
    """Tied to the answer and the automatic mark as they now are."""
    return replace(
        given,
        shown=_as_shown(automatic),
        digest=automatic.digest,
        answer=clip(automatic.answer, 2000),
        submission=row.id,
        content=row.content,
        automatic=_share(automatic),
    )


def subject_of(row: Row, question: str) -> Subject:
    return Subject("mark", row.submission.sender.key, row.submission.exercise, question)


@dataclass(frozen=True)
class HandMarks:
    """Those of one attempt."""

    row: Row
    given: Mapping[str, HandMark]
    items: Mapping[str, RubricItem]

    def applied(self, result: Result) -> tuple[Result, list[Doubt]]:
        if not result.questions:
            return result, []
        doubts = [doubt for mark in result.questions if mark.id in self.given for doubt in self._doubts(mark)]
        flagged = {doubt.question for doubt in doubts}
        marks = tuple(
            self._final(mark, mark.id in flagged) if mark.id in self.given else mark for mark in result.questions
        )
        doubts += [self._lost(name, result) for name in self.given if name not in [mark.id for mark in marks]]
        return replace(result, questions=marks, score=round(sum(mark.score or 0 for mark in marks), 6)), doubts

    def _final(self, mark: Mark, is_flagged: bool) -> Mark:
        given = self.given[mark.id]
        score = min(given.score, mark.max_score)
        verdict: Verdict = "correct" if score == mark.max_score else "partial" if score else "wrong"
        # What the grader said stays only where the person agrees that something is wrong.
        if mark.by_person or verdict == "correct" or mark.verdict == "to_review":
            mark = replace(mark, feedback="", hint="", mistake=None, where=None)
        rubric = tuple(given.items.values())
        return replace(
            mark, verdict=verdict, score=score, comment=given.comment, manual=True, stale=is_flagged, rubric=rubric
        )

    def _doubts(self, mark: Mark) -> Iterator[Doubt]:
        given, subject, name = self.given[mark.id], subject_of(self.row, mark.id), code(mark.id)
        score, most = format_points(given.score), format_points(mark.max_score)
        where = f"{name} in {subject.exercise}"

        def remedy(label: str, value: Decided, for_all: str) -> Remedy:
            return Remedy(label, {subject: value}, for_all)

        keep = remedy(f"Keep {score}", against(given, mark, self.row), "Keep all these marks")
        if self._has_changed(given, mark):
            yield Doubt(
                f"Answers to {where} have changed since they were marked",
                f"{name} has changed since it was marked.",
                (keep, remedy("Remove the mark", None, "Remove all these marks")),
                mark.id,
            )
        elif not mark.by_person and _share(mark) != given.automatic and mark.score not in (None, given.score):
            automatic = format_points(mark.score or 0)
            yield Doubt(
                f"Automatic marks for {where} have changed under a person's",
                f"The automatic mark for {name} is now {automatic}, and was another when a person gave {score}.",
                (remedy(f"Take {automatic}", None, "Take all the automatic marks"), keep),
                mark.id,
            )
        if given.out_of != mark.max_score or given.score > mark.max_score:
            was = "other points" if given.out_of in (None, mark.max_score) else format_points(given.out_of or 0)
            kept = replace(given, score=min(given.score, mark.max_score), out_of=mark.max_score)
            kept = kept if self._is_its_sum(kept) else replace(kept, base=None)
            remedies = [remedy(f"Keep {format_points(kept.score)} of {most}", kept, "Keep all the scores as they are")]
            yield Doubt(
                f"{where} is now worth {most}, and was marked out of {was}",
                f"{name} was given {score} out of {was}, and is now worth {most}.",
                (*self._scaled(given, mark), *remedies),
                mark.id,
            )
        elif (current := self._as_they_stand(given)) != given.items or not self._is_its_sum(given):
            changed = [
                code(criterion.text, 80) for key, criterion in given.items.items() if current.get(key) != criterion
            ]
            applied = rubrics.with_items(given, current, self.items)
            yield Doubt(
                f"The rubric of {where} is no longer the one that was used",
                f"The mark for {name} has {listed(changed)}, which the rubric has changed or retired since."
                if changed
                else f"The items ticked for {name} gave {score}. The rubric now counts from"
                f" {format_points(applied.base or 0)}, so they give {format_points(applied.score)}.",
                (
                    remedy(f"Follow the rubric: {format_points(applied.score)}", applied, "Follow the rubric in all"),
                    remedy(f"Keep {score}, without items", replace(given, items={}, base=None), "Keep all the scores"),
                ),
                mark.id,
            )

    def _has_changed(self, given: HandMark, mark: Mark) -> bool:
        is_same_notebook = given.content == self.row.content
        if not is_same_notebook and mark.score is None and mark.kind not in (*BY_PERSON, "tests"):
            return True  # The person went by something that the grader can't compare, so its digest leaves that out.
        if given.digest and mark.digest:
            steady = given.digest.partition(":")[0], mark.digest.partition(":")[0]
            return steady[0] != steady[1] if is_same_notebook else given.digest != mark.digest
        return given.shown != _as_shown(mark) or not (is_same_notebook or mark.kind in _SHOWN_WHOLE)

    def _is_its_sum(self, given: HandMark) -> bool:
        """Whether its ticks would give the same score today. Scaling rounds each item, so a trace may differ."""
        return abs(rubrics.with_items(given, given.items, self.items).score - given.score) < 1e-4

    def _as_they_stand(self, given: HandMark) -> dict[str, Criterion]:
        return {key: item.criterion for key in given.items if (item := self.items.get(key)) and not item.is_retired}

    def _scaled(self, given: HandMark, mark: Mark) -> Iterator[Remedy]:
        if not given.out_of or given.out_of == mark.max_score:
            return
        ratio, subject = mark.max_score / given.out_of, subject_of(self.row, mark.id)

        def scaled(criterion: Criterion) -> Criterion:
            return replace(criterion, points=round(criterion.points * ratio, 6))

        items = {key: scaled(criterion) for key, criterion in given.items.items()}
        score, base = round(given.score * ratio, 6), given.base and round(given.base * ratio, 6)
        changes: dict[Subject, Decided] = {
            Subject("item", "", subject.exercise, key): replace(
                item, criterion=scaled(item.criterion), out_of=mark.max_score
            )
            for key, item in self.items.items()
            if (item.question, item.out_of) == (mark.id, given.out_of)
        }
        changes[subject] = replace(given, score=score, base=base, items=items, out_of=mark.max_score)
        yield Remedy(f"Scale to {format_points(score)}", changes, "Scale all")

    def _lost(self, name: str, result: Result) -> Doubt:
        given, old = self.given[name], subject_of(self.row, name)
        free = [mark for mark in result.questions if mark.id not in self.given]
        same = [
            mark
            for mark in free
            if (mark.answer and _as_shown(mark) == given.shown) or mark.digest == given.digest != ""
        ]
        likely = same or sorted(
            free, key=lambda mark: (mark.by_person != (given.automatic is None), mark.max_score != given.out_of)
        )
        moves = [
            Remedy(
                f"Move it to {code(mark.id)}",
                {old: None, subject_of(self.row, mark.id): given},
                f"Move all to {code(mark.id)}",
            )
            for mark in likely[:_MOST_OFFERED]
        ]
        return Doubt(
            f"{old.exercise} no longer has {code(name)}, which was marked by hand",
            f"A person gave {format_points(given.score)} for {code(name)}, which is no longer a question.",
            (*moves, Remedy("Drop the mark", {old: None}, "Drop all these marks")),
        )


def _as_shown(mark: Mark) -> str:
    """A function has no value to show, so there its feedback stands for it."""
    return digest(mark.answer, mark.feedback if mark.kind in ("function", "tests") else "")


def _share(mark: Mark) -> float | None:
    return None if mark.score is None else round(mark.score / (mark.max_score or 1), 4)
