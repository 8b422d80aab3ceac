"""The plain-data codec, and when two values are the same."""

import datetime
import math
import random
import re
from collections import Counter
from decimal import Decimal
from fractions import Fraction

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from grader.common.plain_values import MAX_DEPTH, USUAL_MAX_SIZE, Keyed, Opaque, Pickled, Seq, Typed, Value, size_of
from grader.common.wording import as_html
from grader.values import numbers
from grader.values.compare import Comparison
from grader.values.content import numbers_in
from grader.values.conversion import capture, content_of, restore
from grader.values.differences import describe_difference
from grader.values.digests import fingerprint
from grader.values.display import quote
from grader.values.labels import without_extra_columns
from tests.support.answers import compared as differs
from tests.support.forgeries import forged

scalars = st.one_of(st.none(), st.booleans(), st.integers(-(2**62), 2**62), st.floats(allow_nan=False), st.text())
things = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=4) | st.tuples(inner, inner) | st.dictionaries(st.text(max_size=3), inner, max_size=4)
    ),
    max_leaves=8,
)
ordinary = st.floats(1e-6, 1e9) | st.floats(-1e9, -1e-6)


def numbers_of(content):
    return {complex(each) for some in numbers_in(content) for each in some}


def is_right(given, expected):
    return not differs(given, expected)


@given(things)
def test_a_value_survives_the_wire_and_rebuilding(thing):
    arrived = msgspec.msgpack.decode(msgspec.msgpack.encode(capture(thing)), type=Value)
    assert size_of(arrived) < math.inf
    assert restore(arrived) == thing


@given(things)
def test_every_value_equals_itself(thing):
    assert not differs(thing, thing)


@given(things, things)
def test_any_difference_can_be_put_into_words(given, expected):
    found = differs(given, expected)
    assume(found)
    words = as_html(describe_difference(found, "It"))
    assert words.startswith("It ")
    assert "<" not in words.replace("<code>", "").replace("</code>", "")


def test_a_damaged_value_gives_plain_data_or_an_error():
    chance, outcomes = random.Random(0), Counter()
    samples = [{"a": [1, 2.5], "b": (None, "x")}, np.eye(2), TABLE, TABLE.stack(), {1, 2}, [Fraction(1, 3), 2j]]
    for _ in range(3000):
        noise = bytearray(msgspec.msgpack.encode(capture(chance.choice(samples))))
        for _ in range(chance.choice([1, 1, 2, 3])):
            noise[chance.randrange(len(noise))] = chance.randrange(256)
        try:
            value = msgspec.msgpack.decode(noise, type=Value)
        except (msgspec.DecodeError, UnicodeError):
            outcomes["refused"] += 1
            continue
        if size_of(value) < math.inf:
            outcomes[type(value)] += 1
            assert 0 < len(shown := quote(content_of(value))) < 1000 and shown.count("`") % 2 == 0
    assert min(outcomes[each] for each in ("refused", Seq, Keyed, Typed)) > 20


def test_a_pickle_is_not_a_value():
    with pytest.raises(msgspec.ValidationError):
        msgspec.msgpack.decode(msgspec.msgpack.encode(Seq((Pickled(b"."),))), type=Value)


@given(st.lists(ordinary, min_size=1, max_size=8))
def test_the_container_makes_no_difference(items):
    forms = [items, tuple(items), np.array(items), pd.Series(items), np.array(items)[:, None], pd.DataFrame(items)]
    assert not any(differs(one, other) for one in forms for other in forms[:4])
    assert len({fingerprint(each) for each in forms[:4]}) == 1


@pytest.mark.slow
@given(st.dictionaries(st.text("abc", min_size=1), ordinary, min_size=2, max_size=6), st.randoms())
def test_labelled_rows_may_come_in_any_order(content, random):
    table = pd.DataFrame({"a": pd.Series(content), "b": 1})
    shuffled = table.loc[random.sample(list(content), len(content)), ["b", "a"]]
    assert not differs(shuffled, table)
    assert not differs(shuffled["a"], content)
    assert not differs(shuffled.reset_index(), table)


@pytest.mark.slow
@given(
    st.dictionaries(st.tuples(st.sampled_from("abc"), st.sampled_from("xyz")), st.floats(1, 1e6), min_size=2),
    st.randoms(),
)
def test_keys_may_stand_in_the_index_or_in_columns(content, random):
    keyed = pd.Series(content, name="n").rename_axis(["first", "second"])
    flat = keyed.reset_index()
    shuffled = flat.sample(frac=1, random_state=random.randrange(99))[random.sample(list(flat), 3)]
    assert not any(differs(each, keyed) for each in (flat, shuffled, keyed.swaplevel(), keyed.to_frame()))
    assert not any(differs(each, flat, any_order=True) for each in (keyed, shuffled))
    shuffled.iloc[0, list(shuffled).index("n")] *= 1.02
    assert differs(shuffled, keyed)
    assert differs(shuffled, flat, any_order=True)


TABLE = pd.DataFrame({"a": [1, 2], "b": [0, 1]})


@pytest.mark.slow
@given(
    forged, st.sampled_from([TABLE, TABLE.set_axis(["a", "b"]), TABLE.stack(), TABLE[:0], {}, {1, 2}]), st.booleans()
)
@settings(max_examples=1500)
def test_a_forged_value_passes_only_with_the_right_numbers_and_is_otherwise_described(value, expected, any_order):
    value, expected = content_of(value), content_of(capture(expected))
    for each in (value, without_extra_columns(value, expected)):
        found = Comparison(any_order=any_order).difference(each, expected)
        if found:
            assert re.fullmatch(r"(?s)It \S.*\.", describe_difference(found, "It"))
        else:
            assert numbers_of(expected) <= numbers_of(each)


@given(st.lists(st.floats(1, 1e6), min_size=2, max_size=8), st.data())
def test_one_entry_that_is_off_is_found(items, data):
    at = data.draw(st.integers(0, len(items) - 1))
    assert differs([*items[:at], items[at] * 1.02, *items[at + 1 :]], items).path == (f"position {at}",)


@given(ordinary, st.integers(3, 12))
def test_three_or_more_significant_digits_are_right(expected, digits):
    assert is_right(float(f"{expected:.{digits}g}"), expected)


@given(ordinary, st.integers(3, 9))
def test_three_or_more_decimals_are_right_unless_they_leave_nothing(expected, decimals):
    for shortened in (round(expected, decimals), math.trunc(expected * 10**decimals) / 10**decimals):
        assert is_right(shortened, expected) == (shortened != 0)


@given(st.floats(0.1, 1e9), st.floats(1.011, 100))
def test_a_number_more_than_a_percent_off_is_wrong(expected, factor):
    assert not any(is_right(each, expected) for each in (expected * factor, expected / factor, -expected))


@given(st.integers(-(10**12), 10**12), st.integers(1, 1000))
def test_counts_are_exact(count, off):
    assert is_right(float(count), count)
    assert not numbers.ROUGHLY_RIGHT(np.array([count + off]), np.array([count]))[0]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (0.989, 0.98905),
        (0.011, 0.01095),
        (649, 649.17),
        (Fraction(271, 274), 271 / 274),
        (Decimal("0.25"), 0.25),
        (np.float32(271 / 274), 271 / 274),
        (np.array([0.5]), 0.5),
        (np.array(0.5), 0.5),
        (np.True_, True),
        ([float("nan"), 1], pd.array([pd.NA, 1], dtype="Int64")),
        (datetime.date(2024, 5, 1), pd.Timestamp("2024-05-01")),
        ({2, 1}, {1, 2}),
    ],
)
def test_equal_content(given, expected):
    assert not differs(given, expected)


class Agreeable:
    def __eq__(self, other):
        return True


@pytest.mark.parametrize(
    ("given", "expected", "words"),
    [
        (0, 0.0004, "`0`, which isn't right"),
        (0.99, 0.98905, "`0.99`, which isn't right"),
        (Agreeable(), 1.5, "is an Agreeable, where a number is needed"),
        ([1, 2], [1, 2, 3], "has 2 entries, where 3 are needed"),
        ({"a": 1, "c": 2}, {"a": 1, "b": 2}, "lacks the label `'b'` and should not have the label `'c'`"),
        (np.array([[1, 2], [3, 5]]), np.array([[1, 2], [3, 4]]), "row 1, column 1, where you have `5`"),
        ([[1, 2], [3, 5]], [[1, 2], [3, 4]], "position 1, position 1, where you have `5`"),
        ([2, 1], [1, 2], "off in 2 of 2 places"),
    ],
)
def test_different_content_is_described(given, expected, words):
    assert words in describe_difference(differs(given, expected), "It")


def test_what_is_too_large_or_too_deep_is_not_carried():
    endless = []
    endless.append(endless)
    for thing in (np.zeros(10**7), range(10**12), "x" * 10**7, endless, [[0] * 2000] * 1000):
        assert isinstance(capture(thing, USUAL_MAX_SIZE), Opaque)
    deep = Seq(())
    for _ in range(5 * MAX_DEPTH):
        deep = Seq((deep,))
    assert size_of(deep) == math.inf
    assert size_of(Keyed((1, 2), (1,))) == math.inf
