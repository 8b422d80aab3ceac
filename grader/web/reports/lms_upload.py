"""Fills in the sheet of grades that the instructor downloaded from an LMS, and packs the feedback to go back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from grader.common.base import GraderError
from grader.common.results import Outline
from grader.common.wording import code, counted, format_points, listed
from grader.course.packaging import zipped
from grader.course.schedule import Schedule
from grader.gradebook.class_lists import remember_lateness, site_schedule
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.intake.rosters import Person, people_in, read_class_sheet
from grader.gradebook.results_for_sheet import ResultsForSheet
from grader.gradebook.store import Gradebook
from grader.lms.interface import GradeColumn, TakesGrades
from grader.lms.moodle_worksheet import remarks_on
from grader.lms.spreadsheets import cell_at
from grader.web.reports.feedback_notebook import feedback_notebook
from grader.web.reports.pages import feedback_page


@dataclass
class FilledSheet:
    """The sheet to upload, and what the instructor has to be told about it."""

    column: str  # The heading of the column that was filled in.
    sheet: bytes = b""
    grades: int = 0  # How many grades it holds.
    points: float = 0  # What the column is worth.
    own_points: float = 0  # What the exercises are worth.
    final: dict[int, CurrentResult] = field(default_factory=dict)  # By row, those whose feedback may go back.
    undelivered: dict[str, str] = field(default_factory=dict)  # By page, why other final feedback can't.
    outstanding: list[str] = field(default_factory=list)  # For each student who was left out, the reason.
    remarks: list[str] = field(default_factory=list)


def fill_in(
    lms: TakesGrades, path: Path, book: Gradebook, exercises: Sequence[str], column: str | None, points: float | None
) -> FilledSheet:
    """Fills in one column, and keeps only the rows of students whose mark is complete and beyond doubt.

    Several exercises are added up, as are the notebooks of one assignment in nbgrader.
    """
    sheet = read_class_sheet(path)
    rows = people_in(sheet, path)
    target = lms.grade_column(sheet, column)
    filled, people = FilledSheet(sheet.headings[at := target.at]), [person for person, _ in rows]
    points = _points(target, points, f"{filled.column!r} in {path}")
    book.remember("sheet", people)  # So that review can settle who is who, even without a roster.
    downloaded = {row.submission.exercise for row in book.rows() if row.submission.sender.lms == lms.NAME}
    remember_lateness(book, people, downloaded.intersection(exercises))
    theirs: dict[Person, list[CurrentResult]] = defaultdict(list)
    for_sheet, roster = ResultsForSheet(book, people, lms.NAME, exercises), book.recall("roster", list[Person])
    differs_from_roster = bool(roster) and [person.ids for person in roster] != [person.ids for person in people]
    regrouped, handed_in = for_sheet.regrouped(), for_sheet.handed_in()
    worth = {
        result.result.exercise: result.result.max_score or 0 for result in handed_in if result.result.status == "graded"
    }
    if len(exercises) > 1 and (unknown := [name for name in exercises if name not in worth]):
        raise GraderError(f"No notebook for {listed(unknown)} is graded, so its share of the column isn't known.")
    filled.points, filled.own_points = points, sum(worth.values())
    for each in handed_in:
        assert each.row
        # Work that came under a name alone, from outside the LMS, may be that of anyone with that name.
        for person in each.match.people or (() if each.sender.lms else each.match.candidates):
            theirs[person].append(each)
        if each.sender.is_anonymous and not each.match.people:
            reason = _reason_to_leave_out([each], exercises[:1])
            filled.final |= {} if reason else {each.row.id: each}
            filled.outstanding.append(
                f"{each.sender.name}: {reason or 'it is anonymous, so only its feedback goes back.'}"
            )
        elif not each.match.people:
            who = f"{each.result.student} {each.result.student_id}".strip()
            filled.outstanding.append(f"{who}: no row in {path.name} is clearly theirs.")
    graded, schedule = [], site_schedule(book)
    assignments = set(filter(None, map(schedule.assignment_of, exercises)))
    for person, row in rows:
        if cell_at(row, at).upper() == "EX":
            filled.remarks += [f"{person.label} is excused, and has handed in."] if theirs[person] else []
            continue
        row += [""] * (at + 1 - len(row))
        if excused := [each.name for each in assignments if for_sheet.is_excused(person, each)]:
            is_whole = len(excused) == len(set(map(schedule.assignment_of, exercises)))
            row[at] = lms.EXCUSED
            graded += [row] if lms.EXCUSED and is_whole else []
            outcome = f"gets {lms.EXCUSED}" if lms.EXCUSED and is_whole else "is left out of the CSV"
            filled.remarks.append(f"{person.label} is excused from {listed(excused)}, and {outcome}.")
            continue
        moved = f"their group differs from the roster's. If {path.name} is right, grade again with it as --roster."
        if reason := moved if person in regrouped else _reason_to_leave_out(theirs[person], exercises):
            filled.outstanding.append(f"{person.label}: {reason}")
            continue
        parts = [result for result in theirs[person] if result.result.exercise]
        lacking = set(exercises) - {part.result.exercise for part in parts}
        if any(for_sheet.may_still_come(person, each, lacking) for each in assignments):
            filled.outstanding.append(
                f"{person.label}: {listed(sorted(lacking))} may still be handed in, or be in a file that is in doubt."
            )
            continue
        out_of = sum((worth | {result.result.exercise: result.result.max_score or 0 for result in parts}).values())
        score, penalty = (points * each / (out_of or 1) for each in _score_and_penalty(parts, schedule))
        grade = score - penalty
        if days := max(result.result.days_late for result in parts):
            cost = (
                f"{format_points(score)} less a penalty of {format_points(penalty)}"
                if penalty
                else "no penalty taken off"
            )
            filled.remarks.append(f"{person.label} was {counted(days, 'day')} late: {cost}.")
        filled.remarks += _remarks_on(person, parts, exercises)
        most = (target.points or points) if target.is_capped else grade
        if round(grade - most, 2) > 0:
            filled.remarks.append(
                f"{person.label} has {format_points(grade)} with extra credit, and gets {format_points(most)}:"
                f" {lms.NAME.title()} takes no grade above the maximum."
            )
        row[at] = format_points(min(grade, most)).replace(".", target.decimal_mark)
        filled.final |= {result.row.id: result for result in parts if result.row}
        graded.append(row)
    filled.remarks += [
        f"{name} is still open on the site for some of these students, so their grades may yet change."
        for name in sorted(
            each.name for each in assignments if for_sheet.is_open_on_the_site(each, filled.final.values())
        )
    ]
    filled.remarks += [*for_sheet.remarks_on_groups(), *remarks_on(sheet)]
    if (
        differs_from_roster
        and filled.outstanding
        and (downloaded or not schedule.assignments)
        and not for_sheet.by_sheet.has_site
    ):
        filled.remarks.append(f"If review doesn't list a doubt from here, grade again with --roster {path}.")
    _hold_back_feedback(lms, filled, [*people, *roster])
    filled.grades, filled.sheet = len(graded), lms.upload(sheet, at, graded)
    return filled


def _score_and_penalty(parts: Sequence[CurrentResult], schedule: Schedule) -> tuple[float, float]:
    """Returns the sum of these results' scores, and of the late penalties that the LMS won't take off itself."""
    left_to_lms = {name for each in schedule.assignments if each.lms_applies_penalty for name in each.exercises}
    penalty = sum(part.result.penalty for part in parts if part.result.exercise not in left_to_lms)
    return sum(part.result.score or 0 for part in parts), penalty


def _points(column: GradeColumn, given: float | None, place: str) -> float:
    """Returns what full marks come to in the column."""
    if not (points := given or column.points):
        raise GraderError(f"Nothing says how many points {place} is worth. Give that with --points.")
    if column.is_capped and column.points and points > column.points:
        raise GraderError(
            f"{place} takes no grade above {format_points(column.points)}, which is less than --points. Raise the"
            " assignment's maximum and download the sheet again, or leave --points out."
        )
    return points


def _hold_back_feedback(lms: TakesGrades, filled: FilledSheet, people: Sequence[Person]) -> None:
    """Moves the feedback that the LMS would drop, or could give to somebody else, from `final` to `undelivered`.

    An LMS finds the student by the number in the file's name. A Moodle team's files have the group's number, which
    some versions of Moodle look up among the participants' numbers instead.
    """
    owners = {person.ids[0]: person for person in people if person.lms == lms.NAME and person.ids}
    is_on_site = any(result.sender.account for result in filled.final.values())
    for row, result in list(filled.final.items()):
        sender, theirs = result.sender, {one for person in result.match.people for one in person.ids[:1]}
        if sender.account or (is_on_site and sender.lms != lms.NAME):  # They read it on the site.
            del filled.final[row]
            continue
        if sender.lms != lms.NAME:
            why = f"the work didn't come in {lms.NAME.title()}'s download."
        elif not lms.feedback_name(sender, result.result.file):
            why = f"{lms.NAME.title()} has no name under which it takes feedback for {sender.name}."
        elif sender.id in owners and sender.id not in theirs:
            why = f"{lms.NAME.title()} could give it to {owners[sender.id].label}, whose number its name would have."
        else:
            continue
        filled.undelivered[filled.final.pop(row).result.page] = why


def _remarks_on(person: Person, parts: Sequence[CurrentResult], exercises: Sequence[str]) -> Iterator[str]:
    """Yields warnings about a grade that is exported all the same."""
    if person.is_draft:
        yield f"{person.label} is graded on what is still a draft."
    if lacking := [name for name in exercises if all(result.result.exercise != name for result in parts)]:
        yield f"{person.label} gets no points for {listed(lacking)}, for which nothing was handed in."
    yield from (
        f"{person.label} ({result.result.exercise}): {' '.join(result.concerns)}" for result in parts if result.concerns
    )


def feedback_files(lms: TakesGrades, book: Gradebook, final: Sequence[CurrentResult]) -> dict[str, bytes]:
    """Returns the feedback files, by the name under which the LMS takes each back. `final` comes from `fill_in`."""
    outlines, files = book.recall("outlines", dict[str, Outline]), {}
    by_name: dict[str, list[CurrentResult]] = defaultdict(list)
    for each in final:
        by_name[lms.feedback_name(each.sender, each.result.file)].append(each)
    for name, parts in by_name.items():
        if lms.TAKES_NOTEBOOKS and name.lower().endswith(".zip"):
            names = [PurePosixPath(result.result.file).name for result in parts]
            names = names if len(set(names)) == len(names) else [f"{result.result.exercise}.ipynb" for result in parts]
            files[name] = zipped(
                {own: feedback_notebook(book, result) for own, result in zip(names, parts, strict=True)}
            )
            continue
        for part in parts:
            stem, dot, kind = name.rpartition(".")
            own = f"{stem}-{part.result.exercise}{dot}{kind}" if len(parts) > 1 else name
            outline = outlines.get(part.result.exercise or "")
            files[own] = (
                feedback_notebook(book, part) if lms.TAKES_NOTEBOOKS else feedback_page(book, part, outline).encode()
            )
    return files


def _reason_to_leave_out(handed_in: Sequence[CurrentResult], exercises: Sequence[str]) -> str:
    """Returns why one person's results give no final grade, or "" if they do."""
    if not (results := [result.result for result in handed_in]):
        return "nothing was handed in."
    if doubts := [doubt for result in results for doubt in result.doubts]:
        return f"{' '.join(doubts)} Settle that in `grader review`."
    known = [result for result in results if result.exercise]
    if len({result.exercise for result in known}) < len(known):
        return "work under two names may be theirs. Put their id on the roster, or drop one in `grader review`."
    # A file that can't be read may be the notebook that is lacking.
    for result in known if len(known) == len(exercises) else results:
        if result.status != "graded":
            return f"{result.status}. {result.notes[0]}"
        if waiting := [code(mark.id) for mark in result.outstanding]:
            return f"{listed(waiting)} {'is' if len(waiting) == 1 else 'are'} still to be marked in `grader review`."
    return ""
