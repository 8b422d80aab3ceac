"""Finds groups of students who share a passage that the rest of the class lacks.

Pairs are judged by what very few have, so each further copy of a passage makes it count for less. Here a passage
counts because so many of its phrases are held by just the same students, which common idioms never are.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from grader.gradebook.similarity.phrases import PROSE_LENGTH, Kind

_LARGEST = 50  # students
# The phrases that it takes of one kind alone. One sentence is too little, as a template's docstring is one.
_ENOUGH: dict[Kind, int] = {"code": 40, "prose": 36}
_LEAST_WEIGHT = 0.3  # of the phrases that exactly the same students have, for them to be looked at
_OVERLAP = 0.8  # A member may have changed a line, and an outsider may have one by chance.

# For each set of students, the keys of the phrases that they have and nobody else does.
Holdings: TypeAlias = Mapping[tuple[int, ...], Mapping[Kind, list[int]]]


class CopyingGroup(NamedTuple):
    """Three or more students who share a passage."""

    members: tuple[int, ...]  # Places in the class.
    weight: float  # From 1 up, it is worth a look.
    phrases: dict[Kind, set[int]]

    @property
    def evidence(self) -> str:
        """A phrase that says what the members have in common."""
        parts = ["a passage of unusual code"] if len(self.phrases.get("code", ())) > _ENOUGH["code"] / 4 else []
        parts += [f"about {len(words) + PROSE_LENGTH - 1} words"] if (words := self.phrases.get("prose")) else []
        return f"a group of {len(self.members)} with {' and '.join(parts)} in common"


def largest_group(class_size: int) -> int:
    """Returns the most students that a group may have. What two thirds of a class has was most likely handed out."""
    return min(_LARGEST, 2 * class_size // 3)


def groups_in(holdings: Holdings, class_size: int) -> list[CopyingGroup]:
    """Returns the groups of three or more, heaviest first."""
    weights = {
        holders: sum(len(keys) / _ENOUGH[kind] for kind, keys in phrases.items())
        for holders, phrases in holdings.items()
        if len(holders) >= 3
    }
    sets_of = defaultdict(list)
    for holders in weights:
        for student in holders:
            sets_of[student].append(holders)
    found = []
    for core in (each for each, weight in weights.items() if weight >= _LEAST_WEIGHT):
        shared = Counter(holders for student in core for holders in sets_of[student])
        near = [each for each, count in shared.items() if count >= _OVERLAP * (len(each) + len(core) - count)]
        held: dict[int, float] = defaultdict(float)
        phrases: dict[Kind, set[int]] = defaultdict(set)
        for holders in near:
            for student in holders:
                held[student] += weights[holders]
            for kind, keys in holdings[holders].items():
                phrases[kind].update(keys)
        members = tuple(sorted(student for student, weight in held.items() if weight >= 1))
        if 3 <= len(members) <= largest_group(class_size):
            found.append(CopyingGroup(members, min(held[member] for member in members), dict(phrases)))
    kept: list[CopyingGroup] = []
    for group_of_copies in sorted(found, key=lambda each: (-len(each.members), -each.weight)):
        if not any(set(group_of_copies.members) <= set(each.members) for each in kept):
            kept.append(group_of_copies)
    return sorted(kept, key=lambda each: (-each.weight, each.members))
