"""Adds what was handed in to the gradebook as attempts. An earlier attempt is never replaced.

An origin is one of the paths that were given to `grader grade`. An attempt's arrival is the number of the run that
first saw it.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from grader.common.base import Cell, digest
from grader.course.schedule import Schedule
from grader.gradebook.class_lists import rename_assignment
from grader.gradebook.deadlines import KINDS
from grader.gradebook.intake.submissions import Submission
from grader.gradebook.journal import Decided, Dropped, HandMark, Journal, Subject
from grader.gradebook.store import Gradebook, Row, as_json, now, packed


def add_attempts(
    book: Gradebook, submissions: Sequence[Submission], origins: Collection[str], exercises: Collection[str]
) -> None:
    """Stores the new submissions, and marks as gone those that are no longer under these `origins`.

    `exercises` are the course's. Marks follow an exercise or a student's folder that has only been renamed.
    """
    book.save_kept()
    found = [(submission, _content_of(submission)) for submission in submissions]
    with book.writing():
        changes, rows = book.db.total_changes, book.rows()
        if _follow_renamed_exercises(book, rows, found, exercises):
            rows = book.rows()
        earlier_rows: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            earlier_rows[row.submission.sender.key].append(row)
        arrival, seen, newcomers = max((max(row.arrival, row.returned) for row in rows), default=0) + 1, set(), []
        visited = {*book.recall("origins", list[str]), *(row.submission.origin for row in rows)}
        for incoming, content in found:
            known = earlier_rows.get(incoming.sender.key, [])
            seen.add(number := _store(book, incoming, content, known, arrival))
            if known and incoming.origin not in visited:
                book.db.execute("UPDATE submissions SET returned = ? WHERE id = ?", (arrival, number))
            if not incoming.exercise:  # With --exercise, the others' notebooks are unmatched, and are still there.
                seen.update(row.id for row in known if (row.content, row.submission.file) == (content, incoming.file))
            elif not known:
                newcomers.append((incoming, content, number))
        gone = [row for row in rows if row.submission.origin in origins and row.id not in seen and not row.is_gone]
        book.db.executemany("UPDATE submissions SET gone = 1 WHERE id = ?", [(row.id,) for row in gone])
        staying = {(submission.sender.key, submission.origin) for submission in submissions}
        left = [row for row in gone if (row.submission.sender.key, row.submission.origin) not in staying]
        _follow_renamed_students(book, left, newcomers)
        book.remember("origins", sorted({*visited, *origins}))
        if book.db.total_changes != changes:
            book.regroup()


def add_attempt(book: Gradebook, submission: Submission) -> int:
    """Stores one hand-in from the site as the latest attempt, and returns its id.

    Other processes notice it by its revision, so that they needn't read the whole class again.
    """
    ((arrival,),) = book.db.execute("SELECT coalesce(max(max(arrival, returned)), 0) + 1 FROM submissions")
    number = _store(book, submission, _content_of(submission), (), arrival)
    book.db.execute(
        "UPDATE submissions SET due = content || ?, revision = (SELECT max(revision) + 1 FROM submissions)"
        " WHERE id = ?",
        (book.recall("cache keys", dict[str, str]).get(submission.exercise, ""), number),
    )
    return number


def rename_exercise(book: Gradebook, old: str, new: str) -> None:
    """Moves an exercise's attempts and marks to its new name. Call it inside a transaction.

    They are then graded again, which stores the exercise's questions and points under that name too.
    """
    book.db.execute("UPDATE OR IGNORE submissions SET exercise = ?, done = NULL WHERE exercise = ?", (new, old))
    book.db.execute("UPDATE hand_ins SET exercise = ? WHERE exercise = ?", (new, old))
    book.db.execute("UPDATE journal SET exercise = ? WHERE exercise = ? AND kind NOT IN (?, ?, ?)", (new, old, *KINDS))
    book.regroup()


def _content_of(submission: Submission) -> str:
    """Returns a digest of the work itself, so that a notebook which was only run and saved again is no new attempt."""
    return digest(tuple(cell.without_evidence() for cell in submission.cells), *sorted(submission.own.items()))


def _store(book: Gradebook, submission: Submission, content: str, earlier_rows: Sequence[Row], arrival: int) -> int:
    """Returns the id of this submission's attempt, which is added unless one of the student's earlier rows has it."""
    details = replace(submission, cells=())
    same = [
        row
        for row in earlier_rows
        if row.submission.exercise == submission.exercise and _is_same(row, submission, content)
    ]
    if row := next((row for row in same if (row.submission.file, row.content) == (submission.file, content)), None):
        if row.is_gone or row.submission != details:
            book.db.execute(
                "UPDATE submissions SET origin = ?, details = ?, gone = 0 WHERE id = ?",
                (submission.origin, as_json(details), row.id),
            )
        if book.cells(row.id) != submission.cells:  # Grading reads what the saved run tells, too.
            book.db.execute("UPDATE notebooks SET cells = ? WHERE id = ?", (packed(submission.cells), row.id))
            book.db.execute("UPDATE submissions SET done = NULL WHERE id = ?", (row.id,))
        return row.id
    if same and submission.cells:  # A copy of the first download is no later than it.
        arrival = max(row.arrival for row in same)
    number = book.db.execute(
        "INSERT INTO submissions (student, exercise, file, origin, arrival, details, content, received)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            submission.sender.key,
            submission.exercise,
            submission.file,
            submission.origin,
            arrival,
            as_json(details),
            content,
            now(),
        ),
    ).lastrowid
    book.db.execute("INSERT INTO notebooks (id, cells) VALUES (?, ?)", (number, packed(submission.cells)))
    return number or 0


def _is_same(row: Row, submission: Submission, content: str) -> bool:
    """Whether a stored attempt holds the same work as this submission, whose digest is `content`."""
    if row.content == content or row.received:
        return row.content == content
    # Version 1 kept only each cell's type and text.
    plain = (
        Cell(cell.kind, re.sub(r"attachment:[0-9a-f]{32}\b(?![-.])", "", cell.source)) for cell in submission.cells
    )
    return row.content == digest(tuple(plain))


def _follow_renamed_exercises(
    book: Gradebook, rows: Sequence[Row], found: Sequence[tuple[Submission, str]], exercises: Collection[str]
) -> bool:
    """Moves attempts and marks from an exercise that is gone to the one that its notebooks now answer.

    Returns whether any moved.
    """
    former: dict[str, list[Row]] = defaultdict(list)
    for row in (each for each in rows if each.submission.exercise not in (*exercises, "")):
        former[row.submission.sender.key].append(row)
    renamed = {
        row.submission.exercise: submission.exercise
        for submission, content in found
        for row in former.get(submission.sender.key, ())
        if submission.exercise and _is_same(row, submission, content)
    }
    for old, new in renamed.items():
        rename_exercise(book, old, new)
        # An assignment is often named after its one exercise, and is then renamed with it.
        assignments = [each.name for each in book.recall("schedule", Schedule).assignments]
        if new in assignments and old not in assignments:
            rename_assignment(book, old, new)
    return bool(renamed)


def _follow_renamed_students(
    book: Gradebook, left: Sequence[Row], newcomers: Sequence[tuple[Submission, str, int]]
) -> None:
    """Moves the marks of each notebook that has `left` one name and come back under a new one."""
    if not left or not newcomers:
        return
    by_content: dict[tuple[str, str], list[tuple[Submission, int]]] = defaultdict(list)
    for submission, content, number in newcomers:
        by_content[submission.origin, content].append((submission, number))
    journal = Journal(book)
    changes: dict[Subject, Decided] = {}
    for row in left:
        for moved, number in by_content.get((row.submission.origin, row.content), ()):
            key = row.submission.sender.key
            changes[Subject("dropped", key, "", str(row.id))] = Dropped()
            for line in journal.latest("mark", key, moved.exercise):
                if isinstance(line.value, HandMark):
                    changes[line.subject._replace(student=moved.sender.key)] = replace(line.value, submission=number)
    if changes:
        journal.write(changes, "", "followed notebooks to their new names")
