"""A notebook as a list of top-level statements, and which of them a variable's value comes from.

Grading uses this to find the code behind an answer, and to choose what to run again after it has edited a line.
Statements are known by their index in the list. A "place" is a point between two statements, and is given as the
index of the one that comes next.
"""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from grader.common.base import Cell
from grader.common.machine_errors import is_machine_error
from grader.common.run_protocol import CellStep, Failure, Run
from grader.notebooks.cell_results import with_answers_named
from grader.notebooks.check_calls import checked_questions
from grader.notebooks.dataflow.effects import FIGURE, Effects

_MAKES_A_FIGURE = re.compile(r"\b(subplots|figure|gca|gcf|add_subplot)\(")
_STARTS_A_FIGURE = re.compile(r"([\w, ()]+ = )?plt\.(subplots\(|figure\((\)|figsize))")
_KEEPS_A_PLOT = re.compile(r"\w+ = (sns\.\w+\(|(?!plt\.|ax).*\.(plot(\.\w+)?|hist|boxplot)\()")  # It returns new axes.
_LOOKS_LIKE_SETTING = re.compile(r"(?m)^[ \t]*(?:(?:def|class) +(\w+)|(\w[\w, ]*)=(?!=))")
_RUNS_A_FILE = re.compile(r"\s*(%|get_ipython.*?')(run|load|store)\b")
_TIME_MAGIC = re.compile(r"(?m)^([ \t]*(?:\w+ *= *)?)%time +")  # The statement after it runs as any other.
_CELL_MAGIC = re.compile(r"\s*%%(?!time\b)")
_IMPORTS_A_LIBRARY = re.compile(r"(import|from) (numpy|pandas|scipy|statsmodels|sklearn)\b(?!.*random)")
_CHANGES_A_LIBRARY = re.compile(r"random|seed|\.rvs\(|\.set|option|config|^\w+(\.\w+)+ = ")
_ANY_NAME = "*"  # Among the names that a statement sets, as for `from math import *`.
_LONGEST_CELL = 50_000  # characters. A larger cell is pasted data.


@dataclass(frozen=True, eq=False)
class Statement:
    """One top-level statement of a notebook."""

    cell: int  # The index of its cell.
    tree: ast.Module
    text: str  # As `ast.unparse` writes it, so without comments and with standard spacing.
    effects: Effects
    is_unsure: bool = False  # It failed or was never reached, so the names that it sets may be missing.
    skipped: Failure | None = None  # The error for which grading skipped it, though it may work for the student.

    @classmethod
    def of(cls, cell: int, tree: ast.Module) -> "Statement":
        """Makes a statement from its syntax tree."""
        return cls(cell, tree, ast.unparse(tree), Effects.of(tree.body))

    @property
    def is_import(self) -> bool:
        """Whether this is an import, or a `try` that starts with one."""
        node = self.tree.body[0]
        return isinstance(node.body[0] if isinstance(node, ast.Try) else node, ast.Import | ast.ImportFrom)

    @property
    def is_blank(self) -> bool:
        """Whether it is a stub's placeholder: `total = ...`, or a function that does nothing yet."""
        match self.tree.body[0]:
            case ast.Assign(value=ast.Constant(value)):
                return value is ...
            case ast.FunctionDef(body=body):
                return all(isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) for node in body)
        return False

    @property
    def lines(self) -> range:
        """The numbers of the lines that the statement takes up in its cell, counted from 1."""
        return range(self.tree.body[0].lineno, (self.tree.body[-1].end_lineno or 0) + 1)


class Flow:
    """Tells how values flow through a notebook's statements, when those run from top to bottom."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.statements = statements
        # By statement. Unlike its own `Effects`, these include what the functions that it calls read and change.
        self.reads: list[set[str]] = []
        self.changes: list[set[str]] = []
        self.made_anew: list[set[str]] = []  # What it sets, and the current figure if it starts a new one.
        self.touches: dict[str, list[int]] = defaultdict(list)  # By name, the statements that set or change it.
        self.functions: dict[str, Effects] = {}  # For each function of the notebook, what calling it does.

        figure_names: set[str] = set()  # Such as `fig` and `ax`. They are parts of one thing, and change together.
        libraries: set[str] = set()  # `np.sort(x)` and `np.polyfit(x, y, 1)` only look as if they changed `np`.
        for index, statement in enumerate(statements):
            effects = statement.effects
            libraries = (
                libraries | effects.sets if _IMPORTS_A_LIBRARY.match(statement.text) else libraries - effects.sets
            )
            if (effects.when_called or libraries & effects.changes) and not _CHANGES_A_LIBRARY.search(statement.text):
                effects = effects.without_changes_to(libraries)
            self.functions |= effects.when_called
            calls = self._effects_of_calling(effects.reads)
            changes = effects.changes.union(self._changed_arguments(effects), *(call.changes for call in calls))
            makes_a_figure = _MAKES_A_FIGURE.search(statement.text) or _KEEPS_A_PLOT.match(statement.text)
            if makes_a_figure and not effects.when_called:
                is_same_figure = "gc" in statement.text or effects.reads & figure_names  # As with `plt.gca()`.
                figure_names = {FIGURE, *effects.sets, *(figure_names if is_same_figure else ())}
                changes.add(FIGURE)
            elif changes & figure_names:
                changes |= figure_names
            self.made_anew.append(effects.sets | ({FIGURE} if _STARTS_A_FIGURE.match(statement.text) else set()))
            self.reads.append(effects.reads.union(changes - self.made_anew[-1], *(call.reads for call in calls)))
            self.changes.append(changes)
            for name in effects.sets | changes:
                self.touches[name].append(index)

    @classmethod
    def of(cls, cells: Sequence[Cell], run: Run | None = None) -> "Flow":
        """Returns the flow of a notebook. Given a run of its cells, also marks the statements that failed there."""
        run = run or Run()
        statements: list[Statement] = []
        for index, cell in enumerate(cells):
            is_analysed = cell.kind == "code" and len(cell.source) < _LONGEST_CELL
            in_cell: Sequence[Statement] = _statements_of_cell(index, cell.source) if is_analysed else ()
            if index in run.skipped:
                in_cell = _with_skipped_marked(in_cell, index, cell.source, run.skipped[index])
            failure = run.failures.get(CellStep(index))
            if failure and not failure.only_here:
                in_cell = [_after_cell_failed(statement, failure.line) for statement in in_cell]
            statements += in_cell
        return cls(statements)

    @cached_property
    def checks(self) -> dict[str, list[int]]:
        """For each question, the statements that call `check` on it."""
        checks = defaultdict(list)
        for index, statement in enumerate(self.statements):
            for question in checked_questions(statement.text, in_comments_too=True):  # Here a # is in a string.
                checks[question].append(index)
        return checks

    @cached_property
    def imports(self) -> dict[str, str]:
        """For each name that the notebook imports, its full path: "numpy" for `np`."""
        paths: dict[str, str] = {}
        for node in (node for statement in self.statements for node in ast.walk(statement.tree)):
            if isinstance(node, ast.ImportFrom):
                paths |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    paths[alias.asname or top] = alias.name if alias.asname else top
        return paths

    def place_of(self, cell: int) -> int:
        """Returns the place just before this cell."""
        later = (index for index, statement in enumerate(self.statements) if statement.cell >= cell)
        return next(later, len(self.statements))

    def read_at(self, name: str) -> int:
        """Returns the place where grading reads an answer: its last check or, if it isn't set by then, the end."""
        if checks := self.checks[name]:
            setter = self.last_touch(name, checks[-1])
            if setter is not None and not self.statements[setter].is_blank:
                return checks[-1]
        return len(self.statements)

    def last_touch(self, name: str, place: int) -> int | None:
        """Returns the last statement before `place` that sets or changes the variable."""
        return next(self.statements_making(name, place), None)

    def behind(self, names: Iterable[str], place: int) -> list[int]:
        """Return, in order, all the statements on which the values of `names` at `place` depend."""
        wanted = self.needs(names)
        sources = []
        for index in reversed(range(place)):
            sets = self.made_anew[index]
            if wanted & sets or wanted & self.changes[index] or self._may_affect_everything(index):
                sources.append(index)
                wanted = (wanted - sets) | self.reads[index]
        return sources[::-1]

    def after(self, changed: Iterable[int], among: Sequence[int]) -> list[int]:
        """Returns the statements of `among` that are in `changed`, or that depend on one of those."""
        changed = set(changed)
        affected, affected_names = [], set[str]()
        for index in among:
            if index in changed or affected_names & self.reads[index]:
                affected.append(index)
                affected_names |= self.statements[index].effects.sets | self.changes[index]
        return affected

    def again(self, changed: Iterable[int], names: Iterable[str], place: int) -> list[int]:
        """Returns the statements to run again, once the notebook has ended, after the `changed` ones were edited.

        Running them gives `names` the values that they would have had at `place`. Besides what depends on an edit or
        on a failed statement, that takes whatever restores a variable that has been overwritten since it was read.
        """
        sources = self.behind(names, place)
        failed = [index for index in sources if self.statements[index].is_unsure]
        to_run = set(self.after({*changed, *failed}, sources))
        needed = self.needs(names)
        while True:
            count = len(to_run)
            for reader in (*to_run, place):
                for name in needed if reader == place else self.reads[reader]:
                    touches = self.touches.get(name)
                    if touches and (touches[-1] >= reader or not to_run.isdisjoint(touches)):
                        to_run.update(self.statements_making(name, reader))
            if len(to_run) == count:
                return sorted(to_run)

    def needs(self, names: Iterable[str]) -> set[str]:
        """Returns `names`, together with all that those of them which are functions read when they are called."""
        return set(names).union(*(call.reads for call in self._effects_of_calling(names)))

    def reading_too(self, more: Mapping[int, Iterable[str]]) -> "Flow":
        """Returns a copy in which some statements also read further names. `more` has those names by statement."""
        flow = copy.copy(self)
        flow.reads = list(self.reads)
        for index in more.keys() & range(len(self.reads)):
            flow.reads[index] = self.reads[index] | self.needs(more[index])
        return flow

    def without_gates(self) -> "Flow":
        """Returns a copy in which a failed line matters only to what uses its result, not to the rest of its cell."""
        flow = copy.copy(self)
        pairs = zip(self.reads, self.statements, strict=True)
        flow.reads = [reads - {gate_of(statement.cell)} for reads, statement in pairs]
        return flow

    def statements_making(self, name: str, place: int) -> Iterator[int]:
        """Yield, backwards from `place`, the statements that change the variable, and last the one that makes it."""
        for index in reversed(self.touches.get(name, ())):
            if index < place:
                yield index
                if name in self.made_anew[index]:
                    return

    def _effects_of_calling(self, names: Iterable[str]) -> list[Effects]:
        """Returns the effects of the notebook's functions among `names`, and of the functions that those use."""
        reached: dict[str, Effects] = {}
        waiting = list(names)
        while waiting:
            name = waiting.pop()
            if name in self.functions and name not in reached:
                reached[name] = self.functions[name]
                waiting += reached[name].reads
        return list(reached.values())

    def _changed_arguments(self, effects: Effects) -> set[str]:
        """Returns the variables that a statement passes to a function of the notebook that changes its arguments."""
        return {
            argument
            for function, argument in effects.passed_to
            if function in self.functions and self.functions[function].changes_arguments
        }

    def _may_affect_everything(self, index: int) -> bool:
        """Whether any later statement may depend on this one, as on `from x import *` or `os.chdir(...)`."""
        return _ANY_NAME in self.statements[index].effects.sets or not self.changes[index].isdisjoint(("os", "sys"))


def any_has(pattern: re.Pattern[str], statements: Iterable[Statement]) -> bool:
    """Whether the pattern is found in the text of any of the statements."""
    return any(pattern.search(statement.text) for statement in statements)


def gate_of(cell: int) -> str:
    """Returns a made-up variable, the cell's "gate", which stands for "the failed line of this cell got through".

    The failed line sets it and the lines below read it, so they depend on that line even if they use none of its names.
    """
    return f"<cell {cell}>"


@lru_cache(256)  # The notebooks of a class share the lesson's cells.
def _statements_of_cell(index: int, source: str) -> tuple[Statement, ...]:
    try:
        nodes = with_answers_named(_TIME_MAGIC.sub(r"\1", source))
        return tuple(Statement.of(index, ast.Module([node], [])) for node in nodes)
    except (RecursionError, ValueError):
        return ()


def _after_cell_failed(statement: Statement, failed_line: int) -> Statement:
    """Marks a statement as unsure if its cell stopped at it or above it, and ties it to the cell's gate."""
    gate, effects = {gate_of(statement.cell)}, statement.effects
    if failed_line in statement.lines:
        return replace(statement, effects=replace(effects, sets=effects.sets | gate), is_unsure=True)
    if failed_line < statement.lines.start:
        return replace(statement, effects=replace(effects, reads=effects.reads | gate), is_unsure=True)
    return statement


def _with_skipped_marked(
    statements: Sequence[Statement], cell: int, source: str, failures: Sequence[Failure]
) -> list[Statement]:
    """Returns a cell's statements, with those marked that grading skipped because of one of `failures`."""
    if not statements or _CELL_MAGIC.match(source):  # The cell failed as a whole.
        return [_as_skipped(Statement.of(cell, ast.parse("pass")), failures[0], source)]
    marked = []
    for statement in statements:
        failure = next((failure for failure in failures if failure.line in statement.lines), None)
        marked.append(_as_skipped(statement, failure, failure.code) if failure else statement)
    return marked


def _as_skipped(statement: Statement, failure: Failure, code: str) -> Statement:
    """Marks a statement as skipped. It keeps its effects, so that what depends on it can still be told.

    `code` is its text as written. That may be a magic, so the names that it sets are also searched for as text.
    """
    names = {name for groups in _LOOKS_LIKE_SETTING.findall(code) for name in re.findall(r"\w+", " ".join(groups))}
    if _RUNS_A_FILE.match(code):
        names.add(_ANY_NAME)
    effects = replace(statement.effects, sets=statement.effects.sets | names)
    if is_machine_error(f"{failure.error}: {failure.message}"):  # It can never work here, so a rerun does nothing.
        return replace(statement, text="pass", effects=effects, skipped=failure)
    return replace(statement, effects=effects, is_unsure=True, skipped=failure)  # It may have lacked only an answer.
