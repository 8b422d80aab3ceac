"""In any order of grading, marking, editing, resubmitting, killing and exporting, a person's mark keeps its meaning."""

import itertools
import re
import shutil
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

from grader.common.base import GraderError
from grader.gradebook.class_results import current_results
from grader.gradebook.journal import HandMark, Journal
from grader.gradebook.outdated import refuse_outdated
from grader.gradebook.store import Gradebook
from tests.support.marking_team import Day, work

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

    @rule(after=st.integers(0, 18))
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

    @invariant()
    def export_is_refused_unless_the_marks_are_those_of_the_solution_as_it_stands(self):
        try:
            with Gradebook.open(self.day.out) as book:
                refuse_outdated(book, ["hw"])
        except GraderError:
            assert self.keys != {self.key}
            return
        exported = self.day.export(students=STUDENTS)
        for student in STUDENTS:
            current = {self.grade_of(student, self.key, each[:2]) for each in self.versions[student]}
            assert exported.get(student) in {None, *current}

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


@pytest.mark.slow
@pytest.mark.parametrize("days", [3, pytest.param(50, marks=pytest.mark.slow)])
def test_a_persons_mark_keeps_its_meaning_and_no_doubtful_grade_is_exported(tmp_path_factory, runner, days):
    chosen = settings(max_examples=days, stateful_step_count=25, phases=[Phase.generate], report_multiple_bugs=False)
    run_state_machine_as_test(lambda: MarkingDay(Day(tmp_path_factory.mktemp("day"), runner)), settings=chosen)


ANSWERS = dict.fromkeys(["ada", "bob", "cy", "dee"], "The same.") | {"eve": "Another.", "fay": "A third."}
everyone, item_numbers = st.sampled_from(list(ANSWERS)), st.integers(1, 3)
item_points = st.sampled_from(["1", "-1", "0.5", "-0.5", "0"])


class MarkingTogether(RuleBasedStateMachine):
    """Markers share one question, with equal answers and a rubric that changes. They leave each form as it opens."""

    def __init__(self, day):
        super().__init__()
        self.day, self.serial = day, itertools.count()
        self.shared, self.personal = [], set()  # The marks given to several at once, and the comments to one.

    def teardown(self):
        self.day.stack.close()

    def marks(self):
        with Gradebook.open(self.day.out) as book:
            return {each.result.student: each.result.questions[2] for each in current_results(book)}

    def changed_since(self, before):
        return {name for name, each in self.marks().items() if each != before[name]}

    @initialize(points=st.lists(item_points, min_size=1, max_size=2))
    def write_a_rubric(self, points):
        for each in points:
            self.add_an_item("ann", each)
        self.mark("ann", "eve", None, {1}, False)

    @rule(
        marker=markers,
        student=everyone,
        score=st.sampled_from([None, None, "0", "1.25"]),
        ticks=st.sets(item_numbers, min_size=1, max_size=2),
        is_personal=st.booleans(),
    )
    def mark(self, marker, student, score, ticks, is_personal):
        before, page, comment = self.marks(), self.day.marker(marker).open(student), f"Note {next(self.serial)}."
        ticks = ticks & {int(each["data-number"]) for each in page.soup.select("[name=items]")}
        typed = {"score": score or "2", "items": []} if score or not ticks else {"score": "", "items": ticks}
        saved = page.press("Save and go on", comment=comment, **typed, **({"equals": []} if is_personal else {}))
        meant = {student}
        if before[student].score is None and not is_personal:
            meant |= {name for name, each in before.items() if each.score is None and ANSWERS[name] == ANSWERS[student]}
        assert saved.status == 200 and self.changed_since(before) == meant
        self.shared.append(comment) if len(meant) > 1 else self.personal.add(comment)

    @rule(marker=markers, student=everyone)
    def remove_a_mark(self, marker, student):
        if (before := self.marks())[student].score is not None:
            self.day.marker(marker).open(student).press("Remove the mark")
            assert self.changed_since(before) == {student}

    @rule(marker=markers, points=item_points)
    def add_an_item(self, marker, points):
        before = self.marks()
        self.day.marker(marker).open("fay").press("Add", item_text=f"Item {next(self.serial)}", item_points=points)
        assert [each.score for each in self.marks().values()] == [each.score for each in before.values()]

    @rule(marker=markers, points=st.dictionaries(item_numbers, item_points, min_size=1))
    def edit_the_rubric(self, marker, points):
        before, page = self.marks(), self.day.marker(marker).get("rubric/hw/why")
        old = [each["value"] for each in page.soup.select("[name=points]")][:-1]
        if points := {
            number: each for number, each in points.items() if number <= len(old) and each != old[number - 1]
        }:
            saved = page.edit_items(points=points)
            new = [each["value"] for each in saved.soup.select("[name=points]")][:-1]
            assert new == [points.get(number, each) for number, each in enumerate(old, 1)]
            moved = sum(each.score != before[name].score for name, each in self.marks().items())
            assert f"Marks that moved: {moved}." in saved.text

    @rule(marker=markers, label=st.sampled_from(["Retire", "Bring it back"]))
    def retire_or_bring_back(self, marker, label):
        if label in (page := self.day.marker(marker).get("rubric/hw/why")).text:
            page.press(label)

    @rule(marker=markers, nth=st.integers(0, 3))
    def undo(self, marker, nth):
        if len((page := self.day.marker(marker).get("history")).soup.select("form")) > nth:
            assert page.press("Undo", nth=nth).status in (200, 409)

    @rule(marker=markers)
    def follow_the_rubric(self, marker):
        if "Follow the rubric" in (page := self.day.marker(marker).get("doubts")).text:
            page.press("Follow the rubric")

    @invariant()
    def ticks_give_what_they_would_give_today_or_the_mark_is_in_doubt(self):
        page = self.day.marker().open("fay")
        points = [float(each["data-points"]) for each in page.soup.select("[name=items]")]
        start = 2 if next(filter(None, points), 0) < 0 else 0
        for mark in (each for each in self.marks().values() if each.rubric and not each.stale):
            assert mark.score == min(max(start + sum(each.points for each in mark.rubric), 0), 2)

    @invariant()
    def an_unmarked_answer_is_offered_its_groups_mark_and_no_personal_comment(self):
        marks = {name: each for name, each in self.marks().items() if ANSWERS[name] == ANSWERS["ada"]}
        if unmarked := next((name for name, each in marks.items() if each.score is None), None):
            offered = self.day.marker().open(unmarked).soup.select_one("[name=comment]").text
            current = {each.comment for each in marks.values() if each.comment in self.shared and not each.stale}
            assert offered not in self.personal and (len(current) > 1 or {offered} == (current or {""}))


@pytest.fixture(scope="module")
def unmarked_class(tmp_path_factory, runner):
    with Day(tmp_path_factory.mktemp("unmarked"), runner) as day:
        day.grade(files={f"subs/{name}/hw.ipynb": work(each) for name, each in ANSWERS.items()})
    return day.out


@pytest.mark.parametrize("days", [3, pytest.param(20, marks=pytest.mark.slow)])
def test_only_the_marks_that_were_meant_change_and_equal_ticks_give_equal_marks(
    tmp_path_factory, runner, unmarked_class, days
):
    def new_day():
        day = Day(tmp_path_factory.mktemp("together"), runner)
        shutil.copytree(unmarked_class, day.out)
        return MarkingTogether(day)

    chosen = settings(max_examples=days, stateful_step_count=20, phases=[Phase.generate], report_multiple_bugs=False)
    run_state_machine_as_test(new_day, settings=chosen)
