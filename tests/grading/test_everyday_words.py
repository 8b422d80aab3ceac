"""A word in its everyday sense, such as "students" or "train", costs no marks and brings no false message."""

import pytest

from grader.questions.prompts import asks_for_an_order
from tests.support.survey import Case, assert_marked

LESSON = """
by_train = df[df.commute == "train"]
# %% [markdown]
# The table is a random sample of 200 people. Next week is on the analysis of variance.
# %%
df.head()
"""
T_INTERVAL = "stats.t.interval(0.95, 199, df.height.mean(), df.height.sem())"
BY_FORMULA = "df.height.mean() + {} * df.height.sem() * np.array([-1, 1])"
BY_SEX = "stats.ttest_ind(df.score[df.sex == 'f'], df.score[df.sex == 'm']{}).pvalue"
# By name: the prompt, the solution, the student's code, its verdict, and words that its feedback must lack.
CASES = {
    "ci": (
        "Give the exact numbers of a 95% interval for the students.",
        T_INTERVAL,
        BY_FORMULA.format(1.96),
        "correct",
        "",
    ),
    "strict": ("Give an exact 95% confidence interval.", T_INTERVAL, BY_FORMULA.format(1.96), "partial", ""),
    "told": ("Give a 95% interval. Use 1.96.", BY_FORMULA.format(1.96), BY_FORMULA.format(2), "partial", "`ci`"),
    "per_year": (
        "Is enrolment increasing?",
        "df.year.value_counts()",
        "df.groupby('year').size()",
        "to_review",
        "needed",
    ),
    "sd": ("Give the standard deviation.", "df.height.std()", "np.std(df.height.values)", "to_review", ""),
    "as_numpy": ("Give it as `np.std` does.", "np.std(df.score.values)", "df.score.std()", "partial", "open"),
    "fence": ("Give three standard deviations.", "3 * df.age.std()", "2 * df.age.std()", "partial", "n - 1"),
    "by_sex": ("Use a t-test.", BY_SEX.format(", equal_var=False"), BY_SEX.format(""), "to_review", ""),
    "of_age": (
        "Test whether the mean age is 23.",
        "2 * stats.t.sf(abs(df.age.mean() - 23) / df.age.sem(), 199)",
        "stats.ttest_1samp(df.age, 22, alternative='greater').pvalue",
        "wrong",
        "take a mean",
    ),
    "slope": (
        "Give the slope.",
        "stats.linregress(df.age, df.score).slope",
        "np.polyfit(df.height, df.year, 2)[1]",
        "wrong",
        "",
    ),
    "logs": ("Give the mean logarithm.", "np.log(df.score).mean()", "np.log(df.score.mean())", "partial", "earlier"),
    "cedar": (
        "Give Cedar's mean.",
        "df[df.school.str.startswith('C')].age.mean()",
        "df.age.mean()",
        "partial",
        "spelt",
    ),
    "tallest": (
        "Name the school with the highest z-score.",
        "df.school[((df.height - df.height.mean()) / df.height.std()).idxmax()]",
        "df.school[np.argmax(stats.zscore(df.height))]",
        "correct",
        "",
    ),
    "by_rail": (
        "Name the school to which most come by train.",
        "by_train.school.value_counts().idxmax()",
        "df[df.commute == 'train'].school.value_counts().idxmax()",
        "correct",
        "",
    ),
    "ages": (
        "Draw a histogram of `age`.",
        "df.age.plot.hist(ax=plt.subplots()[1], xlabel='Age', ylabel='Count')",
        "df.age.plot.hist(ax=plt.subplots()[1], xlabel='Years', ylabel='Number of school children')",
        "correct",
        "",
    ),
}


@pytest.mark.slow
def test_each_answer_gets_its_verdict_and_no_false_reason(tmp_path, runner, grade):
    cases = {name: Case(*case[:4], never_says=case[4]) for name, case in CASES.items()}
    assert_marked(cases, tmp_path, runner, grade, LESSON)


@pytest.mark.parametrize(
    ("prompt", "is_asked"),
    [
        ("List the schools by decreasing size.", True),
        ("Give the years in increasing order.", True),
        ("Rank the schools.", True),
        ("Order them from small to large.", True),
        ("Give the total of each paid order as a number.", False),
        ("List the products, best seller first.", True),
        ("List the sites, most diverse site first.", True),
        ("Which was highest in the first year?", False),
        ("Is enrolment increasing?", False),
        ("What is gained by increasing the dose?", False),
        ("Give Spearman's rank correlation for each school.", False),
        ("Use the signed-rank statistic, or the rank-sum test.", False),
        ("What sort of school is each?", False),
    ],
)
def test_whether_a_prompt_asks_for_an_order(prompt, is_asked):
    assert asks_for_an_order("answer", prompt) == is_asked
