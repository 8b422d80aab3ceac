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
from grader.common.paths import write_whole
from grader.common.results import Result
from grader.gradebook.current_result import CurrentResult
from grader.gradebook.similarity.pairs import ClassComparison, SharedCell
from grader.gradebook.store import Gradebook
from grader.web.reports import safe_html
from grader.web.reports.pages import templates
from grader.web.reports.result_files import as_text_cell, csv_bytes

_MOST_SHOWN = 100  # pairs and groups of one exercise, on the page

# By exercise: its stub and its solution, or nothing if the course has it no longer.
Originals: TypeAlias = Callable[[str], tuple[Sequence[Cell], Sequence[Cell]] | None]


class Compared(Record, frozen=True):
    """What came of one exercise."""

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


def report_similar(book: Gradebook, standings: Sequence[CurrentResult], originals: Originals) -> None:
    graded: dict[str, list[CurrentResult]] = defaultdict(list)
    for each in standings:
        if each.result.status == "graded" and each.result.exercise:
            graded[each.result.exercise].append(each)
    stamp = digest(
        [(each.row and each.row.stamp, each.result.student, each.result.page) for each in standings],
        [each.result.shown_name for each in standings],
    )
    files = [book.folder / f"similar.{kind}" for kind in ("csv", "html")]
    if stamp == book.recall("compared", str) and all(each.exists() for each in files):
        return
    text, sections = io.StringIO(), []
    writer = csv.writer(text)
    writer.writerow(["exercise", "student", "other", "score", "evidence"])
    for exercise, group in sorted(graded.items()):
        if not (given := originals(exercise)):
            continue
        results, rows = [each.result for each in group], [each.row.id for each in group if each.row]
        comparison = ClassComparison(results, lambda at, rows=rows: book.cells(rows[at]), *given)  # type: ignore[misc]
        for likeness in (likenesses := comparison.listed_pairs()):
            who = (results[at].student for at in likeness.pair)
            evidence = "; ".join(likeness.evidence).replace("`", "")
            writer.writerow([*map(as_text_cell, (exercise, *who)), likeness.score, as_text_cell(evidence)])
        findings = list(islice(_findings(comparison), _MOST_SHOWN))
        compared = Compared(exercise, len(group), comparison.too_short, len(likenesses), len(comparison.rings))
        sections.append((compared, findings))
    write_whole(files[0], csv_bytes(text.getvalue()))
    write_whole(files[1], templates.get_template("similar.html").render(sections=sections, most=_MOST_SHOWN).encode())
    book.remember("similar", [each for each, _ in sections])
    book.remember("compared", stamp)


def _findings(comparison: ClassComparison) -> Iterator[_AlikeNotebooks]:
    for ring in comparison.rings:
        rows = _side_by_side(*comparison.shared_cells((ring.members[0], ring.members[1]), ring))
        yield _AlikeNotebooks([comparison.results[at] for at in ring.members], ring.evidence, list(rows))
    for each in comparison.likenesses:
        rows = _side_by_side(*comparison.shared_cells(each.pair))
        yield _AlikeNotebooks([comparison.results[at] for at in each.pair], "; ".join(each.evidence), list(rows))


def _side_by_side(ours: list[SharedCell], theirs: list[SharedCell]) -> Iterator[list[tuple[int, Markup] | None]]:
    """Each of our cells beside the one of theirs that is most like it. The marked ones come first."""
    for each in sorted(ours, key=lambda each: not each.keys):
        best = max(theirs, key=lambda other: (len(each.keys & other.keys), other.number == each.number), default=None)
        is_match = best and (each.keys & best.keys or (not best.keys and best.number == each.number))
        if best and is_match:
            theirs.remove(best)
        yield [_shown(each), _shown(best) if best and is_match else None]
    yield from ([None, _shown(each)] for each in theirs)


def _shown(shared: SharedCell) -> tuple[int, Markup]:
    as_html = safe_html.python if shared.cell.kind == "code" else safe_html.verbatim
    return shared.number, as_html(shared.cell.source, tuple(sorted(shared.lines)))
