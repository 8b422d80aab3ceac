"""A notebook's opening: the lesson's own cells with which it begins, and which a class need run only once."""

import ast
import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from grader.common.run_protocol import RAN_CLEANLY
from grader.common.student_ids import STUDENT_ID


def opening_of(steps: Iterable[tuple[int, str]], lesson: Collection[str]) -> dict[int, str]:
    """By cell. A cell such as `name = "Ada"` doesn't end it, since that may as well run afterwards."""
    opening, typed = dict[int, str](), set[str]()
    for step, source in steps:
        source = source.removesuffix(RAN_CLEANLY)  # A cell that fails is never shared, so this tells nothing here.
        if source in lesson and typed.isdisjoint(words_in(source)):
            opening[step] = source
            continue
        names = _only_typed(source)
        if names is None or any(names & words_in(each) for each in opening.values()):
            break
        typed |= names
    return opening


@lru_cache(256)
def words_in(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", source))


def _only_typed(source: str) -> set[str] | None:
    """The names that it sets, if all that it does is to set them to text."""
    try:
        statements = ast.parse(source).body if len(source) < 1000 else None
    except (SyntaxError, ValueError, RecursionError):
        return None
    names = set()
    for statement in statements or ():
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant()):
                names.add(name)
            case ast.Expr(ast.Call(ast.Name("check"), [ast.Constant(name)])) if name == STUDENT_ID:
                pass
            case _:
                return None
    return None if statements is None else names
