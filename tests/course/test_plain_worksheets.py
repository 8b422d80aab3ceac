"""Worksheets whose prompts ask for several things, and whose solutions check their own work on the way."""

import pytest

from grader.course.folder import Course
from grader.course.importing.plain.importer import import_plain
from grader.course.importing.plain.pairing import pieces_of
from grader.gradebook.intake.which_exercise import ReleasedText, recognise
from grader.grading.submission_grader import SubmissionGrader
from grader.notebooks.reading import read_notebook
from tests.support.imported_notebooks import as_bytes, cell, text
from tests.support.plain_notebooks import OPENING, PlainExercise, notebook, save_pair, solved

LOAD = "beds = pd.read_csv('plants.csv'{})"
SIDES = "plants['side'] = plants.bed.map({{'north': '{}', 'south': '{}', 'east': 'b'}})\nplants.side.unique()"
MOST = (
    "most = plants.leaves.max()\nprint('Most leaves:', most)\n"
    "share = 100 * most / plants.leaves.sum()\nprint('Its percentage:', share)"
)
HALVES = "a, b = plants.height[plants.leaves > 9], plants.height[plants.leaves <= 9]\n"
REPORT = "def report(c):\n    print(c.name, {})\nreport(plants.height)\nreport(plants.leaves)"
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
    "compare": ("Compare the two.", "print(a.median())\nprint(b.median() + 9)"),
    "scores": (
        "Give the mean and the variance of the height and of the leaves.",
        "print(plants.height.mean(), plants.height.var(), plants.leaves.mean(), plants.leaves.var())",
    ),
    "by_bed": (
        "Describe the leaves and the plot numbers in each bed.",
        "plants.groupby('bed')[['leaves', 'plot']].describe()",
    ),
    "rename": (
        "Use `rename` to call the height `cm`.",
        "beds = beds.rename(columns={'height': 'cm'})\nlist(beds.columns)",
    ),
    "names": ("Which beds are there?", "plants.bed.unique()"),
    "best": (
        "Find the bed with the most leaves.",
        "n = plants.groupby('bed').leaves.sum()\nprint(n.idxmax(), 'has', n.max())",
    ),
    "shape": ("Print the shape.", "print(tall.shape)\nprint(tall.shape[0], 'rows,', tall.shape[1], 'columns')"),
    "inputs": ("Take the features.", "X = plants[['plot', 'leaves']]\nX.shape"),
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
            "names": ("sorted(plants.bed.unique())", "correct"),
            "best": ("plants.groupby('bed').leaves.sum().idxmax()", "correct"),
            "shape": ("tall.shape", "correct"),
            "inputs": ("features = plants.loc[:, ['leaves', 'plot']]", "correct"),
            "again": ("plants.leaves.plot()", "correct"),
        },
        {
            "load": (LOAD.format(""), "wrong"),
            "cells": (TASKS["cells"][1], "correct"),
            "side": (SIDES.format("a", "b").replace("'east': 'b'", "'east': 'a'"), "correct partial"),
            "most": ("print(100 * plants.leaves.max() / plants.leaves.sum())", "unanswered correct"),
        },
        {
            "top": ("beds.leaves.nlargest(2)", "partial"),
            "scores": (REPORT.format("c.mean(), c.var()"), "correct correct correct correct"),
            "by_bed": (
                "for _, rows in plants.groupby('bed'):\n    print(rows[['leaves', 'plot']].describe())",
                "to_review",
            ),
            "rename": ("beds.rename(columns={'height': 'cm'}, inplace=True)", "correct"),
            "names": ("plants.bed.value_counts()", "to_review"),
            "shape": ("print(tall.shape[1])", "to_review"),
            "compare": ("a.median()", "correct to_review"),
        },
        {"scores": (REPORT.format("c.mean(), c.var(), c.std()"), "to_review to_review to_review to_review")},
        {"scores": ("plants[['height', 'leaves']].agg(['mean', 'var'])", "correct correct correct correct")},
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


@pytest.mark.slow
def test_gaps_in_given_code_and_a_function_that_only_a_given_cell_calls(tmp_path, runner):
    gaps = "import numpy as np\ntable = plants[['plot', 'leaves']].to_numpy()\ndown = {}\nprint(down)\nacross = {}\n"
    gaps += "print(across)\nboth = {}\nflat = table[:, :1]\nflat = {}"
    right = ("table.mean(0)", "table.mean(1)", "np.sort(np.r_[down, across])", "flat.ravel()")
    scaled = "def scaled(values):\n    {}"
    marked = "### SOLUTION\n    return values / values.max()\n    ### END SOLUTION"

    def sheet(filling, body, badge="a"):
        return [
            text(f'<a href="{badge}"><img src="badge.svg"></a>'),
            *OPENING,
            text("Fill in the gaps."),
            cell(gaps.format(*filling)),
            text("Write `scaled`."),
            cell(scaled.format(body)),
            text("Let us try it."),
            cell("shares = scaled(plants.leaves)"),
        ]

    pair = save_pair(tmp_path, sheet(right, marked, "b"), sheet(["___"] * 4, "raise NotImplementedError"))
    built = import_plain(*pair, tmp_path / "course").built
    assert not built.problems
    wrong = sheet((right[1], right[0], right[2], "flat"), "return values / values.sum()")
    marks = SubmissionGrader(runner, built.bundle).grade(read_notebook(as_bytes(wrong)).cells).result.questions
    assert [mark.score == mark.max_score for mark in marks] == [False, False, True, False, False]
    assert (marks[-1].id, marks[-1].verdict) == ("shares", "partial")


@pytest.mark.slow
def test_a_handout_with_only_functions_is_recognised_by_its_text(tmp_path):
    tasks = {"half": ("Write `half`.", "def half(x):\n    return x / 2\nhalf(4), half(7)")}
    tasks |= {name: (f"Why is {name} so?", [text("Since the soil is richer there.")]) for name in ("north", "south")}
    import_plain(*save_pair(tmp_path, solved(tasks), notebook(tasks)), tmp_path / "course")
    solution = Course.open(tmp_path / "course").read("lab")
    handed_in = read_notebook(as_bytes(notebook(tasks)))
    assert (
        recognise(handed_in, "work.ipynb", {"lab": solution.questions}, None, {"lab": ReleasedText.of(solution)})
        == "lab"
    )


@pytest.mark.slow
def test_a_given_cell_between_two_answers_that_a_person_marks_stays_between_them(tmp_path):
    first, given, last = "drawn = plants.sample(3)", cell("total = drawn.leaves.sum()"), "drawn.height.max() * total"
    handout, solution = (
        [*OPENING, text("Draw three plants."), cell(one), given, cell(other)]
        for one, other in (("", ""), (first, last))
    )
    imported = import_plain(*save_pair(tmp_path, solution, handout), tmp_path / "course")
    assert not imported.built.problems and [each.is_manual for each in imported.questions] == [True]


def test_a_solution_may_have_only_the_headings_of_its_handout():
    lesson = [text(f"Here is a long lesson on {each}, with much to read.") for each in ("beds", "plots", "leaves")]
    prompts = [
        text(f"#### Exercise 0{at}: Make the number that comes {at} after zero, by any means") for at in (1, 2, 3)
    ]
    handout = [*lesson, *(each for prompt in prompts for each in (prompt, cell("")))]
    solution = [each for at in (1, 2, 3) for each in (text(f"## Exercise {at}"), cell(f"0 + {at}"))]
    answered = {piece.solved: piece.task.prompt for piece in pieces_of(handout, solution) if piece.solved}
    assert all(f"comes {at} after" in answered[f"0 + {at}"] for at in (1, 2, 3))


@pytest.mark.slow
def test_a_name_as_the_prompt_spells_it_and_a_look_by_position_are_right(tmp_path, runner):
    renamed = "pair = plants[['height', 'leaves']].copy()\npair.columns = ['Height', '{}']"
    tasks = {
        "pair": ("Store the Foilage as `pair`, with the columns `Height` and `Foliage`.", renamed.format("Foilage")),
        "look": (
            "Sort the plants by height, and show the first rows.",
            "low = plants.sort_values('height')\nlow.head()",
        ),
    }
    answers = {"pair": renamed.format("Foliage"), "look": "mine = plants.sort_values('height')\nmine.iloc[:3]"}
    marks = PlainExercise(tmp_path, runner, tasks).grade(solved(tasks, **answers))
    assert {mark.verdict for mark in marks} == {"correct"}
