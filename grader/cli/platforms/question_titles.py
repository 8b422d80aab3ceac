"""Names a question in an autograder's list of tests."""

from grader.common.results import Mark
from grader.common.wording import format_points


def question_title(exercise: str, mark: Mark, is_undecided: bool) -> str:
    """Returns a test's name. It also says what the platforms have no field for: extra credit, or points left open."""
    points = f"{format_points(mark.max_score)} {'point' if mark.max_score == 1 else 'points'}"
    remarks = ["extra credit"] if mark.extra_credit else []
    remarks += [f"{points}, for a person to mark"] if is_undecided else []
    return f"{exercise}: {mark.id}" + (f" ({'; '.join(remarks)})" if remarks else "")
