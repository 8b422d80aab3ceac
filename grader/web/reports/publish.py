"""Brings the files in the output folder up to date with the gradebook."""

import filelock

from grader.common.base import digest
from grader.common.paths import write_atomically
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.store import Gradebook
from grader.web.reports.class_report import class_report
from grader.web.reports.pages import feedback_page
from grader.web.reports.result_files import grades_csv, results_json
from grader.web.reports.similarity_report import Compared, Originals, report_similar

_LOOK = 2  # Raise it to have every gradebook's pages written again.


def publish(book: Gradebook, originals: Originals | None = None) -> list[CurrentResult]:
    """With `originals`, the notebooks are compared too."""
    # The gradebook is read inside the lock, so that the last to write has the latest marks.
    with filelock.FileLock(book.folder / ".publishing"):
        standings = ClassResults(book)
        found = standings.everyone()
        results = [result.result for result in found]
        write_atomically(book.folder / "results.json", results_json(results))
        write_atomically(book.folder / "grades.csv", grades_csv(results))
        if originals:
            report_similar(book, found, originals)
        report = class_report(found, standings.outlines, book.recall("similar", list[Compared]))
        write_atomically(book.folder / "report.html", report.encode())
        (book.folder / "feedback").mkdir(exist_ok=True)
        before = book.recall("pages", dict[str, str])
        now = {result.result.page: digest(result.result, result.row.stamp, _LOOK) for result in found if result.row}
        due = {page for page, each in now.items() if before.get(page) != each or not (book.folder / page).exists()}
        if due:  # After a kill, nobody knows what these hold.
            book.remember("pages", before | dict.fromkeys(due, ""))
        for each in (result for result in found if result.result.page in due):
            page = feedback_page(book, each, standings.outlines.get(each.result.exercise or ""))
            write_atomically(book.folder / each.result.page, page.encode())
        for page in before.keys() - now.keys():
            (book.folder / page).unlink(missing_ok=True)
        if due or now != before:
            book.remember("pages", now)
    return found
