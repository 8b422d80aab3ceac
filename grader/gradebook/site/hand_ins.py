"""Takes in a notebook on the site. Each hand-in is kept with its file and its time of arrival, and is never changed."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.common.base import Cell, GraderError, Record
from grader.common.paths import path_clashes
from grader.common.site_protocol import MOST_BYTES, TOO_LARGE, Upload, file_without_links, is_no_work, without_links
from grader.common.wording import code, counted
from grader.gradebook.attempts import add_attempt
from grader.gradebook.cache_keys import exercise_finder
from grader.gradebook.deadlines import Deadlines
from grader.gradebook.intake.student_files import MOST_FILES
from grader.gradebook.intake.submissions import Submission
from grader.gradebook.site.accounts import Account
from grader.gradebook.site.built_exercises import stub_cells
from grader.gradebook.site.offered import Offered
from grader.gradebook.store import Gradebook
from grader.lms.interface import order_of
from grader.notebooks.reading import Notebook, Unreadable, read_notebook
from grader.student.handouts import without_key


class Refused(GraderError):
    """A hand-in was not taken, and has cost no try. The message tells the student why."""


class Unconfirmed(GraderError):
    """A hand-in was not taken yet, because the student should first be asked. The message says what it would cost."""


class HandIn(Record, frozen=True):
    """One stored hand-in. Its id is the number on its receipt."""

    id: int
    account: int
    exercise: str
    attempt: int  # Its row among the gradebook's attempts.
    arrived: datetime
    name: str
    file: str  # The digest under which its bytes are kept.
    team: str  # The team that it was handed in for, or "".


def hand_ins_of(book: Gradebook, offered: Offered, account: Account, exercise: str) -> list[HandIn]:
    """Returns what a student or their team has handed in for an exercise, earliest first.

    A hand-in stays with the team that it was for, as long as there is a team of that name.
    """
    if not (assignment := offered.schedule.assignment_of(exercise)):
        return []
    team, members = offered.team_of(account, assignment)
    from_them = f"exercise = ? AND (account IN ({', '.join('?' * len(members))}) OR team = ?)"
    found = _where(book, from_them, exercise, *(member.id for member in members), team or None)
    return [each for each in found if each.team == team or not offered.has_team(assignment, each.team)]


def hand_ins_for(book: Gradebook, exercise: str) -> list[HandIn]:
    return _where(book, "exercise = ?", exercise)


def exercises_handed_in(book: Gradebook) -> set[str]:
    return {exercise for (exercise,) in book.db.execute("SELECT DISTINCT exercise FROM hand_ins").fetchall()}


def hand_in_with(book: Gradebook, number: int) -> HandIn | None:
    return next(iter(_where(book, "id = ?", number)), None)


def take_hand_in(
    book: Gradebook, offered: Offered, account: Account, upload: Upload, arrived: datetime, meant_for: str = ""
) -> tuple[HandIn, bool]:
    """Stores a hand-in, and returns it and whether it is new. It is on the disk when this returns.

    The same work as last time isn't new: it gets the earlier receipt, so that sending it again after a lost reply costs
    neither a try nor a day. `meant_for` is the exercise that the student chose, if any. Raises `Refused` or
    `Unconfirmed`.
    """
    upload = _checked(upload)
    try:
        notebook = read_notebook(upload.notebook)
    except Unreadable as error:
        raise Refused(str(error)) from None
    exercise = _exercise_of(notebook, upload.name, offered, meant_for)
    assignment = offered.schedule.assignment_of(exercise)
    assert assignment
    cells = tuple(replace(cell, source=sys.intern(cell.source)) for cell in map(without_key, notebook.cells))
    with book.writing():
        deadlines = offered.deadlines(book, account, assignment)
        if not deadlines.has_opened(arrived):
            raise Refused(f"{assignment.name} hasn't opened yet.")
        own = {name: book.keep(content) for name, content in upload.files.items()}
        submission = Submission(
            account.as_sender(*offered.team_of(account, assignment)),
            upload.name,
            exercise=exercise,
            cells=cells,
            own=own,
        )
        earlier = hand_ins_of(book, offered, account, exercise)
        if earlier and _is_same_work(book, earlier[-1], submission):
            return earlier[-1], False
        if problem := why_not_open(offered, deadlines, len(earlier), arrived):
            raise Refused(problem)
        if not own and _work_in(cells) == _work_in(stub_cells(book.folder, exercise)):
            raise Refused("This notebook is just as it was handed out. Save your work, and hand in the saved file.")
        if upload.can_confirm and (costs := costs_of_handing_in(offered, account, deadlines, earlier, arrived)):
            raise Unconfirmed(" ".join(costs))
        for address in notebook.pictures.values():
            book.keep(address.encode())
        return _store(book, offered, account, submission, book.keep(upload.notebook), arrived), True


def why_not_open(offered: Offered, deadlines: Deadlines, tries_used: int, moment: datetime) -> str:
    """Returns why a student can hand in no more of an exercise that has opened, or ""."""
    name = deadlines.assignment.name
    if deadlines.is_closed(moment):
        closed = deadlines.closes if deadlines.closes and moment > deadlines.closes else None
        when = f"closed on {offered.schedule.shown(closed)}" if closed else "is closed, since its marks are published"
        return f"{name} {when}. Ask your instructor if you need an extension."
    if tries_used >= deadlines.tries:
        return f"You have used your {counted(deadlines.tries, 'try', 'tries')} for this exercise. The last one counts."
    return ""


def costs_of_handing_in(
    offered: Offered, account: Account, deadlines: Deadlines, earlier: Sequence[HandIn], moment: datetime
) -> list[str]:
    """Returns a sentence for each thing that a student may regret about handing in now."""
    costs, schedule = [], offered.schedule
    if earlier and earlier[-1].account != account.id:
        sender, when = offered.accounts[earlier[-1].account].name, schedule.shown(earlier[-1].arrived)
        costs.append(f"This takes the place of what {sender} handed in for your team on {when}.")
    if earlier and deadlines.due and deadlines.assignment.late_per_day:
        before, now = (schedule.days_late(deadlines.due, each) for each in (earlier[-1].arrived, moment))
        if now > before:
            state = f"{counted(before, 'day')} late" if before else "on time"
            costs.append(f"This is {counted(now, 'day')} late, and takes the place of a hand-in that was {state}.")
    if len(earlier) + 1 == deadlines.tries:
        costs.append("This is your last try.")
    return costs


def _is_same_work(book: Gradebook, earlier: HandIn, submission: Submission) -> bool:
    has_same_files = book.row(earlier.attempt).submission.own == submission.own
    return has_same_files and _work_in(book.cells(earlier.attempt)) == _work_in(submission.cells)


def _work_in(cells: Iterable[Cell]) -> list[Cell]:
    """Returns what a notebook holds, without its saved run and without the cells that only hand it in."""
    return [cell.without_evidence() for cell in cells if cell.kind != "code" or not is_no_work(cell.source)]


def _checked(upload: Upload) -> Upload:
    """Returns the upload with safe names and without any personal link, or raises `Refused`."""
    if upload.size > MOST_BYTES:
        raise Refused(TOO_LARGE)
    if len(upload.files) > MOST_FILES:
        raise Refused(f"At most {MOST_FILES:,} files may come with a notebook.")
    files: dict[str, bytes] = {}
    for name, content in upload.files.items():
        parts = name.split("/")
        if (
            len(name) > 500
            or not all(part and part == _plain_name(part) for part in parts)
            or path_clashes(name, files)
        ):
            raise Refused(f"{code(name)} can't be the name of a file beside the notebook. Rename it.")
        files[name] = file_without_links(content)
    return replace(
        upload,
        name=_plain_name(upload.name) or "notebook.ipynb",
        notebook=file_without_links(upload.notebook),
        files=files,
    )


def _plain_name(name: str) -> str:
    """Returns a file's name without folders, control codes or links, and short enough for any disk."""
    last = PurePosixPath(without_links(name).replace("\\", "/")).name
    return (
        "".join(filter(str.isprintable, last)).encode()[-150:].decode(errors="ignore").strip()
        if re.search(r"[^.]", last)
        else ""
    )


def _exercise_of(notebook: Notebook, name: str, offered: Offered, meant_for: str) -> str:
    """Returns the exercise that a notebook answers, or raises `Refused`."""
    found = exercise_finder(offered.summaries)(notebook, name.lower())
    if not found and meant_for in offered.summaries:
        found = exercise_finder(offered.summaries, meant_for)(notebook, name.lower())
    if not found:
        raise Refused("This notebook is none of this course's exercises. Start from the one on the course's site.")
    if meant_for and found != meant_for:
        raise Refused(f"This notebook is {code(found)}, and not {code(meant_for)}. Hand it in under its own name.")
    return found


def _store(
    book: Gradebook, offered: Offered, account: Account, submission: Submission, file: str, arrived: datetime
) -> HandIn:
    book.save_kept()
    ((number,),) = book.db.execute("SELECT coalesce(max(id), 0) + 1 FROM hand_ins")
    submitted = str(arrived.astimezone(offered.schedule.zone))
    sender = replace(submission.sender, submitted=submitted, order=order_of(str(arrived)))
    attempt = add_attempt(book, replace(submission, sender=sender, file=f"receipt {number}/{submission.file}"))
    values = number, account.id, submission.exercise, attempt, arrived.isoformat(), submission.file, file, sender.team
    book.db.execute("INSERT INTO hand_ins VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
    return HandIn(number, account.id, submission.exercise, attempt, arrived, submission.file, file, sender.team)


def _where(book: Gradebook, condition: str, *values: object) -> list[HandIn]:
    rows = book.db.execute(f"SELECT * FROM hand_ins WHERE {condition} ORDER BY arrived, id", values).fetchall()
    return [
        HandIn(number, account, exercise, attempt, datetime.fromisoformat(arrived), *rest)
        for number, account, exercise, attempt, arrived, *rest in rows
    ]
