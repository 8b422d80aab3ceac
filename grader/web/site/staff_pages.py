"""The pages on which staff follow the class: who has handed in, what the class is stuck on, and any one student."""

import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

import flask
from msgspec.structs import replace

from grader.common.results import Result
from grader.common.wording import clip
from grader.course.schedule import Assignment
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.deadlines import deadlines_for
from grader.gradebook.queries import all_queries
from grader.gradebook.site import jobs
from grader.gradebook.site.accounts import Account
from grader.gradebook.site.built_exercises import students_files
from grader.gradebook.site.course_watcher import PROBLEMS
from grader.gradebook.site.hand_ins import exercises_handed_in, hand_in_with, hand_ins_of
from grader.gradebook.totals import AssignmentTotal, remarks_on_grants, total_for
from grader.web.reports.class_report import ExerciseReport, exercise_report
from grader.web.site.context import assignment_named, book, offered, person_in, render, site
from grader.web.site.downloads import hand_in_download, stub_download

pages = flask.Blueprint("staff", __name__, url_prefix="/staff")
_MOST_FOUND, _MOST_FAULTS = 100, 8
_FAULTS = ("wrong", "partial", "error", "timeout")
_RELOAD_SECONDS = 30


@dataclass(frozen=True)
class _StudentRow:
    """One student's work in one assignment, by exercise."""

    account: Account
    results: dict[str | None, CurrentResult]
    total: AssignmentTotal


def overview() -> str:
    """Renders the first page for staff."""
    with site().results() as results:
        entries, remarks = [], [*results.remarks_on_groups(), *remarks_on_grants(results)]
        remarks += [
            f"Work was handed in for {name}, which is in no assignment now, so it counts in no total."
            " If you have renamed that exercise, give it its old name back. If not, drop that work in review."
            for name in sorted(exercises_handed_in(book()) - offered().summaries.keys())
        ]
        for each in offered().schedule.assignments:
            theirs = [current for name in each.exercises for current in _results_of(results, name)]
            handed_in = (
                any(
                    current.result.exercise in each.exercises
                    for current in results.by_person().get(person_in(results, student), ())
                )
                for student in offered().students
            )
            entries.append((deadlines_for(results.journal, each), sum(handed_in), _work_left(theirs)))
    return render(
        "overview.html",
        entries=entries,
        now=datetime.now(UTC),
        students=len(offered().students),
        problems=book().recall(PROBLEMS, dict[str, str]),
        unbuilt=[name for name in offered().summaries if not students_files(book().folder, name)],
        troubled=len(jobs.troubled_attempts(book())),
        queries=sum(not query.reply for query in all_queries(book())),
        remarks=remarks,
        has_totals=bool(results.schedule.assignments),
    )


@pages.get("/assignment/<name>")
def assignment(name: str) -> tuple[str, int, dict[str, str]]:
    """Shows how the class is getting on with an assignment. It reloads itself while work may come in."""
    chosen, now = assignment_named(name), datetime.now(UTC)
    with site().results() as results:
        rows = [_row(results, student, chosen, now) for student in offered().students]
        by_exercise = {exercise: _results_of(results, exercise) for exercise in chosen.exercises}
        deadlines, outlines = deadlines_for(results.journal, chosen), results.outlines
    reports: dict[str, tuple[ExerciseReport, list[tuple[tuple[str, str], int]]]] = {}
    for exercise, theirs in by_exercise.items():
        if (graded := list(filter(None, map(_as_far_as_known, theirs)))) and exercise in outlines:
            reports[exercise] = exercise_report(outlines[exercise], graded), _stuck_on(graded)
    page = render(
        "assignment.html",
        deadlines=deadlines,
        now=now,
        rows=sorted(rows, key=lambda row: row.account.name.casefold()),
        titles={exercise: offered().title_of(exercise) for exercise in chosen.exercises},
        reports=reports,
        team_of=lambda account: offered().team_of(account, chosen)[0],
        left=_work_left([current for theirs in by_exercise.values() for current in theirs]),
    )
    return page, 200, {} if deadlines.is_closed(now) else {"Refresh": str(_RELOAD_SECONDS)}


@pages.get("/students")
def students() -> str:
    """Lists the students whose name or id has every word that was typed, in any order and however accented."""
    typed = flask.request.args.get("q", "")[:200]
    words = _plain(typed.replace(",", " ")).split()
    everyone = (account for account in offered().accounts.values() if account.role == "student")
    found = [
        each for each in everyone if all(word in _plain(" ".join([each.name, *each.person.ids])) for word in words)
    ]
    found.sort(key=lambda account: account.name.casefold())
    return render("students.html", typed=typed, found=found[:_MOST_FOUND], count=len(found))


@pages.get("/student/<int:number>")
def student(number: int) -> str:
    """Shows one student's hand-ins, deadlines and totals. A lead can grant extensions here."""
    account, now = student_with(number), datetime.now(UTC)
    with site().results() as results:
        rows = [(each, _row(results, account, each, now)) for each in offered().schedule.assignments]
    entries = []
    for each, row in rows:
        team = offered().team_of(account, each)
        hand_ins = {exercise: hand_ins_of(book(), offered(), account, exercise) for exercise in each.exercises}
        entries.append((offered().deadlines(book(), account, each), team, row, hand_ins))
    return render("student.html", account=account, entries=entries, zone=offered().schedule.timezone or "UTC")


@pages.get("/receipt/<int:number>/notebook")
def handed_in_file(number: int) -> flask.Response:
    hand_in = (hand_in_with(book(), number) if number < 2**63 else None) or flask.abort(404)
    return hand_in_download(hand_in)


@pages.get("/exercise/<exercise>/notebook")
def stub(exercise: str) -> flask.Response:
    """Gives staff a stub as students get it, also before its assignment opens."""
    return stub_download(exercise, with_data=False) if exercise in offered().summaries else flask.abort(404)


def student_with(number: int) -> Account:
    """Returns the student's account with this id, or ends the request with 404."""
    account = offered().accounts.get(number)
    return account if account and account.role == "student" else flask.abort(404)


def _row(results: ClassResults, account: Account, chosen: Assignment, now: datetime) -> _StudentRow:
    person = person_in(results, account)
    theirs = (each for each in results.by_person().get(person, ()) if each.result.exercise in chosen.exercises)
    return _StudentRow(
        account, {each.result.exercise: each for each in theirs}, total_for(results, person, chosen, now)
    )


def _results_of(results: ClassResults, exercise: str) -> list[CurrentResult]:
    return [student.results[exercise] for student in results.students if exercise in student.results]


def _as_far_as_known(current: CurrentResult) -> Result | None:
    """Returns a result or, while that waits its turn behind other students' early feedback, the early one."""
    if current.result.status == "graded":
        return current.result
    early = jobs.early_result_of(book(), current.row.id) if current.row else None
    return early and replace(early, student=current.result.student)


def _stuck_on(results: list[Result]) -> list[tuple[tuple[str, str], int]]:
    """Returns the commonest faults, each as its question and what one such student was told, and how many have it."""
    faulty = [mark for result in results for mark in result.questions if mark.verdict in _FAULTS and not mark.by_person]
    kinds = Counter((mark.id, mark.mistake or mark.group or mark.feedback) for mark in faulty)
    told = {(mark.id, mark.mistake or mark.group or mark.feedback): mark.feedback or mark.comment for mark in faulty}
    return [((kind[0], clip(told[kind], 300)), count) for kind, count in kinds.most_common(_MOST_FAULTS)]


def _work_left(results: list[CurrentResult]) -> dict[str, int]:
    """Counts what must still happen before these results are final, by a phrase that says what."""
    left: dict[str, int] = defaultdict(int)
    for current in results:
        left["notebooks to be graded"] += current.result.status != "graded"
        left["answers for a person to mark"] += len(current.result.outstanding)
        left["doubts to settle"] += len(current.doubts)
    return {what: count for what, count in left.items() if count}


def _plain(text: str) -> str:
    """Returns only a text's letters, digits and spaces, in lower case and without accents."""
    return "".join(each for each in unicodedata.normalize("NFKD", text.casefold()) if each.isalnum() or each.isspace())
