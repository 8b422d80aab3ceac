"""The records and helpers that the rules for editing code share.

A rule yields a `Replacement` for a node of the syntax tree. Its `Meaning` says what slip the edit stands for.
"""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

from grader.marking.slip_messages import Slip
from grader.notebooks.leakage import Leak
from grader.values.summaries import Summary

# How seldom people make the slip. The likelier edits are tried, and believed, first.
EVIDENT, LIKELY, POSSIBLE, REMOTE = range(4)


class Meaning(NamedTuple):
    """The slip that an edit mends if the code was wrong, and the slip that it makes if the code was right."""

    mends: Slip
    makes: Slip | None = None


def swaps(what: str, old: str = "", new: str = "") -> Meaning:
    """Returns the meaning of an edit that replaces `old` with `new`, such as one operator with another."""
    return Meaning(Slip("wrong", what, old), Slip("wrong", what, new))


def adds(what: str) -> Meaning:
    """Returns the meaning of an edit that adds something which was left out."""
    return Meaning(Slip("missing", what), Slip("extra", what))


def drops(what: str, text: str = "") -> Meaning:
    """Returns the meaning of an edit that removes something which doesn't belong."""
    return Meaning(Slip("extra", what, text), Slip("missing", what))


def mends(name: str) -> Meaning:
    """Returns the meaning of an edit that mends the named slip, and makes no slip with a name."""
    return Meaning(Slip("", name))


def mends_or_makes(name: str) -> Meaning:
    """Returns the meaning of an edit that both mends and makes the named slip, such as being off by one."""
    return Meaning(Slip("", name), Slip("", name))


class Replacement(NamedTuple):
    """What may stand in the place of a node. It shares that node's parts, which are never changed."""

    new: Any
    meaning: Meaning
    rarity: int = LIKELY
    at: ast.AST | None = None  # The part whose line is at fault, if it isn't the node's first.


class Step(NamedTuple):
    """One operation of the solution's, which a student's code may lack."""

    template: str  # Its code with `_0` for what it is applied to, as in "_0.dropna(subset=['km'])".
    operation: str  # Its name, such as "dropna" or "* 100".
    takes: Summary | None  # What the solution applies it to, if that was traced.
    inner: str = ""  # If it is two operations in a row, the code of the first.
    is_lacking: bool = False  # The student has it fewer times than the solution. Otherwise only its arguments differ.
    replaces: frozenset[str] = frozenset()  # The student's operations that the solution lacks.
    only_replaces: bool = False  # It is tried only in the place of one of those.


class Definition(NamedTuple):
    """The right side of one of the solution's assignments, and its value if that was traced."""

    text: str
    gives: Summary | None


@dataclass(frozen=True)
class EditContext:
    """The names and values around the edited code, which an edit may use."""

    answer: str = ""  # The name of the variable or function that is asked for.
    variables: Sequence[str] = ()
    functions: Sequence[str] = ()
    known: frozenset[str] = frozenset()  # Every name that can be read there.
    labels: Sequence[str] = ()
    numbers: Sequence[float] = ()
    calls: Mapping[str, Sequence[ast.Call]] = field(default_factory=dict)  # The solution's, by function.
    counters: Sequence[str] = ()  # The variables of the loops around.
    unused: Sequence[str] = ()  # The parameters that the function around never reads.
    steps: Sequence[Step] = ()  # The solution's, whose results the student never reaches.
    definitions: Sequence[Definition] = ()  # The right sides of the solution's assignments.
    summaries: Mapping[ast.AST, Summary] = field(default_factory=dict)  # What the edited code's expressions gave.
    leak: Leak | None = None
    forms: Mapping[str, str] = field(default_factory=dict)  # Of the variables, where a trace has shown them.
    columns: frozenset[str] = frozenset()  # Of the data in the traces, and not of small summaries.
    # The student's few numbers that the solution lacks, each with the one that the solution has instead.
    other_numbers: Mapping[float, float] = field(default_factory=dict)

    def variables_like(self, form: str) -> list[str]:
        """Returns the variables that may have this form. Any may have the form "", which is an unknown one."""
        return [name for name in self.variables if not form or self.forms.get(name, form) == form]

    def labels_like(self, label: str) -> list[str]:
        """Returns the labels that may be meant: other columns for a column, and otherwise whatever is no column."""
        if not self.columns:
            return list(self.labels)
        misspelt = get_close_matches(label, self.labels, 2, 0.7)
        return [each for each in self.labels if (each in self.columns) == (label in self.columns) or each in misspelt]


def from_template(template: str, *parts: ast.AST) -> Any:
    """Returns the syntax tree of an expression such as "abs(_0)", with `_0`, `_1` and so on replaced by `parts`."""
    by_name = {f"_{at}": part for at, part in enumerate(parts)}

    def filled(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(filled, node))
        if isinstance(node, ast.Name) and node.id in by_name:
            return by_name[node.id]
        if not isinstance(node, ast.expr | ast.keyword):
            return node
        return copy_with(node, lineno=0, **{name: filled(each) for name, each in ast.iter_fields(node)})

    return filled(_parsed(template))


@lru_cache(1024)
def _parsed(template: str) -> ast.expr:
    return ast.parse(template, mode="eval").body


def library_name(path: str) -> Any:
    """Returns an expression for a library's function or module, which works without an import."""
    return from_template(f"__import__('pkgutil').resolve_name({path!r})")


def copy_with(node: Any, **fields: Any) -> Any:
    """Returns a shallow copy of a node, with these fields changed."""
    copy = ast.AST.__new__(type(node))
    vars(copy).update(vars(node), **fields)
    return copy


def swapped(items: Sequence[Any], first: int, second: int) -> list[Any]:
    result = list(items)
    result[first], result[second] = result[second], result[first]
    return result


def is_class(node: ast.expr) -> bool:
    """Whether the node is a name that is spelt like a class's, such as `LinearRegression`."""
    return isinstance(node, ast.Name) and bool(re.fullmatch(r"[A-Z][A-Za-z]+[a-z]", node.id))
