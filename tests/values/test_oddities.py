"""What is said of a wrong value that has no simple relation to the right one."""

import numpy as np
import pandas as pd
import pytest

from grader.values.conversion import capture, content_of
from grader.values.oddities import describe_shares, describe_width
from grader.values.table_parts import describe_filled_gaps

COUNTS = pd.DataFrame({"yes": [3, 9, 4], "no": [7, 2, 5]}, index=list("abc"))
BY_ROW = COUNTS.div(COUNTS.sum(axis=1), axis=0)
GAPPY = pd.Series([1.5, np.nan, 4.0, np.nan])


@pytest.mark.parametrize(
    ("describe", "actual", "expected", "words"),
    [
        (describe_shares, COUNTS / COUNTS.sum(), BY_ROW, "columns add up to 1, where its rows should"),
        (describe_shares, COUNTS, BY_ROW, "all above 1"),
        (describe_shares, COUNTS.yes / 16, BY_ROW.yes, "shares of one whole"),
        (describe_shares, BY_ROW.no, BY_ROW.yes, ""),
        (describe_shares, COUNTS.no, COUNTS.yes, ""),
        (describe_width, (1.0, 9.0), (2.0, 7.5), "too wide"),
        (describe_width, [3.0, 7.0], (2.0, 7.5), "too narrow"),
        (describe_width, (3.0, 9.0), (2.0, 7.5), "wrong centre"),
        (describe_width, (2.1, 7.6), (2.0, 7.5), ""),
        (describe_filled_gaps, GAPPY.fillna(0), GAPPY, "it has `0` where"),
        (describe_filled_gaps, GAPPY, GAPPY.fillna(2), "should be there is missing"),
        (describe_filled_gaps, GAPPY.fillna(0) + 1, GAPPY, ""),
    ],
)
def test_only_what_holds_is_said(describe, actual, expected, words):
    said = describe(content_of(capture(actual)), content_of(capture(expected)))
    assert words in said and bool(said) == bool(words)
