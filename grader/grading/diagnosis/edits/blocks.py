"""Edits to a block of statements: indents, order, `return`, and lines that are missing or too many."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from grader.grading.diagnosis.edits.change import (
    EVIDENT,
    LIKELY,
    POSSIBLE,
    REMOTE,
    Sense,
    Setting,
    Variant,
    built,
    but,
    drops,
    either,
    mends,
    name_of,
    swapped,
    swaps,
)
from grader.marking.slip_messages import Slip

_LOOPS = ast.For | ast.While
_GIVES_NONE = ("append", "extend", "insert", "remove", "sort", "reverse", "add", "update", "shuffle")


def variants_of(block: list[Any], holder: ast.AST, setting: Setting) -> Iterator[Variant]:
    """Each variant is the whole block."""
    for at, statement in enumerate(block):
        before, after = block[:at], block[at + 1 :]
        for each in (*_in_its_place(statement, holder, setting), *_resets(statement, before, holder)):
            yield Variant([*before, *each.new, *after] or [ast.Pass()], each.sense, each.rarity, each.at or statement)
        if after and isinstance(statement, _LOOPS | ast.If):
            yield from (each._replace(new=[*before, each.new, *after[1:]]) for each in _indented(statement, after[0]))
        if after and not isinstance(holder, ast.Module):
            yield Variant(swapped(block, at, at + 1), swaps("place"), POSSIBLE, statement)
    if isinstance(holder, ast.FunctionDef):
        yield from _for_function(block, holder, setting)


def _indented(compound: Any, following: ast.stmt) -> Iterator[Variant]:
    is_early = isinstance(following, ast.Return) and isinstance(compound, _LOOPS)
    sense = Sense(Slip("wrong", "indent"), Slip("", "return-in-loop") if is_early else Slip("wrong", "indent"))
    field = "orelse" if isinstance(compound, ast.If) and compound.orelse else "body"
    yield Variant(but(compound, **{field: [*getattr(compound, field), following]}), sense, LIKELY, following)


def _in_its_place(statement: Any, holder: ast.AST, setting: Setting) -> Iterator[Variant]:
    match statement:
        case ast.For() | ast.While() | ast.If():
            yield from _compound(statement, setting)
        case ast.Expr(ast.Call(ast.Name("print"), [*_, shown])) if not isinstance(holder, ast.Module):
            yield Variant([ast.Return(shown)], mends("missing-return"))
        case ast.Expr(ast.Constant()):
            return
        case ast.Expr(value):
            if not isinstance(holder, ast.Module):
                yield Variant([ast.Return(value)], mends("missing-return"))
            if name := next((each.id for each in ast.walk(value) if _is_variable(each, setting)), ""):  # type: ignore[attr-defined]
                yield Variant([_assignment(name, value)], mends("result-dropped"))
            if isinstance(value, ast.Compare) and isinstance(value.left, ast.Name):
                yield Variant([_assignment(value.left.id, value.comparators[0])], swaps("operator", "=="))
        case ast.Assign(value=ast.Call() as call) | ast.AugAssign(value=ast.Call() as call) if (
            name_of(call) in _GIVES_NONE
        ):
            yield Variant([ast.Expr(call)], mends("none-kept"))
        case ast.Return(ast.Call(ast.Attribute(owner, method)) as call) if method in _GIVES_NONE:
            yield Variant([ast.Expr(call), ast.Return(owner)], mends("none-kept"))
        case ast.AugAssign(ast.Name(name), _, value):
            yield Variant([_assignment(name, value)], swaps("operator", "+=", "="))
        case ast.Assign([ast.Name(name) as target], value) if not isinstance(holder, ast.Module | ast.FunctionDef):
            yield Variant([ast.AugAssign(target, ast.Add(), value)], swaps("operator", "=", "+="))
            yield Variant([ast.Expr(built(f"{name}.append(_0)", value))], swaps("operator", "="), POSSIBLE)
        case ast.Assign([_, _, *_] as targets, ast.List() | ast.Dict() | ast.Call() | ast.BinOp() as value):
            yield Variant([ast.Assign([each], value, lineno=0) for each in targets], mends("one-object"), EVIDENT)
        case ast.Break() | ast.Continue():
            old, new = ("break", ast.Continue()) if isinstance(statement, ast.Break) else ("continue", ast.Break())
            yield Variant([new], swaps("keyword", old, ast.unparse(new)))
        case ast.Pass() | ast.Return(None) if not isinstance(holder, ast.Module):
            yield from (Variant([ast.Return(built(each))], mends("missing-return")) for each in setting.variables)
    if not isinstance(statement, ast.Pass | ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom):
        is_simple = not hasattr(statement, "body")
        yield Variant([], Sense(drops("statement").mends), POSSIBLE if is_simple else REMOTE)


def _compound(node: Any, setting: Setting) -> Iterator[Variant]:
    is_loop = isinstance(node, _LOOPS)
    for field in ("body", "orelse"):
        block = getattr(node, field)
        for count in range(1, min(len(block), 4)) if field == "orelse" or not node.orelse or is_loop else ():
            is_early = is_loop and any(isinstance(each, ast.Return) for one in block[-count:] for each in ast.walk(one))
            sense = either("return-in-loop") if is_early else swaps("indent")
            yield Variant([but(node, **{field: block[:-count]}), *block[-count:]], sense, LIKELY, block[-count])
    if not is_loop:
        yield Variant([ast.While(node.test, node.body, node.orelse, lineno=0)], swaps("keyword", "if", "while"), REMOTE)
        if node.orelse:
            is_chain = isinstance(node.orelse[0], ast.If)
            sense = swaps("keyword", "elif" if is_chain else "else")
            yield Variant([but(node, orelse=[]), *node.orelse], sense, POSSIBLE, node.orelse[0])
            yield Variant([but(node, orelse=[])], Sense(drops("statement").mends), POSSIBLE, node.orelse[0])
        return
    if len(node.body) > 1 and isinstance(node.body[0], ast.Assign):
        yield Variant([node.body[0], but(node, body=node.body[1:])], swaps("place"), LIKELY, node.body[0])
    if isinstance(test := node.body[-1], ast.If) and not isinstance(test.body[-1], ast.Break | ast.Return):
        stopping = but(test, body=[*test.body, ast.Break()])
        yield Variant([but(node, body=[*node.body[:-1], stopping])], mends("missing-break"), LIKELY, test.body[-1])
    if found := _without_last_else(node.body[-1]):
        chain, last = found
        sense = mends("return-in-loop") if isinstance(last[-1], ast.Return) else swaps("indent")
        yield Variant([but(node, body=[*node.body[:-1], chain]), *last], sense, LIKELY, last[-1])


def _resets(loop: ast.stmt, before: Sequence[ast.stmt], holder: ast.AST) -> Iterator[Variant]:
    if not isinstance(loop, _LOOPS):
        return
    started = {ast.unparse(target) for each in before if isinstance(each, ast.Assign) for target in each.targets}
    for name, start in dict(_added_to(loop)).items():
        rarity = EVIDENT if isinstance(holder, _LOOPS) and name not in started else LIKELY
        yield Variant([_assignment(name, built(start)), loop], mends("missing-reset"), rarity)


def _without_last_else(node: ast.stmt) -> tuple[ast.If, Sequence[ast.stmt]] | None:
    if not isinstance(node, ast.If):
        return None
    if not node.orelse:  # It may be further in.
        found = _without_last_else(node.body[-1])
        return found and (but(node, body=[*node.body[:-1], found[0]]), found[1])
    if len(node.orelse) == 1 and (found := _without_last_else(node.orelse[0])):
        return but(node, orelse=[found[0]]), found[1]
    return but(node, orelse=[]), node.orelse


def _added_to(loop: ast.stmt) -> Iterator[tuple[str, str]]:
    for node in ast.walk(loop):
        match node:
            case ast.Call(ast.Attribute(ast.Name(name), "append" | "extend")):
                yield name, "[]"
            case ast.AugAssign(ast.Name(name), _, value):
                yield name, "[]" if isinstance(value, ast.List) else "0"
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(same), ast.Add(), value)) if same == name:
                yield name, "[]" if isinstance(value, ast.List) else "0"


def _for_function(block: list[Any], function: ast.FunctionDef, setting: Setting) -> Iterator[Variant]:
    parameters = [each.arg for each in function.args.args if each.arg != "self"]
    steps = [each for each in block if not isinstance(getattr(each, "value", None), ast.Constant)] or block
    if not isinstance(block[-1], ast.Return):
        called = (
            f"{each.name}({', '.join(parameters[: len(each.args.args)])})" for each in block if hasattr(each, "args")
        )
        results = [*setting.variables, *(f"len({each})" for each in parameters), "0", "False", "True", *called]
        for each in results:
            yield Variant([*block, ast.Return(built(each))], mends("missing-return"), LIKELY, _last_line(steps[-1]))
    for name, result in ((name, result) for name in parameters for result in ("0", "[]", "False")):
        guard = ast.If(built(f"len({name}) == 0"), [ast.Return(built(result))], [])
        yield Variant([guard, *block], mends("missing-case"), POSSIBLE, function)
    if any(isinstance(each, ast.Div) for each in ast.walk(function)):
        handler = ast.ExceptHandler(built("ArithmeticError"), None, [ast.Return(built("0.0"))])
        strict = ast.With([ast.withitem(built("__import__('numpy').errstate(all='raise')"))], block, lineno=0)
        division = next(each for each in ast.walk(function) if isinstance(getattr(each, "op", None), ast.Div))
        yield Variant([ast.Try([strict], [handler], [], [])], mends("missing-guard"), POSSIBLE, division)


def _last_line(statement: ast.stmt) -> ast.stmt:
    inside = (each for each in ast.walk(statement) if isinstance(each, ast.stmt))
    return max(inside, key=lambda each: getattr(each, "lineno", 0))


def _assignment(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=0)


def _is_variable(node: ast.AST, setting: Setting) -> bool:
    return isinstance(node, ast.Name) and node.id in setting.variables
