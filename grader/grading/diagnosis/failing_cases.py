"""Says what the cases that a function fails have in common, such as a NaN in their arguments."""

import re

from grader.common.plain_values import Seq
from grader.common.run_protocol import Answer
from grader.questions.base import Question
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.prompts import asks_for_an_interval
from grader.values.as_code import as_code
from grader.values.conversion import content_of
from grader.values.oddities import describe_width

# Each is looked for in a case's call, written as code. The first is the likeliest cause, where several fit.
_PROPERTIES = {
    "a missing value": r"\b(nan|None)\b",
    "an empty list": r"\[\]",
    "a zero": r"(?<![\w.])0(\.0)?(?![\w.])",
    "a negative number": r"[(\[ ]-\d",
}
_OFTEN_BY_CHANCE = ("a negative number",)  # An author's one or two awkward cases tend to have one anyway.


def describe_failing_cases(question: Question, answer: Answer, prompt: str) -> str:
    """Returns a sentence on what just the failing cases have, or on how they all fail. It may be ""."""
    passes = question.passes(answer.value, 0)
    if not isinstance(question, FunctionQuestion) or len(passes) != len(question.inputs):
        return ""
    results = zip(content_of(answer.value), content_of(question.right), passes, strict=True)
    widths = {describe_width(own, right) for own, right, is_right in results if not is_right}
    if len(set(passes)) < 2:
        return widths.pop() if len(widths) == 1 and asks_for_an_interval(prompt) else ""
    calls = [question.written_call(index) for index in range(len(passes))]
    for name, pattern in _PROPERTIES.items():
        is_telling = name not in _OFTEN_BY_CHANCE or passes.count(0) > 2
        if is_telling and [not re.search(pattern, call) for call in calls] == list(passes):
            return f"It fails only where the input has {name}."
    assert isinstance(answer.value, Seq)
    are_nan = [bool(re.search(r"\bnan\b", as_code(result))) for result in answer.value.items]
    return (
        "It fails only where it gives NaN, so find the step at which that first appears."
        if are_nan == [not each for each in passes]
        else ""
    )
