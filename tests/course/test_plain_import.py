"""`grader import` finds the questions in a solution and a handout that have no markers and no tests."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.common.base import GraderError
from grader.course.build.stub import notebook_cells
from grader.course.folder import Course
from grader.course.importing.plain.importer import import_plain
from grader.course.importing.plain.pairing import pieces_of
from tests.support.imported_notebooks import cell, save, text
from tests.support.notebooks import NotebookCode, by_student, everything_in, grader, shown_in_jupyter
from tests.support.plain_notebooks import OPENING, PLANTS, PlainExercise, notebook, save_pair, solved

SMALL = {"mean": ("What is the mean height? (2 points)", "plants.height.mean()")}
VARIED = {
    "imports": ("Import NumPy.", "import numpy as np"),
    "raises": ("Sort the plants by height.", "plants.order('height')"),
    "random": ("Draw one plant's height at random.", "np.random.normal(plants.height.mean())"),
    "function": (
        "Write `label(height)`, which gives 'tall' above 20, and otherwise 'short'.",
        "def label(height):\n    return 'tall' if height > 20 else 'short'\nfor h in (5, 20, 30):\n    print(label(h))",
    ),
    "capped": (
        "Make the array `capped`, in which no number of leaves is above 12.",
        "capped = np.minimum(plants.leaves.values, 12)\nprint(capped.max())",
    ),
    "table": (
        "Tabulate bed against having over ten leaves.",
        "print(pd.crosstab(plants.bed, plants.leaves > 10))\n# sanity check\nprint(len(plants))",
    ),
    "figure": ("Plot height against leaves.", "plants.plot.scatter('leaves', 'height')"),
    "prose": ("Why is one height missing?", [text("The plant in plot 4 was eaten before we measured it.")]),
}


@pytest.fixture(scope="module")
def varied(tmp_path_factory, runner):
    return PlainExercise(tmp_path_factory.mktemp("varied"), runner, VARIED)


@pytest.mark.slow
def test_each_kind_of_answer_is_found_and_what_cannot_be_compared_is_left_to_a_person(varied):
    questions = {each.name: each for each in varied.imported.questions}
    assert [name for name, each in questions.items() if not each.is_manual] == [
        "label",
        "question_5",
        "question_6",
        "question_7",
    ]
    assert "AttributeError" in questions["question_2"].doubt and "random" in questions["question_3"].doubt
    assert questions["question_8"].is_prose and "question_1" not in questions


@pytest.mark.slow
def test_other_right_ways_to_those_answers_lose_nothing(varied):
    cells = solved(
        VARIED,
        raises="plants.sort_values('height')",
        random="plants.height.sample(1)",
        function="label = lambda cm: ['short', 'tall'][cm > 20]",
        capped="capped = plants.leaves.clip(upper=12).to_numpy()",
        table="pd.crosstab(plants.leaves > 10, plants.bed)",
        figure="import matplotlib.pyplot as plt\nplt.scatter(plants.leaves, plants.height)\nplt.show()",
    )
    verdicts = [mark.verdict for mark in varied.grade(cells)]
    assert verdicts == ["to_review"] * 2 + ["correct"] * 4 + ["to_review"]


@pytest.mark.slow
def test_the_commands_go_from_a_pair_to_marks_and_to_a_release_without_answers(tmp_path):
    solution, handout = save_pair(tmp_path, solved(SMALL), notebook(SMALL))
    said = grader("import", solution.name, "--handout", handout.name, "--course", "course", cwd=tmp_path).said
    assert "question_1" in said and "2 pt" in said and "Marked automatically: 1" in said
    for student, code in {"right": "print(plants['height'].mean())", "wrong": "len(plants)"}.items():
        save(tmp_path / "class" / student / "my work.ipynb", notebook(SMALL, mean=code))
    grader("grade", "../class", cwd=tmp_path / "course")
    scores = {name: each["score"] for name, each in by_student(tmp_path / "course" / "grades").items()}
    assert scores == {"right": 2, "wrong": 0}
    grader("release", "../out", cwd=tmp_path / "course")
    stub = NotebookCode("lab", stub=tmp_path / "out" / "exercises" / "lab.ipynb")
    shown = str(shown_in_jupyter(stub, tmp_path / "out" / "exercises"))  # It raises if the data aren't found.
    assert "not checked" in shown and "1 of 1" not in shown
    assert not [each for each in everything_in(tmp_path / "out") if b"height.mean" in each or b"22.92" in each]


@pytest.mark.slow
def test_data_at_a_web_address_come_from_the_file_of_that_name_and_a_missing_one_is_named(tmp_path):
    tasks = {"web": ("How many leaves has the survey?", "pd.read_csv('https://example.org/d/survey.csv').leaves.sum()")}
    pair = save_pair(tmp_path, solved(tasks), notebook(tasks))
    lacking = import_plain(*pair, tmp_path / "course")
    assert "survey.csv, which isn't here" in lacking.notes[0] and lacking.questions[0].is_manual
    (tmp_path / "survey.csv").write_text(PLANTS)
    found = import_plain(*pair, tmp_path / "course")
    assert not found.notes and not found.questions[0].is_manual


@pytest.mark.slow
def test_tagged_cells_stand_in_for_a_handout_and_an_edited_import_is_kept(tmp_path):
    cells = solved(SMALL)
    solution, _ = save_pair(tmp_path, cells, [])
    with pytest.raises(GraderError, match=r'Add --handout .* or tag each answer cell "solution"'):
        import_plain(solution, None, tmp_path / "course")
    cells[-1]["metadata"]["tags"] = ["solution"]
    assert [each.name for each in import_plain(save(solution, cells), None, tmp_path / "course").questions] == [
        "question_1"
    ]
    written = tmp_path / "course" / "solutions" / "lab.ipynb"
    written.write_text(edited := written.read_text().replace("points=2", "points=3"))
    with pytest.raises(GraderError, match="has been edited"):
        import_plain(solution, None, tmp_path / "course")
    assert written.read_text() == edited and json.loads(edited)["nbformat"] == 4


@pytest.mark.slow
def test_points_and_prompts_that_are_spread_over_cells(tmp_path):
    def cells(first, second, third, why):
        parts = [text("### Exercise 1 [4 marks]"), text("(a) Count the plants."), cell(first)]
        parts += [text("(b) Add up their leaves."), cell(second)]
        parts += [text("### Exercise 2 [3 marks]\nFind the top height."), text("> Hint: skip the gap."), cell(third)]
        return [*OPENING, *parts, text(f"### Exercise 3\nWhy is there a gap in the data?\n\n**Answer:**{why}")]

    answers = "len(plants)", "plants.leaves.sum()", "top = plants.height.max()\nprint(top)\nprint(plants.height.min())"
    solution, handout = cells(*answers, "\n\nThat plant was eaten."), cells("", "", "top = ...", "")
    imported = import_plain(*save_pair(tmp_path, solution, handout), tmp_path / "course")
    assert [(each.name, each.points, each.is_manual) for each in imported.questions] == [
        ("question_1a", 2, False),
        ("question_1b", 2, False),
        ("question_2", 3, False),
        ("question_3", 1, True),
    ]
    assert imported.questions[2].answer.code == "top" and "top height" in imported.built.bundle.prompts["question_2"]


@pytest.mark.slow
def test_the_stub_has_one_gap_for_each_of_the_handouts(tmp_path):
    cells = {  # The handout's, the solution's and the stub's.
        "Load the data.": (OPENING[1]["source"], f"import os\n{OPENING[1]['source']}", OPENING[1]["source"]),
        "Find the top height.": (
            "h = plants.height\ntop = ...\nprint(top)",
            "import numpy as np\nh = plants.height\ntop = np.max(h)\nprint(top)\ntop",
            "h = plants.height\n# top = ...\n# Your code here\n...\nprint(top)",
        ),
        "Count the leaves.": ("# TODO", "plants.leaves.sum()", "# TODO"),
        "Count the beds.": ("", "plants.bed.nunique()", "# Your code here\n..."),
    }
    handout, solution = (
        [each for prompt, codes in cells.items() for each in (text(prompt), cell(codes[at]))] for at in (0, 1)
    )
    imported = import_plain(*save_pair(tmp_path, solution, handout), tmp_path / "course")
    assert [each.is_manual for each in imported.questions] == [False] * 3
    stub = notebook_cells(Course.open(tmp_path / "course").read("lab"))
    code = [each.source for each in stub if each.kind == "code" and "check(" not in each.source]
    assert code == [codes[2] for codes in cells.values()]


def test_a_pair_that_does_not_match_is_refused_with_the_place_where_it_parts(tmp_path):
    other = {name: (f"Tell us about the {name} that you saw.", "1") for name in ("birds", "bees", "trees")}
    with pytest.raises(GraderError, match=r"first part at the handout's cell 3, .*birds.* has .*mean height.* cell 3"):
        import_plain(*save_pair(tmp_path, solved(SMALL), notebook(other)), tmp_path / "course")
    with pytest.raises(GraderError, match="Name the solution first"):
        import_plain(*save_pair(tmp_path, notebook(SMALL, mean="# Use a method"), solved(SMALL)), tmp_path / "course")
    assert not (tmp_path / "course").exists()


BLANKS = ["", "# Your code here", "### your code here ###", "...", "# TODO"]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 3), st.sampled_from(BLANKS)), min_size=1, max_size=6))
def test_each_answer_goes_to_its_own_prompt_however_many_cells_either_notebook_has(layout):
    handout, solution, expected = [], [], {}
    for number, (blanks, answers, blank) in enumerate(layout):
        prompt = f"Step {number}. Find the value of this series."
        expected[prompt] = [f"value_{number} = {part}" for part in range(answers)]
        handout += [text(prompt), *[cell(blank)] * blanks]
        solution += [text(prompt), *map(cell, expected[prompt])]
    found = {}
    for piece in (each for each in pieces_of(handout, solution) if each.solved):
        found.setdefault(piece.task.prompt.splitlines()[0], []).extend(filter(None, piece.solved.splitlines()))
    assert found == expected
