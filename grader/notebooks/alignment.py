"""Works out where in a submission each question is answered and tested, by lining it up with the stub.

The stub is the notebook that was handed out, and a `Slot` describes one of its cells. This is for questions that
can't be found by name: those that tests mark, those that a person marks from their cells, and unnamed answers.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from grader.common.base import Cell
from grader.notebooks.cell_matching import CellFeatures, match_cells
from grader.notebooks.check_calls import looks_like_a_check_cell
from grader.notebooks.layout import Slot

# Text in the cells that Otter or this grader add to every notebook.
_BOILERPLATE = re.compile(
    r"# Initialize Otter|## Submission\n\nMake sure|---\n\nTo double-check your work"
    r"|# Run this cell first: it|\*\*How this works"
)


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where the questions are in one submission. The numbers are indices of cells, and the keys are questions."""

    cells: Sequence[Cell] = ()  # The cells to run: with the student's copies of tests blanked, locked cells put back.
    stops: dict[str, int] = field(default_factory=dict)  # The cell before which the question's tests run.
    last_stops: dict[str, int] = field(default_factory=dict)  # The same, but after the last copy of its test's cell.
    work: dict[str, tuple[int, ...]] = field(default_factory=dict)  # The cells that hold the student's own work on it.
    unsure: frozenset[str] = frozenset()  # The questions whose answer may be anywhere.


def place(slots: Sequence[Slot], cells: Sequence[Cell]) -> Placement:
    """Line a submission's cells up with the stub's slots, and return where each question is."""
    if not slots:
        return Placement(cells=cells)
    alignment = _Alignment(slots, cells)
    to_run = alignment.cells_to_run()
    stops, last_stops = alignment.test_positions()
    question_slots = _slots_by_question(slots)
    work = {
        question: tuple(index for index in alignment.edited_cells(span) if _may_be_work(to_run[index], cells[index]))
        for question, span in question_slots.items()
    }
    unsure = frozenset(question for question, span in question_slots.items() if not alignment.is_located(span))
    return Placement(cells=to_run, stops=stops, last_stops=last_stops, work=work, unsure=unsure)


class _Alignment:
    """A submission's cells, matched with the stub's slots. A `span` is the indices of one question's slots."""

    def __init__(self, slots: Sequence[Slot], cells: Sequence[Cell]) -> None:
        self.slots = slots
        self.cells = cells
        self.is_plain = any(slot.is_unnamed for slot in slots)
        self.features = [CellFeatures.of(cell, with_words=self.is_plain) for cell in cells]
        self.cell_of_slot = match_cells(slots, self.features)
        self.check_cells = [self._copies_of_check(index) for index in range(len(slots))]  # By slot.

    def cells_to_run(self) -> list[Cell]:
        """Returns the cells with locked ones put back, and with tests blanked: the course's own copies of those run."""
        to_run = list(self.cells)
        for slot_index, slot in enumerate(self.slots):
            for index in self.check_cells[slot_index]:
                calls_check = self.features[index].checks.intersection(slot.checks)
                to_run[index] = self.cells[index] if calls_check else Cell("code", "")
            matched = self.cell_of_slot.get(slot_index)
            if matched is not None and slot.locked is not None and self.cells[matched].label == slot.label:
                to_run[matched] = Cell("code", slot.locked)
        return to_run

    def test_positions(self) -> tuple[dict[str, int], dict[str, int]]:
        """Return, by question, the cell that follows its check's cell, and the cell that follows the last copy of that.

        If the student deleted the check's cell, the next cell that is left of the stub stands in.
        """
        positions, last_positions = {}, {}
        for slot_index, slot in enumerate(self.slots):
            matched = self.cell_of_slot.get(slot_index)
            for question in slot.checks:
                position = self._next_matched_cell(slot_index) if matched is None else matched + 1
                positions[question] = position
                last_positions[question] = max([position, *(index + 1 for index in self.check_cells[slot_index])])
        return positions, last_positions

    def edited_cells(self, span: Sequence[int]) -> list[int]:
        """Returns the cells that aren't as they were handed out, between the stub's cells on either side of a question.

        The prompt above counts too, if the student has written in it.
        """
        is_unnamed = self.slots[span[-1]].is_unnamed
        span = [
            index for index in span if is_unnamed or self.slots[index].is_answer or self.slots[index].checks
        ] or span
        slot_above = max((index for index in self.cell_of_slot if index < span[0]), default=None)
        start = 0 if slot_above is None else self.cell_of_slot[slot_above] + 1
        end = self._next_matched_cell(span[-1] + 1)
        near = self.slots[span[0] : span[-1]] if is_unnamed else self.slots[slot_above or 0 : span[-1] + 3]
        edited = [index for index in range(start, end) if not self._is_untouched(self.features[index], near)]
        if slot_above is not None:
            above = self.slots[slot_above]
            if not above.is_code and not above.is_answer and self.features[start - 1].lines.difference(above.lines):
                edited.insert(0, start - 1)
        return edited

    def is_located(self, span: Sequence[int]) -> bool:
        """Whether the stub has a cell for this answer, and one of the question's cells or the one above was found."""
        has_answer_cell = any(self.slots[index].is_answer for index in span)
        return has_answer_cell and any(index in self.cell_of_slot for index in range(span[0] - 1, span[-1] + 1))

    def _is_untouched(self, cell: CellFeatures, near: Sequence[Slot]) -> bool:
        """Whether the cell is empty or one of these. In a plain handout, a text lacks the lines that a stub adds."""
        is_plain = self.is_plain and not cell.is_code
        return not cell.lines or any(
            cell.lines == {*slot.lines} or (is_plain and slot.is_answer and cell.lines < {*slot.lines}) for slot in near
        )

    def _next_matched_cell(self, first_slot: int) -> int:
        """Returns the cell of the first slot from `first_slot` on that has one, or else the end of the notebook."""
        return min((cell for slot, cell in self.cell_of_slot.items() if slot >= first_slot), default=len(self.cells))

    def _copies_of_check(self, slot_index: int) -> list[int]:
        """Returns every cell that holds this slot's check call or its test, since students copy those cells."""
        slot, matched = self.slots[slot_index], self.cell_of_slot.get(slot_index)
        if not slot.checks:
            return []
        of_other_slots = set(self.cell_of_slot.values()) - {matched}
        return [
            index
            for index, cell in enumerate(self.features)
            if cell.is_code and index not in of_other_slots
            if cell.checks.intersection(slot.checks) or _holds_only_the_test(cell, slot, is_matched=index == matched)
        ]


def _holds_only_the_test(cell: CellFeatures, slot: Slot, *, is_matched: bool) -> bool:
    """Whether the cell is the slot's test, perhaps edited. A cell that also sets an answer is the student's own."""
    if not slot.is_test:
        return False
    if cell.lines and cell.lines == set(slot.lines):
        return True
    if not is_matched or cell.names.intersection(slot.names):
        return False
    is_mostly_the_test = 2 * len(cell.lines.intersection(slot.lines)) > len(cell.lines)
    return cell.label == slot.label != "" or is_mostly_the_test


def _slots_by_question(slots: Sequence[Slot]) -> dict[str, list[int]]:
    """Returns the indices of each question's slots: those that a person marks, or a check and the answers above it."""
    spans: dict[str, list[int]] = defaultdict(list)
    answer_slots: list[int] = []  # The latest run of answers. Several tests in a row all test that run.
    for index, slot in enumerate(slots):
        if slot.is_answer:
            follows_a_check = any(earlier.checks for earlier in slots[max(answer_slots, default=0) : index])
            answer_slots = [index] if follows_a_check else [*answer_slots, index]
        if slot.answers:
            spans[slot.answers].append(index)
        if slot.is_unnamed:  # All the code since the last text or check, whether it is given or not.
            start = max((at + 1 for at in range(index) if not slots[at].is_code or slots[at].checks), default=0)
            spans |= {question: list(range(min([start, *answer_slots[-1:]]), index + 1)) for question in slot.checks}
        elif answer_slots:
            spans |= {question: [*answer_slots, index] for question in slot.checks}
    return spans


def _may_be_work(as_run: Cell, as_submitted: Cell) -> bool:
    """Whether a cell may hold a student's work: it is no blanked test, no check and no grading tool's boilerplate."""
    is_check = as_submitted.kind == "code" and looks_like_a_check_cell(as_submitted.source)
    return bool(as_run.source) and not is_check and not _BOILERPLATE.search(as_submitted.source)
