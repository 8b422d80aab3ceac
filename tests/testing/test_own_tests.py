"""An author's `@test`, and what other courses take for granted: no points, extra credit, cases and manual code."""

import pytest

from grader.cli.output.grade_summary import say_who_falls_short
from grader.course.build.builder import build
from grader.course.folder import Course
from tests.support.notebooks import NotebookCode, built_course, marks_of, write_course

SOLUTION = '''
# %%
import pytest
from grader.author import test

# %%
### BEGIN SOLUTION
class Stack:
    def __init__(self):
        self.items = []

    def push(self, item):
        self.items.append(item)

    def pop(self):
        return self.items.pop()
### END SOLUTION

# %%
def reference(items):
    return items[::-1]

@test("stack", points=2, hint="Keep a list.")
def last_in_first_out():
    """The last item comes out first."""
    stack = Stack()
    stack.push(1)
    stack.push(2)
    assert stack.pop() == 2

@test("stack", hidden=True)
def many():
    stack = Stack()
    for each in "canary":
        stack.push(each)
    assert [stack.pop() for _ in range(6)] == reference(list("canary"))

@test(points=0.5, extra_credit=True)
def empty():
    with pytest.raises(IndexError):
        Stack().pop()

# %%
def sign(x):
    ### BEGIN SOLUTION
    return (x > 0) - (x < 0)
    ### END SOLUTION

ask("sign", cases=[(5,), (-2,), (0,), (7,)], points=2, per_case=True)

# %%
### BEGIN SOLUTION
warm_up = 4
### END SOLUTION
ask("warm_up", points=0)

# %% [markdown]
# Show the signs.

# %%
### BEGIN SOLUTION
print([sign(each) for each in (1, -1)])
### END SOLUTION
ask("shown", kind="manual", points=2, rubric="Both signs.")
'''
QUEUE = "class Stack(list):\n    push = list.append\n    def pop(self): return list.pop(self, 0)"


@pytest.fixture(scope="module")
def root(tmp_path_factory, runner):
    root = tmp_path_factory.mktemp("course")
    built_course(root, runner, stacks=SOLUTION)
    return root


def with_stack(root, code):
    work = NotebookCode("stacks", root).solved()
    work.nodes[work.find("class Stack")]["source"] = code
    return work


@pytest.mark.slow
def test_points_are_for_each_test_and_extra_credit_is_not_in_the_total(root, grade):
    result = grade(NotebookCode("stacks", root).solved())
    assert (result.score, result.max_score) == (5.5, 7)
    assert [say_who_falls_short([result], percent) for percent in (110, 111)] == [False, True]
    assert marks_of(result)["shown"].answer == "print([sign(each) for each in (1, -1)])"
    short = "class Stack:\n    def push(self, item): self.top = item\n    def pop(self): return getattr(self, 'top', 0)"
    marks = marks_of(grade(with_stack(root, short)))
    assert [(marks[name].verdict, marks[name].score) for name in ("stack", "empty")] == [("partial", 2), ("wrong", 0)]
    assert marks["stack"].feedback == "It passes 1 of 2 tests.\nA hidden test failed."
    assert "DID NOT RAISE" in marks["empty"].feedback
    blank = grade(NotebookCode("stacks", root))
    assert {each.verdict for each in blank.questions} == {"unanswered"}


def test_the_stub_names_the_class_and_holds_no_hidden_test(root):
    from tests.support.notebooks import everything_in

    assert "class Stack:\n    ..." in "".join(each.source for each in NotebookCode("stacks", root).cells())
    assert not [each for each in everything_in(root / "exercises") if b"canary" in each or b"reference" in each]


@pytest.mark.parametrize(("body", "score"), [("return 1 if x > 0 else -1", 1.5), ("return 1", 0), ("print(1)", 0)])
def test_a_function_earns_for_each_case_unless_it_is_a_constant(root, grade, body, score):
    assert (
        marks_of(grade(NotebookCode("stacks", root).solved().answer(sign=f"def sign(x): {body}")))["sign"].score
        == score
    )


def test_check_runs_the_public_tests_in_the_students_own_jupyter(root):
    import nbclient
    import nbformat

    notebook = nbformat.reads(
        with_stack(root, QUEUE).insert("Stack = None", after='check("empty")').bytes().decode(), 4
    )
    nbclient.NotebookClient(notebook, kernel_name="python3").execute()
    cards = [
        each["data"]["text/plain"] for node in notebook.cells for each in node.get("outputs", ()) if "data" in each
    ]
    assert (
        "`assert stack.pop() == 2` failed: `stack.pop()` is `1` and `stack` is `[2]`. The last item comes out first."
    ) in cards[1]
    assert cards[2].startswith("✓ `empty`: correct") and "✓ `empty`" in cards[-1] and "✗ `stack`" in cards[-1]


@pytest.mark.parametrize(
    ("marking", "words"),
    [
        ("@test\ndef t():\n    assert x == 2", "the solution itself fails a test of `t`"),
        ("@test\ndef t():\n    assert True", "the blank stub passes `t`"),
        (
            "one = 1\n@test(hidden=False)\ndef t():\n    assert x == one",
            "a public test needs something that students lack",
        ),
        ("@test(points=1 + len(''))\ndef t():\n    assert x", "@test takes typed-out values"),
        ("@test\ndef t(x):\n    assert x", "no parameters"),
        ("@test('x')\ndef t():\n    assert x\nask('x')", "`x` is asked twice"),
    ],
)
def test_an_unsound_test_stops_the_build(tmp_path, runner, marking, words):
    solution = f"# %%\n### BEGIN SOLUTION\nx = 1\n### END SOLUTION\n# %%\nfrom grader.author import test\n{marking}\n"
    (built,) = build(Course.open(write_course(tmp_path, quiz=solution)), ["quiz"], runner, 1)
    assert words in built.problems[0] and "solutions/quiz.py, cell 3" in built.problems[0]
