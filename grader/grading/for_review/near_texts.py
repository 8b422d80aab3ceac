"""Recognises a text, a name or a date that differs from the solution's only in how it is written."""

import re

from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import ValueQuestion
from grader.values.content import Content, Grid, is_number
from grader.values.dates import month_in
from grader.values.spellings import plainly_spelt, spells_the_date, spells_the_duration

_SPELLS = re.compile(r"\.(lower|upper|title|capitalize|casefold|[lr]?strip|strftime|isoformat)\b")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")
_FIXES_THE_WORDS = re.compile(r"(?i)\b(exact\w*|format|form|pattern|word for word)\b")


def how_a_text_misses(question: ValueQuestion, actual: Content, expected: Content, work: NotebookCode) -> str:
    """Returns the rest of a sentence that begins with the answer's name, or "" if it differs in another way."""
    prompt = work.bundle.prompts.get(question.id, "")
    if isinstance(expected, str):
        if isinstance(actual, Grid) and len(actual) == 1 and actual.label(0) == expected:
            return "has the right answer as its label, beside a value that wasn't asked for"
        if question.KIND != "choice" and _has_more_beside(actual, expected, prompt):
            return "has more in it than the one name that was asked for"
        if isinstance(actual, str) and _is_the_sentence(actual, expected) and not _FIXES_THE_WORDS.search(prompt):
            return "has the right numbers, in other words than the solution's"
    is_near = _differs_only_in_spelling(question, actual, expected, work)
    return "is right, except perhaps for how it is written" if is_near else ""


def _is_the_sentence(actual: str, expected: str) -> bool:
    """Whether a sentence is expected, and the student's has the same numbers, written alike and in the same order."""
    numbers = _NUMBER.findall(expected)
    return len(expected.split()) > 2 and bool(numbers) and _NUMBER.findall(actual) == numbers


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


def _differs_only_in_spelling(question: ValueQuestion, actual: Content, expected: Content, work: NotebookCode) -> bool:
    """Whether it is right but for letter case, a short name or the form of a time, where that isn't the task."""
    prompt = work.bundle.prompts.get(question.id, "")
    if "one-month" in question.left_open and (theirs := month_in(actual)) and (ours := month_in(expected)):
        return theirs[1] == ours[1] and None in (theirs[0], ours[0])
    if spells_the_duration(actual, expected):
        return not re.search(r"(?i)\b(day|hour|minute|second|timedelta)s?\b", prompt)
    if question.KIND == "choice" or any_has(_SPELLS, work.solution_code.statements_for(question)):
        return False
    if isinstance(expected, bool):
        return isinstance(actual, str) and plainly_spelt(actual) in (("true", "yes") if expected else ("false", "no"))
    return spells_the_date(actual, expected) or not question.difference(plainly_spelt(actual), plainly_spelt(expected))
