"""Runs each test on the solution and on the stub, to settle where it runs and what it may do with a student's objects.

A test runs in the test kernel unless that gives another result than running it in the notebook's own kernel.
"""

from collections.abc import Callable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from grader.common.exercise_tests import GIVEN_PREFIX, GivenData, TestId, TestPlan
from grader.common.run_protocol import Run, TestResult, TestStep
from grader.course.build.stub import notebook_cells
from grader.course.solution import Solution
from grader.execution.runner import Runner
from grader.grading.submission_runner import SubmissionRunner
from grader.marking.keys import Bundle
from grader.marking.missing_answers import describe_failure
from grader.questions.kinds.tested import SuiteEntry, SuiteQuestion
from grader.testing.run_test import is_score_from_numpy

_MOST_ROUNDS = 4


def record_allowed_calls(
    bundle: Bundle, solution: Solution, runner: Runner, student_files: Mapping[str, bytes]
) -> tuple[Bundle, Run]:
    """Returns the bundle with each test's plan completed, and the solution's last run.

    A test that the solution passes only in its own kernel is moved there. `student_files` are those that a right
    student would hand in.
    """
    cells, inside = notebook_cells(solution, solved=True), None
    for _ in range(_MOST_ROUNDS):  # A test that moves into the kernel no longer sets names for the later ones.
        submission = SubmissionRunner(runner, bundle, cells, student_files)
        outside = submission.first_run((), quiet=True)
        short = [
            test_id
            for test_id, test in submission.tests.items()
            if not test.plan or _result(outside, test_id).share < 1
        ]
        inside = inside or (submission.in_kernel(outside) if short else Run())
        moved = {
            test_id: _result(outside, test_id).doubt or "the solution passes it only there"
            for test_id in short
            if submission.tests[test_id].plan and _result(inside, test_id).share > _result(outside, test_id).share
        }
        if not moved:
            break
        bundle = _in_kernel(bundle, moved)

    def settled(test_id: TestId, test: SuiteEntry) -> SuiteEntry:
        assert inside
        result = _result(outside if test.plan else inside, test_id)
        plan = test.plan and _with_recorded_uses(test.plan, result.learned)
        # A NumPy number that costs the solution points may be meant as a score, or may only be shown.
        is_sound = result.share and not is_score_from_numpy(result)
        return replace(test, plan=plan, solution_fails="" if is_sound else result.message or "It gives no points.")

    return _with_tests(bundle, settled), outside


def _with_recorded_uses(plan: TestPlan, learned: Sequence[str]) -> TestPlan:
    """Returns the plan with what its test did to the solution's objects, and with the unchanged givens."""
    confirmed = [each for each in learned if each.startswith(GIVEN_PREFIX)]
    givens = tuple(msgspec.json.decode(each.removeprefix(GIVEN_PREFIX), type=GivenData) for each in confirmed)
    return replace(plan, allowed=tuple(each for each in learned if each not in confirmed), givens=givens)


def record_stub_results(bundle: Bundle, submission: SubmissionRunner, stub: Run) -> Bundle:
    """Notes the tests that the blank stub passes. One that it passes only in the test kernel is moved."""
    passed = {test_id for test_id, test in submission.tests.items() if test.plan and _result(stub, test_id).share == 1}
    if not passed and all(test.plan for test in submission.tests.values()):
        return bundle
    inside = submission.in_kernel(stub)
    lenient = {
        test_id: "the blank stub fails it only there" for test_id in passed if _result(inside, test_id).share < 1
    }

    def noted(test_id: TestId, test: SuiteEntry) -> SuiteEntry:
        return replace(test, stub_passes=test_id in passed if test.plan else _result(inside, test_id).share == 1)

    return _with_tests(_in_kernel(bundle, lenient), noted)


def _in_kernel(bundle: Bundle, reasons: Mapping[TestId, str]) -> Bundle:
    """Returns the bundle with these tests set to run in the student's kernel, each for its reason."""
    return _with_tests(
        bundle,
        lambda test_id, test: replace(test, plan=None, why_in_kernel=reasons[test_id]) if test_id in reasons else test,
    )


def _with_tests(bundle: Bundle, change: Callable[[TestId, SuiteEntry], SuiteEntry]) -> Bundle:
    """Returns the bundle with `change` applied to each of its tests."""
    questions = tuple(
        replace(question, tests=tuple(change((question.id, at), test) for at, test in enumerate(question.tests)))
        if isinstance(question, SuiteQuestion)
        else question
        for question in bundle.key.questions
    )
    return replace(bundle, key=replace(bundle.key, questions=questions))


def _result(run: Run, test_id: TestId) -> TestResult:
    failure = run.failures.get(TestStep(test_id))
    return run.tests.get(test_id) or TestResult(0, describe_failure("It", failure) if failure else "")
