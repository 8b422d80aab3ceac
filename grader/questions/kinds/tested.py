"""A question that is marked by tests: the author's own, nbgrader's or Otter's."""

import ast
from typing import Any, Self

from msgspec.structs import replace

from grader.common.base import Record
from grader.common.exercise_tests import ExerciseTest, TestPlan
from grader.questions.ask_arguments import Arguments
from grader.questions.base import Question


class SuiteEntry(Record, frozen=True, omit_defaults=True):
    """One of a question's tests, and what running it on the solution and on the stub showed."""

    case: ExerciseTest
    plan: TestPlan | None = None
    why_in_kernel: str = ""  # If there is no plan, why the test must run in the student's kernel.
    solution_fails: str = ""  # The test's message, if the solution itself fails it.
    stub_passes: bool = False

    @property
    def public_case(self) -> ExerciseTest | None:
        """The test without its hidden lines, or None if nothing that can run is left."""
        if not self.case.hidden:
            return self.case
        try:
            has_code = bool(ast.parse(source := self.case.public_source).body)
        except SyntaxError:  # The hidden lines were the body of a statement.
            return None
        return replace(self.case, source=source, hidden=(), gives_score=False) if has_code else None


class SuiteQuestion(Question, frozen=True, kw_only=True):
    """A question whose points come from its tests."""

    tests: tuple[SuiteEntry, ...] = ()
    all_or_nothing: bool = False
    has_more: bool = False  # In a practice key: there are hidden tests too.

    KIND = "tests"
    HAS_VARIABLE = False

    @classmethod
    def claims(cls, arguments: Arguments, obj: Any) -> bool:
        return False  # It is read from the solution's text.

    @property
    def can_be_checked(self) -> bool:
        return bool(self.tests)

    def public_part(self, exam: bool) -> Self:
        tests = tuple(
            SuiteEntry(case, solution_fails="It fails." if entry.solution_fails else "")
            for entry in self.tests
            if (case := entry.public_case)
        )
        return replace(self, tests=tests, has_more=any(entry.case.hidden for entry in self.tests))

    def without_values(self) -> Self:
        return replace(self, tests=(), has_more=True)

    def left_for_grading(self) -> tuple[str, str] | None:
        return ("Grading also runs hidden tests.", "runs hidden tests") if self.has_more else None
