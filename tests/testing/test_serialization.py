"""What crosses from the student's kernel to the test kernel."""

import collections
import contextlib
import datetime
import decimal
import fractions

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.common.plain_values import Typed
from grader.testing.test_kernel.connection import TransferError
from grader.testing.test_kernel.serialization import pack, unpack

LEAVES = st.one_of(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.complex_numbers(),
    st.fractions()
    | st.decimals()
    | st.dates()
    | st.datetimes().map(lambda each: each.replace(fold=0))
    | st.sampled_from([..., int, range(1, 9, 2), slice(2)]),
    st.timedeltas(datetime.timedelta(-9999), datetime.timedelta(9999)),
    arrays.arrays(st.sampled_from(["?", "i1", "u8", "f4", "f8", "c16", "M8[s]"]), arrays.array_shapes(min_side=0)),
    arrays.from_dtype(np.dtype("f4")) | arrays.from_dtype(np.dtype("i2")),
)
KEYS = st.integers() | st.text() | st.tuples(st.booleans())
DATA = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        *(st.lists(inner, max_size=3).map(kind) for kind in (list, tuple, collections.deque)),
        *(st.dictionaries(KEYS, inner, max_size=3).map(kind) for kind in (dict, collections.OrderedDict)),
        st.dictionaries(KEYS, inner, max_size=3).map(lambda each: collections.defaultdict(list, each)),
        st.frozensets(KEYS, max_size=1) | st.sets(KEYS, max_size=1) | st.lists(KEYS).map(collections.Counter),
    ),
    max_leaves=8,
)


def crossed(thing):
    return unpack(pack(thing, lambda each: (type(each).__name__,)), lambda name: f"a handle on {name}", lambda: None)


@given(DATA)
def test_data_arrives_with_its_exact_types(thing):
    assert repr(crossed(thing)) == repr(thing)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(2, 8, 2),
        pd.RangeIndex(3, name="row"),
        pd.date_range("2020", periods=3, freq="MS"),
        pd.date_range("2020", periods=3, tz="Europe/Rome"),
        pd.timedelta_range("1D", periods=3),
        pd.period_range("2020", periods=3, freq="Q"),
        pd.CategoricalIndex(list("bab"), list("bac"), ordered=True),
        pd.interval_range(0, 3),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["k", None]),
        pd.Index(["a", None, 3], dtype=object),
        pd.Index(["a", "b", "c"], dtype=object),
        pd.Index([1, None, 2], dtype="Int8"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_table_arrives_as_pandas_own_strict_tests_want_it(index):
    frame = pd.DataFrame({"own": index.to_flat_index(), "cut": pd.cut([1, 5, 9], 2), 3: ["x", None, "z"]}, index)
    for each in (frame, frame.head(0), frame[["cut"]].T):
        pd.testing.assert_frame_equal(crossed(each), each, check_index_type=True)
    pd.testing.assert_index_equal(crossed(index), index, exact=True)


def test_a_multiindex_keeps_its_unused_levels_and_their_order():
    days = pd.date_range("2020", periods=2)
    index = pd.MultiIndex([["z", "unused", "a"], days], [[0, 2, -1], [1, 0, 0]], names=["k", None])
    series = pd.Series([1, 2, 3], index)
    pd.testing.assert_series_equal(arrived := crossed(series), series)
    assert list(arrived.index.levels[0]) == ["z", "unused", "a"] and arrived.index.levels[1].freq == "D"


@pytest.mark.parametrize("kind", [int, float, str, list, dict, fractions.Fraction, decimal.Decimal, pd.DataFrame])
def test_a_subclass_is_never_taken_for_its_base(kind):
    assert crossed([type("Own", (kind,), {"__module__": "__main__"})()]) == ["a handle on Own"]


NAMES = [
    "captured",
    "rough",
    "list",
    "dict",
    "deque",
    "defaultdict",
    "set",
    "again",
    "constant",
    "tuple",
    "slice",
    "dtype",
    "reference",
    "dict_items",
]
FORGED = st.recursive(
    st.none() | st.integers(-3, 30) | st.sampled_from(["os.system", "O", "builtins"]),
    lambda inner: st.builds(
        Typed,
        st.sampled_from(["link", "sklearn", "numpy", "builtins"]),
        st.sampled_from([*NAMES, "sklearn.os.system", "scalar", "dataclass"]),
        st.lists(inner, max_size=3).map(tuple),
    ),
)


@given(FORGED)
def test_a_forged_message_gives_data_or_a_refusal(value):
    with contextlib.suppress(TransferError):
        thing = unpack(msgspec.msgpack.encode(value), lambda *_: None, lambda: None)
        assert not callable(thing) or (thing.__module__ == "builtins" and isinstance(thing, type))
