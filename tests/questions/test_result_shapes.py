"""A function's result has the shape that its caller needs, and `ask` takes no argument that would do nothing."""

import inspect

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from grader.author import Mistake, ask
from grader.common.base import GraderError
from grader.questions.registry import KINDS
from tests.support.answers import asked, marked, verdict
from tests.support.notebooks import NotebookCode, built_course, write_course

CASES = [(3,), (4,)]


def mark_of(student, solution, prompt="", **options):
    return marked(student, asked(solution, cases=CASES, **options).as_prompted(prompt), CASES)


@pytest.mark.parametrize(
    ("solution", "student", "words"),
    [
        (lambda n: n, lambda n: (n,), "is a tuple of one entry"),
        (lambda n: n > 3, lambda n: [n > 3], "is a list of one entry"),
        (lambda n: n / 2, lambda n: np.array([n / 2]), "is an array of one entry"),
        (lambda n: n, lambda n: pd.Series([n]), "is a Series of one entry"),
        (lambda n: "e" * n, lambda n: {"e" * n}, "is a set of one entry"),
        (lambda n: [n], lambda n: n, "is a number, where a list is needed"),
        (lambda n: [1, n], lambda n: {n, 1}, "is a set, where a list is needed"),
        (lambda n: [1, n], lambda n: {"a": 1, "b": n}, "is a dict, where a list is needed"),
        (lambda n: [1, n], lambda n: [[1, n]], "nested too deeply"),
        (lambda n: [1, n], lambda n: [(1,), (n,)], "nested too deeply"),
        (lambda n: np.arange(n), lambda n: np.arange(n)[:, None], "nested too deeply"),
        (lambda n: [[1, n]], lambda n: [1, n], "nested too little"),
        (lambda n: ("a", n), lambda n: ("a", [n]), "at position 1 is a list of one entry"),
        (lambda n: {"a": n, "b": 1}, lambda n: {"b": 1, "a": [n]}, "at label `'a'` is a list"),
        (lambda n: {"a": [1, n], "b": []}, lambda n: {"a": {1, n}, "b": []}, "is a set"),
        (lambda n: {"a": n, "b": 1}, lambda n: [{"a": n, "b": 1}], "is a list, where a dict is needed"),
    ],
)
def test_a_result_of_another_shape_is_wrong_and_is_told_why(solution, student, words):
    found = mark_of(student, solution)
    assert (found.verdict, found.score) == ("wrong", 0) and words in found.feedback, found.feedback


@pytest.mark.parametrize(
    ("solution", "student"),
    [
        (lambda n: n, np.int64),
        (lambda n: n / 2, lambda n: np.array(n / 2)),
        (lambda n: n > 3, lambda n: np.int64(n) > 3),
        (lambda n: [1, n], lambda n: (1, n)),
        (lambda n: [[1, n], [2, 3]], lambda n: np.array([[1, n], [2, 3]])),
        (lambda n: [1, n], lambda n: pd.Series([1, n])),
        (lambda n: list(range(n - 3)), lambda n: np.arange(n - 3)),
        (lambda n: [("a", n), ("b", 1)], lambda n: {"a": n, "b": 1}.items()),
        (lambda n: {"a": n, "b": 1}, lambda n: pd.Series({"b": 1, "a": n})),
        (lambda n: {1, n}, lambda n: [n, 1]),
        (lambda n: np.array([n / 2]), lambda n: n / 2),
        (lambda n: (np.arange(n) > 1).astype(int), lambda n: np.arange(n) > 1),
    ],
)
def test_a_result_in_another_container_of_the_same_shape_is_right(solution, student):
    assert (found := mark_of(student, solution)).verdict == "correct", found.feedback


def test_a_set_and_a_list_stand_for_each_other_as_far_as_the_author_allows():
    assert mark_of(lambda n: {n, 1}, lambda n: [n, 1], any_order=True).score == 1
    assert "where a set is needed" in mark_of(lambda n: [n, 1], lambda n: {n, 1}, "`x` returns a set.").feedback


nested = st.recursive(st.integers(2, 9), lambda inner: st.lists(inner, min_size=1, max_size=3), max_leaves=6)


@given(nested, st.randoms())
def test_wrapping_any_part_of_a_result_makes_it_wrong_and_tuples_for_lists_do_not(result, chance):
    def as_tuples(part):
        return tuple(map(as_tuples, part)) if isinstance(part, list) else part

    def wrapped(part):
        if not isinstance(part, list) or chance.random() < 0.3:
            return [part]
        at = chance.randrange(len(part))
        return [*part[:at], wrapped(part[at]), *part[at + 1 :]]

    other = wrapped(result)
    assert [mark_of(lambda n, each=each: each, lambda n: result).score for each in (as_tuples(result), other)] == [1, 0]


@pytest.mark.parametrize(
    ("solution", "student", "words"),
    [
        (lambda n: n % 2, lambda n: n % 2 == 1, "is `True`, where a number is needed"),
        (lambda n: n % 2 == 1, lambda n: n % 2, "is `1`, where True or False is needed"),
        (lambda n: [n % 2, 0], lambda n: [n % 2 == 1, False], "at position 0"),
        (lambda n: (n, n > 3), lambda n: (n, int(n > 3)), "at position 1"),
    ],
)
def test_true_for_a_number_and_the_reverse_earn_half(solution, student, words):
    found = mark_of(student, solution)
    assert (found.mistake, found.score) == ("truth-value", 0.5) and words in found.feedback


def test_a_value_may_be_wrapped_but_true_is_no_number():
    assert [verdict(*each) for each in [(True, 1), (np.False_, 0.0), (1, True), ([True], 1)]] == ["truth-value"] * 4
    assert [verdict(*each) for each in [([3], 3), ([True, False], [1, 0]), (np.True_, True)]] == ["correct"] * 3


MODEL = LinearRegression().fit([[1], [2]], [2, 5])


@pytest.mark.parametrize(
    ("solution", "options", "idle"),
    [
        (None, {"kind": "written", "forbid": ["math"]}, "forbid"),
        (3, {"public": 0}, "public"),
        (3, {"rubric": "Any"}, "rubric"),
        (3, {"at_least": 0, "also": [4]}, "also"),
        (3, {"measure": abs, "tolerance": 0}, "tolerance"),
        ("a", {"options": ["a", "b"], "any_order": True}, "any_order"),
        ("a", {"options": ["a", "b"], "at_most": 1}, "at_most"),
        (abs, {"cases": CASES, "options": [3, 4]}, "options"),
        (abs, {"cases": CASES, "attributes": ["real"]}, "attributes"),
        (abs, {"cases": CASES, "public": -1}, "public"),
        (MODEL, {"predicts": np.ones((2, 1)), "attributes": ["coef_"]}, "attributes"),
        (MODEL, {"attributes": ["coef_", "intercept"]}, "attributes"),
        (None, {"kind": "written", "mistakes": [Mistake("a", 1, "")]}, "mistakes"),
        (None, {"kind": "manual", "tolerance": 1}, "tolerance"),
    ],
)
def test_an_argument_that_would_do_nothing_is_named(solution, options, idle):
    (misuse,) = asked(solution, **options).misuses
    assert misuse.startswith(f"{idle}= ")


def test_every_argument_of_ask_is_taken_by_some_kind():
    assert set(inspect.signature(ask).parameters) == set().union(*(each.TAKES for each in KINDS.values()))


def test_in_the_authors_own_jupyter_it_is_refused_at_once():
    with pytest.raises(GraderError, match="public= does nothing"):
        exec("ask('total', public=2)", {"ask": ask, "total": 3})


def test_a_solution_with_such_an_argument_is_still_graded(tmp_path, runner, grade):
    source = "# %%\n### BEGIN SOLUTION\ntotal = 3\n### END SOLUTION\nask('total'{})"
    built_course(tmp_path, runner, sums=source.format(""))
    write_course(tmp_path, sums=source.format(", public=2"))
    assert grade(NotebookCode("sums", tmp_path).answer(total="total = 3")).score == 1
