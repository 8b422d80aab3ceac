"""Early feedback is what the site shows a student while they can still hand in. It must give nothing hidden away.

So it comes from a grading of its own, in which no hidden test and no hidden case is run. Removing their traces from
the real feedback wouldn't do, since a notebook can print whatever its functions were called with.
"""

import ast
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from grader.common.plain_values import SerializedValue
from grader.common.results import Mark, Result
from grader.common.run_protocol import Answer
from grader.common.wording import code, listed
from grader.marking.keys import Bundle, Key
from grader.questions.base import Question
from grader.questions.kinds.choice import ChoiceQuestion
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.tested import SuiteEntry, SuiteQuestion
from grader.questions.registry import AnyQuestion
from grader.values.conversion import capture, content_of

_LATER = "when the marks are published"


def early_bundle(bundle: Bundle) -> Bundle:
    """Returns the bundle without hidden tests and cases. If it has none, that is the very same object."""
    key = bundle.key
    if not any(map(_has_hidden_part, key.questions)):
        return bundle
    questions = _public_parts(key.questions)
    variants = []
    for variant in key.variants:
        own = _public_parts(variant.questions)
        variants.append(replace(variant, questions=own, inputs=_inputs(own, variant.questions, variant.inputs)))
    inputs = _inputs(questions, key.questions, bundle.inputs)
    return replace(bundle, key=replace(key, questions=questions, variants=tuple(variants)), inputs=inputs)


def early_result(result: Result, key: Key) -> Result:
    """Returns what a student may see of a result from the early bundle. `key` is the whole one.

    A mark has no score where the real one may differ, or where it would tell which option of a choice is right.
    """
    if result.status != "graded":
        return result
    found = {mark.id: mark for mark in result.questions}
    marks = tuple(_early_mark(question, found.get(question.id), key) for question in key.questions)
    score = round(sum(mark.score or 0 for mark in marks), 6)
    return replace(result, questions=marks, score=score, max_score=key.points, snags=())


def _early_mark(question: Question, mark: Mark | None, key: Key) -> Mark:
    def withheld(message: str) -> Mark:
        known = {"answer": mark.answer, "cells": mark.cells} if mark else {}
        blank = Mark(
            question.id, "to_review", None, question.points, kind=question.kind, extra_credit=question.is_extra
        )
        return replace(blank, feedback=message, **known)

    if not mark:
        return withheld(f"It is tested on hidden cases only. You see its result {_LATER}.")
    if mark.by_person or (mark.verdict in ("unanswered", "error", "timeout") and not _has_hidden_part(question)):
        return mark
    if _can_be_guessed(question):
        if problem := _problem_with_form(question, mark.answer):
            return replace(withheld(problem), verdict="wrong")
        return withheld(f"Your choice is recorded. You see whether it is right {_LATER}.")
    if choices := [code(other.id) for other in key.prerequisites_of(question) if _can_be_guessed(other)]:
        return withheld(f"It builds on your choice for {listed(choices)}, so you see its result {_LATER}.")
    if not _has_hidden_part(question):
        return mark
    parts = "tests" if isinstance(question, SuiteQuestion) else "cases"
    if mark.verdict in ("correct", "carried"):
        return withheld(f"It passes the public {parts}. There are hidden ones too, whose result you see {_LATER}.")
    return replace(mark, score=None)


def _can_be_guessed(question: Question) -> bool:
    """Whether the answer is one of a few, so that a verdict on each try would soon give it away."""
    if isinstance(question, ChoiceQuestion):
        return True
    right = content_of(question.right) if question.expected and not question.IS_CALLED else None
    return isinstance(right, bool | str) and str(right).casefold() in ("true", "false", "yes", "no")


def _problem_with_form(question: Question, shown_answer: str) -> str:
    """Returns why an answer is none that the prompt offers, or ""."""
    with suppress(ValueError, SyntaxError):
        answer = Answer(question.id, capture(ast.literal_eval(shown_answer)))
        return question.problem_with_form(answer) if isinstance(question, ChoiceQuestion) else ""
    return ""


def _has_hidden_part(question: Question) -> bool:
    if isinstance(question, FunctionQuestion):
        return question.public < len(question.inputs)
    return isinstance(question, SuiteQuestion) and any(test.case.hidden or _is_private(test) for test in question.tests)


def _is_private(test: SuiteEntry) -> bool:
    """Whether the test reads a file that students don't get."""
    return bool(test.plan and test.plan.private_files)


def _public_parts(questions: Sequence[AnyQuestion]) -> tuple[AnyQuestion, ...]:
    """Returns the questions without their hidden parts. A function without a public case is left out."""
    public = list(filter(None, map(_public_part, questions)))
    gone = {question.id for question in questions} - {question.id for question in public}
    return tuple(replace(each, follows=tuple(name for name in each.follows if name not in gone)) for each in public)


def _public_part(question: AnyQuestion) -> AnyQuestion | None:
    if isinstance(question, SuiteQuestion):  # Public tests run as in `check`, since a plan may hold hidden lines.
        tests = tuple(test for test in question.tests if not _is_private(test))
        return replace(question, tests=tests).public_part(exam=True)
    if not isinstance(question, FunctionQuestion) or not _has_hidden_part(question):
        return question
    by_draw = [replace(question, expected=(expected,)).public_part(exam=False) for expected in question.expected]
    if not by_draw[0].expected:
        return None
    expected = (
        replace(part.expected[0], digest=whole.digest, changes_arguments=whole.changes_arguments)
        for part, whole in zip(by_draw, question.expected, strict=True)
    )
    return replace(by_draw[0], expected=tuple(expected))


def _inputs(
    public: Iterable[Question], whole: Iterable[Question], inputs: dict[str, SerializedValue]
) -> dict[str, SerializedValue]:
    """Returns the arguments that each function is called with in early grading."""
    cut = {question.id for question in whole if _has_hidden_part(question)}
    return {each.id: each.public_cases() if each.id in cut else inputs[each.id] for each in public if each.id in inputs}
