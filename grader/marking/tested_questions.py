"""From the results of a question's tests to its verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.common.base import Cell
from grader.common.exercise_tests import CaseId
from grader.common.results import Verdict
from grader.common.run_protocol import CaseResult, CaseStep, Failure, Run
from grader.common.wording import counted, format_points
from grader.marking import missing_answers
from grader.marking.evidence import IN_KERNEL, Evidence
from grader.questions.kinds.tested import SuiteEntry, SuiteQuestion

_MOST_EXPLAINED = 3
_HIDDEN_FAILED = "A hidden test failed."


class _Tested(NamedTuple):
    share: float
    verdict: Verdict
    words: str


def mark_suite(question: SuiteQuestion, cells: Sequence[Cell], evidence: Evidence) -> tuple[Verdict, float, str]:
    """With the share of its points, and the feedback."""
    if not question.tests:
        return "to_review", 0, "Its tests are hidden, and run at grading."
    findings = [_finding((question.id, at), each, cells, evidence) for at, each in enumerate(question.tests)]
    failed = [each for each in findings if each.share < 1]
    if not failed:
        return "correct", 1, ""
    points = [each.case.points for each in question.tests]
    earned = (
        0 if question.all_or_nothing else sum(each.share * worth for each, worth in zip(findings, points, strict=True))
    )
    share = earned / sum(points) if sum(points) and not question.has_more else 0
    failed.sort(key=lambda each: each.verdict != "to_review")
    words = list(dict.fromkeys(each.words for each in failed))[:_MOST_EXPLAINED]
    if len(findings) > 1:
        words.insert(0, f"It passes {len(findings) - len(failed)} of {counted(len(findings), 'test')}.")
    is_untouched = evidence.placement.work.get(question.id) == () and question.id not in evidence.placement.unsure
    if is_untouched and not earned and not _is_doubted(question, findings):
        return "unanswered", 0, "The cells for this answer are as they were handed out."
    if failed[0].verdict == "to_review":
        so_far = [f"The tests that pass are worth {format_points(earned)}."] if earned else []
        return "to_review", 0, "\n".join([*words, *so_far])
    return "correct" if share > 1 - 1e-9 else "partial" if share else failed[0].verdict, share, "\n".join(words)


def _is_doubted(question: SuiteQuestion, findings: Sequence[_Tested]) -> bool:
    """Whether a test passes inside the notebook, so that the answer may stand in another cell."""
    pairs = zip(question.tests, findings, strict=True)
    return any(not test.solution_fails for test, found in pairs if found.verdict == "to_review")


def _finding(where: CaseId, test: SuiteEntry, cells: Sequence[Cell], evidence: Evidence) -> _Tested:
    first = evidence.run(0)
    result = _result(where, first) if test.plan or test.public_case else CaseResult(1)
    # That run has seen the hidden tests, so only its verdicts are used, and never its words.
    if not test.plan and test.case.hidden and result.share == 1:
        result = CaseResult(_result(where, evidence.run(IN_KERNEL)).share, _HIDDEN_FAILED)
    if result.share == 1:
        return _Tested(1, "correct", "")
    words, verdict = result.words, _verdict(first.failures.get(CaseStep(where)), result)
    if result.missing and (cause := missing_answers.failure_behind(result.missing, cells, first)):
        verdict, words = cause[0], f"{words} {cause[1]}"
    words = f"{words} {test.case.message}".strip()
    if test.solution_fails:
        return _Tested(0, "to_review", f"{words} The course's own solution fails this test too, so a person decides.")
    # Making the course's own copy of the given data takes a part of the test's time.
    is_slowed = verdict == "timeout" and test.plan and any(each.recipe for each in test.plan.givens)
    is_doubted = result.doubt or is_slowed or where in evidence.doubted
    if is_doubted and _result(where, evidence.run(IN_KERNEL)).share > result.share:
        return _Tested(0, "to_review", f"{words} Run inside your notebook, the test passes, so a person decides.")
    return _Tested(result.share, verdict, words)


def _result(where: CaseId, run: Run) -> CaseResult:
    if failure := run.failures.get(CaseStep(where)):
        words = missing_answers.describe("A test", failure)
        if failure.stop == "error":
            return CaseResult(0, "Your notebook's kernel broke off the test.", doubt="the link broke")
        return CaseResult(0, words, doubt="a value may be too large to copy" if failure.stop == "memory" else "")
    found = run.cases.get(where) or CaseResult(0, "The notebook did not get as far as this test.")
    return found if 0 <= found.share <= 1 else CaseResult(0, found.words)


def _verdict(failure: Failure | None, result: CaseResult) -> Verdict:
    if failure:
        return "timeout" if failure.stop in ("time", "notebook-time") else "error"
    return "unanswered" if result.missing else "wrong"
