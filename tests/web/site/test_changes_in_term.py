"""What happens on a running site when the course is renamed or broken, a build fails, or the site is busy."""

from contextlib import ExitStack

import pytest

from grader.cli.commands.serve import _set_up_accounts
from grader.common.base import GraderError
from grader.course.build.builder import BuiltExercise
from grader.course.folder import Course
from grader.gradebook.class_grading.grade_class import grade_class
from grader.gradebook.class_results import ClassResults
from grader.gradebook.results_for_sheet import ResultsForSheet
from grader.gradebook.site import course_watcher
from grader.grading.submission_grader import SubmissionGrader
from grader.web.site.sign_in.hub import _user_names
from tests.support.term import SECRETS, SUMS, Term, doubling, in_days, schedule, sums

pytestmark = pytest.mark.slow
ONE = {"exercises": ["sums"], "due": in_days(-1)}


@pytest.fixture
def term(tmp_path, runner):
    with Term(tmp_path, runner, schedule(one=ONE), sums=SUMS) as running:
        yield running


def grade_by_command(term, runner, *paths):
    return grade_class(
        term.book, Course.open(term.folder), paths, runner, warn=print, show_progress=lambda each, _: each
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [("", ""), (schedule(one=ONE), schedule(first=ONE | {"exercises": ["adding"]}))],
    ids=["unscheduled", "scheduled"],
)
def test_hand_ins_and_the_publication_follow_a_renamed_exercise(tmp_path, runner, before, after):
    with Term(tmp_path, runner, before, sums=SUMS) as term:
        ada, lee = term.user("a1"), term.user("Lee")
        ada.submit(sums(largest=0))
        term.grade()
        lee.publish("one" if before else "sums")
        (tmp_path / "solutions" / "sums.py").rename(tmp_path / "solutions" / "adding.py")
        term.reschedule(after)
        term.grade()
        assert ada.marks(1) == {"total": ("correct", 6), "largest": ("wrong", 0)}
        assert "6 of 10" in ada.get("/exercise/adding/feedback").text
        assert "marks are published" in ada.submit(sums()).json["error"]
        assert "in no assignment" not in lee.get().text


def test_next_weeks_exercise_doesnt_take_over_the_work_for_one_that_is_deleted(tmp_path, runner):
    with Term(tmp_path, runner, "", sums=SUMS) as term:
        term.user("a1").submit(sums())
        solution = tmp_path / "solutions" / "sums.py"
        solution.with_name("next.py").write_text(solution.read_text().replace("# Sums", "# More sums"))
        solution.unlink()
        term.grade()
        assert term.book.exercises() == ["sums"]
        assert "handed in for sums, which is in no assignment" in term.user("Lee").get().text


def test_a_deleted_exercises_work_doesnt_go_to_its_neighbour(tmp_path, runner):
    both = schedule(one={"exercises": ["sums", "more"]})
    with Term(tmp_path, runner, both, sums=SUMS, more=SUMS.replace("# Sums", "# More sums")) as term:
        term.user("a1").submit(sums())
        (tmp_path / "solutions" / "sums.py").unlink()
        term.reschedule(schedule(one={"exercises": ["more"]}))
        assert term.book.exercises() == ["sums"]


def test_a_rename_that_cant_be_followed_gives_no_zero_to_those_who_handed_in(term):
    term.user("a1").submit(sums())
    term.grade()
    solution = term.folder / "solutions" / "sums.py"
    solution.with_name("adding.py").write_text(solution.read_text().replace("# Sums", "# Adding"))
    solution.unlink()
    term.reschedule(schedule(adding={"closes": in_days(-1)}))
    assert [term.totals()[name, "adding"][-1] for name in ("Ada Lovelace", "Bob Brown")] == ["", "0"]


def test_a_renamed_written_question_keeps_its_text_and_its_query(tmp_path, runner):
    with Term(tmp_path, runner, "", doubling=SECRETS) as term:
        ada, lee, solution = term.user("a1"), term.user("Lee"), tmp_path / "solutions" / "doubling.py"
        ada.submit(doubling())
        term.grade()
        lee.get("/review/answer/1/why").press("Save and go on", score="1")
        lee.publish("doubling")
        ada.post("/exercise/doubling/query", question="why", text="Only one point?")
        solution.write_text(solution.read_text().replace('ask("why"', 'ask("reason"'))
        term.grade()
        assert term.book.row(1).result.questions[-1].answer == "It just is."
        lee.get("/review/doubts").press("Move it to reason")
        assert not ClassResults(term.book).everyone()[0].doubts
        assert "Ada Lovelace" in lee.get("/review/queries").press("Send the reply", reply="That is all.").text
        assert "Only one point? The reply: That is all." in ada.get("/exercise/doubling/feedback").text


def test_grading_by_command_with_a_broken_solution_doesnt_stop_the_site(term, runner):
    ada, solution = term.user("a1"), term.folder / "solutions" / "sums.py"
    ada.submit(sums(total=0))
    term.grade()
    solution.write_text(solution.read_text().replace("max(numbers)", "1 / 0"))
    assert grade_by_command(term, runner).problems
    ada.submit(sums())
    term.grade()
    assert ada.receipt(2).json["summary"] == "10 of 10 points"
    assert term.user("Lee").get("/lead/export/totals.csv").status == 409


def test_a_build_that_failed_is_tried_again(tmp_path, runner, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(course_watcher, "build", lambda *_: [BuiltExercise("sums", problems=["The kernel died."])])
        term = Term(tmp_path, runner, "", sums=f"{SUMS}# Not built by another test.")
    with term:
        term.watcher.catch_up()
        assert not term.watcher.builds
        term.watcher.next_try = 0
        term.watcher.catch_up()
        assert list(term.watcher.builds) == ["sums"]


def test_early_feedback_that_keeps_failing_doesnt_hold_up_the_real_marks(tmp_path, runner, monkeypatch):
    grade = SubmissionGrader.grade
    with Term(tmp_path, runner, "", doubling=SECRETS) as term:
        whole = term.watcher.builds["doubling"].bundle
        monkeypatch.setattr(
            SubmissionGrader, "grade", lambda own, *work: grade(own, *work) if own.bundle is whole else 1 / 0
        )
        term.user("a1").submit(doubling())
        for _ in range(3):
            term.book.db.execute("UPDATE started_jobs SET not_before = 0")
            term.grade()
        assert term.book.row(1).is_current and term.book.row(1).result.status == "graded"


def test_pages_that_wait_leave_threads_for_hand_ins(term):
    with ExitStack() as stack:
        for _ in range(6):
            stack.enter_context(term.app.extensions["site"].waiting())
        reply = term.user("Lee").client.get("/")
        assert (reply.status_code, reply.headers["Refresh"]) == (503, "3")
        assert term.user("a1").submit(sums()).status_code == 201


def test_missing_work_waits_for_publication_only_if_the_assignment_came_by_the_site(term, runner):
    def is_awaited():
        results = ClassResults(term.book)
        for_sheet = ResultsForSheet(term.book, results.lists.roster, "moodle", ["sums"])
        in_export = for_sheet.may_still_come(results.lists.roster[1], results.assignments[0], {"sums"})
        assert in_export == (term.totals()["Bob Brown", "one"][-1] == "")
        return in_export

    assert is_awaited()
    (term.folder / "download" / "a1").mkdir(parents=True)
    (term.folder / "download" / "a1" / "sums.ipynb").write_bytes(sums())
    grade_by_command(term, runner, term.folder / "download")
    assert not is_awaited()
    term.user("c3").submit(sums())
    assert is_awaited()


def test_a_removed_marker_stays_removed_and_only_named_staff_get_in_by_the_hub(term):
    def start(*markers, on_hub=False):
        _set_up_accounts(term.accounts, False, ["teacher"] * on_hub, list(markers), [], on_hub)
        return [account.name for account in term.accounts.active("marker")]

    assert start("Sam") == ["Max", "Sam"]
    term.accounts.remove(term.accounts.named("Sam"))
    assert start("Sam") == start() == ["Max"] and start("Sam") == ["Max", "Sam"]
    with pytest.raises(GraderError, match="--lead"):
        _set_up_accounts(term.accounts, False, [], [], [], True)
    start("sam", on_hub=True)
    staff = term.accounts.active("lead", "marker")
    assert {name for account in staff for name in _user_names(account)} == {"sam", "teacher"}
