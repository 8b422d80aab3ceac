"""Parses a cell's text, which may hold IPython's magics (`%time`, `!ls`), into a Python syntax tree."""

import ast
import re

_FIRST_INDENT = re.compile(r"(?:[ \t]*\n)*([ \t]+)[^#\s]")
_MAGIC_LINE = re.compile(r"(?m)^([ \t]*)(?:\w+ *= *)?[%!].*")


def parse(source: str) -> ast.Module:
    """Parse a cell, with `pass` in the place of each line that holds a magic. Raise SyntaxError if that fails too.

    IPython's own transformer won't do here: it shifts line numbers, which feedback quotes, and it turns the whole
    body of a `%%time` cell into one string.
    """
    try:
        return ast.parse(source)
    except SyntaxError:
        return ast.parse(_MAGIC_LINE.sub(r"\1pass", without_first_indent(source)))


def statements_in(source: str) -> list[ast.stmt]:
    """Returns a cell's top-level statements, or none if the cell can't be parsed."""
    try:
        return parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def without_first_indent(source: str) -> str:
    """Remove the first line's indent from every line that has it, as Colab and IPython before version 9 do."""
    indent = _FIRST_INDENT.match(source)
    return re.sub(f"(?m)^{indent[1]}", "", source) if indent else source
