"""What an author's solution does without saying so neither costs a mark nor gives an answer away."""

import pytest

from tests.support.imported_notebooks import Imported, answer, graded, handed_in, text
from tests.support.notebooks import NotebookCode, built_course, everything_in, marks_of

pytestmark = pytest.mark.slow

SOLUTION = """
# %%
from grader.author import test
import pandas as pd
t = pd.DataFrame({"city": list("ppq"), "km": [5.123, 1.4567, 9.0049]})
# %% [markdown]
# Set `mean` to the mean distance, and `by_city` to each city's.
# %%
### BEGIN SOLUTION
mean = round(t.km.mean(), 1)
by_city = t.groupby("city").km.mean().round(2)
### END SOLUTION
ask("mean")
ask("by_city")
# %% [markdown]
# Set `longest` to the longest distance, to two decimals.
# %%
### BEGIN SOLUTION
longest = round(t.km.max() - 1, 2)
### END SOLUTION
ask("longest")
# %% [markdown]
# Count the trips of each city, as `counts`.
# %%
### BEGIN SOLUTION
counts = pd.concat([t, t.tail(1), t.tail(1)]).city.value_counts()
### END SOLUTION
ask("counts")
# %% [markdown]
# Make `summary`, with the shortest and the longest trip of each city.
# %%
### BEGIN SOLUTION
summary = t.groupby("city").km.agg(least_km="min", most_km="max")
### END SOLUTION
ask("summary")
# %% [markdown]
# Set `monthly` to the distance in each month.
# %%
### BEGIN SOLUTION
monthly = t.groupby(pd.Series(pd.to_datetime(["2024-01-05", "2024-02-05", "2024-03-05"])).dt.month).km.sum()
### END SOLUTION
ask("monthly")
# %% [markdown]
# Draw a histogram of the distances, as `fig`.
# %%
import matplotlib.pyplot as plt
### BEGIN SOLUTION
fig, ax = plt.subplots()
ax.hist(t.km)
### END SOLUTION
ask("fig")
# %%
### BEGIN SOLUTION
far = t[t.km > 2]
### END SOLUTION
ask("far")
# %%
### BEGIN SOLUTION
total = 86421
def double(n):
    return 2 * n
### END SOLUTION
@test
def total_is_right():
    assert total == 86421
@test(hidden=False)
def total_is_large():
    assert total > 13579
@test
def doubles():
    assert double(4321) == 8642
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory, runner):
    built_course(root := tmp_path_factory.mktemp("unasked"), runner, hw=SOLUTION)
    return root


def test_a_solutions_rounding_counts_only_where_the_prompt_asks_for_it(root, grade):
    work = (
        NotebookCode("hw", root)
        .solved()
        .edit("mean(), 1)", "mean(), 9)")
        .edit(".round(2)", "")
        .edit("- 1, 2)", "- 1, 9)")
    )
    marks = marks_of(grade(work))
    assert [marks[name].verdict for name in ("mean", "by_city", "longest")] == ["correct", "correct", "wrong"]
    assert marks_of(grade(work.edit("t.km.mean(),", "t.km.median(),")))["mean"].verdict == "wrong"


def test_a_test_that_names_an_answer_stays_out_of_the_stub(root, grade):
    stub = b"".join(everything_in(root / "exercises"))
    assert [each in stub for each in (b"86421", b"13579", b"4321")] == [False, True, True]
    assert grade(NotebookCode("hw", root).solved()).score == 11


@pytest.mark.parametrize(("limit", "verdict"), [("2", "to_review"), ("6", "wrong")])
def test_a_helper_column_does_not_zero_a_later_selection(root, grade, limit, verdict):
    work = (
        NotebookCode("hw", root)
        .solved()
        .edit("mean = ", "t['metres'] = 1000 * t.km\nmean = ")
        .edit("> 2", f"> {limit}")
    )
    assert marks_of(grade(work))["far"].verdict == verdict


@pytest.mark.parametrize(("method", "verdict"), [("size()", "to_review"), ("km.nunique()", "wrong")])
def test_an_order_that_the_prompt_does_not_ask_for_is_no_zero(root, grade, method, verdict):
    work = NotebookCode("hw", root).solved().edit("city.value_counts()", f"groupby('city').{method}")
    assert marks_of(grade(work))["counts"].verdict == verdict


def test_a_folder_that_held_only_the_solutions_output_is_still_there(tmp_path, runner):
    cells = [
        text("Write the total to `out/total.txt`."),
        answer("write", "with open('out/total.txt', 'w') as file:\n    file.write('32')"),
        graded("written", "assert open('out/total.txt').read() == '32'"),
    ]
    imported = Imported(tmp_path, runner, cells, {"out/total.txt": "32"})
    assert imported.scores(handed_in(cells)) == {"written": 1}
    assert imported.scores(handed_in(cells, blank=True)) == {"written": 0}


@pytest.mark.parametrize(("method", "verdict"), [("max", "to_review"), ("mean", "wrong")])
def test_labels_that_the_prompt_does_not_give_are_no_zero(root, grade, method, verdict):
    work = NotebookCode("hw", root).solved().edit('least_km="min", most_km="max"', f'["min", "{method}"]')
    marks = marks_of(grade(work.edit("dt.month).km.sum()", f"dt.month_name()).km.sum() * {1 + (method == 'mean')}")))
    assert [marks[name].verdict for name in ("summary", "monthly")] == [verdict] * 2


@pytest.mark.parametrize(("values", "verdict"), [("t.km", "to_review"), ("t.km + 5", "wrong")])
def test_bins_that_the_prompt_does_not_give_are_no_zero(root, grade, values, verdict):
    work = NotebookCode("hw", root).solved().edit("hist(t.km)", f"hist({values}, bins=15)")
    assert marks_of(grade(work))["fig"].verdict == verdict
