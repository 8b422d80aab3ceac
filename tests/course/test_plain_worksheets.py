"""Worksheets whose prompts ask for several things, and whose solutions check their own work on the way."""

import pytest

from grader.course.importing.plain.importer import import_plain
from tests.support.imported_notebooks import cell, text
from tests.support.plain_notebooks import OPENING, PlainExercise, save_pair, solved

LOAD = "beds = pd.read_csv('plants.csv'{})"
SIDES = "plants['side'] = plants.bed.map({{'north': '{}', 'south': '{}', 'east': 'b'}})\nplants.side.unique()"
MOST = (
    "most = plants.leaves.max()\nprint('Most leaves:', most)\n"
    "share = 100 * most / plants.leaves.sum()\nprint('Its percentage:', share)"
)
HALVES = "a, b = plants.height[plants.leaves > 9], plants.height[plants.leaves <= 9]\n"
TASKS = {
    "load": ("Read the file again, with the plot as its index.", LOAD.format(", index_col='plot'")),
    "cells": ("How many cells does that table have?", "beds.size"),
    "tall": ("Select the plants above 20, and call them `tall`.", "tall = beds[beds.height > 20]\nlen(tall)"),
    "side": ("Add a column `side`, and print its values.", SIDES.format("a", "b")),
    "most": ("What is the most leaves, and what percentage of all is that?", MOST),
    "halves": (
        "Give the mean and the spread of the height, for up to 9 leaves and for more.",
        HALVES + "print(a.mean(), a.std(), b.mean(), b.std())",
    ),
    "east": ("Are all the tall plants in the east?", "tall.bed.unique()"),
    "accuracy": ("Give the accuracy of always guessing north.", "(plants.bed == 'north').mean() * 100"),
    "share": ("What percentage are in the south?", "(plants.bed[1:] == 'south').mean()"),
    "top": ("Which 3 plots have most leaves?", "beds.leaves.nlargest(3)"),
    "compare": ("Compare the two.", "a.median()\nb.median() + 9"),
    "first": ("Plot the leaves.", "plants.leaves.plot()"),
    "again": ("Plot them again, by hand.", "import matplotlib.pyplot as plt\nplt.plot(plants.leaves)"),
}


@pytest.fixture(scope="module")
def exercise(tmp_path_factory, runner):
    return PlainExercise(tmp_path_factory.mktemp("worksheet"), runner, TASKS)


def verdicts(exercise, **answers):
    """Returns the verdicts by task. The loading of the data has a question, but no number."""
    marks = {mark.id: mark.verdict for mark in exercise.grade(solved(TASKS, **answers))}
    by_task = {name: [] for name in TASKS}
    for question in exercise.imported.questions:
        (name,) = (name for name, (prompt, _) in TASKS.items() if question.task.prompt.endswith(prompt))
        by_task[name].append(marks[question.name])
    return {name: " ".join(each) for name, each in by_task.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    "answers",
    [
        {
            "tall": ("tall = beds.query('height > 20')", "correct"),
            "side": (SIDES.format("a", "b"), "correct correct"),
            "most": (MOST, "correct correct"),
            "halves": ("plants.groupby(plants.leaves > 9).height.agg(['mean', 'std'])", " ".join(["correct"] * 4)),
            "east": ("(tall.bed == 'east').all()", "to_review"),
            "accuracy": ("(plants.bed == 'north').mean()", "correct"),
            "share": ("p = (plants.bed[1:] == 'south').mean()\nprint(f'{p:.3f}%')", "to_review"),
            "again": ("plants.leaves.plot()", "correct"),
        },
        {
            "load": (LOAD.format(""), "wrong"),
            "cells": (TASKS["cells"][1], "correct"),
            "side": (SIDES.format("a", "b").replace("'east': 'b'", "'east': 'a'"), "correct partial"),
            "most": ("print(100 * plants.leaves.max() / plants.leaves.sum())", "unanswered correct"),
        },
        {"top": ("beds.leaves.nlargest(2)", "partial")},
    ],
)
def test_all_that_a_prompt_asks_for_counts_and_nothing_else(exercise, answers):
    found = verdicts(exercise, **{name: code for name, (code, _) in answers.items()})
    assert {name: found[name] for name in answers} == {name: each for name, (_, each) in answers.items()}


@pytest.mark.slow
def test_loading_is_worth_nothing_and_no_question_is_left_to_a_person(exercise):
    loading, *others = exercise.imported.questions
    assert (loading.points, round(sum(each.points for each in others))) == (0, len(TASKS) - 1)
    assert not [each.doubt for each in others if each.is_manual]


@pytest.mark.slow
def test_a_model_answer_may_repeat_its_prompt_and_be_illustrated_by_code(tmp_path):
    formula = "\\begin{equation*}\nheight = a + b \\cdot leaves + error\n\\end{equation*}"
    prompt, gaps = text(f"Is this model any good?\n{formula}"), "low = ___\nhigh = ___"
    filled = cell("low = plants.leaves.min()\nhigh = plants.leaves[7]")
    answer = [text(f"It leaves out the bed.\n{formula}"), cell("plants.height.corr(plants.leaves)")]
    handout = [*OPENING, text("Find the ends."), cell(gaps), prompt, text("*Your answer here*")]
    solution = [*OPENING, text("Find the ends."), filled, prompt, *answer]
    imported = import_plain(*save_pair(tmp_path, solution, handout), tmp_path / "course")
    assert not imported.built.problems
    assert [each.options.get("stored_in", each.what) for each in imported.questions] == ['"low"', '"high"', "text"]
