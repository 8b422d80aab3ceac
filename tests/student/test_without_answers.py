"""A stub without answers tells nothing about them. Its cards refuse only what no right answer could be."""

import random

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from grader.common.run_protocol import Run
from grader.course.build.builder import build
from grader.course.folder import Course
from grader.marking.evidence import Evidence
from grader.marking.keys import Key
from grader.marking.marks import mark
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.registry import answer_in, call_answer
from grader.student import cards, practice_key
from grader.values.conversion import restore
from tests.support.answers import asked
from tests.support.notebooks import write_course

TABLE = pd.DataFrame({"city": list("pqr"), "total": [5.0, 1, 9]})
ROWS = [[1.0], [2.0]]
FITTED = LinearRegression().fit(ROWS, [2, 5])


def key_for(prompt, solution, **options):
    question = asked(solution, **options).as_prompted(prompt)
    return practice_key.decode(
        practice_key.encode(practice_key.practice_key(Key("quiz", "Quiz", (question,), exam=True)))
    )


def card(key, given):
    (question,) = key.questions
    answer = answer_in({"x": given}, question.answer_spec())
    answer = (
        call_answer(question.answer_spec(), given, restore(question.public_cases()))
        if isinstance(question, FunctionQuestion)
        else answer
    )
    return cards.verdict(question, mark(key, (), Evidence({0: Run({"x": answer})}))[0]).text


def drawn(*heights):
    figure = Figure()
    axes = figure.subplots()
    if heights:
        axes.bar(range(len(heights)), heights)
    return figure


def number(chance):
    return chance.choice([chance.randrange(-9, 99), chance.uniform(-3, 3), 0])


def numbers(chance):
    return [number(chance) for _ in range(chance.choice([0, 1, 2, 2, 3, 12]))]


def table(chance):
    return TABLE.sample(chance.randrange(4), random_state=chance.randrange(99))


def either(*kinds):
    return lambda chance: (lambda each: each(chance) if callable(each) else each)(chance.choice(kinds))


# Each prompt, and what makes a solution that fits it.
PROMPTS = {
    "Set `x` to the first such row, or `None`.": either(None, number, TABLE.iloc[0]),
    "Set `x` to the limit, or the text diverges.": either("diverges", number),
    "Set `x` to the limit, as a number.\nShould there be no limit, use the word diverges.": either("diverges", number),
    "Where nothing is found, answer None.\nSet `x` to the number of the row.": either(None, number),
    "Set `x` to a list of the outliers, which may be empty.": numbers,
    "Set `x` to a list of the roots. (2 points)": numbers,
    "Question 2\nSet `x` to a list of 2 digit numbers that are divisible by 3.": numbers,
    "Set `x` to a list of two counts, unless there are fewer.": numbers,
    "Set `x` to the values above 2, in any container.": either(numbers, {1, 5}, np.arange(3), pd.Series([4])),
    "Set `x` to a dict from each city to its total.": either({}, {"p": 1}, {"p": 1.5, "q": 2}),
    "Set `x` to a table with the columns `city` and `total`.": table,
    "Set `x` to a table with the columns `city` and `total`, or to None if it has no rows.": either(None, table),
    "Set `x` to the share as a fraction, or to -1 where it isn't defined.": either(-1, 0.25),
    "Set `x` to the string that is stored.": either("", "word", "2024-03-01"),
    "Set `x` to the list price, and `y` to a dict.": either(number, "free"),
    "": either(None, number, numbers, table, "word", True),
}
ANSWERS = [None, 2, -0.5, True, "diverges", [], [1], [1, 2], [1, 2, 3], {1}, {}, {"p": 1}, TABLE, TABLE[["city"]]]


@pytest.mark.parametrize("is_function", [False, True], ids=["value", "function"])
@pytest.mark.parametrize("prompt", PROMPTS)
def test_the_key_and_the_cards_are_the_same_for_any_solutions_that_fit_the_prompt(prompt, is_function):
    chance = random.Random(prompt)
    solutions, answers, options = [PROMPTS[prompt](chance) for _ in range(12)], ANSWERS, {}
    if is_function:
        prompt, options = prompt.replace("Set `x` to", "Write `x(n)`, which returns"), {"cases": [(1,), (2,)]}
        solutions, answers = ([lambda n, each=each: each for each in some] for some in (solutions, answers))
    first, *others = (key_for(prompt, each, **options) for each in solutions)
    assert all(each == first for each in others)
    assert [card(first, each) for each in answers] == [card(others[-1], each) for each in answers]
    assert all(": answered" in card(first, each) for each in solutions)


def test_a_choice_does_not_tell_how_many_options_are_right():
    keys = [key_for("Set `x` to all that apply.", each, options=list("AB")) for each in ("A", ["B"], ["A", "B"])]
    assert keys[0] == keys[1] == keys[2] and ": answered" in card(keys[0], ["A", "B"])


COLUMNS = "Set `x` to a DataFrame with the columns `city` and `total`."
RETURNS = {"cases": [(1,), (2,)]}


@pytest.mark.parametrize(
    ("prompt", "solution", "options", "given", "words"),
    [
        ("Set `x` to a dict of the totals.", {"p": 1}, {}, [1], "where a dict is needed"),
        ("Store the totals in a dictionary called `x`.", {"p": 1}, {}, (1, 2), "where a dict is needed"),
        ("Set `x` to the mean, as a number.", 1.5, {}, "many", "where a number is needed"),
        ("Set `x` to the number of rows with 2 or more trips.", 4, {}, TABLE, "where a number is needed"),
        ("Set `x` to a list of three numbers.", [1, 2, 3], {}, [1, 2], "2 entries, where 3 are needed"),
        (COLUMNS, TABLE, {}, TABLE.rename(columns={"total": "sum"}), "lacks the column `total`"),
        (COLUMNS, TABLE, {}, TABLE[1:].rename(columns={"city": "City"}), "lacks the column `city`"),
        (COLUMNS, TABLE, {}, TABLE.set_index("city").add_prefix("a"), "lacks the column `total`"),
        ("", [1, 2], {}, [..., ...], "holds the placeholder"),
        ("", {"a": 1}, {}, {"a": ...}, "holds the placeholder"),
        ("", 1.5, {}, TABLE.total.mean, "not the result of calling it"),
        ("", [1], {}, iter([1]), "list_iterator"),
        ("", drawn(1, 2), {}, drawn(), "nothing drawn"),
        ("", drawn(1, 2), {}, None, "where a figure is needed"),
        ("", FITTED, {"predicts": ROWS}, None, "not a model"),
        ("", FITTED, {"predicts": ROWS}, LinearRegression(), "hasn't been fitted"),
        ("", FITTED, {"predicts": ROWS}, LinearRegression, "hasn't been fitted"),
        ("", FITTED, {"predicts": ROWS}, make_pipeline(LinearRegression()), "hasn't been fitted"),
        ("", FITTED, {"attributes": ["coef_"]}, None, "has no `coef_`"),
        ("", FITTED, {"attributes": ["coef_", "fit_intercept"]}, LinearRegression(), "fit it"),
        ("Write `x(n)`, which returns a number.", abs, RETURNS, lambda n: (n,), "where a number is needed"),
        ("Write `x(n)`. It returns a dict.", lambda n: {n: 1}, RETURNS, lambda n: [n], "where a dict is needed"),
        ("Write `x(n)`, which returns its size.", abs, RETURNS, lambda n: None, "End it with `return`"),
        ("", abs, RETURNS, lambda n: (each for each in [n]), "generator"),
    ],
)
def test_a_card_refuses_what_the_prompt_or_any_solution_rules_out(prompt, solution, options, given, words):
    key = key_for(prompt, solution, **options)
    assert "not right yet" in card(key, given) and words in card(key, given)
    assert ": answered" in card(key, solution)


@pytest.mark.parametrize("given", [TABLE.set_index("city"), TABLE.set_index("city").total, TABLE[["total", "city"]]])
def test_a_card_lets_pass_every_form_that_grading_does(given):
    assert ": answered" in card(key_for(COLUMNS, TABLE), given)


def test_a_card_says_that_the_form_is_right_only_where_it_knows():
    assert "has the right form" in card(key_for("Set `x` to the mean, as a number.", 1.5), 7)
    for prompt in ("", "Set `x` to a table.", COLUMNS):
        assert "has the right form" not in card(key_for(prompt, TABLE), TABLE.assign(more=1))


WHOLE = '''
# %%
exercise(givens=["a", "b"])
# %%
a, b = [3, 1, 2], [5, 5]
# %% [markdown]
# Set `found` to the first such value, or `None`. Set `kept` to a list of those that you keep. (2 points)
# %%
### BEGIN SOLUTION
found, kept = {}
### END SOLUTION
ask("found")
ask("kept")
# %%
def total(values):
    """Returns a number."""
    ### BEGIN SOLUTION
    return sum(values)
    ### END SOLUTION
ask("total", cases=[(kept,), ([7, 70],)])
'''


def test_a_whole_stub_is_the_same_for_two_solutions(tmp_path, runner):
    stubs = []
    for folder, solution in enumerate(["None, []", "a[0], sorted(a + b, key=abs)[:2]"]):
        course = Course.open(write_course(tmp_path / str(folder), quiz=WHOLE.format(solution)))
        (built,) = build(course, ["quiz"], runner, 1)
        stubs.append(built.stub)
    assert stubs[0] and stubs[0] == stubs[1]
