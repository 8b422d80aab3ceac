"""Figures are compared by what a reader sees, whichever library drew them."""

import warnings
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import plotly.express as px
import plotly.graph_objects as go
import pytest
import seaborn as sns
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.common.run_protocol import Answer, Run
from grader.marking.evidence import Evidence
from grader.marking.keys import Key
from grader.marking.marks import mark
from tests.support.answers import asked, marked
from tests.support.forgeries import tampered

plt.switch_backend("agg")
LIBRARIES = {"np": np, "pd": pd, "plt": plt, "sns": sns, "px": px, "go": go}
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
# Each way to draw a chart must pass for each other way. `v` is always among what is drawn.
CHARTS = {
    "line": [
        "ax.plot(d.year, d.v)",
        "ax.plot(d.year[::-1], d.v[::-1], 'o-'); ax.annotate('a', (2020, 5))",
        "d.plot(x='year', y='v')",
        "sns.lineplot(d, x='year', y='v')",
        "px.line(d, x='year', y='v')",
        "go.Figure(px.line(d, x='year', y='v').to_dict())",
    ],
    "line over categories": [
        "ax.plot(d.month, d.v)",
        "d.plot(x='month', y='v')",
        "sns.lineplot(d, x='month', y='v')",
        "px.line(d, x='month', y='v')",
    ],
    "line over dates": [
        "ax.plot(d.day, d.v)",
        "d.set_index('day').v.plot()",
        "sns.lineplot(d, x='day', y='v')",
        "px.line(d, x='day', y='v')",
    ],
    "lines by group": [
        "[ax.plot(p.year, p.v, label=g) for g, p in d.groupby('g')]; ax.legend()",
        "sns.lineplot(d, x='year', y='v', hue='g')",
        "sns.relplot(d, x='year', y='v', hue='g', kind='line')",
        "px.line(d, x='year', y='v', color='g')",
    ],
    "points": [
        "ax.scatter(d.w, d.v)",
        "ax.plot(d.w, d.v, '.')",
        "d.sample(frac=1, random_state=0).plot.scatter('w', 'v')",
        "px.scatter(d, x='w', y='v')",
    ],
    "points by group": [
        "sns.scatterplot(d, x='w', y='v', hue='g')",
        "sns.scatterplot(d, x='w', y='v', hue='g', legend=False)",
        "[ax.scatter(p.w, p.v, label=g) for g, p in d.groupby('g')]; ax.legend()",
        "ax.scatter(d.w, d.v, c=d.g.map({'a': 0, 'b': 1, 'c': 2}))",
        "px.scatter(d, x='w', y='v', color='g')",
    ],
    "bars over years": [
        "ax.bar(d.year, d.v)",
        "d.plot.bar(x='year', y='v')",
        "sns.barplot(d, x='year', y='v')",
        "ax.barh(d.year.astype(str), d.v)",
        "px.bar(d, x='year', y='v')",
    ],
    "bars over dates": ["ax.bar(d.day, d.v)", "d.plot.bar(x='day', y='v')", "px.bar(d, x='day', y='v')"],
    "bars over categories": [
        "ax.bar(d.month, d.v)",
        "ax.bar(range(12), d.v, color=['r', 'b']); ax.set_xticks(range(12), d.month)",
        "d.sort_values('v').plot.barh(x='month', y='v')",
        "sns.barplot(d, y='month', x='v', hue='month')",
        "px.bar(d, y='month', x='v')",
        "px.histogram(d, x='month', y='v')",
    ],
    "bars of means": [
        "d.groupby('g').v.mean().plot.bar()",
        "sns.barplot(d, x='g', y='v', errorbar=None)",
        "sns.catplot(d, x='g', y='v', kind='bar', errorbar=None)",
    ],
    "bars over months": [
        "ax.bar(d.day, d.v)",
        "ax.bar(d.day.dt.strftime('%b %Y'), d.v)",
        "d.set_index(d.day.dt.to_period('M')).v.plot.bar()",
        "px.bar(x=d.day - pd.offsets.MonthBegin(), y=d.v)",
    ],
    "shading under a curve": [
        "ax.plot(d.year, d.w); ax.fill_between(d.year, d.v, where=d.year < 2020)",
        "ax.plot(d.year, d.w); ax.fill([2012, *d.year[:8], 2019], [0, *d.v[:8], 0], 'r')",
        "px.line(d, x='year', y='w').add_scatter(x=d.year[:8], y=d.v[:8], fill='tozeroy', mode='lines')",
    ],
    "band": [
        "ax.plot(d.day, d.w); ax.fill_between(d.day, d.w - d.v, d.w + d.v)",
        "d.plot(x='day', y='w', x_compat=True).fill_between(d.day, d.w + d.v, d.w - d.v)",
        "px.line(d, x='day', y='w').add_scatter(x=d.day, y=d.w - d.v, mode='lines', line_width=0)"
        ".add_scatter(x=d.day, y=d.w + d.v, mode='lines', fill='tonexty')",
    ],
    "stacked areas": [
        "ax.stackplot(d.year, d.v, d.w)",
        "d.plot.area(x='year', y=['v', 'w'])",
        "px.area(d, x='year', y=['v', 'w'])",
    ],
    "grouped bars": [
        "d.pivot(index='q', columns='g', values='v').plot.bar()",
        "sns.barplot(d, x='q', y='v', hue='g')",
        "[ax.bar(p.q + n / 4 - 0.25, p.v, 0.25) for n, (_, p) in enumerate(d.groupby('g'))]",
        "px.bar(d, x='q', y='v', color='g', barmode='group')",
    ],
    "stacked bars": [
        "d.pivot(index='q', columns='g', values='v').plot.bar(stacked=True)",
        "px.bar(d, x='q', y='v', color='g')",
    ],
    "error bars": [
        "ax.bar(d.month, d.w, yerr=d.v / 9, capsize=3)",
        "d.plot.bar(x='month', y='w', yerr=d.v.to_numpy() / 9)",
        "px.bar(d, x='month', y='w', error_y=d.v / 9)",
    ],
    "histogram": [
        "ax.hist(d.v, bins=range(0, 21, 2))",
        "ax.hist(d.v, bins=range(0, 21, 2), histtype='step')",
        "ax.stairs(*np.histogram(d.v, range(0, 21, 2)))",
        "d.v.plot.hist(bins=range(0, 21, 2), rwidth=0.8)",
        "sns.histplot(d, x='v', bins=range(0, 21, 2))",
        "sns.histplot(d, x='v', bins=range(0, 21, 2), element='step')",
        "px.histogram(d, x='v')",
        "go.Figure(go.Histogram(x=d.v, xbins={'start': 0, 'size': 2}))",
    ],
    "steps": [
        "ax.ecdf(d.v)",
        "sns.ecdfplot(d.v)",
        "ax.step(np.sort(d.v), np.arange(1, 13) / 12, where='post')",
        "px.ecdf(d, x='v')",
    ],
    "boxes": [
        "ax.boxplot([p.v for _, p in d.groupby('g')], tick_labels=list('abc'), showmeans=True)",
        "d.boxplot('v', by='g')",
        "sns.boxplot(d, x='g', y='v')",
        "sns.boxplot(d, y='g', x='v', hue='g', notch=True)",
        "px.box(d, x='g', y='v')",
    ],
    "one box": ["ax.boxplot(d.v)", "d.v.plot.box()", "sns.boxplot(x=d.v)", "px.box(d, y='v')"],
    "heatmap": [
        "sns.heatmap(d.pivot(index='q', columns='g', values='v'), annot=True)",
        "plt.colorbar(ax.imshow(d.pivot(index='q', columns='g', values='v')))",
        "ax.pcolormesh(d.pivot(index='q', columns='g', values='v'))",
        "px.imshow(d.pivot(index='q', columns='g', values='v'))",
    ],
    "picture": [
        "ax.imshow(np.uint8(d.v * 10).reshape(2, 2, 3))",
        "ax.imshow(np.uint8(d.v * 10).reshape(2, 2, 3) / 255)",
        "px.imshow(np.uint8(d.v * 10).reshape(2, 2, 3))",
    ],
    "pie": [
        "ax.pie(d.v[:5], labels=d.month[:5], autopct='%d', startangle=90, shadow=True)",
        "ax.pie(d.v[:5]); ax.legend(ax.patches, d.month[:5])",
        "d[:5].set_index('month').v.sort_values().plot.pie()",
        "px.pie(d[:5], names='month', values='v')",
    ],
    "panels": [
        "[a.scatter(p.w, p.v) for a, (_, p) in zip(plt.subplots(1, 3)[1], d.groupby('g'))]",
        "sns.relplot(d, x='w', y='v', col='g')",
        "px.scatter(d, x='w', y='v', facet_row='g')",
    ],
    "two scales": [
        "ax.plot(d.year, d.v); ax.twinx().plot(d.year, d.w)",
        "d.plot(x='year', y=['v', 'w'], secondary_y='w')",
    ],
    "logarithmic": ["ax.loglog(d.q * 9 + d.index, d.v)", "px.line(x=d.q * 9 + d.index, y=d.v, log_x=True, log_y=True)"],
}


@cache
def table(seed, changed=False):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"v": rng.uniform(1, 9, 12), "w": rng.uniform(1, 9, 12), "month": MONTHS, "g": list("abc") * 4})
    d = d.assign(year=range(2012, 2024), day=pd.date_range("2024-01-31", periods=12, freq="ME"), q=d.index // 3 + 1)
    return d.assign(v=d.v + 8 * (d.index == rng.integers(5))) if changed else d


def drawn(code, d=None, labelled=True):
    """What the last statement returns if that is a whole figure, and else the current one."""
    plt.close("all")
    d = table(0) if d is None else d
    names = LIBRARIES | {
        "d": d,
        "ax": plt.gca() if "ax" in code.replace("axis", "") else None,
        "x": np.linspace(0, 6, 99),
    }
    *first, last = code.split("; ")
    with warnings.catch_warnings(action="ignore"):
        exec("\n".join(first), names)
        result = eval(last, names)
    if isinstance(result, go.Figure):
        return result.update_xaxes(title="x").update_yaxes(title="y").update_layout(xaxis_title="x", yaxis_title="y")
    if labelled:
        plt.gcf().supxlabel("x"), plt.gcf().supylabel("y")
    return result if isinstance(result, sns.axisgrid.Grid) else plt.gcf()


@pytest.mark.parametrize("chart", CHARTS)
@pytest.mark.slow
def test_every_way_to_draw_a_chart_passes_for_every_other_and_other_data_do_not(chart):
    seed = list(CHARTS).index(chart)
    questions = {code: asked(drawn(code, table(seed))) for code in CHARTS[chart]}
    assert not [problem for each in questions.values() for problem in each.problems()]
    for changed, verdict in ((False, "correct"), (True, "wrong")):
        for code in CHARTS[chart]:
            figure = drawn(code, table(seed, changed))
            marks = {solution: marked(figure, question) for solution, question in questions.items()}
            assert not {name: each.feedback for name, each in marks.items() if each.verdict != verdict}, code


CORRELATION = "sns.heatmap(d[['v', 'w', 'q']].corr())"
TWO_LINES = "ax.plot(d.year, d.v, label='train'); ax.plot(d.year, d.w, label='test')"


@pytest.mark.parametrize(
    ("solution", "answer", "found"),
    [
        (CORRELATION, "sns.heatmap([[0]])", "wrong"),
        (CORRELATION, "sns.heatmap(d[['q', 'v', 'w']].corr().round(3))", "correct"),
        (CORRELATION, "sns.heatmap(d[['v', 'w', 'q']].cov())", "wrong"),
        ("ax.imshow(d[['v', 'w']])", "ax.imshow(d[['v', 'w']], origin='lower')", "wrong"),
        ("ax.imshow(d[['v', 'w']])", "ax.imshow(d[['v', 'w']].T)", "wrong"),
        ("ax.plot(d.year, d.v / 10)", "ax.plot(d.year, d.v * 10)", "percent"),
        ("ax.plot(x / 6, x**2 / 36)", "ax.plot(x / 0.06, x**2 / 0.36)", "percent"),
        ("ax.bar(d.month, d.v / 10)", "d.assign(v=d.v * 10).plot.bar(x='month', y='v')", "percent"),
        ("ax.plot(d.year, d.v)", "ax.plot(d.year, d.v.round(3))", "correct"),
        ("ax.plot(d.year, d.v)", "ax.plot(d.year + 1, d.v)", "wrong"),
        ("ax.plot(d.year, d.v)", "ax.plot(d.v)", "wrong"),
        ("ax.plot(d.year, d.v)", "ax.plot(d.year, d.v); ax.axhline(3); ax.plot(2020, 5, '*')", "correct"),
        ("ax.bar(d.month, d.v)", "ax.bar(d.month, d.v); ax.axhline(3); ax.plot(d.month, d.w)", "to_review"),
        ("ax.plot(d.year, d.v)", "ax.plot(d.v, d.year)", "wrong"),
        ("ax.plot(d.year, d.v)", "ax.plot(d.year, d.v); ax.plot(d.year, d.v.rolling(3).mean())", "correct"),
        ("ax.plot(d.year, d.v)", "[ax.plot(d.year, d.v * n) for n in range(1, 5)]", "wrong"),
        ("ax.plot(d.year, d.v)", "ax.bar(d.year, d.v)", "other-chart"),
        ("ax.scatter(d.w, d.v)", "ax.plot(d.w, d.v)", "other-chart"),
        ("ax.scatter(d.w, d.v)", "sns.regplot(d, x='w', y='v')", "correct"),
        ("ax.scatter(d.w, d.v)", "sns.scatterplot(d, x='w', y='v', hue='g', style='q')", "correct"),
        ("ax.scatter(d.w, d.v)", "[ax.scatter(*each) for each in zip(d.w, d.v)]", "correct"),
        ("sns.scatterplot(d, x='w', y='v', hue='g')", "ax.scatter(d.w, d.v)", "wrong"),
        ("sns.scatterplot(d, x='w', y='v', hue='g')", "sns.scatterplot(d, x='w', y='v', hue='q')", "wrong"),
        ("ax.plot(x, np.sin(x))", "t = np.arange(0, 6.01, 0.02); ax.plot(t, np.sin(t))", "correct"),
        ("ax.plot(x, np.sin(x))", "t = np.arange(0, 6.01, 0.02); ax.plot(t, np.sin(1.03 * t))", "wrong"),
        ("ax.plot(x, np.sin(x))", "ax.plot(x[:50], np.sin(x[:50]))", "wrong"),
        ("ax.plot(np.cos(x), np.sin(x))", "sns.lineplot(x=np.cos(x), y=np.sin(x))", "wrong"),
        ("ax.plot(d.w, 2 * d.w + 1)", "ax.plot([0, 10], [1, 21])", "correct"),
        (
            "ax.plot(d.w, 2 * d.w + 1)",
            "ax.axline((0, 1), slope=2); ax.set(xlim=(1, 9), ylim=(0, 30))",
            "correct",
        ),
        ("ax.plot(d.w, 2 * d.w + 1)", "ax.plot([0, 10], [1, 22])", "wrong"),
        ("ax.hist(d.v); ax.axvline(d.v.mean())", "ax.hist(d.v); ax.vlines(d.v.mean(), 0, 3)", "correct"),
        ("ax.hist(d.v); ax.axvline(d.v.mean())", "px.histogram(d, x='v').add_vline(d.v.mean())", "correct"),
        ("ax.hist(d.v); ax.axvline(d.v.mean())", "ax.hist(d.v); ax.axvline(d.v.median())", "wrong"),
        ("ax.hist(d.v); ax.axvline(d.v.mean())", "ax.hist(d.v); ax.plot([d.v.mean()] * 2, [0, 3])", "correct"),
        ("ax.hist(d.v); ax.axvline(d.v.mean())", "ax.hist(d.v); ax.plot([d.v.median()] * 2, [0, 3])", "wrong"),
        ("sns.boxplot(d, x='g', y='v')", "sns.boxplot(d, hue='g', y='v')", "correct"),
        ("sns.boxplot(d, x='g', y='v')", "sns.boxplot(d, hue=d.g.map(dict(zip('abc', 'bac'))), y='v')", "wrong"),
        ("px.histogram(d, x='g')", "px.histogram(d, y='g')", "correct"),
        ("ax.hist(d.v)", "sns.histplot(d.v, bins=10, kde=True)", "correct"),
        ("ax.hist(d.v)", "ax.hist(d.v, bins=5)", "wrong"),
        ("ax.hist(d.v)", "ax.hist(d.v, density=True)", "wrong"),
        ("ax.semilogy(d.year, d.v)", "ax.plot(d.year, d.v)", "axis-scale"),
        ("ax.semilogy(d.year, d.v)", "ax.loglog(d.year, d.v)", "axis-scale"),
        ("sns.ecdfplot(d.v)", "ax.step(np.sort(d.v), np.arange(1, 13) / 12, where='pre')", "wrong"),
        ("d.plot.bar(x='month', y=['v', 'w'])", "ax.bar(d.month, d.v); ax.bar(d.month, d.w)", "other-chart"),
        ("ax.pie([1, 2], labels=['a', 'b'])", "ax.pie([1, 2], labels=['a (1)', 'b (2)'])", "correct"),
        ("ax.plot(d.year, d.v)", "d.assign(y=d.day.dt.to_period('Y') + d.index - 12).plot(x='y', y='v')", "correct"),
        (
            CHARTS["panels"][1],
            "[(a.scatter(p.w, p.v), a.set(title=g))"
            " for a, g, (_, p) in zip(plt.subplots(3)[1], 'bac', d.groupby('g'))]",
            "wrong",
        ),
        ("ax.bar(d.month, d.v)", "ax.bar(d.month[::-1], d.v)", "wrong"),
        ("ax.bar(d.month, d.v)", "ax.bar(range(12), d.v)", "wrong"),
        ("ax.bar(d.year, d.v)", "ax.bar(d.year, d.v, bottom=3)", "wrong"),
        (CHARTS["stacked bars"][0], CHARTS["grouped bars"][0], "other-chart"),
        ("ax.pie(d.v, labels=d.month)", "ax.pie(d.v, labels=d.month[::-1])", "wrong"),
        ("ax.stem(d.year, d.v)", "ax.stem(d.year, d.w)", "wrong"),
        (TWO_LINES, "ax.plot(d.year, d.v, label='Test'); ax.plot(d.year, d.w, label='Train')", "wrong"),
        (TWO_LINES, "ax.plot(d.year, d.w, label='held out'); ax.plot(d.year, d.v)", "correct"),
        (
            "[a.plot(x, f(x)) for a, f in zip(plt.subplots(2)[1], (np.sin, np.cos))]",
            "[a.plot(x, np.sin(x), x, np.cos(x)) for a in plt.subplots(2)[1]]",
            "wrong",
        ),
        (CHARTS["panels"][0], CHARTS["points by group"][0], "wrong"),
    ],
)
def test_what_a_reader_would_say(solution, answer, found):
    got = marked(drawn(answer), asked(drawn(solution)))
    assert (got.mistake or got.verdict) == found, got.feedback


@pytest.mark.parametrize(
    "returning",
    ["ax", "ax.plot([])", "ax.hist([])", "ax.bar(0, 0)", "(plt.gcf(), ax)", "np.array([ax])", "ax.scatter([], [])"],
)
def test_whatever_a_plotting_call_returns_stands_for_its_axes(returning):
    question = asked(drawn("ax.plot(d.year, d.v)", labelled=False))
    assert marked(eval(returning, LIBRARIES | {"ax": plt.gca(), "d": table(0)}), question).verdict == "correct"


@pytest.mark.parametrize(
    ("code", "problem", "warning"),
    [
        ("ax.contour(np.eye(3))", "", "has contours"),
        ("ax.quiver([1], [1])", "", "has arrows"),
        ("plt.axes(projection='3d').scatter(d.v, d.w, d.q)", "", "has 3-D axes"),
        ("px.sunburst(d, path=['g'])", "", "has a sunburst trace"),
        ("ax.set_title('empty')", "nothing is drawn", ""),
        ("ax.plot(d.v); ax.fill_between(d.index, d.v, d.w)", "", ""),
        ("ax.scatter(x, x**2, c=x, s=x)", "", "markers of several sizes and a scale of colours"),
        ("sns.barplot(d, x='g', y='v')", "", "seaborn's error bars"),
        ("ax.plot(d.v); ax.add_patch(plt.Circle((0, 0)))", "", "a shape (Circle)"),
        ("sns.barplot(d, x='q', y='v', hue='g')", "", ""),
        ("sns.boxplot(d, x='q', y='v', hue='g')", "", ""),
    ],
)
def test_build_says_what_it_cannot_read(code, problem, warning):
    question = asked(drawn(code))
    for said, words in ((list(question.problems()), problem), (list(question.warnings("")), warning)):
        assert [words in each for each in said] == ([True] if words else [])


@cache
def sample(chart):
    figure = drawn(CHARTS[chart][0])
    return asked(figure), figure


@given(data=st.data(), chart=st.sampled_from(["line", "bars over categories", "heatmap", "histogram", "pie", "band"]))
@settings(max_examples=300)
def test_no_tampering_with_a_figure_breaks_marking(data, chart):
    question, figure = sample(chart)
    run = Run({"x": Answer("x", data.draw(tampered(figure)))})
    (found,) = mark(Key("quiz", "Quiz", (question,)), (), Evidence({0: run}))
    assert found.feedback or found.verdict == "correct"
