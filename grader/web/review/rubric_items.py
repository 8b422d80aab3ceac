"""Rubric items as review's forms offer them, and the checks on a marker's edits of them."""

import math
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from grader.common.base import GraderError, digest
from grader.common.results import Criterion, QuestionOutline
from grader.common.wording import code, format_points, listed, signed_points
from grader.gradebook import rubrics
from grader.gradebook.journal import Conflict, Journal, RubricItem

_LONGEST_ITEM = 1000  # characters


class OfferedItem(NamedTuple):
    """An item that can be ticked."""

    key: str
    item: RubricItem
    number: int  # 0 for one that a mark has brought from another question.
    start: float  # The points to which it is added.

    @property
    def token(self) -> str:
        """Changes with what a tick would give, so that nobody saves a tick whose meaning they haven't seen."""
        return f"{self.key}-{digest(self.item.criterion, float(self.start))[:8]}"


class ItemEdit(NamedTuple):
    """What a marker has typed for one item."""

    text: str
    points: str
    token: str = ""  # As `edit_token` gave it when the page was made. A new item has none.
    retires: bool = False


def edit_token(key: str, item: RubricItem) -> str:
    """Returns an item's key with a digest of its content. A form sends it back, which reveals a colleague's edit."""
    return f"{key}-{digest(item.criterion, item.is_retired)[:8]}"


def key_in(token: str) -> str:
    """Returns the item's key that a token starts with."""
    return token.partition("-")[0]


def offered_items(
    journal: Journal, exercise: str, question: str, out_of: float, brought: Container[str]
) -> list[OfferedItem]:
    """Returns the question's items, and those that a mark has `brought` from a question of another name."""
    rubric, numbers = rubrics.items_of(journal, exercise), rubrics.item_numbers(journal, exercise, question)
    return [
        OfferedItem(key, item, numbers.get(key, 0), rubrics.starting_points(rubric, item.question, out_of))
        for key, item in rubric.items()
        if not item.is_retired and (item.question == question or key in brought)
    ]


def checked_edits(
    journal: Journal, exercise: str, question: QuestionOutline, edits: Sequence[ItemEdit]
) -> dict[str, RubricItem]:
    """Returns the items as the edits would leave them, by key. A new item that equals one in use is that one."""
    before, most, after = rubrics.items_of(journal, exercise, question.id), question.points, dict[str, RubricItem]()
    _refuse_if_changed(edits, before)
    for edit in edits:
        criterion, key = Criterion(" ".join(edit.text.split()), typed_number(edit.points)), key_in(edit.token)
        keeps_points = key in before and before[key].criterion.points == criterion.points
        if not 0 < len(criterion.text) <= _LONGEST_ITEM or not (keeps_points or abs(criterion.points) <= most):
            raise GraderError(
                f"Not saved: an item needs a text of up to {_LONGEST_ITEM:,} characters, and points from"
                f" −{format_points(most)} to {format_points(most)}."
            )
        twins = (key for key, item in (before | after).items() if item.criterion == criterion and not item.is_retired)
        key = key or next(twins, "") or rubrics.new_key(journal, question.id, len(after))
        after[key] = RubricItem(
            question.id, criterion, most, before[key].source if key in before else None, edit.retires
        )
    return after


def _refuse_if_changed(edits: Sequence[ItemEdit], items: Mapping[str, RubricItem]) -> None:
    """Raises `Conflict` if an edited item has changed since the marker's page was made."""
    current = {"", *(edit_token(key, item) for key, item in items.items())}
    if changed := [items.get(key_in(edit.token)) for edit in edits if edit.token not in current]:
        now = (
            f"{signed_points(item.criterion.points)} {code(item.criterion.text, 80)}"
            if item and not item.is_retired
            else "out of use"
            for item in changed
        )
        raise Conflict(
            f"Not saved: somebody has changed what you edited. It is now {listed(now)}. Save again to replace it."
        )


def action_for(changed: Mapping[str, RubricItem], before: Mapping[str, RubricItem]) -> str:
    """Says what a step did to the rubric, in the words of the history."""
    if len(changed) > 1:
        return f"changed {len(changed)} items"
    ((key, item),) = changed.items()
    if key not in before:
        return "added an item"
    if item.is_retired != before[key].is_retired:
        return "retired an item" if item.is_retired else "brought an item back"
    return "edited an item"


def typed_number(text: str) -> float:
    """Reads points with a decimal point or comma. What is no number gives NaN, which no range holds."""
    try:
        return float(text.replace(",", ".").replace("−", "-")) + 0.0
    except ValueError:
        return math.nan
