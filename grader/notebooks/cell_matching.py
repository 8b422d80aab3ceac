"""Finds which cell of a submission each cell of the stub has become, whatever the student deleted, copied or edited.

The stub is the notebook that was handed out, and a `Slot` describes one of its cells. Each pair of a slot and a cell
gets a score for their likeness. The matching is the set of pairs with the highest total that keeps both in order.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from grader.common.base import Cell
from grader.notebooks.check_calls import checked_questions
from grader.notebooks.layout import Slot, lines_of, names_set_in, words_in

_MOST_CANDIDATES = 20  # The cells that are tried for one slot.
_LEAST_LIKENESS = 0.2
_LEAST_SHARE_OF_WORDS = 0.4


class CellFeatures(NamedTuple):
    """What a submitted cell is recognised by, in the same form as a `Slot` has it."""

    is_code: bool
    label: str  # nbgrader's id for the cell.
    lines: frozenset[int]  # The checksums of its lines.
    names: frozenset[int]  # The checksums of the names that it sets or, in a text, of its words.
    checks: frozenset[str]  # The questions that it calls `check` on.

    @classmethod
    def of(cls, cell: Cell, with_words: bool) -> "CellFeatures":
        """`with_words` says that the stub's texts are known by their words too, so that those must be hashed."""
        code = cell.source if cell.kind == "code" else ""
        return cls(
            is_code=cell.kind == "code",
            label=cell.label,
            lines=lines_of(cell.source),
            names=names_set_in(code) if code else words_in(cell.source if with_words else ""),
            checks=frozenset(checked_questions(code)),
        )


class _Matching(NamedTuple):
    """Some pairs of a slot and a cell, as a linked list from the last pair backwards, and their total likeness."""

    total: float
    slot: int = -1
    cell: int = -1
    earlier: "_Matching | None" = None  # None only in the empty matching.


def match_cells(slots: Sequence[Slot], cells: Sequence[CellFeatures]) -> dict[int, int]:
    """Returns the index of the matching cell, by the index of each slot that has one."""
    cells_with: dict[object, set[int]] = defaultdict(set)
    for index, cell in enumerate(cells):
        for feature in (*cell.lines, *cell.names, *cell.checks, *filter(None, [cell.label])):
            cells_with[feature].add(index)

    # best[n] is the best matching of the slots so far that uses only the first n cells.
    best = [_Matching(0)] * (len(cells) + 1)
    for slot_index, slot in enumerate(slots):
        features = (*slot.lines, *(slot.names if slot.is_answer or not slot.is_code else ()), *slot.checks, slot.label)
        related = {index for feature in features for index in cells_with.get(feature, ())}
        likeness = {index: _likeness(slot, cells[index]) for index in related}
        candidates = sorted(related, key=lambda index: (-likeness[index], index))[:_MOST_CANDIDATES]
        extended = [
            _Matching(best[index].total + likeness[index], slot_index, index, best[index])
            for index in sorted(candidates)
        ]
        for matching in extended:
            for count in range(matching.cell + 1, len(best)):
                if best[count].total >= matching.total:
                    break
                best[count] = matching

    cell_of_slot = {}
    matching = best[-1]
    while matching.earlier:
        cell_of_slot[matching.slot] = matching.cell
        matching = matching.earlier
    return cell_of_slot


def _likeness(slot: Slot, cell: CellFeatures) -> float:
    """Score how alike the two are: up to 1 for shared lines and names, and 2 each for the same label and check."""
    has_label = slot.label == cell.label != ""
    if slot.is_code != cell.is_code:
        return float(has_label)
    score = 0.0
    if shared_lines := len(cell.lines.intersection(slot.lines)):
        # Students add lines to an answer's cell, so those don't count against it.
        score = shared_lines / len(slot.lines if slot.is_answer else cell.lines.union(slot.lines))
    if slot.is_answer and slot.names:
        score = (score + len(cell.names.intersection(slot.names)) / len(slot.names)) / 2
    elif slot.names and not slot.is_code:
        share = len(cell.names.intersection(slot.names)) / len(cell.names.union(slot.names))
        is_shortened = len(cell.names) > 1 and cell.names <= {*slot.names}  # As when only its heading is left.
        score = max(score, 0.9 * share if share >= _LEAST_SHARE_OF_WORDS else 0.3 * is_shortened)
    score = score + 2 * has_label + 2 * bool(cell.checks.intersection(slot.checks))
    return score if score > _LEAST_LIKENESS else 0
