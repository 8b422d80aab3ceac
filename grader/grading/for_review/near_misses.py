"""Finds the answers that are right but for something that the prompt may not care about, and leaves them to a person.

That may be an order that the solution has and the prompt doesn't ask for, as from `value_counts()`. It may be a
spelling, or names for columns, groups or months, that the prompt doesn't give. Or it may be a column that
the student added for their own use: after `df["revenue"] = ...`, every later selection from `df` has that column too.
"""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from grader.common.plain_values import Value
from grader.common.results import Mark
from grader.common.wording import code, listed
from grader.grading.for_review.conventions import open_convention
from grader.grading.for_review.near_figures import how_a_figure_misses
from grader.grading.for_review.undecided import for_a_person
from grader.grading.question_code import NotebookCode
from grader.marking.evidence import Evidence
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import ValueQuestion, is_distinctive
from grader.questions.prompts import asks_for_an_order
from grader.values.compare import Comparison
from grader.values.content import Content, Grid, entries, is_number, sort_key
from grader.values.conversion import content_of
from grader.values.figures.drawing import Drawing
from grader.values.labels import move_keys, other_layouts
from grader.values.spellings import plainly_spelt, spells_the_date

_SPELLS = re.compile(r"lower|upper|title|capitalize|casefold|strip|strftime|isoformat")
_FILTERS = re.compile(r"\[.*( [<>]=? | [=!]= |isin\(|contains\(|isna\().*\]|\.query\(")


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
    if isinstance(actual, Drawing):
        how = how_a_figure_misses(question, value, work)
        return how and f"Your {name} {how}."
    if convention := open_convention(question, actual, expected, work):
        return f"Your {name} {convention}, which the prompt leaves open."
    if not question.IS_CAPTURED_WHOLE or question.is_right(value, 0) or not question.difference(actual, expected):
        return ""  # It may be wrong only on other data.
    if isinstance(actual, Grid) and len(actual) == 1 and isinstance(expected, str) and actual.label(0) == expected:
        return f"Your {name} has the right answer as its label, beside a value that wasn't asked for."
    prompt = work.bundle.prompts.get(question.id, "")
    if isinstance(expected, str) and question.KIND != "choice" and _has_more_beside(actual, expected, prompt):
        return f"Your {name} has more in it than the one name that was asked for."
    if _differs_only_in_labels(question, actual, expected, work) or _has_own_row_labels(question, actual, expected):
        return f"Your {name} has the right values, under other labels than the solution's."
    if _differs_only_in_spelling(question, actual, expected, work):
        return f"Your {name} is right, except perhaps for how it is written."
    if _differs_only_in_layout(question, actual, expected):
        return f"Your {name} is right, except perhaps for its index or its totals."
    lenient, differences = question, []
    if question.order_is_unasked or _lists_a_selection(question, expected, work):
        lenient = replace(lenient, is_ranked=False, any_order=True)
        differences.append("its order")
    if helpers := _helper_columns(actual, expected, work):
        lenient = replace(lenient, extra_columns=True)
        differences.append(f"your own {listed(map(code, helpers))}")
    is_near = differences and lenient.is_right(value, 0)
    return f"Your {name} is right, except perhaps for {listed(differences)}." if is_near else ""


def _has_more_beside(actual: Content, label: str, prompt: str) -> bool:
    """Whether it is the right label with the prompt's word for its kind, as in "Cedar School", or with a number."""
    if isinstance(actual, str):
        kinds = re.findall(r"\b(?:which|what) (\w+)", prompt.casefold())
        return any(actual.casefold() in (f"{label} {kind}".casefold(), f"{kind} {label}".casefold()) for kind in kinds)
    return (
        isinstance(actual, list | tuple)
        and len(actual) == 2
        and any(map(is_number, actual))
        and any(isinstance(each, str) and each == label for each in actual)
    )


def _differs_only_in_labels(question: ValueQuestion, actual: Content, expected: Content, work: NotebookCode) -> bool:
    """Whether it is right once it has the solution's names for its months, or for columns that go unnamed."""
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return False
    names = expected.columns.keys() - actual.columns.keys()
    table = (move_keys(actual, expected) if names and expected.levels else None) or actual
    prompt = work.bundle.prompts.get(question.id) or work.solution_code.stub_text
    if names and len(table.columns) == len(expected.columns) and not any(str(name) in prompt for name in names):
        others = iter(key for key in table.columns if key not in expected.columns)
        columns = {name: table.columns[name if name in table.columns else next(others)] for name in expected.columns}
        return not question.difference(dataclasses.replace(table, columns=columns), expected)
    if question.any_day_of_month and len(actual.columns) == len(expected.columns) == 1 and expected.levels:
        if not replace(question, is_ranked=False, in_order=False).difference(actual, expected):
            return False  # The labels are right, and the order isn't.
        actual_part, expected_part = (list(next(iter(grid.columns.values()))) for grid in (actual, expected))
        return len(expected_part) > 2 and not Comparison(question.rule, any_order=True).difference(
            actual_part, expected_part
        )
    return False


def _has_own_row_labels(question: ValueQuestion, actual: Content, expected: Content) -> bool:
    """Whether it has the right values under words that aren't the solution's, such as "Smoker" for "yes"."""
    if not (
        isinstance(actual, Grid) and isinstance(expected, Grid) and len(actual.levels) == len(expected.levels) == 1
    ):
        return False
    theirs, ours = (set(map(str, entries(grid.levels[0]))) for grid in (actual, expected))
    are_words = all(isinstance(label, str) for label in entries(actual.levels[0]))
    their_values, our_values = (dataclasses.replace(grid, levels=[]) for grid in (actual, expected))
    any_order = replace(question, any_order=True, is_ranked=False, in_order=False)
    is_telling = is_distinctive(question.right) and len(actual) > 1
    return are_words and theirs.isdisjoint(ours) and is_telling and not any_order.difference(their_values, our_values)


def _differs_only_in_layout(question: ValueQuestion, actual: Content, expected: Content) -> bool:
    """Whether a wrong table is right without its row and column of totals, or without an index of the student's own."""
    if isinstance(actual, Grid) and isinstance(expected, np.ndarray) and expected.ndim == 2:
        # A confusion matrix may have its classes in any order, if it is labelled.
        rows = sorted(range(len(actual)), key=lambda row: sort_key(actual.label(row)))
        columns = {name: actual.columns[name][rows] for name in sorted(actual.columns, key=sort_key)}
        return not question.difference(Grid("frame", dict(enumerate(columns.values()))), expected)
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return False
    return any(not question.difference(*tables) for tables in other_layouts(actual, expected))


def _differs_only_in_spelling(question: ValueQuestion, actual: Content, expected: Content, work: NotebookCode) -> bool:
    """Whether it is right but for letter case, a short name or the form of a date, where that isn't the task."""
    if question.KIND == "choice" or any_has(_SPELLS, work.solution_code.statements_for(question)):
        return False
    if isinstance(expected, bool):
        return isinstance(actual, str) and plainly_spelt(actual) in (("true", "yes") if expected else ("false", "no"))
    return spells_the_date(actual, expected) or not question.difference(plainly_spelt(actual), plainly_spelt(expected))


def _lists_a_selection(question: ValueQuestion, expected: Content, work: NotebookCode) -> bool:
    """Whether the answer lists the names or ids that pass a filter, and nobody asked for their order."""
    prompt = work.bundle.prompts.get(question.id, "")
    if question.in_order or question.is_ranked or not prompt or asks_for_an_order(question.id, prompt):
        return False
    items = expected.tolist() if isinstance(expected, np.ndarray) else expected
    are_ids = isinstance(items, list) and all(type(item) in (int, str) for item in items)
    return (
        are_ids and len(set(items)) == len(items) > 2 and any_has(_FILTERS, work.solution_code.statements_for(question))
    )


def _helper_columns(actual: Content, expected: Content, work: NotebookCode) -> list[str]:
    """Returns the answer's extra columns, if the student's code sets all of them and the solution's sets none."""
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return []
    extra = actual.columns.keys() - expected.columns.keys()
    return sorted(extra) if extra <= work.columns_set - work.solution_code.columns_set else []
