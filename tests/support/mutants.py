"""Plants one slip in a piece of code. It works on the text, and shares nothing with the grader's own edits."""

import ast
import io
import re
import tokenize
from typing import NamedTuple

_TOKENS = {
    "<": ["<=", ">"],
    "<=": ["<", ">="],
    ">": [">=", "<"],
    ">=": [">", "<="],
    "==": ["!="],
    "!=": ["=="],
    "+": ["-"],
    "-": ["+"],
    "*": ["+", "/"],
    "/": ["*", "//"],
    "**": ["*", "^"],
    "+=": ["-=", "="],
    "&": ["|"],
    "and": ["or"],
    "or": ["and"],
    "not": [""],
    "True": ["False"],
    "False": ["True"],
    "min": ["max"],
    "max": ["min"],
    "argmax": ["argmin"],
    "idxmax": ["idxmin"],
    "mean": ["sum", "median"],
    "sum": ["mean"],
    "std": ["var"],
    "abs": [""],
    "append": ["extend"],
    "break": ["continue"],
    "continue": ["break"],
}


class Mutant(NamedTuple):
    source: str
    line: int  # counted from 1
    old: str
    new: str


def mutants_of(source):
    """By kind, so that a choice among them needn't be mostly names."""
    lines, tree = source.split("\n"), ast.parse(source)
    kinds = {"token": _tokens(source), "name": _names(tree), "indent": _indents(lines), "keyword": _keywords(lines)}
    found = {}
    for kind, changes in kinds.items():
        for line, start, end, new in changes:
            text = lines[line - 1]
            changed = "\n".join([*lines[: line - 1], text[:start] + new + text[end:], *lines[line:]])
            if text.isascii() and _differs(changed, tree):
                found.setdefault(kind, []).append(Mutant(changed, line, text[start:end], new))
    return found


def planted(source, random):
    found = mutants_of(source)
    kinds = [kind for kind in found for _ in range(3 if kind == "token" else 1)]
    return random.choice(found[random.choice(kinds)]) if kinds else None


def _differs(source, tree):
    try:
        compile(source, "", "exec")
    except SyntaxError:
        return False
    return ast.dump(ast.parse(source)) != ast.dump(tree)


def _tokens(source):
    for each in tokenize.generate_tokens(io.StringIO(source).readline):
        is_count = each.type == tokenize.NUMBER and each.string.isdigit()
        for new in [str(int(each.string) + 1)] if is_count else _TOKENS.get(each.string, ()):
            yield each.start[0], each.start[1], each.end[1], new


def _names(tree):
    for scope in [each for each in tree.body if isinstance(each, ast.FunctionDef)] or [tree]:
        nodes = list(ast.walk(scope))
        callers = {id(each.func) for each in nodes if isinstance(each, ast.Call)}
        names = [each for each in nodes if isinstance(each, ast.Name) and id(each) not in callers]
        others = {each.id for each in names} - {"np", "pd", "plt"}
        for name in (each for each in names if isinstance(each.ctx, ast.Load) and each.id in others):
            for other in sorted(others - {name.id}):
                yield name.lineno, name.col_offset, name.end_col_offset, other


def _indents(lines):
    for number, line in enumerate(lines, 1):
        indent = len(line) - len(line.lstrip(" "))
        if line.strip() and not line.rstrip().endswith(":"):
            yield from ((number, 0, indent, " " * each) for each in (indent - 4, indent + 4) if each >= 0)


def _keywords(lines):
    for number, line in enumerate(lines, 1):
        yield from ((number, *each.span(), "") for each in re.finditer(r", \w+=[\w.\"']+(?=[,)])", line))


def plant_in(work, random):
    """One slip in a solved notebook's own lines. Gives the number of its cell, and the mutant."""
    own = [
        (number, node)
        for number, node in enumerate(work.nodes, 1)
        if node["cell_type"] == "code" and node["source"] != work.blank[node["id"]]
    ]
    while True:
        number, node = random.choice(own)
        mutant, given = planted(node["source"], random), work.blank[node["id"]].split("\n")
        if mutant and node["source"].split("\n")[mutant.line - 1] not in given:
            node["source"] = mutant.source
            return number, mutant
