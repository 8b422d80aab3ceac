"""Leaves an answer to a person if the mistake that was found in it is a choice which the exercise's text leaves open.

This runs after diagnosis, which may have found that an argument such as `equal_var=` is all that differs.
"""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from grader.common.results import Mark
from grader.common.wording import code
from grader.grading.for_review.conventions import DEFAULTS, leaves_percent_open
from grader.grading.for_review.undecided import for_a_person
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import any_has
from grader.questions.kinds.value import PERCENT, ROUNDED
from grader.questions.prompts import asks_for_rounding

_ROUNDS_TO_DECIMALS = re.compile(r"round\((.*, )?[1-9]\)")
_ENCODES = re.compile(r"OneHotEncoder|get_dummies")
_SETTLES_THE_CODING = re.compile(
    rf"(?i){DEFAULTS}|\bdrop(_first|=)"
    r"|\b(first|reference|baseline|each|every|all)( \w+){0,2} (level|categor(y|ies)|indicator|dumm)"
)
_PERCENTAGE = re.compile(r"-?[\d.]+ ?%")
# The end of a slip's id, the words with which an exercise's text settles the matter, and the student's choice.
_SETTINGS = (
    (
        "argument-equal_var",
        rf"welch|pooled|variances|(equal|same|common).var|student.s t\b|{DEFAULTS}",
        "assumes otherwise of the variances",
    ),
    (
        "argument-correction",
        rf"yates|continuity|correction=|uncorrected|(no|without( \w+)?) correction|{DEFAULTS}",
        "makes another choice on the continuity correction",
    ),
    ("argument-solver", rf"solver|liblinear|lbfgs|{DEFAULTS}", "comes from another solver"),
    ("argument-whis", "whisker", "draws its whiskers by another rule"),
    ("needs-arrays", r"\b(list|sequence|iterable|tuple)s?\b|array.like", "takes its arguments to be arrays"),
)


def with_open_settings(marks: Sequence[Mark], work: NotebookCode) -> tuple[Mark, ...]:
    """Returns the marks, with one left to a person if the slip that was found is a choice left open by the text."""
    return tuple(_reconsidered(mark, work) if mark.mistake else mark for mark in marks)


def _reconsidered(mark: Mark, work: NotebookCode) -> Mark:
    if mark.verdict == "to_review" or not (choice := _open_choice(mark, work)):
        return mark
    why = f"Your {code(mark.id)} {choice}, which the prompt leaves open."
    undecided = for_a_person(mark, why, work.own_statements(work.solution_code.questions[mark.id]))
    return replace(undecided, where=None, has_slip_credit=False)


def _open_choice(mark: Mark, work: NotebookCode) -> str:
    """Returns words for the choice that was taken for a mistake, or "" if the exercise's text rules it out."""
    prompt, answer = work.bundle.prompts.get(mark.id, ""), work.run.answers.get(mark.id)
    if mark.mistake == PERCENT.id and leaves_percent_open(prompt, work):
        return "is a percentage and not a fraction"
    if mark.mistake == "text" and answer and _PERCENTAGE.fullmatch(str(answer.value)):
        is_open = "percent" in prompt.lower() and not re.search(r"(?i)\b(number|float|numeric)", prompt)
        return "is the right percentage as text" if is_open else ""
    text, question = "\n".join([prompt, *work.solution_code.prose]), work.solution_code.questions[mark.id]
    if mark.mistake == ROUNDED.id and prompt and not (question.has_tolerance or asks_for_rounding(text)):
        is_chosen = any_has(_ROUNDS_TO_DECIMALS, work.own_statements(question)[-1:])
        return "is rounded to two digits" if is_chosen else ""
    is_encoded = any_has(_ENCODES, work.own_statements(question)) and question.KIND == "model"
    if is_encoded and re.search("argument-drop(_first)?$", mark.mistake or "") and not _SETTLES_THE_CODING.search(text):
        return "makes another choice on leaving out one level of each category"
    found = (row for row in _SETTINGS if prompt and (mark.mistake or "").endswith(row[0]))
    return next((choice for _, settles_it, choice in found if not re.search(f"(?i){settles_it}", text)), "")
