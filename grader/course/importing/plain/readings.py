"""Tells from a prompt's words what it leaves open about its answer, and what it asks of a table's layout."""

import ast
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.grading.unnamed.candidates import Candidate
from grader.questions.prompts import asks_for_rounding
from grader.values import table_layout
from grader.values.compare import Comparison
from grader.values.content import count_of

_SETTLES_THE_ENDS = re.compile(r"(?i)inclu[ds]|exclu[ds]|strict")
_GIVES_A_DIRECTION = re.compile(r"(?i)scend|creas|revers|flip|\b(\w{2,}[eo]st|top|least|first|last|down|high|low)\b")
_FOR_EACH_COLUMN = re.compile(r"(?i)\b(each|every|per|missing|null|nan|values|types?)\b")
_ASKS_YES_OR_NO = re.compile(r"(?i)[\W\d]*(is|are|was|were|do|does|did|has|have)\b[^?]*\?[^?]*$")
_MOST_TRUTHS = 30  # So few may stand for one `True` or `False`, as those of `table.any()` do.
_ASSIGNS_AXES = re.compile(r"(?i)\b(rows?|columns?|index|within|normali[sz]e)\b")
# By the first word of an aspect of a table's layout, how a prompt asks for it.
_SPEAKS_OF = {
    "index": r"(?i)\bindex\b",
    "column": r"(?i)order\b|\b((re)?arrange|move|swap|switch|reverse|position)",
    "dtype": r"(?i)types?\b|\b(convert|cast|int(eger)?s?\b|bool|float|numeric|categor|datetime)",
}


class Count(NamedTuple):
    """Code for a count that a prompt asks for, and for the summary in which the solution shows it."""

    code: str
    shown: str


def count_read_off(answer: Candidate, prompt: str) -> Count | None:
    """Returns the count, if the prompt asks "how many" and the solution shows a table's `info()` or `count()`."""
    if not re.search(r"(?i)how many|number of", prompt) or _FOR_EACH_COLUMN.search(prompt):
        return None
    table = ast.unparse(answer.result.expression)
    if answer.result.attribute and re.search(r"(?i)\bcolumns\b", prompt):
        return Count(f"{table}.shape", answer.code) if re.search(r"(?i)\brows\b", prompt) else None
    if answer.result.attribute:  # A selection has the types of the whole table, so only its rows tell it apart.
        return Count(f"len({table})", answer.code if table.isidentifier() else table)
    is_of_a_table = table.endswith("].count()") and "groupby" not in table and answer.form == "a list"
    return Count(f"len({table.removesuffix('.count()')})", table) if is_of_a_table else None


def other_readings(name: str, answer: Candidate, prompt: str) -> list[str]:
    """Returns code for other values that the prompt allows. The variable `name` holds the solution's own value."""
    if (rounded := re.fullmatch(r"(?:round|int)\(([^,]+)\)", answer.code)) and not asks_for_rounding(prompt):
        return [rounded[1]]
    last_steps = answer.code + answer.sources.partition("\n")[0]
    if answer.form == "a number" and re.search(r"\* 100\b|\b100 \*", last_steps) and _is_open_rate(prompt):
        return [f"{name} / 100"]
    if answer.code.endswith(".describe()") or (
        re.search(r"crosstab\(|\.describe\(\)", last_steps) and not _ASSIGNS_AXES.search(prompt)
    ):
        return [f"{name}.T"] if answer.form == "a table" else []
    has_open_ends = re.search(r"(?i)\bbetween\b", prompt) and not _SETTLES_THE_ENDS.search(prompt)
    return list(_with_other_ends(answer.code)) if has_open_ends else []


def _is_open_rate(prompt: str) -> bool:
    """Whether the prompt asks for a rate or a score, and doesn't say that it is to be a percentage."""
    is_a_rate = re.search(r"(?i)\b(share|rate|accuracy|precision|recall|probability|proportion|fraction)\b", prompt)
    return bool(is_a_rate) and not re.search(r"(?i)per ?cent|(?<!\d)%", prompt)


def why_open(answer: Candidate, prompt: str) -> str:
    """Says why there may be right answers that can't be listed, or returns ""."""
    if answer.form == "a figure":
        return "a figure can be drawn in many ways"
    is_a_few_truths = count_of(answer.content) <= _MOST_TRUTHS and re.search(r"\b(any|all)\([^()]*\)$", answer.code)
    if (
        isinstance(answer.content, bool)
        or is_a_few_truths
        or (answer.form != "a number" and _ASKS_YES_OR_NO.match(prompt))
    ):
        return "a yes or no can be shown in many ways"
    if "ascending=False" in answer.code + answer.sources and not _GIVES_A_DIRECTION.search(prompt):
        return "the prompt doesn't say which way to sort"
    if re.search(r"\.(head|tail)\(\)$", answer.code) and not re.search(r"(?i)\b(5|five) \w", prompt):
        return "the prompt doesn't say how many rows to show"
    return "the solution shows a summary" if answer.result.attribute and "type" not in prompt else ""


def layout_options(answer: Candidate, earlier: Candidate, prompt: str) -> dict[str, str]:
    """Returns the options without which the table that a task starts from, or a half-changed one, would pass."""
    aspects = table_layout.differing_aspects(answer.answer.value, earlier.answer.value)
    code_behind = f"{answer.result.code} {answer.sources}"
    if not re.search(r"_index\(|\.index = ", code_behind):
        aspects = [each for each in aspects if each != "index"]
    aspects = [each for each in aspects if re.search(_SPEAKS_OF[each.split()[0]], prompt)]
    if Comparison().difference(earlier.content, answer.content):
        aspects = aspects if answer.result.key == earlier.result.key else []
    elif Comparison(in_order=True).difference(earlier.content, answer.content) and not re.search(
        "sort|est\\(", code_behind
    ):
        return {"in_order": "True"}
    return {"strict": str(aspects).replace("'", '"')} if aspects else {}


def _with_other_ends(code: str) -> Iterator[str]:
    """Yields the code for a range with each other choice of whether its two ends belong to it."""
    if re.search(r"\.between\([^()=]*\)", code):
        for ends in ("neither", "left", "right"):
            yield re.sub(r"(\.between\([^()=]*)\)", rf"\1, inclusive='{ends}')", code)
    elif len(parts := re.split(r"( [<>])=? ", code)) == 5:
        for first, second in itertools.product(("", "="), repeat=2):
            if (other := "{}{}{first} {}{}{second} {}".format(*parts, first=first, second=second)) != code:
                yield other
