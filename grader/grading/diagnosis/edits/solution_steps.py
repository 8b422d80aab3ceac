"""Proposes edits that put one step of the solution around a student's expression, or in the place of their own step.

If such an edit makes a wrong answer right, that step is what the student left out or got wrong. A step is one call,
operator or selection, with a gap for what it is applied to, so this needs no knowledge of any library. Both notebooks
have been run to record the value of each expression. A step is tried only on a value like the one that the solution
applies it to.
"""

import ast
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from grader.grading.diagnosis.edits.calls import with_keyword
from grader.grading.diagnosis.edits.change import (
    LIKELY,
    POSSIBLE,
    EditContext,
    Meaning,
    Replacement,
    Step,
    copy_with,
    from_template,
    swaps,
)
from grader.marking.slip_messages import Slip
from grader.notebooks.dataflow.names import called_name
from grader.values.summaries import MODULE, Summary

_ACCESSORS = ("str", "dt", "cat", "loc", "iloc", "plot", "c_", "r_")  # These are a part of the step that follows them.
_LIBRARIES = ("np", "pd", "plt", "sns", "stats", "sm", "smf", "math", "scipy")  # For code that wasn't traced.
# These are never the wrong step.
_HARMLESS = frozenset({"copy", "reset_index", "tolist", "to_numpy", ".values", "get_figure", ".figure", "gcf"})
_MOST_NODES = 45  # A larger step is most of an answer.


class _NotPortable(Exception):
    """The step uses a variable that the student has nothing for."""


_COMPARISONS = ("_0 <", "_0 >", "_0 ==", "_0 !=")


def replacements_for(node: ast.expr, parent: ast.AST, context: EditContext) -> Iterator[Replacement]:
    """Yields the expression with one of the solution's steps around it, or in the place of its own last step."""
    if not context.steps or getattr(parent, "func", None) is node or not is_operand(node, context.summaries):
        return
    operation = operation_of(node)
    for step in context.steps:
        if (
            step.is_lacking
            and not step.only_replaces
            and not (isinstance(parent, ast.Compare) and step.template.startswith(_COMPARISONS))  # As `(x >= 0) > 0`.
            and (rarity := _rarity(step, context.summaries.get(node))) is not None
        ):
            yield Replacement(
                from_template(step.template, node), _adding("" if step.inner else step.template, node), rarity
            )
        is_same = operation == step.operation
        # To replace a call whose result is thrown away may be only a roundabout way to drop it.
        is_replaceable = operation in step.replaces - _HARMLESS and not isinstance(parent, ast.Expr)
        if is_same or (step.is_lacking and is_replaceable):
            for operand in operands_of(node, context.summaries):
                if _rarity(step, context.summaries.get(operand), is_same) is not None:
                    yield from _in_its_place(node, step, operand)


def _adding(code: str, node: ast.expr) -> Meaning:
    return Meaning(Slip("missing", "step", ast.unparse(node)), Slip("extra", "step", code))


def _in_its_place(node: ast.expr, step: Step, operand: ast.expr) -> Iterator[Replacement]:
    """Yields the solution's step on the node's operand. For the same function, also each of its arguments alone."""
    new, is_same = from_template(step.template, operand), operation_of(node) == step.operation
    if is_same and step.inner:
        yield Replacement(new, _adding(step.inner, operand), POSSIBLE)
    elif is_same and isinstance(node, ast.Call):
        # The step may also bring another object to call the method on, such as another kind of model.
        owner = getattr(node.func, "value", None)
        has_other_owner = owner and is_operand(owner, {}) and ast.dump(node.func) != ast.dump(new.func)
        slip = Slip("wrong", "step") if has_other_owner else Slip("wrong", "arguments", step.operation)
        yield Replacement(new, Meaning(slip, Slip("wrong", "step", step.template)))
        for at, (theirs, ours) in enumerate(zip(node.args, new.args, strict=False)):
            meaning = swaps("argument", ast.unparse(theirs), ast.unparse(ours))
            yield Replacement(copy_with(node, args=[*node.args[:at], ours, *node.args[at + 1 :]]), meaning, at=theirs)
        yield from (with_keyword(node, keyword.arg, keyword.value) for keyword in new.keywords if keyword.arg)
    elif is_same and isinstance(node, ast.BinOp) and operand is (new.left if operand is node.left else new.right):
        other = node.right if operand is node.left else node.left
        yield Replacement(new, Meaning(Slip("wrong", "step", ast.unparse(other)), Slip("wrong", "step", step.template)))
    else:
        meaning = Meaning(_wrong_step(node), Slip("wrong", "step", step.template))
        yield Replacement(new, meaning, POSSIBLE if step.inner else LIKELY)


def is_coarse(meaning: Meaning) -> bool:
    """Whether an edit replaces a whole step or all its arguments. A finer edit that also works says more."""
    return meaning.mends.id in ("wrong-arguments", "wrong-step", "wrong-condition", "wrong-definition") or (
        meaning.mends.id == "wrong-function" and bool(meaning.makes and meaning.makes.what == "step")
    )


def _wrong_step(node: ast.expr) -> Slip:
    if isinstance(node, ast.Call):
        return Slip("wrong", "function", called_name(node))
    has_condition = isinstance(node, ast.Subscript) and any(
        isinstance(part, ast.Compare) for part in ast.walk(node.slice)
    )
    return Slip("wrong", "condition") if has_condition else Slip("wrong", "step", ast.unparse(node))


def _rarity(step: Step, value: Summary | None, is_same_operation: bool = False) -> int | None:
    """Says how unusual it would be for the step to belong on this value. None if it isn't worth a try."""
    if value and step.takes and value.holds(step.takes):
        return POSSIBLE if step.inner else LIKELY
    is_alike = not (value and step.takes) or value.form == step.takes.form
    return POSSIBLE if is_alike and (is_same_operation or not step.inner) else None


def operation_of(node: ast.AST) -> str:
    """Returns a name for what a node does, or "". The student's steps are paired with the solution's by it."""
    match node:
        case ast.Call():
            return called_name(node)
        case ast.Attribute(attr=name, ctx=ast.Load()) if name not in _ACCESSORS:
            return f".{name}"
        case ast.Subscript(slice=index, ctx=ast.Load()):
            parts = list(ast.walk(index))
            words = {str(getattr(part, "attr", getattr(part, "value", ""))) for part in parts if _is_word(part)}
            is_filter = any(isinstance(part, ast.Compare | ast.Call | ast.Name) for part in parts)
            return f"{'filter' if is_filter else 'select'} {sorted(words)}"
        case ast.BinOp(left, operator, right):
            return (
                f"{type(operator).__name__} {[side.value for side in (left, right) if isinstance(side, ast.Constant)]}"
            )
        case ast.UnaryOp(operator) | ast.Compare(ops=[operator]):
            return type(operator).__name__
    return ""


def _is_word(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute | ast.Constant)


def as_expression(node: ast.AST) -> Any:
    """Rewrites a statement that changes a table as an expression that gives the changed table. Other nodes stay."""
    match node:
        case ast.Assign([ast.Subscript(ast.Name() as table, ast.Constant(str()) as column)], value):
            return from_template("_0.assign(**{_1: _2})", _loaded(table), column, value)
        case ast.Assign([ast.Subscript(ast.Attribute(ast.Name() as table, "loc"), ast.Tuple([rows, column]))], value):
            return from_template("_0.assign(**{_1: _0[_1].mask(_2, _3)})", _loaded(table), column, rows, value)
        case ast.Expr(ast.Call(keywords=keywords) as call) if any(each.arg == "inplace" for each in keywords):
            return copy_with(call, keywords=[each for each in keywords if each.arg != "inplace"])
    return node


def _loaded(name: ast.Name) -> ast.Name:
    return name if isinstance(name.ctx, ast.Load) else ast.Name(name.id, ast.Load())


def steps_at(
    node: ast.AST, summaries: Mapping[ast.AST, Summary], code_for: Callable[[ast.Name], ast.expr | None]
) -> Iterator[Step]:
    """Yields a node of the solution as a step on each of its operands, and as a double step on each of theirs.

    `code_for` gives what to write for one of the solution's names in the student's code.
    """
    for operand in operands_of(node, summaries) if operation_of(node) else ():
        for gap in (operand, *operands_of(operand, summaries)[:1]):
            if template := in_their_terms(node, code_for, _MOST_NODES, ast.dump(gap)):
                inner = "" if gap is operand else ast.unparse(with_gap(operand, ast.dump(gap), code_for))
                yield Step(template, operation_of(node), summaries.get(gap), inner)


def in_their_terms(
    node: ast.AST, code_for: Callable[[ast.Name], ast.expr | None], most_nodes: int, gap: str = ""
) -> str:
    """Returns the solution's code with the student's names. It is "" if one is lacking, or if it is too large."""
    try:
        tree = with_gap(node, gap, code_for)
    except _NotPortable:
        return ""
    return ast.unparse(tree) if sum(isinstance(part, ast.expr) for part in ast.walk(tree)) <= most_nodes else ""


def with_gap(node: Any, gap: str, code_for: Callable[[ast.Name], ast.expr | None]) -> Any:
    """Returns a copy of the tree with `_0` for each part whose dump is `gap`, and the student's names for the rest."""
    if isinstance(node, list):
        return [with_gap(each, gap, code_for) for each in node]
    if not isinstance(node, ast.AST):
        return node
    if ast.dump(node) == gap:
        return ast.Name("_0")
    if isinstance(node, ast.Name):
        if not (replacement := code_for(node)):
            raise _NotPortable
        return replacement
    return copy_with(node, **{name: with_gap(part, gap, code_for) for name, part in ast.iter_fields(node)})


def operands_of(node: ast.AST, summaries: Mapping[ast.AST, Summary]) -> list[ast.expr]:
    """Returns the expressions that a node works on, such as `a` and `b` for `a.merge(b, on='id')`."""
    parts: list[ast.expr] = []
    match node:
        case ast.Call(function, arguments, keywords):
            owner = [function.value] if isinstance(function, ast.Attribute) else []
            parts = [*owner, *arguments, *(keyword.value for keyword in keywords if keyword.arg == "data")]
        case ast.Subscript(value) | ast.Attribute(value) | ast.UnaryOp(_, value) | ast.Compare(value):
            parts = [value]
        case ast.BinOp(left, _, right):
            parts = [left, right]
    return [part for part in map(without_accessor, parts) if is_operand(part, summaries)]


def without_accessor(node: ast.expr) -> ast.expr:
    """Returns `table` for `table.loc` or `table.str`, which mean nothing without the step that follows them."""
    return node.value if isinstance(node, ast.Attribute) and node.attr in _ACCESSORS else node


def is_operand(node: ast.expr, summaries: Mapping[ast.AST, Summary]) -> bool:
    """Whether the expression is a value that a step may be applied to, unlike a literal or a library."""
    if (isinstance(node, ast.Name) and node.id in _LIBRARIES) or getattr(summaries.get(node), "form", "") == MODULE:
        return False
    return isinstance(node, ast.Name) or bool(operation_of(node))
