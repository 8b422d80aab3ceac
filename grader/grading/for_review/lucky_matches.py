"""Finds the answers that have the right value, but perhaps by luck and not by a right method. A person decides on them.

A median of 2010 passes for a mean of 2011.15, as if it were rounded. Beside a statistic, any tiny p-value passes for
any other, and so do many others once they are rounded to 0.001. Labelled rows are compared in any order, though the
prompt may ask for the one that `groupby` gives.
"""

import re
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from grader.common.plain_values import Value
from grader.common.results import Mark
from grader.common.wording import code
from grader.grading.for_review.method_doubts import doubt_on_method, lacks_the_reference
from grader.grading.for_review.misleading_axes import doubt_on_axes
from grader.grading.for_review.undecided import for_a_person, is_full
from grader.grading.question_code import NotebookCode
from grader.marking.evidence import Evidence
from grader.marking.feedback_lines import is_typed
from grader.notebooks.dataflow.statements import any_has
from grader.questions.base import Question
from grader.questions.kinds.figure import FigureQuestion
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.value import ValueQuestion, is_distinctive
from grader.questions.prompts import asks_for_an_order, asks_to_reset_the_index, speaks_of_shape
from grader.values import numbers, table_layout
from grader.values.bins import has_bins
from grader.values.content import Grid, entries, is_collection, is_number, numbers_in, sole_entry
from grader.values.conversion import content_of
from grader.values.fits import Fit

# What may shorten a number: rounding, cutting or formatting, and also a decimal that was typed in.
_SHORTENS = re.compile(r"round|int\b|int\d|floor|ceil|trunc|fix\b|quantize|//|format|[:%]\.\d|float\(")
MAY_SHORTEN = re.compile(rf"{_SHORTENS.pattern}|\d\.\d")
NOT_NOISE = numbers.within(relative=1e-5)
_TWO_DIGITS = numbers.within(relative=0.051)
_ONLY_RESHAPES = re.compile(
    r"^\w+ = (\w+\.(squeeze|reshape|ravel|flatten|expand_dims)\([^()]*\)|\w+\[[:, ]*np\.newaxis.*)$"
)
_FORMULA = re.compile(r"'[^']+~[^']+'")
_P_VALUE = re.compile(r"(?i)\bp.?val")


def with_lucky_matches(marks: Sequence[Mark], work: NotebookCode, evidence: Evidence) -> tuple[Mark, ...]:
    """Returns the marks, with a full one left to a person if it may be right by luck."""
    return tuple(_reconsidered(mark, work, evidence) if is_full(mark) else mark for mark in marks)


def is_compared_loosely(question: Question) -> bool:
    """Whether a rounding of the right value passes, though neither the author nor the prompt has asked for that."""
    if not (isinstance(question, ValueQuestion) and question.IS_CAPTURED_WHOLE):
        return False
    return not (question.has_tolerance or question.bounds or question.precision)


def _reconsidered(mark: Mark, work: NotebookCode, evidence: Evidence) -> Mark:
    question, answer = work.solution_code.questions[mark.id], work.run.answers.get(mark.id)
    if not answer:
        if model := _model_without_a_formula(question, work, evidence):
            why = f"Your code for {code(mark.id)} fails with your {code(model)}, but works with the solution's."
            return for_a_person(mark, why, work.own_statements(question))
        return mark
    if mark.verdict == "correct" and (why := _doubt_on_a_right_value(question, answer.value, work)):
        return for_a_person(mark, f"Your {code(mark.id)} {why}.", work.own_statements(question))
    if (
        isinstance(question, FigureQuestion)
        and answer.captions
        and (why := doubt_on_axes(question, answer.value, answer.captions, work))
    ):
        return for_a_person(mark, f"Your {code(mark.id)} has the right data, but {why}.", work.own_statements(question))
    if lacks_the_reference(question, work):
        why = (
            f"Your {code(mark.id)} is the right fit, but doesn't seem to have the reference category that is asked for."
        )
        return for_a_person(mark, why, work.own_statements(question))
    if mark.verdict == "carried" and _is_carried_by_chance(question, work, evidence):
        why = (
            f"Your {code(mark.id)} fits your earlier answers, but your code wouldn't get it right from the right ones."
        )
        return for_a_person(mark, why, work.own_statements(question))
    if not isinstance(question, ValueQuestion):
        return mark
    if _has_an_order_without_a_sort(question, work):
        # A carried answer can be compared with the solution's only once the earlier answers are right.
        substituted = evidence.substituted(question, 0) if mark.verdict == "carried" else None
        value = ((substituted and substituted.answer) or answer).value
        if question.is_right(value, 0) and not replace(question, in_order=True).is_right(value, 0):
            why = f"Your {code(mark.id)} has the right entries, but perhaps not in the order that the prompt asks for."
            return for_a_person(mark, why, work.own_statements(question))
    if not is_compared_loosely(question) or question.is_formula or mark.verdict == "carried":
        return mark  # The author has said what is near enough, or it is checked on other data too.
    rights, actual = question.expected[0].right, content_of(answer.value)
    if not question.is_right(answer.value, 0) or any(
        question.matches(answer.value, one, NOT_NOISE, 0) for one in rights
    ):
        return mark
    own = work.own_statements(question)
    if is_number(sole_entry(actual)) and not question.matches(answer.value, question.right, NOT_NOISE, numbers.TINY):
        if len(rights) == 1 and not any(is_typed(one) or MAY_SHORTEN.search(one.text) for one in own):
            why = f"Your {code(mark.id)} is near the right value, but your code doesn't round, so it may be another."
            return for_a_person(mark, why, own)
        if not any(question.matches(answer.value, one, _TWO_DIGITS) for one in rights):
            why = f"Your {code(mark.id)} is rounded to one digit, so the grader can't tell it from other values."
            return for_a_person(mark, why, own)
    elif _has_tiny_entry(actual) and not question.matches(answer.value, question.right, noise=0):
        is_about_p = any(_P_VALUE.search(cell.source) for cell in work.bundle.solved)
        why = f"Your {code(mark.id)} is right, except perhaps for a tiny p-value."
        return for_a_person(mark, why, own) if is_about_p else mark
    return mark


def _doubt_on_a_right_value(question: Question, value: Value, work: NotebookCode) -> str:
    """Returns the rest of a sentence on what the code or the value lacks, though it compares as right. Usually ""."""
    if why := doubt_on_method(question, work):
        return f"has the right value, but {why}"
    if _has_results_that_look_rounded(question, value, work):
        return "gives nearly the right results, but your code doesn't round"
    if _lacks_its_labels(question, value) and not has_bins(content_of(question.right)):  # Bins have an order.
        return "has the right values, but nothing says which row is which"
    if _keeps_its_old_index(question, value, work):
        return "has the right values, but its index isn't reset"
    if _has_other_dimensions(question, value, work):
        return "has the right values, but perhaps not the shape that the prompt asks for"
    return ""


def _has_results_that_look_rounded(question: Question, value: Value, work: NotebookCode) -> bool:
    """Whether a function's results pass only as roundings of the right ones, though neither notebook rounds."""
    if not (isinstance(question, FunctionQuestion) and question.expected) or question.expected[0].ties:
        return False
    if question.has_tolerance or question.precision or question.is_measured:
        return False
    if any(question.matches(value, one, NOT_NOISE, numbers.TINY) for one in question.expected[0].right):
        return False
    return not any_has(_SHORTENS, [*work.own_statements(question), *work.solution_code.own_statements(question)])


def _lacks_its_labels(question: Question, value: Value) -> bool:
    """Whether a table or Series has only row numbers, where the solution's rows have names."""
    if not (question.IS_CAPTURED_WHOLE and question.expected) or question.is_unnamed:
        return False
    actual, expected = content_of(value), content_of(question.right)
    if not (isinstance(actual, Grid) and isinstance(expected, Grid) and expected.has_named_index and len(expected) > 1):
        return False
    has_names = any(isinstance(label, str) for level in expected.levels for label in entries(level[:1]))
    return has_names and not actual.levels and len(actual.columns) == len(expected.columns)


def _keeps_its_old_index(question: Question, value: Value, work: NotebookCode) -> bool:
    """Whether the prompt asks to reset a table's index, and the student's row numbers still have gaps."""
    if not (question.expected and asks_to_reset_the_index(work.bundle.prompts.get(question.id, ""))):
        return False
    return "index" in table_layout.differing_aspects(value, question.right)


def _has_other_dimensions(question: Question, value: Value, work: NotebookCode) -> bool:
    """Whether shape is a part of the task, and the array is flat where the solution's is a column, or the reverse."""
    if not (question.IS_CAPTURED_WHOLE and question.expected) or question.bounds:
        return False
    actual, expected = content_of(value), content_of(question.right)
    if not (isinstance(expected, np.ndarray) and (isinstance(actual, np.ndarray) or is_number(actual))):
        return False
    if np.shape(actual) == expected.shape or max(np.ndim(actual), expected.ndim) <= 1:
        return False
    is_the_task = question.stored_in and any_has(_ONLY_RESHAPES, work.solution_code.statements_for(question)[-2:-1])
    return bool(is_the_task or speaks_of_shape(work.bundle.prompts.get(question.id, "")))


def _model_without_a_formula(question: Question, work: NotebookCode, evidence: Evidence) -> str:
    """Returns an earlier model that was put right for this answer, if only the solution's has a formula. Else "".

    Such a model picks its own columns and adds its own constant, so it hides a slip in preparing new rows.
    """
    substituted = evidence.substituted(question, 0) if question.HAS_VARIABLE else None
    for earlier in (work.solution_code.questions[name] for name in (substituted.earlier if substituted else ())):
        if earlier.KIND == "model" and isinstance(
            content_of(getattr(work.run.answers.get(earlier.id), "value", None)), Fit
        ):
            theirs, ours = (any_has(_FORMULA, side.own_statements(earlier)) for side in (work, work.solution_code))
            if ours and not theirs:
                return earlier.id
    return ""


def _is_carried_by_chance(question: Question, work: NotebookCode, evidence: Evidence) -> bool:
    """Whether a short answer is what the solution gives after the student's slip, though their own code is wrong."""
    if not (question.IS_CAPTURED_WHOLE and question.expected) or question.bounds or is_distinctive(question.right):
        return False
    own = {statement.text for statement in work.own_statements(question)}
    if own.issuperset(statement.text for statement in work.solution_code.statements_for(question)):
        return False  # It is the solution's code, which needs no further run.
    substituted = evidence.substituted(question, 0)
    return bool(substituted and substituted.answer and not question.is_right(substituted.answer.value, 0))


def _has_an_order_without_a_sort(question: ValueQuestion, work: NotebookCode) -> bool:
    """Whether the prompt asks for an order that the solution gets without sorting, as from `groupby`."""
    if not question.IS_CAPTURED_WHOLE or question.is_ranked or question.any_order or question.bounds:
        return False
    right = content_of(question.right)
    # In a dict of lists, the order that is asked for is that within each list.
    has_labels = isinstance(right, Grid) and bool(right.levels)
    has_labels = has_labels and not any(
        is_collection(one) for each in right.columns.values() for one in entries(each[:1])
    )
    return has_labels and asks_for_an_order(question.id, work.bundle.prompts.get(question.id, ""))


def _has_tiny_entry(content: object) -> bool:
    """Whether it has a positive entry that could be taken for rounding error."""
    reals = (each for each in numbers_in(content) if each.dtype.kind == "f")
    return any(((real > 0) & (real < numbers.TINY)).any() for real in reals)
