"""Widens a question for one student whose code uses the textbook's approximation for a confidence interval.

With a few dozen rows or more, 1.96 standard errors give nearly the interval that the t distribution does.
"""

import re

import numpy as np
from msgspec.structs import replace

from grader.grading.question_code import NotebookCode
from grader.marking.keys import Key
from grader.questions.kinds.value import ValueQuestion
from grader.questions.registry import AnyQuestion
from grader.values.content import count_of, numbers_in
from grader.values.conversion import content_of

_NORMAL_QUANTILE = re.compile(r"(?<![\w.])(1\.96|1\.64\d?|2\.57\d?|2\.58)\b|\bnorm\.(ppf|interval|isf)\(")
_RULES_IT_OUT = re.compile(
    r"(?i)\bt\W{1,3}(dist|interval|based|quantile|crit|confid|CI)|\bexact|\bstudent|\bWelch|\bprediction"
)
_SHARE_OF_WIDTH = 0.01  # How far each end may be off. At 95%, that allows it from about 60 rows up.
_FOR_ROUNDED_QUANTILE = 2e-4  # How far any number may be off, as a share of itself, for 1.96 in place of 1.95996.


def with_allowances(key: Key, work: NotebookCode) -> Key:
    """Returns the key with a tolerance on each interval that this student approximates, where the prompt allows it."""
    if not any(_NORMAL_QUANTILE.search(cell.source) for cell in work.placement.cells if cell.kind == "code"):
        return key
    return replace(key, questions=tuple(_widened(question, work) for question in key.questions))


def _widened(question: AnyQuestion, work: NotebookCode) -> AnyQuestion:
    if type(question) is not ValueQuestion or question.has_tolerance or question.bounds:
        return question
    theirs, ours = (
        any(_NORMAL_QUANTILE.search(statement.text) for statement in code.own_statements(question))
        for code in (work, work.solution_code)
    )
    right = content_of(question.right)
    ends = np.concatenate([[], *numbers_in(right)])
    if not theirs or not len(ends):
        return question
    if len(ends) == count_of(right) == 2 and not _RULES_IT_OUT.search(work.bundle.prompts.get(question.id, "")):
        # Where the solution approximates too, it is by 1.96 or by 1.95996, and there is much less to allow for.
        share = _SHARE_OF_WIDTH / (10 if ours else 1)
        return replace(question, tolerance=share * float(abs(ends[1] - ends[0])))
    # A tolerance replaces the rule on rounding, so it is given only to an answer that needs it.
    widened, answer = replace(question, relative_tolerance=_FOR_ROUNDED_QUANTILE), work.run.answers.get(question.id)
    return (
        widened if answer and not question.is_right(answer.value, 0) and widened.is_right(answer.value, 0) else question
    )
