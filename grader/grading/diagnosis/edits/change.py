"""What the rules of editing give, and what they may draw on."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from grader.marking.slip_messages import Slip

# How seldom people make the slip. The likelier edits are tried, and believed, first.
EVIDENT, LIKELY, POSSIBLE, REMOTE = range(4)


class Sense(NamedTuple):
    """The slip that an edit mends, if the code was wrong; and the one that it makes, if the code was right."""

    mends: Slip
    makes: Slip | None = None


def swaps(what: str, old: str = "", new: str = "") -> Sense:
    return Sense(Slip("wrong", what, old), Slip("wrong", what, new))


def adds(what: str) -> Sense:
    return Sense(Slip("missing", what), Slip("extra", what))


def drops(what: str, text: str = "") -> Sense:
    return Sense(Slip("extra", what, text), Slip("missing", what))


def mends(name: str) -> Sense:
    return Sense(Slip("", name))


def either(name: str) -> Sense:
    return Sense(Slip("", name), Slip("", name))


class Variant(NamedTuple):
    """What may stand in a node's place. It shares that node's parts, which are never changed."""

    new: Any
    sense: Sense
    rarity: int = LIKELY
    at: ast.AST | None = None  # The part whose line is at fault, if it isn't the node's first.


@dataclass(frozen=True)
class Setting:
    """What lies around the code that is edited."""

    variables: Sequence[str] = ()
    functions: Sequence[str] = ()
    known: frozenset[str] = frozenset()  # Every name that can be read there.
    labels: Sequence[str] = ()
    numbers: Sequence[float] = ()
    calls: Mapping[str, Sequence[ast.Call]] = field(default_factory=dict)  # The solution's, by function.
    counters: Sequence[str] = ()  # The variables of the loops around.
    unused: Sequence[str] = ()  # The parameters that the function around never reads.


def built(template: str, *parts: ast.AST) -> Any:
    """An expression, with `_0`, `_1` and so on standing for the parts."""
    by_name = {f"_{at}": each for at, each in enumerate(parts)}

    def filled(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(filled, node))
        if isinstance(node, ast.Name) and node.id in by_name:
            return by_name[node.id]
        if not isinstance(node, ast.expr | ast.keyword):
            return node
        return but(node, lineno=0, **{name: filled(each) for name, each in ast.iter_fields(node)})

    return filled(_parsed(template))


@lru_cache(1024)
def _parsed(template: str) -> ast.expr:
    return ast.parse(template, mode="eval").body


def but(node: Any, **fields: Any) -> Any:
    """A shallow copy, with these fields."""
    copy = ast.AST.__new__(type(node))
    vars(copy).update(vars(node), **fields)
    return copy


def swapped(items: Sequence[Any], first: int, second: int) -> list[Any]:
    result = list(items)
    result[first], result[second] = result[second], result[first]
    return result


def name_of(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def is_class(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and bool(re.fullmatch(r"[A-Z][A-Za-z]+[a-z]", node.id))
