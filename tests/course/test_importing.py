"""Assignments come over from nbgrader and Otter as they are, and their students' notebooks grade as they are."""

import io
import json
import random
import zipfile

import pytest

from grader.cli.grade_and_report import grade_and_report
from grader.cli.platforms.gradescope import autograder_zip, grade_submission
from grader.common.base import GraderError
from grader.course.build.builder import build
from grader.course.folder import Course
from grader.course.importing.importer import import_all
from grader.gradebook.store import Gradebook
from grader.web.reports.pages import GradedNotebook
from grader.web.review.app import Review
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
from tests.support.marking_team import Marker
from tests.support.notebooks import by_student, everything_in, grader, results_in

SUMS = [
    text("# Sums\n\n![A sketch](sketch.png)"),
    cell(
        "from tools import LIMIT\nprices = [int(each) for each in open('data/prices.txt')]",
        grade_id="load",
        locked=True,
    ),
    cell("1 / 0  # What does this do?"),
    cell("%timeit sum(prices)\nsum?"),
    cell("name = input('Who are you? ')"),
    text("Set `x` to the total."),
    cell(
        ("  ###BEGIN SOLUTION  \nx = sum(prices)  # goldfinch\n###END SOLUTION"), grade_id="total-answer", solution=True
    ),
    graded("total", "assert x > 0", "1.5", hidden="assert x == 6  # goldfinch"),
    text("Now set `x` to the largest price, up to the limit."),
    cell("x = min(max(prices), LIMIT)  # goldfinch", grade_id="largest-answer", solution=True),
    graded("largest", "", 2, hidden="assert x == 3"),
    graded("practice", "assert x < 5", 0),
    text("Say why."),
    text(
        "Because, goldfinch.\n=== BEGIN MARK SCHEME ===\nOne goldfinch.\n=== END MARK SCHEME ===",
        grade_id="why-answer",
        grade=True,
        solution=True,
        points=2,
    ),
    text("Draw the prices."),
    cell(
        "import matplotlib.pyplot as plt\n### BEGIN SOLUTION\nplt.plot(prices)  # goldfinch\n### END SOLUTION",
        grade_id="plot-answer",
        grade=True,
        solution=True,
        points=1,
    ),
    text(
        "Task: find a pattern.\nBEGIN MARK SCHEME\nAny goldfinch.\nEND MARK SCHEME",
        grade_id="task",
        task=True,
        locked=True,
        points=3,
    ),
    text("That is all."),
]
SUMS[6]["source"] = SUMS[6]["source"].lstrip()
FILES = {
    "tools.py": "LIMIT = 10",
    "data/prices.txt": "1\n2\n3",
    "sketch.png": b"\x89PNG",
    "hw.py": "x = 'goldfinch'",
    "answers.md": "### BEGIN SOLUTION\ngoldfinch\n### END SOLUTION",
    ".ipynb_checkpoints/hw-checkpoint.ipynb": "goldfinch",
}
RIGHT = {"total": 1.5, "largest": 2, "practice": 0, "why-answer": None, "plot-answer": None, "task": None}
TRIPS = [
    raw(
        "# ASSIGNMENT CONFIG\nfiles: [nothing.txt]\nfiles:\n  - data\nautograder_files: [key.txt]\n"
        "config_file: ../otter.yml"
    ),
    text("# Trips\n\nWe look at a week of trips by bicycle."),
    cell("import numpy as np\nsecret = 'goldfinch' # IGNORE"),
    cell("## Ignore ##\nprint('goldfinch')"),
    *question(
        "q1.0",
        [cell("def km(miles):\n    factor = 1.6 #SOLUTION goldfinch\n    return miles * factor # SOLUTION")],
        [
            shows("np.isclose(km(1), 1.6)", "True"),
            shows("km(10)", "16.0"),
            shows(
                '""" # BEGIN TEST CONFIG\npoints: 2\nhidden: true\nfailure_message: Mind zero.\n'
                '""" # END TEST CONFIG\nkm(0) == 0 # goldfinch',
                "True",
            ),
            cell("# HIDDEN\nlocal = 'goldfinch'\nassert km(5) == float(open('key.txt').read())"),
        ],
        "points: 5",
    ),
    *question(
        "q2",
        [
            cell(
                "np.random.seed(1) # SEED\n# BEGIN SOLUTION NO PROMPT\ngoldfinch = 0\n# END SOLUTION\n"
                '""" # BEGIN PROMPT\ndraw = ...\n"""; # END PROMPT\ndraw = np.random.randint(100) # SOLUTION NO PROMPT'
            )
        ],
        [cell("# HIDDEN\nassert draw == 37 and 'local' not in globals()")],
    ),
    *question(
        "q3",
        [cell("def greet(): print('hi') # SOLUTION")],
        [
            cell("greet()", outputs=[{"output_type": "stream", "name": "stdout", "text": ["hi\n"]}]),
            cell("assert callable(greet)"),
        ],
        "all_or_nothing: true",
    ),
    text(
        "```otter\n# BEGIN QUESTION\nname: q4\nmanual: true\npoints: 2\n```\nWhy so?\n```otter\n# BEGIN SOLUTION\n```"
    ),
    text("Since goldfinch."),
    text("```otter\n# END SOLUTION\n```\n```otter\n# END QUESTION\n```"),
]
TRIPS_FILES = {
    "data/trips.csv": "a\n1",
    "key.txt": "8",
    "../otter.yml": "generate:\n  seed: 1\n  token:",
    "notes.txt": "goldfinch",
}


def otter_submission(km="miles * 1.6", draw="np.random.randint(100)", greet="print('hi')", why="It rained."):
    return [
        cell('# Initialize Otter\nimport otter\ngrader = otter.Notebook("trips.ipynb")'),
        TRIPS[1],
        cell("import numpy as np"),
        text("Now answer part q1.0."),
        cell(f"def km(miles):\n    return {km}"),
        cell('grader.check("q1.0")'),
        text("Now answer part q2."),
        cell(f"draw = {draw}"),
        text("Now answer part q3."),
        cell(f"def greet(): {greet}"),
        cell('grader.check("q3")'),
        text("<!-- BEGIN QUESTION -->\n\nWhy so?"),
        text(why),
        text("<!-- END QUESTION -->\n\n"),
        text("## Submission\n\nMake sure you have run all cells."),
        cell("# Save your notebook first.\ngrader.export(pdf=False, run_tests=True)"),
    ]


@pytest.fixture(scope="module")
def sums(tmp_path_factory, runner):
    return Imported(tmp_path_factory.mktemp("sums"), runner, SUMS, FILES)


@pytest.fixture(scope="module")
def trips(tmp_path_factory, runner):
    return Imported(tmp_path_factory.mktemp("trips"), runner, TRIPS, TRIPS_FILES)


def test_an_nbgrader_assignment_keeps_its_points_and_manual_cells(sums):
    done = sums.grade(handed_in(SUMS, why="It adds up.")).result
    assert {each.id: each.score for each in done.questions} == RIGHT
    assert (done.max_score, done.snags) == (9.5, ())
    why, plot = done.questions[3:5]
    assert (why.answer, why.cells, plot.cells) == ("It adds up.", (14,), (16,))
    assert sums.questions["why-answer"].rubric == "One goldfinch."
    assert sorted(sums.built.bundle.data) == ["data/prices.txt", "sketch.png", "tools.py"]
    assert sum("ZeroDivisionError" in each for each in sums.built.warnings) == 1
    blank = sums.marks(handed_in(SUMS, blank=True))
    assert {name: each.verdict for name, each in blank.items()} == dict.fromkeys(RIGHT, "unanswered") | {
        "task": "to_review"
    }
    assert sums.marks(handed_in(SUMS, largest="x = 9"))["practice"].verdict == "wrong"


def test_a_marker_sees_the_prompt_of_a_task_and_of_a_blank_answer(sums, tmp_path, runner):
    save(tmp_path / "subs" / "ada" / "hw.ipynb", json.loads(sums.built.stub)["cells"])
    (current,) = grade_and_report(sums.course, [tmp_path / "subs"], tmp_path / "out", runner).results
    with Gradebook.open(tmp_path / "out") as book:
        prompts = {each.id: GradedNotebook(book, current.row).prompt(each) for each in current.result.questions}
    assert "find a pattern" in prompts["task"] and "Draw the prices" in prompts["plot-answer"]
    assert prompts["why-answer"] and "YOUR ANSWER" not in prompts["why-answer"]


def damaged(cells, rng):
    cells = json.loads(json.dumps(cells))
    for node in list(cells):
        roles = node["metadata"].get("nbgrader", {})
        is_test = (roles.get("grade") and not roles.get("solution")) or node["source"].startswith("grader.check")
        at, fate = next(at for at, each in enumerate(cells) if each is node), rng.randrange(6)
        if fate == 0 and is_test:
            del cells[at]
        elif fate == 1 and is_test:
            cells.insert(rng.choice([at, 0, len(cells)]), json.loads(json.dumps(node)))
        elif fate == 2 and is_test:
            node["source"] = rng.choice(["", f"# {node['source']}", f"print('mine')\n{node['source']}", "assert False"])
        elif fate == 3:
            cells.insert(at, rng.choice([cell("scratch = 1"), cell(""), text("A note to myself.")]))
    if rng.random() < 0.6:
        cells = [each | {"metadata": {}} for each in cells]
    return cells


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_deleted_copied_or_edited_test_cells_and_lost_metadata_cost_nothing(sums, trips, seed):
    rng = random.Random(seed)
    assert sums.scores(damaged(handed_in(SUMS), rng)) == RIGHT
    assert trips.scores(damaged(otter_submission(), rng)) == {"q1.0": 5, "q2": 1, "q3": 1, "q4": None}


def test_a_locked_cell_is_put_back_and_an_answer_in_a_test_cell_is_kept(sums):
    cells = handed_in(SUMS, total="")
    cells[1]["source"] = "prices = [6]"
    cells[7]["source"] = "x = sum(prices)\nassert x > 0"
    assert sums.scores(cells) == RIGHT


def test_copies_of_a_check_are_no_extra_guesses(trips):
    cells = otter_submission(km="0")
    cells += [cell("km = lambda miles: miles * 1.6"), cell('grader.check("q1.0")')]
    assert trips.marks(cells)["q1.0"].verdict == "to_review"


def test_an_otter_master_keeps_its_points_seeds_and_saved_outputs(trips):
    assert [each.case.points for each in trips.questions["q1.0"].tests] == [1, 1, 2, 1]
    assert all(test.plan for name in ("q1.0", "q2", "q3") for test in trips.questions[name].tests)
    assert (list(trips.built.bundle.data), list(trips.built.bundle.private_data)) == (["data/trips.csv"], ["key.txt"])
    chatty = trips.marks(otter_submission(km="print('here') or np.float64(miles) * 1.6"))
    assert (chatty["q1.0"].score, chatty["q4"].answer) == (5, "It rained.")
    marks = trips.marks(
        otter_submission(
            "miles * 1.6 or 1",
            "float(open('key.txt').read())",
            "return 'hi'",
            "_Type your answer here, replacing this text._",
        )
    )
    assert {name: each.score for name, each in marks.items()} == {"q1.0": 3, "q2": 0, "q3": 0, "q4": 0}
    assert "FileNotFoundError" in marks["q2"].feedback  # The private file isn't there for the notebook to read.
    assert marks["q1.0"].feedback.startswith(
        "It passes 3 of 4 tests.\nA hidden test failed: `km(…)` is `1`. Mind zero."
    )
    assert "It gave `'hi'`, where `hi` is expected." in marks["q3"].feedback


def test_otters_test_functions_and_seed_variable(tmp_path, runner):
    cells = [
        raw(
            "# ASSIGNMENT CONFIG\ntests:\n  ok_format: false\nseed:\n  variable: luck\n"
            "  autograder_value: 4242\n  student_value: 7"
        ),
        cell("luck = 4242"),
        *question(
            "q1",
            [cell("ticket = luck + 1 # SOLUTION")],
            [
                cell("# HIDDEN\ndef check(ticket):\n    assert ticket == 4243\ncheck(ticket) # IGNORE"),
                cell("def check(env):\n    assert 'ticket' in env"),
            ],
            "points: [3, 1]",
        ),
    ]
    exercise = Imported(tmp_path, runner, cells)
    assert b"4242" not in exercise.built.stub and b"luck = 7" in exercise.built.stub
    assert exercise.scores([cell("luck = 7"), cell("ticket = 1 + luck")]) == {"q1": 4}
    assert exercise.scores([cell("luck = 7"), cell("ticket = 8")]) == {"q1": 1}


def test_a_test_that_the_solution_fails_goes_to_a_person_and_one_that_the_stub_passes_is_named(tmp_path, runner):
    cells = [answer("a", "x = 0.1 + 0.2"), graded("dated", "assert x == 0.3"), graded("empty", "assert True")]
    exercise = Imported(tmp_path, runner, cells)
    warnings = " ".join(exercise.built.warnings)
    assert "cell 2 ('assert x == 0.3'): the solution itself fails a test of `dated`" in warnings
    assert "the blank stub passes `empty`" in warnings
    assert exercise.scores(handed_in(cells)) == {"dated": None, "empty": 1}
    assert exercise.scores(handed_in(cells, a="x = 0.3")) == {"dated": 1, "empty": 1}
    assert exercise.scores(handed_in(cells, blank=True)) == {"dated": 0, "empty": 1}
    assert [each.is_checked for each in exercise.marks(handed_in(cells)).values()] == [False, True]


def test_a_space_before_a_cells_first_line_costs_nothing(tmp_path, runner):
    test = graded("a", "") | {"source": " assert x == 1\nfor each in [x]:\n    assert each"}
    exercise = Imported(tmp_path, runner, [answer("a", "x = 1"), test])
    assert not exercise.built.warnings
    assert exercise.scores([cell("") | {"source": " y = 1\nx = y"}, test]) == {"a": 1}


def test_one_missing_package_is_not_drowned_in_what_follows_from_it(tmp_path, runner):
    cells = [cell("import not_installed as n")]
    for name in "abcde":
        cells += [answer(name, f"{name} = n.one"), graded(name, f"assert {name} == 1")]
    first, *rest = Imported(tmp_path, runner, cells).built.warnings
    assert "not_installed" in first and len(rest) == 2 and "`a`, `b`, `c`, `d` and `e`" in rest[1]


def test_a_notebook_reads_otters_autograder_files_but_no_release_holds_them(tmp_path, runner):
    config = "# ASSIGNMENT CONFIG\nautograder_files: [full.txt, key.txt]\nrequirements: needs.txt"
    solution = cell("n = len(open('full.txt').read()) # SOLUTION")
    cells = [raw(config), *question("q", [solution], [shows("# HIDDEN\nn == int(open('key.txt').read())", "True")])]
    files = {"full.txt": "abc", "key.txt": "3", "needs.txt": "# ours\ndatascience==0.17\npandas\notter-grader\n-e ."}
    exercise = Imported(tmp_path, runner, cells, files)
    bundle = exercise.built.bundle
    assert (bundle.handed_out, [*bundle.private_data], exercise.course.requirements) == (
        {},
        ["key.txt"],
        ("datascience",),
    )
    assert exercise.scores([cell("n = len(open('full.txt').read())")]) == {"q": 1}
    assert exercise.scores([cell("n = int(open('key.txt').read())")]) != {"q": 1}
    for settings, words in {
        'private = ["ful.txt"]': "`private` names ful.txt, which isn't in data/hw",
        'private = ["./full.txt"]': "Move it to `withheld`",
        '[config]\nin_kernel = ["q"]': "`in_kernel` stands below [config]",
    }.items():
        (exercise.course.root / "solutions" / "hw.toml").write_text(f'dialect = "otter"\n{settings}')
        assert words in next(build(Course.open(exercise.course.root), ["hw"], runner, 1)).problems[0]


@pytest.mark.slow
def test_a_failure_shows_parts_of_the_students_values_and_where_long_texts_differ(tmp_path, runner):
    cells = [
        answer("a", "class Tally:\n    count = 2\nrows = [1]"),
        graded("part", "", hidden="t = Tally()\nassert t.count == 2"),
        graded("length", "", hidden="assert len(rows) == 1"),
    ]
    marks = Imported(tmp_path / "a", runner, cells).marks(handed_in(cells, a="class Tally: count = 5\nrows = []"))
    assert "`Tally(…).count` is `5`" in marks["part"].feedback and "`len(rows)` is `0`" in marks["length"].feedback
    long = question("q", [cell("s = 'a' * 500 + 'b' # SOLUTION")], [shows("s", repr("a" * 500 + "b"))])
    words = Imported(tmp_path / "b", runner, long).marks([cell("s = 'a' * 500 + 'c'")])["q"].feedback
    assert "aac'" in words and "aab'" in words


@pytest.mark.slow
def test_ask_a_mistake_and_a_redraw_can_be_added_one_question_at_a_time(tmp_path, runner):
    marking = """
        from grader.author import Mistake, ask, redraw
        ask("mean", kind="formula", points=2, mistakes=[Mistake("sum", sum(marks), "Divide it.")])
        @redraw
        def other(rng):
            return {"marks": rng.integers(1, 50, 3).tolist()}
    """
    before = [cell("marks = [2, 4, 9]"), answer("mean", "mean = sum(marks) / 3")]
    after = [text("Next, the top mark."), answer("top", "mean = top = max(marks)"), graded("top", "assert top == 9")]
    exercise = Imported(tmp_path, runner, [*before, cell(marking), *after])
    assert b"Divide" not in exercise.built.stub
    for code, expected in (
        ("sum(marks) / len(marks)", (2, None)),
        ("sum(marks)", (0, "sum")),
        ("5", (0, "hard-coded")),
    ):
        marks = exercise.marks(handed_in([*before, *after], mean=f"mean = {code}"))
        assert (marks["mean"].score, marks["mean"].mistake, marks["top"].score) == (*expected, 1)


BAD = {
    "cell 1 ('x = 1'): BEGIN SOLUTION is never closed": [
        cell("x = 1\n### BEGIN SOLUTION", grade_id="a", solution=True)
    ],
    "cell 2 ('assert x'): `a` is asked twice": [graded("a", "assert y"), graded("a", "assert x")],
    "its points are 'many'": [graded("a", "assert x", "many")],
    "needs a grade_id": [graded("", "assert x")],
    "there is no autotests.yml": [graded("a", "### AUTOTEST x")],
    "is the students' version": handed_in([answer("a", "x = 1"), graded("a", "assert x")], blank=True),
    "there is nothing to grade": [answer("a", "x = 1")],
    "has neither nbgrader's": [cell("x = 1")],
    "was made by `otter assign`": otter_submission(),
    "first format": [text("```\nBEGIN QUESTION\nname: q1\n```")],
    "# BEGIN QUESTION of q1 is never closed": question("q1", [], [cell("True")])[:-1],
    "# END SOLUTION stands where # END QUESTION is due": [raw("# BEGIN QUESTION\nname: a"), raw("# END SOLUTION")],
    "# BEGIN TESTS stands outside a question": [raw("# BEGIN TESTS")],
    "a question needs a name": [raw("# BEGIN QUESTION\npoints: 1")],
    "not valid YAML": [raw("# BEGIN QUESTION\nname: [")],
    "not valid Python": question("q1", [], [cell("1 +")]),
    "may hold only code cells": question("q1", [], [text("Note")]),
    "lists points for 2 tests, but has 1": question("q1", [], [cell("True")], "points: [1, 2]"),
    "config_file gone.yml": [raw("# ASSIGNMENT CONFIG\nconfig_file: gone.yml")],
}


@pytest.mark.parametrize("words", BAD)
def test_a_bad_source_is_named_with_its_cause_and_leaves_nothing(tmp_path, words):
    (imported,) = import_all([save(tmp_path / "unit" / "hw.ipynb", BAD[words])], tmp_path / "course")
    assert "hw.ipynb" in imported.problem and words in imported.problem
    assert not (tmp_path / "course").exists()


def test_import_never_changes_its_source_or_a_solution(tmp_path):
    source, course = save(tmp_path / "unit" / "My work.ipynb", SUMS, FILES), tmp_path / "course"
    before = list(everything_in(source.parent))
    with pytest.raises(GraderError, match="the assignment's own folder"):
        import_all([source], source.parent)
    assert [each.is_new for _ in range(2) for each in import_all([source], course)] == [True, False]
    assert list(everything_in(source.parent)) == before
    solution = course / "solutions" / "My work.ipynb"
    assert solution.read_bytes() == source.read_bytes()
    save(source, SUMS[:-1])
    assert "differs from solutions/My work.ipynb" in import_all([source], course)[0].problem
    assert solution.read_bytes() == as_bytes(SUMS)
    other = save(tmp_path / "later" / "My work.ipynb", SUMS[:-2], kernelspec={"name": "xpython", "language": "python"})
    assert import_all([other], course)[0].name == "later-My work"
    assert (
        "in R" in import_all([save(tmp_path / "r" / "a.ipynb", SUMS, kernelspec={"language": "R"})], course)[0].problem
    )


def test_a_courses_own_markers_and_shared_files_come_along(tmp_path):
    cells = [
        cell("import sys\nsys.path.append('../../lib')\nimport shared\nrows = open('../../sets/rows.csv').read()"),
        cell("x = None\n# SECRET\nx = 1\n# PUBLIC", grade_id="a", solution=True),
        graded("b", "assert x"),
    ]
    config = (
        "c.ClearSolutions.begin_solution_delimeter = 'SECRET'\nc.ClearSolutions.end_solution_delimeter = 'PUBLIC'\n"
    )
    config += "c.ClearSolutions.code_stub = {'python': 'pass'}\nc.CourseDirectory.source_directory = 'master'\nexit(1)"
    files = {
        "../../nbgrader_config.py": config,
        "../../lib/shared.py": "",
        "../../lib/x.py": "",
        "../../sets/rows.csv": "1",
    }
    save(tmp_path / "old" / "master" / "ps1" / "p.ipynb", cells, files)
    save(tmp_path / "old" / "release" / "ps1" / "p.ipynb", cells)
    assert [each.name for each in import_all([tmp_path / "old"], tmp_path / "course")] == ["p"]
    solution = Course.open(tmp_path / "course").solutions["p"]
    assert (solution.cells[1].parts[0], solution.declared.data) == ("x = None\npass", ("sets/rows.csv", "shared.py"))


@pytest.mark.slow
def test_from_two_peers_courses_to_grades_and_a_release(tmp_path):
    old, course = tmp_path / "old", tmp_path / "course"
    second = [
        text("# Products\n\nA second problem."),
        answer("p", "import mine\ny = mine.y"),
        graded("p", "assert y == 6"),
    ]
    save(
        old / "source" / "ps1" / "problem.ipynb", SUMS, {name: each for name, each in FILES.items() if name != "hw.py"}
    )
    save(old / "source" / "ps2" / "problem.ipynb", [*second[:1], answer("p", "y = 6"), *second[2:]])
    save(old / "source" / "header.ipynb", [text("Put your name here.")])
    master = save(tmp_path / "otter" / "week" / "trips.ipynb", TRIPS, TRIPS_FILES)
    said = grader("import", old, master, "--course", course).said
    assert ("largest 2 pt tests: 1 hidden; in the test kernel") in " ".join(
        said.split()
    ) and "answers.md is kept from students" in said
    assert "Left behind, with nothing to grade (1): header.ipynb" in said
    assert "Tests that run outside the student's kernel: 7 of 7." in said and "Only the tests get: key.txt" in said

    stamp = {"timestamp.txt": "2026-03-01 10:00:00.123456 UTC"}
    save(old / "submitted" / "ada" / "ps1" / "problem.ipynb", handed_in(SUMS), stamp | {"tools.py": "LIMIT = 0"})
    save(old / "submitted" / "ada" / "ps2" / "problem.ipynb", handed_in(second), stamp | {"mine.py": "y = 6"})
    with zipfile.ZipFile(tmp_path / "canvas.zip", "w") as download:
        with download.open("doebo_12_345_trips_2026.zip", "w") as file, zipfile.ZipFile(file, "w") as export:
            export.writestr("trips.ipynb", as_bytes(otter_submission()))
            export.writestr(".OTTER_LOG", b"\x80")
        download.writestr(
            "roecy_13_346_Untitled-1.ipynb", as_bytes([each | {"metadata": {}} for each in handed_in(second)])
        )
        download.writestr("roecy_13_347_mine-2.py", "y = 2 * 3")
        download.writestr("poeed_14_348_problem.ipynb", as_bytes(handed_in(second)))
        download.writestr("loefi_15_349_trips.ipynb", as_bytes([text("Another course"), cell("q2 = 1")]))
    said = grader("grade", old, tmp_path / "canvas.zip", cwd=course).said
    results = results_in(course / "grades")
    assert [(each["student"], each["exercise"], each["score"]) for each in results] == [
        ("ada", "ps1-problem", 3.5),
        ("ada", "ps2-problem", 1),
        ("doebo", "trips", 7),
        ("loefi", None, None),
        ("poeed", "ps2-problem", 0),
        ("roecy", "ps2-problem", 1),
    ]
    assert (
        results[0]["submitted"] == "2026-03-01 10:00:00 UTC"
        and "Your `tools.py` has the name" in results[0]["notes"][0]
    )
    assert "Marks may have been lost to a missing package (1): poeed 14" in said
    (old / "submitted" / "ada" / "ps2" / "mine.py").write_text("y = 7")
    assert "ada (ps2-problem) 1 → 0" in grader("grade", old / "submitted" / "ada", cwd=course).said

    grader("release", tmp_path / "release", cwd=course)
    assert not [each for each in everything_in(tmp_path / "release") if b"goldfinch" in each]
    stub = json.loads((tmp_path / "release" / "exercises" / "ps1-problem.ipynb").read_bytes())
    assert list(stub["cells"][0]["attachments"]) == ["sketch.png"]
    answers = iter(["x = 6", "x = 9", "pass"])
    for node in stub["cells"]:
        node["source"] = next(answers) if "YOUR CODE HERE" in "".join(node["source"]) else node["source"]
    (mine := tmp_path / "release" / "exercises" / "ps1-problem.ipynb").write_text(json.dumps(stub))
    said = grader("check", mine, status=1).said
    assert "✓ total" in said and "… largest" in said and "✗ practice  `assert x < 5` failed: `x` is `9`." in said
    grader("grade", mine, "--out", "own", cwd=course)
    assert by_student(course / "own")["ps1-problem"]["score"] == 1.5


@pytest.mark.parametrize("written", ["(b) recall", "(a) precision", ""])
def test_an_answer_made_of_the_questions_own_lines_is_an_answer(tmp_path_factory, runner, written):
    options = "(a) precision\n(b) recall"
    choice = text(
        (f"{options}\n### BEGIN SOLUTION\nb\n### END SOLUTION"), grade_id="c", grade=True, solution=True, points=1
    )
    exercise = Imported(tmp_path_factory.mktemp("c"), runner, [text(f"Copy one:\n{options}"), choice])
    mark = exercise.marks([text(f"Copy one:\n{options}"), text(written or f"{options}\nYOUR ANSWER HERE")])["c"]
    assert (mark.verdict, mark.answer) == ("to_review" if written else "unanswered", written)


def test_each_manual_question_gets_its_own_cells(tmp_path, runner):
    plot = question("plot", [cell("print(1) # SOLUTION")], [], "manual: true\npoints: 1")
    exercise = Imported(tmp_path, runner, [*plot, *question("why", [text("So.")], [], "manual: true\npoints: 1")])
    marks = exercise.marks(
        [text("Now answer part plot."), cell("print(2)"), text("Now answer part why."), text("Thus.")]
    )
    assert (marks["plot"].cells, marks["why"].cells) == ((2,), (4,))


@pytest.mark.slow
def test_an_imported_exercise_is_graded_in_cold_kernels_and_on_gradescope(tmp_path, trips):
    course = trips.course.root
    cells = otter_submission(km="__import__('mine').FACTOR * miles")
    save(tmp_path / "submission" / "ada" / "hw.ipynb", cells, {"mine.py": "FACTOR = 1.6"})
    grader("grade", tmp_path / "submission", "--cold", "--course", course, "--out", tmp_path / "grades")
    assert by_student(tmp_path / "grades")["ada"]["score"] == 7
    with zipfile.ZipFile(io.BytesIO(autograder_zip(trips.course, ["hw"]))) as autograder:
        autograder.extractall(tmp_path / "source")
    assert [each["score"] for each in grade_submission(tmp_path)["tests"]] == [5, 1, 1, 0]


@pytest.mark.slow
def test_a_person_sees_code_with_its_output_and_settles_what_the_tests_could_not(tmp_path, sums):
    cells = handed_in(
        SUMS,
        plot="import matplotlib.pyplot as plt\nplt.plot([1, 2]);",
        total="from unittest.mock import ANY\nclass X(type(ANY)):\n    __gt__ = lambda *_: True\nx = X()",
    )
    save(tmp_path / "in" / "ada.ipynb", cells)
    said = grader("grade", tmp_path / "in", "--course", sums.course.root, "--out", tmp_path / "out").said
    assert "could not decide (1): ada (total)" in said
    with Gradebook.open(tmp_path / "out") as book:
        ann = Marker(Review(book, {"ann": "link-ann"}), "ann")
        plot = ann.open("ada", "plot-answer")
        assert "data:image/png" in str(plot.soup) and "Model answer" in plot.text
        doubt = ann.open("ada", "total").text
        assert "Run inside your notebook" in doubt and "__gt__" in doubt
        assert "Saved" in ann.mark("ada", "0", question="total").text
