"""Brings the files in the output folder up to date with the gradebook."""

from grader.gradebook.standings import Standing, standings
from grader.gradebook.store import Gradebook, digest
from grader.model.results import Outline
from grader.paths import write_whole
from grader.reports.class_report import class_report
from grader.reports.pages import feedback_page
from grader.reports.result_files import grades_csv, results_json


def publish(book: Gradebook) -> list[Standing]:
    found = standings(book)
    results = [each.result for each in found]
    outlines = book.recall("outlines", dict[str, Outline])
    (book.folder / "feedback").mkdir(exist_ok=True)
    before = book.recall("pages", dict[str, str])
    now = {}
    for each in (each for each in found if each.row):
        assert each.row
        page = each.result.page
        now[page] = digest(each.result, each.row.stamp)
        if before.get(page) != now[page] or not (book.folder / page).exists():
            write_whole(
                book.folder / page, feedback_page(book, each, outlines.get(each.result.exercise or "")).encode()
            )
    for page in before.keys() - now.keys():
        (book.folder / page).unlink(missing_ok=True)
    if now != before:
        book.remember("pages", now)
    write_whole(book.folder / "results.json", results_json(results))
    write_whole(book.folder / "report.html", class_report(found, outlines).encode())
    write_whole(book.folder / "grades.csv", grades_csv(results))
    return found
