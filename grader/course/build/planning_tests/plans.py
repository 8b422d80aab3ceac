"""Plans how the test kernel runs each test, from the solution's text.

The test kernel runs the course's imports and helper functions itself, so that a student can't replace them. Those are
its "own" statements. It fetches every other name from the student's kernel.
"""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from grader.common.exercise_tests import TestPlan
from grader.course.build.planning_tests.given_data import USES_RANDOM, GivenFinder, is_about_givens
from grader.course.dialects import nbgrader
from grader.course.solution import Solution
from grader.notebooks.dataflow.names import Scope, names_read, scope_of
from grader.notebooks.parsing import statements_in
from grader.questions.kinds.tested import SuiteEntry, SuiteQuestion
from grader.testing.run_test import without_idle_magics

# Tests that do these things may pass a wrong answer in the test kernel, so they run in the student's.
_NEEDS_THE_KERNEL = {
    "it uses IPython's magics or history": r"\bget_ipython\b|\b(In|Out|_ih)\[",
    "it runs text or a program": r"(?<![.\w])(eval|exec)\(|\b(sympify|parse_expr|subprocess|runpy|importlib)\b"
    r"|\bos\.(system|popen)\b|pickle\.loads\(",
    "it patches a library": r"""\bpatch\((?!\s*["'](__main__\.\w+|builtins\.(input|print|open)|sys\.stdout)["'])"""
    r"|\bpatch\.(object|dict|multiple)\b|\bMonkeyPatch\b",
    "it looks at memory, time or the interpreter": r"share(s_|_)memory|\.base\b|owndata|OWNDATA"
    r"|\b(tracemalloc|timeit)\b|\b(perf_counter|process_time|time\.time)\(|\bsys\.(set\w+|modules|stdin)\b",
}
_USES_FILES = re.compile(r"open|[pP]ath|read|load|glob|listdir|scandir|connect|[fF]ile|fromtxt|\.\w{2,7}[\"']")
_LOOKS_UP_NAMES = re.compile(r"\b(globals|locals|vars|dir)\(\)|__main__")
# Code that is left for students to fill in, though no marker says so.
_TO_FILL_IN = re.compile(r"(NotImplementedError.*|\n {4}pass|\.\.\.|^\w+ = (None|''|\[\]|\{\}))$")
_IMPORTS = (ast.Import, ast.ImportFrom)


@dataclass
class _Statement:
    """One of the solution's statements. It `is_given` if students get it, and `is_own` if the test kernel runs it."""

    node: ast.stmt
    scope: Scope
    cell: int
    is_given: bool
    is_own: bool = False


def plan_tests(solution: Solution, helpers: Iterable[bytes]) -> dict[str, SuiteQuestion]:
    """Returns the solution's questions with tests, by id, each test with a plan.

    `helpers` are the course's Python files.
    """
    planner = _Planner(solution, b"\n".join(helpers).decode(errors="replace"))
    return {
        suite.id: replace(suite, tests=tuple(planner.entry(entry, index) for entry in suite.tests))
        for index, cell in enumerate(solution.cells)
        for suite in cell.suites
    }


class _Planner:
    def __init__(self, solution: Solution, helpers: str) -> None:
        self.helpers = helpers
        self.environment = [nbgrader.AT_GRADING] if solution.seeding == nbgrader.AT_GRADING else []
        self.private_files = solution.declared.private
        self.given_finder = GivenFinder(solution)
        self.statements = list(_statements(solution))
        cases = solution.tests
        shared = [statement for case in cases if not case.is_apart for statement in statements_in(case.source)]
        self.set_by_tests = {name for statement in shared for name in scope_of(statement).sets}
        self.set_by_tests |= {name for case in cases for name in re.findall(r"__main__\.(\w+)", case.source)}
        self.set_by_notebook = {name for statement in self.statements for name in statement.scope.sets}
        self._choose_own()
        # A later test may call what an earlier one defined.
        self.definitions = [(statement.node, statement.scope) for statement in self.statements if statement.is_own]
        self.definitions += [
            (each, scope_of(each)) for each in shared if isinstance(each, ast.FunctionDef | ast.ClassDef)
        ]
        self.needed = self._reached({*names_read(case.source for case in cases)})[0]

    def _choose_own(self) -> None:
        """Marks the statements for the test kernel: given imports and functions, and values that only tests use."""
        kinds = ast.Assign | ast.AnnAssign | ast.ClassDef | ast.FunctionDef
        definitions = [
            statement
            for statement in self.statements
            if statement.is_given and isinstance(statement.node, (*_IMPORTS, kinds))
        ]
        definitions = [
            statement for statement in definitions if statement.scope.sets or isinstance(statement.node, _IMPORTS)
        ]
        in_use = {
            name for statement in self.statements if statement not in definitions for name in statement.scope.reads
        }
        while (
            more := {
                name for statement in definitions if statement.scope.sets & in_use for name in statement.scope.reads
            }
            - in_use
        ):
            in_use |= more
        from_notebook: set[str] = set()
        for current in self.statements:
            if isinstance(current.node, ast.FunctionDef):
                current.is_own = current.is_given and not current.scope.sets & self.set_by_tests
            elif isinstance(current.node, _IMPORTS) or ast.unparse(current.node).startswith("sys.path."):
                current.is_own = current.is_given and "pyplot" not in ast.unparse(
                    current.node
                )  # It holds their figures.
            else:
                current.is_own = current in definitions and not (
                    current.scope.sets & in_use or current.scope.reads & from_notebook
                )
            from_notebook = from_notebook - current.scope.sets if current.is_own else from_notebook | current.scope.sets

    def _reached(self, names: set[str]) -> tuple[set[str], str]:
        """Returns these names with all that the test kernel's definitions of them read, and the code of those
        definitions.
        """
        while True:
            reached = [(node, scope) for node, scope in self.definitions if scope.sets & names]
            if not (more := {name for _, scope in reached for name in scope.reads} - names):
                return names, "\n".join(ast.unparse(node) for node, _ in reached)
            names = names | more

    def entry(self, entry: SuiteEntry, cell: int) -> SuiteEntry:
        """Returns a test with its plan, or with the reason why it must run in the student's kernel."""
        source = without_idle_magics(entry.case.source)
        try:
            nodes = ast.parse(source).body
        except SyntaxError:
            return replace(entry, why_in_kernel=next(iter(_NEEDS_THE_KERNEL)))
        reads, sets = set[str](), set[str]()
        for scope in map(scope_of, nodes):
            reads, sets = reads | (scope.reads - sets), sets | scope.sets
        reads, helpers = self._reached(reads)
        text = "\n".join([*map(ast.unparse, nodes), helpers])
        if reason := entry.why_in_kernel or self._why_in_kernel(text, nodes):
            return replace(entry, why_in_kernel=reason)
        if _LOOKS_UP_NAMES.search(text):
            reads |= self.set_by_notebook.intersection(re.findall(r"\w+", text))
        sets |= set(re.findall(r"__main__\.(\w+)", text))
        modules = (name for node in ast.walk(ast.Module(nodes, [])) for name in _modules_in(node))
        last_set = {
            name: statement for statement in self.statements if statement.cell <= cell for name in statement.scope.sets
        }
        own = {name for name, statement in last_set.items() if statement.is_own}
        givens = self.given_finder.givens(reads - own, cell)
        given_names = {given.name for given in givens}
        answers = {name for name in reads - own - given_names if name in last_set and name != "plt"}
        plan = TestPlan(
            setup=(*self.environment, *self._setup(cell)),
            reads=tuple(sorted(name for name in reads if name in self.set_by_notebook or not hasattr(builtins, name))),
            sends=tuple(sorted(name for name in sets if self._is_for_the_notebook(name, cell))),
            modules=tuple(dict.fromkeys(modules)),
            uses_files=bool(_USES_FILES.search(text + self.helpers)),
            uses_random=bool(USES_RANDOM.search(text + self.helpers)),
            givens=givens,
            is_about_givens=is_about_givens(ast.parse(text), given_names, answers),
            private_files=self.private_files,
        )
        return replace(entry, plan=plan)

    def _why_in_kernel(self, text: str, nodes: list[ast.stmt]) -> str:
        """Returns why a test with this code can't run in the test kernel, or ""."""
        imports = [statement.node for statement in self.statements] + nodes
        modules = {name for node in imports if isinstance(node, ast.Import) for name in scope_of(node).sets} - {
            "sys",
            "plt",
        }
        attributes = (node for node in ast.walk(ast.Module(nodes, [])) if isinstance(node, ast.Attribute))
        if any(
            not isinstance(attribute.ctx, ast.Load) and ast.unparse(attribute).split(".")[0] in modules
            for attribute in attributes
        ):
            return "it patches a library"
        return next((reason for reason, pattern in _NEEDS_THE_KERNEL.items() if re.search(pattern, text)), "")

    def _setup(self, cell: int) -> Iterator[str]:
        """Yields the test kernel's own statements up to this cell.

        A name that the notebook then sets again is deleted.
        """
        for each in (statement for statement in self.statements if statement.cell <= cell):
            if each.is_own and (each.scope.sets & self.needed or not each.scope.sets):
                yield ast.unparse(each.node)
            else:
                yield from (f"del {name}" for name in sorted(each.scope.sets & self.needed))

    def _is_for_the_notebook(self, name: str, cell: int) -> bool:
        """Whether the student's kernel must be told when a test sets this name.

        That is so if the solution's code would see it: a test may replace a helper, or leave a name for a later cell.
        """
        for each in (statement for statement in self.statements if statement.cell > cell):
            if name in each.scope.reads | each.scope.sets:
                if name in each.scope.reads and name not in each.scope.sets:
                    return True
                break
        return hasattr(builtins, name) or any(
            name in statement.scope.reads_when_called
            or (name in statement.scope.sets and isinstance(statement.node, (*_IMPORTS, ast.FunctionDef)))
            for statement in self.statements
        )


def _statements(solution: Solution) -> Iterator[_Statement]:
    for index, cell in enumerate(solution.cells):
        if cell.kind != "code":
            continue
        handed_out = {line.strip() for line in cell.public_text.splitlines()}
        source = re.sub(
            r"^%run +(?:-i +)?(?:\./)?(\w+)\.py *$", r"from \1 import *", cell.as_solved, flags=re.MULTILINE
        )
        for node in statements_in(source):
            is_given = not cell.is_answer or (isinstance(node, _IMPORTS) and ast.unparse(node) in handed_out)
            yield _Statement(node, scope_of(node), index, is_given and not _TO_FILL_IN.search(ast.unparse(node)))
        yield from (_Statement(node, scope_of(node), index, True) for node in statements_in(cell.for_tests))


def _modules_in(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [name.name for name in node.names if "." not in name.name]
    return [node.module] if isinstance(node, ast.ImportFrom) and node.module and "." not in node.module else []
