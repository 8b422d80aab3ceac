"""Gives marking the runs that it needs: of the student's notebook on each draw of the data, and of the solution.

Only the first run is always made. Each other one is made when a mark first depends on it.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeAlias

from grader.common.base import Record
from grader.common.exercise_tests import TestId
from grader.common.plain_values import Value
from grader.common.run_protocol import Answer, Run
from grader.notebooks.alignment import Placement
from grader.questions.base import Question


class Rework(Record, frozen=True):
    """Asks for a run of the solution under one draw, with a student's values in place of some of its own answers."""

    draw: int
    slips: tuple[tuple[str, Value], ...]
    measures: bool = False  # The values are only measured, and the solution keeps its own.


class Substituted(NamedTuple):
    """What the student's own code gives, when the right values are put in for some earlier answers."""

    earlier: tuple[str, ...]
    answer: Answer | None
    shares: tuple[float, ...] = ()  # By test.


IN_KERNEL = "in-kernel"  # Asks for a run of the student's notebook with all tests inside its own kernel.
RunRequest: TypeAlias = int | str | Rework  # A number asks for the student's notebook under that draw.


class Evidence:
    """The runs of one submission, made on demand and then kept."""

    def __init__(
        self,
        runs: Mapping[RunRequest, Run],
        *,
        fetch: Callable[[RunRequest], Run] | None = None,
        make_substituter: Callable[["Evidence"], Callable[[Question, int], Substituted | None]] | None = None,
        placement: Placement | None = None,
        doubted: Collection[TestId] = (),
    ) -> None:
        """`runs[0]` is the notebook as it was handed in. Without `fetch`, no other run can be made.

        `doubted` are the failed tests that might pass inside the student's kernel.
        """
        self._runs = dict(runs)
        self._fetch = fetch
        self.placement = placement or Placement()
        self.doubted = doubted
        self._substitute = make_substituter(self) if make_substituter else None

    def substituted(self, question: Question, draw: int) -> Substituted | None:
        """Returns what the student's code gives with right earlier answers. None if it uses none that differ."""
        return self._substitute(question, draw) if self._substitute else None

    def run(self, request: RunRequest) -> Run:
        """Returns the run that is asked for, or an empty one if it can't be made."""
        if request not in self._runs and self._fetch:
            self._runs[request] = self._fetch(request)
        return self._runs.get(request) or Run()

    def answer(self, question: Question, request: RunRequest) -> Answer | None:
        return self.run(request).answers.get(question.id)
