"""The pages on which one question is marked across the class."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import flask
from msgspec.structs import replace

from grader.common.base import GraderError
from grader.gradebook.journal import Conflict, HandMark
from grader.gradebook.manual_marks import subject_of
from grader.web.reports.pages import AsRun
from grader.web.review.equal_answers import Script, mark_of_group
from grader.web.review.plotly_frames import frames_for
from grader.web.review.rubric_items import ItemEdit, key_in
from grader.web.review.service import Proposal, ReviewService
from grader.web.review.views import REFUSALS, asked_question, go_to, is_anonymous, marker, refusal, render


class AnswerPages:
    def __init__(self, desk: ReviewService) -> None:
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
        asked = asked_question(self.desk, exercise, question)
        return render(
            self.desk,
            "answers.html",
            exercise=exercise,
            question=asked,
            scripts=self.desk.scripts(exercise, question),
            marker_of=self.desk.marker_of,
        )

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
            self._onwards(exercise, question, script.row.id, done=step)
            if go == "due"
            else go_to()
            if go
            else ("Saved.", 200, plain)
        )

    def _posted(self, row: int, question: str) -> Any:
        form, desk = flask.request.form, self.desk
        # Only the equal answers that the page counted are meant, and not one that has come since.
        counted = re.findall(r"\d{1,12}", form.get("equal_rows", "")) if "equals" in form else []
        proposal = Proposal(
            form.get("score", ""),
            form.get("comment", ""),
            tuple(form.getlist("items")),
            tuple(map(int, counted)),
            form.get("seen", 0, type=int),
            form.get("basis", ""),
        )
        action, new_item = form.get("do"), ItemEdit(form.get("item_text", ""), form.get("item_points", ""))
        try:
            if action == "add" and (script := desk.script(row, question)):
                _, keys = desk.save_items(marker(), script.row.submission.exercise, question, [new_item])
                script = desk.script(row, question) or script
                return self._page(script, replace(proposal, score="", items=(*proposal.items, *keys)))
            if action != "remove" and (new_item.text + new_item.points).strip():
                raise GraderError("Not saved: the new rubric item has not been added yet. Press Add, or clear it.")
            step = desk.save(marker(), row, question, proposal, removes=action == "remove")
        except REFUSALS as error:
            problem, status = refusal(error)
            if not (script := desk.script(row, question)):
                flask.abort(status, f"{problem} You had typed: {proposal.score} {proposal.comment}")
            if is_conflict := isinstance(error, Conflict):  # Now that they have been shown, they may save over it.
                seen = script.line.id if script.line else 0
                is_as_seen = (seen, script.basis) == (proposal.seen, proposal.basis)
                equal_rows = proposal.equal_rows if is_as_seen else ()
                proposal = replace(proposal, seen=seen, basis=script.basis, equal_rows=equal_rows)
            return self._page(script, proposal, problem, is_conflict), status
        if action == "remove" or not (script := desk.script(row, question)):
            return go_to("answer", row, question, done=step)
        outcome = {"done": step, "skipped": not (proposal.score.strip() or proposal.items)}
        if script.automatic.by_person or script.automatic.score is None or form.get("was_due"):
            return self._onwards(script.row.submission.exercise, question, row, **outcome)
        return go_to("answer", self._neighbours(script)[2], question, **outcome)

    def _onwards(self, exercise: str, question: str, after: int, **outcome: object) -> Any:
        found = self.desk.next_due(marker(), exercise, question, after)
        return go_to("answer", found.row.id, question, **outcome) if found else go_to(**outcome)

    def _neighbours(self, script: Script) -> tuple[int, int, int]:
        """The row before, its own place, and the row after."""
        rows = [each.row.id for each in self.desk.scripts(script.row.submission.exercise, script.mark.id)]
        place = rows.index(script.row.id)
        return rows[place - 1], place, rows[(place + 1) % len(rows)]

    def _page(self, script: Script, typed: Proposal | None = None, problem: str = "", is_conflict: bool = False) -> str:
        desk, exercise, name = self.desk, script.row.submission.exercise, script.mark.id
        scripts, equals = desk.scripts(exercise, name), desk.equals(script)
        alike = desk.alike(script) if script.mark.score is None else []
        precedent = mark_of_group(alike)
        form = typed or _filled_in(script, script.given or precedent, equals)
        party = desk.standings.party_of[script.row.id]
        subjects = (subject_of(script.row, name)._replace(student=key) for key in party.keys)
        notebook = AsRun(desk.book, script.row, frames_for(script.row.id), is_anonymous())
        own, earlier = notebook.cells_of(script.automatic)
        previous, place, following = self._neighbours(script)
        return render(
            desk,
            "answer.html",
            problem,
            exercise=exercise,
            question=asked_question(desk, exercise, name),
            script=script,
            notebook=notebook,
            cells=list(notebook.shown(own, [script.automatic])) if own else [],
            earlier_cells=list(notebook.shown(earlier)) if earlier else [],
            form=form,
            ticked=set(map(key_in, form.items)),
            is_typed=bool(typed),
            posted=flask.request.form if problem else {},
            is_conflict=is_conflict,
            has_precedent=bool(precedent),
            scores_of_equals=Counter(each.given.score for each in alike if each.given).most_common(),
            items=desk.items(script),
            equals=equals,
            comments=desk.comments(exercise, name),
            history=sorted(
                (line for subject in subjects for line in desk.journal.history.get(subject, ())),
                key=lambda each: -each.id,
            ),
            colleague=desk.claim(marker(), script),
            previous=previous,
            following=following,
            place=place,
            count=len(scripts),
            due=sum(each.is_due for each in scripts),
        )


def _filled_in(script: Script, mark: HandMark | None, equals: Sequence[Script]) -> Proposal:
    """Returns the form as it opens. A first mark goes to equal answers too, but a change is for this one alone."""
    is_first = script.automatic.score is None and not script.given
    blank = Proposal(
        equal_rows=tuple(equal.row.id for equal in equals if is_first),
        seen=script.line.id if script.line else 0,
        basis=script.basis,
    )
    if not mark:
        return blank
    score = "" if mark.items and mark.base is not None else repr(mark.score).removesuffix(".0")
    return replace(blank, score=score, comment=mark.comment, items=tuple(mark.items))
