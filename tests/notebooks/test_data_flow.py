"""Which statements are run again to get a variable's value, for any order of ordinary statements."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.common.base import Cell
from grader.notebooks.dataflow.statements import Flow

LINES = """
a = load()
b = a.dropna()
a = a[a.x > 0]
a["y"] = b.x
b.sort_values("x", inplace=True)
del b
def f(): return a
c = f()
for a in b: c += a
first, ax = plt.subplots()
second, ax = plt.subplots()
plt.figure()
plt.plot(a.x)
ax.hist(b.x)
second = plt.gcf()
first = a.plot()
plt.show()
os.chdir("data")
""".strip().splitlines()


def flow_of(lines):
    return Flow.of([Cell("code", line) for line in lines])


@given(st.lists(st.sampled_from(LINES), min_size=8, max_size=25), st.sets(st.integers(0, 24), max_size=2))
def test_only_what_a_value_depends_on_is_run_again_and_every_edit_among_that_is(lines, edited):
    flow = flow_of(lines)
    for name in ("a", "b", "c", "first", "second", "ax"):
        for place in range(len(lines) + 1):
            behind = set(flow.behind([name], place))
            assert edited & behind <= set(flow.again(edited, [name], place)) <= behind


def test_a_second_figure_is_drawn_again_without_the_first():
    flow = flow_of(
        ["a = load()", "first, ax = plt.subplots()", "ax.hist(b)", "second, ax = plt.subplots()", "ax.plot(a)"]
    )
    assert flow.again([0], ["second"], 5) == [0, 3, 4]


@pytest.mark.parametrize(
    ("lines", "is_needed"),
    [
        (["import numpy as np", "line = np.polyfit(x, y, 1)", "b = np.log(x)"], False),
        (["import numpy as np", "def f(): return np.sort(x)\na = f()", "b = np.log(x)"], False),
        (["from scipy import stats", "stats.ttest_ind(x, y)", "b = stats.sem(x)"], False),
        (["import numpy as np", "a = np.random.normal()", "b = np.random.normal()"], True),
        (["import numpy as np", "def f(): return np.random.rand()\na = f()", "b = np.random.rand()"], True),
        (["import numpy.random as draws", "a = draws.normal()", "b = draws.normal()"], True),
        (["import numpy as np", "np.float = float", "b = np.float(x)"], True),
        (["from scipy import stats\nstats = []", "stats.append(1)", "b = len(stats)"], True),
    ],
)
def test_a_library_is_changed_only_by_a_draw_or_a_setting(lines, is_needed):
    flow = flow_of(lines)
    cells = {flow.statements[at].cell for at in flow.behind(["b"], len(flow.statements))}
    assert (1 in cells) == is_needed
