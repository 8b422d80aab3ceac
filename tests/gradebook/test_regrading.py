"""No outdated mark is exported, a regrade says what moved, and a question that waits for a person is no zero."""

import shlex
import shutil
import sqlite3
from contextlib import closing, suppress
from unittest import mock

import pytest
from msgspec.structs import replace

from grader.cli.commands.export import export
from grader.cli.grade_and_report import grade_and_report
from grader.cli.output.grade_summary import say_who_falls_short, summarise
from grader.common.base import Cell, GraderError
from grader.common.results import GradedSubmission, Mark, Result
from grader.course.folder import Course
from grader.gradebook import cache_keys, outdated
from grader.gradebook.attempts import add_attempts
from grader.gradebook.class_grading import grade_class
from grader.gradebook.intake.submissions import Submission
from grader.gradebook.store import Gradebook
from grader.grading.submission_grader import SubmissionGrader
from grader.lms.interface import Sender
from tests.support.imported_notebooks import answer, cell, graded, handed_in, save
from tests.support.lms_downloads import Canvas, csv_of, rows_in
from tests.support.marking_team import Day, work
from tests.support.notebooks import ROOT, grader

SHEET = csv_of(Canvas.sheet([(1001, "Ada One")]))
HANDED_IN = {f"subs/{Canvas.entry('Ada One', 1001)}": work(""), "sheet.csv": SHEET}


def exported(folder, **options):
    """Runs the command in this process, and gives the grades that it wrote."""
    export("canvas", folder / "sheet.csv", column="Errors", out=folder / "grades", **options)
    (file,) = (folder / "grades" / "export").glob("*.csv")
    return [row[-1] for row in rows_in(file)[3:]]


def summary_of(day, done, capsys):
    capsys.readouterr()
    summarise(day.out, done.results, done.graded, done.moves, done.rescored, done.compared)
    return capsys.readouterr().out


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory, runner):
    with Day(tmp_path_factory.mktemp("graded"), runner) as day:
        solution = day.folder / "solutions" / "hw.py"
        declared = 'redraw\nexercise(data=["a.csv", "helper.py"], private=["held.csv"])\n'
        solution.write_text(solution.read_text().replace("redraw\n", declared, 1))
        day.grade(files=HANDED_IN | {"data/a.csv": "1\n", "data/helper.py": "N = 1\n", "data/held.csv": "2\n"})
    return day.folder


@pytest.fixture
def course(graded_once, tmp_path, monkeypatch):
    """A copy of a course with its gradebook, while the current folder is another."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(graded_once, tmp_path / "my course")


@pytest.mark.parametrize(
    ("file", "added", "cause"),
    [
        ("solutions/hw.py", "# %%\ntotal = 7\n", "the solution"),
        ("data/a.csv", "3\n", "the file a.csv"),
        ("data/held.csv", "3\n", "the file held.csv"),
        ("data/helper.py", "N = 2\n", "the file helper.py"),
        ("grader.toml", "[limits]\nmemory_mb = 999\n", "the limits in grader.toml"),
    ],
)
def test_an_edit_stops_the_export_from_any_folder_until_it_is_undone(course, file, added, cause):
    before = (course / file).read_text()
    (course / file).write_text(before + added)
    with pytest.raises(GraderError, match=f"{cause} changed after hw was graded") as refusal:
        exported(course)
    command = shlex.split(str(refusal.value).partition("Run: ")[2])
    assert command == ["grader", "grade", "--course", str(course), "--out", str(course / "grades")]
    assert not (course / "grades" / "export").exists()
    (course / file).write_text(before)
    assert exported(course) == ["20.4"]


def test_what_no_mark_depends_on_stops_no_export(course):
    (course / "data" / "unused.csv").write_text("1\n")
    (course / "solutions" / "next.py").write_text("### END SOLUTION\n")
    (course / "grader.toml").write_text('# A comment.\ninstall = "grader-kit"\n')
    assert exported(course) == ["20.4"]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("data/hw/helper.py", 'FILE = "expected.csv"\n', "the file helper.py"),
        ("data/hw/new.csv", "1\n", "the file new.csv"),
        ("solutions/hw.toml", 'dialect = "nbgrader"\nextra_credit = ["sum"]\n', "the solution"),
    ],
)
def test_an_imported_exercise_is_outdated_by_its_folder_and_its_settings_until_it_is_graded(
    tmp_path, runner, file, content, cause
):
    def grade():
        with mock.patch.object(
            grade_class, "grade_attempts", return_value=()
        ):  # What the marks are doesn't matter here.
            grade_and_report(Course.open(tmp_path), [tmp_path / "subs"], tmp_path / "grades", runner, only="hw")

    cells = [cell("import helper"), answer("sum", "x = 3"), graded("sum", "assert x", hidden='open("expected.csv")')]
    save(tmp_path / "solutions" / "hw.ipynb", cells, {"hw.toml": 'dialect = "nbgrader"\n'})
    save(tmp_path / "subs" / "hw.ipynb", handed_in(cells), {"../data/hw/helper.py": "", "../data/hw/expected.csv": "3"})
    grade()
    (tmp_path / file).write_text(content)
    with Gradebook.open(tmp_path / "grades") as book:
        with pytest.raises(GraderError, match=f"{cause} changed"):
            outdated.refuse_outdated(book, ["hw"])
        grade()
        assert book.exercises() == ["hw"]
        outdated.refuse_outdated(book, ["hw"])


def test_a_gradebook_finds_its_course_or_asks_for_it(course, tmp_path):
    (tmp_path / "apart").mkdir()
    for name in ("grades", "sheet.csv"):
        shutil.move(course / name, tmp_path / "apart")
    assert exported(tmp_path / "apart") == ["20.4"]  # The course is still where it was graded.
    with pytest.raises(GraderError, match=r"has no solution for hw.*--course"):
        exported(tmp_path / "apart", course_folder=ROOT)
    (course / "data" / "a.csv").unlink()
    with pytest.raises(GraderError, match=r"a\.csv"):
        exported(tmp_path / "apart", course_folder=course)


def test_the_command_that_a_refusal_names_needs_no_download_and_keeps_the_timeout(course, runner):
    grade_and_report(Course.open(course, 20), [], course / "grades", runner)
    assert exported(course) == ["20.4"]
    shutil.rmtree(course / "subs")
    solution = course / "solutions" / "hw.py"
    solution.write_text(solution.read_text().replace("total = 6", "total = 7"))
    with pytest.raises(GraderError, match=r"--timeout 20$"):
        exported(course)
    grade_and_report(Course.open(course, 20), [], course / "grades", runner)
    assert exported(course) == ["6.8"]


def test_a_change_in_the_graders_own_code_has_everything_graded_again(course, runner, tmp_path, monkeypatch):
    package = tmp_path / "package"
    package.mkdir()
    monkeypatch.setattr(cache_keys, "PACKAGE", package)
    uncached = cache_keys.own_code.__wrapped__
    for module in (cache_keys, outdated):
        monkeypatch.setattr(module, "own_code", uncached)
    (package / "marks.py").write_text("A = 1\n")
    assert grade_and_report(Course.open(course), [], course / "grades", runner).graded == 1
    assert exported(course) == ["20.4"]
    (package / "marks.py").write_text("A = 2\n")
    with pytest.raises(GraderError, match=r"another version of grader-kit.*grader grade \S*subs --course"):
        exported(course)


def released_course(folder):
    course = shutil.copytree(ROOT / "tests" / "fixtures" / "formats" / "course-1", folder / "course")
    (course / "grades").mkdir()
    with closing(sqlite3.connect(course / "grades" / "gradebook.sqlite")) as database:
        database.executescript((course / "gradebook.sql").read_text("utf-8"))
    return course


def test_a_released_gradebook_cannot_show_that_its_data_is_unchanged_so_it_is_refused(tmp_path):
    with pytest.raises(GraderError, match=r"another version of grader-kit.*Run: grader grade"):
        exported(released_course(tmp_path))


@pytest.mark.slow
def test_a_released_gradebook_is_exported_only_after_the_command_that_the_refusal_names(tmp_path):
    released_course(tmp_path)
    rows = Canvas.sheet([(1001, "Ada One")])
    rows[3][0] = "right"
    (tmp_path / "sheet.csv").write_text(csv_of(rows))
    command = ("export", "canvas", "sheet.csv", "--column", "Errors", "--out", "course/grades")
    said = grader(*command, cwd=tmp_path, status=2).said
    assert "another version of grader-kit" in said
    assert "Unchanged" not in grader(*shlex.split(said.partition("Run: grader")[2]), cwd=tmp_path).said
    assert "1 grade in" in grader(*command, cwd=tmp_path).said


def test_marks_that_moved_are_the_gradebooks_figures_even_after_a_kill(day, capsys):
    day.grade(files={"subs/ada/hw.ipynb": work(), "subs/bob/hw.ipynb": work("So.", 7)})
    day.marker().mark("ada", "1.5")
    day.marker().mark("bob", "2", "Close enough.", question="total")
    assert not day.grade().moves
    day.edit(total=7)
    with mock.patch("grader.cli.grade_and_report.publish", side_effect=KeyboardInterrupt), suppress(KeyboardInterrupt):
        day.grade()
    assert "Marks that moved (1): ada (hw) 4.5 → 2.5\n" in summary_of(day, day.grade(), capsys)
    assert not day.grade().moves


def test_a_score_that_is_left_to_a_person_has_moved_and_is_no_zero(day, capsys, monkeypatch):
    day.grade(files={"subs/ada/hw.ipynb": work(""), "subs/bob/hw.ipynb": work("", 0)})
    real = SubmissionGrader.grade

    def undecided(self, *arguments):
        done = real(self, *arguments)
        total, *others = done.result.questions
        marks = (replace(total, verdict="to_review", score=None), *others)
        return replace(done, result=replace(done.result, questions=marks, score=done.result.score - total.score))

    monkeypatch.setattr(SubmissionGrader, "grade", undecided)
    day.put({"grader.toml": "[limits]\ncell_seconds = 20\n"})
    said = summary_of(day, day.grade(), capsys)
    for move in ("ada (hw) 3 → 1", "bob (hw) 1 → 1"):
        assert f"{move} so far, with `total` now left to a person" in said
    assert "1 / 5 so far" in said and "could not decide (2)" in said and "ritten answers" not in said
    header, ada, _ = rows_in(day.out / "grades.csv")
    assert [ada[header.index(each)] for each in ("score", "total", "rows", "to_review")] == ["", "", "1", "1"]
    assert day.export() == {} and "`total` is still to be marked" in day.filled.outstanding[0]
    assert "median 33%" in (day.out / "report.html").read_text("utf-8")
    day.marker().mark("ada", "2", "Right.", question="total")
    assert day.export() == {"ada": 60}


def test_work_that_needs_a_package_which_is_missing_here_is_in_no_median_and_no_export(day):
    lacking = work(total="0\nimport not_installed as ni\ntotal = ni.sum([1, 2, 3])", rows="ni.arange(300)")
    day.grade(files={"subs/ada/hw.ipynb": lacking})
    assert "nothing is marked yet" in (day.out / "report.html").read_text("utf-8")
    day.grade(files={"subs/bob/hw.ipynb": work()})
    assert "median 100%" in (day.out / "report.html").read_text("utf-8")
    day.marker().mark("ada", "2")
    assert day.export() == {}


@pytest.mark.parametrize(("percent", "words"), [(25, ""), (75, "May reach 75%"), (76, "Below 76%")])
def test_min_score_counts_an_undecided_question_neither_way(capsys, percent, words):
    marks = (Mark("a", "correct", 1, 1), Mark("b", "to_review", None, 2), Mark("c", "wrong", 0, 1))
    assert say_who_falls_short([Result("ada", score=1, max_score=4, questions=marks)], percent) == bool(words)
    assert capsys.readouterr().out[: len(words) or None] == words


def test_a_notebook_that_was_only_run_and_saved_again_is_graded_again_as_the_same_attempt(tmp_path):
    def pending_after(only_cell):
        add_attempts(
            book, [Submission(Sender("ada", "ada"), "hw.ipynb", exercise="hw", cells=(only_cell,))], (), ["hw"]
        )
        rows = book.pending({"hw": "key"})
        for row, _ in rows:
            book.save(row, GradedSubmission(Result()), "key")
        return rows

    with Gradebook.open(tmp_path, create=True) as book:
        unrun, run = Cell("code", "x = 1"), Cell("code", "x = 1", count=3, saved_error="")
        assert [pending_after(each) for each in (unrun, unrun, run, run)] == [[(1, "hw")], [], [(1, "hw")], []]
        assert book.cells(1) == (run,)
