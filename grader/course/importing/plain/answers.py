"""Picks out the answer among all that a solution's cells produce under one prompt."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from grader.course.importing.plain.pairing import Task
from grader.course.importing.plain.probe import Probe
from grader.grading.unnamed.candidates import Candidate, entries_of
from grader.notebooks.parsing import statements_in
from grader.values.figures.drawing import Drawing
from grader.values.summaries import loose_digest

_LOADS = re.compile(r"\b(read_\w+|load\w*|fetch_\w+|genfromtxt|open)\(")
_CHANGES = re.compile(
    r"(?i)\b(add|change|replace|delete|drop|remove|set|convert|rename|assign|store|save|create|fix|modify|update|fill"
    r"|insert|append|call(ed)?|named?|place|transform|standardi[sz]e|overwrite|make|attach)\b"
)
_FIRST_ROWS = re.compile(
    r"(?i)\b(first|last)\b.{0,12}\b(rows?|lines|entries|records|few|\d+|three|five|ten)\b"
    r"|\b(top|bottom|head|tail|(?!test\b)\w{3,}est|most|least|sample|preview|look at|inspect)\b"
)
_SEVERAL = re.compile(r"(?i)\b(and|each|both|same|respectively|also|as well)\b|\?.*\?|, ")
_ANOTHER_WAY = re.compile(r"(?im)^\s*#\W*(or\b|alternativ|another)")
_ROWS, _COLUMNS = (
    r"(?i)\b(rows|observations|records|entries|instances|samples)\b",
    r"(?i)\b(columns|features|variables)\b",
)


@dataclass(frozen=True)
class Found:
    """The results that answer a prompt. Each of `parts` is needed, and each of `also` may stand for the only part."""

    parts: Sequence[Candidate] = ()
    also: Sequence[Candidate] = ()
    is_stored: bool = False  # Students must keep the answer in a variable.
    is_setup: bool = False  # The cells only import and load.


def find_answer(task: Task, indexes: Sequence[int], probe: Probe) -> Found:
    """Returns the answer in the task's cells: a figure, or else a changed variable, what is shown, or what is set."""
    given = {line.strip() for piece in task.pieces for line in piece.handed_out["source"].splitlines()}
    every = [each for each in probe.candidates(indexes) if each.form and not _is_given(each, given, probe)]
    figures = [
        each for each in every if isinstance(each.content, Drawing) and (each.content.series or each.content.unread)
    ]
    if figures:
        return Found(_distinct(figures))
    every = [each for each in every if not isinstance(each.content, Drawing)]
    work = [each for each in every if not _is_only_loaded(each, task.prompt)]
    if not work:
        statements = [each for at in indexes for each in statements_in(probe.cells[at].source)]
        return Found(is_setup=bool(every) or all(map(_is_setup, statements)))
    variables = list({each.result.key: each for each in work if each.result.how == "set"}.values())
    shown = _shown(work, task)
    stored = [each for each in variables if _is_changed(each, indexes, probe) or _is_named_in(each, task.prompt)]
    stored = [each for each in stored if not any(each.goes_into(other) for other in stored)]
    # A result that is worked out from a stored variable is the real answer, unless it only shows a part of that.
    goes_on = any(
        each.form in ("a number", "text") or re.search(r"(?<!head)(?<!tail)\(", each.result.code) for each in shown
    )
    if stored and _CHANGES.search(task.prompt) and not goes_on:
        return Found(stored, is_stored=True)
    if not shown:
        final = [each for each in variables if not any(each.goes_into(other) for other in variables)]
        siblings = [each for each in final if each.result.statement is final[-1].result.statement]
        return Found(stored or siblings or [each for each in work if each.result.how == "unseen"][-1:])
    if any(_ANOTHER_WAY.search(probe.cells[at].source) for at in indexes):
        *others, last = _distinct(_shown(work, task, how=("shown", "unseen"))[::-1])[::-1]
        return Found([last], others)
    parts = [part for each in shown for part in _split(each, task.prompt)]
    return Found(parts if _SEVERAL.search(task.prompt) or len(shown) == 1 else parts[-1:])


def _shown(work: Sequence[Candidate], task: Task, how: Sequence[str] = ("shown",)) -> list[Candidate]:
    """Returns what the cells show in the end. `table.head()` stands for the table, unless the prompt asks for that."""
    shown = []
    for at, each in enumerate(work):
        if each.result.how not in how or each.result.is_looked_at:
            shown += [each] if each.result.how in how and each.result.attribute else []
        elif re.search(r"\.(head|tail|sample)\(\d*\)$", each.result.code) and not _FIRST_ROWS.search(task.prompt):
            shown += [work[at - 1]] if at and work[at - 1].result.is_looked_at else []
        else:
            shown.append(each)
    shown = [each for each in shown if not any(each.goes_into(other) for other in shown)]
    # The shape, or an older variable, is only a check beside a real result.
    is_check = [each.result.code.endswith(".shape") or (each.is_variable and not each.sources) for each in shown]
    return _distinct([each for each, check in zip(shown, is_check, strict=True) if all(is_check) or not check])


def _split(candidate: Candidate, prompt: str) -> list[Candidate]:
    """Returns the entries of a shown tuple as separate parts. Of a shape, only those that the prompt asks for."""
    parts = list(entries_of(candidate, 1))
    if candidate.result.code.endswith(".shape") and len(parts) == 2:
        asked = [part for part, words in zip(parts, (_ROWS, _COLUMNS), strict=True) if re.search(words, prompt)]
        return asked or (parts[:1] if re.search("(?i)how many|number of", prompt) else [candidate])
    return _distinct(parts) if isinstance(candidate.result.expression, ast.Tuple) and parts else [candidate]


def _distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Returns the first candidate with each value, since a solution may show two ways to one result."""
    first: dict[str, Candidate] = {}
    for each in candidates:
        first.setdefault(loose_digest(each.content), each)
    return list(first.values())


def _is_given(candidate: Candidate, given: set[str], probe: Probe) -> bool:
    """Whether the handout has the statement too, and it doesn't show a variable that the student is to set."""
    statement = candidate.result.statement
    lines = probe.cells[candidate.cell].source.splitlines()[statement.lineno - 1 : statement.end_lineno]
    return {line.strip() for line in lines} <= given and candidate.result.how == "set"


def _is_only_loaded(candidate: Candidate, prompt: str) -> bool:
    """Whether the result is data that were just read from a file, their address, or a look at them."""
    lines = candidate.sources.splitlines()
    is_loaded = bool(lines) and all(_LOADS.search(line) or re.search(r"= '[^']*[/.]\w+'$", line) for line in lines)
    is_look = re.fullmatch(r"\w+(\.(head|tail|sample)\(\d*\)|\.shape|\.dtypes)?", candidate.result.code)
    is_asked = candidate.is_shown and not candidate.is_variable and re.search(r"(?i)how many|number of|shape", prompt)
    return is_loaded and bool(is_look) and not is_asked


def _is_setup(statement: ast.stmt) -> bool:
    """Whether the statement is an import, a magic, or a setting of a library's."""
    text = ast.unparse(statement)
    is_setting = re.match(
        r"(pd|np|plt|sns|warnings|matplotlib|mpl|random)\.[\w.]*(set\w*|use|seed|filter\w*|rcParams|options)", text
    )
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.Pass) or bool(is_setting)


def _is_changed(variable: Candidate, indexes: Sequence[int], probe: Probe) -> bool:
    """Whether the cells change a variable that was there before them, and don't just use its name again."""
    name = variable.result.key
    return any(each.cell < indexes[0] and name in each.effects.sets for each in probe.behind(variable))


def _is_named_in(variable: Candidate, prompt: str) -> bool:
    name = re.escape(variable.result.key)
    quoted = rf"""[`'"*]{name}[`'"*]|\b(called|named?|variables?|it|as|to|in|into|and) {name}\b(?! [a-z])"""
    is_typed_there = re.search(rf"\b{name} ?= ?", prompt)  # Then the prompt gives it, and doesn't ask for it.
    return bool(re.search(quoted, prompt) or ("_" in name and re.search(rf"\b{name}\b", prompt))) and not is_typed_there
