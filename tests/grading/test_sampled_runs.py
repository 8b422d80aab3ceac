"""A right value from a wrong method goes to a person, and every right method keeps its marks."""

import numpy as np
import pandas as pd
import pytest

from grader.execution.kernel.row_samples import take_sample
from tests.support.notebooks import NotebookCode, marks_of, quick_course

LOADED = 'exercise(data=["trips.csv"])\n# %%\nimport pandas as pd\ntrips = pd.read_csv(data_file("trips.csv"))'
MADE_UP = """import numpy as np
import pandas as pd
rng = np.random.default_rng(5)
trips = pd.DataFrame({"stop": rng.choice(list("ABCD"), 200, p=[0.34, 0.22, 0.22, 0.22])})
trips["member"] = rng.random(200) < 0.5
trips["minutes"] = rng.integers(15, 26, 200)
trips["fare"] = rng.gamma(2, 3, 200).round(2)
"""
QUESTIONS = """
# %%
### BEGIN SOLUTION
richest = trips.groupby("stop").fare.sum().idxmax()
### END SOLUTION
ask("richest")
# %%
### BEGIN SOLUTION
busiest = trips.stop.value_counts().idxmax()
### END SOLUTION
ask("busiest")
# %%
### BEGIN SOLUTION
typical = trips[trips.member].minutes.median()
### END SOLUTION
ask("typical")
# %%
### BEGIN SOLUTION
longest_there = trips[trips.stop == busiest].minutes.max()
### END SOLUTION
ask("longest_there")
# %%
### BEGIN SOLUTION
spread = trips[trips.member].fare.std()
### END SOLUTION
ask("spread")
# %%
### BEGIN SOLUTION
is_wide = spread > 4
### END SOLUTION
ask("is_wide")
# %%
### BEGIN SOLUTION
dearest = trips.nlargest(3, "fare").fare
### END SOLUTION
ask("dearest")
"""


def trips():
    namespace = {}
    exec(MADE_UP, namespace)
    return namespace["trips"]


@pytest.fixture(scope="module", params=[LOADED, pytest.param(MADE_UP, marks=pytest.mark.slow)], ids=["file", "made up"])
def solved(request, tmp_path_factory, runner):
    root = tmp_path_factory.mktemp("trips")
    (root / "data").mkdir()
    trips().to_csv(root / "data" / "trips.csv", index=False)
    quick_course(root, runner, trips=f"# %%\n{request.param}{QUESTIONS}")
    return lambda: NotebookCode("trips", root).solved()


def verdicts(result):
    return {name: mark.verdict for name, mark in marks_of(result).items() if mark.verdict != "correct"}


def test_a_wrong_method_with_the_right_value_goes_to_a_person(solved, grade):
    answers = {
        "richest": "richest = trips.groupby('stop').fare.count().idxmax()",
        "busiest": "busiest = sorted(trips.stop)[0]",
        "typical": "members = trips[trips.member]\ntypical = trips.minutes.median()",
        "dearest": "dearest = trips[trips.fare > 16].nlargest(3, 'fare').fare",
    }
    result = grade(solved().answer(**answers))
    assert verdicts(result) == dict.fromkeys(answers, "to_review")
    assert all("perhaps by luck" in marks_of(result)[name].feedback for name in answers)


@pytest.mark.parametrize(
    "answers",
    [
        {
            "richest": "sums = dict(trips.groupby('stop').fare.sum())\nrichest = max(sums, key=sums.get)",
            "busiest": "busiest = trips.groupby('stop').size().sort_values().index[-1]",  # It breaks ties otherwise.
            "typical": "typical = pd.Series([trips.minutes[i] for i in range(len(trips)) if trips.member[i]]).median()",
            "longest_there": "longest_there = trips.groupby('stop').minutes.max()[busiest]",
        },
        {
            "richest": "print(trips.groupby('stop').fare.sum())\nrichest = 'A'",
            "busiest": "busiest = 'A'",
            "typical": "trips = trips.sort_values('fare')\ntypical = trips.groupby('member').minutes.median()[True]",
            "longest_there": "longest_there = max(trips.minutes[trips.stop == 'A'])",
        },
    ],
    ids=["computed", "read off the screen"],
)
def test_other_right_methods_keep_their_marks(solved, grade, answers):
    assert verdicts(grade(solved().answer(**answers))) == {}


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "doubts"), [("4.0", {}), ("0.4", {"is_wide": "to_review"})])
def test_after_a_slip_the_method_is_tried_with_that_slip_mended(solved, grade, limit, doubts):
    work = solved().answer(spread="spread = trips[trips.member].fare.var()", is_wide=f"is_wide = {limit} < spread")
    assert verdicts(grade(work)) == {"spread": "wrong"} | doubts


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_has_the_same_rows_of_every_kind_of_data(seed):
    values = np.random.default_rng(seed).permutation(100)
    table = pd.DataFrame({"x": values})
    namespace = {"table": table, "named": table.set_index(values).x, "array": values, "list": list(values), "few": [1]}
    assert take_sample(namespace, list(namespace), 100, 40, seed)
    sample = namespace["table"].x
    assert list(sample.index) == list(range(40)) and namespace["few"] == [1]
    assert [list(namespace[name]) for name in ("named", "array", "list")] == [list(sample)] * 3
    assert not take_sample(namespace, list(namespace), 100, 40, seed)
