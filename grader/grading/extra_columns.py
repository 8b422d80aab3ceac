"""Decides whether the columns that a student's table has beyond the solution's do any harm.

A helper column stays in every later selection from its table, and a join brings along all that it isn't told to leave.
"""

import re

from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import ValueQuestion
from grader.values.content import Content, Grid
from grader.values.conversion import content_of
from grader.values.summaries import FEWEST_ROWS

_JOINS = re.compile(r"\b(merge|join)\(")
_RULES_OUT = r"\b(?i:not|no|drop\w*|remov\w+|without|leave out|except|replace)\b"
_LIMITS_THE_COLUMNS = re.compile(
    r"(?i)\b(only|just|exactly)\b[^.]{0,20}(\bcolumns?\b|`)|\badd\w* (only|just)\b|\bnothing else\b|\bno other col"
    r"|\b(with|has|have|keep\w*|select\w*) (the|these)( \w+)? columns\b|\bcolumns are\b"
)


def may_have_extra_columns(question: ValueQuestion, work: NotebookCode) -> bool:
    """Whether the answer is a table of data with harmless extra columns, against which its prompt says nothing."""
    answer, prompt = work.run.answers.get(question.id), _prompt(question, work)
    if not (answer and question.form == "a table" and question.expected) or _limits_the_columns(prompt):
        return False
    expected = content_of(question.right)
    extra = harmless_columns(question, content_of(answer.value), expected, work)
    is_named = any(re.search(rf"(`|{_RULES_OUT}[^.]*\b){re.escape(name)}\b", prompt) for name in extra)
    return bool(extra) and len(expected) >= FEWEST_ROWS and not is_named


def harmless_columns(question: ValueQuestion, actual: Content, expected: Content, work: NotebookCode) -> list[str]:
    """Returns the answer's extra columns, if the student has set them for their own use, or a join has brought them."""
    if not (isinstance(actual, Grid) and isinstance(expected, Grid)):
        return []
    extra = actual.columns.keys() - expected.columns.keys()
    is_joined = all(any_has(_JOINS, side.added_statements(question)) for side in (work, work.solution_code))
    is_open = is_joined and not _limits_the_columns(_prompt(question, work))
    is_own = extra <= work.columns_set - work.solution_code.columns_set
    return sorted(map(str, extra)) if is_own or is_open else []


def _prompt(question: ValueQuestion, work: NotebookCode) -> str:
    return " ".join(work.bundle.prompts.get(question.id, "").split())


def _limits_the_columns(prompt: str) -> bool:
    """Whether the prompt may say which columns a table is to have. An unknown prompt may."""
    return not prompt or bool(_LIMITS_THE_COLUMNS.search(prompt))
