"""Common right ways to write an analysis keep their marks, and wrong ways that look like them don't."""

import pytest

from tests.support.survey import Case, assert_marked

LESSON = """
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder
from statsmodels.stats.anova import anova_lm
import statsmodels.formula.api as smf
girls, boys = df.score[df.sex == "f"], df.score[df.sex == "m"]
days = pd.date_range("2024-01-05", periods=200)
log = df.assign(day=[f"{each.day}/{each.month:02}/2024" for each in days])
"""
RIDGE = """
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
$ = make_pipeline(StandardScaler(), PolynomialFeatures({}), Ridge()).fit(df[['age', 'height']], df.score)
"""
MEANS = "means = df.groupby('school').score.agg(['mean', 'sem'])\n$, ax = plt.subplots()\n"
ONE_BY_ONE = MEANS + "for name, row in means.iterrows():\n    ax.bar(name, row['mean'], yerr={}row['sem'])"
AT_ONCE = MEANS + "ax.bar(means.index, means['mean'], yerr=means['sem'])"
TOWNS = "pd.DataFrame({'school': ['Ash', 'Birch', 'Cedar'], 'town': ['X', 'Y', 'Z'], 'day': [1, 2, 3]})"
SPREADS = "spreads = [df.score[:n].{}() for n in (50, 99, 150)]\n$ = pd.Series(spreads)"
OTHER_WAYS = {
    "ridge": Case("Fit it.", RIDGE.format("2, include_bias=False"), RIDGE.format("2"), "correct"),
    "cubic": Case("Fit it.", RIDGE.format("2, include_bias=False"), RIDGE.format("3"), "partial"),
    "bars": Case("Draw it.", AT_ONCE, ONE_BY_ONE.format(""), "correct"),
    "doubled": Case("Draw it.", ONE_BY_ONE.format(""), ONE_BY_ONE.format("2 * "), "partial"),
    "adults": Case("Keep the adults.", "df[df.age > 17]", "df[df.age > 18].reset_index(drop=True)", "partial", "where"),
    "placed": Case(
        "Add that day's town to every row and column.",
        f"adults.merge({TOWNS}[['school', 'town']])",
        f"adults.merge({TOWNS})",
        "carried",
    ),
    "sizes": Case(
        "Give the spreads.", SPREADS.format("std"), SPREADS.format("var").replace("spreads", "own"), "partial"
    ),
    "gap": Case("Give their range.", "sizes.max() - sizes.min()", "max(own) - min(own)", "carried"),
    "typed_gap": Case("Give their sum.", "sizes.sum()", "len(own) * 0.0 + 1234.5678", "wrong"),
}
CODED = """
from sklearn.pipeline import make_pipeline
coder = make_column_transformer((OneHotEncoder({}), ['school']), ('passthrough', ['age']))
$ = make_pipeline(coder, LogisticRegression()).fit(df, df.score > 50)
"""
DATED = "log[log.age > 18].assign(day=lambda table: pd.to_datetime(table.day, {}))"
SHARES = "$ = df.groupby('school').agg(n=('age', 'size'), girls=('sex', lambda each: (each == 'f').sum()))\n"
T_INTERVAL = "stats.t.interval(0.95, {0} - 1, df.score[:{0}].mean(), stats.sem(df.score[:{0}]))"
Z_INTERVAL = "$ = df.score[:{0}].mean() + np.array([-1, 1]) * 1.96 * stats.sem(df.score[:{0}])"
WELCH = "stats.ttest_ind(girls, boys, equal_var=False).pvalue"
ROC = "$, ax = plt.subplots()\nax.plot(*roc_curve(df.age > 22, df.score)[:2])\nax.set(xlabel='{}', ylabel='{}')"
RATES = ROC.format("False positive rate", "True positive rate")
BARS = "$, ax = plt.subplots()\ndf.groupby('school').height.mean().plot.bar(ax=ax)\nax.set(xlabel='{}', ylabel='{}')"
ASK_FOR_AN_INTERVAL = "Give a 95% confidence interval."
OPEN_CHOICES = {
    "coded": Case("Encode the school.", CODED.format(""), CODED.format("drop='first'"), "to_review", "one level"),
    "parsed": Case("Keep the adults.", "log[log.age > 18]", DATED.format("format='%d/%m/%Y'"), "correct"),
    "misread": Case("Keep the adults.", "log[log.age > 18]", DATED.format("format='mixed'"), "partial"),
    "working": Case(
        "What fraction of each school are girls?",
        "(df.sex == 'f').groupby(df.school).mean()",
        SHARES + "$['share'] = $.girls / $.n",
        "to_review",
    ),
    "forty": Case(ASK_FOR_AN_INTERVAL, T_INTERVAL.format(40), Z_INTERVAL.format(40), "to_review", "another quantile"),
    "negated": Case(ASK_FOR_AN_INTERVAL, T_INTERVAL.format(40), f"-np.flip({T_INTERVAL.format(40)})", "partial"),
    "twelve": Case(ASK_FOR_AN_INTERVAL, T_INTERVAL.format(12), Z_INTERVAL.format(12), "partial"),
}
LOOK_RIGHT = {
    "rounded": Case("Use Welch's test.", WELCH, f"round({WELCH}, 3)", "correct"),
    "hidden": Case("Give the spread.", "df.height.std()", "round(df.height.std() * (1 - 1 / 2500), 2)", "to_review"),
    "named": Case("Draw the ROC curve.", RATES, ROC.format("1 - specificity", "Recall"), "correct"),
    "swapped": Case("Draw the ROC curve.", RATES, ROC.format("TPR", "FPR"), "to_review", "label of the other"),
    "unturned": Case("Draw the ROC curve.", RATES, ROC.format("Specificity", "Sensitivity"), "to_review"),
    "pasted": Case(
        "Draw bars.",
        BARS.format("School", "Height"),
        BARS.format("False positive rate", "True positive rate"),
        "to_review",
        "another figure",
    ),
}
ANOVA = "anova_lm(smf.ols('score ~ {}', df.assign(place=df.school)).fit(), typ=2)"
NEIGHBOURS = "KNeighborsClassifier({}).fit(df[['age', 'height']], df.sex)"
SCORES = "PCA(2).fit_transform(df[['age', 'height', 'score']])"
CLOUD = "$, ax = plt.subplots()\nax.scatter(*({} * " + SCORES + ").T)"
BY_SCHOOL = "df.groupby('school').score.mean()"
MODELS = {
    "terms": Case("Test it.", ANOVA.format("C(school) * C(sex)"), ANOVA.format("sex * school"), "correct"),
    "own_terms": Case("Test it.", ANOVA.format("C(school) * C(sex)"), ANOVA.format("sex * place"), "to_review"),
    "fewer_terms": Case("Test it.", ANOVA.format("C(school) * C(sex)"), ANOVA.format("sex + school"), "partial"),
    "neighbours": Case("Fit it.", NEIGHBOURS.format(7), NEIGHBOURS.format("np.int64(7)"), "correct"),
    "signs": Case("Give the scores.", SCORES, f"{SCORES} * [1, -1]", "to_review", "other signs"),
    "cloud": Case("Draw the scores.", CLOUD.format(1), CLOUD.format("[-1, 1]"), "to_review", "mirror image"),
    "hardest": Case("Which is hardest to pass? Give each mean.", BY_SCHOOL, f"{BY_SCHOOL}[::-1]", "correct"),
}


@pytest.mark.slow
@pytest.mark.parametrize("cases", [OTHER_WAYS, OPEN_CHOICES, LOOK_RIGHT, MODELS], ids=["right", "open", "wrong", "fit"])
def test_each_variation_gets_a_teachers_verdict(tmp_path, runner, grade, cases):
    assert_marked(cases, tmp_path, runner, grade, LESSON)
