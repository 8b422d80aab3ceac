"""Runs tests inside the test kernel, with the course's own imports, helpers and files, and the student's values."""

import ast
import importlib.util
import inspect
import itertools
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from grader.common.exercise_tests import PlannedTest, TestPlan
from grader.common.experiments import ExperimentSeries
from grader.common.run_protocol import ExperimentResult, RunSpec, TestResult
from grader.notebooks.overrides import HOOK, Overrider
from grader.testing import nose_tools
from grader.testing.run_test import run_test
from grader.testing.test_kernel.client import TestKernelEnd
from grader.testing.test_kernel.connection import TransferError
from grader.testing.test_kernel.endpoint import ABSENT
from grader.testing.test_kernel.given_runs import GivenDataRunner
from grader.testing.test_kernel.proxies import remote_of

_RUNS_CODE = ("pickle.find_class", "subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
_MOST_FAILED = 3


class TestSession:
    """Runs all the tests of one run of a notebook, in order, in the test kernel's namespace."""

    def __init__(self, end: TestKernelEnd) -> None:
        self.end = end
        self.namespace = end.namespace
        self.statements_run = 0
        self.has_read_their_file = False
        self.is_guarded = False
        self.given_runner = GivenDataRunner(end)
        nose_tools.install()
        get_source = inspect.getsource
        inspect.getsource = lambda obj: (  # type: ignore[assignment]
            end.operate(obj, "getsource") if remote_of(obj) else get_source(obj)
        )

    def run(self, turn: int, test: PlannedTest) -> TestResult:
        """Fetches what one test reads from the student's kernel, runs the test, and returns its result."""
        end, plan = self.end, test.plan
        assert plan
        self._set_up(plan)
        end.start(turn, plan)
        fetched: dict[str, Any] = {}
        try:
            student_names = self._fetch(plan, fetched)
            result = self._run_on_fetched(test, student_names, fetched)
        except TransferError as error:
            result = TestResult(0)
            end.refuse(str(error))
        finally:
            with suppress(TransferError, OSError):
                end.send("over", ["" if test.case.is_apart else _definitions(test.case.public_source)])
            self._clear(fetched)
        if end.refusal:
            result = TestResult(0, f"The test could not be run safely: {end.refusal}.")
        return replace(result, doubt=end.refusal or end.doubt, learned=tuple(sorted(end.allowed)))

    def _run_on_fetched(self, test: PlannedTest, student_names: list[str], fetched: dict[str, Any]) -> TestResult:
        plan = test.plan
        assert plan
        if test.only_copies:
            for given in plan.givens:
                self.given_runner.copies.keep(given, fetched.get(given.name, ABSENT))
            return TestResult(1)
        # What a hidden test works out from given data is its expected value, and feedback must not show that.
        wholly_given = {given.name for given in plan.givens if not given.gains_columns and not self.end.is_learning}
        shown = [name for name in student_names if name not in wholly_given]

        def run() -> TestResult:
            return run_test(test.case, self.namespace, shown, lambda is_hidden: self._share(test, is_hidden))

        if self.end.is_learning:
            return self.given_runner.on_the_solution(plan, run)
        return self.given_runner.on_a_submission(plan, fetched, run)

    def experiments(self, first_turn: int, series: ExperimentSeries) -> Iterator[ExperimentResult]:
        """Has the student's kernel run each experiment, and yields the scores of the tests on what comes of it."""
        turns, lent = itertools.count(first_turn), dict(_lent_values(series))
        tests = [replace(test, plan=_for_experiments(test.plan, series)) for test in series.tests if test.plan]
        passed_at_first: list[bool] = []
        for number in range(len(series.experiments)):
            if self._request_experiment(next(turns), number, list(lent), *lent.values()) is not True or not tests:
                continue
            shares = [0.0] * len(tests)
            # Most edits mend nothing, so a search goes first to what failed, and stops when nothing there has changed.
            order = sorted(range(len(tests)), key=lambda at: passed_at_first[at : at + 1])
            for count, at in enumerate(order):
                if passed_at_first and count >= min(passed_at_first.count(False), _MOST_FAILED) and not any(shares):
                    break
                shares[at] = self.run(next(turns), tests[at]).share
            passed_at_first = passed_at_first if number else [share == 1 for share in shares]
            yield ExperimentResult(number, shares=tuple(shares))
        self._request_experiment(next(turns), None)

    def _request_experiment(self, turn: int, *arguments: Any) -> Any:
        """Asks the student's kernel to run one experiment, or with None to end the series."""
        self.end.start(turn, TestPlan())
        try:
            with suppress(Exception, TransferError):
                return self.end.ask_for("", "experiment", *arguments)
        finally:
            with suppress(TransferError, OSError):
                self.end.send("over", [""])

    def _set_up(self, plan: TestPlan) -> None:
        """Runs those of the course's own statements, such as imports and helpers, that haven't run yet."""
        for statement in plan.setup[self.statements_run :]:
            self.statements_run += 1
            with suppress(Exception):  # It fails in the notebook too, and a test that needs it will say so.
                exec(statement, self.namespace)
        if plan.uses_files and not self.is_guarded:
            self.is_guarded = True
            sys.addaudithook(self._guard)

    def _fetch(self, plan: TestPlan, fetched: dict[str, Any]) -> list[str]:
        """Puts the names that the test reads into the namespace and into `fetched`, and returns those that were looked
        for.

        A name for a library's function is imported here rather than fetched, if it was the same function in the
        solution.
        """
        end = self.end
        wanted = [name for name in plan.reads if name not in self.namespace]
        end.may_replace_files, student_names = not wanted, []
        try:
            end.other_home = str(Path(*end.ask_for("", "begin", str(end.home), plan.uses_files, plan.uses_random)))
            for name in wanted:
                if (path := end.ask_for(name, "library", name)) is None:
                    continue
                if path and end.allows(f"{name} is {path}"):
                    fetched[name] = self.namespace[name] = pkgutil.resolve_name(path)
                else:
                    fetched[name] = self.namespace[name] = end.ask_for(name, "name", name)
                    student_names.append(name)
            end.fetched = frozenset(name for name in wanted if name in student_names or name not in fetched)
            for name in plan.modules:
                if remote_of(sys.modules.get(name)) or not (name in sys.modules or importlib.util.find_spec(name)):
                    with suppress(ImportError):
                        sys.modules[name] = end.ask_for(name, "import", name)
        except Exception as error:
            raise TransferError(f"a value could not be fetched from the notebook ({type(error).__name__})") from None
        end.may_replace_files = True
        return wanted

    def _share(self, test: PlannedTest, is_hidden: bool) -> None:
        """Chooses the names that the notebook is told of, when the next statement sets them."""
        end = self.end
        assert test.plan
        shared = {*test.plan.sends, *(() if is_hidden else test.mentioned)}
        if any(self.namespace.get(name, ABSENT) is not was for name, was in end.names.items() if name not in shared):
            end.ask_for("", "repr", None)  # What the public lines have set goes first.
        end.names = {name: end.names.get(name, self.namespace.get(name, ABSENT)) for name in sorted(shared)}

    def _clear(self, fetched: dict[str, Any]) -> None:
        """Removes the fetched names and the notebook's files, so that the next test starts afresh."""
        end = self.end
        for name in fetched.keys() | end.fetched:
            if name in end.rebound or self.namespace.get(name) is fetched.get(name):
                self.namespace.pop(name, None)
        for path in sorted(end.their_files, reverse=True):
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink(missing_ok=True)
                if (original := end.home.parent / "data" / path.relative_to(end.home)).is_file():
                    path.symlink_to(original)
        self.has_read_their_file = False

    def _guard(self, event: str, arguments: tuple[Any, ...]) -> None:
        """An audit hook that refuses to unpickle or to start a program once the test has opened a file from the
        notebook.
        """
        if event == "open" and isinstance(arguments[0], str | Path):
            self.has_read_their_file |= Path(os.path.abspath(arguments[0])) in self.end.their_files
        elif event in _RUNS_CODE and self.has_read_their_file:
            raise self.end.refuse("it loads a file of the notebook's that may hold code")


def _for_experiments(plan: TestPlan, series: ExperimentSeries) -> TestPlan:
    """Returns the plan with only the givens that have a recipe, since an experiment may draw the others again."""
    return replace(plan, givens=tuple(given for given in plan.givens if given.recipe and not series.overrides))


def _lent_values(series: ExperimentSeries) -> Iterator[tuple[str, Any]]:
    """Yields each right value that the series lends, made by the solution's statements in a separate namespace."""
    for name, statements in series.lent:
        names: dict[str, Any] = {"__name__": "__main__"}
        names[HOOK] = overrider = Overrider(RunSpec(overrides=series.overrides), names, lambda _: None)
        for statement in statements:
            with suppress(Exception):
                exec(compile(ast.fix_missing_locations(overrider.visit(ast.parse(statement))), "", "exec"), names)
        if name in names:
            yield name, names[name]


def _definitions(source: str) -> str:
    """Returns a test's imports and definitions. Later cells may use them, as they did in the student's Jupyter."""
    with suppress(SyntaxError):
        kinds = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
        return "\n".join(ast.unparse(statement) for statement in ast.parse(source).body if isinstance(statement, kinds))
    return ""
