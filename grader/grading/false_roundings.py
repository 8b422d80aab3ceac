"""Takes back the verdict "rounded too far" where the student's code shows that it isn't so.

A wrong 13.04 that is rounded to one decimal, as asked, looks just like the right 13.2 rounded to none.
"""

import ast
from collections.abc import Sequence

from msgspec.structs import replace

from grader.common.results import Mark
from grader.grading.for_review.lucky_matches import MAY_SHORTEN
from grader.grading.question_code import NotebookCode
from grader.marking.feedback_lines import is_typed
from grader.notebooks.dataflow.statements import Statement
from grader.questions.kinds.value import ROUNDED
from grader.values.conversion import content_of


def without_false_roundings(marks: Sequence[Mark], work: NotebookCode) -> tuple[Mark, ...]:
    """Returns the marks, with each such answer plainly wrong, so that diagnosis looks for its real fault."""
    return tuple(_reconsidered(mark, work) if mark.mistake == ROUNDED.id else mark for mark in marks)


def _reconsidered(mark: Mark, work: NotebookCode) -> Mark:
    question, answer = work.solution_code.questions[mark.id], work.run.answers.get(mark.id)
    if not (answer and question.IS_CAPTURED_WHOLE and (own := work.own_statements(question))):
        return mark
    actual, right = content_of(answer.value), content_of(question.right)
    is_plain = isinstance(actual, float) and isinstance(right, float) and not any(map(is_typed, own))
    if not is_plain:
        return mark
    if (decimals := _decimals_kept(own[-1])) is not None:
        is_false = round(right, decimals) != actual and round(actual, decimals - 1) == actual
    else:
        is_false = not any(MAY_SHORTEN.search(statement.text) for statement in own)
    wrong = replace(mark, verdict="wrong", score=0, mistake=None, feedback=question.explain(answer))
    return wrong if is_false else mark


def _decimals_kept(statement: Statement) -> int | None:
    """Returns the 2 of `x = round(y, 2)` or `x = y.round(2)`, if the statement is one of those."""
    match statement.tree.body:
        case [ast.Assign(value=ast.Call(ast.Name("round") | ast.Attribute(attr="round"), [*_, ast.Constant(int(n))]))]:
            return n
    return None
