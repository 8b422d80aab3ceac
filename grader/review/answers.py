"""The pages on which one question is marked across the class."""

from typing import Any

import flask
from msgspec.structs import replace

from grader.gradebook import rubrics
from grader.gradebook.hand_marks import subject_of
from grader.gradebook.journal import Conflict, HandMark
from grader.model.results import QuestionOutline
from grader.reports.pages import AsRun
from grader.review.desk import Desk, Proposal, Script, item_token
from grader.review.views import REFUSALS, go_to, marker, refusal, render


class AnswerPages:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk

    def next_due(self, exercise: str, question: str) -> Any:
        return self._onwards(exercise, question, flask.request.args.get("after", 0, type=int))

    def answer(self, row: int, question: str) -> Any:
        script = self.desk.script(row, question)
        if flask.request.method == "POST":
            return self._posted(row, question)
        if not script:
            flask.abort(404, "That answer is no longer among those that count.")
        return self._page(script) if script.row.id == row else go_to("answer", script.row.id, question)

    def everyone(self, exercise: str, question: str) -> str:
        asked = self._asked(exercise, question)
        return render(
            self.desk,
            "answers.html",
            exercise=exercise,
            question=asked,
            scripts=self.desk.scripts(exercise, question),
            marker_of=self.desk.marker_of,
        )

    def rubric(self, exercise: str, question: str) -> Any:
        asked, form, problem, status = self._asked(exercise, question), flask.request.form, "", 200
        back = flask.request.args.get("back", 0, type=int)
        if flask.request.method == "POST":
            try:
                self.desk.save_item(
                    marker(), exercise, question, form["item"], form["text"], form["points"], "retire" in form
                )
                return go_to("rubric", exercise, question, back=back)
            except REFUSALS as error:
                problem, status = refusal(error)
        given = [each.given for each in self.desk.scripts(exercise, question) if each.given]
        items = [
            (item_token(key, item.criterion), item, sum(key in each.items for each in given))
            for key, item in rubrics.items_of(self.desk.journal, exercise, question).items()
        ]
        values = {"exercise": exercise, "question": asked, "items": items, "back": back, "form": form}
        return render(self.desk, "rubric.html", problem, **values), status

    def by_position(self, exercise: str, question: str, place: int) -> Any:
        """The address of version 1, for scripts that were written against it."""
        scripts, form = self.desk.scripts(exercise, question), flask.request.form
        script = scripts[place] if place < len(scripts) else flask.abort(404)
        if flask.request.method == "GET":
            return self._page(script)
        go, step, plain = form.get("go"), 0, {"Content-Type": "text/plain; charset=utf-8"}
        proposal = Proposal(form.get("score", ""), form.get("comment", ""), basis=script.basis)
        if script.line and script.line.marker in ("", marker()):
            proposal = replace(proposal, seen=script.line.id)
        try:
            # Moving may give an unmarked answer its first mark, but changes none.
            if go in (None, "due") or not script.given:
                removes = not go and not (proposal.score + proposal.comment).strip()
                step = self.desk.save(marker(), script.row.id, question, proposal, removes)
        except REFUSALS as error:
            return *refusal(error), plain
        moves = {"previous": place - 1, "next": place + 1, "names": place, "jump": form.get("place", place, type=int)}
        if go in moves:
            return go_to("mark", exercise, question, moves[go] % len(scripts))
        return (
            self._onwards(exercise, question, script.row.id, step)
            if go == "due"
            else go_to()
            if go
            else ("Saved.", 200, plain)
        )

    def _posted(self, row: int, question: str) -> Any:
        form, desk = flask.request.form, self.desk
        proposal = Proposal(
            form.get("score", ""),
            form.get("comment", ""),
            tuple(form.getlist("items")),
            "equals" in form,
            form.get("seen", 0, type=int),
            form.get("basis", ""),
        )
        try:
            if (action := form.get("do")) == "add" and (script := desk.script(row, question)):
                text, points = form.get("item_text", ""), form.get("item_points", "")
                token = desk.save_item(marker(), script.row.submission.exercise, question, "", text, points)
                return self._page(script, replace(proposal, score="", items=(*proposal.items, token)))
            step = desk.save(marker(), row, question, proposal, removes=action == "remove")
        except REFUSALS as error:
            problem, status = refusal(error)
            if not (script := desk.script(row, question)):
                flask.abort(status, f"{problem} You had typed: {proposal.score} {proposal.comment}")
            if is_conflict := isinstance(error, Conflict):  # Now that they have been shown, they may save over it.
                proposal = replace(proposal, seen=script.line.id if script.line else 0, basis=script.basis)
            return self._page(script, proposal, problem, is_conflict), status
        if action == "remove" or not (script := desk.script(row, question)):
            return go_to("answer", row, question, done=step)
        if script.automatic.by_person or script.automatic.score is None or form.get("was_due"):
            return self._onwards(script.row.submission.exercise, question, row, step)
        return go_to("answer", self._neighbours(script)[2], question, done=step)

    def _onwards(self, exercise: str, question: str, after: int, step: int = 0) -> Any:
        found = self.desk.next_due(marker(), exercise, question, after)
        return go_to("answer", found.row.id, question, done=step) if found else go_to(done=step)

    def _neighbours(self, script: Script) -> tuple[int, int, int]:
        """The row before, its own place, and the row after."""
        rows = [each.row.id for each in self.desk.scripts(script.row.submission.exercise, script.mark.id)]
        place = rows.index(script.row.id)
        return rows[place - 1], place, rows[(place + 1) % len(rows)]

    def _page(self, script: Script, typed: Proposal | None = None, problem: str = "", is_conflict: bool = False) -> str:
        desk, exercise, name = self.desk, script.row.submission.exercise, script.mark.id
        scripts, items = desk.scripts(exercise, name), desk.items(script)
        start = rubrics.starting_points(items.values(), script.mark.max_score)
        precedent = desk.precedent(script) if script.mark.score is None else None
        party = desk.standings.party_of[script.row.id]
        subjects = (subject_of(script.row, name)._replace(student=key) for key in party.keys)
        notebook = AsRun(desk.book, script.row)
        previous, place, following = self._neighbours(script)
        return render(
            desk,
            "answer.html",
            problem,
            exercise=exercise,
            question=self._asked(exercise, name),
            script=script,
            notebook=notebook,
            cells=list(notebook.shown(numbers))
            if (numbers := script.mark.cells or notebook.around(script.mark))
            else [],
            form=typed or _as_given(script, script.given or precedent, start),
            is_typed=bool(typed),
            posted=flask.request.form if problem else {},
            is_conflict=is_conflict,
            has_precedent=bool(precedent),
            items=[(item_token(key, each.criterion), each) for key, each in items.items()],
            start=start,
            equals=len(desk.equals(script)),
            comments=desk.comments(exercise, name),
            history=sorted(
                (line for each in subjects for line in desk.journal.history.get(each, ())), key=lambda each: -each.id
            ),
            colleague=desk.claim(marker(), script),
            previous=previous,
            following=following,
            place=place,
            count=len(scripts),
            due=sum(each.is_due for each in scripts),
        )

    def _asked(self, exercise: str, question: str) -> QuestionOutline:
        outline = self.desk.standings.outlines.get(exercise) or flask.abort(404)
        found = next((each for each in outline.questions if each.id == question), None)
        return found or flask.abort(404, "The solution no longer has that question.")


def _as_given(script: Script, mark: HandMark | None, start: float) -> Proposal:
    blank = Proposal(
        with_equals=script.automatic.score is None, seen=script.line.id if script.line else 0, basis=script.basis
    )
    if not mark:
        return blank
    score = "" if mark.items and mark.base == start else repr(mark.score).removesuffix(".0")
    return replace(
        blank, score=score, comment=mark.comment, items=tuple(item_token(*each) for each in mark.items.items())
    )
