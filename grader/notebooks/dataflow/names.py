"""Which of a notebook's names a piece of code reads and sets, told from its text."""

import ast
import re
import symtable
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple


class Scope(NamedTuple):
    sets: frozenset[str]
    reads: frozenset[str]
    reads_when_called: frozenset[str]  # By the functions that it defines.


def without_first_indent(source: str) -> str:
    """As Colab and all IPython before version 9 forgive it, though later lines may have none."""
    found = re.match(r"(?:[ \t]*\n)*([ \t]+)[^#\s]", source)
    return re.sub(f"(?m)^{found[1]}", "", source) if found else source


def parse(source: str) -> ast.Module:
    """With IPython's magics blanked out, line for line."""
    try:
        return ast.parse(source)
    except SyntaxError:
        return ast.parse(re.sub(r"(?m)^([ \t]*)(?:\w+ *= *)?[%!].*", r"\1pass", without_first_indent(source)))


def statements_in(source: str) -> list[ast.stmt]:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return parse(source).body
    return []


def names_read(sources: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*map(_names_read, sources))


@lru_cache(4096)
def _names_read(source: str) -> frozenset[str]:
    return frozenset(name for each in statements_in(source) for name in scope_of(each).reads)


def scope_of(statement: ast.stmt) -> Scope:
    try:
        table = symtable.symtable(ast.unparse(statement), "cell", "exec")
    except (SyntaxError, RecursionError):
        return Scope(frozenset(), frozenset(), frozenset())
    inner = [each for child in table.get_children() for each in _globals_in(child)]
    # These need the name to be there, though Python counts them as setting it.
    needed = {
        name.id
        for node in ast.walk(statement)
        for name in ([node.target] if isinstance(node, ast.AugAssign) else getattr(node, "targets", ()))
        if isinstance(name, ast.Name) and not isinstance(node, ast.Assign)
    }
    sets = {each.get_name() for each in (*table.get_symbols(), *inner) if each.is_assigned() or each.is_imported()}
    sets |= {each.get_name() for each in table.get_symbols() if each.is_namespace()}
    when_called = frozenset(each.get_name() for each in inner)
    reads = {each.get_name() for each in table.get_symbols() if each.is_referenced()}
    return Scope(frozenset(sets), when_called | reads | needed, when_called)


def _globals_in(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    yield from (each for each in table.get_symbols() if each.is_global())
    for child in table.get_children():
        yield from _globals_in(child)
