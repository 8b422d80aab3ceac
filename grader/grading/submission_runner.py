"""Makes the runs of one submitted notebook, with each of the exercise's tests at its place among the cells.

Tests normally run in the test kernel. `in_kernel` runs them inside the student's kernel, as nbgrader and Otter do.
"""

import ast
import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.exercise_tests import ExerciseTest, GivenData, PlannedTest, TestId, TestPlan
from grader.common.experiments import ExperimentSeries
from grader.common.paths import path_clashes
from grader.common.plain_values import Seq, SerializedValue
from grader.common.run_protocol import AnswerSpec, CellStep, CollectStep, Failure, Run, Step
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from grader.grading.unnamed.answers import name_answers, watched_cells
from grader.grading.unnamed.choice import Choice
from grader.marking.keys import Bundle
from grader.notebooks.alignment import place
from grader.notebooks.check_calls import checked_questions
from grader.notebooks.dataflow.names import scope_of_cell
from grader.notebooks.parsing import statements_in
from grader.questions.kinds.tested import SuiteEntry, SuiteQuestion


def files_for(bundle: Bundle, draw: int, student_files: Mapping[str, bytes]) -> Files:
    """Returns the files for a run under one draw. The private ones go only to the test kernel."""
    return Files(bundle.data | bundle.draws[draw].files, student_files, bundle.private_data, bundle.lesson)


class SubmissionRunner:
    """Runs one notebook in the several ways that grading may need."""

    def __init__(
        self, runner: Runner, bundle: Bundle, cells: Sequence[Cell], student_files: Mapping[str, bytes]
    ) -> None:
        self.runner = runner
        self.bundle = bundle
        self.placement = place(bundle.key.layout, cells)
        if bundle.key.is_imported:  # As raw text, a skipped cell isn't run, and a person can still mark it.
            to_run = [replace(cell, kind="raw") if cell.is_skipped else cell for cell in self.placement.cells]
            self.placement = dataclasses.replace(self.placement, cells=to_run)
        self.choices: Mapping[str, Choice] = {}  # For each unnamed answer. The first run makes them.
        taken = {*bundle.data, *(() if bundle.key.is_imported else (f"data/{each}" for each in ("", *bundle.data)))}
        self.student_files = {name: content for name, content in student_files.items() if not path_clashes(name, taken)}
        self.tests: dict[TestId, SuiteEntry] = {
            (question.id, at): test
            for question in bundle.key.questions
            if isinstance(question, SuiteQuestion)
            for at, test in enumerate(question.tests)
        }

    @property
    def cells(self) -> Sequence[Cell]:
        return self.placement.cells

    def first_run(self, answer_specs: tuple[AnswerSpec, ...], quiet: bool = False) -> Run:
        """Runs the notebook as it was handed in. No hidden test enters its kernel, so its outputs may be shown.

        This run also finds the unnamed answers, so that all later runs can read them by name.
        """
        questions = self.bundle.key.questions if answer_specs else ()
        cells = watched_cells(questions, self.placement)
        run = self._run_on_shown_data(cells, answer_specs, self.bundle.inputs if answer_specs else {}, quiet)
        named = name_answers(questions, self.placement, run)
        self.placement, self.choices = dataclasses.replace(self.placement, cells=named.cells), named.choices
        return named.run

    def run_as_stub(self) -> Run:
        """Runs the untouched stub, to learn which answers it already sets. Functions aren't called."""
        named = [question for question in self.bundle.key.questions if question.HAS_VARIABLE]
        answer_specs = tuple(replace(each.answer_spec(), givens=(), blank="") for each in named)
        return self._run_on_shown_data(
            self.cells,
            answer_specs,
            {each.id: Seq(()) for each in named if each.IS_CALLED},
            self.bundle.key.is_imported,
        )

    def _run_on_shown_data(
        self,
        cells: Sequence[Cell],
        answer_specs: tuple[AnswerSpec, ...],
        inputs: Mapping[str, SerializedValue],
        quiet: bool,
    ) -> Run:
        bundle = self.bundle
        spec = replace(bundle.key.spec(), answer_specs=answer_specs, overrides=bundle.shown.overrides, quiet=quiet)
        return self.runner.run(
            cells, files_for(bundle, 0, self.student_files), spec, inputs, tests=self._planned_tests(0)
        )

    def with_experiments(self, first: Run, draw: int, series: Sequence[ExperimentSeries]) -> Run:
        """Runs the notebook and then the experiments. Right answers enter this kernel, so only results leave it."""
        drawn = self.bundle.draws[draw]
        answer_specs = tuple(replace(each.answer_spec, givens=()) for each in series if each.answer_spec)
        spec = replace(
            self.bundle.key.spec(), answer_specs=answer_specs, overrides=drawn.overrides, other_data=draw > 0
        )
        files = files_for(self.bundle, draw, self.student_files)
        endless = {
            step: failure
            for step, failure in first.failures.items()
            if failure.stop != "error" and step != CollectStep()
        }
        tests = self._planned_tests(draw) if any(each.tests for each in series) else ()
        run = self.runner.run(self.cells, files, replace(spec, quiet=True), {}, endless, tests, series)
        return Run(experiments=run.experiments)

    def _planned_tests(self, draw: int) -> list[PlannedTest]:
        """Returns the tests of a run, each with its place. One without a plan runs only its public lines."""
        tests = list(self.recording_steps())
        for test_id, test in self.tests.items():
            if test.plan:
                plan = test.plan.on_other_data() if self.bundle.draws[draw].overrides else test.plan
                mentioned = (
                    () if test.case.is_apart else tuple(sorted(self._words & scope_of_cell(test.case.source).sets))
                )
                tests.append(PlannedTest(test_id, test.case, plan, mentioned, self.placement.stops[test_id[0]]))
            elif public := test.public_case:
                tests.append(PlannedTest(test_id, public, before=self.placement.stops[test_id[0]]))
        return [*self._copying_steps(tests), *tests]

    def _copying_steps(self, tests: Sequence[PlannedTest]) -> Iterator[PlannedTest]:
        """Yields steps that have the test kernel fetch each given that it can't make itself.

        Each is placed just below the cell that gives the data, before the student can change them.
        """
        givens: dict[int, set[GivenData]] = defaultdict(set)
        for test, plan in ((test, test.plan) for test in tests if test.plan):
            for given in (each for each in plan.givens if not each.recipe or plan.allowed is None):
                giving = (at for at in range(test.before) if given.last_statement in _statements_in(self.cells[at]))
                if (cell := max(giving, default=None)) is not None:
                    givens[cell + 1].add(GivenData(given.name, given.last_statement))
        for before, found in givens.items():
            names = tuple(sorted({given.name for given in found}))
            plan = TestPlan(reads=names, allowed=(), givens=tuple(found))
            yield PlannedTest(("", before), ExerciseTest(""), plan, before=before, only_copies=True)

    def in_kernel(self, first: Run) -> Run:
        """Runs the notebook with all tests inside its kernel.

        That exposes hidden tests, so only their verdicts are used.
        """
        tests = [
            PlannedTest(test_id, entry.case, before=self.placement.last_stops[test_id[0]])
            for test_id, entry in self.tests.items()
        ]
        student_files = {
            name: each for name, each in self.student_files.items() if not path_clashes(name, self.bundle.private_data)
        }
        files = Files(
            self.bundle.data | self.bundle.shown.files | self.bundle.private_data,
            student_files,
            lesson=self.bundle.lesson,
        )
        spec = replace(self.bundle.key.spec(), overrides=self.bundle.shown.overrides, quiet=True)
        left_out: dict[Step, Failure] = {
            step: failure for step, failure in first.left_out.items() if isinstance(step, CellStep)
        }
        return self.runner.run(self.cells, files, spec, left_out=left_out, tests=tests)

    def recording_steps(self) -> Iterator[PlannedTest]:
        """Yields a step that captures each answer which has no `check` cell in an imported notebook."""
        for question in self.bundle.key.questions if self.bundle.key.is_imported else ():
            if question.HAS_VARIABLE and not any(
                question.id in checked_questions(cell.source, in_comments_too=True) for cell in self.cells
            ):
                case = ExerciseTest(f"__grader_reporter__.record({question.id!r})")
                yield PlannedTest((question.id, 1), case, before=self.placement.stops[question.id])

    def doubted(self, first: Run) -> frozenset[TestId]:
        """Returns the failed tests that might pass inside the student's kernel, for a reason that their results don't
        show.

        Either the student put code between two copies of the test's cell, or their functions read a name that a hidden
        line sets.
        """
        stops, last = self.placement.stops, self.placement.last_stops
        return frozenset(
            test_id
            for test_id, test in self.tests.items()
            if (test_id not in first.tests or first.tests[test_id].share < 1)
            and (
                any(
                    cell.kind == "code" and cell.source for cell in self.cells[stops[test_id[0]] : last[test_id[0]] - 1]
                )
                or (test.plan and not test.case.is_apart and _withheld(test) & self._read_by_functions)
            )
        )

    @cached_property
    def _words(self) -> set[str]:
        return {word for cell in self.cells if cell.kind == "code" for word in re.findall(r"\w+", cell.source)}

    @cached_property
    def _read_by_functions(self) -> set[str]:
        defining = (cell.source for cell in self.cells if cell.kind == "code" and re.search("def |lambda", cell.source))
        return {name for source in defining for name in scope_of_cell(source).reads_when_called}


@lru_cache(1024)
def _statements_in(cell: Cell) -> frozenset[str]:
    with suppress(RecursionError):
        return frozenset(map(ast.unparse, statements_in(cell.source) if cell.kind == "code" else ()))
    return frozenset()


def _withheld(test: SuiteEntry) -> frozenset[str]:
    """Returns the names that a hidden test sets and doesn't send to the student's kernel."""
    return (
        scope_of_cell(test.case.source).sets - set(test.plan.sends if test.plan else ())
        if test.case.hidden
        else frozenset()
    )
