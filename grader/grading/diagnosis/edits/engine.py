"""Walks some statements, and gives every small edit of them, the likeliest first."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

from grader.common.results import Where
from grader.grading.diagnosis.edits import blocks, calls, expressions
from grader.grading.diagnosis.edits.change import EVIDENT, LIKELY, POSSIBLE, Sense, Setting, Variant, swaps
from grader.notebooks.dataflow.names import assigned_names, names_in
from grader.notebooks.dataflow.statements import Statement

_MOST_VARIABLES = 12
_REPEATED = ("variable", "function", "label", "comparison", "position", "operator", "unused-parameter")


class _Site(NamedTuple):
    """One thing to set in a statement's tree, for a while."""

    statement: int
    holder: Any  # A node, or a list of them.
    field: str | int
    new: Any

    def swap_in(self, thing: Any) -> Any:
        place = self.holder if isinstance(self.holder, list) else vars(self.holder)
        old, place[self.field] = place[self.field], thing  # type: ignore[index]
        return old


@dataclass(frozen=True, eq=False)
class Edit:
    sense: Sense
    rarity: int
    where: Where
    sites: tuple[_Site, ...]

    @contextmanager
    def applied(self) -> Iterator[None]:
        """The trees are changed in place, since copying them would be most of a search's time."""
        olds = [each.swap_in(each.new) for each in self.sites]
        try:
            yield
        finally:
            for each, old in reversed(list(zip(self.sites, olds, strict=True))):
                each.swap_in(old)

    @property
    def statements(self) -> set[int]:
        return {each.statement for each in self.sites}


def edits_of(statements: Mapping[int, Statement], setting: Setting) -> list[Edit]:
    found: list[Edit] = []
    for at, statement in statements.items():
        with suppress(RecursionError):
            found += _Walk(at, statement.cell).inside(statement.tree, setting, 1)
    for first, second in pairwise(statements.items()):
        found += _across(*first, *second)
    found += _everywhere(found)
    return sorted(found, key=lambda each: each.rarity)


@dataclass
class _Walk:
    statement: int
    cell: int

    def inside(self, node: ast.AST, setting: Setting, line: int) -> Iterator[Edit]:
        setting, line = _within(node, setting), getattr(node, "lineno", 0) or line
        for field, value in ast.iter_fields(node):
            if field in ("annotation", "returns", "decorator_list") or isinstance(value, ast.arguments):
                continue
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                yield from self._edits(blocks.variants_of(value, node, setting), node, field, line)
            places: list[Any] = [(value, at, each) for at, each in enumerate(value)] if isinstance(value, list) else []
            for holder, key, child in places or [(node, field, value)]:
                if isinstance(child, ast.AST) and child._fields and not _only_shows(child):
                    child_line = getattr(child, "lineno", 0) or line
                    yield from self._edits(_variants(child, node, setting), holder, key, child_line)
                    yield from self.inside(child, setting, line)

    def _edits(self, variants: Iterator[Variant], holder: Any, field: str | int, line: int) -> Iterator[Edit]:
        for each in variants:
            where = Where(self.cell + 1, getattr(each.at, "lineno", 0) or line)
            yield Edit(each.sense, each.rarity, where, (_Site(self.statement, holder, field, each.new),))


def _variants(node: ast.AST, parent: ast.AST, setting: Setting) -> Iterator[Variant]:
    if isinstance(node, ast.Call):
        yield from calls.variants_of(node, setting)
    for each in expressions.variants_of(node, parent, setting):
        if isinstance(parent, ast.keyword) and parent.arg and each.sense.mends.how == "wrong":
            each = each._replace(sense=swaps(f"argument-{parent.arg}"))
        yield each


def _only_shows(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name("print" | "display"))) | ast.Assert() | ast.Import() | ast.ImportFrom():
            return True
    return False


def _within(node: ast.AST, setting: Setting) -> Setting:
    """With the names that this node brings."""
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        own = [each.arg for each in ast.walk(node) if isinstance(each, ast.arg)] + assigned_names(node)
        read = names_in(node)
        outer = [each for each in setting.variables if each in read or isinstance(node, ast.Lambda)]
        inner = {each.name for each in ast.walk(node) if isinstance(each, ast.FunctionDef)}
        variables = list(dict.fromkeys([*own, *outer]))[:_MOST_VARIABLES]
        unused = [each.arg for each in node.args.args if each.arg not in (*read, "self", "cls")]
        unused = unused if isinstance(node, ast.FunctionDef) else []
        return replace(setting, variables=variables, known=setting.known.union(own, inner), unused=unused)
    loops = [node] if isinstance(node, ast.For) else getattr(node, "generators", [])
    if not (counters := [name for each in loops for name in assigned_names(each.target)]):
        return setting
    return replace(
        setting,
        variables=list(dict.fromkeys([*counters, *setting.variables])),
        known=setting.known.union(counters),
        counters=[*counters, *setting.counters],
    )


def _across(at: int, statement: Statement, below: int, following: Statement) -> Iterator[Edit]:
    """A line below a loop may belong inside it."""
    if statement.tree.body and following.tree.body and isinstance(loop := statement.tree.body[-1], ast.For | ast.While):
        moved = following.tree.body
        sites = _Site(at, loop, "body", [*loop.body, *moved]), _Site(below, following.tree, "body", [])
        where = Where(following.cell + 1, getattr(moved[0], "lineno", 0) or loop.lineno)
        yield Edit(swaps("indent"), EVIDENT if ".append(" in following.text else LIKELY, where, sites)


def _everywhere(edits: Sequence[Edit]) -> list[Edit]:
    """One misunderstanding may show in several places."""
    alike: dict[Sense, list[Edit]] = defaultdict(list)
    for each in edits:
        old, new = each.sense
        if new and old.text and new.text and old.what in _REPEATED:
            alike[each.sense].append(each)
    return [
        replace(
            min(group, key=lambda each: each.where),
            rarity=POSSIBLE if group[0].rarity == LIKELY else group[0].rarity,
            sites=tuple(site for each in group for site in each.sites),
        )
        for group in alike.values()
        if len(group) > 1
    ]
