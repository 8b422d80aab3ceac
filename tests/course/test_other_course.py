"""A course unlike the kit: pandas tables, a helper module, labels that students never see, and a numerical lab."""

import json
import re
import shutil

import pytest

from tests.support.notebooks import ROOT, NotebookCode, grader, marks_of, not_correct

pytestmark = pytest.mark.slow

SOURCE = ROOT / "tests" / "fixtures" / "other_course"
ANSWERS = json.loads((SOURCE / "answers.json").read_bytes())


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    root = shutil.copytree(SOURCE, tmp_path_factory.mktemp("other") / "course")
    assert "Warning" not in grader("build", cwd=root).said
    return root


def answered(course, exercise, answers):
    """An answer that is only an expression is assigned to its name."""
    cells = {
        name: code if re.search(rf"^({name}(, \w+)? =|def {name})", code, re.MULTILINE) else f"{name} = {code}"
        for name, code in answers.items()
    }
    return NotebookCode(exercise, course).solved().answer(**cells)


def submissions(kind):
    """The nth takes the nth answer to each question, where there are that many."""
    return [
        pytest.param(
            exercise, {name: codes[n] for name, codes in both[kind].items() if n < len(codes)}, id=f"{exercise}-{n}"
        )
        for exercise, both in ANSWERS.items()
        for n in range(max(map(len, both[kind].values())))
    ]


@pytest.mark.parametrize(("exercise", "answers"), submissions("right"))
def test_right_answers_in_many_styles_get_full_marks(course, grade, exercise, answers):
    first = {name: codes[0] for name, codes in ANSWERS[exercise]["right"].items()}
    result = grade(answered(course, exercise, first | answers))
    assert not_correct(result) == {}, [each.feedback for each in result.questions if each.feedback]


@pytest.mark.parametrize(("exercise", "answers"), submissions("wrong"))
def test_wrong_answers_are_not_called_correct(course, grade, exercise, answers):
    result = grade(answered(course, exercise, answers))
    assert not_correct(result).keys() == answers.keys()
    assert all(each.feedback for each in result.questions if each.id in answers)


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("joined", "joined = trips.merge(stations, how='left')\njoined.loc[0, 'minutes'] = 999", "off in 1 of 300"),
        ("by_district", "joined.groupby('district').minutes.agg(['size', 'mean'])", "lacks the columns `'n_trips'`"),
        ("by_district", "joined.groupby('district').size()", "lacks the column `'mean_minutes'`"),
        ("by_district", "joined.minutes", "is a Series, where a table is needed"),
        ("busiest_day", "3", "where a date is needed"),
        ("takings", "fare(load_trips().minutes.sum())", "Each trip pays to unlock"),
    ],
)
def test_feedback_says_what_is_off_in_a_table(course, grade, name, code, words):
    assert words in marks_of(grade(answered(course, "bike_trips", {name: code})))[name].feedback


def test_held_out_labels_are_neither_readable_nor_released(course, grade, tmp_path):
    for path in ("data_file('wheels_new_labels.csv')", repr(str(course / "data" / "wheels_new_labels.csv"))):
        work = answered(course, "best_predictions", {"predictions": f"pd.read_csv({path})['label']"})
        assert not_correct(grade(work)) == {"predictions": "error"}
    grader("release", tmp_path, cwd=course)
    released = {each.name for each in (tmp_path / "data").iterdir()}
    assert released == {"bike_helpers.py", "plants.csv", "stations.csv", "trips.csv", "wheels.csv", "wheels_new.csv"}
