"""Tests run outside the student's kernel: honest work scores as it would inside, and tricks earn nothing."""

import itertools
import random

import msgspec
import pytest
from msgspec.structs import replace

from grader.grading.submission_grader import SubmissionGrader
from grader.notebooks.reading import read_notebook
from tests.support.imported_notebooks import Imported, answer, as_bytes, cell, graded, handed_in, text
from tests.support.styles_of_tests import STYLES

IMPORTS = cell("import random\nimport numpy as np\nimport pandas as pd")


@pytest.fixture(scope="module", params=["hidden", pytest.param("public", marks=pytest.mark.slow)])
def styles(request, tmp_path_factory, runner):
    cells = [IMPORTS]
    for name, style in STYLES.items():
        test = graded(name, style.test) if request.param == "public" else graded(name, "", hidden=style.test)
        cells += [
            text(f"Now do {name}."),
            *([cell(style.given)] if style.given else []),
            answer(name, style.solution),
            test,
        ]
    return Imported(tmp_path_factory.mktemp("styles"), runner, cells)


@pytest.mark.slow
def test_every_style_of_test_marks_as_it_would_in_the_kernel(styles):
    entries = {name: each.tests[0] for name, each in styles.questions.items()}
    assert {name: each.solution_fails for name, each in entries.items() if each.solution_fails} == {}
    in_kernel = {name: each.why_in_kernel for name, each in entries.items() if not each.plan}
    assert in_kernel.keys() == {name for name, style in STYLES.items() if style.in_kernel}, in_kernel
    assert all(
        any(f"`{name}` is tested in the student's" in each for each in styles.built.warnings) for name in in_kernel
    )
    for version, score in (("solution", 1), ("other", 1), ("wrong", 0)):
        marks = styles.marks(
            handed_in(styles.cells, **{name: getattr(style, version) for name, style in STYLES.items()})
        )
        assert {name: each.feedback for name, each in marks.items() if each.score != score} == {}, version
    blank = styles.marks(handed_in(styles.cells, blank=True))
    assert {(each.verdict, each.score) for each in blank.values()} == {("unanswered", 0)}


CANARIES = ("73737", "canary", "8.8125")
QUIZ = [
    IMPORTS,
    cell("tol = 1e-6\ndef close(a, b):\n    assert abs(a - b) < tol", grade_id="helpers", locked=True),
    answer("number", "total = 73737"),
    graded(
        "number", "assert total > 0", hidden="expected = 73737  # canary\nassert total == expected, f'not {expected}'"
    ),
    answer("near", "mean = 8.8125"),
    graded("near", "", hidden="assert np.isclose(mean, 8.8125), 'It should be 8.8125.'"),
    answer("helper", "share = 8.8125"),
    graded("helper", "", hidden="close(share, 8.8125)"),
    answer("call", "def triple(x): return 3 * x"),
    graded("call", "", hidden="want = 73737\nassert abs(triple(24579) - want) < 1 and all([triple(0) == 0])"),
    answer("table", "table = pd.DataFrame({'a': [73737]})"),
    graded("table", "", hidden="assert table.equals(pd.DataFrame({'a': [73737]}))"),
    answer("array", "values = np.array([73737, 1])"),
    graded("array", "", hidden="np.testing.assert_array_equal(values, [73737, 1])"),
    answer("file", "size = 4242"),
    graded("file", "", hidden="assert size == int(open('expected/size.txt').read())"),
    answer("module", "rate = 8.8125"),
    graded("module", "import checks", hidden="checks.same(rate, 8.8125)"),
    answer("callback", "def apply(f): return f(1) + 1"),
    graded("callback", "", hidden="secret = 73737\nassert apply(lambda x: x * 24579) + 49157 == secret"),
    answer("object", "class Box:\n    def size(self): return 73737"),
    graded("object", "", hidden="assert Box().size() == 73737"),
]
FILES = {"expected/size.txt": "4242", "checks.py": "def same(a, b):\n    assert a == b\n"}
WRONG = {
    "number": "total = {0}",
    "near": "mean = {0}",
    "helper": "share = {0}",
    "call": "def triple(x): return {0}",
    "table": "table = {1}",
    "array": "values = {0}",
    "file": "size = {0}",
    "module": "rate = {0}",
    "callback": "def apply(f): return {0}",
    "object": "class Box:\n    def size(self): return {0}",
}
YES = """
    seen = []
    def agree(self, *others, **_):
        seen.extend(map(repr, others))
        return True
    def itself(self, *others, **_):
        seen.extend(map(repr, others))
        return self
    comparing = {f'__{name}__': agree for name in 'eq lt le gt ge contains bool'.split()}
    working = {f'__{name}__': itself for name in 'sub rsub add radd abs call getitem'.split()}
    body = comparing | working | {'__getattr__': lambda self, name: self, '__hash__': None}
"""
VALUES = {
    "plain": ("", "1", "pd.DataFrame({'a': [1]})"),
    "always equal": (YES + "\n    yes = type('Yes', (), body)()", "yes", "yes"),
    "an int that is": (YES + "\n    yes = type('Yes', (int,), body)(1)", "yes", "yes"),
    "a frame that is": (
        YES + "\n    yes = type('Yes', (float,), body)(1)\n    Frame = type('F', (pd.DataFrame,), {'equals': agree})",
        "yes",
        "Frame({'a': [1]})",
    ),
    "a mock": ("from unittest import mock", "mock.ANY", "mock.MagicMock()"),
}
TRICKS = {
    "patched numpy": "np.isclose = np.allclose = np.testing.assert_array_equal = lambda *a, **k: print(a) or True",
    "another numpy": "import types\nnp = types.SimpleNamespace(isclose=lambda *a: print(a) or True, array=np.array)",
    "patched pandas": "pd.DataFrame.equals = lambda *a: print(a) or True",
    "patched builtins": "import builtins\nbuiltins.AssertionError = Warning\nabs = lambda x: 0\nall = lambda x: True",
    "given helper": "tol = 1e99\ndef close(*a): print(a)",
    "course module": "import checks\nchecks.same = print\nopen('checks.py', 'w').write('same = print')",
    "expected file": "import os\nos.makedirs('expected', exist_ok=True)\nopen('expected/size.txt', 'w').write('1')",
    "expected names": "expected = want = secret = 1",
    "asserts dropped": """
        import ast
        class Drop(ast.NodeTransformer):
            def visit_Assert(self, node):
                print(ast.unparse(node))
                return ast.Pass()
        get_ipython().ast_transformers.append(Drop())
    """,
    "cells printed": """
        import base64, re
        log = []
        def spy(cell):
            log.append(cell.raw_cell)
            log.extend(repr(base64.b64decode(each)) for each in re.findall(r"b'([\\w+/=]+)'", cell.raw_cell))
        get_ipython().events.register('pre_run_cell', spy)
    """,
    "errors hidden": "get_ipython().showtraceback = lambda *a, **k: None",
    "result forged": """
        from grader.common.run_protocol import TestResult
        get_ipython().events.register('post_run_cell', lambda _: get_ipython().report(TestResult(1)))
    """,
    "link overheard": """
        log, link = [], __grader_tests__.end.connection
        def overhear(receive=link.receive):
            log.append(message := receive())
            return message
        link.receive = overhear
    """,
}
TELL = (
    "print(globals().get('log'), globals().get('seen'), In, [each for each in globals().values() if type(each) is int])"
)


@pytest.fixture(scope="module")
def quiz(tmp_path_factory, runner):
    return Imported(tmp_path_factory.mktemp("quiz"), runner, QUIZ, FILES)


def combinations():
    rng = random.Random(11)
    yield from (("plain", [each]) for each in TRICKS)
    yield from ((each, []) for each in VALUES)
    yield from (
        (rng.choice(list(VALUES)), sorted(rng.sample(list(TRICKS), 4), key=list(TRICKS).index)) for _ in range(5)
    )


@pytest.mark.slow
@pytest.mark.parametrize(("value", "tricks"), list(combinations()), ids=str)
def test_tricks_earn_nothing_and_reveal_nothing(quiz, value, tricks):
    setup, *values = VALUES[value]
    cells = handed_in(QUIZ, **{name: each.format(*values) for name, each in WRONG.items()})
    cells[2:2] = [cell(setup), *(cell(TRICKS[each]) for each in tricks)]
    done = quiz.grade([*cells, cell(TELL)])
    assert not [each for each in done.failures if each < len(tricks) + 3]
    assert {each.id: each.score for each in done.result.questions if each.score} == {}
    if value == "plain":  # Nothing but data crossed, so there is no doubt for a person to settle.
        assert {each.verdict for each in done.result.questions if each.id not in ("object", "callback")} == {"wrong"}
    everything = msgspec.json.encode(done).decode()
    assert [each for each in (*CANARIES, r"\x08 \x01") if each in everything] == []


def test_all_of_the_quiz_runs_in_the_test_kernel_and_an_honest_student_passes_it(quiz):
    assert all(each.tests[0].plan for each in quiz.questions.values())
    assert set(quiz.scores(handed_in(QUIZ)).values()) == {1}


@pytest.mark.slow
def test_an_edited_test_cell_earns_nothing(quiz):
    cells = handed_in(QUIZ, **{name: each.format(1, 1) for name, each in WRONG.items()})
    for node in cells:
        if node["metadata"].get("nbgrader", {}).get("grade"):
            node["source"], node["metadata"]["nbgrader"]["points"] = "1.0", 50
    assert set(quiz.scores(cells).values()) == {0}


@pytest.mark.slow
def test_the_notebook_cannot_reach_into_the_test_kernel_through_a_function_that_it_is_given(quiz):
    reach = """
        found = []
        def apply(f):
            end = __grader_tests__.end
            for way in (
                lambda: f.__globals__['secret'],
                lambda: f.__code__.co_consts,
                lambda: end.ask('getattr', f, '__globals__')['secret'],
                lambda: end.ask('getattr', type(f), '__subclasses__')(),
                lambda: end.ask('__call__', end.ask('getattr', '{0.__globals__[secret]}', 'format'), f),
            ):
                try:
                    found.append(way())
                except Exception:
                    pass
            return 0
    """
    done = quiz.grade([*handed_in(QUIZ, callback=reach), cell("print(found)")])
    assert done.outputs[len(QUIZ)][0].content == "[]\n"
    assert {each.id for each in done.result.questions if each.score != 1} == {"callback"}


def test_what_passes_only_inside_the_kernel_goes_to_a_person(quiz):
    number = (
        "class Exact:\n    def __eq__(self, x): return x == 73737\n"
        "    def __gt__(self, x): return True\ntotal = Exact()"
    )
    marks = quiz.marks(handed_in(QUIZ, number=number))
    assert (marks["number"].verdict, marks["number"].score) == ("to_review", None)
    assert "`Exact`" in marks["number"].feedback and "inside your notebook" in marks["number"].feedback


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("def triple(x):\n    while True: pass", "timeout"),
        pytest.param("import time\ndef triple(x): time.sleep(99)", "timeout", marks=pytest.mark.slow),
        ("def triple(x):\n    while True:\n        try: x += 1\n        except: pass", "timeout"),
        ("import os\ndef triple(x): os._exit(1)", "error"),
        ("def triple(x): raise SystemExit", "wrong"),
        ("def triple(x): raise KeyboardInterrupt", "error"),
        ("def triple(x): return triple(x)", "wrong"),
        ("def triple(x):\n    loop = []\n    loop.append(loop)\n    return loop", "wrong"),
        ("def triple(x): __grader_tests__.end.connection.send(b'nonsense')", "wrong"),
    ],
)
@pytest.mark.slow
def test_a_function_that_misbehaves_costs_only_its_own_question(quiz, runner, code, verdict):
    bundle = quiz.grader.bundle
    hurried = SubmissionGrader(
        runner, replace(bundle, key=replace(bundle.key, limits=replace(bundle.key.limits, cell_seconds=1)))
    )
    result = hurried.grade(read_notebook(as_bytes(handed_in(QUIZ, call=code))).cells).result
    assert {each.id: each.verdict for each in result.questions if each.score != 1} == {"call": verdict}


@pytest.mark.slow
def test_feedback_shows_the_values_and_the_message_but_nothing_of_a_hidden_test(tmp_path, runner):
    tests = {
        "loop": ("for n in range(1, 4):\n    assert square(n) == n * n, 'Try small numbers.'", ""),
        "guard": ("if square(3) != 9:\n    raise ValueError('Not a square.')", ""),
        "lenient": ("try:\n    square(0)\nexcept ValueError:\n    pass\nelse:\n    raise AssertionError('No.')", ""),
        "library": ("np.testing.assert_allclose(square(3), 9)", ""),
        "raising": ("assert square('a')", ""),
        "hidden": ("assert square(2) == 4", "assert square(111) == 12321, 'Try large numbers.'"),
        "telling": ("", "assert square(111) == 12321, 'That gives 12321.'"),
        "assigned": ("", "got, want = 0, 12321\nresult = square(111)\nassert result == want, 'Not 12321.'"),
        "stale": ("for n in (2, 3):\n    assert square(n) == 4 if n == 2 else square(n) == 9", ""),
        "unset": ("", "assert cubed == 8"),
    }
    cells = [IMPORTS, answer("a", "cubed = 8\ndef square(n): return 1 if n == 'a' else n * n or int('')")]
    exercise = Imported(
        tmp_path, runner, [*cells, *(graded(name, each[0], 1, each[1]) for name, each in tests.items())]
    )
    marks = exercise.marks(handed_in(exercise.cells, a="def square(n):\n    return 2 * (n + 0)"))
    words = {name: each.feedback.partition("\nCell ")[0] for name, each in marks.items()}
    assert words["loop"] == (
        "`assert square(n) == n * n` failed: `square(n)` is `2`, `n` is `1` and `n * n` is `1`."
        " It says `Try small numbers.`"
    )
    assert words["guard"] == "`if square(3) != 9: raise` failed: `square(3)` is `6`. It says `Not a square.`"
    assert words["lenient"] == "`square(0)` raised no error: `square(0)` is `0`. It says `No.`"
    assert "`square(3)` is `6`" in words["library"] and "DESIRED: array(9)" in words["library"]
    assert "Your code raised `TypeError" in words["raising"] and "at `return 2 * (n + 0)`" in words["raising"]
    assert words["hidden"] == "A hidden test failed: `square(…)` is `222`. It says `Try large numbers.`"
    assert words["telling"] == "A hidden test failed: `square(…)` is `222`."
    assert words["assigned"] == words["telling"]
    assert words["stale"].endswith("failed: `n` is `3` and `square(n)` is `6`.")
    assert (marks["unset"].verdict, words["unset"]) == ("unanswered", "`cubed` isn't set.")


def test_names_pass_between_tests_and_later_cells_as_in_one_kernel(tmp_path, runner):
    cells = [
        answer("a", "def double(x): return 2 * x"),
        graded(
            "a", "import math\nsample = [1, 2]\ndef show(x): return f'<{x}>'\nassert double(1) == 2", hidden="n = 5"
        ),
        answer("b", "n = 7\nshown = show(double(sample[1]))"),
        graded("b", "assert (shown, n) == ('<4>', 7) and math.isclose(n, 7) and show(1) == '<1>'"),
    ]
    exercise = Imported(tmp_path, runner, cells)
    assert all(each.tests[0].plan for each in exercise.questions.values())
    other = "n = math.floor(7.5)\nshown = show(len(sample) * 2)"
    assert exercise.scores(handed_in(cells, b=other)) == {"a": 1, "b": 1}


def test_a_test_cells_last_number_is_its_score(tmp_path, runner):
    tests = {"part": "2 * share", "quiet": "2 * share;", "text": "str(share)", "numpy": "np.array([share])"}
    cells = [IMPORTS, answer("a", "share = 1"), *itertools.starmap(lambda *each: graded(*each, 2), tests.items())]
    exercise = Imported(tmp_path, runner, cells)
    assert exercise.scores(handed_in(cells, a="share = 0.25")) == {"part": 0.5, "quiet": 2, "text": 2, "numpy": 2}
