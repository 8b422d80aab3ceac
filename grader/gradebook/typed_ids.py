"""Remarks on the ids that students typed into their notebooks, in exercises where each has their own data.

An id may be missing or someone else's, or an answer may fit someone else's data. None of this changes a mark.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from grader.common.student_ids import ORIGINAL, normalised_id, variant_for
from grader.common.wording import code, listed
from grader.gradebook.current_result import CurrentResult

_MOST_NAMED = 5
_FEWEST_TO_TELL = 5


def with_remarks_on_ids(found: Sequence[CurrentResult]) -> list[CurrentResult]:
    """Returns the results, with remarks for the instructor on each odd id."""
    typed = [result for result in found if result.result.typed_id is not None]
    ids = _ClassIds(found, typed) if typed else None
    return [ids.remarked(result) if ids and result.result.typed_id is not None else result for result in found]


class _ClassIds:
    """Knows who in the class owns each id, who typed it, and who has each variant."""

    def __init__(self, everyone: Sequence[CurrentResult], typed: Sequence[CurrentResult]) -> None:
        self.owners: dict[str, list[str]] = defaultdict(list)
        self.typists: dict[tuple[str | None, str], list[CurrentResult]] = defaultdict(list)
        self.by_variant: dict[tuple[str | None, int | None], list[CurrentResult]] = defaultdict(list)
        for each in everyone:
            for spelling in _ids_of(each):
                self.owners[spelling].append(each.result.shown_name)
        for each in typed:
            self.typists[each.result.exercise, _typed(each)].append(each)
            self.by_variant[each.result.exercise, each.result.variant].append(each)
        filled = [result for result in typed if _typed(result)]
        # If few typed an id that we know as theirs, the class uses another kind, such as the registrar's numbers.
        self.is_other_kind = len(filled) >= _FEWEST_TO_TELL and 5 * sum(map(_is_own, filled)) < len(filled)

    def remarked(self, current: CurrentResult) -> CurrentResult:
        """Returns one result with its remarks, and with a note for the student if the id may not be theirs."""
        result = current.result
        if remark := self._on_the_id(current):
            note = (
                f"The notebook has the id {code(result.typed_id or '')}, which may not be yours. It was marked on the"
                " data for that id, so this has cost you nothing."
            )
            # Of two who have typed one unknown id, either may be its owner.
            is_told = _typed(current) and (_typed(current) in self.owners or not self.is_other_kind)
            result = replace(result, notes=(*result.notes, note)) if is_told else result
        remarks = (remark, *self._on_values(current))
        return replace(current, result=replace(result, id_remarks=tuple(filter(None, remarks))))

    def _on_the_id(self, current: CurrentResult) -> str:
        """Returns a remark if the typed id is missing or isn't the sender's, and otherwise ""."""
        if not (typed := _typed(current)):
            return "The notebook has no id, so it worked on the original data."
        if _is_own(current):
            return ""
        opening = f"The notebook has the id {code(current.result.typed_id or '')}"
        if owners := self.owners.get(typed):
            is_named = list(map(normalised_id, owners)) != [typed] * len(owners)
            return f"{opening}, which belongs to {_some(owners) if is_named else 'a classmate'}."
        if others := _names(self.typists[current.result.exercise, typed], current):
            return f"{opening}, as has that of {_some(others)}."
        return "" if self.is_other_kind else f"{opening}, which isn't known as the sender's."

    def _on_values(self, current: CurrentResult) -> Iterator[str]:
        """Yields a remark on the other variant, if any, that most of the student's wrong answers would be right for."""
        questions = defaultdict(list)
        for mark in current.result.questions:
            for number in mark.other_variants:
                questions[number].append(code(mark.id))
        most = max(map(len, questions.values()), default=0)
        chance = " One value may fit by chance." if most == 1 else ""
        for number, names in (item for item in questions.items() if len(item[1]) == most):
            opening = f"{listed(names)} would be right for"
            if number == ORIGINAL:
                yield f"{opening} the original data, as if the id was filled in last."
            elif number in {variant_for(each, current.result.variants) for each in _known_ids(current)}:
                yield f"{opening} the sender's own id, so the id may have been changed after the work was done."
            else:
                others = _names(self.by_variant[current.result.exercise, number], current)
                yield f"{opening} variant {number}, which went to {_some(others) or 'nobody else so far'}.{chance}"


def _typed(current: CurrentResult) -> str:
    return normalised_id(current.result.typed_id or "")


def _is_own(current: CurrentResult) -> bool:
    """Whether the typed id is one of the sender's, or a word in the name of their folder or file."""
    typed, words = _typed(current), re.findall(r"[^\W_]+", current.sender.name)
    return typed in _ids_of(current).union(map(normalised_id, words))


def _known_ids(current: CurrentResult) -> list[str]:
    """Returns the sender's own ids, unless they typed one of them. Any other id would fit some variant by chance."""
    ids = [one for person in current.match.people for one in person.ids] or [current.sender.id or current.sender.name]
    return [] if _is_own(current) else ids


def _ids_of(current: CurrentResult) -> set[str]:
    sender, people = current.sender, current.match.people
    known = (
        sender.id,
        sender.name,
        current.match.group,
        *(one for person in people for one in (person.name, *person.ids)),
    )
    return set(map(normalised_id, known)) - {""}


def _names(results: Sequence[CurrentResult], but: CurrentResult) -> list[str]:
    return [result.result.shown_name for result in results[: _MOST_NAMED + 2] if result is not but]


def _some(names: Sequence[str]) -> str:
    """Joins the first few names."""
    names = [name.replace("`", "'") for name in dict.fromkeys(names)]
    return "; ".join(names[:_MOST_NAMED]) + (" and others" if len(names) > _MOST_NAMED else "")
