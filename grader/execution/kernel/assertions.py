"""Students verify their work against the data as shown, and other data must not stop them there.

So a failed check is let pass, unless the notebook is waiting to catch it. It still runs, since it may do something.
"""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from grader.notebooks.dataflow.names import names_in

FORGIVER = "__grader_forgiver__"
_CATCHING = {"AssertionError", "Exception", "BaseException"}


class Forgiver(ast.NodeTransformer):
    def __init__(self, report_error: Callable[[], None]) -> None:
        self.report_error = report_error
        self.catchers = 0

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, MemoryError) or (self.catchers and isinstance(error, AssertionError)):
                raise

    @contextmanager
    def catching(self) -> Iterator[None]:
        self.catchers += 1
        try:
            yield
        finally:
            self.catchers -= 1

    @contextmanager
    def going_on(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception:
            self.report_error()

    def visit_Module(self, node: ast.Module) -> ast.AST:
        """A look at a row that is no longer there mustn't cost the rest of its cell."""
        self.generic_visit(node)
        node.body[:-1] = [
            statement if isinstance(statement, ast.ImportFrom) else _inside("going_on", [statement])
            for statement in node.body[:-1]
        ]
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return _inside("forgiving", [node])

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        """Such as `np.testing.assert_allclose(...)`."""
        called = getattr(node.value, "func", None)
        name = getattr(called, "attr", getattr(called, "id", ""))
        return _inside("forgiving", [node]) if name.startswith("assert") else node

    def visit_Try(self, node: ast.Try) -> ast.stmt:
        # One that stands right in the `try`, outside any loop, guards the rest of it.
        own = (
            {id(statement) for statement in node.body if isinstance(statement, ast.Assert)}
            if node.col_offset == 0
            else set()
        )
        is_guarded = [id(statement) in own for statement in node.body]
        self.generic_visit(node)
        if any(handler.type is None or _CATCHING & names_in(handler.type) for handler in node.handlers):
            pairs = zip(node.body, is_guarded, strict=True)
            node.body = [statement if guards else _inside("catching", [statement]) for statement, guards in pairs]
        return node

    def visit_With(self, node: ast.With) -> ast.stmt:
        self.generic_visit(node)
        if any(_CATCHING & names_in(item) for item in node.items):
            node.body = [_inside("catching", node.body)]
        return node


def _inside(method: str, body: list[ast.stmt]) -> ast.stmt:
    call = ast.Call(ast.Attribute(ast.Name(FORGIVER, ast.Load()), method, ast.Load()), [], [])
    return ast.copy_location(ast.With([ast.withitem(call)], body), body[0])
