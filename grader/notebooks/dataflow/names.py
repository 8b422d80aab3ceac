"""Tells which names a piece of code mentions, and which of the notebook's variables it may read or set.

The answers here ignore the order of execution: a variable counts as set even if only one branch of an `if` sets it.
`effects.py` builds on this module to tell what a statement certainly sets, and what it changes in place.
"""

import ast
import symtable
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from grader.notebooks.parsing import parse as parse
from grader.notebooks.parsing import statements_in as statements_in


class Scope(NamedTuple):
    """The notebook's variables that one statement may set or read. The local variables of functions are left out."""

    sets: frozenset[str]
    reads: frozenset[str]  # Including `reads_when_called`.
    reads_when_called: frozenset[str]  # By the functions that the statement defines.


def names_in(node: ast.AST) -> set[str]:
    """Returns every name that the code mentions, local or not: `a`, `b` and `f` for `a = f(b.c)`."""
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def assigned_names(node: ast.AST) -> list[str]:
    """Returns the names that the code assigns to, local or not, outermost first: `a` and `b` for `a, b = c`."""
    return [part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]


def names_read(sources: Iterable[str]) -> frozenset[str]:
    """Returns the notebook's variables that any of these cells may read."""
    return frozenset(name for source in sources for name in scope_of_cell(source).reads)


@lru_cache(4096)
def scope_of_cell(source: str) -> Scope:
    """Returns what all the statements of a cell may set or read. That is nothing if the cell can't be parsed."""
    scopes = [scope_of(statement) for statement in statements_in(source)]
    return Scope(
        sets=frozenset(name for scope in scopes for name in scope.sets),
        reads=frozenset(name for scope in scopes for name in scope.reads),
        reads_when_called=frozenset(name for scope in scopes for name in scope.reads_when_called),
    )


def scope_of(statement: ast.stmt) -> Scope:
    """Returns the notebook's variables that a top-level statement may set or read, by Python's own scoping rules."""
    try:
        table = symtable.symtable(ast.unparse(statement), "cell", "exec")
    except (SyntaxError, RecursionError):
        return Scope(frozenset(), frozenset(), frozenset())
    top_level = table.get_symbols()
    in_functions = [symbol for child in table.get_children() for symbol in _global_symbols(child)]

    sets = {symbol.get_name() for symbol in (*top_level, *in_functions) if symbol.is_assigned() or symbol.is_imported()}
    reads = {symbol.get_name() for symbol in top_level if symbol.is_referenced()}
    reads_when_called = frozenset(symbol.get_name() for symbol in in_functions)
    return Scope(frozenset(sets), reads_when_called | reads | _updated_or_deleted(statement), reads_when_called)


def _global_symbols(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    """Yields the global variables that a function or class uses, with those of the functions inside it."""
    yield from (symbol for symbol in table.get_symbols() if symbol.is_global())
    for child in table.get_children():
        yield from _global_symbols(child)


def _updated_or_deleted(statement: ast.stmt) -> set[str]:
    """Returns the `x` of each `x += 1` and `del x`. Both need `x` to exist, though Python counts them as setting it."""
    targets: list[ast.expr] = []
    for node in ast.walk(statement):
        if isinstance(node, ast.AugAssign):
            targets.append(node.target)
        elif isinstance(node, ast.Delete):
            targets += node.targets
    return {target.id for target in targets if isinstance(target, ast.Name)}


def called_name(node: ast.AST) -> str:
    """Returns the name of the function or method if this is a call of one, and otherwise ""."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return name
    return ""


def calls_in(tree: ast.AST) -> list[ast.Call]:
    """Returns every call in the code, however deeply it is nested."""
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
