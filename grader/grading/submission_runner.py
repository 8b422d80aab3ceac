"""One notebook's runs with its tests: judged outside its kernel, and the peers' way, inside it."""

import ast
import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.exercise_tests import Case, CaseId, Given, Plan, Trial
from grader.common.experiments import ExperimentSeries
from grader.common.paths import overlaps
from grader.common.plain_values import Seq, SerializedValue
from grader.common.run_protocol import CellStep, CollectStep, Failure, Run, Step, Watch
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from grader.marking.keys import Bundle
from grader.notebooks.alignment import place
from grader.notebooks.check_calls import checked_questions
from grader.notebooks.dataflow.names import scope_of_cell
from grader.notebooks.parsing import statements_in
from grader.questions.kinds.tested import SuiteEntry, SuiteQuestion


def files_for(bundle: Bundle, draw: int, own: Mapping[str, bytes]) -> Files:
    """For a run whose tests go to the judge."""
    return Files(bundle.data | bundle.draws[draw].files, own, bundle.private_data, bundle.lesson)


class SubmissionRunner:
    def __init__(self, runner: Runner, bundle: Bundle, cells: Sequence[Cell], own: Mapping[str, bytes]) -> None:
        self.runner = runner
        self.bundle = bundle
        self.placement = place(bundle.key.layout, cells)
        if bundle.key.is_imported:  # As raw text, a skipped cell isn't run, and a person can still mark it.
            to_run = [replace(each, kind="raw") if each.is_skipped else each for each in self.placement.cells]
            self.placement = dataclasses.replace(self.placement, cells=to_run)
        self.cells = self.placement.cells
        taken = {*bundle.data, *(() if bundle.key.is_imported else (f"data/{each}" for each in ("", *bundle.data)))}
        self.own = {name: content for name, content in own.items() if not overlaps(name, taken)}
        self.tests: dict[CaseId, SuiteEntry] = {
            (question.id, at): test
            for question in bundle.key.questions
            if isinstance(question, SuiteQuestion)
            for at, test in enumerate(question.tests)
        }

    def first_run(self, watches: tuple[Watch, ...], quiet: bool = False) -> Run:
        """No hidden test enters this kernel, so its outputs may be shown."""
        return self._as_shown(watches, self.bundle.inputs if watches else {}, quiet)

    def of_the_stub(self) -> Run:
        """Functions are read, and not called."""
        named = [each for each in self.bundle.key.questions if each.HAS_VARIABLE]
        watches = tuple(replace(each.watch(), givens=(), blank="") for each in named)
        return self._as_shown(
            watches, {each.id: Seq(()) for each in named if each.IS_CALLED}, self.bundle.key.is_imported
        )

    def _as_shown(self, watches: tuple[Watch, ...], inputs: Mapping[str, SerializedValue], quiet: bool) -> Run:
        bundle = self.bundle
        spec = replace(bundle.key.spec(), watches=watches, overrides=bundle.shown.overrides, quiet=quiet)
        return self.runner.run(self.cells, files_for(bundle, 0, self.own), spec, inputs, trials=self._trials(0))

    def with_experiments(self, first: Run, draw: int, series: Sequence[ExperimentSeries]) -> Run:
        """Right answers enter this kernel, so nothing but the experiments' results may leave here."""
        drawn = self.bundle.draws[draw]
        watches = tuple(replace(each.watch, givens=()) for each in series if each.watch)
        spec = replace(self.bundle.key.spec(), watches=watches, overrides=drawn.overrides, other_data=draw > 0)
        files = files_for(self.bundle, draw, self.own)
        endless = {
            step: each for step, each in first.failures.items() if each.stop != "error" and step != CollectStep()
        }
        trials = self._trials(draw) if any(each.tests for each in series) else ()
        run = self.runner.run(self.cells, files, replace(spec, quiet=True), {}, endless, trials, series)
        return Run(tried=run.tried)

    def _trials(self, draw: int) -> list[Trial]:
        trials = list(self.readings())
        for where, test in self.tests.items():
            if test.plan:
                plan = test.plan.on_other_data() if self.bundle.draws[draw].overrides else test.plan
                mentioned = (
                    () if test.case.is_apart else tuple(sorted(self._words & scope_of_cell(test.case.source).sets))
                )
                trials.append(Trial(where, test.case, plan, mentioned, self.placement.stops[where[0]]))
            elif public := test.public_case:
                trials.append(Trial(where, public, before=self.placement.stops[where[0]]))
        return [*self._copying_trials(trials), *trials]

    def _copying_trials(self, tests: Sequence[Trial]) -> Iterator[Trial]:
        """Has the judge fetch each given that it can't make itself, just below the cell that gives it."""
        givens: dict[int, set[Given]] = defaultdict(set)
        for test, plan in ((each, each.plan) for each in tests if each.plan):
            for given in (each for each in plan.givens if not each.recipe or plan.allowed is None):
                giving = (at for at in range(test.before) if given.last_statement in _statements_in(self.cells[at]))
                if (cell := max(giving, default=None)) is not None:
                    givens[cell + 1].add(Given(given.name, given.last_statement))
        for before, found in givens.items():
            names = tuple(sorted({each.name for each in found}))
            plan = Plan(reads=names, allowed=(), givens=tuple(found))
            yield Trial(("", before), Case(""), plan, before=before, only_copies=True)

    def in_kernel(self, first: Run) -> Run:
        """As nbgrader and Otter would run it. Nothing but the tests' verdicts may leave here."""
        trials = [
            Trial(where, each.case, before=self.placement.last_stops[where[0]]) for where, each in self.tests.items()
        ]
        own = {name: each for name, each in self.own.items() if not overlaps(name, self.bundle.private_data)}
        files = Files(
            self.bundle.data | self.bundle.shown.files | self.bundle.private_data, own, lesson=self.bundle.lesson
        )
        spec = replace(self.bundle.key.spec(), overrides=self.bundle.shown.overrides, quiet=True)
        left_out: dict[Step, Failure] = {
            step: failure for step, failure in first.left_out.items() if isinstance(step, CellStep)
        }
        return self.runner.run(self.cells, files, spec, left_out=left_out, trials=trials)

    def readings(self) -> Iterator[Trial]:
        """A peer's release has no `check` cell for a question that was added with `ask`."""
        for question in self.bundle.key.questions if self.bundle.key.is_imported else ():
            if question.HAS_VARIABLE and not any(
                question.id in checked_questions(each.source, in_comments_too=True) for each in self.cells
            ):
                case = Case(f"__grader_probe__.record({question.id!r})")
                yield Trial((question.id, 1), case, before=self.placement.stops[question.id])

    def doubted(self, first: Run) -> frozenset[CaseId]:
        """The failed tests that may pass the peers' way, for a reason that the judge can't see."""
        stops, last = self.placement.stops, self.placement.last_stops
        return frozenset(
            where
            for where, test in self.tests.items()
            if (where not in first.cases or first.cases[where].share < 1)
            and (
                any(each.kind == "code" and each.source for each in self.cells[stops[where[0]] : last[where[0]] - 1])
                or (test.plan and not test.case.is_apart and _withheld(test) & self._read_by_functions)
            )
        )

    @cached_property
    def _words(self) -> set[str]:
        return {word for each in self.cells if each.kind == "code" for word in re.findall(r"\w+", each.source)}

    @cached_property
    def _read_by_functions(self) -> set[str]:
        defining = (each.source for each in self.cells if each.kind == "code" and re.search("def |lambda", each.source))
        return {name for source in defining for name in scope_of_cell(source).reads_when_called}


@lru_cache(1024)
def _statements_in(cell: Cell) -> frozenset[str]:
    with suppress(RecursionError):
        return frozenset(map(ast.unparse, statements_in(cell.source) if cell.kind == "code" else ()))
    return frozenset()


def _withheld(test: SuiteEntry) -> frozenset[str]:
    return (
        scope_of_cell(test.case.source).sets - set(test.plan.sends if test.plan else ())
        if test.case.hidden
        else frozenset()
    )
