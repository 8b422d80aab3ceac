"""Feedback names the real fault of an analysis, and blames nothing that is right."""

import pytest

from tests.support.survey import Case, assert_marked

LESSON = """
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.metrics import confusion_matrix, precision_score, recall_score
truth, guess = (df.score > 50).astype(int), (df.height > 170).astype(int)
girls, boys = df.score[df.sex == "f"], df.score[df.sex == "m"]
counts = pd.crosstab(df.school, df.commute)
old, new = df[df.year < 2022], df[df.year >= 2022]
"""
SCORES = "$ = {{}}\n$['p'] = precision_score(truth, guess{0})\n$['r'] = recall_score(truth, guess{0})"
SPREAD = "np.sqrt(np.var(girls.values{0}) + np.var(boys.values{0}))"
TESTED = "stats.chi2_contingency(counts)"
BY_SCHOOL = "df.groupby('school').agg(n=('age', 'size'), tall=('height', 'mean'), age=('age', 'mean'))"
BOXES = "import seaborn as sns\n$, ax = plt.subplots()\nsns.boxplot(df, x='sex', y='{}', ax=ax)\n{}"
CAPTIONS = "ax.set(xlabel='A', ylabel='B', title='C')\nax.set_xticks([0, 1], ['f', 'm'], color='k', ha='right')"
CASES = {
    "scores": Case("Score it.", SCORES.format(""), SCORES.format(", average='weighted'"), "partial", "`average`"),
    "spread": Case("Use sample variances.", SPREAD.format(", ddof=1"), SPREAD.format(""), "partial", "`ddof`"),
    "unpacked": Case("Test it.", f"$, _, _, _ = {TESTED}", f"_, $, _, _ = {TESTED}", "wrong", "another order"),
    "tested": Case("Test it.", f"{TESTED}[0]", "stats.chisquare(counts['bus'])[0]", "wrong", "`chisquare` is the test"),
    "signed": Case("Sum it up.", BY_SCHOOL, f"$ = {BY_SCHOOL}\n$['age'] = -$['age']", "partial", "Only `age` is off"),
    "named": Case(
        "Give the columns `n`, `tall` and `age`.",
        BY_SCHOOL,
        f"$ = {BY_SCHOOL}\n$.columns = ['a', 'b', 'c']",
        "partial",
        "the names that this line gives",
        "doesn't belong",
    ),
    "spare": Case(
        "Correlate the score with age and height.",
        "df[['age', 'height']].corrwith(df['score'])",
        "df.corr(numeric_only=True)['score'].drop('score')",
        "partial",
        "`'year'`",
        "isn't the one that is needed",
    ),
    "boxes": Case("Draw boxes.", BOXES.format("score", ""), BOXES.format("height", CAPTIONS), "partial", "`y`"),
    "bars": Case(
        "Draw a bar chart of the mean score.",
        "$, ax = plt.subplots()\ndf.groupby('sex').score.mean().plot.bar(ax=ax)",
        "import seaborn as sns\n$, ax = plt.subplots()\nsns.countplot(df, x='school', hue='sex', ax=ax)",
        "wrong",
        never_says='"bar"',
    ),
}
CURVE = "$, ax = plt.subplots()\nspreads = [df.score[:n].{}() for n in range(10, {})]\nax.plot(range(10, {}), spreads)"
GAPS = "sum(each.{} > 3000 for each in pd.to_timedelta(df.age % 3 * 1440 + df.age * 2, unit='min'))"
WIDE = "df[df.age > 27].pivot_table(index='year', columns='school', values='score'{})"
MORE_CASES = {
    "short": Case("Draw it.", CURVE.format("std", 22, 22), CURVE.format("std", 21, 21), "partial", "ends too soon"),
    "squared": Case("Draw it.", CURVE.format("std", 22, 22), CURVE.format("var", 22, 22), "partial", "a square"),
    "gaps": Case(
        "Count the long ones.",
        GAPS.format("total_seconds()"),
        GAPS.format("seconds"),
        "partial",
        "less than a day",
    ),
    "zeros": Case("Tabulate it.", WIDE.format(""), WIDE.format("") + ".T.fillna(0).T", "partial", "`0`"),
    "shares": Case(
        "Give the weighted share of each school.",
        "(df.age / df.age.to_numpy().sum()).groupby(df.school).sum()",
        "pd.Series(df.school[df.age > 0].tolist()).value_counts(normalize=True)",
        "wrong",
        "use the weights",
    ),
    "by_hand": Case(
        "Run a z-test.",
        "sm.stats.proportions_ztest([40, 55], [100, 110])[1]",
        "a, b = 40 / 100, 55 / 110\n$ = 2 * stats.norm.sf((b - a) / (a * (1 - a) / 100 + b * (1 - b) / 110) ** 0.5)",
        "wrong",
        never_says="mentions",
    ),
    "reseeded": Case(
        "Simulate it.",
        "rng = np.random.default_rng(1)\n$ = np.std([rng.choice(girls, 9).mean() for _ in range(50)])",
        "def draw():\n    return np.random.default_rng(1).choice(girls, 9).mean()\n"
        "$ = np.var([draw() for _ in range(50)])",
        "wrong",
        "afresh",
    ),
    "each_seeded": Case(
        "Simulate it.",
        "rng = np.random.default_rng(2)\n$ = np.std([rng.choice(boys, 9).mean() for _ in range(50)])",
        "def one(n):\n    return np.random.default_rng(n).choice(boys, 40).max()\n"
        "$ = np.var([one(n=n) for n in range(50)])",
        "wrong",
        never_says="afresh",
    ),
    "split": Case(
        "Give the mean of the first 150 rows.",
        "df.score[:150].mean()",
        "from sklearn.model_selection import train_test_split\n$ = np.median(train_test_split(df.height.values)[1])",
        "wrong",
        "at random",
    ),
    "specificity": Case(
        "Give the specificity.",
        "tn, fp, fn, tp = confusion_matrix(truth, guess).ravel()\n$ = tn / (tn + fp)",
        "tn, fp, fn, tp = confusion_matrix(truth, guess).ravel()\n$ = tn / (tn + fn)",
        "partial",
        never_says="wrong way round",
    ),
}
FIT, ERROR = "smf.ols('score ~ age', old).fit()", "(new.score - model.predict({})).abs().mean()"
RANKED = "stats.mannwhitneyu(priced.cost[priced.sex == 'f'], priced.cost[priced.sex == 'm']).pvalue"
SMOOTH = "kept.set_index('height').score.sort_index().rolling({}, min_periods=1).mean()"
AFTER_A_SLIP = {
    "kept": Case("Keep those over 20.", "df[df.age > 20]", "df[df.age > 21]", "partial"),
    "smooth": Case("Smooth it.", SMOOTH.format(7), SMOOTH.format(6), "partial", "a fault of its own", "lacks"),
    "priced": Case(
        "Add `cost`.",
        "df.assign(cost=df.age * 0.1 + df.year % 3 * 0.1)",
        "df.assign(cost=(df.age * 0.1 + df.year % 3 * 0.1).round(2))",
        "correct",
    ),
    "ranked": Case("Test it.", RANKED, RANKED, "correct"),
    "model": Case("Fit it.", FIT, "sm.OLS(old.score, sm.add_constant(old[['age', 'height', 'year']])).fit()", "wrong"),
    "error": Case("Score it.", ERROR.format("new"), ERROR.format("new[['age']]"), "to_review", "fails with your"),
    "refit": Case(
        "Give the largest error on the new rows.",
        "(new.score - model.predict(new)).max()",
        "sm.OLS(new.score, sm.add_constant(new.age)).fit().resid.max()",
        "wrong",
        "never uses `model`",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("cases", [CASES, MORE_CASES, AFTER_A_SLIP], ids=["alone", "more", "after a slip"])
def test_feedback_names_the_fault(cases, tmp_path, runner, grade):
    assert_marked(cases, tmp_path, runner, grade, LESSON)
