"""Finds the lesson's own cells with which a notebook begins. They need to run only once for a whole class."""

import ast
import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from grader.common.run_protocol import RAN_CLEANLY
from grader.common.student_ids import STUDENT_ID


def shared_first_cells(steps: Iterable[tuple[int, str]], lesson: Collection[str]) -> dict[int, str]:
    """Returns the leading cells that the student has left as the instructor wrote them, by index.

    A cell such as `name = "Ada"` is passed over. The cells below don't need it, so it can run after them.
    """
    first_cells, typed = dict[int, str](), set[str]()
    for step, source in steps:
        source = source.removesuffix(RAN_CLEANLY)  # A cell that fails is never shared, so this tells nothing here.
        if source in lesson and typed.isdisjoint(words_in(source)):
            first_cells[step] = source
            continue
        names = _only_typed(source)
        if names is None or any(names & words_in(each) for each in first_cells.values()):
            break
        typed |= names
    return first_cells


@lru_cache(256)
def words_in(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", source))


def _only_typed(source: str) -> set[str] | None:
    """Returns the names that a cell sets, if all that it does is to set them to constants. Otherwise None."""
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
