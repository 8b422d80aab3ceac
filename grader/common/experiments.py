"""Experiments: a few of a notebook's statements run again, changed, to see what an answer would have been."""

from msgspec.structs import replace

from grader.common.base import Record
from grader.common.exercise_tests import Trial
from grader.common.plain_values import SerializedValue
from grader.common.run_protocol import Override, Watch

RIGHT = "__grader_right__"  # In a statement, `RIGHT(name)` gives the right value of an earlier answer.


class ExperimentSeries(Record, frozen=True):
    """The experiments on one question. They run after the notebook's last cell, and each starts from there."""

    question: str
    statements: tuple[str, ...] = ()
    experiments: tuple[tuple[int, ...], ...] = ()  # The statements that each runs.
    watch: Watch | None = None  # What is read afterwards. Without one, the tests are run.
    inputs: SerializedValue = None
    tests: tuple[Trial, ...] = ()
    right: dict[str, SerializedValue] = {}
    # What can't be had from the key is made by the solution's own statements, in the judge, and lent from there.
    lent: tuple[tuple[str, tuple[str, ...]], ...] = ()
    overrides: tuple[Override, ...] = ()  # The draw's, for making those.
    # With a budget it is a search: the first experiment is the code as it stands, and sets the cost of the others.
    budget: int | None = None

    @property
    def needs_judge(self) -> bool:
        return bool(self.lent) or any(each.plan for each in self.tests)

    def for_student(self) -> "ExperimentSeries":
        """Without the solution's code, or a test that the judge can run."""
        return replace(self, tests=tuple(each for each in self.tests if not each.plan), lent=(), overrides=())
