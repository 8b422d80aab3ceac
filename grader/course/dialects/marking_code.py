"""Finds the marking code in a cell of any dialect: the calls of `ask` and `exercise`, and `@redraw` and `@test`."""

import ast
import copy
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.common.base import Record
from grader.common.exercise_tests import ExerciseTest
from grader.course.solution import Declared, SolutionCell
from grader.notebooks.dataflow.names import scope_of
from grader.notebooks.parsing import parse, statements_in
from grader.questions.kinds.tested import SuiteEntry, SuiteQuestion
from grader.testing.failure_messages import WRAPPER

_AUTHOR_IMPORT = re.compile(r"^from grader\.author import (\([^)]*\)|.*)\n?", re.MULTILINE)


class _TestOptions(Record, frozen=True, forbid_unknown_fields=True):
    question: str = ""
    points: float = 1
    hidden: bool | None = None
    hint: str = ""
    extra_credit: bool = False


@dataclass
class MarkingCode:
    """A cell's marking code, taken apart."""

    lesson: str  # The cell without its marking code.
    asks: dict[str, str] = field(default_factory=dict)  # The `kind=` of each question that is asked, by its name.
    unnamed: list[str] = field(default_factory=list)  # Those of them that are asked with `unnamed=True`.
    declared: Declared | None = None
    suites: list[SuiteQuestion] = field(default_factory=list)
    for_tests: str = ""  # Its imports and helpers.


def read_marking(
    source: str, last_lesson_line: int, imports: list[ast.stmt], secrets: Collection[str] = ()
) -> MarkingCode:
    """Separates a cell's marking code from its lesson.

    Students get no cell that has marking code or, if they need some lines above it, only those lines. `imports` are
    those of the cells above, and this cell's are added to it. A test that reads one of the variables in `secrets` is
    hidden unless its author says otherwise, since `assert total == 32` would hand out the answer.
    """
    body = parse(source).body if re.search(r"\b(ask|exercise)\(|@redraw|@test\b", source) else statements_in(source)
    # What an answer imports is the student's to import.
    imports += [
        statement
        for statement in body
        if isinstance(statement, ast.Import | ast.ImportFrom)
        and (statement.lineno > last_lesson_line or "grader.author" in ast.unparse(statement))
    ]
    has_test = any(
        ast.unparse(statement).startswith("from grader.author") and "test" in scope_of(statement).sets
        for statement in imports
    )
    marking = [
        statement
        for statement in body
        if any(_calls(statement)) or _decorator(statement, "redraw") or (has_test and _decorator(statement, "test"))
    ]
    if not marking:
        return MarkingCode(_AUTHOR_IMPORT.sub("", source))
    first = min(each.lineno for each in (marking[0], *getattr(marking[0], "decorator_list", ())))
    if first < last_lesson_line:
        raise ValueError("marking code must come after the cell's last ### END SOLUTION, or in a cell of its own")
    lesson = "\n".join(source.splitlines()[: first - 1]) if last_lesson_line else ""
    found = MarkingCode(_AUTHOR_IMPORT.sub("", lesson))
    helpers = (
        statement
        for statement in body
        if statement not in marking and (statement.lineno >= first or not last_lesson_line)
    )
    found.for_tests = "\n".join(map(ast.unparse, helpers))
    for statement in marking:
        for call in _calls(statement):
            if ast.unparse(call.func) == "exercise":
                found.declared = _declaration(call)
            elif (name := _asked_name(call)) in found.asks:
                raise ValueError(f"`{name}` is asked twice; give each question a name of its own")
            else:
                options = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
                found.asks[name] = options.get("kind", "")[1:-1]
                if options.get("unnamed", "False") not in ("True", "False"):
                    raise ValueError("unnamed= takes a typed-out True or False")
                found.unnamed += [name] if options.get("unnamed") == "True" else []
        if isinstance(statement, ast.FunctionDef) and (decorator := _decorator(statement, "test")):
            _add_test(found.suites, statement, decorator, imports, secrets)
    return found


def require_new_names(cell: SolutionCell, earlier: Sequence[SolutionCell]) -> None:
    """Raises ValueError if one of the cell's questions has the name of another."""
    names = [name for each in (*earlier, cell) for name in each.questions]
    if twice := next((name for name in cell.questions if names.count(name) > 1), None):
        raise ValueError(f"`{twice}` is asked twice; give each question a name of its own")


def _calls(statement: ast.stmt) -> Iterator[ast.Call]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in ("ask", "exercise"):
            yield node


def _decorator(statement: ast.stmt, name: str) -> ast.expr | None:
    decorators = getattr(statement, "decorator_list", ())
    return next((decorator for decorator in decorators if ast.unparse(decorator).partition("(")[0] == name), None)


def _asked_name(call: ast.Call) -> str:
    name = call.args[0].value if call.args and isinstance(call.args[0], ast.Constant) else None
    if not isinstance(name, str) or not name.isidentifier():
        raise ValueError('ask() takes the name of a variable, typed in quotes, such as ask("accuracy")')
    return name


def _typed_out(call: ast.expr) -> dict[Any, Any]:
    """Returns a call's keyword arguments. Raises ValueError unless they are all literals."""
    return {each.arg: ast.literal_eval(each.value) for each in getattr(call, "keywords", ())}


def _declaration(call: ast.Call) -> Declared:
    try:
        declared = msgspec.convert(_typed_out(call), Declared)
    except (ValueError, msgspec.ValidationError) as error:
        raise ValueError(f'exercise() takes typed-out values, such as data=["penguins.csv"]: {error}') from None
    for name in (*declared.data, *declared.private):
        if re.search(r"^/|^data(/|$)|\\|:|(^|/)\.\.(/|$)", name):
            raise ValueError(f"name {name!r} by its path inside the course's data folder, with / between folders")
    if both := set(declared.data) & set(declared.private):
        raise ValueError(f"{min(both)!r} is in both data= and private=")
    return declared


def _add_test(
    suites: list[SuiteQuestion],
    function: ast.FunctionDef,
    call: ast.expr,
    imports: list[ast.stmt],
    secrets: Collection[str],
) -> None:
    """Adds a `@test` function to its question in `suites`, as code that runs by itself with the imports that it
    needs.
    """
    try:
        named = dict(zip(["question"], map(ast.literal_eval, getattr(call, "args", ())), strict=False))
        options = msgspec.convert({"question": function.name} | named | _typed_out(call), _TestOptions)
    except (ValueError, msgspec.ValidationError) as error:
        raise ValueError(f'@test takes typed-out values, such as @test("stack", points=2): {error}') from None
    if not re.fullmatch(r"\w[\w.-]*", options.question) or not 0 <= options.points < 1e6 or ast.unparse(function.args):
        raise ValueError(f"the test `{function.name}` needs a plain name, points from 0 up, and no parameters")
    message = ast.get_docstring(function) or ""
    if len(function.body) == bool(message):
        raise ValueError(f"the test `{function.name}` tests nothing")
    # Under another name, since a test is often named after what it tests.
    renamed = copy.copy(function)
    renamed.name, renamed.body = WRAPPER, function.body[bool(message) :]
    renamed.decorator_list = [expression for expression in function.decorator_list if expression is not call]
    reads = scope_of(renamed).reads
    needed = [statement for statement in imports if scope_of(statement).sets & reads]
    source = "\n".join([*dict.fromkeys(map(ast.unparse, needed)), ast.unparse(renamed), f"{WRAPPER}()"])
    is_hidden = not reads.isdisjoint(secrets) if options.hidden is None else options.hidden
    hidden = tuple(range(1, source.count("\n") + 2)) if is_hidden else ()
    entry = SuiteEntry(ExerciseTest(source, options.points, hidden, " ".join(message.split())))
    at = next((at for at, question in enumerate(suites) if question.id == options.question), len(suites))
    old = suites[at] if at < len(suites) else SuiteQuestion(id=options.question, points=0)
    new = replace(old, points=old.points + options.points, tests=(*old.tests, entry), hint=old.hint or options.hint)
    suites[at : at + 1] = [replace(new, is_extra=old.is_extra or options.extra_credit)]
