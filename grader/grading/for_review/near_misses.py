"""Finds the answers that are right but for something that the prompt may not care about, and leaves them to a person.

That may be an order that the solution has and the prompt doesn't ask for, as from `value_counts()`. It may be a
spelling, or names for columns, groups or months, that the prompt doesn't give. Or it may be a column that
the student added for their own use: after `df["revenue"] = ...`, every later selection from `df` has that column too.
"""

import re
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from grader.common.plain_values import Value
from grader.common.results import Mark
from grader.common.wording import code, listed
from grader.grading.extra_columns import harmless_columns
from grader.grading.for_review.conventions import open_convention
from grader.grading.for_review.near_figures import how_a_figure_misses
from grader.grading.for_review.near_models import how_a_model_misses
from grader.grading.for_review.near_tables import how_a_table_misses
from grader.grading.for_review.near_texts import how_a_text_misses
from grader.grading.for_review.undecided import for_a_person
from grader.grading.question_code import NotebookCode
from grader.marking.evidence import Evidence
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import ValueQuestion
from grader.questions.prompts import asks_for_an_order
from grader.values.compare import Comparison
from grader.values.content import Content, Grid
from grader.values.conversion import content_of
from grader.values.figures.drawing import Drawing

_RETURNS_A_SELECTION = re.compile(r"return (\[(\w+) for \2 in .* if |(list\()?\w+\[.* [<>]=? )")
_FILTERS = re.compile(r" [<>]=? | [=!]= |\b(isin|contains|isna|notna|between|query|unique)\(")


def with_near_misses(marks: Sequence[Mark], work: NotebookCode, evidence: Evidence) -> tuple[Mark, ...]:
    """Returns the marks, with a wrong one left to a person if it is a near miss, or is one but for an earlier slip."""
    return tuple(_reconsidered(mark, work, evidence) if mark.verdict == "wrong" else mark for mark in marks)


def _reconsidered(mark: Mark, work: NotebookCode, evidence: Evidence) -> Mark:
    question, answer = work.solution_code.questions[mark.id], work.run.answers.get(mark.id)
    if not (answer and isinstance(question, ValueQuestion)):
        return mark
    why = _how_it_misses(question, answer.value, work)
    if not why and (substituted := evidence.substituted(question, 0)) and substituted.answer:
        why = _how_it_misses(question, substituted.answer.value, work)
        why = why and f"With the right earlier answers, y{why[1:]}"
    return for_a_person(mark, why, work.own_statements(question)) if why else mark


def _how_it_misses(question: ValueQuestion, value: Value, work: NotebookCode) -> str:
    """Returns a sentence on how a wrong answer only nearly misses, or "" if it is plainly wrong."""
    name, actual, expected = code(question.id), content_of(value), content_of(question.right)
    if isinstance(actual, Drawing) or question.KIND == "model":
        how = (how_a_figure_misses if isinstance(actual, Drawing) else how_a_model_misses)(question, value, work)
        return how and f"Your {name} {how}."
    if question.IS_CALLED and _selects_in_another_order(question, actual, expected, work):
        return f"Your {name} gives the right results, except perhaps for their order."
    if convention := open_convention(question, actual, expected, work):
        return f"Your {name} {convention}, which the prompt leaves open."
    if not question.IS_CAPTURED_WHOLE or question.is_right(value, 0) or not question.difference(actual, expected):
        return ""  # It may be wrong only on other data.
    if how := how_a_table_misses(question, value, work) or how_a_text_misses(question, actual, expected, work):
        return f"Your {name} {how}."
    extra = harmless_columns(question, actual, expected, work)
    lenient = replace(question, extra_columns=True) if extra else question
    differences = [f"its further {listed(map(code, extra))}"] if extra else []
    # The solution may sort it though the prompt doesn't ask for that, or it may only keep the order of the data.
    is_free = question.order_is_unasked or (
        _leaves_order_open(question, work) and _has_no_order(question, expected, work)
    )
    if is_free and not (extra and lenient.is_right(value, 0)):
        lenient = replace(lenient, is_ranked=False, any_order=True)
        differences.insert(0, "its order")
    is_near = differences and lenient.is_right(value, 0)
    return f"Your {name} is right, except perhaps for {listed(differences)}." if is_near else ""


def _leaves_order_open(question: ValueQuestion, work: NotebookCode) -> bool:
    """Whether neither the author, the solution's code nor the prompt asks for an order."""
    prompt = work.bundle.prompts.get(question.id, "")
    return bool(prompt) and not (question.in_order or question.is_ranked or asks_for_an_order(question.id, prompt))


def _has_no_order(question: ValueQuestion, expected: Content, work: NotebookCode) -> bool:
    """Whether its entries mean the same in any order: a table's rows, or three or more distinct, selected ids."""
    if isinstance(expected, Grid):  # A column of text or dates says what each row is about.
        return len(expected.columns) > 1 and any(each.dtype.kind in "OM" for each in expected.columns.values())
    items = expected.tolist() if isinstance(expected, np.ndarray) else expected
    are_ids = isinstance(items, list) and all(type(item) in (int, str) for item in items)
    return (
        are_ids and len(set(items)) == len(items) > 2 and any_has(_FILTERS, work.solution_code.statements_for(question))
    )


def _selects_in_another_order(question: ValueQuestion, actual: Content, expected: Content, work: NotebookCode) -> bool:
    """Whether a function that filters its input keeps the right entries in each case, in whatever order."""
    is_a_filter = any_has(_RETURNS_A_SELECTION, work.solution_code.statements_for(question))
    if not (is_a_filter and _leaves_order_open(question, work) and isinstance(actual, list | tuple)):
        return False
    pairs = zip(actual, expected, strict=False)
    in_any_order = Comparison(question.rule, any_order=True)
    is_right = len(actual) == len(expected) and not any(in_any_order.difference(*pair) for pair in pairs)
    return is_right and bool(Comparison(question.rule).difference(actual, expected))
