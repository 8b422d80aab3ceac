"""What can be said of a wrong value from the value alone, and when two fitted models are the same."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

from grader.values.compare import Comparison
from grader.values.conversion import capture, content_of
from grader.values.fits import AsFit
from grader.values.relations import relation_between
from grader.values.summaries import loose_digest, summary_of
from grader.values.table_parts import describe_rows, share_right

rng = np.random.default_rng(0)
d = pd.DataFrame({"x": rng.normal(5, 1, 60), "z": rng.normal(0, 1, 60), "g": list("abc") * 20})
d["y"] = d.x * 2 + d.z + rng.normal(0, 1, 60)
d["yes"] = (d.z + rng.normal(0, 1, 60) > 0).astype(int)
gaps = d.assign(z=d.z.where(d.index % 7 > 0))
means = d.groupby("g")[["x", "y", "z"]].mean()


def seen(obj):
    return content_of(capture(obj))


@pytest.mark.parametrize(
    ("wrong", "right", "words"),
    [
        (0.4137, 41.37, "percentage is needed"),
        ((-2.517, 0.0123), (2.517, 0.0123), "sign"),
        (d.x.var(), d.x.std(), "variance"),
        (pd.Series([21, 22, 23]), pd.Series([21, 22, 23]) / 66, "counts"),
        (d.x * 0.4536, d.x, "same factor"),
        ((1.5, 4.5), (1.25, 4.75), "width"),
        (means.T, means, "changed places"),
        (3.217, 2.517, ""),
        (103, 102, ""),
        ([0.09, 1.5, 0.2], [0.3, 1.5, 0.2], ""),
        (1.0417, 0.0417, "ratio"),
        (d.z, d.x, ""),
        (d.x.to_numpy()[::-1], d.x.to_numpy(), ""),
    ],
)
def test_a_relation_is_named_only_where_it_holds(wrong, right, words):
    sentence = relation_between(seen(wrong), seen(right))
    assert words in sentence if words else not sentence


@pytest.mark.parametrize(
    ("wrong", "right", "words"),
    [
        (gaps, gaps.dropna(), "should not have all have a missing `z`"),
        (d[d.g != "b"].reset_index(drop=True), d, "lacks all have `'b'` as their `g`"),
        (pd.concat([d, d[:4]]), d, "only repeat others"),
        (d[d.x > 4], d[d.x > 5], "a smaller `x`"),
        (d.drop([3, 10, 11, 29, 42]), d, ""),
    ],
)
def test_extra_or_missing_rows_are_described_by_what_they_share(wrong, right, words):
    sentence = describe_rows(seen(wrong), seen(right))
    assert words in sentence if words else not sentence


@pytest.mark.parametrize(
    ("wrong", "right", "share"),
    [
        (means.assign(z=0.5), means, 2 / 3),
        (means[:2], means, 2 / 3),
        (means.assign(extra=1.5, more=2.5, most=3.5), means, 1 / 2),
        (d, d[d.x > 3.5], 0),
        (d.assign(u=d.x + 1, v=d.x + 2), d.assign(u=d.x * 2, v=d.x * 3), 0),
    ],
)
def test_only_what_the_input_did_not_hold_counts_as_a_right_part(wrong, right, share):
    assert share_right(seen(wrong), seen(right), Comparison(), [summary_of(d)]) == pytest.approx(share)


@given(st.lists(st.integers(-(10**6), 10**6), min_size=2, max_size=20), st.data())
def test_equal_values_in_any_container_share_a_group_and_a_changed_one_does_not(numbers, data):
    forms = [numbers, tuple(numbers), np.array(numbers, float), pd.Series(numbers)]
    assert len({loose_digest(seen(each)) for each in forms}) == 1
    changed = list(numbers)
    changed[data.draw(st.integers(0, len(numbers) - 1))] += 1
    assert loose_digest(seen(changed)) != loose_digest(seen(numbers))


def ols(formula, data=d, **options):
    return smf.ols(formula, data).fit(**options)


def learned(model, columns=("x", "z")):
    return AsFit(model.fit(d[list(columns)], d.y))


@pytest.mark.parametrize(
    ("theirs", "ours", "words"),
    [
        (lambda: ols("y ~ C(g, Treatment('c')) + I(x * 10)", d[::-1]), lambda: ols("y ~ x + g"), ""),
        (
            lambda: sm.GLM(d.yes, sm.add_constant(d.z), sm.families.Binomial()).fit(),
            lambda: smf.logit("yes ~ z", d).fit(),
            "",
        ),
        (lambda: learned(LinearRegression(), "zx"), lambda: ols("y ~ x + z"), ""),
        (lambda: ols("y ~ x - 1"), lambda: ols("y ~ x"), "no intercept"),
        (lambda: ols("y ~ x"), lambda: ols("y ~ x + z"), "fewer"),
        (lambda: ols("y ~ x", d[1:]), lambda: ols("y ~ x"), "59 rows"),
        (lambda: ols("np.log(y) ~ x"), lambda: ols("y ~ x"), "another response"),
        (lambda: ols("y ~ x", cov_type="HC3"), lambda: ols("y ~ x"), "standard errors"),
        (lambda: learned(Ridge()), lambda: learned(LinearRegression()), "another kind of model"),
        (lambda: learned(KNeighborsRegressor(3)), lambda: learned(KNeighborsRegressor(5)), "settings"),
        (
            lambda: learned(RandomForestRegressor(5, max_depth=2, random_state=0)),
            lambda: learned(RandomForestRegressor(5, random_state=0)),
            "another fit",
        ),
    ],
)
def test_a_model_is_right_just_when_it_is_the_same_fit(theirs, ours, words):
    difference = Comparison().difference(seen(theirs()), seen(ours()))
    assert words in difference.problem if words else difference is None


@pytest.mark.parametrize("wrong", [[1, 2, 1, 0, 3], [0, 1, 1, 0, 3]])
def test_small_counts_have_no_relation(wrong):
    assert not relation_between(wrong, [0, 2, 1, 0, 3], is_one_value=False)
