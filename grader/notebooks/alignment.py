"""Lines a submission up with the cells that were handed out, whatever was deleted, copied or edited on the way."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from grader.common.base import Cell
from grader.notebooks.layout import Slot, lines_of, names_set_in

_CHECK = re.compile(r"""^[^#\n]*?\bcheck\(\s*["']([^"'\n]+)["']""", re.MULTILINE)
_ONLY_CHECKS = re.compile(r"(\s*(#.*|(\w+\.)?(check|check_all|export|hint)\(.*\).*)?\n)*")
_BOILERPLATE = re.compile(
    r"# Initialize Otter|## Submission\n\nMake sure|---\n\nTo double-check your work"
    r"|# Run this cell first: it|\*\*How this works"
)
_MOST_PAIRS = 20  # for one slot


@dataclass(frozen=True)
class Placement:
    cells: Sequence[Cell] = ()  # To run: without the tests, and with locked cells put back.
    stops: dict[str, int] = field(default_factory=dict)  # By question, the cell before which it is tested.
    last_stops: dict[str, int] = field(default_factory=dict)  # The same, by the last copy of its cell.
    work: dict[str, tuple[int, ...]] = field(default_factory=dict)  # By question, the cells with the student's own.
    unsure: frozenset[str] = frozenset()  # The questions whose answer may be anywhere.


def place(slots: Sequence[Slot], cells: Sequence[Cell]) -> Placement:
    if not slots:
        return Placement(cells)
    lines = [lines_of(cell.source) for cell in cells]
    checks = [set(_CHECK.findall(cell.source)) if cell.kind == "code" else set() for cell in cells]
    found = _aligned(slots, cells, lines, checks)
    taken = set(found.values())
    runnable, stops, last_stops = list(cells), dict[str, int](), dict[str, int]()

    def next_found(at: int) -> int:
        return next((found[each] for each in range(at, len(slots)) if each in found), len(cells))

    for at, slot in enumerate(slots):
        index = found.get(at)
        copies = [
            each
            for each, cell in enumerate(cells if slot.checks else ())
            if cell.kind == "code"
            and (each == index or each not in taken)
            and (
                checks[each] & set(slot.checks)
                or (slot.is_test and _is_the_test(slot, cell, lines[each], each == index))
            )
        ]
        for each in copies:
            runnable[each] = cells[each] if checks[each] & set(slot.checks) else Cell("code", "")
        if index is not None and slot.locked is not None and cells[index].label == slot.label:
            runnable[index] = Cell("code", slot.locked)
        stops |= dict.fromkeys(slot.checks, next_found(at) if index is None else index + 1)
        last_stops |= {name: max([stops[name], *(each + 1 for each in copies)]) for name in slot.checks}

    def work_in(span: Sequence[int]) -> tuple[int, ...]:
        """Between the cells on either side. The one above counts too, if it is text that has been written in."""
        span = [each for each in span if slots[each].is_answer or slots[each].checks] or span
        before = next((each for each in range(span[0] - 1, -1, -1) if each in found), None)
        start = 0 if before is None else found[before] + 1
        as_given = {frozenset(each.lines) for each in slots[before or 0 : span[-1] + 3]}
        own = [
            index for index in range(start, next_found(span[-1] + 1)) if lines[index] and lines[index] not in as_given
        ]
        if before is not None and not slots[before].is_code and not slots[before].is_answer:
            own[:0] = [start - 1] if lines[start - 1].difference(slots[before].lines) else []
        return tuple(index for index in own if runnable[index].source and not _is_machinery(cells[index]))

    spans: dict[str, list[int]] = defaultdict(list)
    answers: list[int] = []
    for at, slot in enumerate(slots):
        if slot.is_answer:  # Several tests in a row are of the same answer.
            answers = [at] if any(each.checks for each in slots[max(answers, default=0) : at]) else [*answers, at]
        spans[slot.answers].append(at)
        spans |= {name: [*answers, at] for name in slot.checks if answers}
    spans.pop("", None)
    unsure = frozenset(
        name
        for name, span in spans.items()
        if not any(slots[each].is_answer for each in span) or not _is_there(span, found)
    )
    return Placement(runnable, stops, last_stops, {name: work_in(span) for name, span in spans.items()}, unsure)


def _is_there(span: Sequence[int], found: dict[int, int]) -> bool:
    return any(each in found for each in range(span[0] - 1, span[-1] + 1))


def _is_machinery(cell: Cell) -> bool:
    is_check = cell.kind == "code" and "(" in cell.source and _ONLY_CHECKS.fullmatch(cell.source[:2000] + "\n")
    return bool(is_check or _BOILERPLATE.search(cell.source))


def _is_the_test(slot: Slot, cell: Cell, lines: frozenset[int], is_aligned: bool) -> bool:
    """A cell that holds a part of the answer too is the student's, and is run."""
    if lines and lines == set(slot.lines):
        return True
    sets_an_answer = names_set_in(cell.source).intersection(slot.names)
    return (
        is_aligned
        and not sets_an_answer
        and (cell.label == slot.label != "" or 2 * len(lines.intersection(slot.lines)) > len(lines))
    )


def _aligned(
    slots: Sequence[Slot], cells: Sequence[Cell], lines: Sequence[frozenset[int]], checks: Sequence[set[str]]
) -> dict[int, int]:
    """The cell of each slot that has one: the heaviest pairing that keeps both in order."""
    names = [names_set_in(cell.source) if cell.kind == "code" else frozenset() for cell in cells]
    holders: dict[object, list[int]] = defaultdict(list)
    for index, cell in enumerate(cells):
        for sign in (*lines[index], *names[index], *checks[index], *filter(None, [cell.label])):
            holders[sign].append(index)

    def weight(slot: Slot, index: int) -> float:
        is_labelled = slot.label == cells[index].label != ""
        if slot.is_code != (cells[index].kind == "code"):
            return float(is_labelled)
        shared = len(lines[index].intersection(slot.lines))
        likeness = (
            shared / (len(slot.lines) if slot.is_answer else len(lines[index].union(slot.lines))) if shared else 0
        )
        if slot.is_answer and slot.names:
            likeness = (likeness + len(names[index].intersection(slot.names)) / len(slot.names)) / 2
        total = likeness + 2 * is_labelled + 2 * bool(checks[index] & set(slot.checks))
        return total if total > 0.2 else 0

    # best[i] is the heaviest chain that uses only cells before i. A chain is its weight and its pairs, linked.
    best: list[tuple[float, tuple[int, int, object] | None]] = [(0, None)] * (len(cells) + 1)
    for at, slot in enumerate(slots):
        signs = (*slot.lines, *(slot.names if slot.is_answer else ()), *slot.checks, slot.label)
        weights = {index: weight(slot, index) for index in {each for sign in signs for each in holders.get(sign, ())}}
        likeliest = sorted(weights, key=lambda index: (-weights[index], index))[:_MOST_PAIRS]
        chains = [(best[index][0] + weights[index], (at, index, best[index][1])) for index in sorted(likeliest)]
        for chain in chains:
            for later in range(chain[1][1] + 1, len(best)):
                if best[later][0] >= chain[0]:
                    break
                best[later] = chain
    found, link = {}, best[-1][1]
    while link:
        found[link[0]], link = link[1], link[2]  # type: ignore[assignment]
    return found
