"""A query is a student's question about a published mark. A marker answers it in review."""

from collections.abc import Collection

from grader.common.base import GraderError, Record
from grader.gradebook.journal import Conflict
from grader.gradebook.store import Gradebook, now

MOST_CHARACTERS = 2000
_MOST_QUERIES = 3  # on one mark


class Query(Record, frozen=True):
    """One query, with its reply once there is one."""

    id: int
    attempt: int
    question: str
    asked: str  # When.
    text: str
    marker: str
    reply: str


def all_queries(book: Gradebook) -> list[Query]:
    return [Query(*row) for row in book.db.execute("SELECT * FROM queries ORDER BY id").fetchall()]


def queries_on(book: Gradebook, attempts: Collection[int], question: str) -> list[Query]:
    """Returns the queries on one question of these attempts, oldest first."""
    among = ", ".join("?" * len(attempts))
    rows = book.db.execute(
        f"SELECT * FROM queries WHERE attempt IN ({among}) AND question = ? ORDER BY id", (*attempts, question)
    )
    return [Query(*row) for row in rows.fetchall()]


def queries_by_question(book: Gradebook, attempt: int) -> dict[str, list[Query]]:
    """Returns an attempt's queries, also those on a question that has since been renamed or removed."""
    found: dict[str, list[Query]] = {}
    for row in book.db.execute("SELECT * FROM queries WHERE attempt = ? ORDER BY id", (attempt,)).fetchall():
        found.setdefault((query := Query(*row)).question, []).append(query)
    return found


def count_replies(book: Gradebook, attempt: int) -> int:
    return len(book.db.execute("SELECT id FROM queries WHERE attempt = ? AND reply != ''", (attempt,)).fetchall())


def why_no_query(earlier: Collection[Query]) -> str:
    """Returns why a mark with these queries can't have another now, or ""."""
    if any(not query.reply for query in earlier):
        return "Your query on this mark is waiting for a reply."
    return (
        "This mark has been queried as often as it can be. Speak to your instructor."
        if len(earlier) >= _MOST_QUERIES
        else ""
    )


def add_query(book: Gradebook, attempt: int, question: str, text: str) -> None:
    with book.writing():
        if problem := why_no_query(queries_on(book, [attempt], question)):
            raise GraderError(problem)
        values = attempt, question, now(), _checked(text)
        book.db.execute("INSERT INTO queries (attempt, question, asked, text) VALUES (?, ?, ?, ?)", values)


def reply_to(book: Gradebook, number: int, marker: str, text: str) -> None:
    with book.writing():
        update = "UPDATE queries SET marker = ?, reply = ? WHERE id = ? AND reply = ''"
        if not book.db.execute(update, (marker, _checked(text), number)).rowcount:
            raise Conflict("Not sent: that query has been answered since you opened the page.")


def _checked(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= MOST_CHARACTERS:
        raise GraderError(f"Not sent: write something, in at most {MOST_CHARACTERS:,} characters.")
    return text
