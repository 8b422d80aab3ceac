"""Keeps a student's own assertions from stopping their notebook when it is run again on other data.

Students check their work against the data as shown. On other data such a check still runs, since it may have effects,
but its failure is ignored unless the notebook is waiting to catch it.
"""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from grader.notebooks.dataflow.names import names_in

SUPPRESSOR = "__grader_forgiver__"
_CATCHING = {"AssertionError", "Exception", "BaseException"}


class AssertionSuppressor(ast.NodeTransformer):
    """Rewrites each cell so that its statements run inside this object's context managers."""

    def __init__(self, report_error: Callable[[], None]) -> None:
        self.report_error = report_error
        self.catchers = 0

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """Ignores an error from an assertion, unless an enclosing `try` is there to catch it."""
        try:
            yield
        except Exception as error:
            if isinstance(error, MemoryError) or (self.catchers and isinstance(error, AssertionError)):
                raise

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Marks a block in which the notebook itself catches failed assertions."""
        self.catchers += 1
        try:
            yield
        finally:
            self.catchers -= 1

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Reports an error, and lets the cell go on with its next statement."""
        try:
            yield
        except MemoryError:
            raise
        except Exception:
            self.report_error()

    def visit_Module(self, node: ast.Module) -> ast.AST:
        """Lets the cell go on after any error, since a look at a row that is gone mustn't cost the rest of it."""
        self.generic_visit(node)
        node.body[:-1] = [
            statement if isinstance(statement, ast.ImportFrom) else _inside("going_on", [statement])
            for statement in node.body[:-1]
        ]
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return _inside("forgiving", [node])

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        """Treats a call such as `np.testing.assert_allclose(...)` as an assertion."""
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
    """Returns a `with` statement that runs `body` inside one of the suppressor's context managers."""
    call = ast.Call(ast.Attribute(ast.Name(SUPPRESSOR, ast.Load()), method, ast.Load()), [], [])
    return ast.copy_location(ast.With([ast.withitem(call)], body), body[0])
