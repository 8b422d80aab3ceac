"""Picks out the answer among all that a solution's cells produce under one prompt."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from grader.course.importing.plain.pairing import Task
from grader.course.importing.plain.probe import Probe
from grader.grading.unnamed.candidates import Candidate, entries_of
from grader.grading.unnamed.choice import A_STATISTICAL_TEST
from grader.notebooks.dataflow.names import names_in
from grader.notebooks.parsing import statements_in
from grader.questions.kinds.value import is_distinctive
from grader.values.figures.drawing import Drawing
from grader.values.summaries import loose_digest

_LOADS = re.compile(r"\b(read_\w+|load\w*|fetch_\w+|genfromtxt|open)\(")
_LOADS_WITH_OPTIONS = re.compile(r"\bread_\w+\(.*, \w+=")
_CHANGES = re.compile(
    r"(?i)\b(add|change|replace|delete|drop|remove|set|convert|rename|assign|store|save|create|fix|modify|update|fill"
    r"|insert|append|call(ed)?|named?|place|transform|standardi[sz]e|overwrite|make|attach)\b"
)
_FIRST_ROWS = re.compile(
    r"(?i)\b(first|last)\b.{0,12}\b(rows?|lines|entries|records|few|\d+|three|five|ten)\b"
    r"|\b(top|bottom|head|tail|(?!test\b)\w{3,}est|most|least|sample|preview|look at|inspect)\b"
)
_ASKS = re.compile(
    r"(?i)\?|(?<!in )\b(print|report|show|display|compute|calculate|find|give|what|how|which|count|then|check"
    r"|verify|list|select|plot|draw|present|get|see|compare|fit|write|use|sort|extract|group|evaluate|solve|estimate)\b"
)
_ASKS_TO_COUNT = re.compile(r"(?i)\?|\b(how many|number of|count|print|report|length|size)")
_DRAWS = re.compile(r"\b(plt|sns|px|ax\w*|fig)\b|\.(\w*plot|hist)\b")
_ASIDE = re.compile(r"(?i)\s*#.*\b(sanity|discussion|just to|optional|bonus|not required)\b")
_SEVERAL = re.compile(r"(?i)\b(and|each|both|same|respectively|also|as well)\b|\?.*\?|, ")
_QUESTION_WORD = re.compile(r"(?i)\b(what|how (?:many|much))\b")
_PLURAL = re.compile(r"(?i)\b(interval|range|bounds|limits|ends|coordinates|two|three)\b")
_AND_A_NUMBER = re.compile(r"(?i)\b(and|then|also) (find|report|compute|calculate|give|print|state)\b")
_AND_THEIR = re.compile(r"(?i)\b(show|print|report|give)\b[^.]* and their\b")  # As in "the scores and their mean".
_P_VALUE, _STATISTIC = (
    re.compile(r"(?i)\bp.value"),
    re.compile(r"(?i)statistic|degrees|\b(t|f|z|r|d?df|dof|correlation) and\b"),
)
_BESIDE_A_P_VALUE = re.compile(r"(?i)chi\w*|dof|df|[tfz]|\w*stat\w*|.*\)\[0\]")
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
    stored: Sequence[Candidate] = ()  # The parts that students must keep in a variable.
    is_setup: bool = False  # The cells only import and load. A part is then a table that is loaded with some options.
    is_unsure: bool = False  # The solution has other results that may be meant.


def find_answer(task: Task, indexes: Sequence[int], probe: Probe, takes_all: bool = False) -> Found:
    """Returns the answer in the task's cells: a figure, or else a changed variable, what is shown, or what is set.

    With `takes_all`, each result is a part. That is for a solution whose last result has turned out to have rivals.
    """
    given = {line.strip() for piece in task.pieces for line in piece.handed_out["source"].splitlines()}
    every = [each for each in probe.candidates(indexes) if each.form and not _is_given(each, given, probe)]
    asides = _asides(indexes, given, probe)
    every = [each for each in every if all((each.cell, each.result.statement.lineno) < at for at in asides)] or every
    figures = [
        each for each in every if isinstance(each.content, Drawing) and (each.content.series or each.content.unread)
    ]
    others = _shown([each for each in every if not isinstance(each.content, Drawing)], task) if figures else []
    is_drawn_for_them = not any(_DRAWS.search(line) for line in _written_lines(indexes, given, probe))
    if figures and not (is_drawn_for_them and any(map(_DRAWS.search, given)) and others):
        is_asked_too = _AND_A_NUMBER.search(task.prompt)
        return Found([*_distinct(figures), *(each for each in others if is_asked_too and each.form == "a number")])
    every = [each for each in every if not isinstance(each.content, Drawing)]
    work = [each for each in every if not _is_only_loaded(each, task.prompt)]
    if not work:
        statements = [each for at in indexes for each in statements_in(probe.cells[at].source)]
        tables = (each for each in every if each.result.how == "set" and each.form == "a table")
        loaded = [each for each in tables if _LOADS_WITH_OPTIONS.search(each.sources)][-1:]
        return Found(loaded, stored=loaded, is_setup=bool(every) or all(map(_is_setup, statements)))
    if takes_all and (results := _shown(work, task, how=("shown", "unseen"))):
        return Found(results, is_unsure=True)
    variables = list({each.result.key: each for each in work if each.result.how == "set"}.values())
    blanks = set(re.findall(r"(?m)^(\w+) = (?:\.\.\.|None\b|_+|\?)", "\n".join(given)))
    filled = [each for each in variables if each.result.key in blanks]
    if filled := [each for each in filled if not any(each.goes_into(other) for other in filled)]:
        has_another_gap = not given.isdisjoint(("None", "..."))
        printed = [each for each in _shown(work, task) if has_another_gap and each.form == "a number"]
        printed = [each for each in _distinct([*filled, *printed]) if each not in filled]
        return Found([*filled, *printed], stored=filled)  # The handout names those, as in `total = ...`.
    shown = [_what_is_looped_over(each, variables, probe) for each in _shown(work, task)]
    shown = _distinct(shown)
    stored = [each for each in variables if _is_changed(each, indexes, probe) or _is_named_in(each, task.prompt)]
    stored = [each for each in stored if not any(each.goes_into(other) for other in stored)]
    # A result that is worked out from a stored variable is the real answer, unless it only shows a part of that.
    goes_on = any(
        each.form in ("a number", "text")
        or re.search(r"(?<!head)(?<!tail)\(", each.result.code)
        or (each.is_variable and any(one.goes_into(each) for one in stored))
        for each in shown
    )
    # After "Select those rows, and call them `big`", their number is only a check.
    only_selects = all(_is_named_in(each, task.prompt) for each in stored) and all(
        re.fullmatch(r"len\(\w+\)|\w+\['\w+'\]\.value_counts\(\)", each.code) for each in shown
    )
    asks_for_more = goes_on and (_ASKS_TO_COUNT if only_selects else _ASKS).search(task.prompt)
    if stored and _CHANGES.search(task.prompt) and not asks_for_more:
        return Found(stored, stored=stored)
    # After "Add a column. What share ...?", a look at the changed table is no answer.
    shown = [
        each for each in shown if not (each.result.is_looked_at and any(each.code == one.code for one in stored))
    ] or shown
    if not shown:
        final = [each for each in variables if not any(each.goes_into(other) for other in variables)]
        siblings = [each for each in final if each.result.statement is final[-1].result.statement]
        return Found(stored or siblings or [each for each in work if each.result.how == "unseen"][-1:])
    if any(_ANOTHER_WAY.search(probe.cells[at].source) for at in indexes):
        *others, answer = _distinct(_shown(work, task, how=("shown", "unseen"))[::-1])[::-1]
        return Found([answer], others)
    if (once := [each for each in shown if not probe.is_in_a_loop(each)]) and once != shown:
        return Found(once, is_unsure=True)  # The loop may only be another way to show those.
    parts = [part for each in shown for part in _split(each, task.prompt)]
    if _P_VALUE.search(task.prompt) and not _STATISTIC.search(task.prompt):
        parts = [each for each in parts if not _BESIDE_A_P_VALUE.fullmatch(each.code)] or parts
    parts = [each for each in parts if not each.is_the_total] or parts
    last = [each for each in parts if each.result.statement is parts[-1].result.statement]
    is_plural = len(last) > 1 and len({each.form for each in last}) == 1 and _PLURAL.search(task.prompt)
    is_a_heading = re.fullmatch(r"#+ [^\n?]*", task.prompt.strip())  # It singles out none of the results.
    parts = (
        parts if _SEVERAL.search(task.prompt) or is_a_heading or len(shown) == 1 else last if is_plural else parts[-1:]
    )
    # "Count the wrong entries, and fix them" asks for the changed table too, since the count doesn't show the change.
    changed = [
        each for each in stored if _CHANGES.search(task.prompt) and not any(_proves(part, each) for part in parts)
    ]
    return Found([*parts, *changed], stored=changed)


def _proves(result: Candidate, variable: Candidate) -> bool:
    """Whether a right result shows that a variable is right. A column's few distinct values don't show its rows."""
    is_a_glance = result.code.endswith(".unique()") and not is_distinctive(result.answer.value)
    return variable.code == result.code or (variable.goes_into(result) and not is_a_glance)


def _written_lines(indexes: Sequence[int], given: set[str], probe: Probe) -> set[str]:
    """Returns the lines of the solution's cells that the handout doesn't have."""
    return {line.strip() for at in indexes for line in probe.cells[at].source.splitlines()} - given


def _asides(indexes: Sequence[int], given: set[str], probe: Probe) -> list[tuple[int, int]]:
    """Returns the cell and line of each comment which says that what follows is no part of the answer."""
    lines = ((at, *each) for at in indexes for each in enumerate(probe.cells[at].source.splitlines(), 1))
    return [(at, number) for at, number, line in lines if _ASIDE.match(line) and line.strip() not in given]


def _what_is_looped_over(shown: Candidate, variables: Sequence[Candidate], probe: Probe) -> Candidate:
    """Returns the variable whose entries a loop prints, or else the result as it is."""
    place = shown.result.statement.lineno
    loops = (each for each in statements_in(probe.cells[shown.cell].source) if isinstance(each, ast.For))
    for loop in (each for each in loops if each.lineno < place <= (each.end_lineno or 0) and len(each.body) == 1):
        looped = [each for each in variables if each.result.key in names_in(loop.iter)]
        if len(looped) == 1 and shown.is_variable:
            return looped[0]
    return shown


def _shown(work: Sequence[Candidate], task: Task, how: Sequence[str] = ("shown",)) -> list[Candidate]:
    """Returns what the cells show in the end. `table.head()` stands for the table, unless the prompt asks for that."""
    shown = []
    for at, each in enumerate(work):
        if each.result.how not in how or each.result.is_looked_at:
            shown += [each] if each.result.how in how and each.result.attribute else []
        elif re.search(r"\.(head|tail|sample)\(\d*\)$", each.result.code) and not _asks_for_some_rows(each, task):
            shown += [work[at - 1]] if at and work[at - 1].result.is_looked_at else []
        else:
            shown.append(each)
    shown = [each for each in shown if not _is_a_step(each, shown, task.prompt)]
    # The shape, or an older variable, is only a check beside a real result.
    is_check = [each.result.code.endswith(".shape") or (each.is_variable and not each.sources) for each in shown]
    return _distinct([each for each, check in zip(shown, is_check, strict=True) if all(is_check) or not check])


def _asks_for_some_rows(look: Candidate, task: Task) -> bool:
    """Whether the prompt asks for just the rows that `head` or `tail` shows, and not for the whole table."""
    if re.fullmatch(r"\w+\.\w+\(\d*\)", look.result.code) and not look.sources:  # The cell does nothing else.
        return bool(_FIRST_ROWS.search(task.prompt) or re.search(r"(?i)\b(first|last)\b", task.prompt))
    has_a_count = not look.result.code.endswith("()") or re.search(r"(?i)\b(5|five)\b", task.prompt)
    return bool(has_a_count and _FIRST_ROWS.search(task.prompt))


def _is_a_step(candidate: Candidate, shown: Sequence[Candidate], prompt: str) -> bool:
    """Whether another shown result is worked out from it. A number that the prompt names is an answer all the same."""
    later = [other for other in shown if candidate.goes_into(other)]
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
    return _distinct(parts) if is_several and parts else [candidate]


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
    naming = "called|named?|variables?|result|array|matrix|it|as|to|in|into|and"
    quoted = rf"""[`'"*]{name}[`'"*]|\b({naming}) {name}\b(?! (?!equal|to\b)[a-z])"""
    is_typed_there = re.search(rf"\b{name} ?= ?", prompt)  # Then the prompt gives it, and doesn't ask for it.
    return bool(re.search(quoted, prompt) or ("_" in name and re.search(rf"\b{name}\b", prompt))) and not is_typed_there
