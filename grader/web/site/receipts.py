"""Takes in a student's hand-in, and words its receipt, for both the site's pages and `grader.submit()`.

A receipt shows the *early result*, which is graded without the hidden tests and cases.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime

import flask
from werkzeug.exceptions import TooManyRequests

from grader.common.results import Result
from grader.common.site_protocol import Receipt, ShownMark, Upload
from grader.common.wording import code, counted, format_points, listed
from grader.gradebook.deadlines import Deadlines
from grader.gradebook.site import jobs
from grader.gradebook.site.hand_ins import HandIn, hand_in_with, hand_ins_of, take_hand_in
from grader.web.review.server import arrival
from grader.web.site.context import book, me, offered, site

_LARGE = 5 * 2**20  # bytes
_LONGEST_WAIT = 20  # seconds
REPEATED = "This is the same work as you handed in last, so that receipt stands, and no try was used."
_places: dict[int, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(2))  # By account.
_reading_large_file = threading.Lock()


def hand_in_request(read_upload: Callable[[], Upload], meant_for: str = "") -> tuple[HandIn, bool]:
    """Stores what came with this request, as `take_hand_in` does, and tells the grading process."""
    with _room():
        stored = take_hand_in(book(), offered(), me(), read_upload(), arrival(), meant_for)
    site().wake_worker()
    return stored


@contextmanager
def _room() -> Iterator[None]:
    """Keeps one student from taking all of the server's threads, and large files from taking all of its memory."""
    if not (place := _places[me().id]).acquire(blocking=False):
        raise TooManyRequests("Another hand-in of yours is being stored. Wait a moment, and try again.")
    try:
        with _reading_large_file if (flask.request.content_length or 0) > _LARGE else nullcontext():
            yield
    finally:
        place.release()


def own_hand_in(number: int) -> tuple[HandIn, list[HandIn], Deadlines]:
    """Returns a hand-in of this student or their team, all of theirs for that exercise, and their deadlines.

    Anybody else's hand-in gives the same 404 as one that doesn't exist.
    """
    hand_in = hand_in_with(book(), number) if number < 2**63 else None
    if hand_in and (assignment := offered().schedule.assignment_of(hand_in.exercise)):
        theirs = hand_ins_of(book(), offered(), me(), hand_in.exercise)
        if hand_in in theirs:
            return hand_in, theirs, offered().deadlines(book(), me(), assignment)
    return flask.abort(404)


def receipt_for(number: int) -> tuple[Receipt, Result | None]:
    """Returns the receipt of one of the student's hand-ins, and its early result if that is ready."""
    hand_in, theirs, deadlines = own_hand_in(number)
    result, sender = jobs.early_result_of(book(), hand_in.attempt), offered().accounts[hand_in.account]
    is_troubled = not result and hand_in.attempt in jobs.troubled_attempts(book())
    summary = summary_of(result) if result else ""
    if is_troubled:
        summary = "The grader has had trouble with it, and will try again. It is stored, and this costs you nothing."
    marks, notes = (result.questions, result.notes) if result else ((), ())
    when, lateness = offered().schedule.shown(hand_in.arrived), lateness_of(hand_in.arrived, deadlines)
    student_files = book().row(hand_in.attempt).submission.own
    files = listed(map(code, student_files)) if student_files else ""
    receipt = Receipt(
        number=number,
        heading=f"Receipt {number}: {hand_in.exercise} from {sender.name}, stored on {when}",
        remarks=tuple(
            filter(
                None,
                (
                    files and f"It came with {files}.",
                    lateness and f"It is {lateness}.",
                    _on_tries(hand_in, theirs, deadlines),
                ),
            )
        ),
        page=flask.url_for("student.receipt", number=number),
        wait_seconds=0 if summary else min(0.08 + 0.2 * jobs.count_ahead(book(), number), _LONGEST_WAIT),
        summary=summary,
        notes=tuple(note for note in notes if all(note not in mark.feedback for mark in marks)),
        marks=tuple(ShownMark(mark.id, mark.verdict, mark.score, mark.max_score, mark.feedback) for mark in marks),
    )
    return receipt, result


def summary_of(result: Result) -> str:
    """Returns an early result in one line."""
    later = sum(mark.max_score for mark in result.outstanding)
    marked = sum(mark.max_score for mark in result.questions if mark.score is not None and not mark.extra_credit)
    score, whole = format_points(result.score or 0), format_points(result.max_score or 0)
    if later and not marked:
        return f"No points yet: all {whole} are decided when the marks are published"
    if not later:
        return f"{score} of {whole} points"
    return f"{score} of the {format_points(marked)} points that can be checked now. The whole exercise has {whole}"


def lateness_of(moment: datetime, deadlines: Deadlines) -> str:
    """Returns a phrase on how late work is that arrives at this moment, and what that costs, or ""."""
    if not deadlines.due or not (days := offered().schedule.days_late(deadlines.due, moment)):
        return ""
    share = min(1, days * deadlines.assignment.late_per_day)
    cost = f", which costs {format_points(100 * share)}% of the whole assignment's points" if share else ""
    return f"{counted(days, 'day')} late{cost}"


def _on_tries(hand_in: HandIn, theirs: list[HandIn], deadlines: Deadlines) -> str:
    place = f"This is try {theirs.index(hand_in) + 1} of {max(deadlines.tries, len(theirs))}."
    if hand_in != theirs[-1]:
        return f"{place} You have handed in again since, and the last one counts."
    if deadlines.shows_everything(now := datetime.now(UTC)):
        return f"{place} This is only its early feedback. Your published marks are on the site's first page."
    return place if deadlines.is_closed(now) else f"{place} The last one that you hand in counts."
