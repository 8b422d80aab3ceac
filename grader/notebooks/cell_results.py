"""Finds the results in a cell's code: what it shows, prints, draws or sets. One of them may be an unnamed answer.

Grading first runs a notebook with those cells marked as watched, and the kernel reports every result. It then chooses
one result for each question, and notes that in the cell. From then on, the cell counts as if it also set a variable
with the question's name. Both notes are comments on the cell's last line, so the student's lines keep their numbers.
"""

import ast
import copy
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from grader.notebooks.dataflow.effects import FIGURE, Effects
from grader.notebooks.dataflow.names import assigned_names
from grader.notebooks.parsing import statements_in

_IN_PLACE = re.compile(r"inplace=True|\.(insert|pop|append|extend|sort|reverse|update|remove|add|\w*fit)\(")
_WATCHED = re.compile(r"\n# \(The grader watches this cell for: ([\w ]+)\)")
_BOUND = re.compile(r"\n# \(The grader takes (\w+) from (\S*) (-?\d+)\)")
_SHOWING = ("print", "display", "pprint")
_WRAPPERS = ("str", "repr", "format", "Markdown", "HTML")  # These only turn their first argument into text.
# What these methods are applied to counts as shown too.
_LOOKS = ("head", "tail", "sample", "round", "summary", "to_string", "to_markdown")
_PYPLOT = "__import__('matplotlib.pyplot').pyplot"
_MOST_RESULTS = 40


@dataclass(frozen=True, kw_only=True)
class CellResult:
    """One value that a cell produces. `key` is the same whenever the cell's text is parsed."""

    key: str
    how: Literal["shown", "set", "drawn", "unseen"]  # A bare expression is unseen unless it ends its cell.
    expression: ast.expr  # Unless the result is set or drawn, this is a part of `statement`.
    statement: ast.stmt
    attribute: str = ""  # The result is this attribute of the expression's value, as `dtypes` is for `table.info()`.
    is_looked_at: bool = False  # Only a part or a rounding of it is shown, as with `table.head()`.

    @property
    def code(self) -> str:
        text = ast.unparse(self.expression)
        return ast.unparse(ast.Attribute(self.expression, self.attribute)) if self.attribute else text

    @property
    def label(self) -> str:
        """What the student calls it: the text that is printed just before it, or else its variable's name."""
        before = itertools.takewhile(lambda node: node is not self.expression, _in_reading_order(self.statement))
        texts = [node.value for node in before if isinstance(node, ast.Constant) and isinstance(node.value, str)]
        name = self.expression.id if isinstance(self.expression, ast.Name) else ""
        return texts[-1] if texts and self.how == "shown" else name


class Binding(NamedTuple):
    """Says that a question's answer is the result with this key or, if `entry` isn't -1, that entry of it."""

    question: str
    key: str
    entry: int = -1


def results_in(statements: Sequence[ast.stmt]) -> list[CellResult]:
    """Returns the results of a cell's statements, in the order in which they are produced."""
    found: dict[str, CellResult] = {}
    for statement in statements:
        for result in (*_values_in(statement, statement is statements[-1]), *_variables_in(statement)):
            found.pop(result.key, None)  # A variable counts as the cell leaves it.
            found[result.key] = result
    figures = [
        CellResult(key=f"figure{number}", how="drawn", expression=_parsed(f"{_PYPLOT}.gcf()"), statement=part[-1])
        for number, part in enumerate(_figure_parts(statements))
    ]
    return [*list(found.values())[-_MOST_RESULTS:], *figures]


def pair_of(first: CellResult, second: CellResult) -> CellResult:
    """Returns two results of one statement as one, which is a tuple. Its key is theirs, joined by "+"."""
    both = ast.Tuple([first.expression, second.expression], ast.Load())
    return CellResult(key=f"{first.key}+{second.key}", how=first.how, expression=both, statement=first.statement)


def keeps_its_result(statement: ast.stmt) -> bool:
    """Whether the statement may set or change a variable. A bare expression does so only if it works in place."""
    return not isinstance(statement, ast.Expr) or bool(_IN_PLACE.search(ast.unparse(statement)))


def _values_in(statement: ast.AST, is_last: bool) -> Iterator[CellResult]:
    """Yields what a statement shows or prints, also inside loops and other blocks, but not inside functions."""
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments)) if name in _SHOWING:
            parts, is_shown = [part for argument in arguments for part in _filled_in(argument)], True
        case ast.Expr(ast.Call(ast.Attribute(figure, "show"))):
            parts, is_shown = [figure], True
        case ast.Expr(ast.Call(ast.Attribute(_, "info")) as call):
            parts, is_shown = [call], True
        case ast.Expr(value):
            parts, is_shown = list(_filled_in(value)), is_last
        case _:
            blocks = (part for part in ast.iter_child_nodes(statement) if not isinstance(part, ast.expr))
            yield from (result for part in blocks for result in _values_in(part, False) if result.how == "shown")
            return
    assert isinstance(statement, ast.Expr)
    for number, (expression, attribute, is_looked_at) in enumerate(each for part in parts for each in _views_of(part)):
        yield CellResult(
            key=f"{statement.lineno}:{statement.col_offset}:{number}",
            how="shown" if is_shown else "unseen",
            expression=expression,
            statement=statement,
            attribute=attribute,
            is_looked_at=is_looked_at,
        )


def _filled_in(node: ast.expr) -> Iterator[ast.expr]:
    """Yields the values that are filled into a sentence, or the expression itself if it is no sentence."""
    match node:
        case ast.Constant(str()) | ast.Starred():
            return
        case ast.JoinedStr(parts):
            values = [part.value for part in parts if isinstance(part, ast.FormattedValue)]
        case ast.Call(ast.Attribute(ast.Constant(str()), "format"), arguments, keywords):
            values = [*arguments, *(keyword.value for keyword in keywords)]
        case ast.BinOp(ast.Constant(str()), ast.Mod(), filling):
            values = filling.elts if isinstance(filling, ast.Tuple) else [filling]
        case ast.BinOp(left, ast.Add(), right) if any(_is_text(side) for side in (left, right)):
            values = [left, right]
        case ast.Call(
            ast.Attribute(ast.Constant(str()), "join"), [ast.Name() | ast.Attribute() | ast.Subscript() as value]
        ):
            values = [value]
        case ast.Call(ast.Name(name), [value, *_]) if name in _WRAPPERS:
            values = [value]
        case _:
            yield node
            return
    yield from (part for value in values for part in _filled_in(value))


def _is_text(node: ast.expr) -> bool:
    """Whether the expression is plainly a string, so that a `+` beside it joins texts and adds no numbers."""
    match node:
        case ast.Constant(str()) | ast.JoinedStr() | ast.Call(ast.Name("str")):
            return True
        case ast.BinOp(left, ast.Add(), right):
            return _is_text(left) or _is_text(right)
    return False


def _views_of(node: ast.expr, is_looked_at: bool = False) -> Iterator[tuple[ast.expr, str, bool]]:
    """Yields a shown expression, and before it the values that it merely gives a look at."""
    match node:
        case ast.Call(ast.Attribute(table, "info")):
            yield from ((table, attribute, True) for attribute in ("", "dtypes"))
            return
        case ast.Call(ast.Name("round") | ast.Attribute(ast.Name("np"), "round"), [whole, *_]):
            yield from _views_of(whole, True)
        case ast.Subscript(
            (ast.Name() as whole) | ast.Attribute(ast.Name() as whole, "iloc"), ast.Slice(None, ast.Constant(), None)
        ):
            yield whole, "", True  # As in `predicted[:5]`.
        case ast.Call(ast.Attribute(whole, method)) if method in _LOOKS:
            yield from _views_of(whole, True)
            if method.startswith(("to_", "summary")):
                return
    yield node, "", is_looked_at


def _variables_in(statement: ast.stmt) -> Iterator[CellResult]:
    """Yields the variables that a statement sets or changes, without those that only count a loop."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return
    effects = Effects.of([statement])
    loops = (node for node in ast.walk(statement) if isinstance(node, ast.For))
    counters = {name for loop in loops for name in assigned_names(loop.target)}
    names = effects.sets | (effects.changes if keeps_its_result(statement) else set())
    for name in sorted(names - counters - {FIGURE, "np", "pd", "plt"}):
        yield CellResult(key=name, how="set", expression=ast.Name(name, ast.Load()), statement=statement)


def _figure_parts(statements: Sequence[ast.stmt]) -> list[list[ast.stmt]]:
    """Splits a cell at each `plt.show()`, since the statements between two of those draw one figure."""
    parts: list[list[ast.stmt]] = [[]]
    for statement in statements:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(owner, "show"))) if re.search("plt|pyplot", ast.unparse(owner)):
                parts.append([])
            case _:
                parts[-1].append(statement)
    return list(filter(None, parts))


def watched(source: str, questions: Sequence[str]) -> str:
    """Returns a cell's text with a note that its results are to be reported, for these questions."""
    return f"{_without_notes(source)}\n# (The grader watches this cell for: {' '.join(questions)})"


def watched_for(source: str) -> list[str]:
    """Returns the questions for which the cell is watched."""
    return found[1].split() if (found := _WATCHED.search(source)) else []


def bound(source: str, bindings: Sequence[Binding]) -> str:
    """Returns a cell's text with a note of each answer that is taken from it."""
    notes = (f"\n# (The grader takes {question} from {key} {entry})" for question, key, entry in bindings)
    return _without_notes(source) + "".join(notes)


def bindings_in(source: str) -> list[Binding]:
    return [Binding(question, key, int(entry)) for question, key, entry in _BOUND.findall(source)]


def _without_notes(source: str) -> str:
    return _BOUND.sub("", _WATCHED.sub("", source))


def with_answers_named(source: str) -> list[ast.stmt]:
    """Returns a cell's statements, with one more that names and checks each answer that is bound to the cell."""
    statements, bindings = statements_in(source), bindings_in(source)
    if not bindings:
        return statements
    results, module = {result.key: result for result in results_in(statements)}, ast.Module(list(statements), [])
    pairs = (keys for each in bindings if len(keys := each.key.split("+")) == 2 and results.keys() >= set(keys))
    results |= {"+".join(keys): pair_of(*map(results.__getitem__, keys)) for keys in pairs}
    for binding in (each for each in bindings if each.key in results):
        result = results[binding.key]
        block = next(block for block in _blocks_in(module) if result.statement in block)
        at, naming = block.index(result.statement), _naming(binding, result)
        if result.how == "drawn":  # A cell starts with no figure open, and so must a rerun of its statements.
            first = next(part[0] for part in _figure_parts(statements) if part[-1] is result.statement)
            block[at + 1 : at + 1] = naming
            block.insert(block.index(first), _placed(f"{_PYPLOT}.close('all')", first))
        elif result.how == "set":
            block[at + 1 : at + 1] = naming
        else:
            block[at:at] = naming
    shown = [results[each.key].statement for each in bindings if each.key in results and ":" in each.key]
    for block in _blocks_in(module):  # Nobody sees a rerun's output, and an expression must not be worked out twice.
        block[:] = [statement for statement in block if statement not in shown]
    return module.body


def _naming(binding: Binding, result: CellResult) -> list[ast.stmt]:
    """Returns the statements that set and check the question's variable. They get the result's line numbers."""
    value: Any = copy.deepcopy(result.expression)
    if result.attribute:
        value = ast.Attribute(value, result.attribute, ast.Load())
    if binding.entry >= 0:
        value = ast.Subscript(
            ast.List([ast.Starred(value, ast.Load())], ast.Load()), ast.Constant(binding.entry), ast.Load()
        )
    if result.how == "drawn":
        value = _placed(result.code, result.statement).value
    assignment = ast.copy_location(ast.Assign([ast.Name(binding.question, ast.Store())], value), result.statement)
    check = _placed(f"__grader_reporter__.check({binding.question!r})", result.statement)
    return [ast.fix_missing_locations(assignment), check]


def _placed(text: str, beside: ast.stmt) -> Any:
    """Returns a statement of the grader's own, with the lines of one of the student's."""
    (statement,) = ast.parse(text).body
    for node in ast.walk(statement):
        ast.copy_location(node, beside)
    return statement


def _blocks_in(tree: ast.AST) -> Iterator[list[Any]]:
    fields = (value for node in list(ast.walk(tree)) for _, value in ast.iter_fields(node))
    return (value for value in fields if isinstance(value, list) and value and isinstance(value[0], ast.stmt))


def _in_reading_order(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        yield from _in_reading_order(child)


def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body
