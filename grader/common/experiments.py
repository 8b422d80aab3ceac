"""An experiment runs a few of a notebook's statements again, with changes, to see what an answer would have been.

Diagnosis uses experiments to try small edits. Follow-through uses them to put in the right value of an earlier answer.
"""

from collections.abc import Callable
from typing import TypeAlias

from msgspec.structs import replace

from grader.common.base import Record
from grader.common.exercise_tests import PlannedTest
from grader.common.plain_values import SerializedValue
from grader.common.run_protocol import AnswerSpec, ExperimentResult, Override

RIGHT = "__grader_right__"  # In a statement, `RIGHT(name)` gives the right value of an earlier answer.
IsEnough: TypeAlias = Callable[[ExperimentResult], bool]  # Says, after each result, whether the series may stop there.


class ExperimentSeries(Record, frozen=True):
    """The experiments on one question. They run after the notebook's last cell, and each starts from there."""

    question: str
    statements: tuple[str, ...] = ()
    experiments: tuple[tuple[int, ...], ...] = ()  # For each experiment, the indexes of the statements that it runs.
    answer_spec: AnswerSpec | None = None  # What is read afterwards. Without one, the tests are run.
    inputs: SerializedValue = None
    tests: tuple[PlannedTest, ...] = ()
    right: dict[str, SerializedValue] = {}
    # Right values that aren't in the key, each with the solution's statements that make it. The test kernel runs those,
    # and lends the result to the student's kernel.
    lent: tuple[tuple[str, tuple[str, ...]], ...] = ()
    overrides: tuple[Override, ...] = ()  # The redrawn data that those statements run on.
    # With a budget it is a search: the first experiment is the code as it stands, and sets the cost of the others.
    budget: int | None = None
    originals: dict[int, int] = {}  # For each edited statement, the one that it was made from and costs as much as.
    loads: dict[str, str] = {}  # The statements that only load data, each with the variable that it sets.

    @property
    def needs_test_kernel(self) -> bool:
        return bool(self.lent) or any(test.plan for test in self.tests)

    def for_student(self) -> "ExperimentSeries":
        """Returns the series without the solution's code and the test kernel's tests, which students mustn't see."""
        return replace(self, tests=tuple(test for test in self.tests if not test.plan), lent=(), overrides=())
