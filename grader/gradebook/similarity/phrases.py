"""Splits a cell into short overlapping phrases, which stay the same under renaming, comments, layout and reordering."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, TypeAlias

from grader.common.base import Cell
from grader.notebooks.parsing import statements_in

CODE_LENGTH, PROSE_LENGTH = 7, 5  # in nodes of syntax, and in words
_LONGEST = 50_000  # characters. A larger cell is pasted data.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+")  # Chinese and Japanese have no spaces.
_COMMENT = re.compile(r"""(?m)(?:^|[ \t])#(.*)|(?s:"{3}(.*?)"{3}|'{3}(.*?)'{3})""")
_UNTOLD = (ast.expr_context, ast.Expr, ast.Pass, ast.arguments)

Kind: TypeAlias = Literal["code", "prose"]


class Phrase(NamedTuple):
    """A run of seven syntax nodes or five words, as a hash, with the lines that it is on."""

    kind: Kind
    key: int
    lines: Sequence[int]


class _Token(NamedTuple):
    text: str
    line: int
    is_name: bool = False  # One that the student was free to choose.


def phrases_in(cell: Cell, fixed_names: Collection[str]) -> Iterator[Phrase]:
    """Yields the phrases of a cell's code, and of its prose or comments. Only `fixed_names` count by their spelling."""
    source = cell.source if len(cell.source) < _LONGEST else ""
    if cell.kind != "code":
        yield from _phrases("prose", list(_words(re.sub(r"\]\(.*?\)", "", source), 1)), PROSE_LENGTH)
        return
    for statement in statements_in(source):
        with suppress(RecursionError):
            yield from _phrases("code", list(_Tokenizer(statement, fixed_names).tokens(statement, 1)), CODE_LENGTH)
    for found in _COMMENT.finditer(source):
        words = _words(found[0], source.count("\n", 0, found.start()) + 1)
        yield from _phrases("prose", list(words), PROSE_LENGTH)


def _phrases(kind: Kind, tokens: Sequence[_Token], length: int) -> Iterator[Phrase]:
    """Yields each run of tokens as a phrase. A free name counts by its first place in it, so `a + a` isn't `a + b`."""
    texts, lines = [token.text for token in tokens], [token.line for token in tokens]
    for start in range(len(tokens) - length + 1):
        end = start + length
        part = (texts.index(text, start) - start if is_name else text for text, _, is_name in tokens[start:end])
        yield Phrase(kind, hash((*part,)), lines[start:end])


def _words(text: str, first_line: int) -> Iterator[_Token]:
    for number, line in enumerate(text.casefold().split("\n"), first_line):
        yield from (_Token(word, number) for word in _WORD.findall(line))


class _Tokenizer:
    """Turns one statement into tokens, without its prints, imports, annotations and unused constants."""

    def __init__(self, statement: ast.stmt, fixed_names: Collection[str]) -> None:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name | ast.arg)]
        self.read = {name.id for name in names if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Load)}
        self.is_local = isinstance(statement, ast.FunctionDef | ast.ClassDef)
        own = {name.arg if isinstance(name, ast.arg) else name.id for name in names if _is_bound(name)}
        used = {name.id for name in names if isinstance(name, ast.Name)}
        # Inside a function, `max` or a given's name may be a variable like any other.
        self.fixed = {each for each in used if each in fixed_names and not (self.is_local and each in own)}

    def tokens(self, node: ast.AST, line: int) -> Iterator[_Token]:
        line = getattr(node, "lineno", line)
        match node:
            case ast.Expr(ast.Constant() | ast.Call(ast.Name("print" | "display"))) | ast.Import() | ast.ImportFrom():
                return
            case ast.Assign([ast.Name(name)], ast.Constant()) if self.is_local and name not in self.read:
                return
            case ast.Name(name) | ast.arg(name):
                yield _Token(name, line, name not in self.fixed)
                return
            case ast.Constant(value):
                yield _Token((hex(value) if isinstance(value, int) else str(value))[:40], line)
            case ast.Attribute(_, name) | ast.keyword(str(name)):
                yield _Token(f".{name}", line)
            case ast.AnnAssign():
                yield _Token(ast.Assign.__name__, line)
            case _ if not isinstance(node, _UNTOLD):
                yield _Token(type(node).__name__, line)
        skipped = (getattr(node, "annotation", None), getattr(node, "returns", None))
        for child in (each for each in ast.iter_child_nodes(node) if each not in skipped):
            yield from self.tokens(child, line)


def _is_bound(node: ast.Name | ast.arg) -> bool:
    return isinstance(node, ast.arg) or isinstance(node.ctx, ast.Store)
