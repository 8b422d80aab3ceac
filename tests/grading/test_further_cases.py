"""A wrong function that passes an author's weak cases goes to a person, and every right one keeps its marks."""

import numpy as np
import pandas as pd
import pytest

from grader.execution.kernel.varied_arguments import on_varied_arguments
from tests.support.notebooks import NotebookCode, marks_of, quick_course

SOLUTION = """
# %%
import numpy as np
import pandas as pd
# %%
def outliers(values):
    ### BEGIN SOLUTION
    low, high = np.percentile(values, [25, 75])
    return [each for each in values if not low - 1.5 * (high - low) <= each <= high + 1.5 * (high - low)]
    ### END SOLUTION
ask("outliers", cases=[([1, 2, 3, 4, 100],), ([5, 6, 7, 8],), ([-60, 10, 11, 12, 13, 90],)])
# %%
def postage(grams):
    ### BEGIN SOLUTION
    return 4.5 if grams >= 100 else 1.25
    ### END SOLUTION
ask("postage", cases=[(20,), (250,), (400,)])
# %%
def commonest(labels):
    ### BEGIN SOLUTION
    return max(labels, key=labels.count)
    ### END SOLUTION
ask("commonest", cases=[([2, 1, 1, 0],), ([0, 2, 2, 2, 1, 1],)])
# %%
def precision(actual, predicted):
    ### BEGIN SOLUTION
    hits = [one for one, other in zip(actual, predicted) if other]
    return sum(hits) / len(hits) if hits else 0.0
    ### END SOLUTION
ask("precision", cases=[([1, 0, 1, 0], [1, 1, 0, 0]), ([1, 1, 0, 0], [1, 1, 0, 0])])
# %%
def is_mirrored(text):
    ### BEGIN SOLUTION
    return text == text[::-1]
    ### END SOLUTION
ask("is_mirrored", cases=[("racecar",), ("garden",), ("noon",)])
# %%
def in_metres(unit):
    ### BEGIN SOLUTION
    return 0.3048 if unit == "foot" else 0.0254
    ### END SOLUTION
ask("in_metres", cases=[("foot",), ("inch",)])
# %% [markdown]
# Write `middle`, which gives the median.
# %%
def middle(values):
    ### BEGIN SOLUTION
    return float(np.median(values))
    ### END SOLUTION
ask("middle", cases=[([3, 1, 2],), ([4, 1, 3, 2],), ([10, 2, 8, 4, 6],)])
# %% [markdown]
# Write `gap`, the largest difference between two Series, which are paired by position.
# %%
def gap(first, second):
    ### BEGIN SOLUTION
    return abs(np.asarray(first) - np.asarray(second)).max()
    ### END SOLUTION
ask("gap", cases=[(pd.Series([1.5, 9, 4]), pd.Series([2, 7, 1])), (pd.Series([3, 8]), pd.Series([1, 0.5]))])
"""
FENCES = """def outliers(v):
    a, b = np.quantile(v, [0.25, 0.75])
    k = {} * (b - a)
    return [x for x in v if x < a - k or x > b + k]"""


@pytest.fixture(scope="module")
def solved(tmp_path_factory, runner):
    root = quick_course(tmp_path_factory.mktemp("weak"), runner, weak=SOLUTION)
    return lambda: NotebookCode("weak", root).solved()


@pytest.mark.slow
def test_a_wrong_function_that_passes_every_case_goes_to_a_person(solved, grade):
    answers = {
        "outliers": FENCES.format(3),
        "postage": "def postage(grams):\n    return 4.5 if grams > 100 else 1.25",
        "commonest": "def commonest(labels):\n    return labels[1]",
        "precision": "def precision(actual, predicted):\n    return np.dot(actual, predicted) / sum(actual)",
        "gap": "def gap(first, second):\n    return (first - second).abs().max()",
        "is_mirrored": "def is_mirrored(text):\n    return text[0] == text[-1]",
        "middle": "def middle(values):\n    return np.median(sorted(set(values)))",
    }
    for mark in (each for each in grade(solved().answer(**answers)).questions if each.id in answers):
        assert mark.verdict == "to_review" and "on other inputs" in mark.feedback, mark


@pytest.mark.slow
def test_other_ties_and_edge_cases_that_the_author_left_out_cost_nothing(solved, grade):
    answers = {
        "outliers": FENCES.format(1.5),
        "postage": "def postage(grams):\n    return [1.25, 4.5][grams > 99]",
        "commonest": "def commonest(labels):\n    return int(np.bincount(labels).argmax())",
        "precision": "def precision(actual, predicted):\n    return np.dot(actual, predicted) / sum(predicted)",
        "gap": "def gap(first, second):\n    return max(abs(a - b) for a, b in zip(first, second))",
        "is_mirrored": "def is_mirrored(text):\n    return list(text) == list(reversed(text))",
        "middle": "def middle(values):\n    return pd.Series(values).quantile()",
        "in_metres": "def in_metres(unit):\n    return 0.0254 if unit == 'inch' else 0.3048",
    }
    verdicts = {name: mark.verdict for name, mark in marks_of(grade(solved().answer(**answers))).items()}
    assert verdicts == dict.fromkeys(answers, "correct")


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series])
def test_a_varied_argument_keeps_what_a_function_may_rely_on(container):
    rising, gappy, shares = [2, 30, 41, 75, 300], [1.5, np.nan, 9.25, 4.0], [0.2, 0.5, 0.3]
    seen = set()
    for seed in range(20):
        vary = on_varied_arguments(lambda *arguments: arguments, seed, [])
        *varied, sought = vary(*map(container, (rising, gappy, shares)), 75)
        assert {type(each) for each in varied} == {type(container(rising))} and sought == 75
        first, second, third = map(np.array, varied)
        assert (
            first.dtype.kind == "i" and (np.diff(first) > 0).all() and 75 in first and 2 <= first[0] < first[4] <= 300
        )
        assert list(np.isnan(second)) == [False, True, False, False] and list(third) == shares
        seen.add(tuple(first))
    assert len(seen) > 10
