"""Full marks for a figure mean that all of it was compared. What can't be compared goes to a person."""

import random

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import PolyCollection
from msgspec.structs import replace

from grader.author import Mistake
from grader.common.run_protocol import Answer
from grader.student import practice_key
from grader.values.digests import digest_of
from tests.support.answers import asked, crossed, marked
from tests.values.test_figures import drawn, table

SINE = "ax.plot(x, np.sin(x))"
SHADED = SINE + "; ax.fill_between(x, np.sin(x), where=x > 4)"
LINE, POINTS, BARS = "ax.plot(d.year, d.v)", "ax.scatter(d.w, d.v)", "ax.bar(d.month, d.v)"
SORTED = "d.sort_values('v', ascending=False)"
MANY = "m = pd.DataFrame({'g': np.arange(120) % 4, 'v': np.resize(d.v, 120) * np.linspace(1, 2, 120)}); "


@pytest.fixture(autouse=True)
def seeded_bootstrap(monkeypatch):
    """Seeds `default_rng()` as the grader's kernels do. Each figure still gets other random numbers."""
    monkeypatch.setitem(vars(np.random.bit_generator), "randbits", random.Random(0).getrandbits)


def found(solution, answer, **fields):
    question = replace(asked(drawn(solution)), **fields)
    assert not list(question.problems())
    got = marked(drawn(answer), question)
    assert (got.score is None) == (got.verdict == "to_review")
    return got.mistake or got.verdict


# The ways in one row draw the same figure. `v` shows only in the part that isn't read as a series.
PARTS = {
    "contours": ["ax.contour(np.outer(d.v, d.w))", "plt.colorbar(ax.contour(np.outer(d.v, d.w), cmap='gray'))"],
    "filled contours": ["ax.scatter(d.w, d.q); ax.contourf(np.outer(d.v, d.w))"],
    "sizes": [
        "ax.scatter(d.w, d.q, s=d.v)",
        "d[::-1].plot.scatter('w', 'q', s=d.v[::-1] * 30)",
        "sns.scatterplot(d, x='w', y='q', size='v')",
        "px.scatter(d, x='w', y='q', size='v')",
    ],
    "colours": [
        "ax.scatter(d.w, d.q, c=d.v)",
        "d.plot.scatter('w', 'q', c='v', cmap='plasma')",
        "px.scatter(d, x='w', y='q', color='v')",
    ],
    "arrows": ["ax.quiver(d.w, d.q, d.v, d.w)", "ax.quiver(d.w, d.q, d.v, d.w, color='r'); plt.gcf().canvas.draw()"],
    "3-D points": [
        "plt.axes(projection='3d').scatter(d.w, d.q, d.v, s=d.w)",
        "plt.axes(projection='3d', elev=5).scatter(d.w, d.q, d.v, s=d.w, c='r'); plt.gcf().canvas.draw()",
    ],
    "violins": [
        "sns.violinplot(d, x='g', y='v', inner=None)",
        "sns.violinplot(d, x='g', y='v', inner=None, color='r')",
    ],
    "a surface": ["plt.axes(projection='3d').plot_surface(*np.meshgrid(d.w, d.year), np.outer(d.v, d.w))"],
    "a number": [
        "ax.plot(d.w); ax.text(1, 2, f'sum = {d.v.sum():.1f}')",
        "ax.plot(d.w); ax.text(3, 3, f'Sum={d.v.sum():.1f}')",
    ],
    "a number on the page": ["ax.plot(d.w); plt.figtext(0, 0, f'{d.v.sum():.1f}')"],
    "a number in the legend": ["ax.plot(d.w, label=f'area {d.v.sum():.1f}')", "ax.plot(d.w, label=f'{d.v.sum():.3f}')"],
    "a shape": [
        "ax.add_patch(plt.Circle((0, 0), d.v.sum()))",
        "ax.add_artist(plt.Circle((0, 0), d.v.sum(), color='r'))",
    ],
    "an arrow": ["ax.plot(d.w); ax.annotate('', (1, d.v.sum()), (0, 0), arrowprops={})"],
    "hexagons": ["ax.hexbin(d.w, d.q, d.v, gridsize=4)"],
    "a table": ["ax.plot(d.w); ax.table([d.v.round(1)])"],
    "an inset": ["ax.plot(d.w); ax.inset_axes((0, 0, 0.3, 0.3)).plot(d.v)"],
    "error bars by hand": ["[ax.plot([n, n], [0, v], 'k') for n, v in enumerate(d.v)]"],
    "an image's extent": ["ax.imshow(np.eye(3), extent=(0, d.v.sum(), 0, 1))"],
    "opacities": ["ax.scatter(d.w, d.q, alpha=d.v / 20)"],
    "plotly's 3-D": [
        "px.scatter_3d(d, x='w', y='q', z='v')",
        "go.Figure(px.scatter_3d(d, x='w', y='q', z='v').to_dict())",
    ],
    "plotly's violins": ["px.violin(d, x='g', y='v')"],
    "plotly's bar colours": ["px.bar(d, x='month', y='w', color='v')"],
    "plotly's error bars across": ["px.scatter(d, x='w', y='q', error_x='v')"],
    "plotly's text": ["px.line(d, x='year', y='w').add_annotation(x=2015, y=1, text=f'{d.v.sum():.1f}')"],
    "plotly's labels": ["px.scatter(d, x='w', y='q', text='v')"],
}


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.sampled
def test_the_same_unread_part_is_right_and_other_data_in_it_go_to_a_person(part):
    seed = list(PARTS).index(part)
    questions = [asked(drawn(code, table(seed))) for code in PARTS[part]]
    assert not [problem for each in questions for problem in each.problems()]
    for changed, verdicts in ((False, {"correct"}), (True, {"to_review"})):
        for code in PARTS[part]:
            figure = drawn(code, table(seed, changed))
            assert {marked(figure, each).verdict for each in questions} == verdicts, code


def test_shading_in_the_wrong_place_is_wrong():
    assert found(SHADED, SINE + "; ax.fill_between(x, np.sin(x), where=x < 1)") == "wrong"


def test_a_second_series_is_not_given_full_marks():
    assert found(SINE, SINE + "; ax.plot(x, np.cos(x))") == "to_review"


@pytest.mark.parametrize(
    ("waves", "is_right"), [("1, 2, 3, 4", True), ("4, 2, 3, 1", True), ("1, 2, 3, 5", False), ("1, 2, 3, 3", False)]
)
def test_a_grid_needs_each_panel_once_in_any_place(waves, is_right):
    grid = "[a.scatter(x, np.sin(k * x)) for a, k in zip(plt.subplots(4)[1], ({}))]"
    assert (found(grid.format("1, 2, 3, 4"), grid.format(waves)) == "correct") == is_right


def test_a_pie_may_have_labels_where_the_solution_has_none():
    assert found("ax.pie([3, 4])", "pd.Series([3, 4]).plot.pie()") == "correct"


@pytest.mark.parametrize(
    ("solution", "answer", "verdict"),
    [
        # Areas.
        (SHADED, SINE, "wrong"),
        ("[ax.fill_between(p.year, p.v) for p in (d[:4], d[3:])]", "ax.fill_between(d.year, d.v)", "correct"),
        ("ax.fill_between(d.year, d.v)", "[ax.fill_between(p.year, p.v) for p in (d[:4], d[3:])]", "correct"),
        (SHADED, SINE + "; ax.fill_between(x, np.sin(x))", "wrong"),
        (SHADED, SINE + "; t = np.linspace(4, 6); ax.fill_between(t, np.sin(t))", "to_review"),
        (SHADED, SINE + "; ax.axvspan(4, 6)", "to_review"),
        (SHADED, SHADED + "; ax.fill_between(x, np.sin(x), where=x < 1)", "to_review"),
        (SHADED, SINE + "; ax.fill_between(x, np.cos(x), where=x > 4)", "wrong"),
        ("ax.fill_between(x, x**2)", "t = np.linspace(0, 6, 500); ax.fill_between(t, t**2)", "correct"),
        (SINE + "; ax.fill_between(x, np.sin(x))", SINE, "to_review"),
        (SINE + "; ax.axvspan(1, 2)", "px.line(x=x, y=np.sin(x)).add_vrect(1, 2)", "correct"),
        (SINE + "; ax.axvspan(1, 2)", SINE + "; ax.axvspan(3, 4)", "wrong"),
        (SINE + "; ax.axhspan(0, 0.5)", SINE + "; ax.axhspan(0, 0.7)", "to_review"),
        (
            LINE + "; ax.fill_between(d.year, d.v - 1, d.v + 1)",
            LINE + "; ax.fill_between(d.year, d.v - 2, d.v + 2)",
            "wrong",
        ),
        ("ax.stackplot(d.year, d.v, d.w)", "ax.stackplot(d.year, d.w, d.v)", "to_review"),
        ("sns.kdeplot(d.v)", "sns.kdeplot(d.v, fill=True)", "correct"),
        ("sns.kdeplot(d.v, fill=True)", "sns.kdeplot(d.v + 4, fill=True)", "wrong"),
        # seaborn's intervals.
        (MANY + "sns.barplot(m, x='g', y='v')", MANY + "sns.barplot(m, x='g', y='v', capsize=0.2)", "correct"),
        (MANY + "sns.barplot(m, x='g', y='v')", MANY + "m.groupby('g').v.mean().plot.bar()", "to_review"),
        (MANY + "sns.barplot(m, x='g', y='v')", MANY + "sns.barplot(m, x='g', y='v', errorbar='se')", "to_review"),
        (MANY + "sns.lineplot(m, x='g', y='v')", MANY + "sns.lineplot(m, x='g', y='v')", "correct"),
        (MANY + "sns.lineplot(m, x='g', y='v')", MANY + "m.groupby('g').v.mean().plot()", "to_review"),
        (MANY + "sns.lineplot(m, x='g', y='v')", MANY + "sns.lineplot(m, x='g', y='v', errorbar='sd')", "to_review"),
        (MANY + "m.groupby('g').v.mean().plot()", MANY + "sns.lineplot(m, x='g', y='v')", "correct"),
        (MANY + "sns.lineplot(m, x='g', y='v', err_style='bars')",) * 2 + ("correct",),
        (MANY + "sns.regplot(m, x='g', y='v')", MANY + "sns.lmplot(m, x='g', y='v')", "correct"),
        (MANY + "sns.regplot(m, x='g', y='v')", MANY + "sns.regplot(m, x='g', y='v', ci=50)", "to_review"),
        (MANY + "sns.pointplot(m, x='g', y='v')", MANY + "sns.pointplot(m, x='g', y='v', capsize=0.1)", "correct"),
        ("sns.pointplot(d, x='g', y='v', errorbar='sd')", "sns.pointplot(d, x='g', y='v', errorbar='se')", "to_review"),
        (
            "sns.barplot(d, x='g', y='v', errorbar='sd')",
            "g = d.groupby('g').v; g.mean().plot.bar(yerr=g.std())",
            "correct",
        ),
        # Other parts that aren't read.
        ("sns.violinplot(d, y='v')", "ax.violinplot(d.v)", "to_review"),
        ("ax.scatter(d.w, d.v, s=d.q)", POINTS, "to_review"),
        ("ax.scatter(d.w, d.v, s=d.q)", "ax.scatter(d.v, d.w, s=d.q)", "wrong"),
        ("sns.scatterplot(d, x='w', y='v', style='g')", "sns.scatterplot(d, x='w', y='v', style='q')", "to_review"),
        ("sns.scatterplot(d, x='w', y='q', hue='v')", "sns.scatterplot(d, x='w', y='q', hue='year')", "to_review"),
        ("sns.barplot(d, x='month', y='v', hue='q')", BARS, "to_review"),
        (POINTS + "; [ax.text(*each) for each in zip(d.w, d.v, d.month)]", POINTS, "to_review"),
        ("ax.bar_label(ax.bar(d.month, d.v))", BARS, "correct"),
        ("plt.polar(d.w, d.v)", "ax.plot(d.w, d.v)", "to_review"),
        ("ax.hist(d.v, cumulative=True)", "px.histogram(d, x='v', cumulative=True)", "to_review"),
        ("ax.contour(np.eye(3))", "ax.set_title('empty')", "wrong"),
        # Further data.
        (SINE, SINE + "; ax.plot(x, x)", "to_review"),
        (SINE, SINE + "; ax.scatter(x, np.cos(x))", "to_review"),
        (SINE, "ax.fill_between(x, np.sin(x), np.cos(x) - 2)", "to_review"),
        (SINE, SINE + "; ax.contour(np.eye(3))", "to_review"),
        (SINE, "[a.plot(x, f(x)) for a, f in zip(plt.subplots(2)[1], (np.cos, np.sin))]", "to_review"),
        (POINTS, POINTS + "; ax.scatter(d.v, d.w)", "to_review"),
        (BARS, "d.plot.bar(x='month', y=['v', 'w'])", "to_review"),
        ("ax.bar(['a', 'b'], [1, 2])", "pd.DataFrame([[1, 5], [2, 3]], ['a', 'b']).plot.bar()", "to_review"),
        ("ax.pie([3, 4])", "[a.pie(v) for a, v in zip(plt.subplots(2)[1], ([3, 4], [1, 4]))]", "to_review"),
        (BARS + "; ax.axhline(d.v.mean())", BARS + "; ax.axhline(d.v.mean()); ax.axhline(d.v.median())", "to_review"),
        (POINTS + "; ax.plot([0, 9], [1, 8])", POINTS + "; ax.plot([0, 9], [1, 8], [0, 9], [3, 4])", "to_review"),
        ("px.line(d, x='year', y='v')", "px.line(d, x='year', y=['v', 'w'])", "to_review"),
        # Innocent additions.
        (SINE, SINE + "; ax.scatter(x, np.sin(x)); ax.axhline(0.1); ax.plot(1.57, 1, 'r*')", "correct"),
        (SINE, SHADED + "; ax.axvspan(0, 1); ax.annotate('top', (1.57, 1), (2, 1), arrowprops={})", "correct"),
        (LINE, LINE + "; ax.plot(d.year, np.polyval(np.polyfit(d.year, d.v, 1), d.year))", "correct"),
        (LINE, LINE + "; ax.fill_between(d.year, d.v - 1, d.v + 1); ax.errorbar(d.year, d.v, 1)", "correct"),
        (LINE, LINE + "; [ax.plot(d.year, d.v.ewm(n).mean()) for n in (1, 2, 3)]", "to_review"),
        (POINTS, "sns.lmplot(d, x='w', y='v', hue='g', ci=None)", "correct"),
        (POINTS, "sns.scatterplot(d, x='w', y='v', hue='g', size='q'); plt.plot(5, 5, 'k*')", "correct"),
        (BARS, BARS + "; ax.bar(d.month[3], d.v[3], color='r'); ax.plot(d.month, d.v)", "correct"),
        ("ax.hist(d.v, density=True)", "ax.hist(d.v, density=True); sns.kdeplot(d.v, fill=True)", "correct"),
        ("sns.boxplot(d, x='g', y='v')", "sns.boxplot(d, x='g', y='v'); sns.stripplot(d, x='g', y='v')", "to_review"),
        ("ax.plot(d.year, d.v.rolling(3).mean())", LINE + "; ax.plot(d.year, d.v.rolling(3).mean())", "correct"),
        ("ax.plot(d.day, d.v)", "d.plot(x='day', y='v').fill_between([10**15, 10**16], 1, [2, 3])", "to_review"),
        (LINE, LINE + "; ax.plot(d.year, d.v, 'o'); ax.axvline(2015); ax.axvline(2018)", "correct"),
        # Pies without labels.
        ("pd.Series([3, 4]).plot.pie()", "ax.pie([3, 4])", "correct"),
        ("ax.pie([3, 4])", "px.pie(values=[4, 3], names=[2023, 2024])", "correct"),
        ("ax.pie([3, 4])", "pd.Series([3, 5]).plot.pie()", "wrong"),
        ("pd.Series([3, 4]).plot.pie()", "pd.Series([3, 4], [1, 0]).plot.pie()", "wrong"),
    ],
)
@pytest.mark.sampled
def test_what_a_marker_would_say(solution, answer, verdict):
    assert found(solution, answer) == verdict


@pytest.mark.parametrize(
    ("solution", "answer", "verdict"),
    [
        (POINTS, "ax.plot(d.w, d.v, 'o-')", "other-chart"),
        (POINTS, POINTS + "; ax.plot(d.w, d.v)", "other-chart"),
        (POINTS, "px.line(d, x='w', y='v', markers=True)", "other-chart"),
        ("ax.scatter(d.q, d.v)", "sns.lineplot(d, x='q', y='v', marker='o', estimator=None)", "other-chart"),
        (
            "sns.scatterplot(d, x='w', y='v', hue='g')",
            "px.line(d, x='w', y='v', color='g', markers=True)",
            "other-chart",
        ),
        (POINTS, "sns.lineplot(d, x='w', y='v', marker='o')", "to_review"),
        ("ax.scatter(d.day, d.v)", "ax.plot(d.day[::-1], d.v[::-1], 'o-')", "to_review"),
        (POINTS, "ax.plot(d.w, d.v, 'o')", "correct"),
        (POINTS, POINTS + "; ax.plot(d.w[:4], d.v[:4])", "correct"),
        (POINTS + "; ax.plot(d.w, d.v)", "ax.plot(d.w, d.v, 'o-')", "correct"),
        ("ax.plot(d.w, d.v)", "ax.plot(d.w, d.v, 'o-')", "correct"),
    ],
)
def test_points_that_are_joined_unasked_are_another_chart(solution, answer, verdict):
    assert found(solution, answer) == verdict


@pytest.mark.parametrize(
    ("one", "other", "verdict"),
    [
        ("ax.hist(d.v)", "px.histogram(d, x='v', nbins=10)", "correct"),
        ("ax.hist(d.v)", "px.histogram(d, x='v', nbins=3)", "wrong"),
        ("ax.hist(d.v)", "px.histogram(d, y='v', nbins=50)", "wrong"),
        ("ax.hist(d.day)", "px.histogram(d, x='day', nbins=10)", "correct"),
        ("ax.hist(d.v, range(0, 11, 2))", "px.histogram(d, x='v', nbins=5)", "correct"),
        ("ax.hist(d.v, range(0, 11, 2))", "go.Figure(go.Histogram(x=d.v, xbins_size=2))", "correct"),
        ("ax.hist(d.v, range(0, 11, 2))", "go.Figure(go.Histogram(x=d.v, xbins_size=5))", "wrong"),
        ("sns.displot(d, x='v', col='q', bins=8)", "px.histogram(d, x='v', facet_col='q', nbins=8)", "correct"),
        ("px.histogram(d, x='v', nbins=10)", "px.histogram(d, x='v', nbins=3)", "wrong"),
        ("px.histogram(d, x='v', nbins=10)", "px.histogram(d, x='v', nbins=11)", "correct"),  # The same picture.
        ("px.histogram(d, x='v', nbins=10)", "px.histogram(d, x='v')", "correct"),
    ],
)
def test_the_bins_that_a_plotly_histogram_asks_for_must_fit(one, other, verdict):
    assert found(one, other) == found(other, one) == verdict


def test_an_artist_of_an_unknown_class_always_goes_to_a_person():
    class Cloud(PolyCollection):
        pass

    figure = drawn(LINE)
    plt.gca().add_collection(Cloud([[(0, 0), (1, 1), (2, 0)]]))
    got = marked(figure, asked(figure))
    assert (got.verdict, got.score) == ("to_review", None)
    assert "a shape (Cloud)" in got.feedback


def test_a_written_mistake_may_lie_in_a_part_that_is_not_read():
    by_q = Mistake("by-quarter", drawn("ax.scatter(d.w, d.v, s=d.q)"), "The sizes show the quarter.")
    question = asked(drawn("ax.scatter(d.w, d.v, s=d.w)"), mistakes=[by_q])
    marks = [marked(drawn(f"ax.scatter(d.w, d.v, s=9 * d.{each})"), question) for each in "wqv"]
    assert [each.mistake or each.verdict for each in marks] == ["correct", "by-quarter", "to_review"]


def test_a_figure_that_is_carried_from_an_earlier_slip_may_not_hedge_either():
    question, slipped = asked(drawn(SINE)), "ax.plot(x, np.sin(2 * x))"
    answers = (Answer("x", crossed(drawn(slipped + more))) for more in ("; ax.axhline(0)", "; ax.plot(x, np.cos(x))"))
    assert [bool(question.not_compared(each)) for each in answers] == [False, True]


def test_a_typed_part_does_not_pass_under_a_redraw():
    first, second = (asked(drawn(f"ax.plot(d.w); ax.text(0, 0, 'mean {each}')")) for each in (1.5, 2.5))
    question = replace(first, is_formula=True, expected=first.expected + second.expected)
    assert [question.is_right(each.right, 1) for each in (first, second)] == [False, True]


@pytest.mark.parametrize(
    ("solution", "answer", "verdict"),
    [
        (SORTED + ".plot.bar('month', 'v')", BARS, "wrong"),
        (SORTED + ".plot.bar('month', 'v')", SORTED + "[::-1].plot.bar('month', 'v')", "wrong"),
        (SORTED + ".plot.bar('month', 'v')", SORTED + "[::-1].plot.barh('month', 'v')", "correct"),
        (SORTED + ".plot.bar('month', 'v')", SORTED + ".plot.barh('month', 'v')", "to_review"),
        (SORTED + ".plot.bar('month', 'v')", SORTED + ".plot.barh('month', 'v').invert_yaxis()", "correct"),
        (SORTED + "[::-1].plot.barh('month', 'v')", f"sns.barplot({SORTED}, y='month', x='v')", "correct"),
        (SORTED + "[::-1].plot.barh('month', 'v')", "d.plot.barh('month', 'v')", "wrong"),
        (SORTED + ".plot.bar('year', 'v')", "ax.bar(d.year, d.v)", "wrong"),
        (SORTED + ".plot.bar('year', 'v')", f"s = {SORTED}; ax.bar(s.year, s.v)", "wrong"),
        (SORTED + ".plot.bar('year', 'v')", f"s = {SORTED}; ax.bar(s.year.astype(str), s.v)", "correct"),
        (SORTED + ".plot.bar('month', 'v')", f"px.bar({SORTED}, x='month', y='v')", "correct"),
        (SORTED + ".plot.bar('month', 'v')", f"px.bar({SORTED}, x='month', y='v', color='g')", "wrong"),
        (
            SORTED + ".plot.bar('month', 'v')",
            "px.bar(d, 'month', 'v').update_xaxes(categoryorder='total descending')",
            "correct",
        ),
        (
            SORTED + ".plot.bar('month', 'v')",
            "px.bar(d, 'v', 'month').update_yaxes(categoryorder='total ascending')",
            "correct",
        ),
        (
            SORTED + ".plot.bar('month', 'v')",
            f"px.bar(d, 'month', 'v', category_orders={{'month': list({SORTED}.month)}})",
            "correct",
        ),
        (
            SORTED + ".plot.bar('month', 'v')",
            f"px.bar({SORTED}, 'month', 'v').update_xaxes(categoryorder='category ascending')",
            "wrong",
        ),
        (SORTED + ".plot.bar('month', ['v', 'w'])", "d.sort_values('w')[::-1].plot.bar('month', ['v', 'w'])", "wrong"),
        (SORTED + ".plot.bar('month', ['v', 'w'])", SORTED + ".plot.bar('month', ['w', 'v'])", "correct"),
        ("ax.bar(list('abcd'), [3, 2, 2, 1])", "ax.bar(list('acbd'), [3, 2, 2, 1])", "correct"),
        ("ax.bar(list('abcd'), [3, 2, 2, 1])", "ax.pie([1, 2, 2, 3], labels=list('dcba'))", "wrong"),
        ("d.sort_values('month').plot.bar('month', 'v')", BARS, "correct"),
    ],
)
@pytest.mark.sampled
def test_order_counts_where_the_solution_sorts_bars_by_length(solution, answer, verdict):
    assert found(solution, answer, is_ranked=True) == verdict


def test_order_is_free_where_the_solution_does_not_sort():
    assert found("ax.bar(list('abc'), [3, 2, 1])", "ax.bar(list('bac'), [2, 3, 1])") == "correct"


def over(places, kind="bar"):
    return f"ax.{kind}({places}, [5, 3, 4])"


MONTH_STARTS, QUARTER_ENDS = (f"pd.date_range('2024', periods=3, freq='{each}')" for each in ("MS", "QE"))


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (over(MONTH_STARTS), over(["Jan 2024", "Feb 2024", "Mar 2024"]), True),
        (over(MONTH_STARTS), over(["Jan 2023", "Feb 2023", "Mar 2023"]), False),
        (over(MONTH_STARTS), over(["Feb 2024", "Mar 2024", "Apr 2024"]), False),
        (over(MONTH_STARTS), over(["2024Q1", "2024Q2", "2024Q3"]), False),
        (over(MONTH_STARTS), over(MONTH_STARTS.replace("MS", "ME")), True),
        (over(MONTH_STARTS), over(MONTH_STARTS + " - pd.Timedelta(days=1)"), False),
        (over(MONTH_STARTS), over(["2024-01", "2024-02", "2024-03"]), True),
        (over(MONTH_STARTS), over(["01/01/2024", "01/02/2024", "01/03/2024"]), True),
        (over(MONTH_STARTS), over(["January", "February", "March"]), True),
        (over(MONTH_STARTS, "plot"), over(["Jan-24", "Feb-24", "Mar-24"], "plot"), True),
        (over(MONTH_STARTS, "plot"), over(MONTH_STARTS.replace("MS", "ME"), "plot"), True),
        (f"pd.Series([5, 3, 4], {MONTH_STARTS}).plot()", over(["1/2024", "2/2024", "3/2024"], "plot"), True),
        (over(["Jan 2024", "Feb 2024", "Mar 2024"]), over(["2024-01", "2024-02", "2024-03"]), True),
        (over(["Jan 2024", "Apr 2024", "Jul 2024"]), over(["2024Q1", "2024Q2", "2024Q3"]), False),
        (over(QUARTER_ENDS), over(["Q1 2024", "Q2 2024", "Q3 2024"]), True),
        (over(QUARTER_ENDS), over(QUARTER_ENDS.replace("QE", "QS")), True),
        (over(QUARTER_ENDS), over(MONTH_STARTS), False),
        (over(QUARTER_ENDS.replace("QE", "YE")), over([2024, 2025, 2026]), True),
        (over(QUARTER_ENDS.replace("QE", "YE")), over([2025, 2026, 2027]), False),
        (over(QUARTER_ENDS.replace("QE", "D")), over(["1 Jan 2024", "2 Jan 2024", "3 Jan 2024"]), True),
        (over(QUARTER_ENDS.replace("QE", "D")), over(["Jan 02", "Jan 03", "Jan 04"]), False),
        (over(["Mon", "Tue", "Wed"]), over(["Monday", "Tuesday", "Wednesday"]), True),
    ],
)
@pytest.mark.sampled
def test_dates_match_in_any_spelling_but_other_periods_do_not(one, other, is_same):
    assert {found(one, other), found(other, one)} == {"correct" if is_same else "wrong"}


# Of the figure in the test below. It names the area and the sizes as unread, and holds nothing of them.
KEY_WITHOUT_DIGESTS = (
    "grader-key-2:eNqNkD9OwzAUxtMWpIwdGX0AxMyA1IiBvYILuMlLecKJU9upSjduQEIWtkKTKCxIbCwsaTfu0DP0CIQ4kRomPLzPfz5_Pz_vj"
    "KMCFiBslJDOQlxmChWDdFxN32YhSIXcl9HOOE7VfQDvVzgNBYybg1d0XhZ5wNFX8nu0N-qRulx4BSVuba3SA7AVONFDJnB6q6Iku6mSnA-PqoB"
    "xxXBypq25lvhpfQ2zqK5JXfXOc04JQx-S_DJ0XRDrC_c8GmxPNHU_0mpYWkzr0BcPeq2xNbQXTKtOf8xUGDBYGWVnqaXh60Y7_P52-Jff4fZ7r"
    "cFsuMN_8FKGUq1072V58Ib406PiDoQk3CUS5iAoIxKXIL9-P5wxcAgVQE_JhPoO4YLMkVefVgceZG-KQFBboQ2bH_LExAg="
)


def test_a_key_that_was_handed_out_without_digests_still_passes_a_right_answer():
    (question,) = practice_key.decode(KEY_WITHOUT_DIGESTS).questions
    code = "ax.plot([1, 2, 3], [2, 1, 3]); ax.fill_between([1, 2, 3], [2, 0, 1]); ax.scatter([1, 2], [3, 4], s=[1, 2])"
    assert [marked(drawn(each), question).verdict for each in (code, code.replace("4", "5"))] == ["correct", "wrong"]


def test_a_plain_figure_keeps_the_digest_that_stubs_and_gradebooks_hold():
    digests = [digest_of(crossed(drawn(code))) for code in ("ax", "ax.bar(['a', 'b'], [1, 2])")]
    assert digests == ["75b8c2771d0e3a069396", "1f9c86a466ed6ddebcc3"]
