"""Rules for editing an expression: operators, brackets, names, constants, and steps that are missing or too many.

Each rule yields replacements for a node. A replacement's meaning names the slip that it would mend in a student's code,
and the one that it would make in the solution.
"""

import ast
import math
import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import combinations
from typing import Any

import numpy as np

from grader.grading.diagnosis.edits import confusable_names
from grader.grading.diagnosis.edits.change import (
    EVIDENT,
    LIKELY,
    POSSIBLE,
    REMOTE,
    EditContext,
    Meaning,
    Replacement,
    adds,
    copy_with,
    drops,
    from_template,
    is_class,
    library_name,
    mends,
    mends_or_makes,
    swapped,
    swaps,
)
from grader.grading.diagnosis.edits.solution_steps import is_operand, without_accessor
from grader.marking.slip_messages import Slip
from grader.notebooks.dataflow.names import called_name
from grader.notebooks.statistical_tests import A_STATISTICAL_TEST
from grader.values.summaries import NUMBER

_NUMPY = ast.unparse(library_name("numpy"))
_STEPS = {  # What may be left out around a result.
    "root": "_0 ** 0.5",
    "square": "_0 ** 2",
    "abs": "abs(_0)",
    "sign": "-_0",
    "complement": "1 - _0",
    "mean": f"{_NUMPY}.mean(_0)",
    "sum": f"{_NUMPY}.sum(_0)",
    "factor": "2 * _0",
    "reversal": "_0[::-1]",
}
_STEP_OF = {"sqrt": "root", "square": "square", "abs": "abs", "mean": "mean", "sum": "sum", "round": "rounding"}
_IDLE = {ast.Add: "0", ast.Mult: "1", ast.Div: "1"}  # Another edit drops the term, and says so.
# Answers are compared in any container, so an answer may come right without one though it was no slip.
_NO_STEPS = ("print", "list", "tuple", "array", "Series", "DataFrame")
_GIVES_A_POSITION = ("len", "index", "argmax", "argmin", "find", "searchsorted")
_TAKES_NO_ARGUMENTS = ("mean", "sum", "std", "var", "max", "min", "copy", "sort", "reverse", "pop", "keys", "values")


def replacements_for(node: Any, parent: ast.AST, context: EditContext) -> Iterator[Replacement]:
    """Yields everything that may replace this node."""
    match node:
        case ast.BinOp():
            yield from _operators(node)
            yield from _arithmetic(node, parent)
            yield from _brackets(node)
        case ast.AugAssign():
            yield from _operators(node)
        case ast.BoolOp() | ast.Compare():
            yield from _conditions(node)
        case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
            yield Replacement(operand, drops("negation"))
        case ast.UnaryOp(ast.USub(), operand):
            yield Replacement(operand, drops("sign"), POSSIBLE if isinstance(operand, ast.Constant) else LIKELY)
        case ast.Name():
            yield from _names(node, parent, context)
        case ast.Attribute():
            yield from _attributes(node, parent, context)
        case ast.Constant() if not isinstance(parent, ast.Expr | ast.JoinedStr):
            yield from _constants(node, parent, context)
        case ast.Call():
            yield from _calls(node)
        case ast.Subscript() | ast.Tuple() | ast.List():
            yield from _containers(node)
    if isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        yield from _additions(node, parent, context)
        if isinstance(node, ast.Name | ast.Constant | ast.Call) and not isinstance(parent, ast.Expr | ast.Return):
            for name in context.unused:
                meaning = Meaning(Slip("", "unused-parameter", ast.unparse(node)), Slip("", "unused-parameter", name))
                yield Replacement(from_template(name), meaning, EVIDENT)


def _symbol(operator: ast.AST) -> str:
    blank = ast.Name("")
    if isinstance(operator, ast.cmpop):
        return ast.unparse(ast.Compare(blank, [operator], [blank])).strip()
    return ast.unparse(ast.BinOp(blank, operator, blank)).strip()  # type: ignore[arg-type]


def _operators(node: ast.BinOp | ast.AugAssign) -> Iterator[Replacement]:
    """Yields the operation with each operator that is often confused with its own."""
    right = node.right if isinstance(node, ast.BinOp) else node.value
    for rank, kind in enumerate(confusable_names.OPERATORS.get(type(node.op), ())):
        is_power = kind is ast.Pow
        if is_power and not isinstance(node.op, ast.BitXor) and getattr(right, "value", None) not in (2, 3, 0.5):
            continue  # It could take for ever.
        meaning = swaps("operator", _symbol(node.op), _symbol(kind()))
        yield Replacement(copy_with(node, op=kind()), meaning, LIKELY if rank < 2 or is_power else POSSIBLE)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitXor):  # It binds more loosely than a power does.
        text = ast.unparse(node).replace(" ^ ", " ** ")
        yield Replacement(from_template(text), swaps("operator", "^", "**"))


def _arithmetic(node: ast.BinOp, parent: ast.AST) -> Iterator[Replacement]:
    """Yields the operation with its two sides swapped, or with one of them dropped."""
    left, right = node.left, node.right
    if not isinstance(node.op, ast.Mult | ast.BitAnd | ast.BitOr | ast.Pow):
        is_in_a_log = isinstance(parent, ast.Call) and called_name(parent).startswith(
            "log"
        )  # There it changes the sign.
        rarity = POSSIBLE if isinstance(node.op, ast.Add) or is_in_a_log else LIKELY
        yield Replacement(copy_with(node, left=right, right=left), swaps("order"), rarity)
    match node:
        case ast.BinOp(ast.Constant(1), ast.Sub()):
            yield Replacement(right, drops("complement"))
        case ast.BinOp(_, ast.Add() | ast.Sub(), ast.Constant(1)):
            yield Replacement(left, mends_or_makes("off-by-one"))
        case ast.BinOp(_, ast.Pow(), ast.Constant(2 | 0.5 as power)):
            yield Replacement(left, drops("square" if power == 2 else "root"))
        case _:
            what = "term" if isinstance(node.op, ast.Add | ast.Sub) else "factor"
            yield Replacement(left, drops(what, ast.unparse(right)), POSSIBLE)
            yield Replacement(right, drops(what, ast.unparse(left)), POSSIBLE)


def _brackets(node: ast.BinOp) -> Iterator[Replacement]:
    """Yields the operation with its brackets in other places, as `(a + b) / c` for `a + b / c`."""
    meaning, left, right = swaps("brackets"), node.left, node.right
    if isinstance(left, ast.BinOp):
        yield Replacement(copy_with(left, right=copy_with(node, left=left.right)), meaning)
    if isinstance(right, ast.BinOp):
        yield Replacement(copy_with(right, left=copy_with(node, right=right.left)), meaning)
    if isinstance(left, ast.Call) and (subject := _subject(left)):
        yield Replacement(_applied(left, copy_with(node, left=subject)), meaning)


def _subject(call: ast.Call) -> ast.expr | None:
    """Returns the `x` in `f(x)` or in `x.f()`."""
    return call.args[0] if call.args else call.func.value if isinstance(call.func, ast.Attribute) else None


def _applied(call: ast.Call, subject: ast.expr) -> Any:
    """Returns the call with another `x` in its `f(x)` or `x.f()`."""
    return (
        copy_with(call, args=[subject, *call.args[1:]])
        if call.args
        else copy_with(call, func=copy_with(call.func, value=subject))
    )


def _conditions(node: ast.BoolOp | ast.Compare) -> Iterator[Replacement]:
    """Yields a condition with another operator or comparison, or with a part moved or dropped."""
    if isinstance(node, ast.BoolOp):
        old, new = ("and", "or") if isinstance(node.op, ast.And) else ("or", "and")
        yield Replacement(
            copy_with(node, op=confusable_names.OPERATORS[type(node.op)][0]()), swaps("operator", old, new)
        )
        for_arrays = (" & " if old == "and" else " | ").join(f"_{at}" for at in range(len(node.values)))
        yield Replacement(from_template(for_arrays, *node.values), swaps("operator", old), POSSIBLE)
        for at, value in enumerate(node.values):
            rest = node.values[:at] + node.values[at + 1 :]
            yield Replacement(copy_with(node, values=rest), drops("condition", ast.unparse(value)), POSSIBLE)
            if at and isinstance(first := node.values[0], ast.Compare) and not isinstance(value, ast.Compare):
                values = [
                    *node.values[:at],
                    copy_with(first, comparators=[value], ops=first.ops[:1]),
                    *node.values[at + 1 :],
                ]
                yield Replacement(copy_with(node, values=values), adds("comparison"))  # As in `x == 1 or 2`.
        return
    is_of_words = any(re.fullmatch(r"'\D+'", ast.unparse(each)) for each in node.comparators)
    for at, operator in enumerate(node.ops):
        for rank, kind in enumerate(confusable_names.OPERATORS[type(operator)]):
            if is_of_words and isinstance(operator, ast.Eq | ast.NotEq) and kind in (ast.Lt, ast.LtE, ast.Gt, ast.GtE):
                continue  # It could work only by an accident of the alphabet.
            changed = copy_with(node, ops=[*node.ops[:at], kind(), *node.ops[at + 1 :]])
            meaning = swaps("comparison", _symbol(operator), _symbol(kind()))
            yield Replacement(changed, meaning, LIKELY if rank < 3 else POSSIBLE)
    match node:
        case ast.Compare(
            subject, [ast.Eq() | ast.NotEq() as operator], [ast.List([]) | ast.Tuple([]) | ast.Constant(None)]
        ):
            test = "len(_0) == 0" if isinstance(operator, ast.Eq) else "len(_0) > 0"
            yield Replacement(from_template(test, subject), swaps("comparison", ast.unparse(node)))


def _names(node: ast.Name, parent: ast.AST, context: EditContext) -> Iterator[Replacement]:
    """Yields other variables or functions in the place of this name."""
    name, is_called = node.id, getattr(parent, "func", None) is node
    if isinstance(node.ctx, ast.Load) and name not in context.known:
        for match in get_close_matches(name, sorted(context.known), 2, 0.7):
            yield Replacement(copy_with(node, id=match), swaps("function" if is_called else "variable", name, match))
        if is_called and hasattr(math, name) and hasattr(np, name):
            yield Replacement(from_template(f"{_NUMPY}.{name}"), mends("missing-import"), EVIDENT)
    if is_class(node) and getattr(parent, "value", None) is node and not isinstance(parent, ast.Subscript):
        yield Replacement(from_template("_0()", node), mends("missing-call"))
    if is_called:
        others = [*confusable_names.functions_like(name), *(context.functions if name in context.functions else ())]
        for each in (other for other in others if other != name and other in context.known):
            yield Replacement(copy_with(node, id=each), swaps("function", name, each))
    elif name in context.variables or name not in context.known or name in ("list", "len", "max", "min", "sum"):
        is_read = isinstance(node.ctx, ast.Load)
        for each in (variable for variable in context.variables_like(context.forms.get(name, "")) if variable != name):
            yield Replacement(copy_with(node, id=each), swaps("variable", name, each), LIKELY if is_read else POSSIBLE)
        if is_read and isinstance(parent, ast.Return | ast.keyword):
            yield from (Replacement(from_template(each), swaps("value", name, each), REMOTE) for each in ("0", "[]"))


def _attributes(node: ast.Attribute, parent: ast.AST, context: EditContext) -> Iterator[Replacement]:
    """Yields a similar method or another column in place of this one, or a call that was left out."""
    for each in confusable_names.functions_like(node.attr):
        yield Replacement(copy_with(node, attr=each), swaps("function", node.attr, each))
    if getattr(parent, "func", None) is node:
        return
    for label in filter(str.isidentifier, context.labels if node.attr in context.labels else ()):  # As in `df.height`.
        yield Replacement(copy_with(node, attr=label), swaps("label", node.attr, label))
    if node.attr in _TAKES_NO_ARGUMENTS:
        yield Replacement(from_template("_0()", node), mends("missing-call"))
    if node.attr == "T":
        yield Replacement(node.value, drops("step", ".T"), POSSIBLE)


def _constants(node: ast.Constant, parent: ast.AST, context: EditContext) -> Iterator[Replacement]:
    """Yields nearby numbers, other labels, or variables in the place of a literal."""
    value, text = node.value, repr(node.value)
    others: list[tuple[Any, int]] = []
    what = "value"
    if isinstance(value, bool) or value is None:
        others = [(not value, LIKELY), (0, POSSIBLE), *([(False, POSSIBLE)] if value is None else [])]
    elif isinstance(value, str):
        what = "label"
        options = [*confusable_names.options_like(value), *([None] if value in ("macro", "micro", "weighted") else [])]
        is_setting = isinstance(parent, ast.keyword) and context.columns and value not in context.columns
        others = [(each, LIKELY) for each in (*options, *(() if is_setting else context.labels_like(value)))]
    elif isinstance(value, int | float):
        what = "position" if isinstance(parent, ast.Subscript | ast.Slice) else "number"
        steps = [value + 1, value - 1] if value == int(value) and abs(value) < 1e15 else [round(1 - value, 9)]
        others = [(step, LIKELY) for step in steps] + [(each, POSSIBLE) for each in (*context.numbers, -value)]
        # Changing `+ 1` to `+ 2` puts many a ratio right by chance, so it is believed last.
        if value == 1 and isinstance(getattr(parent, "op", None), ast.Add):
            others = [(each, rarity if each < 1 else REMOTE) for each, rarity in others]
    is_exponent = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Pow) and parent.right is node
    idle = _IDLE.get(type(parent.op), text) if isinstance(parent, ast.BinOp) else text
    for each, rarity in others:
        if repr(each) not in (text, idle) and not (is_exponent and isinstance(each, int) and each > 4):
            yield Replacement(from_template(repr(each)), swaps(what, text, repr(each)), rarity)
    if what == "number" and isinstance(value, int | float) and value in context.other_numbers:
        yield Replacement(
            from_template(repr(context.other_numbers[value])), swaps("numbers", "theirs", "ours"), EVIDENT
        )
    form = "text" if isinstance(value, str) else NUMBER
    for name in context.counters if isinstance(parent, ast.keyword) else context.variables_like(form):
        is_likely = isinstance(parent, ast.keyword) or isinstance(value, str)
        yield Replacement(from_template(name), swaps(what, text, name), POSSIBLE if is_likely else REMOTE)


def _calls(node: ast.Call) -> Iterator[Replacement]:
    """Yields a call dropped, or moved inside or outside the step next to it."""
    name, subject = called_name(node), _subject(node)
    owner = without_accessor(node.func.value) if isinstance(node.func, ast.Attribute) else None
    if not subject or name in _NO_STEPS:
        return
    if isinstance(node.func, ast.Constant | ast.BinOp):  # As in `2(a + b)`.
        yield Replacement(from_template("_0 * _1", node.func, subject), Meaning(Slip("missing", "operator")), EVIDENT)
    is_step = name in _STEP_OF
    yield Replacement(
        without_accessor(subject),
        drops(_STEP_OF.get(name, "step"), "" if is_step else name),
        LIKELY if is_step else POSSIBLE,
    )
    if node.args and owner and is_operand(owner, {}):
        yield Replacement(owner, drops(_STEP_OF.get(name, "step"), "" if is_step else name))  # A method.
    if isinstance(subject, ast.Call) and (inner := _subject(subject)) and is_step:
        yield Replacement(_applied(subject, _applied(node, inner)), swaps("brackets"))
    if isinstance(subject, ast.BinOp) and is_step:
        yield Replacement(copy_with(subject, left=_applied(node, subject.left)), swaps("brackets"))
    match node:
        case ast.Call(ast.Attribute(owner, "sort" | "reverse"), keywords=keywords):
            new = from_template("sorted(_0)" if name == "sort" else "_0[::-1]", owner)
            yield Replacement(copy_with(new, keywords=keywords) if name == "sort" else new, mends("none-kept"))


def _containers(node: ast.expr) -> Iterator[Replacement]:
    """Yields a selection without its index, or a short list or tuple with two items swapped."""
    match node:
        case ast.Subscript(owner, index, ast.Load()):
            yield Replacement(without_accessor(owner), drops("position", f"[{ast.unparse(index)}]"), POSSIBLE)
        case ast.Tuple(items) | ast.List(items) if len(items) <= 4:
            meaning = swaps("unpacking" if isinstance(node.ctx, ast.Store) else "order")
            for first, second in combinations(range(len(items)), 2):
                yield Replacement(copy_with(node, elts=swapped(items, first, second)), meaning)


def _additions(node: ast.expr, parent: ast.AST, context: EditContext) -> Iterator[Replacement]:
    """Yields the expression with a step that may have been left out around it, such as a root or a `+ 1`."""
    if isinstance(node, ast.Constant | ast.Slice | ast.Starred | ast.Lambda) or getattr(parent, "func", None) is node:
        return
    taker = called_name(parent) if isinstance(parent, ast.Call) else ""
    is_unpacked = isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Tuple)
    is_result = isinstance(parent, ast.Assign | ast.AugAssign | ast.Return) and not is_unpacked
    is_variable = isinstance(node, ast.Name) and node.id in context.variables
    if getattr(parent, "test", None) is node:
        yield Replacement(
            from_template("not _0", node), adds("negation"), POSSIBLE if isinstance(node, ast.Compare) else LIKELY
        )
    elif isinstance(parent, ast.For) and parent.iter is node:
        yield Replacement(from_template("list(_0)", node), adds("copy"))
        yield Replacement(from_template("_0[::-1]", node), adds("reversal"), REMOTE)
    elif (is_result or taker in (*_STEP_OF, "append")) and not isinstance(node, ast.List | ast.Tuple | ast.Dict):
        # The sum of a test's statistic and its tiny p-value is the statistic, but only by chance.
        is_a_test = isinstance(node, ast.Call) and A_STATISTICAL_TEST.fullmatch(f"{called_name(node)}(")
        for what, template in () if is_a_test else _STEPS.items():
            yield Replacement(from_template(template, node), adds(what), POSSIBLE)
        for name in context.variables if is_result and (is_variable or re.search("sum|dot", ast.unparse(node))) else ():
            yield Replacement(from_template(f"_0 / len({name})", node), adds("count"), POSSIBLE)
        if is_variable and isinstance(parent, ast.Assign):
            yield Replacement(from_template("_0.copy()", node), adds("copy"), POSSIBLE)
    is_added = isinstance(getattr(parent, "op", None), ast.Add) and node is not getattr(parent, "left", None)
    if is_added and isinstance(node, ast.Name | ast.Subscript) and isinstance(node.ctx, ast.Load):
        yield Replacement(from_template("[_0]", node), mends("missing-list"), POSSIBLE)
    is_position = isinstance(node, ast.Call) and called_name(node) in _GIVES_A_POSITION
    is_index = isinstance(parent, ast.Slice) or getattr(parent, "slice", None) is node or taker == "range"
    if is_position or (is_index and is_variable) or (isinstance(node, ast.Name) and node.id in context.counters):
        for template in ("_0 + 1", "_0 - 1"):
            yield Replacement(
                from_template(template, node),
                mends_or_makes("off-by-one"),
                LIKELY if is_position or is_index else POSSIBLE,
            )
