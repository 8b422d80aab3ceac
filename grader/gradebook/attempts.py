"""Adds what was handed in to the gradebook. An earlier attempt stays, and keeps its place in the order."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from grader.common.base import Cell, digest
from grader.gradebook.intake.submissions import Submission
from grader.gradebook.journal import Decided, Dropped, HandMark, Journal, Subject
from grader.gradebook.store import Gradebook, Row, as_json, now, packed


def take_in(
    book: Gradebook, submissions: Sequence[Submission], origins: Collection[str], exercises: Collection[str]
) -> None:
    """`origins` are the PATHs that were searched, and `exercises` the course's."""
    book.save_kept()
    found = [(submission, _content_of(submission)) for submission in submissions]
    with book.writing():
        changes, rows = book.db.total_changes, book.rows()
        if _follow_renamed_exercises(book, rows, found, exercises):
            rows = book.rows()
        theirs: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            theirs[row.submission.sender.key].append(row)
        arrival, seen, newcomers = max((max(row.arrival, row.returned) for row in rows), default=0) + 1, set(), []
        visited = {*book.recall("origins", list[str]), *(row.submission.origin for row in rows)}
        for each, content in found:
            known = theirs.get(each.sender.key, [])
            seen.add(number := _store(book, each, content, known, arrival))
            if known and each.origin not in visited:
                book.db.execute("UPDATE submissions SET returned = ? WHERE id = ?", (arrival, number))
            if not each.exercise:  # With --exercise, the others' notebooks are unmatched, and are still there.
                seen.update(row.id for row in known if (row.content, row.submission.file) == (content, each.file))
            elif not known:
                newcomers.append((each, content, number))
        gone = [row for row in rows if row.submission.origin in origins and row.id not in seen and not row.is_gone]
        book.db.executemany("UPDATE submissions SET gone = 1 WHERE id = ?", [(row.id,) for row in gone])
        staying = {(submission.sender.key, submission.origin) for submission in submissions}
        left = [row for row in gone if (row.submission.sender.key, row.submission.origin) not in staying]
        _follow_renamed_students(book, left, newcomers)
        book.remember("origins", sorted({*visited, *origins}))
        if book.db.total_changes != changes:
            book.regroup()


def _content_of(submission: Submission) -> str:
    """A digest of the work itself, so that a notebook which was only run and saved again is no new attempt."""
    return digest(tuple(cell.without_evidence() for cell in submission.cells), *sorted(submission.own.items()))


def _store(book: Gradebook, submission: Submission, content: str, theirs: Sequence[Row], arrival: int) -> int:
    details = replace(submission, cells=())
    same = [
        row for row in theirs if row.submission.exercise == submission.exercise and _is_same(row, submission, content)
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
    """One that the course no longer has, and whose notebooks now answer another."""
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
        book.db.execute("UPDATE OR IGNORE submissions SET exercise = ?, due = '' WHERE exercise = ?", (new, old))
        book.db.execute("UPDATE journal SET exercise = ? WHERE exercise = ?", (new, old))
    return bool(renamed)


def _follow_renamed_students(
    book: Gradebook, left: Sequence[Row], newcomers: Sequence[tuple[Submission, str, int]]
) -> None:
    """A notebook that has moved to a folder of another name takes its marks along."""
    if not left or not newcomers:
        return
    heirs: dict[tuple[str, str], list[tuple[Submission, int]]] = defaultdict(list)
    for submission, content, number in newcomers:
        heirs[submission.origin, content].append((submission, number))
    journal = Journal(book)
    changes: dict[Subject, Decided] = {}
    for row in left:
        for heir, number in heirs.get((row.submission.origin, row.content), ()):
            key = row.submission.sender.key
            changes[Subject("dropped", key, "", str(row.id))] = Dropped()
            for line in journal.latest("mark", key, heir.exercise):
                if isinstance(line.value, HandMark):
                    changes[line.subject._replace(student=heir.sender.key)] = replace(line.value, submission=number)
    if changes:
        journal.write(changes, "", "followed notebooks to their new names")
