"""Brings the files in the output folder up to date with the gradebook."""

from datetime import UTC, datetime

import filelock

from grader.common.base import digest
from grader.common.paths import write_atomically
from grader.gradebook.class_results import ClassResults
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.store import Gradebook
from grader.gradebook.totals import class_totals
from grader.web.reports.class_report import class_report
from grader.web.reports.csv_json_junit import grades_csv, results_json, totals_csv
from grader.web.reports.pages import feedback_page
from grader.web.reports.similarity_report import ComparisonSummary, Originals, report_similar

_PAGE_VERSION = 2  # Raise it to have every gradebook's pages written again.


def publish(book: Gradebook, originals: Originals | None = None) -> list[CurrentResult]:
    """Writes results.json, the CSV files, the class report and each changed feedback page. Returns the results.

    With `originals`, the notebooks are also compared for the copying report.
    """
    # The gradebook is read inside the lock, so that the last to write has the latest marks.
    with filelock.FileLock(book.folder / ".publishing"):
        class_results = ClassResults(book)
        current_results = class_results.everyone()
        results = [result.result for result in current_results]
        write_atomically(book.folder / "results.json", results_json(results))
        write_atomically(book.folder / "grades.csv", grades_csv(results))
        if class_results.schedule.assignments:
            write_atomically(book.folder / "totals.csv", totals_csv(class_totals(class_results, datetime.now(UTC))))
        elif book.recall("has totals", bool):  # Otherwise a file of that name is the user's own.
            (book.folder / "totals.csv").unlink(missing_ok=True)
        book.remember("has totals", bool(class_results.schedule.assignments))
        if originals:
            report_similar(book, current_results, originals)
        report = class_report(current_results, class_results.outlines, book.recall("similar", list[ComparisonSummary]))
        write_atomically(book.folder / "report.html", report.encode())
        (book.folder / "feedback").mkdir(exist_ok=True)
        before = book.recall("pages", dict[str, str])
        now = {
            result.result.page: digest(result.result, result.row.stamp, _PAGE_VERSION)
            for result in current_results
            if result.row
        }
        outdated = {page for page, each in now.items() if before.get(page) != each or not (book.folder / page).exists()}
        if outdated:  # Note them as unwritten first, so that they are written again if this process is killed.
            book.remember("pages", before | dict.fromkeys(outdated, ""))
        for each in (result for result in current_results if result.result.page in outdated):
            page = feedback_page(book, each, class_results.outlines.get(each.result.exercise or ""))
            write_atomically(book.folder / each.result.page, page.encode())
        for page in before.keys() - now.keys():
            (book.folder / page).unlink(missing_ok=True)
        if outdated or now != before:
            book.remember("pages", now)
    return current_results
