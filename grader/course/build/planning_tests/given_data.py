"""Finds, from the solution's text, the given data that a test reads, and the statements that make it.

These are only candidates. Running the test on the solution shows which of them the solution leaves unchanged.
"""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from grader.common.exercise_tests import GivenData
from grader.course.solution import Solution
from grader.notebooks.dataflow.effects import FIGURE, Effects
from grader.notebooks.dataflow.names import scope_of
from grader.notebooks.parsing import statements_in

USES_RANDOM = re.compile("rand|seed|sample|shuffle|choice|permut|rvs|split|normal|uniform")
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)
_ONLY_SHOWS_OR_SAVES = re.compile(r"(print|display)\(|\S*\.(to_\w+|save\w*|dump|write\w*|hist|boxplot)\(")


@dataclass
class _Statement:
    """One of the solution's statements. It `is_given` if students get it in the stub."""

    text: str
    cell: int
    is_given: bool
    is_definition: bool
    sets: frozenset[str]
    reads: frozenset[str]
    may_change: frozenset[str]


class GivenFinder:
    """Finds the given data behind a solution's variables."""

    def __init__(self, solution: Solution) -> None:
        self.statements = list(_statements(solution))
        self.seed_variables = {
            name for statement in statements_in(solution.seeding) for name in scope_of(statement).sets
        }

    def givens(self, names: Collection[str], cell: int) -> tuple[GivenData, ...]:
        """Returns those of `names` that were last set by a statement that students are given, for a test at `cell`."""
        above = [statement for statement in self.statements if statement.cell <= cell]
        found = []
        for name in sorted(set(names) - self.seed_variables):
            last = next((statement for statement in reversed(above) if name in statement.sets), None)
            if not last or last.is_definition or not (needed := _needed_for(name, above)):
                continue
            recipe = tuple(above[at].text for at in needed) if self._is_repeatable(needed, above) else ()
            last_statement = above[needed[-1]].text if _can_be_fetched(needed, above) else ""
            if recipe or last_statement:
                found.append(
                    GivenData(name, last_statement, recipe, may_be_random=any(map(USES_RANDOM.search, recipe)))
                )
        return tuple(found)

    def _is_repeatable(self, needed: Sequence[int], above: Sequence[_Statement]) -> bool:
        """Whether every honest notebook gets the same values. An answer between a seed and a draw may draw too."""
        drawing = [at for at in needed if not above[at].is_definition and USES_RANDOM.search(above[at].text)]
        is_interrupted = drawing and not all(statement.is_given for statement in above[drawing[0] : needed[-1]])
        return not is_interrupted and not any(above[at].reads & self.seed_variables for at in needed)


def is_about_givens(test: ast.Module, givens: Collection[str], answers: Collection[str]) -> bool:
    """Whether the test looks at or changes the given data itself, as `assert scores == [3, 1, 2]` does.

    Such a test asks whether the student left the data alone, so it must see the student's copy.
    """
    answer_names, given = _with_derived(test, set(answers)), _with_derived(test, set(givens))
    for node in ast.walk(test):
        match node:
            case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]) if _names_used(left) & given and _names_used(
                right
            ):
                return True
            case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]) if _names_used(right) & given:
                return True
            case ast.Call(ast.Name("id"), [inner]) | ast.Subscript(inner, ctx=ast.Store() | ast.Del()) if _names_used(
                inner
            ) & set(givens):
                return True
            case ast.Assert(check) | ast.If(check) | ast.Expr(check) if not ast.unparse(check).startswith("print("):
                parts = check.values if isinstance(check, ast.BoolOp) else [check]
                if any(_names_used(part) & given and not _names_used(part) & answer_names for part in parts):
                    return True
    return False


def _with_derived(test: ast.Module, names: set[str]) -> set[str]:
    """Returns these names, and those that the test sets from them."""
    while True:
        count = len(names)
        for node in ast.walk(test):
            match node:
                case ast.Assign(targets, value) if _names_used(value) & names:
                    names = names.union(*map(_names_used, targets))
                case ast.For(target, value) | ast.AugAssign(target, _, value) if _names_used(value) & names:
                    names = names | _names_used(target)
        if len(names) == count:
            return names


def _names_used(node: ast.AST) -> set[str]:
    """Returns the names in some code, including those that an Otter test looks up as `env["name"]`."""
    found = set()
    for each in ast.walk(node):
        match each:
            case ast.Name(name) | ast.Subscript(ast.Name("env"), ast.Constant(str(name))):
                found.add(name)
    return found


def _needed_for(name: str, statements: Sequence[_Statement]) -> list[int]:
    """Returns the indexes of the given statements that make `name`. Empty if it depends on an answer."""
    names, needed = {name}, list[int]()
    answered = {
        name
        for statement in statements
        if not statement.is_given and statement.is_definition
        for name in statement.sets
    }
    for at, earlier in reversed(list(enumerate(statements))):
        if (not earlier.is_given and earlier.sets & names) or (
            earlier.is_definition and earlier.sets & names and earlier.reads & answered
        ):
            return []
        affects_imports = needed and (earlier.text.endswith("import *") or earlier.text.startswith("sys.path."))
        if earlier.is_given and ((earlier.sets | earlier.may_change) & names or affects_imports):
            names = names - earlier.sets | earlier.reads
            needed.insert(0, at)
    return needed


def _can_be_fetched(needed: Sequence[int], statements: Sequence[_Statement]) -> bool:
    """Whether the value is untouched by any answer at the end of the cell that gives it."""
    names = {name for at in needed for name in statements[at].sets if not statements[at].is_definition}
    answers = (
        statement
        for statement in statements[needed[0] :]
        if not statement.is_given and statement.cell <= statements[needed[-1]].cell
    )
    return not any(
        statement.cell == statements[needed[-1]].cell
        or (statement.may_change & names and not USES_RANDOM.search(statement.text))
        for statement in answers
    )


def _statements(solution: Solution) -> Iterator[_Statement]:
    for index, cell in enumerate(solution.cells):
        handed_out = {line.strip() for part in cell.parts[::2] for line in part.splitlines()}
        lines = cell.as_solved.split("\n")
        for node in statements_in(cell.as_solved) if cell.kind == "code" else ():
            text, scope, effects = ast.unparse(node), scope_of(node), Effects.of([node])
            if FIGURE in effects.changes or _ONLY_SHOWS_OR_SAVES.match(text):
                continue
            is_given = all(line.strip() in handed_out for line in lines[node.lineno - 1 : node.end_lineno])
            passed = {name for _, name in effects.passed_to} if isinstance(node, ast.Expr) else set()
            is_definition = isinstance(node, _DEFINITIONS)
            reads = scope.reads_when_called | effects.reads
            may_change = frozenset(effects.changes | passed)
            yield _Statement(text, index, is_given, is_definition, scope.sets, reads, may_change)
