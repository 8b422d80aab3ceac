"""Reports results to CI: as JUnit XML and, under GitHub Actions, as a summary and annotations."""

import html
import os
from collections.abc import Sequence
from pathlib import Path

from grader.cli.output.terminal import safe_to_print, score_in_words
from grader.common.paths import write_atomically
from grader.common.results import Result
from grader.common.wording import VERDICTS
from grader.web.reports.csv_json_junit import junit_xml

_SUMMARY_BYTES = 1_000_000  # GitHub drops a summary over 1 MiB.
_ANNOTATIONS = 10  # of each level, in a step


def report_to_ci(results: Sequence[Result], junit: Path | None = None) -> None:
    if junit:
        write_atomically(junit, junit_xml(results))
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    errors = [(result, result.status, " ".join(result.notes)) for result in results if result.score is None]
    warnings = [
        (result, mark.id, mark.feedback)
        for result in results
        for mark in result.questions
        if mark.score not in (None, mark.max_score)
    ]
    for level, found in (("error", errors), ("warning", warnings)):
        for result, subject, message in found[:_ANNOTATIONS]:
            title = _escaped(f"{result.student}: {subject}").replace(":", "%3A").replace(",", "%2C")
            print(f"::{level} title={title}::{_escaped(message)}")
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8") as summary:
            summary.write(_summary(results))


def _escaped(text: str) -> str:
    """Escapes text for a workflow command of GitHub Actions."""
    return safe_to_print(text).replace("%", "%25").replace("\n", "%0A")


def _summary(results: Sequence[Result]) -> str:
    """Returns the table of results for the job's page, cut off at GitHub's limit."""
    # One HTML block with no blank line in it, so that nothing inside is read as Markdown.
    rows: list[str] = []
    size = 0
    for result in results:
        score = score_in_words(result)
        lines = [
            *result.notes,
            *(f"{VERDICTS[mark.verdict][0]} {mark.id}: {mark.feedback}" for mark in result.questions if mark.feedback),
        ]
        cells = (_text(result.shown_name), _text(result.exercise or ""), score, "<br>".join(map(_text, lines)))
        row = f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
        if (size := size + len(row.encode()) + 1) > _SUMMARY_BYTES:
            rows.append(f'<tr><td colspan="4">{len(results) - len(rows):,} more are in results.json.</td></tr>')
            break
        rows.append(row)
    return "\n".join(
        [
            "### Grades\n\n<table><tr><th>Student</th><th>Exercise</th><th>Score</th><th>Feedback</th></tr>",
            *rows,
            "</table>\n",
        ]
    )


def _text(text: str) -> str:
    return html.escape(" ".join(safe_to_print(text).split()))
