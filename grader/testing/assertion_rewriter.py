"""Rewrites a test so that the values in its assertions are recorded, as pytest does, for use in a failure's message."""

import ast
import builtins
import copy
import io
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Any

_RECORD = "__grader_see__"
_OWN_SCOPE = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.NamedExpr, ast.JoinedStr)
_WORTH_SHOWING = (ast.Name, ast.Call, ast.Attribute, ast.Subscript, ast.BinOp, ast.ListComp, ast.DictComp)
_test_numbers = itertools.count(1)


class AssertionRewriter(ast.NodeTransformer):
    """Compiles one test's statements, with each interesting expression wrapped in a call that records its value."""

    def __init__(self) -> None:
        self.file = f"<test {next(_test_numbers)}>"
        self.expressions: list[ast.expr] = []
        self.values: dict[int, Any] = {}
        vars(builtins)[_RECORD] = self._record

    def compiled(self, statement: ast.stmt) -> CodeType:
        """Returns the rewritten statement, compiled for `eval`, which then gives an expression statement's value."""
        changed = ast.fix_missing_locations(self.visit(_with_types_equal(copy.deepcopy(statement))))
        if isinstance(changed, ast.Expr):
            return compile(ast.Expression(changed.value), self.file, "eval")
        return compile(ast.Module([changed], []), self.file, "exec")

    def values_in(self, part: ast.stmt | ast.expr) -> Iterator[tuple[ast.expr, Any]]:
        """Yields each recorded expression on the lines of `part` with its latest value, outermost first."""
        for number, node in enumerate(self.expressions):
            if number in self.values and part.lineno <= node.lineno <= (part.end_lineno or 0):
                yield node, self.values[number]

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.test = self._with_fresh_values(node.test)
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        node.value = self._with_fresh_values(node.value)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        node.test = self._with_fresh_values(node.test)
        node.body, node.orelse = [*map(self.visit, node.body)], [*map(self.visit, node.orelse)]
        return node

    def _with_fresh_values(self, node: ast.expr) -> ast.expr:
        """Returns the expression rewritten to forget its earlier values, as from a loop's last turn, first."""
        first, node = len(self.expressions), self._with_recording(node)
        if first == len(self.expressions):
            return node
        forget = self._recording_call(tuple(range(first, len(self.expressions))), ast.Constant(None))
        return ast.copy_location(ast.BoolOp(ast.Or(), [forget, node]), node)

    def _with_recording(self, node: Any, is_callee: bool = False) -> ast.expr:
        """Returns the expression with its parts that are worth showing wrapped in recording calls."""
        number = len(self.expressions)
        if is_shown := isinstance(node, _WORTH_SHOWING) and not is_callee:
            self.expressions.append(copy.deepcopy(node))
        for field, child in () if isinstance(node, _OWN_SCOPE) else ast.iter_fields(node):
            if isinstance(child, ast.expr | ast.keyword):
                setattr(node, field, self._with_recording(child, field == "func"))
            elif isinstance(child, list):
                child[:] = [
                    self._with_recording(each) if isinstance(each, ast.expr | ast.keyword) else each for each in child
                ]
        return ast.copy_location(self._recording_call(number, node), node) if is_shown else node

    def _recording_call(self, which: Any, node: ast.expr) -> ast.Call:
        """Returns the syntax tree of a call of `_record`."""
        return ast.Call(ast.Name(_RECORD, ast.Load()), [ast.Constant(self.file), ast.Constant(which), node], [])

    def _record(self, file: str, which: int | tuple[int, ...], value: Any) -> Any:
        """Stores a value under the number `which` and returns it. A tuple of numbers erases those values instead."""
        if file != self.file:  # A function from an earlier test may still be in use.
            return value
        if isinstance(which, int) and not issubclass(type(value), io.IOBase):  # A file that is kept is never closed.
            self.values[which] = value
        for number in which if isinstance(which, tuple) else ():
            self.values.pop(number, None)
        return value


def _with_types_equal(statement: ast.stmt) -> ast.stmt:
    """Turns `type(x) is C` into `type(x) == C`, since a proxy's class equals the real one but isn't it."""
    for node in ast.walk(statement):
        match node:
            case ast.Compare(ast.Call(ast.Name("type")), [ast.Is() | ast.IsNot() as operator]):
                node.ops = [ast.Eq() if isinstance(operator, ast.Is) else ast.NotEq()]
    return statement
