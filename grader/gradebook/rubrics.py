"""Rubric items, from the solution or from review, and the marks that follow them."""

from collections.abc import Container, Iterable, Mapping
from difflib import get_close_matches

from msgspec.structs import replace

from grader.gradebook.journal import Changes, Decided, HandMark, Journal, RubricItem, Subject
from grader.gradebook.store import Gradebook
from grader.model.base import digest
from grader.model.results import Criterion, Outline, QuestionOutline


def items_of(journal: Journal, exercise: str, question: str | None = None) -> dict[str, RubricItem]:
    """By key, oldest first, and with the retired ones, so that no item's number ever changes."""
    items = {each.subject.name: each.value for each in journal.latest("item", "", exercise)}
    return {
        key: each for key, each in items.items() if isinstance(each, RubricItem) and question in (None, each.question)
    }


def starting_points(items: Iterable[RubricItem], out_of: float) -> float:
    """A rubric that begins with a deduction counts down from full marks."""
    first = next((each.criterion.points for each in items if each.criterion.points and not each.is_retired), 0)
    return out_of if first < 0 else 0


def with_items(mark: HandMark, items: Mapping[str, Criterion]) -> HandMark:
    if mark.base is None:
        return replace(mark, items=dict(items))
    total = round(mark.base + sum(each.points for each in items.values()), 6)
    return replace(mark, items=dict(items), score=min(max(total, 0), mark.out_of or 0))


def new_key(journal: Journal, *marks_of_it: object) -> str:
    return digest(journal.last, *marks_of_it)[:12]


def edited(journal: Journal, exercise: str, items: Mapping[str, RubricItem], reworded: Container[str] = ()) -> Changes:
    """The items, and each mark that uses one. A mark waits for a person under other points, or a `reworded` item."""
    changes: dict[Subject, Decided] = {Subject("item", "", exercise, key): each for key, each in items.items()}
    for subject, lines in journal.history.items():
        if isinstance(mark := lines[-1].value, HandMark) and subject.exercise == exercise:
            new = {
                key: each.criterion
                for key, each in items.items()
                if mark.items.get(key, each.criterion) != each.criterion
                and each.out_of == mark.out_of
                and not each.is_retired
                and key not in reworded
            }
            if new:
                changes[subject] = with_items(mark, mark.items | new)
    return changes


def take_from_solutions(book: Gradebook, outlines: Iterable[Outline]) -> None:
    """An edit made in review stands until the solution's item changes. Marks follow new points, but not new words."""
    with book.writing():
        journal = Journal(book)
        for outline in outlines:
            items = {
                key: item
                for question in outline.questions
                for key, item in _changed(journal, outline.exercise, question).items()
            }
            if items:
                known = items_of(journal, outline.exercise)
                reworded = [
                    key for key in items if key in known and known[key].criterion.text != items[key].criterion.text
                ]
                journal.write(edited(journal, outline.exercise, items, reworded), "", "read the solution's rubric")


def _changed(journal: Journal, exercise: str, question: QuestionOutline) -> dict[str, RubricItem]:
    items = items_of(journal, exercise, question.id)
    known = {each.source.text: key for key, each in items.items() if each.source}
    unused = [text for text in known if text not in [each.text for each in question.criteria]]
    known = {each.criterion.text: key for key, each in items.items() if not each.source} | known
    changed = {}
    for each in question.criteria:
        reworded = [] if each.text in known else get_close_matches(each.text, unused, 1, 0.75)
        unused = [text for text in unused if text not in reworded]
        key = known.get(reworded[0] if reworded else each.text) or new_key(journal, exercise, question.id, each)
        if key not in items or items[key].source != each:
            changed[key] = RubricItem(question.id, each, question.points, each)
    return changed | {known[text]: replace(items[known[text]], source=None, is_retired=True) for text in unused}
