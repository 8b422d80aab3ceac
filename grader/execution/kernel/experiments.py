"""Runs experiments inside the student's kernel: a few statements, changed and run again, and then the answer is read.

A search for a slip runs hundreds of them. It is bounded by counts of loop turns and function calls rather than by time,
so that it ends at the same point on any machine.
"""

import ast
import builtins
import cProfile
import random
import re
import signal
import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np
import psutil
from msgspec.structs import replace

from grader.common.experiments import RIGHT, ExperimentSeries
from grader.common.plain_values import size_of
from grader.common.run_protocol import Answer, ExperimentResult
from grader.execution.kernel.shell import GradingShell
from grader.questions.registry import answer_in, call_answer, is_called
from grader.testing.run_test import CappedOutput, run_test
from grader.values.conversion import restore
from grader.values.digests import digest_of

_TURN = "__grader_turn__"
_OPENS_A_BLOCK = re.compile(r"^( *)(?:for|while|def) .*:$", re.MULTILINE)
# A turn is one pass through a loop, or one call of a notebook's function.
_FIRST_TURNS = 300_000  # The most for the unedited code.
_SPARE_TURNS = 3_000  # What an edit may take on top of a multiple of the unedited code's turns.
_LEAST_COST = 500  # calls
_MOST_SENT = 16 * 2**20
_LARGEST_COPIED = 2**20  # bytes
_SPARE_MEMORY = 256 * 2**20
_BACKSTOP_SECONDS = 10  # For what no count can see, such as `9 ** 9 ** 9`.
_SPARE_SECONDS = 1  # An edit's backstop is this on top of twenty times what the unedited code took.


class _Endless(BaseException):
    """Stops an experiment that loops for too long. It isn't an `Exception`, which the notebook might catch."""


class Experimenter:
    """Runs one series of experiments. Each starts from the namespace as the notebook left it."""

    def __init__(self, series: ExperimentSeries, shell: GradingShell) -> None:
        self.series = series
        self.shell = shell
        self.namespace = shell.user_ns
        self.report = shell.report
        self.before = dict(self.namespace)
        self.compiled = lru_cache(64)(self._compiled)
        self.is_search = series.budget is not None
        self.budget, self.bytes_left = series.budget or 0, _MOST_SENT
        # The function calls that each statement made in experiment 0. Under -1 are those for reading the answer.
        self.costs: dict[int, int] = {}
        self.turns = self.most_turns = _FIRST_TURNS
        self.sent: set[str] = set()
        self.tables: dict[str, Any] = {}  # By the statement that loaded each.
        self.seconds: float = _BACKSTOP_SECONDS

    @contextmanager
    def running(self) -> Iterator[None]:
        """Silences output and sets the limits while experiments run, and restores the namespace afterwards."""
        vars(builtins)[_TURN] = self._turn
        with redirect_stdout(CappedOutput()), warnings.catch_warnings(), ExitStack() as stack:
            warnings.simplefilter("ignore")
            if self.is_search and sys.platform == "linux":
                stack.enter_context(_with_backstops())
            try:
                yield
            finally:
                self._start_afresh()

    def run(self, number: int, lent: Mapping[str, Any]) -> bool:
        """Runs one experiment and reports its result. Returns whether its statements ran, so that tests can follow.

        `lent` has right values that the test kernel supplies, such as the solution's functions. In a search, experiment
        0 is the unedited code. It measures the costs, and an edit that the budget can't pay for is skipped.
        """
        experiment = self.series.experiments[number]
        if number == 1 and self.turns < 0:  # It never ends as it stands, and the others are stopped sooner.
            self.most_turns = _SPARE_TURNS
            self.costs = {each: cost * _SPARE_TURNS // _FIRST_TURNS for each, cost in self.costs.items()}
        elif number == 1:
            self.most_turns = _SPARE_TURNS + 5 * (_FIRST_TURNS - self.turns)
        costs = [self.costs.get(self.series.originals.get(each, each), 0) for each in experiment]
        if self.is_search and number and (sum(costs) > self.budget or self.bytes_left < 0):
            return False
        self._start_afresh()
        vars(builtins)[RIGHT] = lambda name: lent[name] if name in lent else self._right(name)
        self.turns, done = self.most_turns, 0
        self.budget -= _LEAST_COST
        started = time.process_time()
        try:
            self._set_backstop(self.seconds)
            for each, cost in zip(experiment, costs, strict=True):
                self.budget -= cost
                if (statement := self.series.statements[each]) in self.series.loads:
                    self._load(statement)
                else:
                    with self._costed(each, is_first=not number):
                        exec(self.compiled(statement), self.namespace)
                done += 1
            self.budget -= self.costs.get(-1, 0)
            modules = len(sys.modules)
            with self._costed(-1, is_first=not number):
                result = self._read(number, done)
            if self.is_search and not number and len(sys.modules) > modules:  # No edit will pay for that import.
                self.turns, left = self.most_turns, self.turns
                with self._costed(-1, is_first=True):
                    self._read(number, done)
                self.turns = left
            if not number:  # Only code that ran to its end shows how long an edit may need.
                self.seconds = min(self.seconds, _SPARE_SECONDS + 20 * (time.process_time() - started))
            if result:
                self.report(result)
        except KeyboardInterrupt:
            raise
        except BaseException:
            self.report(ExperimentResult(number, done))
            return False
        finally:
            self._set_backstop(0)
        return True

    def _load(self, statement: str) -> None:
        """Runs a statement that loads data. If that gives a table, later experiments get a copy of it instead."""
        name = self.series.loads[statement]
        if statement in self.tables:
            self.namespace[name] = self.tables[statement].copy()
            return
        exec(self.compiled(statement), self.namespace)
        if type(self.namespace[name]).__name__ == "DataFrame" and hasattr(self.namespace[name], "copy"):
            self.tables[statement] = self.namespace[name].copy()

    def _compiled(self, statement: str) -> CodeType:
        """Compiles a statement as a cell would be.

        In a search, each loop and function also gets a call that counts turns.
        """
        text = _OPENS_A_BLOCK.sub(rf"\g<0>\n\1    {_TURN}()", statement) if self.is_search else statement
        tree: Any = self.shell.transform_ast(ast.parse(text))
        return compile(tree, "", "exec")

    def _read(self, number: int, done: int) -> ExperimentResult | None:
        """Captures the answer, or runs the tests, after an experiment's statements.

        None if the test kernel will test it.
        """
        series = self.series
        if not (answer_spec := series.answer_spec):
            shares = tuple(run_test(test.case, self.namespace).share for test in series.tests)
            return ExperimentResult(number, done, shares=shares) if shares else None
        answer = answer_in(self.namespace, answer_spec)
        if answer and is_called(answer_spec):
            if self.is_search:  # Watching for forbidden calls would take the profiler's place.
                answer_spec = replace(answer_spec, names=())
            answer = call_answer(answer_spec, self.namespace[answer_spec.name], restore(series.inputs))
        if answer:  # Many edits give one value, which is sent once.
            digest = digest_of(answer.value)
            answer = Answer(answer_spec.name, None) if digest in self.sent else answer
            self.sent.add(digest)
            self.bytes_left -= int(size_of(answer.value))
            answer = replace(answer, digest=digest)
        return ExperimentResult(number, done, answer)

    def _right(self, name: str) -> Any:
        """Returns the right value of an earlier answer, in the kind of container that the student used for it."""
        right = restore(self.series.right[name])
        with suppress(Exception):  # Their later code is written for their own kind of container.
            from grader.values.reshaping import shaped_like

            if np.ndim(student_value := self.before[name]) == np.ndim(right) or isinstance(student_value, dict):
                return shaped_like(student_value, right)
        return right

    def _start_afresh(self) -> None:
        self.namespace.clear()
        self.namespace.update(self.before)
        if self.is_search:  # An edit may append to any list, or set a column of any table.
            variables = {name: each for name, each in self.before.items() if name[0] != "_"}
            copies = {id(each): _shallow_copy(each) for each in variables.values()}
            self.namespace.update({name: copies[id(each)] for name, each in variables.items()})
        random.seed(0)
        np.random.seed(0)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")

    def _turn(self) -> None:
        self.turns -= 1
        if self.turns < 0:
            raise _Endless

    @contextmanager
    def _costed(self, statement: int, is_first: bool) -> Iterator[None]:
        """In experiment 0 of a search, counts the function calls that the block makes, as that statement's cost."""
        if not (self.is_search and is_first):
            yield
            return
        profile = cProfile.Profile(subcalls=False, builtins=False)
        try:
            with profile:
                yield
        finally:  # A power of two, so that a library's caches seldom change it.
            self.costs[statement] = 2 ** sum(getstat.callcount for getstat in profile.getstats()).bit_length()

    def _set_backstop(self, seconds: float) -> None:
        if self.is_search and sys.platform == "linux":
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)


def _shallow_copy(obj: Any) -> Any:
    """Returns a cheap copy of a container that an edit could change, and any other object itself."""
    pandas = sys.modules.get("pandas")
    if pandas and type(obj) in (pandas.DataFrame, pandas.Series):
        return obj.copy(deep=False)
    is_small_array = type(obj) is np.ndarray and obj.nbytes <= _LARGEST_COPIED
    return obj.copy() if is_small_array or type(obj) in (list, dict, set) else obj


@contextmanager
def _with_backstops() -> Iterator[None]:
    """Limits processor time and memory, so that an edit which doubles a list for ever costs only itself.

    The limits are never lifted, since a search's kernel isn't used again.
    """
    import resource

    def stop(*_: object) -> None:
        raise _Endless

    signal.signal(signal.SIGVTALRM, stop)
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(psutil.Error, OSError, ValueError):
        used = psutil.Process().memory_info()
        resource.setrlimit(resource.RLIMIT_DATA, (used.data + used.rss + _SPARE_MEMORY, hard))
    yield
