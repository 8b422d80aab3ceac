"""Questions that the grader left to a person. They have no score, and no report may count them as 0."""

from grader.common.results import Mark, Result


def undecided_in(result: Result) -> list[Mark]:
    """The questions that are usually marked automatically, but have no score here until a person gives one."""
    return [each for each in result.outstanding if not each.by_person]
