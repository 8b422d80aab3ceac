"""Says what the cases that a function fails have in common, such as a NaN in their arguments."""

import re

from grader.common.run_protocol import Answer
from grader.questions.base import Question
from grader.questions.kinds.function import FunctionQuestion

# Each is looked for in a case's call, written as code. The first is the likeliest cause, where several fit.
_PROPERTIES = {
    "a missing value": r"\b(nan|None)\b",
    "an empty list": r"\[\]",
    "a zero": r"(?<![\w.])0(\.0)?(?![\w.])",
    "a negative number": r"[(\[ ]-\d",
}


def describe_failing_cases(question: Question, answer: Answer) -> str:
    """Returns a sentence on what just the failing cases have, or "" if nothing sets them apart."""
    passes = question.passes(answer.value, 0)
    if not isinstance(question, FunctionQuestion) or len(set(passes)) < 2 or len(passes) != len(question.inputs):
        return ""
    calls = [question.written_call(index) for index in range(len(passes))]
    for name, pattern in _PROPERTIES.items():
        if [not re.search(pattern, call) for call in calls] == list(passes):
            return f"It fails only where the input has {name}."
    return ""
