"""A table's layout, the outer edges of its bins and the spelling of a month say nothing. Any other change does."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from grader.values.bins import numbered_like, with_outer_edges_of
from grader.values.compare import Comparison
from grader.values.conversion import capture, content_of
from grader.values.dates import month_in
from grader.values.long_form import has_same_cells

sizes, seeds = st.integers(2, 5), st.integers(0, 999)


def seen(obj):
    return content_of(capture(obj))


@given(rows=sizes, columns=sizes, seed=seeds)
def test_a_table_has_the_same_cells_in_each_layout_until_one_changes(rows, columns, seed):
    counts = np.random.default_rng(seed).integers(1, 9, (rows, columns))
    wide = pd.DataFrame(counts, [f"r{at}" for at in range(rows)], [f"c{at}" for at in range(columns)])
    changed = wide.copy()
    changed.iloc[seed % rows, seed % columns] += 1
    for lay_out in (pd.DataFrame.stack, pd.DataFrame.transpose, lambda table: table.stack().reset_index()[::-1]):
        assert has_same_cells(seen(lay_out(wide)), seen(wide)) and has_same_cells(seen(wide), seen(lay_out(wide)))
        assert not has_same_cells(seen(lay_out(changed)), seen(wide))
    assert not has_same_cells(seen(wide), seen(wide))


@given(seed=seeds, low=st.sampled_from([-np.inf, -1, 0.5]), high=st.sampled_from([np.inf, 99.5, 1e6]))
def test_only_the_outer_edges_of_bins_are_free(seed, low, high):
    values = pd.Series(np.random.default_rng(seed).choice([1, 2, 4, 5, 8, 30], 40))
    expected = seen(pd.cut(values, [0, 3, 6, 50]).value_counts())

    def are_equal(edges, **options):
        actual = seen(pd.cut(values, edges, **options).value_counts())
        return not Comparison().difference(with_outer_edges_of(actual, expected) or actual, expected)

    assert are_equal([low, 3, 6, high])
    assert not are_equal([low, 3.5, 6, high])
    assert not are_equal([low, 3, 6, high], right=False)
    numbered = pd.cut(values, [0, 3, 6, 50], labels=False).value_counts()
    assert not Comparison().difference(numbered_like(seen(numbered), expected), expected)


@given(day=st.dates(pd.Timestamp("1900").date(), pd.Timestamp("2100").date()))
def test_a_month_is_read_in_any_spelling_but_not_from_a_day_within_it(day):
    month = pd.Period(day, "M")
    spellings = month, f"{day:%B %Y}", f"{day:%m/%Y}", (day.year, day.month), month.start_time, month.end_time.date()
    assert {month_in(seen(each)) for each in spellings} == {(day.year, day.month)}
    assert {month_in(seen(each)) for each in (day.month, f"{day:%b}")} == {(None, day.month)}
    assert month_in(seen(day.replace(day=2 + day.day % 25))) is None
