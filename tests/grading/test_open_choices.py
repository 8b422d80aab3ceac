"""What a prompt leaves to the student costs no marks. Each such case has a neighbour that the prompt rules out."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.common.base import Cell
from grader.common.results import Mark
from grader.common.run_protocol import Answer, Run
from grader.grading.diagnosis.wrong_values import about_value
from grader.grading.for_review.near_misses import with_near_misses
from grader.grading.for_review.unexplained_gaps import with_unexplained_gaps
from grader.grading.question_code import NotebookCode
from grader.marking.evidence import Evidence
from grader.values.reshaping import shaped_like
from tests.support import notebooks
from tests.support.forgeries import forged, tampered
from tests.support.survey import Case, assert_marked, survey_course

BY_SCHOOL = "df.groupby('school').score.agg(['mean', 'max'])"
NAMED = "df.groupby('school').score.agg(mean_score='{}', max_score='{}')"
CROSSED, COUNTED = "pd.crosstab(df.school, df.commute)", "df.groupby(['school', 'commute']).size()"
BANDS = "pd.cut(df.score, [{}, {}, 60, {}]).value_counts(sort=False)"
OLDER = "$ = df.copy()\n$['later'] = $.age + 1"
REGROUPED = "pd.concat([part.assign(later=part.age + 1) for _, part in df.groupby('school')], ignore_index=True)"
ABOVE = "def $(values):\n    return [each for each in {} if each > 3]"
LISTS = "cases=[([9, 1, 5, 7],), ([4, 8, 2, 6],)]"
TABLES = {
    "own_names": Case("Give each school's mean and max.", BY_SCHOOL, NAMED.format("mean", "max"), "to_review"),
    "mixed_up": Case("Give each school's mean and max.", BY_SCHOOL, NAMED.format("max", "mean"), "wrong"),
    "told_names": Case("Give each school's `mean` and `max`.", BY_SCHOOL, NAMED.format("mean", "max"), "partial"),
    "one_hot": Case(
        "Encode the school.",
        "pd.get_dummies(df.school)",
        "pd.DataFrame({f'is_{each.lower()}': df.school == each for each in ('Cedar', 'Ash', 'Birch')})",
        "to_review",
    ),
    "listed": Case("Count each school's ways to commute.", CROSSED, COUNTED, "to_review", "another layout"),
    "flat": Case("Count each school's ways to commute.", CROSSED, f"{COUNTED}.reset_index(name='n')", "to_review"),
    "crossed": Case("Count each school's ways to commute.", COUNTED, CROSSED, "to_review", "another layout"),
    "turned": Case("Count each school's ways to commute.", CROSSED, f"{CROSSED}.T", "to_review"),
    "told_rows": Case("Count them, with the schools as rows.", CROSSED, f"{CROSSED}.T", "partial"),
    "told_shape": Case(
        "Make a wide table.", CROSSED.replace("commute", "sex"), COUNTED.replace("commute", "sex"), "partial", "layout"
    ),
    "other_counts": Case("Count each school's ways to commute.", CROSSED, f"{COUNTED} * 3 + 1", "wrong"),
    "edges": Case("Count each band.", BANDS.format(0, 40, "np.inf"), BANDS.format("-np.inf", 40, 999), "correct"),
    "inner_edge": Case("Count each band.", BANDS.format(0, 40, "np.inf"), BANDS.format(-1, 45, 999), "partial"),
    "cut_short": Case("Count each band.", BANDS.format(0, 40, "np.inf"), BANDS.format(0, 40, 80), "partial"),
    "regrouped": Case("Add `later`, next year's age.", OLDER, REGROUPED, "to_review", "order"),
    "quartiles": Case(
        "Give the quartiles.",
        "df.score.quantile([0.25, 0.5, 0.75])",
        "import statistics\n$ = statistics.quantiles(df.score)",
        "to_review",
    ),
    "kept": Case(
        "Return those above 3.", ABOVE.format("values"), ABOVE.format("sorted(values)"), "to_review", "", "", LISTS
    ),
    "in_place": Case("Make a copy of `df` with `later`.", OLDER, "$ = df\n$['later'] = $.age + 1", "to_review", "copy"),
}

DATED = """
df["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(200) * 7 % 180, unit="D")
places = pd.DataFrame({"school": ["Ash", "Birch", "Cedar"], "town": ["N", "S", "N"], "size": [9, 7, 4]})
from sklearn.metrics import confusion_matrix
truth, guess = (df.score > 50).astype(int), (df.height > 170).astype(int)
"""
BEST = "df.groupby({}).score.sum().idxmax()"
MONTH = BEST.format("df.day.dt.to_period('M')")
BY_SEX, SPAN = "df.groupby('sex').height.mean()", "df.day.max() - df.day.min()"
GAPS = "df[['age', 'height', 'year', 'sex']].assign(score=df.score.where(df.age > 20)).isna()"
DAYS = "df.groupby(df.day.dt.{}).score.mean()"
FIFTHS = "df.groupby(pd.qcut(df.height, 5{}), observed=True)[['age', 'score']].mean()"
LIMITS = "df.score.mean() + np.array([0, -1, 1]) * {} * df.score.sem()"
FROM_A_FIT = "__import__('statsmodels.api').api.OLS(df.score, np.ones(200)).fit(use_t=False)"
SHARE = "(df.age > 20).mean()"
KEYED = "df.merge(places.rename(columns={'school': 'place'}), left_on='school', right_on='place')"
GIRLS = "df[df.sex == 'f']"
WALD = f"p = {SHARE}\n$ = p + np.array([-1, 1]) * {{}} * (p * (1 - p) / 200) ** 0.5"
WILSON = "tuple(stats.binomtest((df.age > 20).sum(), 200).proportion_ci(method='wilson'))"
PARAMETERS = "import statsmodels.formula.api as smf\n$ = smf.ols('score ~ age', df).fit().params"
SUMMARY = "dict(mean=df.score.mean(), median=float(df.score.median()), spread=df.score.std())"
LABELS = {
    "in_words": Case("In which month is it highest?", MONTH, BEST.format("df.day.dt.strftime('%B %Y')"), "correct"),
    "last_day": Case(
        "In which month is it highest?", MONTH, "df.resample('ME', on='day').score.sum().idxmax()", "correct"
    ),
    "no_year": Case("In which month is it highest?", MONTH, BEST.format("df.day.dt.month"), "to_review"),
    "another": Case("In which month is it highest?", MONTH, "'December 2024'", "wrong", never_says="is needed"),
    "other_year": Case("In which month is it highest?", MONTH, BEST.format("df.day.dt.strftime('%B 2023')"), "partial"),
    "passed": Case("How much time passed?", SPAN, f"({SPAN}).days", "to_review"),
    "told_unit": Case("How many hours passed?", f"({SPAN}).days * 24", SPAN, "wrong"),
    "by_week": Case(
        "Count them in each week.",
        "df.resample('W', on='day').size()",
        "df.groupby(df.day.dt.isocalendar().week).size()",
        "to_review",
    ),
    "pairs": Case("Give each sex's mean height.", BY_SEX, f"list({BY_SEX}.items())", "to_review"),
    "beside": Case("Give each sex's mean height.", BY_SEX, f"{BY_SEX}.to_frame().assign(n=1)", "to_review"),
    "crossed": Case("Give each sex's mean height.", BY_SEX, f"list(zip('mf', {BY_SEX}))", "wrong"),
    "told_keys": Case("Use the keys `f` and `m`.", BY_SEX, f"dict(zip(['girls', 'boys'], {BY_SEX}))", "wrong"),
    "any_gap": Case("Count each one's gaps.", f"{GAPS}.sum()", f"{GAPS}.sum() * 0", "partial", never_says="Much of it"),
    "margins": Case(
        "Give the matrix.", "confusion_matrix(truth, guess)", "pd.crosstab(truth, guess, margins=True)", "to_review"
    ),
    "tallest": Case(
        "Give the five tallest.",
        "df.nlargest(5, 'height')",
        "df.nlargest(5, 'height')[['school', 'height']]",
        "to_review",
    ),
    "area": Case(
        "Integrate the root.",
        "2 / 3 * 5000**1.5",
        "from scipy.integrate import trapezoid\n$ = trapezoid(np.sqrt(np.arange(5001)))",
        "to_review",
        "five digits",
    ),
    "per_cent": Case("What share is older than 20?", SHARE, f"100 * {SHARE}", "to_review", "percentage"),
    "of_one": Case("What share is older than 20?", f"100 * {SHARE}", SHARE, "to_review", "percentage"),
    "told_fraction": Case("Give the share as a fraction.", SHARE, f"100 * {SHARE}", "partial"),
    "with_sign": Case("What percentage is that?", f"100 * {SHARE}", f"format({SHARE}, '.1%')", "to_review", "text"),
    "told_number": Case("Give the percentage as a number.", f"100 * {SHARE}", f"format({SHARE}, '.1%')", "partial"),
    "in_a_row": Case("Give the mean, the median and the spread.", SUMMARY, f"tuple({SUMMARY}.values())", "to_review"),
    "by_day": Case(
        "Give the mean for each day of the week.", DAYS.format("dayofweek"), DAYS.format("day_name()"), "correct"
    ),
    "from_sunday": Case(
        "Give the mean for each weekday.", DAYS.format("dayofweek"), DAYS.format("strftime('%w')"), "partial"
    ),
    "told_days": Case(
        "Give it for each weekday, by name.", DAYS.format("day_name()"), DAYS.format("dayofweek"), "to_review"
    ),
    "fifths": Case("Give each fifth's means.", FIFTHS.format(""), FIFTHS.format(", labels=[1, 2, 3, 4, 5]"), "correct"),
    "worded": Case("Give each fifth's means.", FIFTHS.format(""), FIFTHS.format(", labels=list('abcde')"), "to_review"),
    "joined": Case(
        "Add each one's town.",
        "df.merge(places[['school', 'town']])",
        "df.merge(places)",
        "correct",
    ),
    "limited": Case(
        "Add each one's town, but not its size.",
        "df.merge(places[['school', 'town']])",
        "df.merge(places)",
        "to_review",
        "`size`",
        "order",
    ),
    "told_join": Case(
        "Add only the town.", "df.merge(places[['school', 'town']])", "df.merge(places)", "wrong", never_says="town"
    ),
    "one_key": Case("Add each one's town.", KEYED, f"{KEYED}.drop(columns='place')", "correct"),
    "other_key": Case("Add each one's town.", KEYED, f"{KEYED}.drop(columns='school')", "correct"),
    "no_key": Case("Add each one's town.", KEYED, f"{KEYED}.drop(columns=['place', 'school'])", "partial"),
    "filtered": Case("Take the girls.", GIRLS, f"{GIRLS}.drop(columns='sex')", "correct"),
    "told_all": Case("Take the girls, with all their columns.", GIRLS, f"{GIRLS}.drop(columns='sex')", "partial"),
    "boys": Case("Take the girls.", GIRLS, "df[df.sex == 'm'].drop(columns='sex')", "partial"),
    "reset": Case(
        "Take the girls.", GIRLS, f"{GIRLS}.reset_index(drop=True).assign(age=0)", "partial", never_says="lacks the row"
    ),
    "scored": Case("Give an interval for the share.", WALD.format(1.96), WILSON, "to_review", "standard interval"),
    "ninety": Case(
        "Give an interval for the share.", WALD.format(1.96), WALD.format("stats.t.ppf(0.95, 199)"), "partial"
    ),
    "by_name": Case("Give the slope and the intercept.", "np.polyfit(df.age, df.score, 1)", PARAMETERS, "to_review"),
    "own_median": Case(
        "Do not use a built-in median function.",
        "sum(sorted(df.score)[99:101]) / 2",
        "np.median(df.score)",
        "to_review",
    ),
    "limits": Case(
        "Give the mean and its limits.",
        LIMITS.format(1.96),
        f"[df.score.mean(), *{FROM_A_FIT}.conf_int().iloc[0]]",
        "correct",
    ),
    "simulated": Case(
        "Simulate it with the seed 1.",
        "rng = np.random.default_rng(1)\n$ = np.mean([rng.permutation(df.score)[:9].max() for _ in range(400)])",
        "dice = np.random.default_rng(1)\n"
        "$ = dice.permuted(np.tile(df.score[::-1], (400, 1)), axis=1).T[-9:].max(0).mean()",
        "to_review",
        "random draws",
    ),
    "differs": Case(
        "Does Welch's test find a difference?",
        "bool(stats.ttest_ind(df.age, df.score, equal_var=False).pvalue < 0.05)",
        "bool(stats.ttest_ind(df.age, df.score).pvalue < 0.05)",
        "to_review",
        "`equal_var`",
    ),
}

FITTING = """
import statsmodels.formula.api as smf
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
df["passed"] = (df.score + 3 * df.age > 125).astype(int)
X = df[["age", "height"]]
"""
LOGISTIC, BY_FORMULA = "LogisticRegression(C=1e12).fit(X, df.passed)", "smf.logit('passed ~ age + height', df).fit()"
SCALED = "make_pipeline(StandardScaler(), LogisticRegression(C=1e12)).fit(X, df.passed)"
MODELS = {
    "scaled": Case("Fit a logistic regression.", LOGISTIC, SCALED, "to_review", "scaled"),
    "unscaled": Case("Fit it without scaling.", LOGISTIC, SCALED, "partial"),
    "nearly": Case("Fit it.", BY_FORMULA, "LogisticRegression(C=0.5).fit(X, df.passed)", "to_review", "solver"),
    "library": Case(
        "Fit `passed` on `age` and `height` with scikit-learn.",
        "LogisticRegression(C=0.01).fit(X, df.passed)",
        BY_FORMULA,
        "wrong",
        "another library",
        "mentions",
    ),
    "odds": Case(
        "Fit it.",
        BY_FORMULA,
        f"import statsmodels.api as sm\ntable = sm.stats.Table2x2(np.array([[3, 4], [5, 6]]))\n$ = {BY_FORMULA}",
        "correct",
    ),
    "level": Case(
        "Fit it, with Cedar as the reference.",
        """smf.ols('score ~ C(school, Treatment("Cedar"))', df).fit()""",
        "smf.ols('score ~ school', df).fit()",
        "to_review",
        "reference",
    ),
    "chance": Case(
        "Give the first one's chance.",
        "LogisticRegression().fit(X, df.passed).predict_proba(X)[0, 1]",
        f"{BY_FORMULA}.predict()[0]",
        "to_review",
    ),
    "ridge": Case("Fit a line.", "smf.ols('score ~ age + height', df).fit()", "Ridge().fit(X, df.score)", "wrong"),
}

VALIDATED = (
    "from sklearn.model_selection import KFold, cross_val_score\n"
    "from sklearn.neighbors import KNeighborsClassifier as Near\n"
    "$ = cross_val_score({}, X, df.passed, cv={}).mean()"
)
CLUSTERS = "__import__('sklearn.cluster').cluster.KMeans(3, random_state=0).fit_predict(X{})"
SENTENCE, DECADES = "f'The mean is {df.score.mean():.1f}'", "df.groupby((df.age // 5 * 5){})"
GAPPY = "$ = df.score.where(df.age > 18)\n$ = "
TOP = "df.groupby('school').{}.sum().idxmax()"
METHODS = {
    "mixed": Case("Use 5 folds.", VALIDATED.format("Near()", 5), VALIDATED.format("Near()", "KFold(5)"), "to_review"),
    "told": Case("Stratify them.", VALIDATED.format("Near()", 5), VALIDATED.format("Near()", "KFold()"), "partial"),
    "ten": Case("Use 5 folds.", VALIDATED.format("Near()", 5), VALIDATED.format("Near()", "KFold(10)"), "partial"),
    "raw": Case(
        "Score it on standardised features.",
        VALIDATED.format("make_pipeline(StandardScaler(with_std=False), Near())", 5),
        VALIDATED.format("Near()", 5),
        "to_review",
        "scale",
    ),
    "from_one": Case("Cluster them.", CLUSTERS.format(""), CLUSTERS.format("") + " + 1", "to_review", "clusters"),
    "by_age": Case("Cluster them.", CLUSTERS.format(""), CLUSTERS.format("[['age']]"), "partial"),
    "said": Case("Report the mean in a sentence.", SENTENCE, SENTENCE.replace("mean is", "average is"), "to_review"),
    "missaid": Case("Report the mean in a sentence.", SENTENCE, SENTENCE.replace("mean()", "max()"), "partial"),
    "bands": Case(
        "Count each band.",
        DECADES.format("") + ".size()",
        DECADES.format(".astype(str)") + "[['sex']].count()",
        "to_review",
    ),
    "filled": Case(
        "Fill the gaps with each school's median.",
        GAPPY + "$.fillna($.groupby(df.school).transform('median'))",
        GAPPY + "$.groupby(df.school).apply(lambda part: part.fillna(part.median()))",
        "to_review",
    ),
    "short": Case(
        "Give the correlation.",
        "df.age.corr(df.age + df.height)",
        "round(df.age.corr(df.age + df.height), 2)",
        "to_review",
    ),
    "paired": Case(
        "Give it.",
        "df.score.corr(df.score + df.age)",
        "stats.pearsonr(df.score, df.score + df.age)",
        "partial",
        never_says="sum",
    ),
    "largest": Case(
        "Which school has the highest total score?", TOP.format("score"), TOP.format("age"), "to_review", "`age`"
    ),
    "unequal": Case(
        "Do they differ?",
        "bool(stats.ttest_ind(df.age, df.score).pvalue < 0.05)",
        "df.age.mean() != df.score.mean()",
        "to_review",
    ),
    "runner_up": Case(
        "Give the second highest.",
        "few = [3, 1, 7, 9]\n$ = sorted(few)[-2]",
        "few = [3, 1, 7, 9]\n$ = few[-2]",
        "to_review",
    ),
}

AXES = "$, ax = plt.subplots()\n"
RATES = AXES + "ax.bar(['Ash', 'Birch', 'Cedar'], {} * (df.score > 50).groupby(df.school).mean())"
HEAT = AXES + "import seaborn as sns\nc = df[['age', 'height', 'score']].corr()\nsns.heatmap({}, ax=ax)"
STEPS = AXES + "x = np.sort(df.score)\nax.step(x, np.arange(1, 201) / 200, where='post')"
DOTS = AXES + "ax.plot(np.sort(df.{}), np.arange(1, 201) / 200, '.')"
COUNTS = AXES + "n, edges = np.histogram(df.score)\nax.bar(edges[:-1], n, 0.9 * np.diff(edges), align='{}')"
MEANS = AXES + "df.groupby('school').score.mean().plot.bar(ax=ax)\nax.set(xlabel='{}', ylabel='{}')"
MARKED = AXES + "ax.hist(df.score)\nax.axvline(df.score.median(), label='{}')\nax.legend()"
BOXES = AXES + "ax.boxplot([df.score[df.sex == each] for each in 'fm']{})"
WEEKS = AXES + "ax.plot(pd.date_range('2024-01-01', periods=9, freq='7D') + pd.Timedelta(days={}), df.score[:9])"
AGES = AXES + "counts = df.age.value_counts(sort=False)\nax.bar({}, counts)"
TWO_LINES = AXES + "df[['height', 'score']][:9].plot(ax=ax)\nax.legend({})"
HISTOGRAM, SCHOOLS = AXES + "ax.hist(df.score)", MEANS.format("School", "Mean score")
SPARSE = "df.pivot_table('score', 'age', 'year', 'count')"
COLOURED = AXES + "ax.scatter(df.height, df.score, c=1 * (df.sex == 'm')){}"
PERCENT_AXIS = "\nax.set_ylabel('Passed (%)')"
PERCENT_TICKS = "\nax.yaxis.set_major_formatter(__import__('matplotlib').ticker.PercentFormatter(1))"
CURVE = AXES + "ax.plot({0} * np.linspace(0, 1, 30), {0} * np.linspace(0, 1, 30) ** 0.3)"
MATRIX = (
    "from sklearn.metrics import ConfusionMatrixDisplay\n"
    "$ = ConfusionMatrixDisplay.from_predictions(1 * (df.score > 50), 1 * (df.height > 170), {}).figure_"
)
FIGURES = {
    "false_unit": Case("Draw the pass rate.", RATES.format(100), RATES.format(1) + PERCENT_AXIS, "to_review", "%"),
    "only_labelled": Case("Draw the pass rate.", RATES.format(1), RATES.format(1) + PERCENT_AXIS, "to_review", "%"),
    "true_unit": Case("Draw the pass rate.", RATES.format(1), RATES.format(100) + PERCENT_AXIS, "correct"),
    "formatted": Case(
        "Draw the pass rate.", RATES.format(1), RATES.format(1) + PERCENT_AXIS + PERCENT_TICKS, "correct"
    ),
    "all_small": Case("Draw the percentage.", RATES.format(0.9), RATES.format(0.9) + PERCENT_AXIS, "correct"),
    "out_of_100": Case("Draw the ROC curve.", CURVE.format(1), CURVE.format(100), "to_review", "percentage"),
    "by_row": Case("Draw the confusion matrix.", MATRIX.format(""), MATRIX.format("normalize='true'"), "to_review"),
    "told_counts": Case("Draw the counts.", MATRIX.format(""), MATRIX.format("normalize='true'"), "partial"),
    "classes": Case("Draw the matrix.", MATRIX.format(""), MATRIX.format("display_labels=['no', 'yes']"), "correct"),
    "classes_swapped": Case(
        "Draw the matrix.",
        MATRIX.format(""),
        MATRIX.format("display_labels=['pass', 'no pass']"),
        "to_review",
        "classes",
    ),
    "times_100": Case("Draw each school's pass rate.", RATES.format(1), RATES.format(100), "correct"),
    "over_100": Case("Draw each school's pass rate.", RATES.format(100), RATES.format(1), "correct"),
    "ruled": Case("Draw each school's pass rate.", RATES.format(1), RATES.format(1) + "\nax.axhline(1.05)", "correct"),
    "told_unit": Case("Draw the pass rate as a fraction.", RATES.format(1), RATES.format(100), "partial"),
    "half": Case("Draw a heatmap.", HEAT.format("c"), HEAT.format("c, mask=np.triu(c != 2, 1)"), "correct"),
    "rounded": Case("Draw a heatmap.", HEAT.format("c"), HEAT.format("c.round(2)"), "correct"),
    "zeros": Case("Draw a heatmap.", HEAT.format(SPARSE), HEAT.format(f"{SPARSE}.fillna(0)"), "correct"),
    "hidden": Case("Draw a heatmap.", HEAT.format("c"), HEAT.format("c, mask=c < 1"), "partial"),
    "by_hand": Case("Draw the ECDF of the score.", STEPS, DOTS.format("score"), "correct"),
    "by_scipy": Case("Draw the ECDF of the score.", STEPS, AXES + "stats.ecdf(df.score).cdf.plot(ax)", "correct"),
    "of_heights": Case("Draw the ECDF of the score.", STEPS, DOTS.format("height"), "partial"),
    "narrow": Case("Draw a histogram in 10 bins.", HISTOGRAM, COUNTS.format("edge"), "correct"),
    "shifted": Case("Draw a histogram in 10 bins.", HISTOGRAM, COUNTS.format("center"), "wrong"),
    "to_the_ends": Case("Draw a box for each sex.", BOXES.format(""), BOXES.format(", whis=(0, 100)"), "to_review"),
    "mislabelled": Case(
        "Draw the mean score.", SCHOOLS, MEANS.format("School", "Total score"), "to_review", "statistic"
    ),
    "one_entry": Case(
        "Colour them by sex.", COLOURED.format(""), COLOURED.format("\nax.legend(['f', 'm'])"), "to_review"
    ),
    "counted": Case("Draw the mean score.", SCHOOLS, MEANS.format("School", "Number of pupils"), "to_review"),
    "average": Case("Draw the mean score.", SCHOOLS, MEANS.format("Place", "Average points"), "correct"),
    "one_swap": Case(
        "Draw the mean score.", SCHOOLS, MEANS.format("Score", "Place"), "to_review", "label of the other"
    ),
    "mondays": Case("Draw it by week.", WEEKS.format(6), WEEKS.format(0), "correct"),
    "week_late": Case("Draw it by week.", WEEKS.format(6), WEEKS.format(13), "partial", "x values"),
    "in_words": Case(
        "Draw bars.", AGES.format("counts.index"), AGES.format("[f'{n} years' for n in counts.index]"), "correct"
    ),
    "renamed": Case(
        "Draw a line for each.", TWO_LINES.format(""), TWO_LINES.format("['score', 'height']"), "partial", "legend"
    ),
    "no_entries": Case("Add a legend.", MARKED.format("median"), MARKED.format(""), "partial", "asks for a legend"),
    "legend": Case("Mark the median.", MARKED.format("median"), MARKED.format("mean"), "to_review", "statistic"),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cases", "lesson"),
    [(TABLES, ""), (LABELS, DATED), (MODELS, FITTING), (METHODS, FITTING), (FIGURES, "")],
    ids=["tables", "labels", "models", "methods", "figures"],
)
def test_only_what_the_prompt_asks_for_counts(cases, lesson, tmp_path, runner, grade):
    assert_marked(cases, tmp_path, runner, grade, lesson)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "below", "verdict"),
    [
        ("df.age.mean()", "mean = ...", "to_review"),
        ("df.age.mean()", "for mean in range(3):\n    pass", "to_review"),
        ("df.age.max()", "mean = ...", "unanswered"),
        ("df.age.mean()", "mean = 3", "wrong"),
    ],
)
def test_a_right_answer_that_is_overwritten_by_accident_is_no_zero(first, below, verdict, tmp_path, runner, grader_for):
    root = survey_course({"mean": Case("Give the mean age.", "df.age.mean()", "", "")}, tmp_path, runner)
    lesson = [cell for cell in notebooks.NotebookCode("survey", root).cells() if "mean" not in cell.source]
    cells = [*lesson, Cell("code", f"mean = {first}"), Cell("code", below)]
    assert grader_for("survey", root).grade(cells).result.questions[0].verdict == verdict


@pytest.mark.slow
def test_no_value_breaks_the_second_look_at_a_wrong_answer(tmp_path, runner, grader_for):
    names = "own_names crossed edges regrouped kept in_words passed by_week margins tallest nearly by_hand half mondays"
    cases = {name: (FIGURES | MODELS | LABELS | TABLES)[name] for name in names.split()}
    solution = grader_for("survey", survey_course(cases, tmp_path, runner, DATED + FITTING)).solution_code
    questions = st.sampled_from(list(solution.questions.values()))

    @settings(max_examples=1500)
    @given(question=questions, source=questions, data=st.data())
    def check(question, source, data):
        values = forged | st.just(source.right) | tampered(question.right, is_captured=True)
        run = Run({question.id: (answer := Answer(question.id, data.draw(values)))})
        work = NotebookCode(solution.bundle, solution.placement, run, solution)
        marks = [Mark(id=question.id, verdict="wrong", score=0, max_score=1)]
        (mark,) = with_unexplained_gaps(with_near_misses(marks, work, evidence := Evidence({0: run})), work, evidence)
        assert mark.score in (0, None)
        assert all(isinstance(sentence, str) for sentence in about_value(question, answer, work))

    check()


PLACES = 'places = pd.DataFrame({"place": ["Ash", "Birch", "Cedar"], "fee": [9.5, 7.25, 4.0]})\n'
JOINED = "df.merge(places, left_on='school', right_on='place')"
ON_EARLIER_TABLES = {
    "picked": Case(
        "Give their sex, age and year.", f"{GIRLS}[['sex', 'age', 'year']]", f"{GIRLS}[['age', 'year']]", "partial"
    ),
    "older": Case("Take those over 20.", "df[df.age > 20]", "df[df.age > 20].sort_values('score')", "correct"),
    "billed": Case(
        "Add the fee to each paid order as a number.",
        "older.merge(places, left_on='school', right_on='place')",
        "older.merge(places, left_on='school', right_on='place')",
        "correct",
    ),
    "joined": Case("Join them.", JOINED, "places.merge(df[1:], left_on='place', right_on='school')", "partial"),
    "noted": Case("Add a note.", "joined.assign(note=1)", "joined.assign(mine=1)", "to_review"),
    "spread": Case(
        "How do they vary?", "noted.score.std() / noted.age.std()", "noted.score.std() / noted.age.std()", "carried"
    ),
}


@pytest.mark.slow
def test_the_order_of_an_earlier_tables_rows_and_columns_costs_nothing_later(tmp_path, runner, grade):
    assert_marked(ON_EARLIER_TABLES, tmp_path, runner, grade, PLACES)


def test_a_right_table_that_is_put_in_keeps_the_names_that_the_students_has_too():
    own, right = pd.DataFrame({"b": [0], "mine": [0], "a": [0]}), pd.DataFrame({"a": [1], "b": [2], "c": [3]})
    assert shaped_like(own, right).to_dict("list") == {"a": [1], "b": [2], "mine": [3]}
