"""The page on which a question's wrong answers are marked by the group. A group is those with the same value."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

import flask

from grader.common.base import GraderError
from grader.common.wording import format_points
from grader.gradebook.group_marks import group_subject
from grader.gradebook.journal import Conflict, GroupMark, JournalEntry
from grader.web.reports.pages import GradedNotebook
from grader.web.review.equal_answers import ReviewedAnswer
from grader.web.review.plotly_frames import frames_for
from grader.web.review.rubric_items import typed_number
from grader.web.review.service import ReviewService
from grader.web.review.views import REFUSALS, asked_question, go_to, is_anonymous, marker, refusal, render

_ON_ONE_PAGE = 20


class _Group(NamedTuple):
    """Equal wrong answers. The first is the example, and has the commonest cause that grading found among them."""

    answers: list[ReviewedAnswer]
    entry: JournalEntry | None  # The journal's latest on this group.


def group_page(service: ReviewService, exercise: str, question: str) -> Any:
    """Shows the groups, largest first, or saves the mark for one. A refused form keeps what was typed."""
    asked, start = asked_question(service, exercise, question), flask.request.args.get("start", 0, type=int)
    problem, status = "", 200
    if flask.request.method == "POST":
        try:
            return go_to("groups", exercise, question, start=start, done=_save(service, exercise, question))
        except REFUSALS as error:
            problem, status = refusal(error)
    groups = _groups(service, exercise, question)
    shown = [
        (group, GradedNotebook(service.book, row := group.answers[0].row, frames_for(row.id), is_anonymous()))
        for group in groups[start : start + _ON_ONE_PAGE]
    ]
    following = start + _ON_ONE_PAGE if len(groups) > start + _ON_ONE_PAGE else 0
    values = {"exercise": exercise, "question": asked, "groups": shown, "following": following}
    count, posted = len(service.answers(exercise, question)), flask.request.form
    return render(service, "groups.html", problem, count=count, posted=posted, **values), status


def _groups(service: ReviewService, exercise: str, question: str) -> list[_Group]:
    by_value: dict[str, list[ReviewedAnswer]] = defaultdict(list)
    for answer in (answer for answer in service.answers(exercise, question) if answer.automatic.group):
        by_value[answer.automatic.group].append(answer)
    groups = []
    for answers in sorted(by_value.values(), key=len, reverse=True):
        causes = Counter(answer.automatic.mistake for answer in answers if answer.automatic.mistake)
        history = service.journal.history.get(group_subject(exercise, answers[0].automatic), [None])
        groups.append(_Group(sorted(answers, key=lambda each: -causes[each.automatic.mistake or ""]), history[-1]))
    return groups


def _save(service: ReviewService, exercise: str, question: str) -> int:
    """Checks the form against the group as it now stands, and writes its mark. Returns the journal's step."""
    form = flask.request.form
    with service.changing():
        groups = _groups(service, exercise, question)
        group = next((each for each in groups if each.answers[0].automatic.group == form.get("group")), None)
        if not group or group.answers[0].automatic.max_score != form.get("out_of", type=float):
            raise Conflict("Not saved: the answers or their points changed while the page was open.")
        if group.entry and group.entry.id != form.get("seen", 0, type=int):
            raise Conflict(f"Not saved: {group.entry.marker} has marked this group since you opened the page.")
        example, action = group.answers[0].automatic, form.get("do")
        subject, most = group_subject(exercise, example), example.max_score
        if action == "remove":
            return service.write({subject: None}, marker(), "removed a group's mark")
        score = most if action == "accept" else typed_number(form.get("score", ""))
        if not 0 <= score <= most:
            raise GraderError(f"Not saved: the score must be a number from 0 to {format_points(most)}.")
        mark = GroupMark(question, score, form.get("comment", "").replace("\r\n", "\n").strip(), most)
        return service.write({subject: mark}, marker(), "marked a group")
