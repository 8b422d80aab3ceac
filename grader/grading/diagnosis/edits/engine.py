"""Walks the syntax trees of some statements, and collects every small edit that the rules propose for them."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

from grader.common.results import Location
from grader.grading.diagnosis.edits import blocks, calls, classics, definitions, expressions, solution_steps
from grader.grading.diagnosis.edits.change import EVIDENT, LIKELY, POSSIBLE, EditContext, Meaning, Replacement, swaps
from grader.notebooks.dataflow.names import assigned_names, names_in
from grader.notebooks.dataflow.statements import Statement

_MOST_VARIABLES = 12
_REPEATED: tuple[str, ...] = ("variable", "function", "label", "comparison", "position", "operator", "unused-parameter")
_REPEATED += ("number", "numbers", "step", "scoring-rows", "leakage", "result-dropped", "truth-last")
_REPEATED += ("compares-with-nan",)


class _Site(NamedTuple):
    """One place in a statement's tree, and the node that an edit puts there."""

    statement: int
    holder: Any  # A node, or a list of them.
    field: str | int
    new: Any

    def swap_in(self, obj: Any) -> Any:
        """Puts `obj` at this place, and returns what was there."""
        place = self.holder if isinstance(self.holder, list) else vars(self.holder)
        old, place[self.field] = place[self.field], obj  # type: ignore[index]
        return old


@dataclass(frozen=True, eq=False)
class Edit:
    """One small change to the code, which may touch several places."""

    meaning: Meaning
    rarity: int
    where: Location
    sites: tuple[_Site, ...]

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Changes the trees in place while the block runs. Copying them would take most of a search's time."""
        olds = [site.swap_in(site.new) for site in self.sites]
        try:
            yield
        finally:
            for each, old in reversed(list(zip(self.sites, olds, strict=True))):
                each.swap_in(old)

    @property
    def statements(self) -> set[int]:
        return {site.statement for site in self.sites}


def edits_of(statements: Mapping[int, Statement], context: EditContext) -> list[Edit]:
    """Returns all edits of these statements, which are given by index, with the likeliest first."""
    found: list[Edit] = []
    for at, statement in statements.items():
        with suppress(RecursionError):
            found += _Walk(at, statement.cell).inside(statement.tree, context, 1)
    for first, second in pairwise(statements.items()):
        found += _across(*first, *second)
    found += _everywhere(found)
    return sorted(found, key=lambda edit: edit.rarity)


@dataclass
class _Walk:
    """Finds the edits within one top-level statement."""

    statement: int
    cell: int

    def inside(self, node: ast.AST, context: EditContext, line: int) -> Iterator[Edit]:
        """Yields the edits of everything inside this node. `line` is used for nodes that have none of their own."""
        context, line = _within(node, context), getattr(node, "lineno", 0) or line
        for field, value in ast.iter_fields(node):
            if field in ("annotation", "returns", "decorator_list") or isinstance(value, ast.arguments):
                continue
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                yield from self._edits(blocks.replacements_for(value, node, context), node, field, line)
            places: list[Any] = [(value, at, each) for at, each in enumerate(value)] if isinstance(value, list) else []
            for holder, key, child in places or [(node, field, value)]:
                if isinstance(child, ast.AST) and child._fields and not _is_not_editable(child):
                    child_line = getattr(child, "lineno", 0) or line
                    yield from self._edits(_replacements(child, node, context), holder, key, child_line)
                    yield from self.inside(child, context, line)

    def _edits(self, replacements: Iterator[Replacement], holder: Any, field: str | int, line: int) -> Iterator[Edit]:
        for replacement in replacements:
            where = Location(self.cell + 1, getattr(replacement.at, "lineno", 0) or line)
            yield Edit(
                replacement.meaning, replacement.rarity, where, (_Site(self.statement, holder, field, replacement.new),)
            )


def _replacements(node: ast.AST, parent: ast.AST, context: EditContext) -> Iterator[Replacement]:
    """Yields the replacements for one node. Those of a keyword's value are named after the keyword."""
    if isinstance(node, ast.Call):
        yield from calls.replacements_for(node, context)
    yield from classics.replacements_for(node, context)
    if isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        yield from solution_steps.replacements_for(node, parent, context)
        yield from definitions.replacements_for(node, parent, context)
    for each in expressions.replacements_for(node, parent, context):
        if isinstance(parent, ast.keyword) and parent.arg and each.meaning.mends.how == "wrong":
            each = each._replace(meaning=swaps(f"argument-{parent.arg}"))
        yield each


def _is_not_editable(node: ast.AST) -> bool:
    """Whether the node is nothing to edit: a `print`, an `assert`, an import, or what `library_name` has made."""
    match node:
        case ast.Expr(ast.Call(ast.Name("print" | "display"))) | ast.Assert() | ast.Import() | ast.ImportFrom():
            return True
        case ast.Call(ast.Attribute(ast.Call(ast.Name("__import__")), "resolve_name")):
            return True
    return False


def _within(node: ast.AST, context: EditContext) -> EditContext:
    """Returns the context inside this node, with the parameters or loop variables that it adds."""
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        own = [each.arg for each in ast.walk(node) if isinstance(each, ast.arg)] + assigned_names(node)
        read = names_in(node)
        outer = [variable for variable in context.variables if variable in read or isinstance(node, ast.Lambda)]
        inner = {each.name for each in ast.walk(node) if isinstance(each, ast.FunctionDef)}
        variables = list(dict.fromkeys([*own, *outer]))[:_MOST_VARIABLES]
        unused = [argument.arg for argument in node.args.args if argument.arg not in (*read, "self", "cls")]
        unused = unused if isinstance(node, ast.FunctionDef) else []
        forms = {name: form for name, form in context.forms.items() if name not in own}
        return replace(context, variables=variables, known=context.known.union(own, inner), unused=unused, forms=forms)
    loops = [node] if isinstance(node, ast.For) else getattr(node, "generators", [])
    if not (counters := [name for loop in loops for name in assigned_names(loop.target)]):
        return context
    return replace(
        context,
        variables=list(dict.fromkeys([*counters, *context.variables])),
        known=context.known.union(counters),
        counters=[*counters, *context.counters],
    )


def _across(at: int, statement: Statement, below: int, following: Statement) -> Iterator[Edit]:
    """Yields an edit that moves the statement below a loop into that loop."""
    if statement.tree.body and following.tree.body and isinstance(loop := statement.tree.body[-1], ast.For | ast.While):
        moved = following.tree.body
        sites = _Site(at, loop, "body", [*loop.body, *moved]), _Site(below, following.tree, "body", [])
        where = Location(following.cell + 1, getattr(moved[0], "lineno", 0) or loop.lineno)
        yield Edit(swaps("indent"), EVIDENT if ".append(" in following.text else LIKELY, where, sites)


def _everywhere(edits: Sequence[Edit]) -> list[Edit]:
    """Returns edits that make one change in all its places at once, since a misunderstanding may be repeated."""
    alike: dict[tuple[Meaning, str], list[Edit]] = defaultdict(list)
    for each in edits:
        old, new = each.meaning
        if old.what.startswith("argument-") and old.how == "missing":
            alike[each.meaning, ast.unparse(each.sites[0].new.keywords[-1])].append(each)
        elif (old.what.startswith("argument-") and old.how == "extra") or (
            new and old.text and new.text and old.what in _REPEATED
        ):
            alike[each.meaning, ""].append(each)
    return [
        replace(
            min(group, key=lambda edit: edit.where),
            rarity=POSSIBLE if group[0].rarity == LIKELY else group[0].rarity,
            sites=tuple(site for edit in group for site in edit.sites),
        )
        for group in (list({_place_of(edit): edit for edit in edits}.values()) for edits in alike.values())
        if len(group) > 1
    ]


def _place_of(edit: Edit) -> tuple[int, str | int]:
    """Returns a key for the node that an edit replaces. Two rules may propose the same change to it."""
    return id(edit.sites[0].holder), edit.sites[0].field
