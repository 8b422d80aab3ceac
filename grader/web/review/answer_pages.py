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
from grader.gradebook.queries import queries_on
from grader.web.reports.pages import GradedNotebook
from grader.web.review.equal_answers import ReviewedAnswer, mark_of_group
from grader.web.review.plotly_frames import frames_for
from grader.web.review.rubric_items import ItemEdit, key_in
from grader.web.review.service import Proposal, ReviewService
from grader.web.review.views import REFUSALS, address, asked_question, go_to, is_anonymous, marker, refusal, render


class AnswerPages:
    """The routes for marking answers. They read forms and render pages, and leave the rules to `ReviewService`."""

    def __init__(self, service: ReviewService) -> None:
        self.service = service

    def next_due(self, exercise: str, question: str) -> Any:
        """Goes to the next answer that waits for a mark."""
        return self._go_to_next_due(exercise, question, flask.request.args.get("after", 0, type=int))

    def one_answer(self, row: int, question: str) -> Any:
        """Shows one answer with its marking form, or takes in that form."""
        answer = self.service.answer(row, question)
        if flask.request.method == "POST":
            return self._handle_form(row, question)
        if not answer:
            flask.abort(404, "That answer is no longer among those that count.")
        return self._page(answer) if answer.row.id == row else go_to("answer", answer.row.id, question)

    def all_answers(self, exercise: str, question: str) -> str:
        """Lists the whole class's answers to one question."""
        asked = asked_question(self.service, exercise, question)
        return render(
            self.service,
            "answers.html",
            exercise=exercise,
            question=asked,
            answers=self.service.answers(exercise, question),
            marker_of=self.service.marker_of,
        )

    def _handle_form(self, row: int, question: str) -> Any:
        """Saves or removes a mark, or adds a rubric item. A refused form is shown again with all that was typed."""
        form, service = flask.request.form, self.service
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
            if action == "add" and (answer := service.answer(row, question)):
                _, keys = service.save_items(marker(), answer.row.submission.exercise, question, [new_item])
                answer = service.answer(row, question) or answer
                return self._page(answer, replace(proposal, score="", items=(*proposal.items, *keys)))
            if action != "remove" and (new_item.text + new_item.points).strip():
                raise GraderError("Not saved: the new rubric item has not been added yet. Press Add, or clear it.")
            step = service.save(marker(), row, question, proposal, removes=action == "remove")
        except REFUSALS as error:
            problem, status = refusal(error)
            if not (answer := service.answer(row, question)):
                flask.abort(status, f"{problem} You had typed: {proposal.score} {proposal.comment}")
            if is_conflict := isinstance(error, Conflict):  # Now that they have been shown, they may save over it.
                seen = answer.entry.id if answer.entry else 0
                is_as_seen = (seen, answer.basis) == (proposal.seen, proposal.basis)
                equal_rows = proposal.equal_rows if is_as_seen else ()
                proposal = replace(proposal, seen=seen, basis=answer.basis, equal_rows=equal_rows)
            return self._page(answer, proposal, problem, is_conflict), status
        if action == "remove" or not (answer := service.answer(row, question)):
            return go_to("answer", row, question, done=step)
        outcome = {"done": step, "skipped": not (proposal.score.strip() or proposal.items)}
        if waiting := [each for each in queries_on(service.book, [answer.row.id], question) if not each.reply]:
            return flask.redirect(f"{address('queries', done=step)}#query-{waiting[0].id}", 303)
        if answer.automatic.by_person or answer.automatic.score is None or form.get("was_due"):
            return self._go_to_next_due(answer.row.submission.exercise, question, row, **outcome)
        return go_to("answer", self._neighbours(answer)[2], question, **outcome)

    def _go_to_next_due(self, exercise: str, question: str, after: int, **outcome: object) -> Any:
        """Redirects to the next answer that waits for a mark or, if none is left, to the overview."""
        found = self.service.next_due(marker(), exercise, question, after)
        return go_to("answer", found.row.id, question, **outcome) if found else go_to(**outcome)

    def _neighbours(self, answer: ReviewedAnswer) -> tuple[int, int, int]:
        """Returns the row of the previous answer, this answer's position, and the row of the next."""
        rows = [each.row.id for each in self.service.answers(answer.row.submission.exercise, answer.mark.id)]
        place = rows.index(answer.row.id)
        return rows[place - 1], place, rows[(place + 1) % len(rows)]

    def _page(
        self, answer: ReviewedAnswer, typed: Proposal | None = None, problem: str = "", is_conflict: bool = False
    ) -> str:
        """Renders the marking page.

        `typed` fills the form in place of the stored mark, and `problem` is shown above it.
        """
        service, exercise, name = self.service, answer.row.submission.exercise, answer.mark.id
        answers, equals = service.answers(exercise, name), service.equals(answer)
        alike = service.alike(answer) if answer.mark.score is None else []
        suggestion = mark_of_group(alike)
        form = typed or _filled_in(answer, answer.given or suggestion, equals)
        student = service.results.student_of[answer.row.id]
        subjects = (subject_of(answer.row, name)._replace(student=key) for key in student.keys)
        notebook = GradedNotebook(service.book, answer.row, frames_for(answer.row.id), is_anonymous())
        own, earlier = notebook.cells_of(answer.automatic)
        previous, place, following = self._neighbours(answer)
        return render(
            service,
            "answer.html",
            problem,
            exercise=exercise,
            question=asked_question(service, exercise, name),
            answer=answer,
            notebook=notebook,
            cells=list(notebook.shown(own, [answer.automatic])) if own else [],
            earlier_cells=list(notebook.shown(earlier)) if earlier else [],
            form=form,
            ticked=set(map(key_in, form.items)),
            is_typed=bool(typed),
            posted=flask.request.form if problem else {},
            is_conflict=is_conflict,
            has_precedent=bool(suggestion),
            scores_of_equals=Counter(each.given.score for each in alike if each.given).most_common(),
            items=service.items(answer),
            equals=equals,
            queries=queries_on(service.book, student.rows, name),
            comments=service.comments(exercise, name),
            history=sorted(
                (line for subject in subjects for line in service.journal.history.get(subject, ())),
                key=lambda each: -each.id,
            ),
            colleague=service.claim(marker(), answer),
            previous=previous,
            following=following,
            place=place,
            count=len(answers),
            due=sum(each.is_due for each in answers),
        )


def _filled_in(answer: ReviewedAnswer, mark: HandMark | None, equals: Sequence[ReviewedAnswer]) -> Proposal:
    """Returns the form as it opens. A first mark goes to equal answers too, but a change is for this one alone."""
    is_first = answer.automatic.score is None and not answer.given
    blank = Proposal(
        equal_rows=tuple(equal.row.id for equal in equals if is_first),
        seen=answer.entry.id if answer.entry else 0,
        basis=answer.basis,
    )
    if not mark:
        return blank
    score = "" if mark.items and mark.base is not None else repr(mark.score).removesuffix(".0")
    return replace(blank, score=score, comment=mark.comment, items=tuple(mark.items))
