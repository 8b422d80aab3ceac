"""Rubric items, from the solution or from review, and the marks that follow them."""

from collections.abc import Container, Iterable, Mapping
from difflib import get_close_matches

from msgspec.structs import replace

from grader.common.base import digest
from grader.common.results import Criterion, Outline, QuestionOutline
from grader.gradebook.journal import Changes, Decided, HandMark, Journal, RubricItem, Subject
from grader.gradebook.store import Gradebook


def items_of(journal: Journal, exercise: str, question: str | None = None) -> dict[str, RubricItem]:
    """By key, oldest first, and with the retired ones."""
    items = {each.subject.name: each.value for each in journal.latest("item", "", exercise)}
    return {
        key: each for key, each in items.items() if isinstance(each, RubricItem) and question in (None, each.question)
    }


def item_numbers(journal: Journal, exercise: str, question: str) -> dict[str, int]:
    """Numbers every item that the question has ever had, so that no digit comes to tick another item."""
    first_lines = (journal.history[each.subject][0] for each in journal.latest("item", "", exercise))
    own = (each for each in first_lines if isinstance(each.value, RubricItem) and each.value.question == question)
    return {each.subject.name: number for number, each in enumerate(own, 1)}


def starting_points(rubric: Mapping[str, RubricItem], question: str, out_of: float) -> float:
    """A question's items count down from full marks if the first of them is a deduction, and otherwise up from 0."""
    points = (each.criterion.points for each in rubric.values() if each.question == question and not each.is_retired)
    return out_of if next(filter(None, points), 0) < 0 else 0


def with_items(mark: HandMark, items: Mapping[str, Criterion], rubric: Mapping[str, RubricItem]) -> HandMark:
    """Gives the mark these items and, unless its score was typed, their sum under the exercise's `rubric`.

    Every sum is made here, and from the rubric as it stands, so that equal ticks give equal marks.
    """
    if mark.base is None:
        return replace(mark, items=dict(items))
    question = next((each.question for key, each in rubric.items() if key in items), None)
    most = mark.out_of or 0
    # With its last item retired, a mark keeps its start: a deduction that is withdrawn leaves full marks.
    base = starting_points(rubric, question, most) if question else mark.base
    total = round(base + sum(each.points for each in items.values()), 6)
    return replace(mark, items=dict(items), score=min(max(total, 0), most), base=base if items else None)


def new_key(journal: Journal, *marks_of_it: object) -> str:
    return digest(journal.last, *marks_of_it)[:12]


def edited(journal: Journal, exercise: str, items: Mapping[str, RubricItem], reworded: Container[str] = ()) -> Changes:
    """Returns the changed items, and the marks that follow them.

    New points for the first item may turn the direction of counting, so every sum of that question is made again.
    A mark is left for a person if it is out of other points, or if its item is retired or `reworded`.
    """
    changes: dict[Subject, Decided] = {Subject("item", "", exercise, key): each for key, each in items.items()}
    before = items_of(journal, exercise)
    rubric = before | dict(items)
    followed = {key: each for key, each in items.items() if not each.is_retired and key not in reworded}
    repriced = {
        (each.question, each.out_of)
        for key, each in followed.items()
        if key in before and before[key].criterion.points != each.criterion.points
    }
    for subject, lines in journal.history.items():
        if isinstance(mark := lines[-1].value, HandMark) and subject.exercise == exercise:
            new = {
                key: each.criterion
                for key, each in followed.items()
                if mark.items.get(key, each.criterion) != each.criterion and each.out_of == mark.out_of
            }
            if any((rubric[key].question, mark.out_of) in repriced for key in mark.items if key in rubric) or any(
                each.points != mark.items[key].points for key, each in new.items()
            ):
                following = with_items(mark, mark.items | new, rubric)
            else:
                following = replace(mark, items=mark.items | new)
            if following != mark:
                changes[subject] = following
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
