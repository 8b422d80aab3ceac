"""Rules for editing a block of statements: indents, order, `return`, and lines that are missing or too many."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

from grader.grading.diagnosis.edits.change import (
    EVIDENT,
    LIKELY,
    POSSIBLE,
    REMOTE,
    EditContext,
    Meaning,
    Replacement,
    copy_with,
    from_template,
    mends,
    mends_or_makes,
    swapped,
    swaps,
)
from grader.grading.diagnosis.edits.solution_steps import without_accessor
from grader.marking.slip_messages import Slip
from grader.notebooks.dataflow.names import called_name

_GIVES_A_NEW_TABLE: tuple[str, ...] = ("drop", "fillna", "replace", "sort_", "rename", "reset_index", "set_index")
_GIVES_A_NEW_TABLE += ("astype", "assign", "strip", "lower", "upper", "title", "interpolate", "ffill", "clip")
# With texts, so that the engine also mends it in all its places at once.
_RESULT_DROPPED = Meaning(Slip("", "result-dropped", "shown"), Slip("", "result-dropped", "kept"))
_NAMES = re.compile(r"^\w+\.(columns|index) = \[|\.(legend|set_[xy]ticklabels)\([^)]")
_LOOPS = ast.For | ast.While
_GIVES_NONE = ("append", "extend", "insert", "remove", "sort", "reverse", "add", "update", "shuffle")


def replacements_for(block: list[Any], holder: ast.AST, context: EditContext) -> Iterator[Replacement]:
    """Yields edited versions of the whole block. `holder` is the node whose body it is."""
    for at, statement in enumerate(block):
        before, after = block[:at], block[at + 1 :]
        for each in (*_in_its_place(statement, holder, context), *_resets(statement, before, holder)):
            yield Replacement(
                [*before, *each.new, *after] or [ast.Pass()], each.meaning, each.rarity, each.at or statement
            )
        if after and isinstance(statement, _LOOPS | ast.If):
            yield from (each._replace(new=[*before, each.new, *after[1:]]) for each in _indented(statement, after[0]))
        if after and not isinstance(holder, ast.Module):
            yield Replacement(swapped(block, at, at + 1), swaps("place"), POSSIBLE, statement)
    if isinstance(holder, ast.FunctionDef):
        yield from _for_function(block, holder, context)


def _indented(compound: Any, following: ast.stmt) -> Iterator[Replacement]:
    """Yields the loop or `if` with the statement that follows it moved inside."""
    is_early = isinstance(following, ast.Return) and isinstance(compound, _LOOPS)
    meaning = Meaning(Slip("wrong", "indent"), Slip("", "return-in-loop") if is_early else Slip("wrong", "indent"))
    field = "orelse" if isinstance(compound, ast.If) and compound.orelse else "body"
    yield Replacement(
        copy_with(compound, **{field: [*getattr(compound, field), following]}), meaning, LIKELY, following
    )


def _in_its_place(statement: Any, holder: ast.AST, context: EditContext) -> Iterator[Replacement]:
    """Yields lists of statements that may replace one statement, such as a `return` for a `print`."""
    match statement:
        case ast.For() | ast.While() | ast.If():
            yield from _compound(statement, context)
        case ast.Expr(ast.Call(ast.Name("print"), [*_, shown])) if not isinstance(holder, ast.Module):
            yield Replacement([ast.Return(shown)], mends("missing-return"))
        case ast.Expr(ast.Constant()):
            return
        case ast.Expr(value):
            is_tidying = isinstance(value, ast.Call) and called_name(value).startswith(_GIVES_A_NEW_TABLE)
            if not isinstance(holder, ast.Module):
                yield Replacement([ast.Return(value)], mends("missing-return"))
            method = value.func if isinstance(value, ast.Call) else None
            owner = without_accessor(method.value) if isinstance(method, ast.Attribute) else None
            if isinstance(owner, ast.Subscript) or getattr(owner, "attr", None) in context.columns:
                kept = ast.Assign([copy_with(owner, ctx=ast.Store())], value, lineno=0)  # As for `df["age"].fillna(0)`.
                yield Replacement([kept], _RESULT_DROPPED, EVIDENT if is_tidying else LIKELY)
            elif name := next((node.id for node in ast.walk(value) if _is_variable(node, context)), ""):  # type: ignore[attr-defined]
                yield Replacement([_assignment(name, value)], _RESULT_DROPPED, EVIDENT if is_tidying else LIKELY)
            if isinstance(value, ast.Compare) and isinstance(value.left, ast.Name):
                yield Replacement([_assignment(value.left.id, value.comparators[0])], swaps("operator", "=="))
        case ast.Assign(value=ast.Call() as call) | ast.AugAssign(value=ast.Call() as call) if (
            called_name(call) in _GIVES_NONE
        ):
            yield Replacement([ast.Expr(call)], mends("none-kept"))
        case ast.Return(ast.Call(ast.Attribute(owner, method)) as call) if method in _GIVES_NONE:
            yield Replacement([ast.Expr(call), ast.Return(owner)], mends("none-kept"))
        case ast.Assign(
            [ast.Subscript(ast.Subscript(ast.Name() as table, rows), ast.Constant(str()) as column)], value
        ):
            target = copy_with(from_template("_0.loc[_1, _2]", table, rows, column), ctx=ast.Store())
            yield Replacement([ast.Assign([target], value, lineno=0)], mends("changes-a-copy"), EVIDENT)
        case ast.Break():
            yield Replacement([ast.Pass()], mends("extra-break"), EVIDENT)
        case ast.AugAssign(ast.Name(name), _, value):
            yield Replacement([_assignment(name, value)], swaps("operator", "+=", "="))
        case ast.Assign([ast.Name(name) as target], value) if not isinstance(holder, ast.Module | ast.FunctionDef):
            yield Replacement([ast.AugAssign(target, ast.Add(), value)], swaps("operator", "=", "+="))
        case ast.Assign([_, _, *_] as targets, ast.List() | ast.Dict() | ast.Call() | ast.BinOp() as value):
            yield Replacement(
                [ast.Assign([target], value, lineno=0) for target in targets], mends("one-object"), EVIDENT
            )
    if not isinstance(statement, ast.Pass | ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom):
        is_simple = not hasattr(statement, "body")
        # The answer may need other names in the place of these, so it would be bad advice to delete the line.
        slip = (
            Slip("wrong", "names")
            if is_simple and _NAMES.search(ast.unparse(statement))
            else Slip("extra", "statement")
        )
        yield Replacement([], Meaning(slip), POSSIBLE if is_simple else REMOTE)


def _compound(node: Any, context: EditContext) -> Iterator[Replacement]:
    """Yields replacements for a loop or an `if`, with lines moved out of it, or a branch or `break` changed."""
    is_loop = isinstance(node, _LOOPS)
    for field in ("body", "orelse"):
        block = getattr(node, field)
        for count in range(1, min(len(block), 4)) if field == "orelse" or not node.orelse or is_loop else ():
            is_early = is_loop and any(isinstance(each, ast.Return) for one in block[-count:] for each in ast.walk(one))
            meaning = mends_or_makes("return-in-loop") if is_early else swaps("indent")
            yield Replacement(
                [copy_with(node, **{field: block[:-count]}), *block[-count:]], meaning, LIKELY, block[-count]
            )
    if not is_loop:
        if node.orelse:
            is_chain = isinstance(node.orelse[0], ast.If)
            meaning = swaps("keyword", "elif" if is_chain else "else")
            yield Replacement([copy_with(node, orelse=[]), *node.orelse], meaning, POSSIBLE, node.orelse[0])
        return
    if len(node.body) > 1 and isinstance(node.body[0], ast.Assign):
        yield Replacement([node.body[0], copy_with(node, body=node.body[1:])], swaps("place"), LIKELY, node.body[0])
    if isinstance(test := node.body[-1], ast.If) and not isinstance(test.body[-1], ast.Break | ast.Return):
        stopping = copy_with(test, body=[*test.body, ast.Break()])
        yield Replacement(
            [copy_with(node, body=[*node.body[:-1], stopping])], mends("missing-break"), LIKELY, test.body[-1]
        )
    if found := _without_last_else(node.body[-1]):
        chain, last = found
        meaning = mends("return-in-loop") if isinstance(last[-1], ast.Return) else swaps("indent")
        yield Replacement([copy_with(node, body=[*node.body[:-1], chain]), *last], meaning, LIKELY, last[-1])


def _resets(loop: ast.stmt, before: Sequence[ast.stmt], holder: ast.AST) -> Iterator[Replacement]:
    """Yields the loop with a line before it that starts one of its totals or lists afresh."""
    if not isinstance(loop, _LOOPS):
        return
    started = {ast.unparse(target) for node in before if isinstance(node, ast.Assign) for target in node.targets}
    for name, start in dict(_added_to(loop)).items():
        rarity = EVIDENT if isinstance(holder, _LOOPS) and name not in started else LIKELY
        yield Replacement([_assignment(name, from_template(start)), loop], mends("missing-reset"), rarity)


def _without_last_else(node: ast.stmt) -> tuple[ast.If, Sequence[ast.stmt]] | None:
    """Returns an `if` without its last `else`, and that `else`'s statements. None if it has no `else`."""
    if not isinstance(node, ast.If):
        return None
    if not node.orelse:  # It may be further in.
        found = _without_last_else(node.body[-1])
        return found and (copy_with(node, body=[*node.body[:-1], found[0]]), found[1])
    if len(node.orelse) == 1 and (found := _without_last_else(node.orelse[0])):
        return copy_with(node, orelse=[found[0]]), found[1]
    return copy_with(node, orelse=[]), node.orelse


def _added_to(loop: ast.stmt) -> Iterator[tuple[str, str]]:
    """Yields each variable that the loop adds to, with the code for its starting value."""
    for node in ast.walk(loop):
        match node:
            case ast.Call(ast.Attribute(ast.Name(name), "append" | "extend")):
                yield name, "[]"
            case ast.AugAssign(ast.Name(name), _, value):
                yield name, "[]" if isinstance(value, ast.List) else "0"
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(same), ast.Add(), value)) if same == name:
                yield name, "[]" if isinstance(value, ast.List) else "0"


def _for_function(block: list[Any], function: ast.FunctionDef, context: EditContext) -> Iterator[Replacement]:
    """Yields a function's body with a missing `return`, a case for empty input, arrays for lists, or a guard added."""
    parameters = [argument.arg for argument in function.args.args if argument.arg != "self"]
    steps = [each for each in block if not isinstance(getattr(each, "value", None), ast.Constant)] or block
    if not isinstance(block[-1], ast.Return):
        called = (
            f"{each.name}({', '.join(parameters[: len(each.args.args)])})" for each in block if hasattr(each, "args")
        )
        results = [
            *context.variables,
            *(f"len({parameter})" for parameter in parameters),
            "0",
            "False",
            "True",
            *called,
        ]
        for each in results:
            yield Replacement(
                [*block, ast.Return(from_template(each))], mends("missing-return"), LIKELY, _last_line(steps[-1])
            )
    for name, result in ((name, result) for name in parameters for result in ("0", "[]", "False")):
        guard = ast.If(from_template(f"len({name}) == 0"), [ast.Return(from_template(result))], [])
        yield Replacement([guard, *block], mends("missing-case"), POSSIBLE, function)
    if not context.calls.keys().isdisjoint(("array", "asarray", "Series")) and parameters:
        converted = "__import__('numpy').asarray({0}) if isinstance({0}, list) else {0}"
        as_arrays = [_assignment(name, from_template(converted.format(name))) for name in parameters]
        yield Replacement([*as_arrays, *block], mends("needs-arrays"), EVIDENT, function)
    if any(isinstance(node, ast.Div) for node in ast.walk(function)):
        handler = ast.ExceptHandler(from_template("ArithmeticError"), None, [ast.Return(from_template("0.0"))])
        strict = ast.With([ast.withitem(from_template("__import__('numpy').errstate(all='raise')"))], block, lineno=0)
        division = next(node for node in ast.walk(function) if isinstance(getattr(node, "op", None), ast.Div))
        yield Replacement([ast.Try([strict], [handler], [], [])], mends("missing-guard"), POSSIBLE, division)


def _last_line(statement: ast.stmt) -> ast.stmt:
    inside = (node for node in ast.walk(statement) if isinstance(node, ast.stmt))
    return max(inside, key=lambda each: getattr(each, "lineno", 0))


def _assignment(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=0)


def _is_variable(node: ast.AST, context: EditContext) -> bool:
    return isinstance(node, ast.Name) and node.id in context.variables
