"""The page on which a question's rubric is edited. It is one form, so every row is saved together."""

from typing import Any, NamedTuple

import flask

from grader.gradebook import rubrics
from grader.gradebook.journal import Conflict, RubricItem
from grader.web.review.rubric_items import ItemEdit, edit_token, key_in
from grader.web.review.service import ReviewService
from grader.web.review.views import REFUSALS, asked_question, go_to, marker, refusal, render


class _RubricRow(NamedTuple):
    """One row of the form. `uses` counts the marks that have the item ticked."""

    stored: ItemEdit  # The item as it stands, or nothing for the row that adds one.
    typed: ItemEdit  # What the row's fields hold.
    number: int = 0
    uses: int = 0


def rubric_page(service: ReviewService, exercise: str, question: str) -> Any:
    """Shows a question's rubric, or saves the edits. A refused form is shown again with all that was typed."""
    asked, back = asked_question(service, exercise, question), flask.request.args.get("back", 0, type=int)
    edits, problem, status, is_conflict = [], "", 200, False
    if flask.request.method == "POST":
        edits = _edits_in_form()
        try:
            step, _ = service.save_items(marker(), exercise, question, edits)
            return go_to("rubric", exercise, question, back=back, done=step)
        except REFUSALS as error:
            (problem, status), is_conflict = refusal(error), isinstance(error, Conflict)
    typed = {key_in(edit.token): edit for edit in edits}
    given = [answer.given for answer in service.answers(exercise, question) if answer.given]
    items = rubrics.items_of(service.journal, exercise, question)
    numbers, rows = rubrics.item_numbers(service.journal, exercise, question), []
    for key, item in items.items():
        stored = _as_stored(key, item)
        # Only a marker who has been told of a colleague's change may save over it.
        shown = typed.get(key, stored)._replace(token=stored.token) if is_conflict else typed.get(key, stored)
        rows.append(_RubricRow(stored, shown, numbers[key], sum(key in mark.items for mark in given)))
    rows.append(_RubricRow(ItemEdit("", ""), typed.get("", ItemEdit("", ""))))
    start = rubrics.starting_points(items, question, asked.points)
    values = {"exercise": exercise, "question": asked, "rows": rows, "back": back, "start": start}
    return render(service, "rubric.html", problem, **values), status


def _as_stored(key: str, item: RubricItem) -> ItemEdit:
    """Returns what a row's fields hold for an item that nobody has edited."""
    text, points = " ".join(item.criterion.text.split()), repr(item.criterion.points).removesuffix(".0")
    return ItemEdit(text, points, edit_token(key, item), item.is_retired)


def _edits_in_form() -> list[ItemEdit]:
    """Returns only the rows that the marker has changed, so that a colleague's edit of another row stands."""
    form, edits = flask.request.form, []
    fields = [form.getlist(name) for name in ("item", "text", "points", "old_text", "old_points")]
    if len(set(map(len, fields))) > 1:
        flask.abort(400, "That form is not complete. Open the rubric again.")
    for token, text, points, *old in zip(*fields, strict=True):
        was_retired, is_switched = token in form.getlist("retired"), token == form.get("switch")
        if is_switched or [text.strip(), points.strip()] != old:
            edits.append(ItemEdit(text, points, token, was_retired != is_switched))
    return edits
