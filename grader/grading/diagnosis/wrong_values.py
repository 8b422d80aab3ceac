"""Says what a wrong answer's value shows of its fault, before any of its code is edited.

A relation to the right value, such as a wrong sign, proves that all but one step was right, and so earns credit. So
do right values in the wrong form. The other sentences only describe the value.
"""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from grader.common.run_protocol import Answer
from grader.grading.diagnosis.code_slice import own_statements
from grader.grading.diagnosis.failing_cases import describe_failing_cases
from grader.grading.diagnosis.partial_credit import has_other_work
from grader.grading.for_review.near_tables import has_other_column_names
from grader.grading.question_code import NotebookCode
from grader.marking.feedback import with_own_fault
from grader.notebooks.dataflow.statements import Statement, any_has
from grader.questions.base import Question
from grader.questions.kinds.value import ValueQuestion, is_distinctive
from grader.questions.prompts import asks_for_an_interval
from grader.values.content import Grid
from grader.values.conversion import content_of
from grader.values.figures.drawing import Drawing
from grader.values.figures.line_relations import relation_between_lines
from grader.values.long_form import has_same_cells
from grader.values.oddities import describe_shares, describe_width
from grader.values.relations import relation_between
from grader.values.table_parts import (
    describe_columns,
    describe_filled_gaps,
    describe_gaps,
    describe_rows,
    describe_spellings,
)

_SUMS_UP = re.compile(r"\b(groupby|crosstab|pivot_table|value_counts|resample|Counter)\(")


def about_value(question: Question, answer: Answer, work: NotebookCode) -> tuple[str, str]:
    """Returns the sentence that earns credit, if there is one, and then all the feedback on the value."""
    actual, expected = content_of(answer.value), content_of(question.right)
    if isinstance(actual, Drawing) and isinstance(expected, Drawing):
        return (relation := relation_between_lines(actual, expected)), relation
    if not (question.IS_CAPTURED_WHOLE or question.IS_CALLED) or question.KIND == "choice":
        return "", ""
    is_telling = is_distinctive(question.right) and not question.has_tolerance
    if question.IS_CALLED:  # One failing case may fit a relation by chance, as 2 of 4 values missing gives a half.
        is_telling &= question.passes(answer.value, 0).count(0) > 1
    relation = relation_between(actual, expected, not question.IS_CALLED) if is_telling else ""
    if relation and not question.IS_CALLED:
        relation = f"{describe_columns(actual, expected)} {relation}".lstrip()
    relation = relation or _fault_in_form(question, answer, own_statements(work, question))
    prompt = work.bundle.prompts.get(question.id, "")
    if relation or question.IS_CALLED:
        return relation, relation or describe_failing_cases(question, answer, prompt)
    describers = [describe_rows, describe_spellings, describe_gaps, describe_columns, describe_filled_gaps]
    describers += [describe_shares, describe_width] if asks_for_an_interval(prompt) else [describe_shares]
    return "", " ".join(filter(None, (describe(actual, expected) for describe in describers)))


def _fault_in_form(question: Question, answer: Answer, own: Sequence[Statement]) -> str:
    """Returns a sentence if a table that took some work has the right values in the wrong form, and else "".

    Names and layout count so only for a summary. Otherwise reshaping or renaming may be the whole task.
    """
    actual, expected = content_of(answer.value), content_of(question.right)
    if type(question) is not ValueQuestion or not has_other_work(own):
        return ""
    if question.form == "a table" and replace(question, extra_columns=True).is_right(answer.value, 0):
        return "It is right apart from the columns that weren't asked for."
    if "`0`" in (gaps := describe_filled_gaps(actual, expected)):  # A 0 and a missing value are mixed up.
        return gaps
    if not (isinstance(actual, Grid) and isinstance(expected, Grid) and any_has(_SUMS_UP, own)):
        return ""
    if has_other_column_names(question, actual, expected):
        return "Its values are right, but its columns aren't named as the question asks."
    return "Its values are right, but not in the layout that is asked for." if has_same_cells(actual, expected) else ""


def without_earlier_faults(question: Question, feedback: str, own: Answer, corrected: Answer) -> str:
    """Returns the feedback without its account of what may be wrong only through an earlier slip.

    `own` is the student's answer, and `corrected` is the still wrong one that their code gives without that slip.
    """
    if own.digest == corrected.digest or not question.HAS_VARIABLE or question.IS_CALLED:
        return feedback
    old, new = question.explain(own), question.explain(corrected)
    figure = content_of(corrected.value)
    if new == old or (isinstance(figure, Drawing) and not figure.series):  # Its code may fail on the right values.
        return feedback
    # The account of a figure quotes no values, so the one without the slip can be given.
    words = f"Apart from an earlier slip, y{new[1:]}" if isinstance(figure, Drawing) else with_own_fault(question)
    return feedback.replace(old, words)
