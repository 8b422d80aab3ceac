"""An answer is held to what its prompt demands, and not to what only happens to be so in the solution."""

import pandas as pd
import pytest
from msgspec.structs import replace

from grader.questions.prompts import forbids_changing_arguments, precision_in, sentences_about
from tests.support.answers import asked, marked, verdict
from tests.support.notebooks import NotebookCode, built_course, marks_of

TWO = "Compute the mean, rounded to two decimals, as `x`."
NEAR = "Find the root to within 1e-8. Store it in `x`."
SOLUTION = """
# %% [markdown]
# Set `mean` to the mean of 147 and 147.912, rounded to two decimals.
# %%
### BEGIN SOLUTION
mean = round((147 + 147.912) / 2, 2)
### END SOLUTION
ask("mean")
# %% [markdown]
# Write `front(xs)`, which returns all but the last. Don't change `xs`.
# %%
### BEGIN SOLUTION
def front(xs):
    return xs[:-1]
### END SOLUTION
ask("front", cases=[([1, 2],), ([3, 4, 5],)])
# %% [markdown]
# Write `last(xs)`, which returns the last. Don't change `xs`.
# %%
### BEGIN SOLUTION
def last(xs):
    return xs.pop()
### END SOLUTION
ask("last", cases=[([1, 2],), ([3, 4, 5],)])
"""


@pytest.mark.parametrize(
    ("prompt", "solution", "scores"),
    [
        (TWO, 147.46, {147.46: 1, 147: 0.5, 147.5: 0.5, 147.45: 0}),
        (TWO, 0.4567, {0.46: 1, 0.4567: 1, 0.5: 0, 0.455: 0}),
        (NEAR, 0.7390851332151607, {0.73908513: 1, 0.739085141: 1, 0.739: 0.5, 0.7390851: 0.5, 0.7391234: 0}),
        ("Set `x` to the root, to within $10^{-2}$.", 0.739085, {0.734375: 1, 0.7: 0}),
        ("Set `x` to the error, once it is within 1e-8.", 3.21e-9, {3.21e-9: 1, 0: 0}),
        ("Set `x` to the mean of the trips within 5 km.", 147.456, {147: 1, 145: 0}),
        ("Set `y` to the sum, to two decimals. Set `x` to the mean.", 147.456, {147: 1}),
        ("Set `y` to the sum, to two decimals, and `x` to the mean.", 0.4567, {0.46: 0.5}),
        ("Set `y` to the sum. Set `x` to the mean, to 2 decimal places.", 147.456, {147: 0.5}),
        ("Set `x` to the mean. Print it to one decimal.", 0.4567, {0.5: 0}),
    ],
)
def test_the_precision_that_a_prompt_states_for_this_answer_counts(prompt, solution, scores):
    question = replace(asked(solution), precision=precision_in(sentences_about("x", dict.fromkeys("xy", prompt))))
    assert {each: marked(each, question).score for each in scores} == scores


def test_a_precision_belongs_to_the_answer_that_its_paragraph_asks_for():
    later = "Set `x` to half of `y`, to one decimal."
    prompts = {"y": f"Set `y` to the sum.\n{later}", "x": later}
    assert [precision_in(sentences_about(each, prompts)) for each in "xy"] == [("rounding", 0.05), None]


def test_only_words_on_the_arguments_forbid_changing_them():
    for each in ("Do not modify the input.", "Leave `xs` unchanged.", "`xs` must not be changed."):
        assert forbids_changing_arguments([each]), each
    for each in (
        "Don't change this cell.",
        "Don't change the original order.",
        "If it is empty, leave `xs` unchanged.",
    ):
        assert not forbids_changing_arguments([each]), each


def test_a_course_holds_answers_to_its_prompts_unless_the_solution_breaks_them(tmp_path, runner, grade):
    built_course(tmp_path, runner, hw=SOLUTION)
    work = NotebookCode("hw", tmp_path).solved()
    assert grade(work).score == 3
    marks = marks_of(grade(work.edit("/ 2, 2)", "/ 2, 0)").edit("return xs[:-1]", "del xs[-1]; return xs")))
    assert [(marks[each].mistake, marks[each].score) for each in ("mean", "front")] == [
        ("rounded", 0.5),
        ("changes-argument", 0.5),
    ]
    assert "less precise than the prompt" in marks["mean"].feedback


def test_row_numbers_count_only_where_they_say_something():
    table = pd.DataFrame({"item": list("abc"), "qty": [5, 7, 5]}, index=[4, 28, 29])
    assert verdict(table.set_axis([4, 26, 27]), table) == "correct"
    assert verdict(table[::-1].set_axis([4, 26, 27]), table) == "correct"
    assert verdict(table[::-1].set_axis([4, 26, 27]), table, in_order=True) == "wrong"
    for strict in (table.qty, table[["qty"]], table.rename_axis("id"), table.assign(item="a", qty=5)):
        assert verdict(strict.set_axis([4, 26, 27]), strict) == "wrong"


def test_an_empty_set_is_in_no_reverse_order():
    cases = [([],), ([2, 1, 2],)]
    feedback = marked(set, asked(lambda xs: list(dict.fromkeys(xs)), cases=cases), cases).feedback
    assert "is a set" in feedback


def test_a_percentage_with_its_sign_is_the_right_number_as_text():
    assert [verdict("98.90%", each) for each in (98.9, 0.989, 97.0)] == ["text", "percent", "wrong"]
    assert verdict("0.5%", 0.5) == "wrong"
