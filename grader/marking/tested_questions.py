"""Turns the results of a question's tests into its verdict, its share of the points and its feedback.

A test normally runs in the *test kernel*, a second process that student code can't tamper with. Its `plan` says which
values it fetches from the student's kernel. Run 0 is the notebook as it was handed in. If that separation may be why a
test failed, the result has a `doubt`, and the test is run again inside the student's kernel.
"""

from collections.abc import Sequence
from typing import NamedTuple

from grader.common.base import Cell
from grader.common.exercise_tests import TestId
from grader.common.results import Verdict
from grader.common.run_protocol import Failure, Run, TestResult, TestStep
from grader.common.wording import counted, format_points
from grader.marking import missing_answers
from grader.marking.evidence import IN_KERNEL, Evidence
from grader.questions.kinds.tested import SuiteEntry, SuiteQuestion

_MOST_EXPLAINED = 3
_HIDDEN_FAILED = "A hidden test failed."


class Scored(NamedTuple):
    """The outcome of one test, or of all of a question's tests."""

    verdict: Verdict
    share: float
    message: str


def mark_suite(question: SuiteQuestion, cells: Sequence[Cell], evidence: Evidence) -> Scored:
    """Returns the verdict, share and feedback for a question with tests, as if no earlier answer were wrong."""
    if not question.tests:
        return Scored("to_review", 0, "Its tests are hidden, and run at grading.")
    findings = [_score_test((question.id, at), entry, cells, evidence) for at, entry in enumerate(question.tests)]
    failed = [finding for finding in findings if finding.share < 1]
    passed = (entry for entry, finding in zip(question.tests, findings, strict=True) if finding.share == 1)
    praise = list(dict.fromkeys(filter(None, (entry.case.success_message for entry in passed))))
    if not failed:
        return Scored("correct", 1, "\n".join(praise))
    points = [entry.case.points for entry in question.tests]
    earned = (
        0
        if question.all_or_nothing
        else sum(finding.share * worth for finding, worth in zip(findings, points, strict=True))
    )
    share = earned / sum(points) if sum(points) and not question.has_more else 0
    failed.sort(key=lambda each: each.verdict != "to_review")
    messages = list(dict.fromkeys(each.message for each in failed))[:_MOST_EXPLAINED]
    messages += praise
    if len(findings) > 1:
        messages.insert(0, f"It passes {len(findings) - len(failed)} of {counted(len(findings), 'test')}.")
    is_untouched = evidence.placement.work.get(question.id) == () and question.id not in evidence.placement.unsure
    if is_untouched and not earned and not _passes_inside_notebook(question, findings):
        return Scored("unanswered", 0, "The cells for this answer are as they were handed out.")
    if failed[0].verdict == "to_review":
        so_far = [f"The tests that pass are worth {format_points(earned)}."] if earned else []
        return Scored("to_review", 0, "\n".join([*messages, *so_far]))
    if share > 1 - 1e-9:
        return Scored("correct", share, "\n".join(messages))
    return Scored("partial" if share else failed[0].verdict, share, "\n".join(messages))


def _passes_inside_notebook(question: SuiteQuestion, findings: Sequence[Scored]) -> bool:
    """Whether a test went to a person because it passes inside the student's kernel.

    The answer may then stand in another cell than the one that was meant for it.
    """
    pairs = zip(question.tests, findings, strict=True)
    return any(not test.solution_fails for test, found in pairs if found.verdict == "to_review")


def _score_test(test_id: TestId, test: SuiteEntry, cells: Sequence[Cell], evidence: Evidence) -> Scored:
    """Returns one test's outcome. A failure goes to a person if the test passes in the student's kernel."""
    first = evidence.run(0)
    result = _result(test_id, first) if test.plan or test.public_case else TestResult(1)
    # A test without a plan can't run in the test kernel. The run with it in the student's kernel has seen hidden
    # tests, so only its verdicts are used, and never its messages.
    if not test.plan and test.case.hidden and result.share == 1:
        result = TestResult(_result(test_id, evidence.run(IN_KERNEL)).share, _HIDDEN_FAILED)
    if result.share == 1:
        return Scored("correct", 1, "")
    message, verdict = result.message, _verdict(first.failures.get(TestStep(test_id)), result)
    if result.missing and (cause := missing_answers.failure_behind(result.missing, cells, first)):
        verdict, message = cause[0], f"{message} {cause[1]}"
    message = f"{message} {test.case.message}".strip()
    if test.solution_fails:
        return Scored("to_review", 0, f"{message} The course's own solution fails this test too, so a person decides.")
    # Making the course's own copy of the given data takes a part of the test's time.
    is_slowed = verdict == "timeout" and test.plan and any(given.recipe for given in test.plan.givens)
    is_doubted = result.doubt or is_slowed or test_id in evidence.doubted
    if is_doubted and _result(test_id, evidence.run(IN_KERNEL)).share > result.share:
        return Scored("to_review", 0, f"{message} Run inside your notebook, the test passes, so a person decides.")
    return Scored(verdict, result.share, message)


def _result(test_id: TestId, run: Run) -> TestResult:
    """Returns a test's result in a run, or a failed result if the run broke off or never reached it."""
    if failure := run.failures.get(TestStep(test_id)):
        message = missing_answers.describe_failure("A test", failure)
        if failure.stop == "error":
            return TestResult(
                0, "Your notebook's kernel broke off the test.", doubt="the connection between the kernels broke"
            )
        return TestResult(0, message, doubt="a value may be too large to copy" if failure.stop == "memory" else "")
    found = run.tests.get(test_id) or TestResult(0, "The notebook did not get as far as this test.")
    return found if 0 <= found.share <= 1 else TestResult(0, found.message)


def _verdict(failure: Failure | None, result: TestResult) -> Verdict:
    if failure:
        return "timeout" if failure.stop in ("time", "notebook-time") else "error"
    return "unanswered" if result.missing else "wrong"
