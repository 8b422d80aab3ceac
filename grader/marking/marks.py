"""The order of verdicts: from a key and the evidence to a mark for each question."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from grader.common.base import Cell
from grader.common.results import Mark, Verdict
from grader.common.run_protocol import Answer
from grader.common.wording import clip
from grader.marking import feedback, missing_answers, value_hints
from grader.marking.answer_checker import AnswerChecker
from grader.marking.evidence import Evidence
from grader.marking.keys import Key
from grader.marking.tested_questions import mark_suite
from grader.marking.written_answers import written_answer
from grader.questions.base import HARD_CODED, Question
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.manual import ManualQuestion
from grader.questions.kinds.tested import SuiteQuestion
from grader.questions.kinds.value import ROUNDED
from grader.questions.registry import BUILT_IN
from grader.values.digests import digest_of


class _Outcome(NamedTuple):
    verdict: Verdict
    words: str = ""
    mistake: str | None = None
    share: float = 0  # For its right parts, or for its mistake.


def mark(key: Key, cells: Sequence[Cell], evidence: Evidence) -> tuple[Mark, ...]:
    marker = _Marker(key, cells, evidence)
    return tuple(marker.mark(question) for question in key.questions)


class _Marker:
    def __init__(self, key: Key, cells: Sequence[Cell], evidence: Evidence) -> None:
        self.key = key
        self.cells = cells
        self.evidence = evidence
        self.judge = AnswerChecker(key, evidence)
        self.marks: dict[str, Mark] = {}

    def mark(self, question: Question) -> Mark:
        answer = self.evidence.answer(question, 0)
        shown = question.shown(answer) if answer else ""
        work: tuple[int, ...] = ()
        if isinstance(question, SuiteQuestion):
            outcome = self.tested(question)
            work = self.evidence.placement.work.get(question.id, ()) if outcome.verdict == "to_review" else ()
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
            outcome = self.without_answer(question)
        elif not question.expected:
            outcome = _Outcome(*feedback.for_form_only(question, answer))
        else:
            outcome = self.with_circumstances(question, answer, self.outcome(question, answer))
            if outcome.verdict in ("wrong", "partial") and (share := question.share_for_parts(answer)):
                outcome = outcome._replace(verdict="partial", share=max(outcome.share, share if share < 1 else 0))
        verdict, words, mistake, share = outcome
        share = 1 if verdict in ("correct", "carried") else share
        # With no points at stake, nothing waits for a person.
        score = None if verdict == "to_review" and question.points else round(question.points * share, 6)
        hint = question.hint if self.needs_hint(question, outcome) else ""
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
            return digest_of(answer.value) + (answer.digest if isinstance(question, FunctionQuestion) else "")
        if shown and not work:
            return digest_of(" ".join(shown.split()))
        placement = self.evidence.placement
        work = work or (() if question.id in placement.unsure else placement.work.get(question.id, ()))
        cells = [self.cells[each] for each in work] or self.cells
        outputs = [each.content for index in work for each in self.evidence.run(0).outputs.get(index, ())]
        written = digest_of(repr([shown, *((each.source.strip(), each.pictures) for each in cells)]))
        return f"{written}:{digest_of(re.sub(r' at 0x[0-9a-f]+', '', ''.join(outputs)))}"

    def needs_hint(self, question: Question, outcome: _Outcome) -> bool:
        """A hint is about how to begin. It is no help with a crash, a named slip or an earlier answer."""
        if outcome.verdict not in ("wrong", "partial"):
            return outcome.verdict == "unanswered"
        return outcome.mistake in value_hints.LEAVE_IT_OPEN and not self.shaky_ground(question)

    def tested(self, question: SuiteQuestion) -> _Outcome:
        verdict, share, words = mark_suite(question, self.cells, self.evidence)
        found = self.evidence.substituted(question, 0) if verdict not in ("correct", "to_review") else None
        if not found or min(found.shares, default=0) < 1:
            return _Outcome(verdict, words, share=share)
        self.judge.put_in[question.id].update(found.earlier)
        if self.key.carries_tests:
            return self.carried(question)
        return _Outcome(verdict, f"{words}\n{feedback.for_right_method(self.slips_behind(question))}", share=share)

    def without_answer(self, question: Question) -> _Outcome:
        """Its code may have stopped only for want of an earlier answer."""
        draws = range(len(question.expected) if question.is_formula else 1)
        if question.expected and all(self.judge.finding(question.id, draw) for draw in draws):
            return self.carried(question)
        return _Outcome(*missing_answers.why(self.key, question, self.cells, self.evidence.run(0)))

    def carried(self, question: Question) -> _Outcome:
        return _Outcome("carried", feedback.for_carried(self.slips_behind(question)))

    def outcome(self, question: Question, answer: Answer) -> _Outcome:
        if foul := question.foul(answer):
            return _mistaken(question, foul, answer)
        draws = self.draws_to_consider(question)
        findings = [self.judge.finding(question.id, draw) for draw in draws]
        if all(findings):
            if words := question.not_compared(answer):
                return _Outcome("to_review", words)
            if blemish := question.blemish(answer):
                return _mistaken(question, blemish, answer)
            if "carried" in findings:
                return self.carried(question)
            is_guess = self.key.practice and (question.id, 0) in self.judge.reworked
            return _Outcome("correct", feedback.ON_ROUNDED if is_guess else "")
        if not findings[0] and (slips := self.typed_from(question, answer)):
            return _Outcome("wrong", feedback.for_typed_from(question, answer, slips))
        suspects = self.suspects(question, answer, draws)
        swap = None if findings[0] or question.bounds else value_hints.swapped(question, answer, self.judge)
        if len(suspects) == 1 and (not swap or _credit(question, min(suspects))):
            return _mistaken(question, min(suspects), answer, right_here=bool(findings[0]))
        if findings[0]:
            redrawn = self.evidence.run(draws[findings.index(None)])
            return _Outcome("wrong", feedback.for_other_data(question, self.cells, redrawn))
        measure = self.judge.measure(question, 0) if question.is_measured else None
        seen = feedback.for_wrong(question, answer, measure)
        is_open = not (suspects or question.bounds or (self.key.practice and self.slips_behind(question)))
        if reading := swap or (is_open and value_hints.reading_of(question, answer, self.judge)):
            words = reading.words if reading.mistake == value_hints.IMPOSSIBLE else f"{seen} {reading.words}"
            return _Outcome("wrong", words, reading.mistake)
        return _Outcome("wrong", seen)

    def typed_from(self, question: Question, answer: Answer) -> list[Mark]:
        """The slips that it follows from, though they can't carry it."""
        if (
            self.key.practice
            or question.bounds
            or isinstance(question, FunctionQuestion)
            or self.evidence.substituted(question, 0)
        ):
            return []
        slips = self.slips_behind(question)
        earns = any(_credit(question, each) for each in self.judge.mistakes(question.id, 0))
        return slips if not earns and self.judge.follows_own(question, answer, (each.id for each in slips)) else []

    def draws_to_consider(self, question: Question) -> range:
        """Redraws matter only where credit is at stake, or to tell two mistakes apart."""
        if not question.is_formula:
            return range(1)
        if not self.judge.finding(question.id, 0):
            suspects = self.judge.mistakes(question.id, 0)
            if len(suspects) < 2 and not any(_credit(question, each) for each in suspects):
                return range(1)
        return range(len(question.expected))

    def suspects(self, question: Question, answer: Answer, draws: range) -> set[str]:
        """The mistakes that fit under every draw."""
        judge, name = self.judge, question.id
        suspects = set(judge.mistakes(name, 0))
        for draw in draws[1:]:  # On other data, rounding too far may do no harm, or more.
            is_rounded = question.looks_rounded(self.evidence.answer(question, draw), draw)
            suspects &= judge.mistakes(name, draw) | ({ROUNDED.id} if is_rounded else set())
        is_typed = len(draws) > 1 and all(judge.is_unmoved(question, draw) for draw in draws[1:])
        rounds = ROUNDED.id in suspects and any(name in each.source and "round(" in each.source for each in self.cells)
        if is_typed and not rounds and (judge.finding(name, 0) or judge.mistakes(name, 0)):
            suspects = suspects - {ROUNDED.id} | {HARD_CODED.id}  # A rounding may hide what a redraw moved.
        suspects = suspects or question.symptoms(answer)
        if self.key.practice and self.slips_behind(question):  # The method may be right, and there is no telling.
            suspects &= BUILT_IN.keys()
        elif (found := self.evidence.substituted(question, 0)) and found.answer:  # An earlier slip may mimic one.
            lasting = question.mistakes_that_fit(found.answer.value, question.expected[0]) | BUILT_IN.keys()
            suspects = {each for each in suspects if each in lasting or _credit(question, each)}
        return suspects

    def with_circumstances(self, question: Question, answer: Answer, outcome: _Outcome) -> _Outcome:
        if outcome.verdict not in ("wrong", "partial"):
            return outcome
        words = outcome.words + feedback.circumstances(question, answer, self.cells, self.evidence.run(0))
        if self.key.practice or (
            outcome.mistake in value_hints.LEAVE_IT_OPEN and not self.typed_from(question, answer)
        ):
            words += feedback.for_shaky_ground(self.shaky_ground(question), self.key.practice)
        if self.key.practice and not outcome.mistake and self.judge.may_be_blurred(question, answer):
            words += feedback.PERHAPS_ON_ROUNDED
        return outcome._replace(words=words)

    def shaky_ground(self, question: Question) -> list[Mark]:
        """The earlier slips that may be all that is wrong with it."""
        slips = [each for each in self.slips_behind(question) if each.verdict in ("wrong", "partial")]
        found = self.evidence.substituted(question, 0) if slips else None
        return [] if found and (found.answer or found.shares) and not self.judge.put_in[question.id] else slips

    def slips_behind(self, question: Question) -> list[Mark]:
        names = set(self.judge.put_in[question.id] or question.follows)
        for each in reversed(self.key.questions):
            names.update((self.judge.put_in[each.id] or each.follows) if each.id in names else ())
        earlier = [each for each in self.marks.values() if each.id in names]
        wrong = [each for each in earlier if each.verdict in ("wrong", "partial")]
        absent = [each for each in earlier if each.verdict in ("unanswered", "error", "timeout")]
        return wrong + (absent if self.judge.put_in[question.id] else [])


def _mistaken(question: Question, mistake: str, answer: Answer, right_here: bool = False) -> _Outcome:
    words, credit = feedback.for_mistake(question, mistake, answer, right_here), _credit(question, mistake)
    return _Outcome("partial" if credit else "wrong", words, mistake, credit)


def _credit(question: Question, mistake: str) -> float:
    return question.known_mistake(mistake).credit
