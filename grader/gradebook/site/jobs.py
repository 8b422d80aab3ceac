"""The site's queue of grading jobs, and their results.

The queue isn't stored: a job waits as long as its attempt lacks a current result. So a crash can neither lose a job nor
repeat a finished one. An attempt needs an early result, for the student to see at once, and then the real one.
"""

import time
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from grader.common.results import GradedSubmission, Result
from grader.gradebook.store import Gradebook, as_json, packed, unpacked

_FIRST_PAUSE = 5  # seconds before a job that didn't finish is started again; it triples each time
_FAR_BACK = 2000  # hand-ins


class Job(NamedTuple):
    """One grading of one attempt."""

    attempt: int
    exercise: str
    sender: str
    is_early: bool


def waiting_jobs(book: Gradebook, cache_keys: Mapping[str, str], published: Collection[str]) -> list[Job]:
    """Returns the jobs that can be done with the builds of these cache keys, in the order in which to start them.

    Early results come first, and everybody's first job comes before anybody's second. A `published` exercise's early
    results aren't brought up to date, since nobody looks at them.
    """
    rows = book.db.execute(
        """
        SELECT this.id, this.exercise, this.student, substr(due, length(content) + 1), hand_ins.id NOT NULL,
            early.stamp IS NULL, early.stamp IS NOT due, done IS NOT due OR failed, coalesce(starts, 0)
        FROM submissions AS this LEFT JOIN hand_ins ON hand_ins.attempt = this.id
            LEFT JOIN early_results AS early ON early.attempt = this.id
            LEFT JOIN started_jobs AS started ON started.attempt = this.id
        WHERE NOT gone AND coalesce(not_before, 0) <= ?
            AND (done IS NOT due OR failed OR (hand_ins.id NOT NULL AND early.stamp IS NOT due))
        ORDER BY this.id
        """,
        (time.time(),),
    ).fetchall()
    ranked, seen = [], Counter[tuple[str, bool]]()
    for attempt, exercise, sender, cache_key, is_hand_in, is_new, early_is_old, lacks_result, starts in rows:
        is_early = bool(is_hand_in and (is_new or (early_is_old and exercise not in published)))
        if lacks_result and starts % 3 == 2:  # An early grading that keeps failing must not hold up the real one.
            is_early = False
        if cache_keys.get(exercise) == cache_key and (is_early or lacks_result):
            is_awaited = is_early and is_new
            seen[sender, is_awaited] += 1
            ranked.append(
                ((not is_awaited, not is_early, seen[sender, is_awaited]), Job(attempt, exercise, sender, is_early))
            )
    return [job for _, job in sorted(ranked)]


def note_start(book: Gradebook, job: Job) -> None:
    """Counts a start before it is made, so that a notebook which brings the worker down is tried ever more rarely."""
    with book.writing():
        ((starts,),) = book.db.execute("SELECT coalesce(max(starts), 0) FROM started_jobs WHERE attempt = ?", job[:1])
        not_before = time.time() + _FIRST_PAUSE * 3 ** min(starts, 8)
        book.db.execute("INSERT OR REPLACE INTO started_jobs VALUES (?, ?, ?)", (job.attempt, starts + 1, not_before))


def forget_starts(book: Gradebook) -> None:
    """Lets every unfinished job be started at once. That is for when a person has started the site again."""
    with book.writing():
        book.db.execute("DELETE FROM started_jobs")


def finish(
    book: Gradebook, job: Job, cache_key: str, early: GradedSubmission | None, whole: GradedSubmission | None
) -> None:
    """Stores a job's results in one step. With an exercise that hides nothing, one job gives both."""
    with book.writing():
        if early and early.result.status != "failed":
            book.db.execute(
                "INSERT OR REPLACE INTO early_results SELECT id, content || ?, ?, ? FROM submissions WHERE id = ?",
                (cache_key, as_json(early.result), packed(replace(early, result=Result())), job.attempt),
            )
        if whole:
            book.save(job.attempt, whole, cache_key)
        if all(graded.result.status != "failed" for graded in (early, whole) if graded):
            book.db.execute("DELETE FROM started_jobs WHERE attempt = ?", job[:1])


def early_result_of(book: Gradebook, attempt: int) -> Result | None:
    found = book.db.execute("SELECT result FROM early_results WHERE attempt = ?", (attempt,)).fetchall()
    return msgspec.json.decode(found[0][0], type=Result) if found else None


def early_run_of(book: Gradebook, attempt: int) -> GradedSubmission:
    """Returns the outputs and failures of the run that gave the early result."""
    ((run,),) = book.db.execute("SELECT run FROM early_results WHERE attempt = ?", (attempt,))
    return unpacked(run, GradedSubmission)


def count_ahead(book: Gradebook, hand_in: int) -> int:
    """Returns about how many earlier hand-ins still wait for their early result."""
    query = (
        "SELECT count(*) FROM hand_ins WHERE id BETWEEN ? AND ? AND attempt NOT IN (SELECT attempt FROM early_results)"
    )
    return int(book.db.execute(query, (hand_in - _FAR_BACK, hand_in - 1)).fetchall()[0][0])


def troubled_attempts(book: Gradebook) -> set[int]:
    """Returns the attempts whose grading has failed or been cut off, and has had to be started again."""
    return {attempt for (attempt,) in book.db.execute("SELECT attempt FROM started_jobs WHERE starts > 1").fetchall()}
