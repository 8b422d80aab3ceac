"""The runs that marks rest on. Each is made only when a mark depends on it."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeAlias

from grader.common.base import Record
from grader.common.exercise_tests import CaseId
from grader.common.plain_values import Value
from grader.common.run_protocol import Answer, Run
from grader.notebooks.alignment import Placement
from grader.questions.base import Question


class Rework(Record, frozen=True):
    """The solution under one draw of the givens, going on from these values of a student."""

    draw: int
    slips: tuple[tuple[str, Value], ...]
    measures: bool = False  # The values are only measured, and the solution keeps its own.


class Substituted(NamedTuple):
    """What the student's own code gives, when the right values are put in for some earlier answers."""

    earlier: tuple[str, ...]
    answer: Answer | None
    shares: tuple[float, ...] = ()  # By test.


IN_KERNEL = "in-kernel"  # The student's notebook with all tests run inside its kernel.
Need: TypeAlias = int | str | Rework  # A number is the student's notebook under that draw.


class Evidence:
    def __init__(
        self,
        runs: Mapping[Need, Run],
        fetch: Callable[[Need], Run] | None = None,
        placement: Placement | None = None,
        doubted: Collection[CaseId] = (),
    ) -> None:
        """`runs[0]` is the notebook as it was handed in. Without `fetch`, no other run can be made."""
        self._runs = dict(runs)
        self._fetch = fetch
        self.placement = placement or Placement()
        self.doubted = doubted
        # None where their code doesn't use an earlier answer that differs from the solution's.
        self.substituted: Callable[[Question, int], Substituted | None] = lambda question, draw: None

    def run(self, need: Need) -> Run:
        if need not in self._runs and self._fetch:
            self._runs[need] = self._fetch(need)
        return self._runs.get(need) or Run()

    def answer(self, question: Question, need: Need) -> Answer | None:
        return self.run(need).answers.get(question.id)
