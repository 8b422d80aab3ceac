"""The copying report: similar.csv, and a page with each pair or group side by side. Nothing of it reaches a student."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

from markupsafe import Markup

from grader.common.base import Cell, Record, digest
from grader.common.paths import write_atomically
from grader.common.results import Result
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.similarity.pairs import ClassComparison, SharedCell
from grader.gradebook.store import Gradebook
from grader.web.reports import safe_html
from grader.web.reports.csv_json_junit import as_text_cell, csv_bytes
from grader.web.reports.pages import templates

_MOST_SHOWN = 100  # pairs and groups of one exercise, on the page

# Gives an exercise's stub and solution, or None if the course no longer has that exercise.
Originals: TypeAlias = Callable[[str], tuple[Sequence[Cell], Sequence[Cell]] | None]


class ComparisonSummary(Record, frozen=True):
    """The counts from comparing one exercise's notebooks, which the class report shows too."""

    exercise: str
    notebooks: int
    too_short: int
    pairs: int  # With those inside groups.
    groups: int = 0


@dataclass(frozen=True)
class _AlikeNotebooks:
    """A pair or a group. The first two of its notebooks are shown side by side."""

    results: list[Result]
    evidence: str
    rows: list[list[tuple[int, Markup] | None]]  # Each side's cell, with its number.


def report_similar(book: Gradebook, current_results: Sequence[CurrentResult], originals: Originals) -> None:
    """Compares each exercise's notebooks and writes both files, unless no notebook or name has changed."""
    graded: dict[str, list[CurrentResult]] = defaultdict(list)
    for current in current_results:
        if current.result.status == "graded" and current.result.exercise:
            graded[current.result.exercise].append(current)
    stamp = digest(
        [(result.row and result.row.stamp, result.result.student, result.result.page) for result in current_results],
        [result.result.shown_name for result in current_results],
    )
    files = [book.folder / f"similar.{kind}" for kind in ("csv", "html")]
    if stamp == book.recall("compared", str) and all(file.exists() for file in files):
        return
    text, sections = io.StringIO(), []
    writer = csv.writer(text)
    writer.writerow(["exercise", "student", "other", "score", "evidence"])
    for exercise, group in sorted(graded.items()):
        if not (given := originals(exercise)):
            continue
        results, rows = [result.result for result in group], [result.row.id for result in group if result.row]
        comparison = ClassComparison(results, lambda at, rows=rows: book.cells(rows[at]), *given)  # type: ignore[misc]
        for likeness in (likenesses := comparison.listed_pairs()):
            who = (results[at].student for at in likeness.pair)
            evidence = "; ".join(likeness.evidence).replace("`", "")
            writer.writerow([*map(as_text_cell, (exercise, *who)), likeness.score, as_text_cell(evidence)])
        findings = list(islice(_findings(comparison), _MOST_SHOWN))
        compared = ComparisonSummary(
            exercise, len(group), comparison.too_short, len(likenesses), len(comparison.groups)
        )
        sections.append((compared, findings))
    write_atomically(files[0], csv_bytes(text.getvalue()))
    write_atomically(
        files[1], templates.get_template("similar.html").render(sections=sections, most=_MOST_SHOWN).encode()
    )
    book.remember("similar", [compared for compared, _ in sections])
    book.remember("compared", stamp)


def _findings(comparison: ClassComparison) -> Iterator[_AlikeNotebooks]:
    """Yields the groups of alike notebooks, and then the pairs outside them."""
    for group in comparison.groups:
        rows = _side_by_side(*comparison.shared_cells((group.members[0], group.members[1]), group))
        yield _AlikeNotebooks([comparison.results[at] for at in group.members], group.evidence, list(rows))
    for likeness in comparison.likenesses:
        rows = _side_by_side(*comparison.shared_cells(likeness.pair))
        yield _AlikeNotebooks(
            [comparison.results[at] for at in likeness.pair], "; ".join(likeness.evidence), list(rows)
        )


def _side_by_side(ours: list[SharedCell], theirs: list[SharedCell]) -> Iterator[list[tuple[int, Markup] | None]]:
    """Yields rows that put each of our cells beside the most similar of theirs. Cells with shared text come first."""
    for our in sorted(ours, key=lambda each: not each.keys):
        best = max(theirs, key=lambda other: (len(our.keys & other.keys), other.number == our.number), default=None)
        is_match = best and (our.keys & best.keys or (not best.keys and best.number == our.number))
        if best and is_match:
            theirs.remove(best)
        yield [_shown(our), _shown(best) if best and is_match else None]
    yield from ([None, _shown(their)] for their in theirs)


def _shown(shared: SharedCell) -> tuple[int, Markup]:
    as_html = safe_html.python if shared.cell.kind == "code" else safe_html.verbatim
    return shared.number, as_html(shared.cell.source, tuple(sorted(shared.lines)))
