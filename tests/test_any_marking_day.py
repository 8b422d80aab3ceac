"""In any order of grading, marking, editing, resubmitting, killing and exporting, a person's mark keeps its meaning."""

import itertools
import re
from contextlib import contextmanager, suppress
from typing import NamedTuple
from unittest import mock

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from marking_team import Day, work

from grader.gradebook.journal import HandMark, Journal
from grader.gradebook.store import Gradebook

STUDENTS = ("ada", "bob")
students, markers = st.sampled_from(STUDENTS), st.sampled_from(["ann", "ben"])


class Key(NamedTuple):
    total: int = 6
    points: int = 2
    why: str = "why"


class Given(NamedTuple):
    score: float
    answer: str
    out_of: float
    automatic: float | None


class Killed(BaseException):
    pass


def as_seen(question, key, handed_in):
    """What a marker of this question would go by, worked out with none of the grader's code."""
    why, total = handed_in
    if question == "total":
        return str(total), 2, 2 * (total == key.total)
    return (why if question == "why" else f"Your answer (why): {why}"), key.points, None


class MarkingDay(RuleBasedStateMachine):
    def __init__(self, day):
        super().__init__()
        self.day, self.key, self.serial = day, Key(), itertools.count()
        self.files, self.marks, self.tabs = {}, {}, []
        self.keys, self.versions = set(), {each: set() for each in STUDENTS}  # What the gradebook may have graded.

    def teardown(self):
        self.day.stack.close()

    @property
    def is_settled(self):
        return all(len(each) == 1 for each in (self.keys, *self.versions.values()))

    @initialize()
    def first_morning(self):
        for each in STUDENTS:
            self.resubmit(each, "subs", "One two three.", 6)
        self.grade()
        for each in STUDENTS:
            self.mark("ann", each, True, 0.5)
        self.mark("ben", "bob", False, 0.5)

    @rule(
        student=students,
        place=st.sampled_from(["subs", "late"]),
        why=st.sampled_from(["One two three.", "Four five six."]),
        total=st.sampled_from([6, 7]),
    )
    def resubmit(self, student, place, why, total):
        if self.files.get(student) not in (None, *self.versions[student]) or (not self.is_settled and self.keys):
            return  # Two that arrive together are in no order, which another test covers.
        self.files[student] = why, total, next(self.serial)
        self.day.put({f"{place}/{student}/hw.ipynb": work(why, f"{total}  # {self.files[student][2]}")})

    @rule(
        change=st.sampled_from([("total", 6, 7), ("points", 2, 10), ("points", 2, 10), ("why", "why", "reason")]),
        grades=st.booleans(),
    )
    def edit_the_solution(self, change, grades):
        name, one, other = change
        self.key = self.key._replace(**{name: other if getattr(self.key, name) == one else one})
        self.day.edit(**self.key._asdict())
        if grades:
            self.grade()

    @rule()
    def grade(self):
        self.day.grade(*(each for each in ("late", "subs") if (self.day.folder / each).exists()))
        self.keys, self.versions = {self.key}, {name: {each} for name, each in self.files.items()}

    @rule(after=st.integers(0, 14))
    def kill_a_grade(self, after):
        """Just before one of its transactions would commit."""
        real, count = Gradebook.writing, itertools.count()

        @contextmanager
        def writing(book):
            with real(book):
                yield
                if next(count) == after:
                    raise Killed

        self.keys.add(self.key)
        for name, each in self.files.items():
            self.versions[name].add(each)
        with mock.patch.object(Gradebook, "writing", writing), suppress(Killed):
            self.grade()

    @rule()
    def restart_review(self):
        self.day.stack.close()
        self.day.review = None
        self.tabs.clear()

    @rule(marker=markers, student=students, is_written=st.booleans())
    def open_a_tab(self, marker, student, is_written):
        question = self.key.why if is_written else "total"
        if (page := self.day.marker(marker).open(student, question)).status == 200:
            self.tabs.append((page, student, question, self.marks.get((student, question))))

    @precondition(lambda self: self.tabs)
    @rule(share=st.sampled_from([0, 0.5, 1]), which=st.sampled_from([0, -1]))
    def save_a_tab(self, share, which):
        page, student, question, before = self.tabs.pop(which)
        out_of, comment = float(page.soup.select_one("#mark")["data-most"]), f"Reason {next(self.serial)}."
        saved = page.press("Save and go on", score=str(share * out_of), comment=comment, equals=[])
        assert saved.status in (200, 404, 409)
        if saved.status == 200:
            assert self.marks.get((student, question)) is before
            answer = " ".join(page.soup.select_one("#answer p").text.split())
            if question == "reason":
                answer = " ".join(page.soup.select_one("#answer").text.split())
            automatic = re.search(r"Automatic mark: (\d)", page.text)
            self.marks[student, question] = Given(share * out_of, answer, out_of, automatic and float(automatic[1]))

    @rule(marker=markers, student=students, is_written=st.booleans(), share=st.sampled_from([0, 0.5, 1]))
    def mark(self, marker, student, is_written, share):
        count = len(self.tabs)
        self.open_a_tab(marker, student, is_written)
        if len(self.tabs) > count:
            self.save_a_tab(share, -1)

    @rule(student=students, is_written=st.booleans(), share=st.sampled_from([0, 0.5, 1]))
    def two_mark_one_answer(self, student, is_written, share):
        count = len(self.tabs)
        self.open_a_tab("ann", student, is_written)
        if len(self.tabs) > count:
            self.mark("ben", student, is_written, 1 - share)
            self.save_a_tab(share, -1)

    @precondition(lambda self: self.is_settled)
    @rule(pick=st.integers(0, 5))
    def settle_a_doubt(self, pick):
        page = self.day.marker().get("doubts")
        if not (
            buttons := [
                each
                for each in page.soup.select(".entry button")
                if not re.match("Move it to (?!why|reason)", each.text)
            ]
        ):
            return
        button = buttons[pick % len(buttons)]
        entry, label, (key,) = button.find_parent(class_="entry"), button.text, self.keys
        place = entry.a.text, entry.code.text
        given = self.marks.pop(place)
        if label.startswith("Move"):
            self.marks[place[0], key.why] = given
        elif label.startswith("Scale"):
            self.marks[place] = given._replace(score=given.score * key.points / given.out_of, out_of=key.points)
        elif " of " in label:
            self.marks[place] = given._replace(score=min(given.score, key.points), out_of=key.points)
        elif label.startswith("Keep"):
            answer, _, automatic = as_seen(place[1], key, next(iter(self.versions[place[0]]))[:2])
            self.marks[place] = given._replace(answer=answer, automatic=automatic)
        nth = [each for each in page.soup.select("form button") if each.text.startswith(label)]
        assert page.press(label, nth=next(at for at, each in enumerate(nth) if each is button)).status == 200

    @invariant()
    def no_mark_is_changed_or_dropped(self):
        with Gradebook.open(self.day.out) as book:
            latest = {subject: lines[-1].value for subject, lines in Journal(book).history.items()}
        stored = {(at.student, at.name): each.score for at, each in latest.items() if isinstance(each, HandMark)}
        assert stored == {place: each.score for place, each in self.marks.items()}

    @invariant()
    def export_gives_each_grade_that_is_beyond_doubt_and_no_other(self):
        exported = self.day.export(students=STUDENTS)
        for student in STUDENTS:
            right = {self.grade_of(student, key, each[:2]) for key in self.keys for each in self.versions[student]}
            assert exported.get(student) in right | (set() if self.is_settled else {None})

    def grade_of(self, student, key, handed_in):
        scores = {"total": 2 * (handed_in[1] == key.total), "rows": 1, key.why: None}
        for (whose, question), given in self.marks.items():
            if whose == student:
                answer, out_of, automatic = as_seen(question, key, handed_in)
                has_moved = automatic not in (given.automatic, given.score)
                if question not in scores or (answer, out_of) != (given.answer, given.out_of) or has_moved:
                    return None
                scores[question] = given.score
        return None if None in scores.values() else round(100 * sum(scores.values()) / (3 + key.points), 2)


@pytest.mark.parametrize("days", [3, pytest.param(50, marks=pytest.mark.slow)])
def test_a_persons_mark_keeps_its_meaning_and_no_doubtful_grade_is_exported(tmp_path_factory, runner, days):
    chosen = settings(max_examples=days, stateful_step_count=25, phases=[Phase.generate], report_multiple_bugs=False)
    run_state_machine_as_test(lambda: MarkingDay(Day(tmp_path_factory.mktemp("day"), runner)), settings=chosen)
