"""What we assume of nbgrader and Otter, where it changes a mark. Each rule was read in that tool's own source."""

import json

import pytest

from grader.course.folder import Course
from grader.course.importing.importer import import_all
from tests.support.imported_notebooks import (
    Imported,
    answer,
    as_bytes,
    cell,
    graded,
    handed_in,
    question,
    raw,
    save,
    shows,
    text,
)
from tests.support.notebooks import grader

SMALL = [answer("a", "x = 1"), graded("a", "assert x")]


def tagged(source, **metadata):
    return cell(source) | {"metadata": metadata}


def imported(folder, config, name="nbgrader_config.py", files=None):
    source = save(folder / "source" / "unit" / "hw.ipynb", SMALL, {f"../../{name}": config, **(files or {})})
    (imported,) = import_all([source], folder / "course")
    assert not imported.problem
    return Course.open(folder / "course")


@pytest.fixture(scope="module")
def otter(tmp_path_factory, runner):
    either = cell("def check(mean, average):\n    assert (average if mean is None else mean) == 4")
    cells = [
        raw("# ASSIGNMENT CONFIG\nconfig_file: otter.yml\ntests:\n  files: true"),
        cell("## ignore the rest of the rates\nrate = 2"),
        tagged("rate = 100", tags=["otter_ignore"]),
        *question("q", [cell("mean = 2 * rate # SOLUTION")], [either]),
        *question("shown", [cell("print(1) # SOLUTION")], [], "manual: true\npoints: 1"),
    ]
    return Imported(tmp_path_factory.mktemp("otter"), runner, cells, {"otter.yml": "tests:\n  ok_format: false"})


def test_a_cell_that_otter_ignores_is_not_run_in_the_solution_the_stub_or_a_submission(otter):
    assert not otter.built.warnings
    stub = json.loads(otter.built.stub)["cells"]
    assert any("rate = 100" in "".join(each["source"]) for each in stub)
    done = [each | {"source": "".join(each["source"]).replace("mean = ...", "mean = 2 * rate")} for each in stub]
    assert otter.scores(done)["q"] == 1
    spoilers = [tagged("mean = 0", tags=[tag]) for tag in ("otter_ignore", "skip-execution")]
    spoilers.append(tagged("mean = 0", otter={"ignore": True}))
    shown = [text("Now answer part shown."), tagged("print(2)", tags=["otter_ignore"])]
    marks = otter.marks([cell("mean = 4"), *spoilers, cell('grader.check("q")'), *shown])
    assert (marks["q"].score, marks["shown"].verdict, marks["shown"].answer) == (1, "to_review", "print(2)")


def test_an_unset_parameter_of_an_otter_test_is_none(otter):
    assert otter.scores([cell("average = 4")])["q"] == 1
    mark = otter.marks([cell("rate = 2"), cell("mean = 2 * rat")])["q"]
    assert (mark.verdict, mark.score) == ("error", 0) and "isn't set" in mark.feedback, mark.feedback


@pytest.mark.slow
def test_a_doctest_fails_at_any_false_comparison_and_takes_false_for_0(tmp_path, runner):
    tests = [shows("a == 1\nb == 2", "True"), shows("c", "0")]
    exercise = Imported(
        tmp_path, runner, question("q", [cell("a, b, c = 1, 2, 0 # SOLUTION")], tests, "points: [1, 2]")
    )
    assert exercise.scores([cell("a, b, c = 0, 2, False")]) == {"q": 2}


def test_nbgraders_scores_from_numpy_and_its_sign_of_grading(tmp_path, runner):
    cells = [
        cell("import os\nimport numpy as np"),
        answer("a", "share = 1"),
        graded("zero", "np.float64(2 * (share == 1))", 2),
        graded("whole", "np.sum([True, share == 1])", 2),
        graded("part", "np.float32(2 * share)", 2),
        graded("only shown", "assert share\nnp.float64(0.37)", 2),
        graded("at grading", "if os.getenv('NBGRADER_EXECUTION'):\n    assert share == 1", 2),
    ]
    scores = Imported(tmp_path, runner, cells).scores(handed_in(cells, a="share = 0.25"))
    assert scores == {"zero": 0, "whole": 1, "part": 0.5, "only shown": None, "at grading": 0}


AUTOTESTS = """
python3:
    setup: from hashlib import md5
    hash: md5({{snippet}}.encode() + b"{{salt}}").hexdigest()
    dispatch: type({{snippet}})
    normalize: str({{snippet}})
    check: assert {{snippet}} == "{{value}}", "{{message}}"
    templates:
        default:
            - {test: "{{snippet}}", fail: "{{snippet}} is off"}
        float:
            - {test: "round({{snippet}}, 1)", fail: "{{snippet}} is off in its first decimal"}
"""


@pytest.mark.slow
def test_autotest_lines_a_header_and_a_footer_need_no_step_in_nbgrader(tmp_path, runner):
    own = [
        answer("a", "third = whole / 3\nword = 'it\\'s \"so\"'"),
        graded("plain", "### AUTOTEST third; word"),
        graded("hashed", "### HASHED AUTOTEST word * 2"),
    ]
    header, footer = [cell("whole = 10")], [graded("last", "assert third < whole")]
    files = {
        "../../autotests.yml": AUTOTESTS,
        "../../nbgrader_config.py": "c.IncludeHeaderFooter.header = 'top.ipynb'\n"
        "c.IncludeHeaderFooter.footer = 'end.ipynb'",
        "../../top.ipynb": as_bytes(header),
        "../../end.ipynb": as_bytes(footer),
    }
    exercise, cells = Imported(tmp_path, runner, own, files), [*header, *own, *footer]
    assert not exercise.built.warnings
    assert exercise.scores(handed_in(cells)) == {"plain": 1, "hashed": 1, "last": 1}
    assert exercise.scores(handed_in(cells, a="third, word = 3.31, 'no'")) == {"plain": 0, "hashed": 0, "last": 1}
    assert exercise.scores(handed_in(cells, a="third, word = 3.4, 'it\\'s \"so\"'"))["plain"] == 0
    assert not import_all([tmp_path / "source" / "unit" / "hw.ipynb"], exercise.course.root)[0].problem


def test_otters_points_possible_scales_the_marks_and_its_success_message_is_shown(tmp_path, runner):
    praised = shows('""" # BEGIN TEST CONFIG\nsuccess_message: Well counted.\n""" # END TEST CONFIG\na == 1', "True")
    cells = [
        raw("# ASSIGNMENT CONFIG\ngenerate:\n  points_possible: 10"),
        *question("qa", [cell("a = 1 # SOLUTION")], [praised], "points: 1"),
        *question("qb", [cell("b = 2 # SOLUTION")], [shows("b == 2", "True")], "points: 3"),
    ]
    exercise = Imported(tmp_path, runner, cells)
    marks = exercise.marks([cell("a, b = 1, 0")])
    assert [(mark.score, mark.max_score) for mark in marks.values()] == [(2.5, 2.5), (0, 7.5)]
    assert "Well counted." in marks["qa"].feedback and not exercise.built.warnings


TIMEOUTS = {
    "c.Execute.timeout = 600": 600,
    "c = get_config()\nc.ExecutePreprocessor.timeout = 10 * 60": 600,
    "c.Execute.timeout = 600\nc.ExecutePreprocessor.timeout = 90": 600,
    "MINUTE = 60\nc['NotebookClient']['timeout'] = 2 * MINUTE": 120,
    "get_config().Autograde.Execute.timeout = 5": 5,
    "c.Execute.update(timeout=45)": 45,
    "c.Execute.timeout = -1": 3600,
    "c.Execute.timeout = None": 3600,
    "# c.Execute.timeout = 600\nc.Execute.startup_timeout = 90\nc.Exchange.timeout = 1": 30,
    '{"Execute": {"timeout": 600}}': 600,
}


@pytest.mark.parametrize("config", TIMEOUTS)
def test_nbgraders_timeout_is_taken_over(tmp_path, config):
    course = imported(tmp_path, config, "nbgrader_config.json" if config[0] == "{" else "nbgrader_config.py")
    limits = course.limits_of("hw")
    assert limits.cell_seconds == TIMEOUTS[config] < limits.notebook_seconds
    assert Course.open(course.root, cell_seconds=7).limits_of("hw").cell_seconds == 7


@pytest.mark.slow
def test_grading_uses_that_timeout(tmp_path, runner):
    exercise = Imported(tmp_path, runner, SMALL, {"../../nbgrader_config.py": "c.Execute.timeout = 600"})
    assert exercise.built.bundle.key.limits.cell_seconds == 600


@pytest.mark.parametrize(
    "config",
    [
        "c.Execute.timeout = int(os.environ['T'])",
        "if big:\n    c.Execute.timeout = 600",
        "c.Execute.timeout_func = lambda cell: 600",
        "c.LateSubmissionPlugin.penalty_method = 'zero'",
    ],
)
def test_a_setting_that_changes_marks_is_never_dropped_in_silence(tmp_path, config):
    name = config.partition("c.")[2].partition(" ")[0]
    assert imported(tmp_path, config).read("hw").warnings == (f"nbgrader's `{name}` is not applied.",)


def test_an_import_says_what_it_cannot_read_and_what_an_earlier_one_lacks(tmp_path):
    course = imported(tmp_path, "")
    (tmp_path / "nbgrader_config.py").write_text("c.Execute.timeout = 600")
    source = tmp_path / "source" / "unit" / "hw.ipynb"
    assert "add `timeout = 600` under [config]" in import_all([source], course.root)[0].notes[0]
    (tmp_path / "nbgrader_config.py").write_text("c.Execute.timeout = (")
    assert "nbgrader_config.py can't be read" in import_all([source], tmp_path / "other")[0].problem


def test_files_that_nbgrader_held_back_or_left_to_students_are_so_here(tmp_path):
    config = "c.CourseDirectory.ignore = ['staff']\nc.CourseDirectory.ignore += ['*.key']\n"
    config += "c.Autograde.exclude_overwriting = {'unit': ['shapes.py']}"
    course = imported(tmp_path, config, files=dict.fromkeys(["a.key", "staff/b.csv", "c.csv", "shapes.py"], ""))
    solution = course.read("hw")
    assert (solution.declared.data, list(course.student_files(solution))) == (("c.csv",), ["shapes.py"])


@pytest.mark.slow
def test_import_moves_a_test_into_the_kernel_if_the_test_kernel_lets_a_wrong_answer_pass(tmp_path):
    cells = [
        cell("import numpy as np"),
        answer("a", "def reset(): np.set_printoptions(precision=8)"),
        graded("a", "reset()\nassert np.get_printoptions()['precision'] == 8"),
    ]
    said = grader("import", save(tmp_path / "unit" / "hw.ipynb", cells), "--course", tmp_path / "course").said
    assert Course.open(tmp_path / "course").imported("hw").in_kernel == ("a",) and "a wrong answer passed" not in said
