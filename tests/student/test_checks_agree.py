"""`check("x")`, `check()`, `grader check` and grading agree, or the card says what it can't know."""

import random
import re

import pytest

from grader.cli.self_check import check_notebook, open_notebook
from grader.common.wording import VERDICTS
from tests.support.mutants import plant_in
from tests.support.notebooks import (
    ACCURACY,
    ERRORS,
    MULTICLASS,
    PRECISION,
    ROOT,
    NotebookCode,
    built_course,
    marks_of,
    shown_in_jupyter,
)

CLOSING = "check()  # How far have you come?"
# By a card's verdict, what it must say for grading to give another, and the verdicts that those words then allow.
CAVEATS = {
    "correct": {"Grading also": {"wrong", "partial", "carried"}, "Grading works it out": {"wrong", "partial"}},
    "wrong": {"costs you only once": {"carried", "partial"}, "grading allows for that": {"correct"}},
    "partial": {"costs you only once": {"carried"}, "grading allows for that": {"correct"}, "Grading also": {"wrong"}},
}


def reuses_a_name(work, names, chance):
    work.edit(CLOSING, f"{chance.choice(names)} = {chance.choice(['0.5', 'None', '[]'])}\n{CLOSING}")


def sets_it_below_its_check(work, names, chance):
    name = chance.choice(names)
    check = f'check("{name}")'
    work.edit(check, f"kept, {name} = globals().get('{name}', ...), ...\n{check}\n{name} = kept")


def rounds(work, names, chance):
    name = chance.choice(names)
    check = f'check("{name}")'
    rounding = f"{name} = np.round({name}, {chance.choice([2, 3, 4])})"
    work.edit(check, f"import numpy as np\nif isinstance(globals().get('{name}'), float):\n    {rounding}\n{check}")


def all_four(work, folder, runner, grade):
    """By question: its card, the signs that it has in `check()` and in `grader check`, and its mark."""
    cards = [each for cell in shown_in_jupyter(work, folder, allow_errors=True).values() for each in cell if each]
    *cards, closing = (each.get("text/plain", "") for each in cards)
    path = work.save(folder / "hw.ipynb")
    checked = marks_of(check_notebook(path, *open_notebook(path), runner, ROOT))
    return {
        name: (
            next(each for each in reversed(cards) if each[2:].startswith(f"`{name}`: ")),
            re.search(rf"(?m)^(.) `{name}`: ", closing)[1],
            VERDICTS[checked[name].verdict][0],
            mark,
        )
        for name, mark in marks_of(grade(work)).items()
        if not mark.by_person
    }


def assert_agreement(found):
    for card, closing, command, mark in found.values():
        if command == VERDICTS["error"][0]:  # Jupyter shows the traceback itself.
            assert mark.verdict in ("error", "carried") and "stopped with an error" in card
            continue
        assert closing == command, (card, mark)
        assert card[0] in (closing, VERDICTS["unanswered"][0]), (card, mark)
        is_as_graded = closing == VERDICTS[mark.verdict][0]
        caveats = next((each for verdict, each in CAVEATS.items() if VERDICTS[verdict][0] == card[0]), {})
        was_announced = any(words in card and mark.verdict in allowed for words, allowed in caveats.items())
        assert is_as_graded or was_announced or card[0] == VERDICTS["unanswered"][0], (card, mark)


@pytest.mark.parametrize("seed", [0, *(pytest.param(each, marks=pytest.mark.slow) for each in range(1, 5))])
@pytest.mark.parametrize(
    "exercise", [ACCURACY, PRECISION, *(pytest.param(each, marks=pytest.mark.slow) for each in (ERRORS, MULTICLASS))]
)
@pytest.mark.slow
def test_all_four_agree(tmp_path, runner, grade, grader_for, exercise, seed):
    chance, work = random.Random(f"{exercise} {seed}"), NotebookCode(exercise).solved()
    names = [each.id for each in grader_for(exercise).bundle.key.questions if each.IS_CAPTURED_WHOLE]
    plant_in(work, chance)
    for habit in (reuses_a_name, sets_it_below_its_check, rounds):
        habit(work, names, chance)
    (tmp_path / "data").symlink_to(ROOT / "data")
    assert_agreement(all_four(work, tmp_path, runner, grade))


@pytest.mark.parametrize("f1", ["0.64", pytest.param("(precision * recall) ** 0.5", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_rounded_answers_do_not_turn_a_wrong_one_green(tmp_path, runner, grade, f1):
    work = NotebookCode(PRECISION).solved().answer(f1=f"f1 = {f1}")
    work.answer(precision="precision, recall = round(tp / (tp + fp), 3), round(tp / (tp + fn), 3)")
    (tmp_path / "data").symlink_to(ROOT / "data")
    card, closing, command, mark = all_four(work, tmp_path, runner, grade)["f1"]
    assert card[0] == closing == command == VERDICTS[mark.verdict][0] != "✓"


EXAM = """
# %%
exercise(mode="exam")
# %% [markdown]
# Write `double`, which returns a number.
# %%
def double(x):
    ### BEGIN SOLUTION
    return 2 * x
    ### END SOLUTION
ask("double", cases=[(4,), (5,)])
# %% [markdown]
# Set `scores` to a list of twelve scores.
# %%
### BEGIN SOLUTION
scores = [each / 13 for each in range(12)]
### END SOLUTION
ask("scores")
# %% [markdown]
# Set `pick` to one option.
# %%
### BEGIN SOLUTION
pick = "A"
### END SOLUTION
ask("pick", options=["A", "B"])
# %% [markdown]
# Set `accuracy` to the fraction that is right.
# %%
### BEGIN SOLUTION
accuracy = 0.989
### END SOLUTION
ask("accuracy")
# %% [markdown]
# Why?
#
# ### BEGIN SOLUTION
# Because.
# ### END SOLUTION
# %%
ask("why", kind="written", rubric="Any reason.")
"""
FORMS = {
    "double = print": "printing is not returning",
    "double = lambda x: 1 / 0": "raised `ZeroDivisionError",
    "double = lambda: 8": "raised `TypeError",
    "scores = []": "0 entries, where 12 are needed",
    "pick = ['A', 'B']": "2 options, where one is needed",
    "accuracy = 98.9": "between 0 and 1",
    "scores = [0] * 12": "knows little of what this answer should be",
    **dict.fromkeys(["double = abs", "pick = 'B'", "accuracy = 0.1"], "It has the right form"),
}


@pytest.mark.slow
def test_an_exam_tests_the_form_and_each_card_says_what_it_knows(tmp_path, runner, monkeypatch):
    built_course(tmp_path, runner, quiz=EXAM)
    work, tries = (
        NotebookCode("quiz", tmp_path),
        {f"{code}\ncheck({code.split()[0]!r})": each for code, each in FORMS.items()},
    )
    written = NotebookCode("quiz", tmp_path).answer(why="Because of the gap.").bytes().decode()
    work.save(tmp_path / "hw.ipynb")
    save, hide = (
        f"_ = open('hw.ipynb', 'w').write({written!r})\ncheck('why')",
        "import os\nos.remove('hw.ipynb')\ncheck('why')",
    )
    for code in (*tries, "check()", save, hide):
        work.insert(code)
    monkeypatch.setenv("JPY_SESSION_NAME", str(tmp_path / "hw.ipynb"))
    shown = {source: each[0] for source, each in shown_in_jupyter(work, tmp_path).items() if each}
    for source, words in {**tries, 'check("why")': "nothing under", save: "of the gap", hide: "can't see"}.items():
        assert words in shown[source]["text/plain"]
    assert next(iter(shown.values()))["text/plain"].startswith("Ready: ")
    assert shown["check()"]["text/plain"].startswith("4 of 4 answered")
    assert set(re.findall(r"flex:1[^>]*rgb\((.*?)\)", shown["check()"]["text/html"])) == {"70,130,220"}


HELPED = """
# %%
from grader.author import test
exercise(mode="practice")
# %%
### BEGIN SOLUTION
def errors(a, b):
    return [x - y for x, y in zip(a, b)]
def mse(a, b):
    return sum(each**2 for each in errors(a, b)) / len(a)
def rmse(a, b):
    return mse(a, b) ** 0.5
def worst(a, b):
    return max(errors(a, b))
### END SOLUTION
ask("mse", cases=[([1, 4], [0, 1]), ([2], [2])])
ask("rmse", cases=[([1, 4], [0, 1]), ([2], [2])])
@test("largest")
def of_two():
    assert worst([1, 4], [0, 1]) == 3
# %%
### BEGIN SOLUTION
fp = 14
### END SOLUTION
ask("fp")
# %%
### BEGIN SOLUTION
rate = fp / 90
### END SOLUTION
ask("rate")
"""


@pytest.fixture(scope="module")
def after_edits(tmp_path_factory, runner):
    """What each step shows, when a student who has solved the notebook goes on to edit it and to run cells."""
    built_course(root := tmp_path_factory.mktemp("edits"), runner, quiz=HELPED)
    work = NotebookCode("quiz", root).solved()
    functions = work.nodes[work.find("def errors")]["source"]
    steps = {
        "helper run again": f"{functions}\ncheck()",
        "helper broken": "errors = lambda a, b: [0]\ncheck()",
        "name reused": f"{functions}\nmse = mse([1], [3])\ncheck()",
        "checked after reuse": "check('mse')",
        "advice followed": f"{functions}\ncheck('mse')\ncheck('rmse')\ncheck()",
        "still wrong": "fp = 3\ncheck('fp')\nrate = 0.9\ncheck('rate')",
        "mended unchecked": "fp = 14\ncheck('rate')",
        "spoilt unchecked": "check('fp')\nfp = 5\nrate = fp / 90\ncheck('rate')",
    }
    for code in steps.values():
        work.insert(code)
    shown = shown_in_jupyter(work, root)
    return {name: shown[code.strip()][-1]["text/plain"] for name, code in steps.items()}


@pytest.mark.slow
def test_answers_whose_helper_has_changed_are_listed_as_changed(after_edits):
    assert "Changed" not in after_edits["helper run again"]
    assert "Changed since its check: `mse`, `rmse` and `largest`." in after_edits["helper broken"]


def test_a_later_card_tells_the_truth_about_an_earlier_answer_as_it_is_now(after_edits):
    assert "`fp`, which isn't right" in after_edits["still wrong"]
    assert "`fp`" not in after_edits["mended unchecked"]
    assert "`fp` passed an earlier check, and changed after it" in after_edits["spoilt unchecked"]


def test_the_advice_on_a_name_that_is_used_again_works(after_edits):
    assert after_edits["name reused"].startswith("5 of 5") and "nothing to do" in after_edits["name reused"]
    assert "run its check again" not in after_edits["name reused"]
    assert "run the notebook from the top" in after_edits["checked after reuse"]
    assert after_edits["advice followed"].startswith("5 of 5") and "Changed" not in after_edits["advice followed"]
