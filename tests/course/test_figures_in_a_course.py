"""Figures that are ranked, random or partly unread, from the build to a student's check and to grading."""

import pytest

from grader.cli.self_check import check_notebook
from grader.notebooks.reading import read_notebook
from grader.student import cards, practice_key
from tests.support.notebooks import NotebookCode, built_course, marks_of

SOLUTION = """
# %%
exercise(mode="practice")
# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

t = pd.DataFrame({"city": list("sqrpqrpq"), "km": [5.0, 1, 9, 7, 2, 4, 3, 6]})
x = np.linspace(0, 3, 20)
# %%
### BEGIN SOLUTION
ranked = t.city.value_counts().plot.bar(ax=plt.subplots()[1], xlabel="")
### END SOLUTION
ask("ranked")
# %%
### BEGIN SOLUTION
levels = plt.subplots()[1].contour(np.outer(x, np.sin(x)))
### END SOLUTION
ask("levels")
# %%
### BEGIN SOLUTION
fitted = sns.regplot(x=x, y=np.sin(9 * x), ax=plt.subplots()[1])
### END SOLUTION
ask("fitted")
# %%
def curve(rate):
    ### BEGIN SOLUTION
    return plt.subplots()[1].plot(x, np.sin(rate * x))
    ### END SOLUTION
# %%
ask("curve", cases=[(1,), (2,)])
"""


@pytest.mark.slow
def test_a_course_builds_and_its_check_agrees_with_grading(tmp_path, runner, grade):
    warnings = built_course(tmp_path, runner, plots=SOLUTION)
    assert sum("goes to a person" in each for each in warnings) == 2
    right = (
        NotebookCode("plots", tmp_path)
        .solved()
        .edit("value_counts().plot.bar(", "value_counts(ascending=True).plot.barh(")
    )
    assert {each.verdict for each in grade(right.edit('xlabel=""', 'ylabel=""')).questions} == {"correct"}

    work = NotebookCode("plots", tmp_path).solved().edit("value_counts()", "value_counts().sort_index()")
    work.edit("outer(x, np.sin", "outer(x, np.cos").edit("sns.regplot(", "sns.regplot(ci=None, ")
    work.edit("np.sin(rate * x))", "np.sin(rate * x), x, np.cos(rate * x))")
    wanted = {"ranked": "wrong", "levels": "to_review", "fitted": "to_review", "curve": "to_review"}
    key = practice_key.key_in(work.cells())
    checked = check_notebook(work.save(tmp_path / "plots.ipynb"), read_notebook(work.bytes()), key, runner)
    for result in (grade(work), checked):
        assert {name: each.verdict for name, each in marks_of(result).items()} == wanted
    card = cards.verdict(key.questions[1], marks_of(checked)["levels"]).text
    assert "can't compare contours. A person will mark it." in card
    assert cards.overview(key, checked.questions, (), {}).text.startswith("0 of 1 right so far")
