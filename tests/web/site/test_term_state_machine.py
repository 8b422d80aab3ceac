"""In any order of handing in, grading, editing, marking, extending and crashing, a final total is the right one."""

import itertools
import math
from concurrent.futures import wait
from datetime import timedelta
from unittest import mock

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from grader.gradebook.site import jobs
from grader.gradebook.site.hand_ins import hand_in_with
from tests.support.term import SUMS, Term, in_days, schedule, sums

DUE, TRIES = in_days(1), 4
SETTINGS = schedule(one={"exercises": ["sums"], "due": DUE, "late_per_day": 0.1, "tries": TRIES})
NUMBERS = {"Ada Lovelace": 1, "Bob Brown": 2}
students = st.sampled_from(list(NUMBERS))


class Crash(BaseException):
    pass


class OneWeek(RuleBasedStateMachine):
    """The model is worked out with none of the grader's code."""

    def __init__(self, term):
        super().__init__()
        self.term, self.right, self.clock = term, 9, DUE - timedelta(hours=30)
        self.handed_in, self.receipts = {name: [] for name in NUMBERS}, {}
        self.due, self.marks, self.is_graded = dict.fromkeys(NUMBERS, DUE), {}, True

    def teardown(self):
        self.term.__exit__()

    @rule(student=students, largest=st.sampled_from([3, 9]), hours=st.sampled_from([0, 17]))
    def hand_in(self, student, largest, hours):
        self.clock += timedelta(hours=hours)
        theirs, notebook = self.handed_in[student], sums(largest=largest)
        reply = self.term.user(student).submit(notebook, at=self.clock)
        is_repeat = theirs and theirs[-1][0] == largest
        assert reply.status_code == (200 if is_repeat else 201 if len(theirs) < TRIES else 422)
        if reply.status_code == 201:
            theirs.append((largest, self.clock, reply.json["number"]))
            self.receipts[reply.json["number"]], self.is_graded = notebook, False

    @rule()
    def grade(self):
        jobs.forget_starts(self.term.book)
        self.term.grade()
        self.is_graded = True

    @rule()
    def crash_while_saving(self):
        self.term.worker.work()
        wait(self.term.worker._running)
        with (
            mock.patch.object(self.term.book, "save", side_effect=Crash),
            mock.patch.object(self.term.worker, "_start_jobs"),
        ):
            if self.term.worker.is_busy:
                with pytest.raises(Crash):
                    self.term.worker.work()
        self.term.worker._running.clear()

    @rule()
    def edit_the_solution(self):
        self.right, self.is_graded = 12 - self.right, False
        path = self.term.folder / "solutions" / "sums.py"
        path.write_text(path.read_text().replace(*("max(", "min(")[:: 1 if self.right == 3 else -1]))
        self.term.watcher.catch_up()

    @rule(student=students, days=st.sampled_from([1, 2]))
    def extend(self, student, days):
        self.due[student] = DUE + timedelta(days=days)
        self.term.user("Lee").post(f"/lead/student/{NUMBERS[student]}/one", until=self.due[student].isoformat())

    @rule(student=students)
    def mark(self, student):
        if self.is_graded and (theirs := self.handed_in[student]):
            page = self.term.user("Max").get(f"/review/answer/{theirs[-1][2]}/largest")
            assert page.press("Save and go on", score="1", comment="So.", equals=[]).status == 200
            self.marks[student] = theirs[-1][0], self.right

    @invariant()
    def every_receipt_has_its_file_and_a_final_total_is_right(self):
        book, totals = self.term.book, self.term.totals()
        assert {number: book.kept(hand_in_with(book, number).file) for number in self.receipts} == self.receipts
        for student, theirs in self.handed_in.items():
            final = totals[student, "one"][-1]
            if not theirs:
                assert final == ""
                continue
            largest, arrived, _ = theirs[-1]
            is_in_doubt = self.marks.get(student, (largest, self.right)) != (largest, self.right)
            score = 6 + (1 if student in self.marks else 4 * (largest == self.right))
            days = max(0, math.ceil((arrived - self.due[student]) / timedelta(days=1)))
            allowed = {""} if is_in_doubt else {str(max(0, score - days)), *([] if self.is_graded else [""])}
            assert final in allowed, (student, totals)


@pytest.mark.slow
def test_a_final_total_is_always_the_right_one(tmp_path, runner):
    folders = (tmp_path / str(number) for number in itertools.count())
    run_state_machine_as_test(
        lambda: OneWeek(Term(next(folders), runner, SETTINGS.replace("Europe/Berlin", "UTC"), sums=SUMS)),
        settings=settings(max_examples=8, stateful_step_count=25, phases=[Phase.generate]),
    )
