"""Keeps the rubric items, which come from the solution or from review, and updates the marks that use them."""

from collections.abc import Container, Iterable, Mapping
from difflib import get_close_matches

from msgspec.structs import replace

from grader.common.base import digest
from grader.common.results import Criterion, Outline, QuestionOutline
from grader.gradebook.journal import Changes, Decided, HandMark, Journal, RubricItem, Subject
from grader.gradebook.store import Gradebook


def items_of(journal: Journal, exercise: str, question: str | None = None) -> dict[str, RubricItem]:
    """Returns an exercise's or a question's rubric items by key, oldest first, with the retired ones."""
    items = {line.subject.name: line.value for line in journal.latest("item", "", exercise)}
    return {
        key: item for key, item in items.items() if isinstance(item, RubricItem) and question in (None, item.question)
    }


def item_numbers(journal: Journal, exercise: str, question: str) -> dict[str, int]:
    """Numbers every item that the question has ever had, so that a marker's digit keys keep their meaning."""
    first_lines = (journal.history[line.subject][0] for line in journal.latest("item", "", exercise))
    own = (line for line in first_lines if isinstance(line.value, RubricItem) and line.value.question == question)
    return {line.subject.name: number for number, line in enumerate(own, 1)}


def starting_points(rubric: Mapping[str, RubricItem], question: str, out_of: float) -> float:
    """Returns the score before any item is ticked: full marks if the first item is a deduction, and otherwise 0."""
    points = (item.criterion.points for item in rubric.values() if item.question == question and not item.is_retired)
    return out_of if next(filter(None, points), 0) < 0 else 0


def with_items(mark: HandMark, items: Mapping[str, Criterion], rubric: Mapping[str, RubricItem]) -> HandMark:
    """Gives the mark these items and, unless its score was typed, their sum under the exercise's `rubric`.

    Every sum is made here, and from the rubric as it stands, so that equal ticks give equal marks.
    """
    if mark.base is None:
        return replace(mark, items=dict(items))
    question = next((item.question for key, item in rubric.items() if key in items), None)
    most = mark.out_of or 0
    # With its last item retired, a mark keeps its start: a deduction that is withdrawn leaves full marks.
    base = starting_points(rubric, question, most) if question else mark.base
    total = round(base + sum(criterion.points for criterion in items.values()), 6)
    return replace(mark, items=dict(items), score=min(max(total, 0), most), base=base if items else None)


def new_key(journal: Journal, *details: object) -> str:
    """Returns a key for a new item, which no other has."""
    return digest(journal.last, *details)[:12]


def edited(journal: Journal, exercise: str, items: Mapping[str, RubricItem], reworded: Container[str] = ()) -> Changes:
    """Returns the changed items, and the marks that follow them.

    The first item's sign says whether marks count up from 0 or down from full, so all of a question's sums are redone.
    A mark is left for a person if the question's points have changed since, or if its item is retired or `reworded`.
    """
    changes: dict[Subject, Decided] = {Subject("item", "", exercise, key): item for key, item in items.items()}
    before = items_of(journal, exercise)
    rubric = before | dict(items)
    followed = {key: item for key, item in items.items() if not item.is_retired and key not in reworded}
    repriced = {
        (item.question, item.out_of)
        for key, item in followed.items()
        if key in before and before[key].criterion.points != item.criterion.points
    }
    for subject, lines in journal.history.items():
        if isinstance(mark := lines[-1].value, HandMark) and subject.exercise == exercise:
            new = {
                key: item.criterion
                for key, item in followed.items()
                if mark.items.get(key, item.criterion) != item.criterion and item.out_of == mark.out_of
            }
            if any((rubric[key].question, mark.out_of) in repriced for key in mark.items if key in rubric) or any(
                criterion.points != mark.items[key].points for key, criterion in new.items()
            ):
                following = with_items(mark, mark.items | new, rubric)
            else:
                following = replace(mark, items=mark.items | new)
            if following != mark:
                changes[subject] = following
    return changes


def take_from_solutions(book: Gradebook, outlines: Iterable[Outline]) -> None:
    """Writes the solutions' new and changed rubric items to the journal.

    An edit made in review stands until the solution's item changes. Marks follow new points, but not new words.
    """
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
    """Returns the items that the solution has added, changed or dropped. A close rewording keeps its item's key."""
    items = items_of(journal, exercise, question.id)
    known = {item.source.text: key for key, item in items.items() if item.source}
    unused = [text for text in known if text not in [criterion.text for criterion in question.criteria]]
    known = {item.criterion.text: key for key, item in items.items() if not item.source} | known
    changed = {}
    for wanted in question.criteria:
        reworded = [] if wanted.text in known else get_close_matches(wanted.text, unused, 1, 0.75)
        unused = [text for text in unused if text not in reworded]
        key = known.get(reworded[0] if reworded else wanted.text) or new_key(journal, exercise, question.id, wanted)
        if key not in items or items[key].source != wanted:
            changed[key] = RubricItem(question.id, wanted, question.points, wanted)
    return changed | {known[text]: replace(items[known[text]], source=None, is_retired=True) for text in unused}
