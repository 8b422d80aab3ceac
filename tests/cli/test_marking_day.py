"""An instructor's whole day, through the real command, and what may go wrong on it."""

import os
import shutil
import signal
import sqlite3
import sys
import zipfile
from contextlib import closing

import psutil
import pytest

from grader.common.base import GraderError
from grader.gradebook import schema
from grader.gradebook.attempts import add_attempts
from grader.gradebook.class_grading import batch
from grader.gradebook.class_results import current_results
from grader.gradebook.intake.submissions import collect
from grader.gradebook.store import Gradebook
from grader.grading.submission_grader import SubmissionGrader
from tests.support.lms_downloads import Canvas, Moodle, csv_of, rows_in, zip_of
from tests.support.marking_team import press, reviewing
from tests.support.notebooks import (
    ACCURACY,
    ERRORS,
    ROOT,
    NotebookCode,
    by_student,
    course_at,
    grader,
    heed_signals,
    results_in,
    saved,
    started,
    wait_until,
)

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits")
STUDENTS = [(1001, "Alex Doe"), (1002, "Alex Doe"), (1003, "Sam Roe"), (1004, "Kim Poe"), (1005, "Lee Moe")]
SCRIPT = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">"
SCRIPT_AS_SHOWN = "<script>document.title = 'ran'</script>[A picture that is not in the notebook: x]"


def stopped_midway(how, *arguments, cwd):
    """Stops the command once it has saved a result, and sees that it leaves nothing behind."""
    (cwd / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(cwd / "tmp")}
    with started(*arguments, "--jobs", 1, cwd=cwd, env=environment, preexec_fn=heed_signals) as run:
        wait_until(lambda: saved(cwd / "grades"))
        family = run.children(recursive=True)
        run.send_signal(how)
        said = run.communicate()[0]
    wait_until(lambda: not any(map(is_alive, family)) and not list((cwd / "tmp").iterdir()))
    return run.returncode, said


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@posix
@pytest.mark.parametrize("lms", [Canvas, Moodle])
@pytest.mark.slow
def test_the_whole_day(tmp_path, page, lms):
    grader("init", "course", cwd=tmp_path)
    course = tmp_path / "course"
    out, solution = course / "grades", course / "solutions" / f"{ERRORS}.py"
    sound = solution.read_text("utf-8")
    solution.write_text(sound.replace("mae_B = np.mean(", "mae_B = 1 + np.mean("), "utf-8")
    works = {
        1001: NotebookCode(ERRORS).solved().answer(why_they_disagree="Squares."),
        1002: NotebookCode(ERRORS)
        .solved()
        .answer(why_they_disagree=SCRIPT)
        .edit("mse_A = np.mean(", "mse_A = np.sum("),
        1003: NotebookCode(ERRORS).solved().answer(why_they_disagree="No idea.").insert("import time; time.sleep(1)"),
    }
    entries = {lms.entry(name, n): works[n].bytes() for n, name in STUDENTS[:3]}
    (course / "download.zip").write_bytes(zip_of(entries | {lms.entry("Kim Poe", 1004, "hw.pdf"): "%PDF"}))
    (course / "sheet.csv").write_text(csv_of(sheet := lms.sheet(STUDENTS)), "utf-8", newline="")
    grade = ("grade", "download.zip", "--roster", "sheet.csv")
    export = ("export", lms.name, "sheet.csv", *(("--column", "Errors") if lms is Canvas else ()))

    def by_id():
        return {int(each["student_id"]): each for each in results_in(out)}

    stopped_midway(signal.SIGKILL, *grade, cwd=course)
    done = saved(out)
    assert 0 < done < 3
    said = grader(*grade, cwd=course).said
    assert f"Graded now: {3 - done}. Unchanged, so not run again: {done}." in said
    assert {n: (each["status"], each["score"]) for n, each in by_id().items()} == {
        1001: ("graded", 14),
        1002: ("graded", 13),
        1003: ("graded", 14),
        1004: ("unreadable", None),
        1005: ("missing", None),
    }
    assert "0 grades" in grader(*export, cwd=course).said

    with reviewing(course) as address:
        assert page.request.get(address[:-3] + "xx/").status == 403
        assert page.request.get(address, headers={"Host": "example.org"}).status == 403
        page.goto(address)
        page.wait_for_function("document.activeElement.tagName === 'A'")
        press(page, "Enter")
        assert "one miss of 10" in page.content()
        press(page, "Alt+n")
        assert "doe" not in page.inner_text("main").lower().replace("does", "")
        commented = False
        for _ in range(3):
            if (answer := page.inner_text("#answer")) == "Squares.":
                page.keyboard.type("2")
            elif commented:
                page.keyboard.press("Alt+1")
            else:
                page.keyboard.type("0,5")
                page.keyboard.press("Tab")
                page.keyboard.type("Say what squaring does.")
                commented = True
            assert answer in ("Squares.", "No idea.", SCRIPT_AS_SHOWN)
            assert page.title() != "ran"
            press(page, "Enter")
        assert "Nothing is waiting" in page.inner_text("main")
        held = []
        page.route("**/review.js", lambda route: held.append(route))
        page.click("text=mse_A")
        page.click("td a", no_wait_after=True)
        page.wait_for_function("document.activeElement.name === 'score'")
        page.keyboard.type("0.")  # Before the page's script has come.
        wait_until(lambda: page.input_value("[name=score]") == "0." and held)
        held[0].continue_()
        page.unroute("**/review.js")
        page.wait_for_load_state()
        page.keyboard.type("5")
        press(page, "Enter")
        assert "give a reason" in page.inner_text("#status")
        assert "Graded now: 0." in grader(*grade, cwd=course).said

    solution.write_text(sound, "utf-8")
    assert "Marks that moved (3)" in grader(*grade, cwd=course).said
    assert [by_id()[n]["score"] for n in works] == [17, 14.5, 15.5]
    assert "Say what squaring does." in (out / by_id()[1003]["page"]).read_text("utf-8")

    entries[lms.entry("Sam Roe", 1003)] = works[1003].answer(why_they_disagree="Now I see.").bytes()
    (course / "download.zip").write_bytes(zip_of(entries))
    said = grader(*grade, cwd=course).said
    assert "Graded now: 1." in said
    assert "have changed since they were marked (1)" in said

    said = grader(*export, cwd=course).said
    assert "has changed since it was marked" in said
    for row in sheet:
        row[lms.column] = {"1001": "34", "1002": "29"}.get((row[0] if lms is Moodle else row[1])[-4:], row[lms.column])
    sheet = sheet[: 3 if lms is Moodle else 5]  # Only the first two students have a grade.
    sent = sheet if lms is Moodle else [[*row[:5], row[6]] for row in sheet]
    assert rows_in(out / "export" / f"{lms.name}-{ERRORS}-grades.csv") == sent
    with zipfile.ZipFile(out / "export" / f"{lms.name}-{ERRORS}-feedback.zip") as feedback:
        assert feedback.namelist() == [
            lms.entry("Alex Doe", n, "feedback.html" if lms is Moodle else "hw.ipynb") for n in (1001, 1002)
        ]


def slow_class(folder, size=4):
    for number in range(size):
        NotebookCode(ACCURACY).solved().insert(f"import time; time.sleep(0.5); {number}").save(
            folder / f"s{number}.ipynb"
        )


@posix
@pytest.mark.slow
def test_ctrl_c_loses_nothing(tmp_path):
    slow_class(tmp_path / "in")
    status, said = stopped_midway(signal.SIGINT, "grade", "in", cwd=tmp_path)
    assert (status, said.strip()) == (130, "Stopped. Nothing is lost: the same command goes on from here.")
    assert "Unchanged, so not run again" in grader("grade", "in", cwd=tmp_path).said
    assert [each["score"] for each in results_in(tmp_path / "grades")] == [10] * 4
    assert "Graded now: 0." in grader("grade", "in", cwd=tmp_path).said
    assert "Graded now" not in grader("grade", "in", "--timeout", 20, cwd=tmp_path).said


@posix
@pytest.mark.slow
def test_a_full_disk_corrupts_nothing(tmp_path, runner):
    if "namespaces" not in runner.fork_server().layers or not shutil.which("unshare"):
        pytest.skip("needs a user namespace, to mount a small disk")
    slow_class(tmp_path / "in")
    (tmp_path / "small").mkdir()
    script = 'mount -t tmpfs -o size=208k none small && "$@" --out small; status=$?; cp -r small grades; exit $status'
    under = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    assert "What was finished is saved" in grader("grade", "in", cwd=tmp_path, under=under, status=3).said
    assert saved(tmp_path / "grades")
    grader("grade", "in", cwd=tmp_path)
    assert [each["score"] for each in results_in(tmp_path / "grades")] == [10] * 4


def test_a_fault_of_the_grader_is_no_zero_and_is_tried_again(tmp_path, runner, monkeypatch):
    slow_class(tmp_path / "in", 2)
    real = SubmissionGrader.grade
    monkeypatch.setattr(
        SubmissionGrader, "grade", lambda self, cells, _: real(self, cells) if "1" in cells[-1].source else 1 / 0
    )
    with Gradebook.open(tmp_path / "out", create=True) as book:
        add_attempts(book, collect([tmp_path / "in"], lambda notebook, _: notebook.exercise), (), ())
        rows = book.pending({ACCURACY: "now"})
        list(batch.grade_attempts(book, rows, course_at(), runner, 1, batch.local_pool(runner, 1), pytest.fail))
        assert [(each.result.status, each.result.score) for each in current_results(book)] == [
            ("failed", None),
            ("graded", 10),
        ]
        assert book.pending({ACCURACY: "now"}) == rows[:1]


def test_a_stored_gradebook_of_format_1_opens_whole(tmp_path, monkeypatch):
    (tmp_path / "grades").mkdir()
    with closing(sqlite3.connect(tmp_path / "grades" / "gradebook.sqlite")) as database:
        database.executescript((ROOT / "tests" / "fixtures" / "formats" / "gradebook-1.sql").read_text("utf-8"))
    with reviewing(tmp_path):
        pass
    (result,) = by_student(tmp_path / "grades").values()
    assert (result["score"], result["questions"][1]["comment"]) == (2.5, "Say why.")
    assert "sum" in (tmp_path / "grades" / result["page"]).read_text("utf-8")

    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, ["ALTER TABLE facts ADD COLUMN later"]])
    with Gradebook.open(tmp_path / "grades") as book:
        assert current_results(book)[0].result.score == 2.5
    monkeypatch.undo()
    with pytest.raises(GraderError, match="newer grader-kit"), Gradebook.open(tmp_path / "grades"):
        pass
