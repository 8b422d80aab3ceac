"""Finds the pairs of notebooks that share more rare phrases than chance explains.

This is evidence, and changes no mark.

A phrase is a short run of code or words. Only phrases that few students have are ever paired up, so the work grows with
the size of the class, and not with its square. Students are known by their index in the class.
"""

import ast
import builtins
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from grader.common.base import Cell
from grader.common.results import Result
from grader.common.student_ids import normalised_id
from grader.common.wording import code, counted, listed
from grader.gradebook.similarity.groups import CopyingGroup, groups_in, largest_group
from grader.gradebook.similarity.phrases import PROSE_LENGTH, Kind, Phrase, phrases_in
from grader.notebooks.layout import SET_UP
from grader.notebooks.parsing import statements_in

_MANY = 12  # students. What more than these have, or more than an eighth of a small class, is common.
_FEW = 4  # These never count as many.
_ENOUGH: dict[Kind, float] = {"code": 12, "prose": 12}  # rare phrases in common, for that alone to list a pair
_LONG = 30  # phrases. Beyond this, what the very same few students have counts in full for each pair of them.
_NEARLY_ALL = 0.8  # of two students' rare code. What matches by chance is a small part of it, and counts for far less.
_LEAST_WEIGHT = 0.2  # Even so, a long passage is no chance.
_ODD_VALUE, _OTHERS_VALUE, _SAME_ID = 0.4, 0.7, 1.0  # What each adds towards 1.

Pair: TypeAlias = tuple[int, int]  # Two places in the class.
Shared = TypeVar("Shared")


@dataclass
class Likeness:
    """How alike two students' notebooks are, and why."""

    pair: Pair
    weight: float = 0  # From 1 up, it is worth a look.
    evidence: list[str] = field(default_factory=list)

    @property
    def score(self) -> float:
        """The weight as a number from 0 to 1, on which 0.5 is worth a look."""
        return round(1 - math.pow(0.5, self.weight), 2)


class SharedCell(NamedTuple):
    """One of a student's cells, with the lines and the keys of the rare phrases that the other student has too."""

    number: int
    cell: Cell
    lines: set[int]
    keys: set[int]


class ClassComparison:
    """Compares all notebooks of one exercise. Phrases in the `stub` or the `solved` notebook never count."""

    def __init__(
        self,
        results: Sequence[Result],
        cells_of: Callable[[int], Sequence[Cell]],
        stub: Sequence[Cell],
        solved: Sequence[Cell],
    ) -> None:
        self.results = results
        self.cells_of = cells_of
        self.fixed_names = {
            *dir(builtins),
            *_global_names(stub),
            *(mark.id for one in results[:1] for mark in one.questions),
        }
        self.handed_out = {"", *(cell.source.strip() for cell in stub)}
        self.given = {each.key for cell in (*stub, *solved) for each in phrases_in(cell, self.fixed_names)}
        lesson = (cell for cell in stub if cell in solved and cell.kind != "code")
        self.lesson = {each.key for cell in lesson for each in phrases_in(cell, ())}
        self.own_phrases = lru_cache(512)(self._own_phrases)
        self.many = min(_MANY, max(_FEW, len(results) // 8))
        self.rare: set[int] = set()
        self.too_short = 0  # How many have too little of their own for a copy to show.
        self._holdings: dict[tuple[int, ...], dict[Kind, list[int]]] = defaultdict(lambda: defaultdict(list))
        self.likenesses = self._likenesses()
        self.groups = groups_in(self._holdings, len(results))

    def listed_pairs(self) -> list[Likeness]:
        """Returns the pairs that are alike and every pair within a group, each once, heaviest first."""
        found = {
            likeness.pair: Likeness(likeness.pair, likeness.weight, list(likeness.evidence))
            for likeness in self.likenesses
        }
        for group_of_copies in self.groups:
            for pair in combinations(group_of_copies.members, 2):
                likeness = found.setdefault(pair, Likeness(pair))
                likeness.weight = max(likeness.weight, group_of_copies.weight)
                likeness.evidence.append(group_of_copies.evidence)
        return sorted(found.values(), key=lambda likeness: (-likeness.weight, likeness.pair))

    def shared_cells(self, pair: Pair, group_of_copies: CopyingGroup | None = None) -> list[list[SharedCell]]:
        """Returns the own cells of each of the two students, marked with what they share with the other or the
        group.
        """
        notebooks = [self.cells_of(each) for each in pair]
        ours, theirs = ({one.key for cell in notebook for one in self.own_phrases(cell)} for notebook in notebooks)
        shared = ours & theirs & (set[int]().union(*group_of_copies.phrases.values()) if group_of_copies else self.rare)

        def marked(number: int, cell: Cell) -> SharedCell:
            found = [phrase for phrase in self.own_phrases(cell) if phrase.key in shared]
            return SharedCell(number, cell, {at for each in found for at in each.lines}, {each.key for each in found})

        return [
            [marked(at, cell) for at, cell in enumerate(notebook, 1) if self._is_own(cell)] for notebook in notebooks
        ]

    def _is_own(self, cell: Cell) -> bool:
        return cell.source.strip() not in self.handed_out and not cell.source.startswith(SET_UP)

    def _own_phrases(self, cell: Cell) -> tuple[Phrase, ...]:
        """Returns the phrases in a cell that the course didn't hand out."""
        found = list(phrases_in(cell, self.fixed_names)) if self._is_own(cell) else []
        if 3 * sum(each.key in self.lesson for each in found) > len(found):  # The lesson's, in another edition.
            return ()
        return tuple(each for each in found if each.key not in self.given)

    def _likenesses(self) -> list[Likeness]:
        """Returns the pairs whose shared phrases, odd values and ids weigh at least 1 together, heaviest first."""
        keys: dict[Kind, list[NDArray[np.int64]]] = {kind: [] for kind in _ENOUGH}
        for at in range(len(self.results)):
            phrases = [phrase for cell in self.cells_of(at) for phrase in self.own_phrases(cell)]
            for kind, found in keys.items():
                found.append(np.fromiter({phrase.key for phrase in phrases if phrase.kind == kind}, np.int64))
        weighed = [self._in_phrases(kind, found) for kind, found in keys.items()]
        self.too_short = sum(max(each) < 1 for each in zip(*(most for _, most in weighed), strict=True))
        found_for: dict[Pair, Likeness] = {}
        for pair, weight, evidence in (
            *(each for some, _ in weighed for each in some),
            *self._in_values(),
            *self._in_ids(),
        ):
            likeness = found_for.setdefault(pair, Likeness(pair))
            likeness.weight += weight
            likeness.evidence.append(evidence)
        return sorted(
            (likeness for likeness in found_for.values() if likeness.weight >= 1),
            key=lambda likeness: (-likeness.weight, likeness.pair),
        )

    def _in_phrases(
        self, kind: Kind, keys: Sequence[NDArray[np.int64]]
    ) -> tuple[list[tuple[Pair, float, str]], list[float]]:
        """Weighs each pair's shared rare phrases of one kind. `keys` has each student's phrases.

        Returns the pairs with their weights and evidence, and the weight that a whole copy of each notebook would have.
        """
        owners = np.repeat(np.arange(len(keys)), [len(key) for key in keys])
        distinct, which, counts = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
        is_rare = counts <= self.many
        rare = np.bincount(owners[is_rare[which]], minlength=len(keys)).tolist()
        self.rare.update(distinct[is_rare & (counts > 1)].tolist())
        owners, ends = owners[np.argsort(which, kind="stable")], np.cumsum(counts)
        is_shared = (counts > 1) & (counts <= max(self.many, largest_group(len(keys))))
        spans = zip(*(each[is_shared].tolist() for each in (distinct, ends - counts, ends)), strict=True)
        for key, start, end in spans:
            self._holdings[tuple(owners[start:end].tolist())][kind].append(key)
        shared, weights = Counter[Pair](), defaultdict[Pair, float](float)
        for group, phrases in self._holdings.items():
            if len(group) > self.many or not (count := len(phrases.get(kind, ()))):
                continue
            for pair in combinations(group, 2):
                shared[pair] += count
                weights[pair] += max(count / (len(group) - 1), count - _LONG)
        # In a small class, "few have it" says less.
        enough = _ENOUGH[kind] * (max(1, min(3, 3.4 / math.log(len(keys) / 2 + 0.6))) if kind == "code" else 1)
        found = []
        for pair, count in shared.items():
            share = count / (sum(rare[each] for each in pair) - count)
            discount = max(_LEAST_WEIGHT, min(1, share / _NEARLY_ALL) ** 3) if kind == "code" else 1
            weight = discount * weights[pair] / enough
            if weight >= 0.3:
                about = (
                    f"{share:.0%} of their unusual code"
                    if kind == "code"
                    else f"about {count + PROSE_LENGTH - 1} words"
                )
                found.append((pair, weight, f"{about} in common"))
        return found, [each / enough for each in rare]

    def _in_values(self) -> Iterator[tuple[Pair, float, str]]:
        """Yields the pairs with the same rare wrong number.

        One that a named slip explains is common, and doesn't count.
        """
        odd = (
            ((mark.id, mark.answer), at)
            for at, result in enumerate(self.results)
            for mark in result.questions
            if mark.verdict == "wrong" and not (mark.mistake or mark.where or mark.other_variants)
            if mark.kind in ("number", "formula") and len(re.findall(r"[1-9]", mark.answer)) >= 3
        )
        names = defaultdict(list)
        for pair, (name, _) in _pairs_with_the_same(odd, _FEW - 1):
            names[pair].append(code(name))
        for pair, each in names.items():
            yield pair, _ODD_VALUE * len(each), f"the same odd wrong value for {listed(each)}"

    def _in_ids(self) -> Iterator[tuple[Pair, float, str]]:
        """Yields the pairs who typed the same id, or of whom one has answers that fit the other's data."""
        typed = ((normalised_id(result.typed_id), at) for at, result in enumerate(self.results) if result.typed_id)
        yield from ((pair, _SAME_ID, "the same student id") for pair, _ in _pairs_with_the_same(typed, self.many))
        by_variant = defaultdict(list)
        for at, result in enumerate(self.results):
            by_variant[result.variant].append(at)
        for at, result in enumerate(self.results):
            fitting = Counter(number for mark in result.questions for number in mark.other_variants if number)
            for number, count in fitting.items():
                others = by_variant[number] if len(by_variant[number]) <= 10 * _MANY else []
                name = result.shown_name.replace("`", "'")
                evidence = f"{name} has {counted(count, 'value')} that would be right for the other's data"
                for other in others:  # The more students have those data, the less it points at one.
                    yield (min(at, other), max(at, other)), _OTHERS_VALUE * count / math.sqrt(len(others)), evidence


def _pairs_with_the_same(objects: Iterable[tuple[Shared, int]], most: int) -> Iterator[tuple[Pair, Shared]]:
    """Yields each pair of students who have the same item, if at most `most` have it."""
    holders: dict[Shared, list[int]] = defaultdict(list)
    for obj, at in objects:
        holders[obj].append(at)
    return ((pair, obj) for obj, holder in holders.items() if len(holder) <= most for pair in combinations(holder, 2))


def _global_names(cells: Iterable[Cell]) -> Iterator[str]:
    """Yields the names that the stub defines. A copier may rename any other, including parameters."""
    for statement in (each for cell in cells if cell.kind == "code" for each in statements_in(cell.source)):
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            yield statement.name
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            yield from (name.asname or name.name for name in statement.names)
        elif isinstance(statement, ast.Assign):
            yield from (one.id for target in statement.targets for one in ast.walk(target) if isinstance(one, ast.Name))
