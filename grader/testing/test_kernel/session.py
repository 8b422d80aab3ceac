"""Runs tests in the judge's kernel, with the course's own imports, helpers and files, and the student's values."""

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

from grader.common.exercise_tests import Plan, Trial
from grader.common.experiments import ExperimentSeries
from grader.common.run_protocol import CaseResult, RunSpec, Tried
from grader.notebooks.overrides import HOOK, Overrider
from grader.testing import nose_tools
from grader.testing.run_test import run_case
from grader.testing.test_kernel.client import JudgeEnd
from grader.testing.test_kernel.connection import CannotCross
from grader.testing.test_kernel.endpoint import ABSENT
from grader.testing.test_kernel.given_runs import GivenDataRunner
from grader.testing.test_kernel.proxies import remote_of

_RUNS_CODE = ("pickle.find_class", "subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
_MOST_FAILED = 3


class TestRun:
    def __init__(self, end: JudgeEnd) -> None:
        self.end = end
        self.namespace = end.namespace
        self.statements_run = 0
        self.has_read_their_file = False
        self.is_guarded = False
        self.given_runner = GivenDataRunner(end)
        nose_tools.stand_in()
        get_source = inspect.getsource
        inspect.getsource = lambda thing: (  # type: ignore[assignment]
            end.operate(thing, "getsource") if remote_of(thing) else get_source(thing)
        )

    def judge(self, turn: int, trial: Trial) -> CaseResult:
        end, plan = self.end, trial.plan
        assert plan
        self._set_up(plan)
        end.start(turn, plan)
        fetched: dict[str, Any] = {}
        try:
            theirs = self._fetch(plan, fetched)
            result = self._run(trial, theirs, fetched)
        except CannotCross as error:
            result = CaseResult(0)
            end.refuse(str(error))
        finally:
            with suppress(CannotCross, OSError):
                end.send("over", ["" if trial.case.is_apart else _definitions(trial.case.public_source)])
            self._clear(fetched)
        if end.refusal:
            result = CaseResult(0, f"The test could not be judged: {end.refusal}.")
        return replace(result, doubt=end.refusal or end.doubt, learnt=tuple(sorted(end.allowed)))

    def _run(self, trial: Trial, theirs: list[str], fetched: dict[str, Any]) -> CaseResult:
        plan = trial.plan
        assert plan
        if trial.only_copies:
            for given in plan.givens:
                self.given_runner.copies.keep(given, fetched.get(given.name, ABSENT))
            return CaseResult(1)
        # What a hidden test works out from given data is its expected value, and feedback must not show that.
        wholly_given = {each.name for each in plan.givens if not each.gains_columns and not self.end.is_learning}
        shown = [name for name in theirs if name not in wholly_given]

        def run() -> CaseResult:
            return run_case(trial.case, self.namespace, shown, lambda is_hidden: self._share(trial, is_hidden))

        if self.end.is_learning:
            return self.given_runner.on_the_solution(plan, run)
        return self.given_runner.on_a_submission(plan, fetched, run)

    def experiments(self, first_turn: int, series: ExperimentSeries) -> Iterator[Tried]:
        """Has the student's kernel run each, with what the solution lends it, and tests what comes of it."""
        turns, lent = itertools.count(first_turn), dict(_made(series))
        trials = [replace(each, plan=_for_experiments(each.plan, series)) for each in series.tests if each.plan]
        passed_at_first: list[bool] = []
        for number in range(len(series.experiments)):
            if self._ask(next(turns), number, list(lent), *lent.values()) is not True or not trials:
                continue
            shares = [0.0] * len(trials)
            # Most edits mend nothing, so a search goes first to what failed, and stops when nothing there has changed.
            order = sorted(range(len(trials)), key=lambda at: passed_at_first[at : at + 1])
            for count, at in enumerate(order):
                if passed_at_first and count >= min(passed_at_first.count(False), _MOST_FAILED) and not any(shares):
                    break
                shares[at] = self.judge(next(turns), trials[at]).share
            passed_at_first = passed_at_first if number else [each == 1 for each in shares]
            yield Tried(number, shares=tuple(shares))
        self._ask(next(turns), None)

    def _ask(self, turn: int, *arguments: Any) -> Any:
        self.end.start(turn, Plan())
        try:
            with suppress(Exception, CannotCross):
                return self.end.ask_for("", "experiment", *arguments)
        finally:
            with suppress(CannotCross, OSError):
                self.end.send("over", [""])

    def _set_up(self, plan: Plan) -> None:
        for statement in plan.setup[self.statements_run :]:
            self.statements_run += 1
            with suppress(Exception):  # It fails in the notebook too, and a test that needs it will say so.
                exec(statement, self.namespace)
        if plan.uses_files and not self.is_guarded:
            self.is_guarded = True
            sys.addaudithook(self._guard)

    def _fetch(self, plan: Plan, fetched: dict[str, Any]) -> list[str]:
        end = self.end
        wanted = [name for name in plan.reads if name not in self.namespace]
        end.may_replace_files, theirs = not wanted, []
        try:
            end.other_home = str(Path(*end.ask_for("", "begin", str(end.home), plan.uses_files, plan.uses_random)))
            for name in wanted:
                if (path := end.ask_for(name, "library", name)) is None:
                    continue
                if path and end.allows(f"{name} is {path}"):
                    fetched[name] = self.namespace[name] = pkgutil.resolve_name(path)
                else:
                    fetched[name] = self.namespace[name] = end.ask_for(name, "name", name)
                    theirs.append(name)
            end.fetched = frozenset(name for name in wanted if name in theirs or name not in fetched)
            for name in plan.modules:
                if remote_of(sys.modules.get(name)) or not (name in sys.modules or importlib.util.find_spec(name)):
                    with suppress(ImportError):
                        sys.modules[name] = end.ask_for(name, "import", name)
        except Exception as error:
            raise CannotCross(f"a value could not be fetched from the notebook ({type(error).__name__})") from None
        end.may_replace_files = True
        return wanted

    def _share(self, trial: Trial, is_hidden: bool) -> None:
        """Chooses the names that the notebook is told of, when the next statement sets them."""
        end = self.end
        assert trial.plan
        shared = {*trial.plan.sends, *(() if is_hidden else trial.mentioned)}
        if any(self.namespace.get(name, ABSENT) is not was for name, was in end.names.items() if name not in shared):
            end.ask_for("", "repr", None)  # What the public lines have set goes first.
        end.names = {name: end.names.get(name, self.namespace.get(name, ABSENT)) for name in sorted(shared)}

    def _clear(self, fetched: dict[str, Any]) -> None:
        """The next test fetches afresh, and finds the course's files as they were."""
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
        if event == "open" and isinstance(arguments[0], str | Path):
            self.has_read_their_file |= Path(os.path.abspath(arguments[0])) in self.end.their_files
        elif event in _RUNS_CODE and self.has_read_their_file:
            raise self.end.refuse("it loads a file of the notebook's that may hold code")


def _for_experiments(plan: Plan, series: ExperimentSeries) -> Plan:
    """An experiment may draw the given data again, so only a copy that the judge makes itself still holds."""
    return replace(plan, givens=tuple(each for each in plan.givens if each.recipe and not series.overrides))


def _made(series: ExperimentSeries) -> Iterator[tuple[str, Any]]:
    """Apart from the tests' names, which must still be fetched from the notebook."""
    for name, statements in series.lent:
        names: dict[str, Any] = {"__name__": "__main__"}
        names[HOOK] = overrider = Overrider(RunSpec(overrides=series.overrides), names, lambda _: None)
        for statement in statements:
            with suppress(Exception):
                exec(compile(ast.fix_missing_locations(overrider.visit(ast.parse(statement))), "", "exec"), names)
        if name in names:
            yield name, names[name]


def _definitions(source: str) -> str:
    """Later cells may use what a visible test imports or defines, as they did in the student's own Jupyter."""
    with suppress(SyntaxError):
        kinds = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
        return "\n".join(ast.unparse(each) for each in ast.parse(source).body if isinstance(each, kinds))
    return ""
