"""Feedback on long cleaning cells, and on answers that build on a slip, blames nothing that is right."""

import pytest

from tests.support.survey import Case, assert_marked

LESSON = """
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
import statsmodels.formula.api as smf
raw = pd.concat([df, df[:9]], ignore_index=True).assign(code=lambda table: table.index % 200)
raw["height"] = raw.height.astype(str) + np.where(raw.code % 3, "", " cm")
raw["school"] = raw.school.where(raw.code % 7 > 0, raw.school.str.lower())
raw["age"] = raw.age.where(raw.code % 11 > 0, -1)
raw["sport"] = np.where(raw.code % 5, "2 h", "none")
model = LogisticRegression().fit(df[["height", "age"]], df.score > 50)
"""
CLEANED = """
$ = raw.drop_duplicates().copy()
$["height"] = pd.to_numeric($["height"].str.replace(" cm", ""))
$["school"] = $["school"].str.title()
$ = $[$["age"] >= 0]
"""
FILLED = """
$ = raw.copy()
$["hours"] = pd.to_numeric($["sport"].str[0], errors="coerce")
$["school"] = $["school"].str.title()
$["height"] = $["height"].str.replace(" cm", "").astype(float)
$["years"] = 2024 - $["year"]
$["age"] = $["age"].replace(-1, np.nan).interpolate()
$["hours"] = $["hours"].fillna(0)
"""
FILLED_OTHERWISE = """
$ = raw.copy()
$["hours"] = $["sport"].map(lambda text: {"2 h": 2, "none": -1}[text])
$["school"] = $["school"].str.title()
$["height"] = $["height"].str.replace(" cm", "").astype(float)
$["years"] = 2024 - $["year"]
$["age"] = $["age"].map(lambda age: age if age > 0 else 21.25)
$.loc[$.age > 28, "age"] = 28
$["hours"] = $["hours"].clip(0)
"""
SHARES = "$ = df[df.score > 50].groupby('school').size() / df.groupby('school').size()"
MISSES = "def $(a, b):\n    gaps = np.abs(np.array(a) - np.array(b))\n    return {}"
MISSES_CASES = "cases=[([1.5, 7.3], [2, 3]), ([4.1], [9.2]), ([3.3, np.nan, 1, np.nan], [8.4, 1, 2.6, 1])]"
CLEANING = {
    "in_another_order": Case(
        "Clean it.",
        CLEANED,
        "$ = raw.copy()\n$['height'] = pd.to_numeric($['height'].str.replace(' cm', ''))\n"
        "$ = $.assign(school=[each[:2] for each in $.school]).groupby('code').head(1).nlargest(190, 'score')",
        "wrong",
        "should not have",
        "`to_numeric`",
    ),
    "lost": Case(
        "Clean it.",
        CLEANED,
        "$ = raw.groupby('code').head(1).copy()\n$['height'] = pd.to_numeric($.height, errors='coerce')\n"
        "$ = $.assign(school=$.school.str.lower())\n$ = $.dropna()",
        "wrong",
        "dropna()`: this leaves 133 rows",
    ),
    "spelt": Case(
        "Clean it.",
        CLEANED,
        "$ = raw.assign(height=[float(each[:5]) for each in raw.height])\n$ = $[$.age > 0]",
        "wrong",
        "Its `school` still has entries in another spelling",
    ),
    "unkept": Case("Clean it.", CLEANED, CLEANED.replace('$["school"] = ', ""), "partial", "but not kept"),
    "one_column": Case("Fill it.", FILLED, FILLED_OTHERWISE, "partial", "Only `age` is off", "sport"),
    "overridden": Case(
        "Fill it.", FILLED, FILLED.replace("interpolate", "bfill"), "partial", "how the gaps", "is left out"
    ),
    "shuffled": Case(
        "Add the age in months, in any order.",
        "df.assign(months=df.age * 12)",
        "df.assign(months=df.year).sort_values('score', ignore_index=True)",
        "wrong",
        "Apart from the order of its rows, only `months` is off",
    ),
    "joined": Case(
        "Keep the pupils whose school is listed.",
        "df.merge(pd.DataFrame({'school': ['Ash', 'Birch'], 'town': ['X', 'Y']}), on='school')",
        "towns = pd.DataFrame({'school': ['Ash', 'Birch'], 'town': ['X', 'Y']})\n"
        "$ = pd.merge(df, towns, on='school', how='left')",
        "partial",
        "`how`",
        "wrong way round",
    ),
}
VALUES = {
    "zeros": Case(
        "Give the share.", SHARES, "df.score.isna().groupby(df.school).mean()", "partial", never_says="same factor"
    ),
    "halved": Case(
        "Give the mean gap.",
        MISSES.format("np.nanmean(gaps)"),
        MISSES.format("sum(each for each in gaps if each == each) / gaps.size"),
        "partial",
        never_says="factor of two",
        arguments=MISSES_CASES,
    ),
    "twice": Case(
        "Give the mean gap.",
        MISSES.format("np.nanmean(gaps)"),
        "def $(a, b):\n    return np.mean([abs(x - y) for x, y in zip(a, b) if x != np.nan and y != np.nan])",
        "partial",
        "NaN isn't equal to anything",
        arguments=MISSES_CASES.replace("1, 2.6, 1]", "1, np.nan, 1]"),
    ),
    "chances": Case(
        "Give the mean chance of passing.",
        "model.predict_proba(df[['height', 'age']])[:, 1].cumsum()",
        "chances = model.predict_proba(df[['height', 'age']])[:, 0]\n$ = np.cumsum(chances)",
        "partial",
        "the other class",
    ),
    "limit": Case(
        "In each class of school, add up the scores above 62.5.",
        "df[df.score > 62.5].groupby('school').score.sum().to_frame('class')",
        "pd.Series({name: sum(rows.score) / 7 + 1 for name, rows in df.groupby('school')}).iloc[1:]",
        "wrong",
        "mentions `62.5`.",
    ),
    "pivoted": Case(
        "Tabulate the mean score.",
        "pd.pivot_table(df, values='score', index='year', columns='school')",
        "pd.pivot_table(df, values='height', index='year', columns='school')",
        "partial",
        "`values`",
    ),
    "worded": Case(
        "Count the pupils.",
        "pd.crosstab((df.score > 50) * 1, (df.age > 20) * 1)",
        "pd.DataFrame(confusion_matrix(df.score > 50, df.age > 20), ['actual 0', 'actual 1'], ['said 0', 'said 1'])",
        "to_review",
        "under other labels",
    ),
    "binned": Case(
        "Give the means in four groups of equal size.",
        "df.groupby(pd.qcut(df.score, 4))[['age', 'height']].mean()",
        "df.groupby(np.digitize(df.score, [30, 60, 90]))[['age', 'height']].median()",
        "wrong",
        never_says="at row",
    ),
}
LINE = "$, ax = plt.subplots()\nax.plot(ash.index, ash)\nax.set(xlabel='Year', ylabel='{}')"
BY_SCHOOL = "pupils.groupby('school').agg(n=('age', 'size'), rate=('score', lambda each: (each > 50).mean(){}))"
FIT = 'smf.ols("score ~ age + C(kind{})", everyone).fit()'
KINDS = "df.assign(kind=np.where(df.school == 'Ash', 'plain', 'other'))"
LONG = "df.groupby(['year', 'school'], as_index=False).score.mean()"
AFTER_A_SLIP = {
    "pupils": Case("Keep the adults.", f"{KINDS}[df.age > 17]", f"{KINDS}[df.age > 18]", "partial"),
    "rates": Case(
        "Give the fraction who pass.",
        BY_SCHOOL.format(""),
        BY_SCHOOL.format(" * 100"),
        "partial",
        "percentage",
        "`'n'`",
    ),
    "counts": Case(
        "Give the share who pass.", BY_SCHOOL.format(""), BY_SCHOOL.format(" + 1"), "partial", "of its own", "`'n'`"
    ),
    "everyone": Case("Add the kind.", KINDS, KINDS, "correct"),
    "fit": Case(
        "Fit it, with plain as the reference.",
        FIT.format(", Treatment('plain')"),
        FIT.format(""),
        "to_review",
        "reference category",
    ),
    "long": Case("Sum it up.", LONG, LONG, "correct"),
    "wide": Case("Tabulate it.", *["long.pivot(index='year', columns='school', values='score')"] * 2, "correct"),
    "ash": Case("Pick it.", "wide['Ash']", "wide['Ash']", "correct"),
    "line": Case("Draw Ash's line.", LINE.format("Mean"), LINE.format("Score"), "correct"),
    "unlabelled": Case("Draw it, and label both axes.", LINE.format("Mean"), LINE.format(""), "partial", "the y axis"),
}


@pytest.mark.slow
@pytest.mark.parametrize("cases", [CLEANING, VALUES, AFTER_A_SLIP], ids=["cleaning", "values", "slip"])
def test_only_the_real_fault_is_named(tmp_path, runner, grade, cases):
    assert_marked(cases, tmp_path, runner, grade, LESSON)
