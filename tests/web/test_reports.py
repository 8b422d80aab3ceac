"""What grading writes: the contract's files, the pages, and the output for CI."""

import json
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.cli.output.ci import report_to_ci
from grader.cli.output.terminal import safe_to_print
from grader.common.results import Mark, Result
from grader.web.reports.csv_json_junit import as_text_cell, junit_xml
from tests.support.lms_downloads import rows_in, zip_of
from tests.support.notebooks import ACCURACY, ERRORS, SPLIT, NotebookCode, by_student, grader

SCRIPT = "<script>document.title='ran'</script><img src=x onerror=document.title='ran'>"
COMMAND = "\n::error::forged\r::stop-commands::x ##[error]y \x1b[31m"
HOSTILE = (
    NotebookCode(ACCURACY)
    .answer(accuracy=f"accuracy = {SCRIPT + COMMAND!r}", error_rate=f"error_rate = int({COMMAND + SCRIPT!r})")
    .insert(f"{SCRIPT} [a](javascript:alert(1)) ![b](http://127.0.0.1:9/b.png) $\\text{{{SCRIPT}}}$", kind="markdown")
    .insert(
        f"print({SCRIPT!r})\nfor kind in 'html', 'markdown':\n    display({{'text/' + kind: {SCRIPT!r}}}, raw=True)"
    )
    .insert(f"display({{'image/png': '\">' + {SCRIPT!r}}}, raw=True)")
)


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    slip = NotebookCode(ACCURACY).answer(accuracy="accuracy = 98.9", baseline_accuracy="baseline_accuracy = 0.6")
    files = {
        "=1+1/<img src=x onerror=document.title='ran'>.ipynb": HOSTILE.bytes(),
        "ada/hw.ipynb": slip.bytes(),
        "bob/hw.ipynb": slip.bytes(),
        "cam/hw.ipynb": NotebookCode(ERRORS).solved().bytes(),
        "dee/hw.ipynb": b"",
    }
    (folder / "class.zip").write_bytes(zip_of(files))
    (folder / "roster.csv").write_text("name\nada\nbob\ncam\ndee\neve\n")
    actions = os.environ | {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(folder / "summary.md")}
    options = ("--junit", "junit.xml", "--roster", "roster.csv", "--out", "out")
    (folder / "said").write_text(grader("grade", "class.zip", *options, cwd=folder, env=actions).said, "utf-8")
    return folder


def test_results_json_keeps_the_contract(graded):
    assert json.loads((graded / "out" / "results.json").read_bytes())["format"] == 1
    ada = by_student(graded / "out")["ada"]
    contract = {"student": "ada", "file": "ada/hw.ipynb", "exercise": ACCURACY, "status": "graded", "notes": []}
    assert ada.items() >= (contract | {"score": 1, "max_score": 10}).items()
    question = {"id": "accuracy", "verdict": "partial", "score": 1, "max_score": 2, "mistake": "percent"}
    assert ada["questions"][1].items() >= question.items()


def test_grades_csv_has_a_column_for_each_question_and_no_formula(graded):
    header, *rows = rows_in(graded / "out" / "grades.csv")
    table = {(row[0], row[2]): dict(zip(header, row, strict=True)) for row in rows}
    assert [table["ada", ACCURACY][name] for name in ("status", "accuracy", "mse_A")] == ["graded", "1", ""]
    assert [table["eve", ACCURACY][name] for name in ("status", "score")] == ["missing", ""]
    assert table["cam", ERRORS]["why_they_disagree"] == ""
    assert rows[0][0] == "'=1+1"
    assert "Not on the roster (1): =1+1" in (graded / "said").read_text("utf-8")


def test_feedback_has_their_values_and_neither_the_answers_nor_the_solution(graded):
    page = (graded / "out" / by_student(graded / "out")["ada"]["page"]).read_text("utf-8")
    text = re.sub(r"<style>.*</style>|<[^>]*>", "", page, flags=re.DOTALL)
    assert all(each in text for each in ("98.9", "0.6", "as a percentage"))
    assert not re.findall(r"0\.989|0\.551|\b271\b|grader-key|table\.loc\[", text)
    assert "data:image/png" in page


@pytest.mark.slow
def test_the_class_report_ranks_mistakes_and_unexplained_values(graded, page):
    page.goto((graded / "out" / "report.html").as_uri())
    assert re.search(r"2\s+accuracy\s+percent", page.inner_text("section:has-text('What to reteach')"))
    assert re.search(r"2\s+baseline_accuracy\s+0.6", page.inner_text("section:has-text('no mistake explains')"))
    assert "empty" in page.inner_text("section:has-text('need a person')")
    page.click("a:text('ada')")
    assert page.inner_text(".score") == "1 of 10 points"


@pytest.mark.slow
def test_an_unforeseen_slip_is_marked_in_its_line_and_ranked_for_the_class(tmp_path, page):
    work = NotebookCode(SPLIT).solved().edit("X, y, test_size=0.2, random_state=42)", "X, y, test_size=0.2)")
    for name in ("ada", "bob"):
        work.save(tmp_path / "in" / name / "hw.ipynb")
    grader("grade", "in", cwd=tmp_path)
    ada = by_student(tmp_path / "grades")["ada"]
    where = {each["id"]: each["where"] for each in ada["questions"]}
    assert None in where.values()
    cell, line = where["test_accuracy"]["cell"], where["test_accuracy"]["line"]
    text = work.nodes[cell - 1]["source"].split("\n")[line - 1]
    assert text.endswith("test_size=0.2)")
    page.goto((tmp_path / "grades" / ada["page"]).as_uri())
    assert page.inner_text(f"#cell-{cell} mark").strip() == text
    page.goto((tmp_path / "grades" / "report.html").as_uri())
    ranked = page.inner_text("section:has-text('What to reteach')")
    assert re.search(r"2\s+test_accuracy\s+\S+\s+The argument random_state is left out", ranked)


@pytest.mark.slow
def test_pages_run_no_script_work_offline_and_fit_a_phone(graded, page):
    page.set_viewport_size({"width": 360, "height": 740})
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    paths = list((graded / "out").rglob("*.html"))
    for path in paths:
        page.goto(path.as_uri())
        assert page.title() != "ran"
        assert page.locator("script, [onerror], [href^=javascript], img:not([src^='data:'])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert len(fetched) == len(paths) == 7
    page.goto((graded / "out" / by_student(graded / "out")["=1+1"]["page"]).as_uri())
    assert page.inner_text("main").count("<script>") >= 5
    assert "<a href" not in page.inner_text("main")
    assert page.locator("a[href^='#cell-']").count() >= 1


def test_junit_names_are_unique_and_outcomes_right(graded):
    cases = list(ElementTree.parse(graded / "junit.xml").iter("testcase"))
    outcomes = {case.get("name"): [each.tag for each in case] for case in cases}
    assert len(outcomes) == len(cases)
    assert outcomes[f"ada/{ACCURACY}/accuracy"] == ["failure"]
    assert outcomes[f"cam/{ERRORS}/mse_A"] == []
    assert outcomes[f"cam/{ERRORS}/why_they_disagree"] == ["skipped"]
    assert outcomes["dee/dee/hw.ipynb/unreadable"] == ["error"]


def test_under_github_actions_students_issue_no_command(graded):
    said = (graded / "said").read_text("utf-8")
    commands = [line for line in said.splitlines() if "::" in line]
    assert all(re.fullmatch(r"::(error|warning) title=[^:,]*::(?!.*::).*", line) for line in commands)
    assert sum(line.startswith("::warning") for line in commands) == 10
    assert not re.search(r"\x1b|##\[", said)
    summary = (graded / "summary.md").read_text("utf-8")
    assert "&lt;script&gt;" in summary
    assert "<img" not in summary


def test_a_step_summary_stays_under_githubs_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    report_to_ci([Result("s", score=1, max_score=1, notes=("é" * 500,))] * 3000)
    assert (tmp_path / "summary").stat().st_size < 2**20
    assert "more are in results.json" in (tmp_path / "summary").read_text("utf-8")


@given(st.text() | st.text("=+-@;:#[\t\r\n a"))
def test_any_text_stays_text(text):
    assert not re.search(r"(^|[;\t\r\n])\s*[=+@-]", as_text_cell(text))
    assert not re.search(r"::|##\[|[\r\x1b]", safe_to_print(text))
    ElementTree.fromstring(junit_xml([Result(text, questions=(Mark("q", "wrong", 0, 1, feedback=text),))]))


@pytest.mark.slow
def test_min_score_is_a_share_of_the_automatic_points(tmp_path):
    (tmp_path / "in").mkdir()
    assert "No submission" in grader("grade", "in", "--min-score", 0, cwd=tmp_path, status=1).said
    NotebookCode(ERRORS).solved().answer(better_by_mse="better_by_mse = better_by_mae = 'A'").save(
        tmp_path / "in" / "a.ipynb"
    )
    grader("grade", "in", "--min-score", 93, cwd=tmp_path)  # 14 of 15
    grader("grade", "in", "--min-score", 94, cwd=tmp_path, status=1)
    (tmp_path / "in" / "b.ipynb").write_text("")
    grader("grade", "in", cwd=tmp_path)
    assert "unscored (1): b" in grader("grade", "in", "--min-score", 0, cwd=tmp_path, status=1).said


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_colour(tmp_path):
    NotebookCode(ACCURACY).solved().save(tmp_path / "hw.ipynb")
    script = "import pty, sys; pty.spawn([sys.executable, '-m', 'grader', 'grade', 'hw.ipynb'])"
    terminal = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    shown = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=terminal, stdin=subprocess.DEVNULL
    )
    assert b"Grading" in shown
    assert b"\x1b[32m" in shown


@pytest.mark.slow
def test_a_written_question_has_no_mean_while_only_its_blanks_are_marked(tmp_path, page):
    NotebookCode(ERRORS).solved().save(tmp_path / "in" / "ada" / "hw.ipynb")
    NotebookCode(ERRORS).save(tmp_path / "in" / "bob" / "hw.ipynb")
    grader("grade", "in", cwd=tmp_path)
    page.goto((tmp_path / "grades" / "report.html").as_uri())
    means = [page.inner_text(f".success tr:has-text('{name}') .number") for name in ("why_they_disagree", "mse_A")]
    assert means == ["–", "50%"]
