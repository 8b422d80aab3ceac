"""A test, which is ordinary Python that passes or fails, and what a kernel is told to run it."""

from typing import TypeAlias

from msgspec.structs import replace

from grader.common.base import Record

CaseId: TypeAlias = tuple[str, int]  # The question, and the test's place among its tests.
CONFIRMED = "given "  # Among what a test's run on the solution has learnt, this starts a `Given`, written as JSON.


class Case(Record, frozen=True, omit_defaults=True):
    source: str
    points: float = 0
    hidden: tuple[int, ...] = ()  # The secret lines, counted from 1.
    message: str = ""  # The author's, for when it fails.
    prints: str = ""
    shows: str | None = None  # For a doctest, the text of its last value. What it prints then counts too.
    is_apart: bool = False  # It runs on a copy of the notebook's names.
    gives_score: bool = False  # A number as its last value is the points earned.
    none_if_unset: tuple[str, ...] = ()  # The parameters of an Otter test. It gets None for one that isn't set.

    @property
    def public_source(self) -> str:
        lines = enumerate(self.source.split("\n"), 1)
        return "\n".join(line for number, line in lines if number not in self.hidden).strip("\n")


class Given(Record, frozen=True, omit_defaults=True):
    """Data that the lesson gives to students, and how the judge gets a copy that no student has changed.

    The judge runs the recipe. Where there is none, as for random data, it fetches the value from the notebook just
    below the cell that holds the last statement.
    """

    name: str
    last_statement: str  # Empty if that cell holds an answer too, so that nothing can be fetched.
    recipe: tuple[str, ...] = ()  # The given statements that make it.
    digest: str = ""  # Of the solution's value.
    may_be_random: bool = False
    gains_columns: bool = False  # It is a table to which the solution adds columns. Only the others are given.


class Plan(Record, frozen=True, omit_defaults=True):
    """How the judge runs a test. It comes from the solution alone."""

    setup: tuple[str, ...] = ()  # The course's own statements up to here.
    reads: tuple[str, ...] = ()  # The names to fetch, unless the judge has them.
    sends: tuple[str, ...] = ()  # The names that the notebook is told of, when a hidden line sets them.
    modules: tuple[str, ...] = ()  # What it imports, which may be the student's own.
    uses_files: bool = False
    uses_random: bool = False
    allowed: tuple[str, ...] | None = None  # What it did with the solution's live objects. None to find that out.
    givens: tuple[Given, ...] = ()  # Among the names that it reads. Only candidates, as long as `allowed` is None.
    is_about_givens: bool = False  # It checks the given data itself, and so must see the student's copy.
    private_files: tuple[str, ...] = ()  # The notebook gets one only if the test passes its path to the student's code.

    def on_other_data(self) -> "Plan":
        """For a run with a variant's or a redraw's values, which the givens' recipes wouldn't give."""
        return replace(self, givens=tuple(replace(each, recipe=(), digest="") for each in self.givens))


class Trial(Record, frozen=True):
    """One test in one run. Without a plan, it runs in the student's kernel."""

    id: CaseId
    case: Case
    plan: Plan | None = None
    mentioned: tuple[str, ...] = ()  # The names that the notebook is told of, when a public line sets them.
    before: int = 0  # The cell that comes next.
    only_copies: bool = False  # It is no test: the judge keeps a copy of the plan's givens, for the tests below.
