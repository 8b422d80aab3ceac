"""Records for the tests in an exercise: Python code, written by the author, that passes or fails on a student's answer.

Most tests run in the test kernel, a second kernel that student code can't touch. It fetches the values that a test
reads from the student's kernel.
"""

from typing import TypeAlias

from msgspec.structs import replace

from grader.common.base import Record

TestId: TypeAlias = tuple[str, int]  # The question, and the test's place among its tests.
GIVEN_PREFIX = "given "  # In `TestResult.learned`, this prefix marks a `GivenData` that is written as JSON.


class ExerciseTest(Record, frozen=True, omit_defaults=True):
    """One test's code and options. Practice keys store this record, so its fields keep their names."""

    source: str
    points: float = 0
    hidden: tuple[int, ...] = ()  # The secret lines, counted from 1.
    message: str = ""  # The author's, for when it fails.
    prints: str = ""  # The output that a doctest expects.
    shows: str | None = None  # For a doctest, the text of its last value. What it prints then counts too.
    is_apart: bool = False  # It runs on a copy of the notebook's names.
    gives_score: bool = False  # A number as its last value is the points earned.
    none_if_unset: tuple[str, ...] = ()  # The parameters of an Otter test. It gets None for one that isn't set.
    success_message: str = ""  # The author's, for when it passes.

    @property
    def public_source(self) -> str:
        """The test's code without its hidden lines."""
        lines = enumerate(self.source.split("\n"), 1)
        return "\n".join(line for number, line in lines if number not in self.hidden).strip("\n")


class GivenData(Record, frozen=True, omit_defaults=True):
    """Data that the exercise gives to students, and how the test kernel gets a copy that no student changed.

    The test kernel runs the `recipe`. Where there is none, as for random data, it fetches the value from the student's
    kernel just after the cell that holds `last_statement`.
    """

    name: str
    last_statement: str  # Empty if that cell holds an answer too, so that nothing can be fetched.
    recipe: tuple[str, ...] = ()  # The given statements that make it.
    digest: str = ""  # Of the solution's value.
    may_be_random: bool = False
    gains_columns: bool = False  # It is a table to which the solution adds columns. Only the others are given.


class TestPlan(Record, frozen=True, omit_defaults=True):
    """How the test kernel runs one test. The build works it out from the solution alone."""

    setup: tuple[str, ...] = ()  # The course's own statements up to here.
    reads: tuple[str, ...] = ()  # The names to fetch from the student's kernel, unless the test kernel has them.
    sends: tuple[str, ...] = ()  # The names that the notebook is told of, when a hidden line sets them.
    modules: tuple[str, ...] = ()  # What it imports, which may be the student's own.
    uses_files: bool = False
    uses_random: bool = False
    # What the test did with the solution's live objects. None in the run that records this.
    allowed: tuple[str, ...] | None = None
    givens: tuple[GivenData, ...] = ()  # Among the names that it reads. Only candidates, as long as `allowed` is None.
    is_about_givens: bool = False  # It checks the given data itself, and so must see the student's copy.
    private_files: tuple[str, ...] = ()  # The notebook gets one only if the test passes its path to the student's code.

    def on_other_data(self) -> "TestPlan":
        """Returns the plan for a run on redrawn data, for which the givens' recipes and digests don't hold."""
        return replace(self, givens=tuple(replace(given, recipe=(), digest="") for given in self.givens))


class PlannedTest(Record, frozen=True):
    """One test, with its place in a run. Without a plan, it runs in the student's kernel."""

    id: TestId
    case: ExerciseTest
    plan: TestPlan | None = None
    mentioned: tuple[str, ...] = ()  # The names that the notebook is told of, when a public line sets them.
    before: int = 0  # The index of the cell that runs next.
    # No test is run. The test kernel only copies the plan's givens, for the tests further down.
    only_copies: bool = False
