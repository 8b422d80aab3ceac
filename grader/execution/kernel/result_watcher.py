"""Reports every result of a watched cell to the grader, which then chooses an unnamed answer from among them.

The cell's syntax tree is changed so that each result passes through the watcher, and the cell does what it did before.
"""

import ast
import sys
from collections import Counter
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from grader.common.plain_values import USUAL_MAX_SIZE, size_of
from grader.common.run_protocol import NOT_SENT, Answer, SeenResult
from grader.execution.kernel.answer_reporter import AnswerReporter
from grader.notebooks.cell_results import CellResult, results_in
from grader.questions.registry import answer_in

WATCHER = "__grader_watcher__"
_MOST_REPEATS = 30  # of one result in a loop
_SMALL, _MOST_SENT = 4096, 24 * 2**20  # bytes
_DRAWING_LIBRARIES = ("matplotlib", "seaborn")  # Their objects are parts of the figure, which is reported whole.


class ResultWatcher(ast.NodeTransformer):
    """Rewrites a watched cell, and is called by it."""

    def __init__(self, reporter: AnswerReporter) -> None:
        self.reporter = reporter
        self.sent: set[str] = set()  # The digests of the large values.
        self.bytes_sent = 0.0
        self.watch(())

    def watch(self, questions: Sequence[str]) -> None:
        """Watches the next cell for these questions. With none, the cell runs unchanged."""
        specs = (self.reporter.answer_specs.get(name) for name in questions)
        # Questions of one kind capture a value alike, so the one that allows the largest value serves for all.
        self.specs = {spec.kind: spec for spec in sorted(filter(None, specs), key=lambda spec: spec.max_size)}
        self.results: list[CellResult] = []
        self.counts = Counter[str]()

    def visit_Module(self, cell: ast.Module) -> ast.AST:
        if not self.specs or self.results:  # A magic may run a part of the cell as a cell of its own.
            return cell
        self.results = results_in(cell.body)
        return ast.fix_missing_locations(self.generic_visit(cell))

    def visit(self, node: ast.AST) -> Any:
        """Returns the node with a call of `seen` around it if it is a result, or after it if it makes one."""
        if isinstance(node, ast.Module):
            return self.visit_Module(node)
        here = [at for at, result in enumerate(self.results) if node is _place_of(result)]
        node = self.generic_visit(node)
        if not here:
            return node
        if isinstance(node, ast.expr):
            return _call(node, here, node)
        if isinstance(node, ast.Expr):  # It stays one statement, so that its value is still displayed.
            return ast.copy_location(ast.Expr(_call(node.value, here, node)), node)
        return [node, ast.copy_location(ast.Expr(_call(ast.Constant(None), here, node)), node)]

    def seen(self, value: Any, *numbers: int) -> Any:
        """Reports the results with these numbers, and returns `value`, which is that of the student's expression."""
        for result in (self.results[number] for number in numbers if number < len(self.results)):
            self.counts[result.key] += 1
            obj = self._object_of(result, value) if self.counts[result.key] <= _MOST_REPEATS else None
            for spec in self.specs.values() if obj is not None else ():
                if answer := answer_in({spec.name: obj}, spec):
                    self.reporter.report(SeenResult(result.key, spec.kind, self._to_send(answer)))
        return value

    def _to_send(self, answer: Answer) -> Answer:
        """Returns the answer without its value if that was sent before, or if the grader would read no more."""
        if (size := size_of(answer.value)) < _SMALL or answer.captions:
            return answer
        if answer.digest in self.sent:
            return replace(answer, value=None)
        large = sum(spec.max_size for spec in self.reporter.spec.answer_specs if spec.max_size > USUAL_MAX_SIZE)
        if self.reporter.spec.role == "student" and self.bytes_sent + size > _MOST_SENT + 2 * large:
            return replace(answer, value=NOT_SENT)
        self.sent.add(answer.digest)
        self.bytes_sent += size
        return answer

    def _object_of(self, result: CellResult, value: Any) -> Any:
        """Returns the result itself, or None if there is nothing to report."""
        if result.how == "drawn":
            pyplot = sys.modules.get("matplotlib.pyplot")
            return pyplot.gcf() if pyplot and pyplot.get_fignums() else None
        obj = self.reporter.namespace.get(result.key) if result.how == "set" else value
        obj = getattr(obj, result.attribute, None) if result.attribute else obj
        return None if isinstance(obj, ModuleType) or _is_drawn(obj) else obj


def _place_of(result: CellResult) -> ast.AST:
    return result.statement if result.how in ("set", "drawn") else result.expression


def _call(value: ast.expr, numbers: Sequence[int], beside: ast.AST) -> ast.expr:
    method = ast.Attribute(ast.Name(WATCHER, ast.Load()), "seen", ast.Load())
    return ast.copy_location(ast.Call(method, [value, *map(ast.Constant, numbers)], []), beside)


def _is_drawn(obj: Any) -> bool:
    """Whether it is a part of a figure, or a list, tuple or array that begins or ends with one."""
    if str(type(obj).__module__).partition(".")[0] in _DRAWING_LIBRARIES:
        return True
    is_array_of_objects = type(obj).__name__ == "ndarray" and obj.dtype == object
    items = list(obj.flat[:1]) if is_array_of_objects else obj if type(obj) in (list, tuple) else ()
    ends = (each[0] if type(each) is list and each else each for each in (*items[:1], *items[-1:]))
    return any(str(type(each).__module__).startswith(_DRAWING_LIBRARIES) for each in ends)
