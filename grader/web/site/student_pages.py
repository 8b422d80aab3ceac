"""The pages of a student: their assignments, handing in by upload, receipts, feedback and queries.

Every route starts from the student who is signed in, and none takes another student's name or number on trust.
"""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import flask
from msgspec.structs import replace

from grader.common.base import GraderError
from grader.common.site_protocol import Upload
from grader.course.schedule import Assignment
from grader.gradebook import queries
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.deadlines import Deadlines
from grader.gradebook.site import jobs
from grader.gradebook.site.accounts import Account
from grader.gradebook.site.built_exercises import students_files
from grader.gradebook.site.hand_ins import HandIn, Refused, costs_of_handing_in, hand_ins_of, why_not_open
from grader.gradebook.totals import AssignmentTotal, total_for
from grader.web.reports.pages import GradedNotebook, feedback_values
from grader.web.site import receipts
from grader.web.site.context import book, go_to, me, offered, person_in, render, site
from grader.web.site.downloads import hand_in_download, stub_download

pages = flask.Blueprint("student", __name__)


@dataclass(frozen=True, kw_only=True)
class _ExerciseEntry:
    """What a student's first page shows of one exercise."""

    name: str
    title: str
    has_data: bool
    hand_ins: list[HandIn]
    early_summary: str  # Of the last hand-in.
    why_not_open: str
    costs: list[str]  # Of handing in now.
    came_another_way: bool  # Staff have added work of theirs from a download or a mail.
    replies: int  # To their queries.
    published: CurrentResult | None


@dataclass(frozen=True, kw_only=True)
class _AssignmentEntry:
    """What a student's first page shows of one assignment. One that hasn't opened has no exercises."""

    deadlines: Deadlines
    team: tuple[str, list[Account]]
    exercises: list[_ExerciseEntry]
    is_closed: bool
    lateness: str  # Of work that would be handed in now.
    total: AssignmentTotal | None  # Once it is published.


def assignments() -> str:
    """Renders a student's first page, with what they can work on above what is to come and what is over."""
    entries = [_entry(assignment, datetime.now(UTC)) for assignment in offered().schedule.assignments]
    entries.sort(key=lambda entry: (not entry.exercises, entry.is_closed))
    values = {
        "needs_link": not site().is_on_hub,
        "accounts": offered().accounts,
        "days_late": offered().schedule.days_late,
    }
    return render("assignments.html", entries=entries, **values)


@pages.get("/exercise/<exercise>/notebook")
def stub(exercise: str) -> flask.Response:
    _deadlines_of(exercise)
    return stub_download(exercise, with_data="with_data" in flask.request.args)


@pages.post("/exercise/<exercise>/hand-in")
def hand_in(exercise: str) -> Any:
    _deadlines_of(exercise)
    try:
        stored, is_new = receipts.hand_in_request(_uploaded, exercise)
    except Refused as refusal:
        return render(
            "message.html", title="Not handed in", message=f"{refusal} This has cost no try.", tone="wrong"
        ), 422
    if not is_new:
        flask.flash(receipts.REPEATED, "note")
    return go_to("student.receipt", number=stored.id)


@pages.get("/receipt/<int:number>")
def receipt(number: int) -> Any:
    """Shows a receipt with the early feedback. Until that is ready, the page reloads itself."""
    stored, _, deadlines = receipts.own_hand_in(number)
    found, result = receipts.receipt_for(number)
    values = {
        "receipt": found,
        "exercise": stored.exercise,
        "is_published": deadlines.shows_everything(datetime.now(UTC)),
    }
    if not result:
        reload = {"Refresh": str(math.ceil(found.wait_seconds or 30))}
        return render("receipt_waiting.html", **values), 200, reload
    row = book().row(stored.attempt)
    result = replace(result, student=row.submission.sender.name, file=stored.name)
    notebook = GradedNotebook(book(), row, run=jobs.early_run_of(book(), row.id))
    shown = feedback_values(
        CurrentResult(result, row.submission.sender, result), notebook, offered().title_of(stored.exercise)
    )
    return render("receipt.html", **values, **shown)


@pages.get("/receipt/<int:number>/notebook")
def own_file(number: int) -> flask.Response:
    stored, _, _ = receipts.own_hand_in(number)
    return hand_in_download(stored)


@pages.get("/exercise/<exercise>/feedback")
def feedback(exercise: str, problem: str = "") -> str:
    """Shows the whole feedback on the work that counts, with people's marks. `problem` is about a query."""
    current = _published_result(exercise)
    assert current.row
    notebook = GradedNotebook(book(), current.row) if current.result.status == "graded" else None
    row = current.row
    if current.handed_in_at:
        shown = replace(
            current.result,
            submitted=f"on {offered().schedule.shown(current.handed_in_at)}",
            file=current.result.file.rpartition("/")[2],
        )
        current = replace(current, result=shown)
    left_over = queries.queries_by_question(book(), row.id)
    asked = {mark.id: left_over.pop(mark.id, []) for mark in current.result.questions}
    return render(
        "published.html",
        exercise=exercise,
        queries=asked,
        left_over=left_over,
        why_no_query=queries.why_no_query,
        most=queries.MOST_CHARACTERS,
        problem=problem,
        posted=flask.request.form,
        **feedback_values(current, notebook, offered().title_of(exercise)),
    )


@pages.post("/exercise/<exercise>/query")
def query(exercise: str) -> Any:
    current, question = _published_result(exercise), flask.request.form.get("question", "")
    if not current.row or question not in [mark.id for mark in current.result.questions]:
        flask.abort(404)
    try:
        queries.add_query(book(), current.row.id, question, flask.request.form.get("text", ""))
    except GraderError as error:
        return feedback(exercise, str(error)), 400
    return go_to("student.feedback", exercise=exercise, _anchor=f"q-{question}")


def _deadlines_of(exercise: str) -> Deadlines:
    """Returns the student's deadlines for an exercise. One that hasn't opened gives 404, as one that doesn't exist."""
    assignment = offered().schedule.assignment_of(exercise) or flask.abort(404)
    deadlines = offered().deadlines(book(), me(), assignment)
    return deadlines if deadlines.has_opened(datetime.now(UTC)) else flask.abort(404)


def _published_result(exercise: str) -> CurrentResult:
    """Returns the student's result that counts, or ends the request unless they may see it."""
    if not _deadlines_of(exercise).shows_everything(datetime.now(UTC)):
        flask.abort(403, "The marks for this exercise aren't published for you yet.")
    with site().results() as results:
        found = _own_results(results).get(exercise)
    return found or flask.abort(404, "Nothing of yours was handed in for this exercise.")


def _own_results(results: ClassResults) -> dict[str | None, CurrentResult]:
    """Returns the student's results by exercise.

    Work from a download is matched to them by name or id. Work from the site must be their own or their team's.
    """
    found = {}
    for current in results.by_person().get(person_in(results, me()), []):
        theirs = hand_ins_of(book(), offered(), me(), current.result.exercise or "")
        if current.row and (not current.sender.account or current.row.id in [each.attempt for each in theirs]):
            found[current.result.exercise] = current
    return found


def _entry(assignment: Assignment, now: datetime) -> _AssignmentEntry:
    deadlines, team = offered().deadlines(book(), me(), assignment), offered().team_of(me(), assignment)
    total, published, exercises = None, {}, []
    if deadlines.shows_everything(now):
        with site().results() as results:
            total = total_for(results, person_in(results, me()), assignment, now)
            published = _own_results(results)
    for name in assignment.exercises if deadlines.has_opened(now) else ():
        theirs = hand_ins_of(book(), offered(), me(), name)
        early = jobs.early_result_of(book(), theirs[-1].attempt) if theirs else None
        entry = _ExerciseEntry(
            name=name,
            title=offered().title_of(name),
            has_data=len(students_files(book().folder, name)) > 1,
            hand_ins=theirs,
            early_summary=receipts.summary_of(early) if early else "",
            why_not_open=why_not_open(offered(), deadlines, len(theirs), now),
            came_another_way=not theirs and name in offered().downloaded and _has_result(name),
            costs=costs_of_handing_in(offered(), me(), deadlines, theirs, now),
            replies=queries.count_replies(book(), current.row.id)
            if (current := published.get(name)) and current.row
            else 0,
            published=current,
        )
        exercises.append(entry)
    return _AssignmentEntry(
        deadlines=deadlines,
        team=team,
        exercises=exercises,
        is_closed=deadlines.is_closed(now),
        lateness=receipts.lateness_of(now, deadlines),
        total=total,
    )


def _has_result(exercise: str) -> bool:
    with site().results() as results:
        return exercise in _own_results(results)


def _uploaded() -> Upload:
    """Returns the files in the form. Of several, one must be the notebook, and the others go beside it."""
    files = {each.filename: each.read() for each in flask.request.files.getlist("files") if each.filename}
    notebooks = [name for name in files if ".ipynb" in name.lower()] or list(files)
    if len(notebooks) != 1:
        raise Refused("Choose one notebook, with any files of your own that it needs.")
    return Upload(notebooks[0], files.pop(notebooks[0]), files)
