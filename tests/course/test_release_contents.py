"""A release holds no marking file and lists every package that is needed. A killed command can be run again."""

import io
import os
import shutil
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.cli.platforms.gradescope import autograder_zip
from grader.course.build.builder import build
from grader.course.folder import Course
from grader.course.importing.importer import import_all
from grader.course.mentioned_files import mentioned
from grader.course.release.contents import release_files, write_release
from tests.support.imported_notebooks import Imported, answer, cell, graded, handed_in, question, raw, save, shows, text
from tests.support.notebooks import everything_in, write_course

CHECKS = "import json\nKEY = 'key.json'\ndef shape(x): assert x\ndef value(x): assert x == json.load(open(KEY))"
# The lesson's cells, a hidden test, the files, and those of them that students get.
FOLDERS = {
    "named": ([], "open('want.csv')", ["want.csv", "notes.txt"], ["notes.txt"]),
    "read by the answer too": ([answer("b", "open('t.csv')")], "open('t.csv')", ["t.csv"], ["t.csv"]),
    "read by a public test too": ([graded("b", "open('t.csv')")], "open('t.csv')", ["t.csv"], ["t.csv"]),
    "offered in the text": ([text("Try it on t.csv.")], "open('t.csv')", ["t.csv"], ["t.csv"]),
    "spoken of in the text": ([text("We compare with expected.csv.")], "open('expected.csv')", ["expected.csv"], []),
    "in the lesson's folder": (
        [cell("open(os.path.join('data', 't.csv'))")],
        "open(os.path.join('data', 'want.csv'))",
        ["data/t.csv", "data/more.csv", "data/want.csv"],
        ["data/more.csv", "data/t.csv"],
    ),
    "by a template": ([], "np.load(f'want_{n}.npy')", ["want_1.npy", "grid.npy"], ["grid.npy"]),
    "by joined text": ([], "open('out' + str(n) + '.txt')", ["out1.txt", "in1.txt"], ["in1.txt"]),
    "by folder": ([], "os.listdir('cases')", ["cases/1.in", "cases/1.out"], []),
    "the lesson reads all": ([cell("glob.glob('*.csv')")], "open('a.csv')", ["a.csv"], ["a.csv"]),
    "the lesson builds names": (
        [cell("for city in ['oslo']: open(f'{city}.csv')")],
        "open('oslo.csv'), open('want.csv')",
        ["oslo.csv", "want.csv"],
        ["oslo.csv"],
    ),
    "a hidden helper": ([], "import checks\nchecks.value(x)", ["checks.py", "key.json"], []),
    "a public helper": (
        [graded("b", "import checks\nchecks.shape(x)")],
        "checks.value(x)",
        ["checks.py", "key.json"],
        ["checks.py"],
    ),
    "telling names": (
        [],
        "pass",
        ["Solutions.pdf", "hw1_answers.csv", "rubric.md", "resolution.csv"],
        ["resolution.csv"],
    ),
    "a model answer's picture": (
        [text("BEGIN SOLUTION\n![](plot.png)\nEND SOLUTION", grade_id="b", grade=True, solution=True, points=1)],
        "pass",
        ["plot.png"],
        [],
    ),
    "left by the solution": ([answer("b", "path = 'tidy.csv'\ndf.to_csv(path)")], "pass", ["tidy.csv"], []),
    "drawn by it, and shown": ([text("![](a.png)"), answer("b", "plt.savefig('a.png')")], "pass", ["a.png"], ["a.png"]),
    "saved under a nickname": (
        [answer("b", "import checks\nchecks.save(x, 'mean')")],
        "checks.load('mean')",
        ["checks.py", "kept/mean.pkl"],
        ["checks.py", "kept/.keep-folder"],
    ),
    "saved for a public test": (
        [text("It saves want.csv."), answer("b", "y = f()\ny.to_csv('want.csv')"), graded("b", "same(y, 'want.csv')")],
        "pass",
        ["want.csv"],
        ["want.csv"],
    ),
    "overwritten by it": ([answer("b", "pd.read_csv('t.csv').to_csv('t.csv')")], "pass", ["t.csv"], ["t.csv"]),
}


def handed_out(folder, source):
    (imported,) = import_all([source], folder / "course")
    assert not imported.problem
    return sorted(Course.open(folder / "course").read(imported.name).declared.data)


@pytest.mark.parametrize("name", FOLDERS)
def test_students_get_no_file_that_is_only_for_marking(tmp_path, name):
    lesson, hidden, files, public = FOLDERS[name]
    cells = [*lesson, answer("a", "x = 1"), graded("a", "", hidden=hidden)]
    contents = {each: CHECKS if each.endswith(".py") else "1" for each in files}
    assert handed_out(tmp_path, save(tmp_path / "source" / "unit" / "hw.ipynb", cells, contents)) == public


def test_otters_list_of_files_hands_out_no_expected_values(tmp_path):
    test = shows("# HIDDEN\nx == open('want.txt').read()", "True")
    cells = [raw("# ASSIGNMENT CONFIG\nfiles: [want.txt, t.txt]"), *question("q", [cell("x = '1' # SOLUTION")], [test])]
    assert handed_out(tmp_path, save(tmp_path / "unit" / "hw.ipynb", cells, {"want.txt": "1", "t.txt": ""})) == [
        "t.txt"
    ]


@given(st.from_regex(r"[a-z]{1,4}", fullmatch=True), st.integers(0, 99), st.sampled_from(["csv", "npy"]))
def test_a_file_is_found_however_its_name_is_built_and_its_neighbours_are_not(tmp_path_factory, stem, number, kind):
    name = f"{stem}_{number}.{kind}"
    files = {each: tmp_path_factory.getbasetemp() / each for each in (name, f"Z{name}", f"{name}x")}
    for code in (f"'{name}'", f"f'{stem}_{{n:d}}.{kind}'", f"'{stem}_%d.{kind}' % n", f"'{stem}_' + n + '.{kind}'"):
        assert list(mentioned(files, f"open({code})")) == [name]


@pytest.mark.slow
def test_private_files_still_mark_in_a_course_whose_settings_list_none(tmp_path, runner):
    cells = [
        answer("size", "def size(path): return len(open(path).read())"),
        graded("size", "", hidden="assert size('long.txt') == int(open('want.txt').read())"),
        text("Write your result to out.txt."),
        answer("file", "with open('out.txt', 'w') as file: file.write('goldfinch')"),
        graded("file", "", hidden="assert open('out.txt').read() == 'goldfinch'"),
    ]
    files = {"long.txt": "goldfinch", "want.txt": "9", "out.txt": "goldfinch"}
    exercise = Imported(tmp_path, runner, cells, files, private=[])
    release = release_files(exercise.course, [exercise.built])
    assert not [name for name in release if name.startswith("data/")] and not exercise.built.warnings
    assert exercise.scores(handed_in(cells)) == {"size": 1, "file": 1}
    peeking = "def size(path): return int(open('want.txt').read())"
    assert not any(exercise.scores(handed_in(cells, size=peeking, file="pass")).values())


OWN = """
# %%
from grader.author import exercise, test
exercise(data=["want.txt", "tools.py"])

# %%
import tools
def draw():
    import seaborn

# %%
### BEGIN SOLUTION
x = 73737
### END SOLUTION

# %%
@test(hidden=True)
def value():
    assert x == int(open("want.txt").read())

def unused():
    import polars
"""


def test_our_own_release_has_no_expected_file_and_lists_what_is_imported(tmp_path, runner):
    write_course(tmp_path, quiz=OWN)
    (tmp_path / "data").mkdir(exist_ok=True)
    (tmp_path / "data" / "want.txt").write_text("73737")
    (tmp_path / "data" / "tools.py").write_text("def solve():\n    from sympy import solve")
    course = Course.open(tmp_path)
    (built,) = build(course, ["quiz"], runner, 1)
    assert not built.problems
    release = release_files(course, [built])
    assert [name for name in release if name.startswith("data/")] == ["data/tools.py"]
    with zipfile.ZipFile(io.BytesIO(autograder_zip(course, ["quiz"]))) as bundle:
        lists = release["requirements.txt"], bundle.read("requirements.txt")
        assert bundle.read("course/data/want.txt") == b"73737"
    names = [{line.partition("==")[0] for line in each.decode().splitlines()} for each in lists]
    assert [each & {"seaborn", "sympy", "mpmath", "polars"} for each in names] == [
        {"seaborn", "sympy", "mpmath"},
        {"seaborn", "sympy", "mpmath", "polars"},
    ]


def after_each_kill(folder, work):
    """Copies of `folder` as they are before each change to the disk that `work` makes, as a kill would leave them."""
    states, is_watching = [], [True]

    def keep(event, arguments):
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if is_watching[0] and (is_write or event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir")):
            is_watching[0] = False
            if folder.exists():
                states.append(shutil.copytree(folder, folder.with_name(f"killed-{len(states)}")))
            is_watching[0] = True

    sys.addaudithook(keep)
    try:
        work()
    finally:
        is_watching[0] = False
    assert len(states) > 5
    return states


def contents_of(folder):
    return {each.relative_to(folder): each.read_bytes() for each in folder.rglob("*") if each.is_file()}


def test_an_import_that_is_killed_at_any_moment_can_be_run_again(tmp_path):
    cells = [answer("a", "x = 1"), graded("a", "assert x")]
    source = save(tmp_path / "source" / "unit" / "hw.ipynb", cells, {"a.csv": "1,2", "sets/b.csv": "3,4"})
    course = tmp_path / "course"
    states = after_each_kill(course, lambda: import_all([source], course))
    cut_short = save(tmp_path / "cut" / "data" / "hw" / "a.csv", [], {"a.csv": "1,"}).parents[2]
    for state in (*states, cut_short):
        assert not import_all([source], state)[0].problem
        assert contents_of(state) == contents_of(course)
    for name in ("a.csv", ".notes"):
        own = save(tmp_path / f"own{name}" / "data" / "hw" / name, [], {name: "mine"})
        assert "is there already" in import_all([source], own.parents[2])[0].problem and own.read_text() == "mine"


def test_a_release_that_is_killed_at_any_moment_can_be_run_again(tmp_path):
    files = {"README.md": b"Read.", "exercises/a.ipynb": b"{}"}
    folder = tmp_path / "release"
    states = after_each_kill(folder, lambda: write_release(folder, files | {"worked/a.ipynb": b"goldfinch"}))
    write_release(folder, files)
    assert not [each for each in everything_in(folder) if b"goldfinch" in each]
    for state in states:
        write_release(state, files)
        assert contents_of(state) == contents_of(folder)
