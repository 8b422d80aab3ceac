"""Finds the terms that a prompt and the solution's code share, and that a student's code lacks.

A prompt says "cross-validate", and the solution calls `cross_val_score`. Code that has no such word has probably left
that out. Only the prompt's own words are quoted, so nothing of the solution is given away.
"""

import ast
import re
from collections.abc import Iterator, Sequence

from grader.notebooks.dataflow.statements import Statement

_MOST_TERMS = 3
_NUMBER = r"(?<![\w.])\d+(?:\.\d+)?(?!\.?\d)"
_WORD = r"(?<![\w'\u2019])(?:t [ a-z]*?(?:interval|distribution)|[^\W\d_]+(?:-[^\W\d_]+)*)"
_TERM = re.compile(f"{_NUMBER}|{_WORD}")
# There are too many other ways to write these.
_EVERYDAY = re.compile(
    r"mean|sum|count|size|len|max|min|round|score|test|fit|predict|model|data|values?|index|series|frame|list|dict"
    r"|array|[gs]et|from|with|for|and|the|all|any|drop|sort|group|plot|params|stats|true|false"
)


def lacking_terms(prompt: str, solution: Sequence[Statement], student: Sequence[Statement]) -> list[str]:
    """Returns a few such terms, as the prompt spells them. With many, the student's approach is just another one."""
    ours = {term for each in solution for term in _chosen_terms(each.tree) if not _EVERYDAY.fullmatch(term)}
    written = " ".join(each.text for each in student).lower()
    theirs = {_key(found[0]) for found in _TERM.finditer(re.sub("[_']", " ", written))}
    found = {_key(each[0]): each[0] for each in reversed(list(_TERM.finditer(prompt)))}
    lacking = [key for key in found if key in ours - theirs and not (len(key) > 3 and key in written)]
    return [found[key] for key in reversed(lacking)] if len(lacking) <= _MOST_TERMS else []


def _chosen_terms(tree: ast.AST) -> Iterator[str]:
    """Yields the keys of the code's literals, and of the words in what it takes from libraries."""
    for node in ast.walk(tree):
        match node:
            case ast.Constant(float() | int() as number) if number not in (*range(11), 100):
                yield _key(str(number))
            case ast.Constant(str(text)) | ast.Attribute(attr=text) | ast.Call(ast.Name(text)) if " " not in text:
                words = (_key(each[0]) for each in _TERM.finditer(text.replace("_", " ")))
                yield from (word for word in words if len(word) > 2 or text == "t")  # As in `stats.t`.


def _key(term: str) -> str:
    """Returns the form in which a term is compared: "cross" for "Cross-validate", and "28" for 0.28 or 28."""
    return term.replace(".", "").strip("0") if term[0].isdigit() else re.split("[- ]", term.lower())[0]
