"""Order counts where the solution sorts or ranks, and ties may fall either way."""

import random

import pytest
from msgspec.structs import replace

from grader.common.base import Cell
from grader.course.build.prompt_text import prompt_for
from grader.student import practice_key
from tests.support.answers import asked, crossed, marked
from tests.support.notebooks import NotebookCode, built_course, marks_of, write_course

GIVENS = """
import heapq
from collections import Counter
import matplotlib.pyplot as plt, numpy as np, pandas as pd, polars as pl
t = pd.DataFrame({"city": list("pqrpqrps"), "km": [5.0, 1, 9, 7, 2, 4, np.nan, 6], "day": range(8)})
u = pd.DataFrame({"name": list("abcdef"), "n": [3, 9, 5, 9, 5, 5]})
d = dict(zip(u.name, u.n))
by_day = t.sort_values("day", ascending=False)
many = {f"w{n}": 1 for n in range(500)} | {"top": 2}
"""
ORDER = "order"
LAST_FIRST = "u[::-1].sort_values('n', ascending=False, kind='stable')"
# The solution; answers that are right; and wrong answers, each with words from its feedback.
CASES = {
    "largest": (
        "t.nlargest(3, 'km')",
        ["t.sort_values('km', ascending=False).head(3)", "t.nlargest(3, 'km').reset_index(drop=True)"],
        {"t.nlargest(3, 'km')[::-1]": ORDER, "t.nlargest(3, 'km').iloc[[1, 0, 2]].reset_index(drop=True)": ORDER},
    ),
    "counts": (
        "t.city.value_counts()",
        ["dict(p=3, r=2, q=2, s=1)", "t.city[::-1].value_counts().reset_index()"],
        {"t.city.value_counts(ascending=True)": ORDER, "dict(q=2, p=3, r=2, s=1)": ORDER},
    ),
    "counts_need_labels": ("u.n.value_counts()", ["{5: 3, 9: 2, 3: 1}"], {"u.n.value_counts().values": "labels"}),
    "renumbered": (
        "u.nlargest(3, 'n')",
        ["u.loc[[3, 1, 5]].set_axis([1, 2, 3])", "u.set_axis(range(10, 16)).nlargest(3, 'n')"],
        {"u.loc[[5, 1, 3]].set_axis([1, 2, 3])": "", "u.loc[[1, 3, 0]].set_axis([1, 2, 3])": ""},
    ),
    "through_variables": (
        "sums = t.groupby('city').km.sum()\nsums.sort_values(inplace=True)\nx = (sums / 2).round(1).to_frame()",
        ["t.groupby('city').km.sum().nsmallest(9) / 2"],
        {"t.groupby('city').km.sum() / 2": ORDER},
    ),
    "through_a_helper": (
        "def rank(counts):\n    return dict(sorted(counts.items(), key=lambda each: -each[1]))\nx = rank(d)",
        ["dict(d=9, b=9, f=5, c=5, e=5, a=3)"],
        {"d": ORDER},
    ),
    "by_a_loop": (
        "x = {}\nfor name, n in Counter(d).most_common():\n    x[name] = 2 * n",
        ["dict(d=18, b=18, e=10, c=10, f=10, a=6)"],
        {"{name: 2 * n for name, n in d.items()}": ORDER},
    ),
    "by_index": (
        "t.city.value_counts().sort_index()",
        ["t.groupby('city').size()"],
        {"dict(s=1, r=2, q=2, p=3)": ORDER},
    ),
    "default_index": (
        "u.sort_values('n', ascending=False).reset_index(drop=True)",
        [LAST_FIRST, f"{LAST_FIRST}.reset_index(drop=True)"],
        {"u": ORDER, "u.sort_values('n', ascending=False).assign(name=list('bcdefa'))": "off in"},
    ),
    "in_polars": (
        "pl.DataFrame(u.to_dict('list')).sort('n', descending=True)",
        [LAST_FIRST],
        {"pl.DataFrame(u.to_dict('list')).sort('n')": ORDER},
    ),
    "key_not_shown": ("sorted(d, key=d.get)", ["list('afcedb')"], {"list('afcbed')": ORDER, "set(d)": "is a set"}),
    "by_argsort": ("u.name.to_numpy()[np.argsort(u.n.to_numpy())]", ["list('aefcdb')"], {"list('eafcdb')": ORDER}),
    "tie_at_the_cut": (
        "u.nlargest(4, 'n')",
        ["u.loc[[3, 1, 5, 2]]", "u.loc[[1, 3, 4, 5]].reset_index(drop=True)"],
        {"u.loc[[1, 3, 2, 0]]": "", "u.loc[[1, 3, 2, 2]]": "", "u.loc[[1, 2, 4, 5]]": "", "u.loc[[5, 2, 1, 3]]": ""},
    ),
    "names_at_the_cut": (
        "[name for name, _ in Counter(d).most_common(3)]",
        ["list('dbf')", "list('bde')"],
        {"list('bda')": "", "list('bfd')": ""},
    ),
    "cut_at_the_start": ("u.sort_values('n').name.tolist()[-3:]", ["list('cdb')", "list('ebd')"], {"list('abd')": ""}),
    "one_winner": ("heapq.nlargest(1, d, key=d.get)[0]", ["'b'", "'d'"], {"'c'": ""}),
    "winners_as_a_set": ("set(u.nlargest(3, 'n').name)", ["set('bdf')", "list('ebd')"], {"set('bda')": ""}),
    "two_passes": ("sorted(sorted(d, reverse=True), key=d.get)", ["list('afecdb')"], {"list('acefbd')": ORDER}),
    "two_keys": ("u.sort_values(['n', 'name'])", ["u.loc[[0, 2, 4, 5, 1, 3]]"], {"u.loc[[0, 4, 2, 5, 1, 3]]": ORDER}),
    "top_of_an_earlier_answer": ("counts.head(2)", ["dict(p=3, r=2)", "dict(p=3, q=2)"], {"counts[1::-1]": ORDER}),
    "filtered": (
        "ranked = t.sort_values('km')\nfar = ranked.km > 2\nx = ranked.loc[far]",
        ["t[t.km > 2].sort_values('km')"],
        {"t[t.km > 2]": ORDER},
    ),
    "top_without_duplicates": ("t.sort_values('km').drop_duplicates('city')[:2]", [], {"t.loc[[5, 1]]": ORDER}),
    "one_row_at_the_cut": ("u.iloc[u.n.argsort()][-1:]", ["u.loc[[1]]", "u.loc[[3]]"], {"u.loc[[2]]": "right entries"}),
    # In these, the order is free.
    "grouped": ("t.groupby('city').km.sum()", ["t.groupby('city').km.sum()[::-1]"], {}),
    "grouped_into_columns": (
        "t.groupby('city', as_index=False).km.sum()",
        ["t[::-1].groupby('city', as_index=False, sort=False).km.sum()", "t.groupby('city').km.sum()[::-1]"],
        {"t.groupby('city', as_index=False).km.sum().assign(city=list('srqp'))": "off in"},
    ),
    "merged": ("t.merge(counts.reset_index())", ["counts.reset_index().merge(t)"], {}),
    "distinct": ("[each for each in t.city.unique() if each != 'p']", ["list('srq')"], {"list('srr')": ""}),
    "eigenvalues": ("np.linalg.eigvals([[2, 1], [1, 2]]).real", ["[1, 3]", "[3, 1]"], {"[3, 3]": ""}),
    "eigenvalues_unpacked": ("w, v = np.linalg.eig([[0, -1], [1, 0]])\nx = w", ["[1j, -1j]", "[-1j, 1j]"], {}),
    "roots": ("np.roots([1, -3, 2])", ["[1, 2]", "[2, 1]"], {}),
    "sorted_roots": ("np.sort(np.roots([1, -3, 2]))", ["[1, 2]"], {"[2, 1]": ORDER}),
    "linear_system": ("np.linalg.solve(np.eye(2), [1, 2])", ["[1, 2]"], {"[2, 1]": ORDER}),
    "grouped_without_keys": ("t.groupby('city').day.sum().tolist()", ["[9, 5, 7, 7]"], {"[7, 7, 5, 9]": ORDER}),
    "regrouped": ("t.sort_values('km').groupby('city').day.last()", ["dict(s=7, r=2, q=4, p=6)"], {}),
    "best_of_each": ("t.dropna().sort_values('km').drop_duplicates('city')", ["t.loc[[0, 1, 5, 7]]"], {}),
    "counted_into_a_dict": ("t.city.value_counts().to_dict()", ["dict(s=1, p=3, q=2, r=2)"], {}),
    "realigned": ("u.set_index('name').n.sort_values() / pd.Series(d)", ["dict.fromkeys('fedcba', 1)"], {}),
    "looped_steadily": ("{c: sum(t.city == c) for c in sorted(set(t.city))}", ["dict(s=1, p=3, q=2, r=2)"], {}),
    "sorted_for_a_sum": (
        "x = t.sort_values(['city', 'day'])\nx['run'] = x.groupby('city').day.cumsum()",
        ["t.assign(run=t.groupby('city').day.cumsum())"],
        {},
    ),
    "one_row": ("t.sort_values('km').iloc[0]", ["dict(day=1, km=1, city='q')"], {}),
    "sorted_by_the_lesson": ("by_day[by_day.km > 4]", ["t[t.km > 4]"], {}),
    "sorted_for_an_earlier_answer": ("counts / 8", ["t.groupby('city').size() / 8"], {}),
    "switched_off": ("t.nlargest(3, 'km')", ["t.nlargest(3, 'km')[::-1]"], {}, ", any_order=True"),
    "exact": ("sorted(d, key=d.get)", ["list('acefbd')"], {"list('afcedb')": ORDER}, ", in_order=True"),
}
MORE = """
# %%
### BEGIN SOLUTION
crowded = sorted(many, key=many.get, reverse=True)[:2]
### END SOLUTION
ask("crowded")
# %%
def longest(words):
    ### BEGIN SOLUTION
    lengths = {each: len(each) for each in words}
    return pd.Series(lengths).sort_values(ascending=False)
    ### END SOLUTION
ask("longest", cases=[(["a", "bb", "cc"],), (["xxx", "y", "zz"],)])
# %%
### BEGIN SOLUTION
bars = t.city.value_counts().plot.bar()
_, plain_bars = plt.subplots()
plain_bars.bar(list(d), d.values())
### END SOLUTION
ask("bars")
ask("plain_bars")
# %% [markdown]
# Set `ruled` to the names, sorted by their numbers. Ties keep the order of `d`.
# %%
### BEGIN SOLUTION
ruled = sorted(d, key=d.get)
### END SOLUTION
ask("ruled")
# %% [markdown]
# Set `seen` to the cities, in order of appearance.
# %%
### BEGIN SOLUTION
seen = t.city.unique()
### END SOLUTION
ask("seen")
# %% [markdown]
# Set `any_way` to the three longest trips, in any order.
# %%
### BEGIN SOLUTION
any_way = t.nlargest(3, "km").day.tolist()
### END SOLUTION
ask("any_way")
"""


def cell_for(name, solution, options=""):
    code = solution if "\n" in solution else f"x = {solution}"
    code = code.replace("x = ", f"{name} = ").replace("x[", f"{name}[").replace("x.groupby", f"{name}.groupby")
    return f"# %%\n### BEGIN SOLUTION\n{code}\n### END SOLUTION\nask('{name}'{options})\n"


@pytest.fixture(scope="module")
def questions(tmp_path_factory, grader_for):
    """By name: the question at grading, and as the practice key has it."""
    cells = "".join(cell_for(name, solution, *options) for name, (solution, _, _, *options) in CASES.items())
    source = f"# %%\nexercise(mode='practice')\n# %%\n{GIVENS}\n{cells}{MORE}"
    key = grader_for("quiz", write_course(tmp_path_factory.mktemp("ranking"), quiz=source)).bundle.key
    public = practice_key.decode(practice_key.encode(practice_key.practice_key(key)))
    pairs = zip(key.questions, public.questions, strict=True)
    return {pair[0].id: [replace(each, id="x", follows=()) for each in pair] for pair in pairs}


@pytest.fixture(scope="module")
def names():
    exec(GIVENS + "counts = t.city.value_counts()", namespace := {})
    return namespace


@pytest.mark.parametrize("name", CASES)
def test_order_counts_where_the_solution_ranks_and_ties_fall_either_way(questions, names, name):
    (_, rights, wrongs, *_), (question, _) = CASES[name], questions[name]
    for code in rights:
        assert (found := marked(eval(code, names), question)).verdict == "correct", (code, found.feedback)
    for code, words in wrongs.items():
        found = marked(eval(code, names), question)
        assert found.score == 0 and words in found.feedback, (code, found.feedback)


def test_a_functions_results_are_ranked_too(questions):
    def ranked(reverse, tie=1):
        return lambda words: {each: len(each) for each in sorted(words[::tie], key=len, reverse=reverse)}

    cases = [(["a", "bb", "cc"],), (["xxx", "y", "zz"],)]
    for question, calls in zip(questions["longest"], (cases, cases[:1]), strict=True):
        assert [marked(ranked(True, tie), question, calls).verdict for tie in (1, -1)] == ["correct"] * 2
        assert "not in the order" in marked(ranked(False), question, calls).feedback


def test_a_figure_is_ranked_only_if_what_it_draws_is_sorted(questions):
    assert [questions[name][0].is_ranked for name in ("bars", "plain_bars")] == [True, False]


def test_an_order_or_a_rule_for_ties_in_the_prompt_is_held_to(questions):
    assert [marked(list(each), questions["seen"][0]).score for each in ("pqrs", "qprs")] == [1, 0]
    assert marked([7, 2, 3], questions["any_way"][0]).score == 1
    assert [marked(list(each), questions["ruled"][0]).score for each in ("acefbd", "afcedb")] == [1, 0]


def test_where_too_many_are_tied_at_the_cut_to_know_them_all_a_person_decides(questions):
    found = {marked(["top", f"w{n}"], questions["crowded"][0]).verdict for n in range(12)}
    assert found == {"correct", "to_review"}
    assert marked(["w1", "w2"], questions["crowded"][0]).verdict == "wrong"


@pytest.mark.parametrize("seed", range(20))
def test_a_top_n_is_right_just_when_its_keys_are_the_largest_in_order(seed):
    chance = random.Random(seed)
    keys = {name: chance.randrange(4) for name in "abcdefg"}
    size = chance.randint(2, 7)

    def top():
        return sorted(chance.sample(list(keys), 7), key=keys.get)[:size]

    question = replace(asked(own := top()), is_ranked=True)
    ties = question.ties_in(question.right, [crossed(top()) for _ in range(57)])
    question = replace(question, expected=(replace(question.expected[0], ties=ties),))
    for _ in range(15):
        given = top()
        if chance.random() < 0.6:
            given[chance.randrange(size)] = chance.choice(list(keys))
        if chance.random() < 0.3:
            chance.shuffle(given)
        is_right = len(set(given)) == size and [keys[each] for each in given] == [keys[each] for each in own]
        assert question.is_right(crossed(given), 0) == is_right, (keys, own, given)


REDRAWN = """
# %%
exercise(mode="practice", variants=2)
# %%
scores = dict(a=1, b=2, c=3)
# %%
@redraw
def other(rng):
    low = int(rng.integers(4, 99))
    return {"scores": dict(a=low + 1, b=low, c=low + 1)}
# %% [markdown]
# Set `listing` to the scores.
# %%
### BEGIN SOLUTION
listing = dict(sorted(scores.items(), key=lambda each: each[1]))
### END SOLUTION
ask("listing", kind="formula")
"""


@pytest.mark.slow
def test_variants_and_redraws_have_their_own_ties(tmp_path, runner, grade):
    (warning,) = built_course(tmp_path, runner, quiz=REDRAWN)
    assert "doesn't seem to ask for an order" in warning
    key = practice_key.decode((tmp_path / "exercises" / "quiz.ipynb").read_text())
    assert all(each.questions[0].is_ranked and each.questions[0].expected[0].ties for each in key.variants)
    for order, verdict in [("sorted(reversed(scores), key=scores.get)", "correct"), ("scores", "to_review")]:
        work = NotebookCode("quiz", tmp_path).by("1001").answer(listing=f"listing = {{k: scores[k] for k in {order}}}")
        assert marks_of(grade(work))["listing"].verdict == verdict


def test_a_later_question_that_uses_an_answer_is_no_part_of_its_prompt():
    texts = (
        "You will need `trips`.",
        "Join them as `trips`.",
        "List `trips`, longest first.",
        "`trips` is in any order.",
    )
    stub = [Cell("markdown", texts[0]), Cell("code", 'check("first")'), Cell("markdown", texts[1])]
    stub += [Cell("code", 'check("trips")'), Cell("markdown", texts[2]), Cell("code", 'check("last")')]
    assert prompt_for("trips", [*stub, Cell("markdown", texts[3])]).splitlines() == [*texts[:2], texts[3]]
