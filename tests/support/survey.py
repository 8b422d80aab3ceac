"""A made-up survey of 200 pupils, and a way to grade many small, separate cases on it in one notebook."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tests.support.notebooks import NotebookCode, marks_of, quick_course

LESSON = """
# %%
exercise(data=["class.csv"])
# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
df = pd.read_csv(data_file("class.csv"))
"""


class Case(NamedTuple):
    """In the code, `$` stands for the answer's name. Code without one is an expression for the answer."""

    prompt: str
    solution: str
    student: str
    verdict: str
    says: str = ""
    never_says: str = ""
    arguments: str = ""  # For `ask`.


def _write_survey(root):
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"school": rng.choice(["Ash", "Birch", "Cedar"], 200, p=[0.5, 0.3, 0.2])})
    table = table.assign(sex=rng.choice(["f", "m"], 200), commute=rng.choice(["train", "bus"], 200))
    table = table.assign(age=rng.integers(17, 30, 200), year=rng.integers(2018, 2024, 200))
    table = table.assign(height=rng.normal(170, 9, 200).round(1), score=rng.gamma(6, 9, 200).round(1))
    (root / "data").mkdir()
    table.to_csv(root / "data" / "class.csv", index=False)


def survey_course(cases, root, runner, lesson=""):
    """Writes a course whose one exercise, "survey", has a question for each case."""
    _write_survey(root)
    solution = LESSON + lesson + "".join(_question(name, case) for name, case in cases.items())
    return quick_course(root, runner, "slip_credit = 0.5", survey=solution)


def assert_marked(cases, root, runner, grade, lesson=""):
    """Grades one notebook with every case's answer, and checks each verdict and feedback."""
    work = NotebookCode("survey", survey_course(cases, root, runner, lesson)).solved()
    marks = marks_of(grade(work.answer(**{name: _code(name, case.student) for name, case in cases.items()})))
    wrong = {
        name: (marks[name].verdict, marks[name].feedback)
        for name, case in cases.items()
        if marks[name].verdict != case.verdict
        or case.says not in marks[name].feedback
        or (case.never_says and case.never_says in marks[name].feedback)
    }
    assert not wrong, "\n".join(f"{name}: {found}" for name, found in wrong.items())


def _question(name, case):
    block = f"### BEGIN SOLUTION\n{_code(name, case.solution)}\n### END SOLUTION"
    return f"# %% [markdown]\n# {case.prompt} Call it `{name}`.\n# %%\n{block}\nask({name!r}, {case.arguments})\n"


def _code(name, text):
    return text.replace("$", name) if "$" in text else f"{name} = {text}"
