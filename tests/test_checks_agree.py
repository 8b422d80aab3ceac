"""Rule 7: `check("x")`, `check()`, `grader check` and grading agree, or the card says what it can't know."""

import random
import re

import pytest
from mutants import plant_in
from notebooks import ACCURACY, ERRORS, MULTICLASS, PRECISION, ROOT, Work, built_course, marks_of, shown_in_jupyter

from grader.pipeline.selfcheck import check_notebook, open_notebook
from grader.wording import VERDICTS

CLOSING = "check()  # How far have you come?"
CAVEAT = re.compile(r"so far|[Gg]rading")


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
        assert is_as_graded or CAVEAT.search(card) or card[0] == VERDICTS["unanswered"][0], (card, mark)


@pytest.mark.parametrize("seed", [0, *(pytest.param(each, marks=pytest.mark.slow) for each in range(1, 5))])
@pytest.mark.parametrize(
    "exercise", [ACCURACY, PRECISION, *(pytest.param(each, marks=pytest.mark.slow) for each in (ERRORS, MULTICLASS))]
)
def test_all_four_agree(tmp_path, runner, grade, examiner, exercise, seed):
    chance, work = random.Random(f"{exercise} {seed}"), Work(exercise).solved()
    names = [each.id for each in examiner(exercise).bundle.key.questions if each.IS_ITS_VALUE]
    plant_in(work, chance)
    for habit in (reuses_a_name, sets_it_below_its_check, rounds):
        habit(work, names, chance)
    (tmp_path / "data").symlink_to(ROOT / "data")
    assert_agreement(all_four(work, tmp_path, runner, grade))


@pytest.mark.parametrize("f1", ["0.64", pytest.param("(precision * recall) ** 0.5", marks=pytest.mark.slow)])
def test_rounded_answers_do_not_turn_a_wrong_one_green(tmp_path, runner, grade, f1):
    work = Work(PRECISION).solved().answer(f1=f"f1 = {f1}")
    work.answer(precision="precision, recall = round(tp / (tp + fp), 3), round(tp / (tp + fn), 3)")
    (tmp_path / "data").symlink_to(ROOT / "data")
    card, closing, command, mark = all_four(work, tmp_path, runner, grade)["f1"]
    assert card[0] == closing == command == VERDICTS[mark.verdict][0] != "✓"


EXAM = """
# %%
exercise(mode="exam")
# %% [markdown]
# Write `double`. Set `scores` to the twelve scores, `pick` to one option, and `accuracy` to the fraction that is right.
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
    **dict.fromkeys(["double = abs", "scores = [0] * 12", "pick = 'B'", "accuracy = 0.1"], "It has the right form"),
}


def test_an_exam_tests_the_form_and_each_card_says_what_it_knows(tmp_path, runner, monkeypatch):
    built_course(tmp_path, runner, quiz=EXAM)
    work, tries = Work("quiz", tmp_path), {f"{code}\ncheck({code.split()[0]!r})": each for code, each in FORMS.items()}
    written = Work("quiz", tmp_path).answer(why="Because of the gap.").bytes().decode()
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
