"""Finds the tables that are right but for a column which the student added for their own use.

After `df["revenue"] = ...` for one question, every later selection from `df` has that column too. Whether that matters
depends on what the prompt asks for, so a person decides.
"""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from grader.model.results import Mark
from grader.questions.value import ValueQuestion
from grader.values.content import Grid
from grader.values.crossing import content_of
from grader.whatif.undecided import for_a_person
from grader.whatif.work import Work
from grader.wording import code, listed

_SETS_A_COLUMN = re.compile(r"(?m)^\s*\w+\['([^']+)'\] = ")


def with_helper_columns(marks: Sequence[Mark], work: Work) -> tuple[Mark, ...]:
    return tuple(_reconsidered(mark, work) if mark.verdict == "wrong" else mark for mark in marks)


def _reconsidered(mark: Mark, work: Work) -> Mark:
    question, answer = work.worked.questions[mark.id], work.run.answers.get(mark.id)
    if not (answer and isinstance(question, ValueQuestion) and question.IS_ITS_VALUE):
        return mark
    given, expected = content_of(answer.value), content_of(question.right)
    if not (isinstance(given, Grid) and isinstance(expected, Grid)):
        return mark
    extra = given.columns.keys() - expected.columns.keys()
    if not extra or not extra <= _columns_set_in(work) - _columns_set_in(work.worked):
        return mark
    if question.is_right(answer.value, 0) or not replace(question, extra_columns=True).is_right(answer.value, 0):
        return mark
    why = f"Your {code(mark.id)} is right but for {listed(map(code, sorted(extra)))}, which your notebook adds to it."
    return for_a_person(mark, why, work.excerpt(question, ()).own_statements)


def _columns_set_in(work: Work) -> set[str]:
    return {name for each in work.flow.statements for name in _SETS_A_COLUMN.findall(each.text)}
