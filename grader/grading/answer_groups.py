"""Gives equal wrong answers the same group, so that they earn the same credit and a person can mark them at once."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.common.base import digest
from grader.common.plain_values import Opaque, containers_in, size_of
from grader.common.results import Mark
from grader.grading.question_code import NotebookCode
from grader.marking import missing_answers
from grader.values.conversion import content_of
from grader.values.digests import digest_of
from grader.values.summaries import loose_digest

_LARGEST = 2**22  # bytes. A larger value equals only an exact copy.
# The value doesn't show these.
_FAULTS_OF_METHOD = (
    "hard-coded",
    "library-call",
    "forbidden-method",
    "required-method",
    "several-answers",
    "not-stored",
)


def with_groups(marks: Sequence[Mark], work: NotebookCode) -> tuple[Mark, ...]:
    """Returns the marks, with `group` set on each that lost points by its value, its tests or an error."""
    at_fault = ("wrong", "partial", "error", "timeout")
    return tuple(replace(mark, group=_group_of(mark, work)) if mark.verdict in at_fault else mark for mark in marks)


def _group_of(mark: Mark, work: NotebookCode) -> str:
    if answer := work.run.answers.get(mark.id):
        if any(isinstance(part, Opaque) for part in containers_in(answer.value)):
            return ""  # Nothing is known of what it holds.
        is_small = size_of(answer.value) <= _LARGEST
        value = loose_digest(content_of(answer.value)) if is_small else digest_of(answer.value)
        return digest(value, mark.mistake if mark.mistake in _FAULTS_OF_METHOD else "")[:16]
    if tests := [(result.share, result.message) for test, result in work.run.tests.items() if test[0] == mark.id]:
        return digest(tests)[:16]
    failed = missing_answers.failed_cells(mark.id, work.placement.cells, work.run)
    failure = work.failures[failed[0]] if failed else None
    return digest(failure.stop, failure.error, failure.message)[:16] if failure else ""
