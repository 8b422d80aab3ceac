"""The order of verdicts: from a key and the evidence to a mark for each question."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from grader.marking import feedback, missing
from grader.marking.evidence import Evidence
from grader.marking.judge import Judge
from grader.marking.prose import written_answer
from grader.marking.suites import mark_suite
from grader.model.base import Cell
from grader.model.protocol import Answer
from grader.model.results import Mark, Verdict
from grader.questions.keys import Key
from grader.questions.kinds import BUILT_IN
from grader.questions.manual import ManualQuestion
from grader.questions.question import HARD_CODED, Question
from grader.questions.suite import SuiteQuestion
from grader.values.digests import digest_of
from grader.wording import clip


class _Outcome(NamedTuple):
    verdict: Verdict
    words: str = ""
    mistake: str | None = None
    share: float = 0  # For its right parts.


def mark(key: Key, cells: Sequence[Cell], evidence: Evidence) -> tuple[Mark, ...]:
    marker = _Marker(key, cells, evidence)
    return tuple(marker.mark(question) for question in key.questions)


class _Marker:
    def __init__(self, key: Key, cells: Sequence[Cell], evidence: Evidence) -> None:
        self.key = key
        self.cells = cells
        self.evidence = evidence
        self.judge = Judge(key, evidence)
        self.marks: dict[str, Mark] = {}

    def mark(self, question: Question) -> Mark:
        answer = self.evidence.answer(question, 0)
        shown = question.shown(answer) if answer else ""
        work: tuple[int, ...] = ()
        if isinstance(question, SuiteQuestion):
            verdict, share, words = mark_suite(question, self.cells, self.evidence)
            outcome = _Outcome(verdict, words, share=share)
            work = self.evidence.placement.work.get(question.id, ()) if verdict == "to_review" else ()
        elif isinstance(question, ManualQuestion):
            work = self.evidence.placement.work.get(question.id, ())
            shown = clip("\n\n".join(self.cells[each].source.strip() for each in work), 50_000)
            outcome = _Outcome(
                *feedback.for_manual(shown, question.id in self.evidence.placement.unsure, question.points)
            )
        elif question.BY_PERSON:
            shown, work, is_astray = written_answer(self.key, question, self.cells, answer)
            outcome = _Outcome(*feedback.for_written(shown, is_astray))
        elif answer is None:
            outcome = _Outcome(*missing.why(self.key, question, self.cells, self.evidence.run(0)))
        elif not question.expected:
            outcome = _Outcome(*feedback.for_form_only(question, answer))
        else:
            outcome = self.with_circumstances(question, answer, self.outcome(question, answer))
            if outcome.verdict in ("wrong", "partial") and (share := question.share_for_parts(answer)):
                outcome = outcome._replace(verdict="partial", share=share if share < 1 else 0)
        verdict, words, mistake, share = outcome
        share = 1 if verdict in ("correct", "carried") else max(share, _credit(question, mistake))
        # With no points at stake, nothing waits for a person.
        score = None if verdict == "to_review" and question.points else round(question.points * share, 6)
        hint = "" if verdict in ("correct", "carried", "to_review") else question.hint
        self.marks[question.id] = Mark(
            question.id,
            verdict,
            score,
            question.points,
            mistake,
            words,
            question.kind,
            shown,
            hint,
            extra_credit=question.is_extra,
            cells=tuple(each + 1 for each in work),
            digest="" if self.key.practice else self.digest(question, answer, shown, work),
        )
        return self.marks[question.id]

    def digest(self, question: Question, answer: Answer | None, shown: str, work: tuple[int, ...]) -> str:
        """Of all that a person would go by. Where no answer is found, that is the whole notebook."""
        if answer and not question.BY_PERSON:
            return digest_of(answer.value) + (answer.digest if question.IS_CALLED else "")
        if shown and not work:
            return digest_of(" ".join(shown.split()))
        placement = self.evidence.placement
        work = work or (() if question.id in placement.unsure else placement.work.get(question.id, ()))
        cells = [self.cells[each] for each in work] or self.cells
        outputs = [each.content for index in work for each in self.evidence.run(0).outputs.get(index, ())]
        written = digest_of(repr([shown, *((each.source.strip(), each.pictures) for each in cells)]))
        return f"{written}:{digest_of(re.sub(r' at 0x[0-9a-f]+', '', ''.join(outputs)))}"

    def outcome(self, question: Question, answer: Answer) -> _Outcome:
        if foul := question.foul(answer):
            return _mistaken(question, foul, answer)
        draws = self.draws_to_consider(question)
        findings = [self.judge.finding(question.id, draw) for draw in draws]
        is_typed = self.is_constant(question, draws) and set(findings[1:]) != {"correct"}
        if all(findings) and not is_typed:
            if blemish := question.blemish(answer):
                return _mistaken(question, blemish, answer)
            if "carried" in findings:
                return _Outcome("carried", feedback.for_carried(self.slips_behind(question)))
            return _Outcome("correct")
        if len(suspects := self.suspects(question, answer, draws, is_typed)) == 1:
            return _mistaken(question, suspects.pop(), answer, right_here=bool(findings[0]))
        if findings[0]:
            redrawn = self.evidence.run(draws[findings.index(None)])
            return _Outcome("wrong", feedback.for_other_data(question, self.cells, redrawn))
        measure = self.judge.measure(question, 0) if question.is_measured else None
        return _Outcome("wrong", feedback.for_wrong(question, answer, measure))

    def draws_to_consider(self, question: Question) -> range:
        """Redraws matter only where credit is at stake, or to tell two mistakes apart."""
        if not question.is_formula:
            return range(1)
        if not self.judge.finding(question.id, 0):
            suspects = self.judge.mistakes(question.id, 0)
            if len(suspects) < 2 and not any(_credit(question, each) for each in suspects):
                return range(1)
        return range(len(question.expected))

    def is_constant(self, question: Question, draws: range) -> bool:
        first, *others = (self.evidence.answer(question, draw) for draw in draws)
        return bool(others) and all(
            each and first and digest_of(each.value) == digest_of(first.value) for each in others
        )

    def suspects(self, question: Question, answer: Answer, draws: range, is_typed: bool) -> set[str]:
        """The mistakes that fit under every draw."""
        suspects = set(frozenset.intersection(*(self.judge.mistakes(question.id, draw) for draw in draws)))
        if is_typed and (self.judge.finding(question.id, 0) or self.judge.mistakes(question.id, 0)):
            suspects.add(HARD_CODED.id)
        suspects = suspects or question.symptoms(answer)
        if self.key.practice and self.slips_behind(question):  # The method may be right, and there is no telling.
            suspects &= BUILT_IN.keys()
        return suspects

    def with_circumstances(self, question: Question, answer: Answer, outcome: _Outcome) -> _Outcome:
        if outcome.verdict not in ("wrong", "partial"):
            return outcome
        words = outcome.words + feedback.circumstances(question, answer, self.cells, self.evidence.run(0))
        if self.key.practice or not outcome.mistake:
            words += feedback.for_shaky_ground(self.slips_behind(question), self.key.practice)
        return outcome._replace(words=words)

    def slips_behind(self, question: Question) -> list[Mark]:
        earlier = (self.marks[each.id] for each in self.key.followed_by(question))
        return [each for each in earlier if each.verdict in ("wrong", "partial")]


def _mistaken(question: Question, mistake: str, answer: Answer, right_here: bool = False) -> _Outcome:
    words = feedback.for_mistake(question, mistake, answer, right_here)
    return _Outcome("partial" if _credit(question, mistake) else "wrong", words, mistake)


def _credit(question: Question, mistake: str | None) -> float:
    return question.known_mistake(mistake).credit if mistake else 0
