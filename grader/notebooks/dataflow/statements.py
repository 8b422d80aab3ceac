"""A notebook as its statements, and which of them an answer comes from."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from grader.common.base import Cell
from grader.common.machine_errors import is_machine_error
from grader.common.run_protocol import CellStep, Failure, Run
from grader.notebooks.dataflow.effects import FIGURE, Effects
from grader.notebooks.parsing import statements_in

_MAKES_A_FIGURE = re.compile(r"\b(subplots|figure|gca|gcf|add_subplot)\(")
_SETS = re.compile(r"(?m)^[ \t]*(?:(?:def|class) +(\w+)|(\w[\w, ]*)=(?!=))")  # For code that Python can't parse.
_RUNS_A_FILE = re.compile(r"\s*(%|get_ipython.*?')(run|load|store)\b")
_TIMED = re.compile(r"(?m)^([ \t]*(?:\w+ *= *)?)%time +")  # The statement after it runs as any other.
_LONGEST = 50_000  # characters. A larger cell is pasted data.


@dataclass(frozen=True, eq=False)
class Statement:
    cell: int
    tree: ast.Module
    text: str
    effects: Effects
    is_unsure: bool = False  # It failed, or didn't run.
    skipped: Failure | None = None  # How it fails only on the grading machine.

    @classmethod
    def of(cls, cell: int, tree: ast.Module) -> "Statement":
        return cls(cell, tree, ast.unparse(tree), Effects.of(tree.body))

    @property
    def is_import(self) -> bool:
        """Perhaps in a `try`."""
        node = self.tree.body[0]
        return isinstance(node.body[0] if isinstance(node, ast.Try) else node, ast.Import | ast.ImportFrom)

    @property
    def lines(self) -> range:
        return range(self.tree.body[0].lineno, (self.tree.body[-1].end_lineno or 0) + 1)


class Flow:
    """A place is the index of the statement that comes next."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.statements = statements
        self.reads: list[set[str]] = []  # With what the functions that each calls read and change.
        self.changes: list[set[str]] = []
        self.touches: dict[str, list[int]] = defaultdict(list)  # The statements that set or change each name.
        self.functions: dict[str, Effects] = {}
        figure: set[str] = set()
        for each in statements:
            effects = each.effects
            self.functions |= effects.when_called
            called = self._called(effects.reads)
            changes = effects.changes.union(*(one.changes for one in called))
            changes |= {name for function, name in effects.passes if self._changes_arguments(function)}
            if _MAKES_A_FIGURE.search(each.text) and not effects.when_called:  # Its names are parts of one thing.
                figure = {FIGURE, *effects.sets, *(figure if "gc" in each.text or effects.reads & figure else ())}
                changes |= {FIGURE}
            elif changes & figure:
                changes |= figure
            self.reads.append(effects.reads.union(changes - effects.sets, *(one.reads for one in called)))
            self.changes.append(changes)
            for name in effects.sets | changes:
                self.touches[name].append(len(self.changes) - 1)

    @classmethod
    def of(cls, cells: Sequence[Cell], run: Run | None = None) -> "Flow":
        """With a run of these cells, it also knows which statements failed or were skipped."""
        statements: list[Statement] = []
        run = run or Run()
        for index, cell in enumerate(cells):
            found = _statements(index, cell.source) if cell.kind == "code" and len(cell.source) < _LONGEST else ()
            if index in run.skipped:
                found = _with_skipped(found, index, cell.source, run.skipped[index])
            failure = run.failures.get(CellStep(index))
            statements += _stopped(found, failure.line) if failure and not failure.only_here else found
        return cls(statements)

    @cached_property
    def checks(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for at, each in enumerate(self.statements):
            for name in re.findall(r"\bcheck\('([^']+)'\)", each.text):
                found[name].append(at)
        return found

    def place_of(self, cell: int) -> int:
        return next((at for at, each in enumerate(self.statements) if each.cell >= cell), len(self.statements))

    def read_at(self, name: str) -> int:
        """Where an answer is read: at its last check or, if it isn't there by then, at the end."""
        checks = self.checks[name]
        before = self.last_touch(name, checks[-1]) if checks else None
        is_set = before is not None and self.statements[before].text != f"{name} = ..."
        return checks[-1] if is_set else len(self.statements)

    def last_touch(self, name: str, place: int) -> int | None:
        return next(self._makers(name, place), None)

    def behind(self, names: Iterable[str], place: int) -> list[int]:
        """The statements that these names' values come from."""
        wanted, found = self.needs(names), []
        for at in reversed(range(place)):
            sets = self.statements[at].effects.sets
            if not (wanted.isdisjoint(sets) and wanted.isdisjoint(self.changes[at])) or self._is_set_up(at):
                found.append(at)
                wanted = wanted - sets | self.reads[at]
        return found[::-1]

    def after(self, changed: Iterable[int], among: Sequence[int]) -> list[int]:
        """Those that the changed ones lead to, and they themselves."""
        found, names, changed = [], set[str](), set(changed)
        for at in among:
            if at in changed or not names.isdisjoint(self.reads[at]):
                found.append(at)
                names |= self.statements[at].effects.sets | self.changes[at]
        return found

    def again(self, changed: Iterable[int], names: Iterable[str], place: int) -> list[int]:
        """What to run once the notebook has ended, so that the names are as the changes would have left them here."""
        among = self.behind(names, place)
        chosen = set(self.after({*changed, *(at for at in among if self.statements[at].is_unsure)}, among))
        reads = {at: self.reads[at] for at in among} | {place: self.needs(names)}
        size = -1
        while size < (size := len(chosen)):
            for at, name in [(each, name) for each in (*chosen, place) for name in reads[each]]:
                touches = self.touches.get(name)
                if touches and (touches[-1] >= at or not chosen.isdisjoint(touches)):  # It has changed since.
                    chosen.update(self._makers(name, at))
        return sorted(chosen)

    def needs(self, names: Iterable[str]) -> set[str]:
        """With what they read, if they are functions."""
        return set(names).union(*(each.reads for each in self._called(names)))

    def reading_too(self, more: Mapping[int, Iterable[str]]) -> "Flow":
        flow = copy.copy(self)
        flow.reads = [each | self.needs(more[at]) if at in more else each for at, each in enumerate(self.reads)]
        return flow

    def without_gates(self) -> "Flow":
        """A failed line then matters only to what uses its result."""
        flow = copy.copy(self)
        flow.reads = [each - {gate_of(one.cell)} for each, one in zip(self.reads, self.statements, strict=True)]
        return flow

    def _makers(self, name: str, place: int) -> Iterator[int]:
        for at in (each for each in reversed(self.touches.get(name, ())) if each < place):
            yield at
            if name in self.statements[at].effects.sets:
                return

    def _called(self, names: Iterable[str]) -> list[Effects]:
        reached, waiting = dict[str, Effects](), list(names)
        while waiting:
            if (name := waiting.pop()) in self.functions and name not in reached:
                reached[name] = self.functions[name]
                waiting += reached[name].reads
        return list(reached.values())

    def _changes_arguments(self, function: str) -> bool:
        return function in self.functions and self.functions[function].changes_arguments

    def _is_set_up(self, at: int) -> bool:
        """It may matter to any statement below."""
        return "*" in self.statements[at].effects.sets or not self.changes[at].isdisjoint(("os", "sys"))


@lru_cache(256)  # A class shares the lesson's cells.
def _statements(index: int, source: str) -> tuple[Statement, ...]:
    with suppress(RecursionError, ValueError):
        return tuple(Statement.of(index, ast.Module([node], [])) for node in statements_in(_TIMED.sub(r"\1", source)))
    return ()


def gate_of(cell: int) -> str:
    return f"<cell {cell}>"


def _with_skipped(
    statements: Sequence[Statement], index: int, source: str, skipped: Sequence[Failure]
) -> tuple[Statement, ...]:
    """A skipped statement keeps its effects, to tell what depends on it.

    One that can never work here does nothing when it is run again. Any other may have lacked only an earlier answer.
    """

    def as_skipped(statement: Statement, failure: Failure, text: str) -> Statement:
        names = {name for found in _SETS.findall(text) for name in re.findall(r"\w+", " ".join(found))}
        names |= {"*"} if _RUNS_A_FILE.match(text) else set()
        effects = replace(statement.effects, sets=statement.effects.sets | names)
        if is_machine_error(f"{failure.error}: {failure.message}"):
            return replace(statement, text="pass", effects=effects, skipped=failure)
        return replace(statement, effects=effects, is_unsure=True, skipped=failure)

    if not statements or re.match(r"\s*%%(?!time\b)", source):
        return (as_skipped(Statement.of(index, ast.parse("pass")), skipped[0], source),)  # The cell failed as a whole.
    failing = ((each, next((one for one in skipped if one.line in each.lines), None)) for each in statements)
    return tuple(as_skipped(each, failure, failure.code) if failure else each for each, failure in failing)


def _stopped(statements: Sequence[Statement], line: int) -> Iterator[Statement]:
    """What stands below the line that failed needs that line to run, as it would need a name."""
    for each in statements:
        gate, effects = {gate_of(each.cell)}, each.effects
        if line in each.lines:
            yield replace(each, effects=replace(effects, sets=effects.sets | gate), is_unsure=True)
        elif line < each.lines.start:
            yield replace(each, effects=replace(effects, reads=effects.reads | gate), is_unsure=True)
        else:
            yield each
