"""The order of verdicts: decides the mark for each question, from the key and the notebook's runs.

Read it from top to bottom. In each function, the first case that applies decides. `CheckedAnswer` supplies the facts,
and `feedback.py` the sentences.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from grader.common.base import Cell
from grader.common.results import Mark, Verdict
from grader.common.run_protocol import Answer
from grader.common.wording import clip
from grader.marking import feedback, missing_answers, value_hints
from grader.marking.answer_checker import AnswerChecker
from grader.marking.checked_answer import CheckedAnswer
from grader.marking.evidence import Evidence
from grader.marking.keys import Key
from grader.marking.tested_questions import mark_suite
from grader.marking.written_answers import written_answer
from grader.questions.base import Question
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.manual import ManualQuestion
from grader.questions.kinds.tested import SuiteQuestion
from grader.values.digests import digest_of


@dataclass(frozen=True)
class _Outcome:
    """A verdict with its feedback, before it is turned into a `Mark`."""

    verdict: Verdict
    message: str = ""
    mistake: str | None = None
    share: float = 0  # The share of the points that a wrong answer earns.
    shown: str = ""  # The answer as text.
    cells: tuple[int, ...] = ()  # The indexes of the cells that a person is to mark.
    may_rest_on: tuple[str, ...] = ()
    is_from_slip: bool = False


def mark(key: Key, cells: Sequence[Cell], evidence: Evidence) -> tuple[Mark, ...]:
    """Returns a mark for each of the key's questions. Both grading and a student's `check` go through here."""
    checker = AnswerChecker(key, evidence)
    done: list[tuple[CheckedAnswer, Mark]] = []
    for question in key.questions:
        checked = CheckedAnswer(question, cells, checker, earlier=tuple(done))
        done.append((checked, _as_mark(checked, _outcome(checked))))
    return tuple(mark for _, mark in done)


def _outcome(checked: CheckedAnswer) -> _Outcome:
    """Chooses how a question is marked, by its kind and by whether it has an answer."""
    question, placement = checked.question, checked.evidence.placement
    answer = checked.evidence.answer(question, 0)
    if isinstance(question, SuiteQuestion):
        return _by_tests(checked, question)
    if isinstance(question, ManualQuestion):
        indexes = placement.work.get(question.id, ())
        text = clip("\n\n".join(checked.cells[index].source.strip() for index in indexes), 50_000)
        verdict, message = feedback.for_manual(text, question.id in placement.unsure, question.points)
        return _Outcome(verdict, message, shown=text, cells=indexes)
    if question.BY_PERSON:
        text, indexes, is_a_guess = written_answer(checked.key, question, checked.cells, answer)
        return _Outcome(*feedback.for_written(text, is_a_guess), shown=text, cells=indexes)
    if answer is None:
        return _unanswered(checked)
    return replace(_by_value(checked, answer), shown=question.shown(answer))


def _by_tests(checked: CheckedAnswer, question: SuiteQuestion) -> _Outcome:
    """Marks a question by its tests. If they pass once earlier answers are put right, the method is right."""
    verdict, share, message = mark_suite(question, checked.cells, checked.evidence)
    if verdict == "to_review":
        return _Outcome(verdict, message, cells=checked.evidence.placement.work.get(question.id, ()))
    if not checked.corrected:
        return _Outcome(verdict, message, share=share)
    if checked.key.carries_tests:
        return _carried(checked)
    return _Outcome(verdict, f"{message}\n{feedback.for_right_method(checked.slips_behind)}", share=share)


def _unanswered(checked: CheckedAnswer) -> _Outcome:
    """Says why there is no answer, unless its code stopped only for want of an earlier one."""
    if checked.findings and all(finding.verdict for finding in checked.findings):
        return _carried(checked)
    return _Outcome(*missing_answers.explain(checked.key, checked.question, checked.cells, checked.evidence.run(0)))


def _by_value(checked: CheckedAnswer, answer: Answer) -> _Outcome:
    """Marks an answer by comparing its value with the key."""
    question = checked.question
    if not question.expected:  # The key in a stub may have no values.
        return _Outcome(*feedback.for_form_only(question, answer))
    if mistake := question.disqualifying_mistake(answer):
        outcome = _with_mistake(question, mistake, answer)
    elif all(finding.verdict for finding in checked.findings):
        outcome = _right(checked, answer)
    else:
        outcome = _wrong(checked, answer)
    if outcome.verdict not in ("wrong", "partial"):
        return outcome
    outcome = _with_other_causes(checked, answer, outcome)
    if share := question.share_for_parts(answer):
        return replace(outcome, verdict="partial", share=max(outcome.share, share if share < 1 else 0))
    return outcome


def _right(checked: CheckedAnswer, answer: Answer) -> _Outcome:
    """Marks an answer whose value earns its marks under every draw."""
    question = checked.question
    if message := question.not_compared(answer):
        return _Outcome("to_review", message)
    if mistake := question.minor_mistake(answer):
        return _with_mistake(question, mistake, answer)
    if any(finding.verdict == "carried" for finding in checked.findings):
        return _carried(checked)
    is_estimate = checked.key.practice and checked.findings[0].is_reworked
    return _Outcome("correct", feedback.ON_ROUNDED if is_estimate else "")


def _wrong(checked: CheckedAnswer, answer: Answer) -> _Outcome:
    """Marks an answer that is wrong under some draw, with the most specific explanation that holds."""
    question, checker = checked.question, checked.checker
    is_right_on_original = bool(checked.findings[0].verdict)
    if not is_right_on_original and (slips := checked.typed_from(answer)):
        return _Outcome("wrong", feedback.for_typed_from(question, answer, slips), is_from_slip=True)

    mistakes = checked.fitting_mistakes(answer)
    hint = None if is_right_on_original or question.bounds else value_hints.swapped(question, answer, checker)
    if len(mistakes) == 1 and (not hint or question.credit_for(min(mistakes))):
        return _with_mistake(question, min(mistakes), answer, is_right_on_original)
    if is_right_on_original:
        draw = next(draw for draw, finding in enumerate(checked.findings) if not finding.verdict)
        return _Outcome("wrong", feedback.for_other_data(question, checked.cells, checked.evidence.run(draw)))

    message = feedback.for_wrong(question, answer, checker.measure(question, 0) if question.is_measured else None)
    if not (hint or mistakes or question.bounds or (checked.key.practice and checked.slips_behind)):
        hint = value_hints.hint_for(question, answer, checker)
    if not hint:
        return _Outcome("wrong", message)
    message = hint.message if hint.stands_alone else f"{message} {hint.message}"
    return _Outcome("partial" if hint.credit else "wrong", message, hint.mistake, hint.credit)


def _carried(checked: CheckedAnswer) -> _Outcome:
    return _Outcome("carried", feedback.for_carried(checked.slips_behind))


def _with_mistake(question: Question, mistake: str, answer: Answer, is_right_on_original: bool = False) -> _Outcome:
    """Marks an answer that shows a known mistake, which may earn a share of the points."""
    message, credit = (
        feedback.for_mistake(question, mistake, answer, is_right_on_original),
        question.credit_for(mistake),
    )
    return _Outcome("partial" if credit else "wrong", message, mistake, credit)


def _with_other_causes(checked: CheckedAnswer, answer: Answer, outcome: _Outcome) -> _Outcome:
    """Adds what else may lie behind a wrong answer: a failed cell, or an earlier answer."""
    question = checked.question
    message = outcome.message + feedback.circumstances(question, answer, checked.cells, checked.evidence.run(0))
    if not checked.key.practice:  # Diagnosis names the earlier answers, unless it finds a fault in this one.
        is_open = outcome.mistake in value_hints.UNEXPLAINED and not checked.typed_from(answer)
        earlier = tuple(mark.id for mark in checked.wrong_prerequisites) if is_open else ()
        return replace(outcome, message=message, may_rest_on=earlier)
    message += feedback.for_wrong_prerequisites([mark.id for mark in checked.wrong_prerequisites], practice=True)
    if not outcome.mistake and checked.checker.may_rest_on_rounding(question, answer):
        message += feedback.PERHAPS_ON_ROUNDED
    return replace(outcome, message=message)


def _as_mark(checked: CheckedAnswer, outcome: _Outcome) -> Mark:
    question = checked.question
    share = 1 if outcome.verdict in ("correct", "carried") else outcome.share
    is_undecided = outcome.verdict == "to_review" and question.points  # With no points at stake, nothing waits.
    return Mark(
        id=question.id,
        verdict=outcome.verdict,
        score=None if is_undecided else round(question.points * share, 6),
        max_score=question.points,
        mistake=outcome.mistake,
        feedback=outcome.message,
        kind=question.kind,
        answer=outcome.shown,
        hint=question.hint if _needs_hint(checked, outcome) else "",
        extra_credit=question.is_extra,
        cells=tuple(index + 1 for index in outcome.cells),
        may_rest_on=outcome.may_rest_on,
        is_from_slip=outcome.is_from_slip,
        digest="" if checked.key.practice else _digest(checked, outcome),
    )


def _needs_hint(checked: CheckedAnswer, outcome: _Outcome) -> bool:
    """Whether to show the author's hint on how to begin. It is no help with a crash, a named slip or an earlier one."""
    if outcome.verdict not in ("wrong", "partial"):
        return outcome.verdict == "unanswered"
    return outcome.mistake in value_hints.UNEXPLAINED and not checked.wrong_prerequisites


def _digest(checked: CheckedAnswer, outcome: _Outcome) -> str:
    """Returns a hash of all that a marker would look at, so that their mark is questioned if any of it changes.

    That is the answer's value, or else its text, or else its cells. If none of those is found, it is the notebook.
    """
    question, placement = checked.question, checked.evidence.placement
    answer = checked.evidence.answer(question, 0)
    if answer and not question.BY_PERSON:
        return digest_of(answer.value) + (answer.digest if isinstance(question, FunctionQuestion) else "")
    if outcome.shown and not outcome.cells:
        return digest_of(" ".join(outcome.shown.split()))
    indexes = outcome.cells or (() if question.id in placement.unsure else placement.work.get(question.id, ()))
    cells = [checked.cells[index] for index in indexes] or checked.cells
    outputs = [output.content for index in indexes for output in checked.evidence.run(0).outputs.get(index, ())]
    written = digest_of(repr([outcome.shown, *((cell.source.strip(), cell.pictures) for cell in cells)]))
    return f"{written}:{digest_of(re.sub(r' at 0x[0-9a-f]+', '', ''.join(outputs)))}"
