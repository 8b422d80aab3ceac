"""Leaves an answer to a person if it is right only because it is rounded.

A z-test's p-value of 0.55190 and the t-test's 0.55227 both round to 0.552. So the notebook runs once more without the
roundings that end its answers.
"""

import ast
import re
from collections.abc import Sequence

from grader.common.results import Mark
from grader.common.wording import code
from grader.grading.diagnosis.shared_slips import MendedNotebook
from grader.grading.for_review.lucky_matches import NOT_NOISE, is_compared_loosely
from grader.grading.for_review.undecided import for_a_person
from grader.grading.question_code import NotebookCode
from grader.marking.feedback_lines import is_typed
from grader.notebooks.dataflow.names import called_name
from grader.notebooks.dataflow.statements import any_has
from grader.questions.base import Question
from grader.values import numbers
from grader.values.conversion import content_of

_SAME_METHOD = numbers.within(relative=2e-4)
# Code that takes 1.96 for a quantile, or draws random numbers, is meant to be only near.
_APPROXIMATES = re.compile(r"round\(|\d\.\d\d|\brandom\.|\brng\b|sample\(")


def with_rounded_answers(marks: Sequence[Mark], mended: MendedNotebook) -> tuple[Mark, ...]:
    """Returns the marks, with a correct one left to a person if its value is another before it is rounded."""
    work, questions = mended.work, mended.work.solution_code.questions
    found = {mark.id: _without_rounding(questions[mark.id], work) for mark in marks if mark.verdict == "correct"}
    texts = {tree: text for each in found.values() for tree, text in each.items()}

    def reconsidered(mark: Mark) -> Mark:
        question = questions[mark.id]
        answer = mended.answer_with(texts, question) if found.get(mark.id) else None
        if not answer or any(question.matches(answer.value, one, _SAME_METHOD) for one in question.expected[0].right):
            return mark
        why = f"Your {code(mark.id)} is right as rounded, but before that it differs a little from the solution's."
        return for_a_person(mark, why, work.own_statements(question))

    return tuple(map(reconsidered, marks))


def _without_rounding(question: Question, work: NotebookCode) -> dict[ast.Module, str]:
    """Returns the answer's last statement without its rounding, by its tree. Usually there is none."""
    answer = work.run.answers.get(question.id)
    if not (answer and is_compared_loosely(question) and isinstance(content_of(question.right), float)):
        return {}
    if question.is_formula or question.matches(answer.value, question.right, NOT_NOISE):
        return {}
    added = work.added_statements(question)
    if not (added and (text := _unrounded(added[-1].tree.body[0]))) or any(map(is_typed, added)):
        return {}
    others = [*added[:-1], *work.solution_code.statements_for(question)]
    return {} if _APPROXIMATES.search(text) or any_has(_APPROXIMATES, others) else {added[-1].tree: text}


def _unrounded(statement: ast.stmt) -> str:
    """Returns `x = y` for `x = round(y, 3)` or `x = y.round(3)`, and "" for any other statement."""
    match statement:
        case ast.Assign([ast.Name(name)], ast.Call(function, arguments)) if called_name(statement.value) == "round":
            value = arguments[0] if len(arguments) == 2 else getattr(function, "value", None)
            return f"{name} = {ast.unparse(value)}" if value and arguments else ""
    return ""
