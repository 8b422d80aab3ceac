"""Rewrites a test so that the values in its assertions are kept, as pytest does."""

import ast
import builtins
import copy
import io
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Any

_SEE = "__grader_see__"
_CLOSED = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.NamedExpr, ast.JoinedStr)
_WORTH_SHOWING = (ast.Name, ast.Call, ast.Attribute, ast.Subscript, ast.BinOp, ast.ListComp, ast.DictComp)
_numbers = itertools.count(1)


class AssertionRewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self.file = f"<test {next(_numbers)}>"
        self.watched: list[ast.expr] = []
        self.values: dict[int, Any] = {}
        vars(builtins)[_SEE] = self._see

    def compiled(self, statement: ast.stmt) -> CodeType:
        """For `eval`, which then gives an expression's value."""
        changed = ast.fix_missing_locations(self.visit(_with_types_equal(copy.deepcopy(statement))))
        if isinstance(changed, ast.Expr):
            return compile(ast.Expression(changed.value), self.file, "eval")
        return compile(ast.Module([changed], []), self.file, "exec")

    def values_in(self, part: ast.stmt | ast.expr) -> Iterator[tuple[ast.expr, Any]]:
        """From its last evaluation, outermost first."""
        for number, node in enumerate(self.watched):
            if number in self.values and part.lineno <= node.lineno <= (part.end_lineno or 0):
                yield node, self.values[number]

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.test = self._afresh(node.test)
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        node.value = self._afresh(node.value)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        node.test = self._afresh(node.test)
        node.body, node.orelse = [*map(self.visit, node.body)], [*map(self.visit, node.orelse)]
        return node

    def _afresh(self, node: ast.expr) -> ast.expr:
        """A value from an earlier turn of a loop must not be shown for this one."""
        first, node = len(self.watched), self._watching(node)
        if first == len(self.watched):
            return node
        forget = self._seeing(tuple(range(first, len(self.watched))), ast.Constant(None))
        return ast.copy_location(ast.BoolOp(ast.Or(), [forget, node]), node)

    def _watching(self, node: Any, is_callee: bool = False) -> ast.expr:
        number = len(self.watched)
        if is_shown := isinstance(node, _WORTH_SHOWING) and not is_callee:
            self.watched.append(copy.deepcopy(node))
        for field, child in () if isinstance(node, _CLOSED) else ast.iter_fields(node):
            if isinstance(child, ast.expr | ast.keyword):
                setattr(node, field, self._watching(child, field == "func"))
            elif isinstance(child, list):
                child[:] = [
                    self._watching(each) if isinstance(each, ast.expr | ast.keyword) else each for each in child
                ]
        return ast.copy_location(self._seeing(number, node), node) if is_shown else node

    def _seeing(self, which: Any, node: ast.expr) -> ast.Call:
        return ast.Call(ast.Name(_SEE, ast.Load()), [ast.Constant(self.file), ast.Constant(which), node], [])

    def _see(self, file: str, which: int | tuple[int, ...], value: Any) -> Any:
        if file != self.file:  # A function from an earlier test may still be in use.
            return value
        if isinstance(which, int) and not issubclass(type(value), io.IOBase):  # A file that is kept is never closed.
            self.values[which] = value
        for number in which if isinstance(which, tuple) else ():
            self.values.pop(number, None)
        return value


def _with_types_equal(statement: ast.stmt) -> ast.stmt:
    """The class of a handle equals the library's, and is another object."""
    for node in ast.walk(statement):
        match node:
            case ast.Compare(ast.Call(ast.Name("type")), [ast.Is() | ast.IsNot() as operator]):
                node.ops = [ast.Eq() if isinstance(operator, ast.Is) else ast.NotEq()]
    return statement
