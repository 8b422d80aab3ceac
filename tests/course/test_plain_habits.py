"""The habits of instructors and students in plain notebooks, such as reading a count off `info()`."""

import pytest

from grader.course.importing.plain.importer import import_plain
from grader.course.importing.plain.pairing import pieces_of
from tests.support.imported_notebooks import cell, text
from tests.support.plain_notebooks import OPENING, PlainExercise, save_pair, solved

INTERVAL = "from scipy import stats\nstats.t.interval(0.95, 7, plants.leaves.mean(), plants.leaves.sem())"
ENDS = "m, e = plants.leaves.mean(), {} * plants.leaves.sem()\nprint(f'from {{m - e:.2f}} to {{m + e:.2f}}')"
TEST = "from scipy import stats\n{} = stats.ttest_1samp(plants.leaves, 9)\nprint('p-value:', p)"
FIT = (
    "from sklearn.linear_model import LinearRegression\nline = LinearRegression()\nline.fit({0}[['plot']], {0}.leaves)"
)
TASKS = {
    "size": ("How many rows and columns are there?", "plants.info()"),
    "leafy": ("How many plants have over 9 leaves?", "plants[plants.leaves > 9].count()"),
    "counts": ("Count the plants in each bed.", "plants.bed.value_counts().sort_index()"),
    "share": ("What percentage of the plants are in the north bed?", "100 * (plants.bed == 'north').mean()"),
    "interval": ("Give a 95% interval for the mean number of leaves.", INTERVAL),
    "test": ("Is the mean number of leaves 9? Give the p-value.", TEST.format("t, p")),
    "summary": ("Describe the data.", "plants.describe()"),
    "errors": (
        "Taking 10 as a guess at the leaves, give the mean squared error and its root.",
        "print('MSE', ((plants.leaves - 10) ** 2).mean())\nprint('RMSE', ((plants.leaves - 10) ** 2).mean() ** 0.5)",
    ),
    "fit": ("Fit a line to the leaves against the plot's number.", FIT.format("plants")),
    "predict": ("Predict the leaves of every plant.", "predicted = line.predict(plants[['plot']])"),
}


@pytest.fixture(scope="module")
def exercise(tmp_path_factory, runner):
    return PlainExercise(tmp_path_factory.mktemp("habits"), runner, TASKS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "answers",
    [
        {
            "size": ("plants.shape", "correct"),
            "leafy": ("print((plants.leaves > 9).sum(), 'plants')", "correct"),
            "counts": ("plants.bed.value_counts()", "correct"),
            "share": ("p = (plants.bed == 'north').mean()\nprint(f'{p:.1%} of them')", "correct"),
            "interval": (ENDS.format(2.364624), "correct"),
            "summary": ("plants.describe().T", "correct"),
            "errors": (TASKS["errors"][1], "correct correct"),
            "predict": ("guess = line.predict(plants[['plot']])\nguess[:3]", "correct"),
        },
        {
            "leafy": ("(plants.leaves >= 9).sum()", "partial"),
            "share": ("p = (plants.bed == 'north').mean()\nprint(f'{p:.3f}% of them')", "partial"),
            "interval": (ENDS.format(1.2), "partial"),
            "test": (TEST.format("p, t"), "to_review"),
            "fit": (FIT.format("plants[:5]"), "partial"),
            "predict": ("guess = line.predict(plants[['plot']])\nguess[:3]", "carried"),
        },
        {
            "share": (
                "for bed, rows in plants[1:].groupby('bed'):\n    print(bed, 100 * (len(rows) + (bed == 'north')) / 8)",
                "to_review",
            ),
            "fit": (FIT.format("plants[:5]"), "partial"),
            "predict": ("for each in line.predict(plants[['plot']]):\n    print(each)", "to_review"),
        },
    ],
)
def test_answers_in_the_usual_forms(exercise, answers):
    verdicts = exercise.verdicts(solved(TASKS, **{name: code for name, (code, _) in answers.items()}))
    assert {name: verdicts[name] for name in answers} == {name: each for name, (_, each) in answers.items()}


@pytest.mark.slow
def test_what_a_handout_gives_is_no_answer_and_what_it_leaves_open_is(tmp_path):
    folded = text("<details><summary>Answer</summary>\n\nThe south bed has by far the most leaves.\n\n</details>")
    drawn, opening = "\nplants.leaves.plot.hist()", "total = {}\n# Print the mean\n{}"
    cells = [
        (text("Sum the heights."), cell("..." + drawn), cell("print(plants.height.sum())" + drawn)),
        (
            text("Add up the leaves."),
            cell(opening.format(None, None)),
            cell(opening.format("plants.leaves.sum()", "print(total / 7)")),
        ),
        (text("### The widest range"), cell(""), cell("print('Most', max(plants.leaves))\nprint('Least', 4.5)")),
        (text("How many are tall?"), cell(""), cell("print(sum(plants.height > 12), 'out of', len(plants))")),
    ]
    handout, solution = ([*OPENING, *(one for each in cells for one in (each[0], each[at])), folded] for at in (1, 2))
    imported = import_plain(*save_pair(tmp_path, solution, handout), tmp_path / "course")
    assert not imported.built.problems
    assert not [question.doubt for question in imported.questions if question.is_manual]
    assert [question.answer.code for question in imported.questions] == [
        *("plants.height.sum()", "total", "total / 7", "max(plants.leaves)", "4.5", "sum(plants.height > 12)")
    ]


def test_blank_cells_with_comments_are_one_question_if_the_solution_has_fewer_cells():
    above = [text(each) for each in ("# Beds", "Load the data.", "Look at it.", "Tidy up.", "Compare two beds.")]
    blanks = [cell(f"# The mean height in the {each} bed") for each in ("north", "south", "other")]
    pieces = pieces_of([*above, *blanks], [*above, cell("north.mean()"), cell("south.mean()")])
    assert len({piece.task for piece in pieces if piece.task}) == 1
