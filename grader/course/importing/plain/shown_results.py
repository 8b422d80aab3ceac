"""Tells which of the results that a plain solution shows are asked for, and which are only steps, looks or checks."""

import ast
import re
from collections.abc import Sequence

from grader.course.importing.plain.pairing import Task
from grader.grading.unnamed.candidates import Candidate, entries_of
from grader.notebooks.statistical_tests import A_STATISTICAL_TEST
from grader.values.summaries import loose_digest

_FIRST_ROWS = re.compile(
    r"(?i)\b(first|last)\b.{0,12}\b(rows?|lines|entries|records|few|\d+|three|five|ten)\b"
    r"|\b(top|bottom|head|tail|(?!test\b)\w{3,}est|most|least|sample|preview|look at|inspect)\b"
)
_SEVERAL = re.compile(r"(?i)\b(and|each|both|same|respectively|also|as well)\b|\?.*\?|, ")
_QUESTION_WORD = re.compile(r"(?i)\b(what|how (?:many|much))\b")
_ASKS_WHICH = re.compile(r"(?i)\b(which|who|with (the )?(\w+est|most|least))\b")
_SHAPES = re.compile(r"\(?(\w+\.shape(, )?)+\)?")
_ASKS_FOR_A_SIZE = re.compile(r"(?i)\b(shapes?|dimensions?|sizes?|how (many|large|big)|number of)\b")
_PLURAL = re.compile(r"(?i)\b(interval|range|bounds|limits|ends|coordinates|two|three)\b")
_AND_THEIR = re.compile(r"(?i)\b(show|print|report|give)\b[^.]* and their\b")  # As in "the scores and their mean".
_P_VALUE, _STATISTIC = (
    re.compile(r"(?i)\bp.value"),
    re.compile(r"(?i)statistic|degrees|\b(t|f|z|r|d?df|dof|correlation) and\b"),
)
_BESIDE_A_P_VALUE = re.compile(r"(?i)chi\w*|dof|df|[tfz]|\w*stat\w*|.*\)\[0\]")
_ROWS, _COLUMNS = (
    r"(?i)\b(rows|observations|records|entries|instances|samples)\b",
    r"(?i)\b(columns|features|variables)\b",
)


def shown_results(work: Sequence[Candidate], task: Task, how: Sequence[str] = ("shown",)) -> list[Candidate]:
    """Returns what the cells show in the end. `table.head()` stands for the table, unless the prompt asks for that."""
    shown = []
    for at, each in enumerate(work):
        if each.result.how not in how or each.result.is_looked_at:
            shown += [each] if each.result.how in how and each.result.attribute else []
        elif re.search(r"\.(head|tail|sample)\(\d*\)$", each.result.code) and not _asks_for_some_rows(each, task):
            shown += [work[at - 1]] if at and work[at - 1].result.is_looked_at else []
        elif at and _is_a_look_on_the_way(each, work[at - 1], work):
            continue
        else:
            shown.append(each)
    shown = [each for each in shown if not _is_a_step(each, shown, task.prompt)]
    if not _ASKS_FOR_A_SIZE.search(task.prompt):  # The shape of a new variable then only shows that it was made.
        shown = [each for each in shown if not (each.sources and _SHAPES.fullmatch(each.code))]
    # The shape, or an older variable, is only a check beside a real result.
    asks_for_shape = re.search(r"(?i)\b(and|,|print|show|display|check) (the |its )?shape\b", task.prompt)
    is_check = [
        (each.result.code.endswith(".shape") and not asks_for_shape) or (each.is_variable and not each.sources)
        for each in shown
    ]
    return distinct([each for each, check in zip(shown, is_check, strict=True) if all(is_check) or not check])


def asked_parts(shown: Sequence[Candidate], prompt: str) -> list[Candidate]:
    """Returns the shown results that the prompt asks for: all of them if it asks for several, and else the last."""
    parts = [part for each in shown for part in _split(each, prompt)]
    if _P_VALUE.search(prompt) and not _STATISTIC.search(prompt):
        parts = [each for each in parts if not _BESIDE_A_P_VALUE.fullmatch(each.code)] or parts
    parts = [each for each in parts if not each.is_the_total] or parts
    last = [each for each in parts if each.result.statement is parts[-1].result.statement]
    if whole := [each for each in parts if each.code.endswith(".shape") and not _SEVERAL.search(prompt)]:
        return whole[-1:]  # Its entries, if the solution prints those too, say no more.
    if (names := [each for each in last if each.form == "text"]) and _ASKS_WHICH.search(prompt):
        parts = [*(each for each in parts if each not in names), *names]  # The number beside a name is an extra.
    is_plural = len(last) > 1 and len({each.form for each in last}) == 1 and _PLURAL.search(prompt)
    is_a_heading = re.fullmatch(r"#+ [^\n?]*", prompt.strip())  # It singles out none of the results.
    return parts if _SEVERAL.search(prompt) or is_a_heading or len(shown) == 1 else last if is_plural else parts[-1:]


def distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Returns the first candidate with each value, since a solution may show two ways to one result."""
    first: dict[str, Candidate] = {}
    for each in candidates:
        first.setdefault(loose_digest(each.content), each)
    return list(first.values())


def _is_a_look_on_the_way(look: Candidate, whole: Candidate, work: Sequence[Candidate]) -> bool:
    """Whether it shows a few rows of a table that the cells have just made, and then work a number out from."""
    is_a_look = whole.result.is_looked_at and re.fullmatch(r"\w+\.(head|tail)\(\d*\)", look.code) and whole.sources
    return bool(is_a_look) and any(each.is_shown and each.form == "a number" and whole.goes_into(each) for each in work)


def _asks_for_some_rows(look: Candidate, task: Task) -> bool:
    """Whether the prompt asks for just the rows that `head` or `tail` shows, and not for the whole table."""
    if re.fullmatch(r"\w+\.\w+\(\d*\)", look.result.code) and not look.sources:  # The cell does nothing else.
        return bool(_FIRST_ROWS.search(task.prompt) or re.search(r"(?i)\b(first|last)\b", task.prompt))
    has_a_count = not look.result.code.endswith("()") or re.search(r"(?i)\b(5|five)\b", task.prompt)
    return bool(has_a_count and _FIRST_ROWS.search(task.prompt))


def _is_a_step(candidate: Candidate, shown: Sequence[Candidate], prompt: str) -> bool:
    """Whether another shown result is worked out from it. A number that the prompt names is an answer all the same."""
    later = [other for other in shown if candidate.goes_into(other) and not candidate.code.endswith(".shape")]
    is_beside = all(other.result.statement is candidate.result.statement for other in later)
    initials = "".join(word[0] for word in re.findall(r"[a-z]+", prompt.lower()))
    abbreviations = re.findall(r"\b[A-Z]{3,}\b", candidate.result.label)  # As "MSE" is for "mean squared error".
    is_named = f"`{candidate.result.code}`" in prompt or any(
        each.lower() in initials or re.search(rf"\b{each}\b", prompt) for each in abbreviations
    )
    is_reported = not candidate.result.label.isidentifier() and len(_QUESTION_WORD.findall(prompt)) >= len(shown)
    is_asked = candidate.form == "a number" and (
        is_beside or is_named or (is_reported and bool(candidate.result.label))
    )
    return bool(later) and not is_asked and not _AND_THEIR.search(prompt)


def _split(candidate: Candidate, prompt: str) -> list[Candidate]:
    """Returns the entries of a shown tuple as separate parts. Of a shape, only those that the prompt asks for."""
    parts = list(entries_of(candidate, 1))
    if candidate.result.code.endswith(".shape") and len(parts) == 2:
        asked = [part for part, words in zip(parts, (_ROWS, _COLUMNS), strict=True) if re.search(words, prompt)]
        return asked or (parts[:1] if re.search("(?i)how many|number of", prompt) else [candidate])
    is_several = isinstance(candidate.result.expression, ast.Tuple) or A_STATISTICAL_TEST.search(candidate.code)
    return distinct(parts) if is_several and parts else [candidate]
