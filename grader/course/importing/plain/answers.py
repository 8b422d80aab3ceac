"""Picks out the answer among all that a solution's cells produce under one prompt."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from grader.course.importing.plain.pairing import Task
from grader.course.importing.plain.probe import Probe
from grader.course.importing.plain.shown_results import asked_parts, distinct, shown_results
from grader.grading.unnamed.candidates import Candidate
from grader.notebooks.dataflow.names import names_in
from grader.notebooks.parsing import statements_in
from grader.questions.kinds.value import is_distinctive
from grader.values.figures.drawing import Drawing

_LOADS = re.compile(r"\b(read_\w+|load\w*|fetch_\w+|genfromtxt|open)\(")
_LOADS_WITH_OPTIONS = re.compile(r"\bread_\w+\(.*, \w+=")
_CHANGES = re.compile(
    r"(?i)\b(add|change|replace|delete|drop|remove|set|convert|rename|assign|store|save|create|fix|modify|update|fill"
    r"|insert|append|call(ed)?|named?|place|transform|standardi[sz]e|overwrite|make|attach)\b"
)
_ASKS = re.compile(
    r"(?i)\?|(?<!in )\b(print|report|show|display|compute|calculate|find|give|what|how|which|count|then|check"
    r"|verify|list|select|plot|draw|present|get|see|compare|fit|write|use|sort|extract|group|evaluate|solve|estimate)\b"
)
_ASKS_TO_COUNT = re.compile(r"(?i)\?|\b(how many|number of|count|print|report|length|size)")
_A_CHECK = re.compile(r"len\(\w+\)|\w+\['\w+'\]\.value_counts\(\)|(list\()?\w+\.columns(\)|\.to_?list\(\))?")
_BLANK = re.compile(r"(?im)^(?:# ?)?(\w+) = (?:\.\.\.|None\b|_+|\?|<fill|#|$)")
_OTHER_BLANK = re.compile(r"(?i)(# ?)?(None|\.\.\.|_{3,}|print\(.*(<fill|_{3}).*)")
_DRAWS = re.compile(r"\b(plt|sns|px|ax\w*|fig)\b|\.(\w*plot|hist)\b")
_ASIDE = re.compile(r"(?i)\s*#.*\b(sanity|discussion|just to|optional|bonus|not required)\b")
_AND_A_NUMBER = re.compile(
    r"(?im)\b(and|then|also) (find|report|compute|calculate|give|print|state)\b|^\W*(evaluate|report|print)\b"
)
_ANOTHER_WAY = re.compile(r"(?im)^\s*#\W*(or\b|alternativ|another)")


@dataclass(frozen=True)
class Found:
    """The results that answer a prompt. Each of `parts` is needed, and each of `also` may stand for the only part."""

    parts: Sequence[Candidate] = ()
    also: Sequence[Candidate] = ()
    stored: Sequence[Candidate] = ()  # The parts that students must keep in a variable.
    is_setup: bool = False  # The cells only import and load. A part is then a table that is loaded with some options.
    is_unsure: bool = False  # The solution has other results that may be meant.


def find_answer(task: Task, indexes: Sequence[int], probe: Probe, takes_all: bool = False) -> Found:
    """Returns the answer in the task's cells: a figure, or else a filled gap, a stored variable, or another result.

    With `takes_all`, each result is a part. That is for a solution whose last result has turned out to have rivals.
    """
    given = {line.strip() for piece in task.pieces for line in piece.handed_out["source"].splitlines()}
    every = [each for each in probe.candidates(indexes) if each.form and not _is_given(each, given, probe)]
    asides = _asides(indexes, given, probe)
    every = [each for each in every if all((each.cell, each.result.statement.lineno) < at for at in asides)] or every
    if figures := _figures(every, task, given, _written_lines(indexes, given, probe)):
        return figures
    every = [each for each in every if not isinstance(each.content, Drawing)]
    work = [each for each in every if not _is_only_loaded(each, task.prompt)]
    if not work:
        statements = [each for at in indexes for each in statements_in(probe.cells[at].source)]
        tables = (each for each in every if each.result.how == "set" and each.form == "a table")
        loaded = [each for each in tables if _LOADS_WITH_OPTIONS.search(each.sources)][-1:]
        return Found(loaded, stored=loaded, is_setup=bool(every) or all(map(_is_setup, statements)))
    variables = list({each.result.key: each for each in work if each.result.how == "set"}.values())
    if gaps := _filled_gaps(variables, work, task, given):
        return gaps
    if takes_all:
        return Found(shown_results(work, task, how=("shown", "unseen")) or _final(variables), is_unsure=True)
    shown = distinct([_what_is_looped_over(each, variables, probe) for each in shown_results(work, task)])
    stored = _final(
        [each for each in variables if _is_changed(each, indexes, probe) or _is_named_in(each, task.prompt)]
    )
    asks_to_store = bool(stored and _CHANGES.search(task.prompt))
    if asks_to_store and not _asks_for_more(shown, stored, task.prompt):
        return Found(stored, stored=stored)
    # After "Add a column. What share ...?", a look at the changed table is no answer.
    shown = [
        each for each in shown if not (each.result.is_looked_at and any(each.code == one.code for one in stored))
    ] or shown
    if not shown:
        final = _final(variables)
        siblings = [each for each in final if each.result.statement is final[-1].result.statement]
        return Found(stored or siblings or [each for each in work if each.result.how == "unseen"][-1:])
    if any(_ANOTHER_WAY.search(probe.cells[at].source) for at in indexes):
        *others, answer = distinct(shown_results(work, task, how=("shown", "unseen"))[::-1])[::-1]
        return Found([answer], others)
    if (once := [each for each in shown if not probe.is_in_a_loop(each)]) and once != shown:
        return Found(once, is_unsure=True)  # The loop may only be another way to show those.
    parts = asked_parts(shown, task.prompt)
    # "Count the wrong entries, and fix them" asks for the changed table too, since the count doesn't show the change.
    changed = [each for each in stored if asks_to_store and not any(_proves(part, each) for part in parts)]
    return Found([*parts, *changed], stored=changed)


def _figures(results: Sequence[Candidate], task: Task, given: set[str], written: set[str]) -> Found | None:
    """Returns the figures that students are to draw, with the numbers that the prompt asks for too. None if none."""
    figures = [
        each for each in results if isinstance(each.content, Drawing) and (each.content.series or each.content.unread)
    ]
    others = shown_results([each for each in results if not isinstance(each.content, Drawing)], task) if figures else []
    is_drawn_for_them = not any(map(_DRAWS.search, written)) and any(map(_DRAWS.search, given))
    if not figures or (is_drawn_for_them and others):
        return None
    numbers = [each for each in others if each.form == "a number" and _AND_A_NUMBER.search(task.prompt)]
    return Found([*distinct(figures), *numbers])


def _filled_gaps(
    variables: Sequence[Candidate], work: Sequence[Candidate], task: Task, given: set[str]
) -> Found | None:
    """Returns the variables that the handout leaves open, as in `total = ...`, or None if it has no such gap.

    One that only goes into another is left out, unless the handout's own code prints it.
    """
    blanks = set(_BLANK.findall("\n".join(given)))
    printed = set(re.findall(r"(?m)^print\((?:.*, *)?(\w+)\)$", "\n".join(given)))
    filled = [each for each in variables if each.result.key in blanks]
    final = _final(filled)
    if not (filled := [each for each in filled if each in final or each.result.key in printed]):
        return None
    has_another_gap = any(_OTHER_BLANK.fullmatch(line) for line in given)
    shown = [each for each in shown_results(work, task) if has_another_gap and not each.code.endswith(".shape")]
    return Found([*filled, *(each for each in distinct([*filled, *shown]) if each not in filled)], stored=filled)


def _final(variables: Sequence[Candidate]) -> list[Candidate]:
    """Returns those that none of the others is worked out from."""
    return [each for each in variables if not any(each.goes_into(other) for other in variables)]


def _asks_for_more(shown: Sequence[Candidate], stored: Sequence[Candidate], prompt: str) -> bool:
    """Whether the prompt asks for a result that is worked out from a stored variable, and isn't only a look at it."""
    goes_on = any(
        each.form in ("a number", "text")
        or re.search(r"(?<!head)(?<!tail)\(", each.result.code)
        or (each.is_variable and any(one.goes_into(each) for one in stored))
        for each in shown
    )
    # After "Select those rows, and call them `big`", their number is only a check.
    are_checks = all(_A_CHECK.fullmatch(each.code) for each in shown)
    return goes_on and bool((_ASKS_TO_COUNT if are_checks else _ASKS).search(prompt))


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
