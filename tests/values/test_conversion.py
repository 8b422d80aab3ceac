"""A value crosses whole. An equal value in another form matches, and any change to it doesn't."""

import datetime
import enum
import math
from collections import Counter, OrderedDict, deque, namedtuple
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from grader.common.base import GraderError
from grader.common.plain_values import size_of
from grader.common.run_protocol import Answer, Run
from grader.marking.evidence import Evidence
from grader.marking.keys import Key
from grader.marking.marks import mark
from grader.values.compare import Comparison
from grader.values.conversion import restore
from tests.support.answers import asked, compared, crossed, marked, verdict
from tests.support.forgeries import tampered


@dataclass
class Point:
    x: float
    y: float


@dataclass
class Size:
    x: float
    y: float


Pair = namedtuple("Pair", "first second")
Colour = enum.Enum("Colour", "RED BLUE")
DAY = datetime.datetime(2024, 1, 1)
floats = st.floats(0.5, 1e6) | st.floats(-1e6, -0.5)
# For each type of entry: how to draw one, and how to change it a little.
ENTRIES = {
    "count": (st.integers(-(2**31), 2**31), lambda n: n + 1),
    "large count": (st.integers(2**53, 2**63 - 2), lambda n: n + 1),
    "huge count": (st.integers(2**63, 2**200), lambda n: n - 1),
    "float": (floats, lambda x: x * 1.03),
    "tiny float": (st.floats(1, 9).map(lambda x: x * 1e-30), lambda x: x * 1.03),
    "complex": (st.builds(complex, floats, floats).filter(lambda z: abs(z.imag) > abs(z) / 1e3), complex.conjugate),
    "bool": (st.booleans(), lambda flag: not flag),
    "text": (st.text("abC é", max_size=4), lambda text: text + " "),
    "moment": (
        st.integers(0, 10**9).map(lambda s: DAY + datetime.timedelta(seconds=s)),
        lambda t: t.replace(microsecond=1),
    ),
    "duration": (st.integers(-(10**7), 10**7).map(lambda s: datetime.timedelta(seconds=s)), lambda t: t + t.resolution),
}
IN_POLARS = set(ENTRIES) - {"huge count", "complex"}
SEQUENCES = [list, tuple, deque, np.array, pd.Series, lambda items: pd.DataFrame({0: items}), pd.Index]


def with_change(items, at, change):
    return [*items[:at], change(items[at]), *items[at + 1 :]]


@pytest.mark.parametrize("kind", ENTRIES)
@given(data=st.data())
@settings(max_examples=40)
@pytest.mark.sampled
def test_an_entry_of_any_type_crosses_whole_in_any_sequence(kind, data):
    entries, change = ENTRIES[kind]
    items = data.draw(st.lists(entries, min_size=1, max_size=5))
    forms = st.sampled_from(SEQUENCES + [pl.Series] * (kind in IN_POLARS))
    ours, theirs = data.draw(forms), data.draw(forms)
    assert verdict(theirs(items), ours(items)) == verdict(items[0], items[0]) == "correct"
    changed = with_change(items, data.draw(st.integers(0, len(items) - 1)), change)
    assert verdict(theirs(changed), ours(items)) not in ("correct", "carried")
    assert verdict(change(items[0]), items[0]) not in ("correct", "carried")


@pytest.mark.parametrize("kind", ENTRIES)
@given(data=st.data())
@settings(max_examples=25)
@pytest.mark.slow
def test_sets_mappings_and_dataclasses_cross_whole(kind, data):
    entries, change = ENTRIES[kind]
    one, other = data.draw(st.lists(entries, min_size=2, max_size=2, unique=True))
    forms = [
        ({one, other}, [other, one], [change(one), other]),
        ({"a": one, "b": [other]}, OrderedDict(b=(other,), a=one), {"a": one, "b": [change(other)]}),
        (Point(one, other), {"y": other, "x": one}, Point(one, change(other))),
        (Pair(one, other), [one, other], Pair(change(one), other)),
    ]
    for solution, equal, changed in forms:
        assert verdict(equal, solution) == verdict(solution, solution) == "correct"
        assert verdict(changed, solution) != "correct"


@pytest.mark.slow
@given(data=st.data(), kinds=st.lists(st.sampled_from(sorted(IN_POLARS - {"tiny float"})), min_size=2, max_size=4))
@settings(max_examples=60)
def test_a_frame_in_either_library_is_equal(data, kinds):
    size = data.draw(st.integers(2, 6))
    cells = {
        f"c{n}": data.draw(st.lists(ENTRIES[kind][0], min_size=size, max_size=size)) for n, kind in enumerate(kinds)
    }
    cells["gaps"] = [None, *range(1, size)]
    libraries = st.sampled_from([pd.DataFrame, pl.DataFrame, lambda each: pd.DataFrame(each).convert_dtypes()])
    ours, theirs, any_order = data.draw(libraries), data.draw(libraries), data.draw(st.booleans())
    rows = data.draw(st.permutations(range(size))) if any_order else range(size)
    moved = {name: [cells[name][row] for row in rows] for name in data.draw(st.permutations(list(cells)))}
    assert verdict(theirs(moved), ours(cells), any_order=any_order) == "correct"
    at = data.draw(st.integers(0, len(kinds) - 1))
    moved[f"c{at}"] = with_change(moved[f"c{at}"], data.draw(st.integers(0, size - 1)), ENTRIES[kinds[at]][1])
    assert verdict(theirs(moved), ours(cells), any_order=any_order) != "correct"


@given(seed=st.integers(0, 999), data=st.data())
@settings(max_examples=40)
def test_a_sparse_matrix_equals_any_layout_of_its_entries(seed, data):
    rng = np.random.default_rng(seed)
    dense = rng.integers(1, 9, (4, 3)) * (rng.random((4, 3)) < 0.4) * rng.choice([1, 0.5, 1j])
    forms = st.sampled_from(
        [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix, np.array, np.ndarray.tolist]
    )
    ours, theirs = data.draw(forms), data.draw(forms)
    assert verdict(theirs(dense), ours(dense)) == "correct"
    changed = dense.copy()
    changed[rng.integers(4), rng.integers(3)] += 1
    assert verdict(theirs(changed), ours(dense)) == verdict(theirs(dense.T), ours(dense)) == "wrong"


@pytest.mark.slow
@given(
    seed=st.integers(0, 999), size=st.sampled_from([3, 40, 200, 3000]), how=st.sampled_from(["round", "cut", "noise"])
)
@settings(max_examples=40)
def test_rows_are_paired_in_any_order_however_they_were_rounded(seed, size, how):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(size, 3)) + 0.01).assign(group=rng.choice(list("ab"), size))
    theirs = table.copy()
    exact = table[[0, 1, 2]]
    blurred = {
        "round": exact.round(3),
        "cut": np.trunc(exact * 1e4) / 1e4,
        "noise": exact + rng.uniform(-0.01, 0.01, (size, 3)),
    }
    theirs[[0, 1, 2]] = blurred[how]
    theirs = theirs.sample(frac=1, random_state=seed, ignore_index=True)
    options = {"any_order": True, "tolerance": 0.011 if how == "noise" else None}
    assert verdict(theirs, table, **options) == "correct"
    # Every column keeps its entries, but two rows have swapped one.
    ends = [theirs[1].idxmin(), theirs[1].idxmax()]
    theirs.loc[ends, 1] = theirs.loc[ends[::-1], 1].to_numpy()
    assert verdict(theirs, table, **options) == "wrong"


FFT = np.fft.fft([1, 2, 3, 5])
TIMES = pd.Series(pd.date_range("2024-03-30", periods=3, tz="Europe/Paris"))
HOURS = pd.DataFrame({"hour": [0, 1, 2, 0], "n": [3, 5, 2, 8]})
BY_HOUR = HOURS.groupby("hour").n.sum()
BY_KEY = pd.DataFrame({"n": [1, 2, 3]}, index=["a", "a", "b"])


@pytest.mark.parametrize(
    ("answer", "solution", "found"),
    [
        (FFT.conj(), FFT, "wrong"),
        (FFT.round(3), FFT, "correct"),
        (np.exp(1j * np.pi), -1.0, "correct"),
        (np.roots([1, -3, 2]).astype(complex), [2.0, 1.0], "correct"),
        (2**64, 2**64 - 1, "wrong"),
        (float(2**64), 2**64 - 1, "wrong"),
        (np.array([2.0**62]), np.array([2**62 + 1]), "wrong"),
        (np.uint64(2**64 - 1), 2**64 - 1, "correct"),
        (math.factorial(5000) + 1, math.factorial(5000), "wrong"),
        ({2, 10}, [2, 10], "correct"),
        ([10, 2, 2], {2, 10}, "wrong"),
        ({frozenset({2, 1}), frozenset()}, {frozenset(), frozenset({1, 2})}, "correct"),
        (None, math.nan, "wrong"),
        ([1.5, math.nan], [1.5, None], "wrong"),
        ([1.5, None], pd.Series([1.5, math.nan]), "correct"),
        (np.ma.masked_invalid([1, np.nan]), [1, None], "correct"),
        (Fraction(355, 113), Fraction(103993, 33102), "wrong"),
        (0.333, Fraction(1, 3), "correct"),
        (Size(1, 2), Point(1, 2), "wrong"),
        ([Size(1, 2), Size(2, 3)], [Point(1, 2), Point(2, 3)], "wrong"),
        (Colour.BLUE, Colour.RED, "wrong"),
        (b"ab", b"ac", "wrong"),
        (3.2e-19, 1.6e-19, "wrong"),
        (0, 3.1e-45, "wrong"),
        (6.67e-11, 6.6743e-11, "correct"),
        (6.63e-11, 6.6743e-11, "wrong"),
        ([[0, -1], [1, 0]], np.array([[6e-17, -1], [1, 6e-17]]), "correct"),
        ([0.123, 0, 0.5], [0.1234, 0.0002, 0.5], "correct"),
        ([0.1234, 0, 0.5], [0.1234, 0.0002, 0.5], "wrong"),
        ([271, 98.9], [271, 0.989], "percent"),
        (np.eye(2).ravel(), np.eye(2), "wrong"),
        ([[1, 2, 3]], np.array([1, 2, 3]), "correct"),
        (np.arange(24).reshape(2, 3, 4).tolist(), np.arange(24).reshape(2, 3, 4), "correct"),
        (TIMES.dt.tz_convert("UTC"), TIMES, "wrong"),
        (TIMES.tolist(), TIMES, "correct"),
        (pl.Series(TIMES.tolist()), TIMES, "correct"),
        (["2024-03", "2024-04"], pd.period_range("2024-03", periods=2, freq="M"), "correct"),
        (BY_KEY.iloc[[2, 0, 1]], BY_KEY, "correct"),
        (BY_KEY.iloc[[2, 1, 0]], BY_KEY, "wrong"),
        (pl.DataFrame({"key": ["b", "a"], "n": [2, 1]}), pd.Series({"a": 1, "b": 2}), "correct"),
        (pl.DataFrame({"key": ["b", "a"], "n": [1, 2]}), pd.Series({"a": 1, "b": 2}), "wrong"),
        (pl.DataFrame({"total": [5]}).lazy(), 5, "correct"),
        ({0.30000000000000004: 1, 0.1: 2}, {0.1: 2, 0.3: 1}, "correct"),
        (pd.Series([7, 8]), {0: 7, 1: 8}, "correct"),
        ({("a", 1): 2, ("b", 1): 3}, pd.Series({("b", 1): 3, ("a", 1): 2}), "correct"),
        ([{"a": 1, "b": 2}, {"b": 4, "a": 3}], pd.DataFrame({"a": [1, 3], "b": [2, 4]}), "correct"),
        (BY_HOUR.reset_index(), BY_HOUR, "correct"),
        (pl.DataFrame({"hour": [2, 0, 1], "n": [2, 11, 5]}), BY_HOUR.to_frame(), "correct"),
        (BY_HOUR.set_axis(BY_HOUR.index + 1), BY_HOUR, "wrong"),
        (BY_HOUR, BY_HOUR.set_axis(BY_HOUR.index + 1), "wrong"),
        (HOURS.groupby("hour").agg({"n": ["min", "max"]}), HOURS.groupby("hour").n.agg(["max", "min"]), "correct"),
        (pd.cut(HOURS.n, [0.0, 3, 9]).value_counts(), pd.cut(HOURS.n, [0, 3, 9]).value_counts(), "correct"),
        (2020, 2023.0, "wrong"),
        (2020, 2028.5, "wrong"),
        (421000, 421419.006, "correct"),
        (Decimal(math.factorial(25)), math.factorial(25), "correct"),
        (np.poly1d([1, 2]), np.poly1d([1, 3]), "wrong"),
        (sparse.eye(10**6, format="csr"), sparse.identity(10**6, format="coo"), "correct"),
    ],
    ids=lambda each: each if isinstance(each, str) else type(each).__name__,
)
def test_values_from_other_courses(answer, solution, found):
    assert verdict(answer, solution) == found


@pytest.mark.parametrize(
    ("answer", "solution", "options", "found"),
    [
        (math.inf, 0.95, {"at_least": 0.9}, "wrong"),
        (True, 0.95, {"at_least": 0.9}, "wrong"),
        ([np.True_], 0.95, {"at_least": 0.9}, "wrong"),
        (-math.inf, 0.05, {"at_most": 0.1}, "wrong"),
        (math.nan, 0.05, {"at_most": 0.1}, "wrong"),
        (1e-13, 1e-16, {"at_most": 1e-14}, "wrong"),
        (1, 0.95, {"at_least": 0.9}, "correct"),
        (2**0.5 + 1e-9, 2**0.5, {"tolerance": 1e-12}, "wrong"),
        (2**0.5 + 1e-13, 2**0.5, {"tolerance": 1e-12}, "correct"),
        (1.414, 2**0.5, {"tolerance": 1e-12}, "rounded"),
        (0.1 + 0.2, 0.3, {"tolerance": 0}, "correct"),
        ([12.3, 2e-20], [12.3, 1e-20], {"relative_tolerance": 1e-3}, "wrong"),
        ([12.301, 1.0001e-20], [12.3, 1e-20], {"relative_tolerance": 1e-3}, "correct"),
        ([0.10, 0.05], [0.0, 0.05], {"tolerance": 0.05, "any_order": True}, "correct"),
        (BY_KEY.iloc[[2, 1, 0]], BY_KEY, {"any_order": True}, "correct"),
        (HOURS, HOURS.sort_values("n"), {"in_order": True}, "wrong"),
        (HOURS.sort_values("n", ignore_index=True), HOURS.sort_values("n"), {"in_order": True}, "correct"),
        (BY_HOUR.reset_index(), BY_HOUR.sort_values(), {"in_order": True}, "wrong"),
        (lambda a, b: (a + b) // 2, lambda a, b: (a + b) / 2, {"cases": [(100, 201), (2, 4)]}, "wrong"),
        (lambda a, b: round(a / b, 3), lambda a, b: a / b, {"cases": [(1000, 3), (2, 4)]}, "correct"),
        (["b", "a", "a"], ["a", "b", "b"], {"any_order": True}, "wrong"),
    ],
)
def test_bounds_and_tolerances(answer, solution, options, found):
    assert verdict(answer, solution, **options) == found


def test_a_function_that_returns_nan_is_not_told_that_it_returns_nothing():
    cases = [(1,), (2,)]
    found = marked(lambda x: math.nan, asked(lambda x: x / 2, cases=cases), cases)
    assert (found.mistake, found.feedback) == (None, "`x(1)` returned `nan`, which isn't right.")
    assert verdict(lambda x: None, lambda x: math.nan if x == 1 else None, cases=cases) != "correct"


def test_each_result_is_taken_before_the_next_call_can_change_it():
    shared = []
    assert (
        verdict(lambda n: shared.clear() or shared.append(n) or shared, lambda n: [n], cases=[(1,), (2,)]) == "correct"
    )


FRAME = pd.DataFrame(
    {
        "small": np.array([1, 2], np.int8),
        "gap": pd.array([2**62 + 1, None], "Int64"),
        "flag": pd.array([True, None], "boolean"),
        "text": ["a", None],
        "mixed": [None, math.nan],
        "things": [(1, 2), {"a": math.pi}],
        "level": pd.Categorical(["low", None], ["low", "high"], ordered=True),
        "when": TIMES[:2],
        "day": pd.to_datetime(["2024-01-01", None]),
        "month": pd.period_range("2024-01", periods=2, freq="M"),
        "bin": pd.cut([1, 5], [0, 2, 9]),
    }
).set_axis(pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["key", None]))
POLARS = pl.DataFrame(
    {
        "small": pl.Series([1, None], dtype=pl.UInt8),
        "real": [math.nan, None],
        "flag": [True, None],
        "text": ["a", None],
        "level": pl.Series(["low", None], dtype=pl.Enum(["low", "high"])),
        "day": [DAY.date(), None],
        "when": TIMES[:2].tolist(),
        "lists": [[1], [2, 3]],
    }
)
THINGS = [
    *(2**100, 1 + 2j, Fraction(1, 3), Decimal("0.10"), np.float32(0.1), np.int8(3), np.True_, np.str_("a"), b"a"),
    *(DAY, DAY.date(), DAY.time(), DAY - DAY, Path("a/b"), np.datetime64("2024-01"), pd.NA, pd.NaT, TIMES[0]),
    *(pd.Timedelta("1h"), pd.Period("2024Q1"), pd.Interval(0, 1), {1, 2}, frozenset("a"), deque([1]), range(1, 9, 2)),
    *(Counter("aab"), OrderedDict(a=(1, [2.0])), [0.5] * 2000, list(np.arange(2000)), Pair(1, 2), np.array(3)),
    *(np.eye(2, dtype=np.float16), np.array(["a", "bc"]), np.array([[None, 1]]), np.ma.array([1, 2], mask=[1, 0])),
    *(np.array([(1, 2.5)], [("a", "i4"), ("b", "f8")]), sparse.csc_matrix(np.eye(2)), sparse.dok_array(np.eye(2))),
    *(FRAME, FRAME["level"], FRAME.index, FRAME["gap"].array, FRAME.T.iloc[:1], pd.DataFrame(), POLARS, POLARS["day"]),
]


@pytest.mark.parametrize("thing", THINGS, ids=lambda each: type(each).__name__)
def test_an_object_is_made_again_with_its_own_types(thing):
    again = restore(crossed(thing))
    assert (type(again).__name__, repr(again)) == (type(thing).__name__, repr(thing))
    assert [str(getattr(each, "dtypes", getattr(each, "dtype", ""))) for each in (again, thing)] == [
        str(getattr(thing, "dtypes", getattr(thing, "dtype", "")))
    ] * 2
    assert verdict(again, thing) == "correct"


@pytest.mark.slow
@given(data=st.data())
@settings(max_examples=1200)
def test_no_tampering_with_a_value_breaks_marking(data):
    things = st.sampled_from(
        [each for each in THINGS if np.size(getattr(each, "shape", ())) or not isinstance(each, list)]
    )
    thing = data.draw(things)
    value = data.draw(tampered(thing))
    question = asked(data.draw(st.just(thing) | things), any_order=data.draw(st.booleans()))
    if size_of(value) < math.inf:
        (found,) = mark(Key("quiz", "Quiz", (question,)), (), Evidence({0: Run({"x": Answer("x", value)})}))
        assert found.feedback or found.verdict == "correct"


class Graph:
    pass


@pytest.mark.parametrize(
    ("solution", "words"),
    [(Graph(), "a Graph"), ({"a": [Graph()]}, "a Graph"), ({Graph(): 1}, "a Graph"), (iter([1]), "a list_iterator")],
)
def test_what_no_adapter_knows_is_refused_by_name(solution, words):
    with pytest.raises(GraderError, match=f"`x` gives {words}, which the grader can't compare"):
        asked(solution)


@pytest.mark.parametrize("wrap", [lambda inner: (1, inner), lambda inner: [inner], lambda inner: {"next": inner}])
def test_a_deep_structure_is_compared_once_at_each_level(wrap, monkeypatch):
    ours, theirs, calls = 1, 2, []
    for _ in range(12):
        ours, theirs = wrap(ours), wrap(theirs)
    real = Comparison.difference
    monkeypatch.setattr(Comparison, "difference", lambda *given: calls.append(1) or real(*given))
    assert compared(theirs, ours).actual == 2
    assert len(calls) <= 13
