"""Tries each test on the solution and the stub, to settle where it runs and what it may ask of a live object."""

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


def rehearsed(bundle: Bundle, solution: Solution, runner: Runner, own: Mapping[str, bytes]) -> tuple[Bundle, Run]:
    """With the solution's last run. `own` are the files that a right student would hand in."""
    cells, inside = notebook_cells(solution, solved=True), None
    for _ in range(_MOST_ROUNDS):  # A test that moves into the kernel no longer sets names for the later ones.
        sitting = SubmissionRunner(runner, bundle, cells, own)
        judged = sitting.first_run((), quiet=True)
        short = [where for where, test in sitting.tests.items() if not test.plan or _result(judged, where).share < 1]
        inside = inside or (sitting.in_kernel(judged) if short else Run())
        moved = {
            where: _result(judged, where).doubt or "the solution passes it only there"
            for where in short
            if sitting.tests[where].plan and _result(inside, where).share > _result(judged, where).share
        }
        if not moved:
            break
        bundle = _in_kernel(bundle, moved)

    def settled(where: TestId, test: SuiteEntry) -> SuiteEntry:
        assert inside
        result = _result(judged if test.plan else inside, where)
        plan = test.plan and _with_learnt(test.plan, result.learned)
        # A NumPy number that costs the solution points may be meant as a score, or may only be shown.
        is_sound = result.share and not is_score_from_numpy(result)
        return replace(test, plan=plan, solution_fails="" if is_sound else result.message or "It gives no points.")

    return _with_tests(bundle, settled), judged


def _with_learnt(plan: TestPlan, learnt: Sequence[str]) -> TestPlan:
    """The plan with what its test did to the solution's live objects, and with only the givens that stay unchanged."""
    confirmed = [each for each in learnt if each.startswith(GIVEN_PREFIX)]
    givens = tuple(msgspec.json.decode(each.removeprefix(GIVEN_PREFIX), type=GivenData) for each in confirmed)
    return replace(plan, allowed=tuple(each for each in learnt if each not in confirmed), givens=givens)


def with_stub(bundle: Bundle, sitting: SubmissionRunner, stub: Run) -> Bundle:
    """Notes the tests that the blank stub passes. One that it passes only in the judge moves into the kernel."""
    passed = {where for where, test in sitting.tests.items() if test.plan and _result(stub, where).share == 1}
    if not passed and all(test.plan for test in sitting.tests.values()):
        return bundle
    inside = sitting.in_kernel(stub)
    lenient = {where: "the blank stub fails it only there" for where in passed if _result(inside, where).share < 1}

    def noted(where: TestId, test: SuiteEntry) -> SuiteEntry:
        return replace(test, stub_passes=where in passed if test.plan else _result(inside, where).share == 1)

    return _with_tests(_in_kernel(bundle, lenient), noted)


def _in_kernel(bundle: Bundle, reasons: Mapping[TestId, str]) -> Bundle:
    return _with_tests(
        bundle, lambda where, test: replace(test, plan=None, why_in_kernel=reasons[where]) if where in reasons else test
    )


def _with_tests(bundle: Bundle, change: Callable[[TestId, SuiteEntry], SuiteEntry]) -> Bundle:
    questions = tuple(
        replace(question, tests=tuple(change((question.id, at), test) for at, test in enumerate(question.tests)))
        if isinstance(question, SuiteQuestion)
        else question
        for question in bundle.key.questions
    )
    return replace(bundle, key=replace(bundle.key, questions=questions))


def _result(run: Run, where: TestId) -> TestResult:
    failure = run.failures.get(TestStep(where))
    return run.tests.get(where) or TestResult(0, describe_failure("It", failure) if failure else "")
