"""What a tampered kernel could send: any well-formed value, however unlike a real answer."""

import math

from hypothesis import strategies as st

from grader.values.plain import Keyed, Opaque, Plot, Raised, Recipe, Seq

_ODD = ["a", "b", "", "tree", "1, 4", "1e999%", "1/0", True, math.inf, math.nan, 1e308, 5e-324, 2**63 - 1]


def _around(inner):
    items = st.lists(inner, max_size=6).map(tuple)
    pairs = st.lists(st.tuples(inner, inner), max_size=3).map(lambda each: tuple(zip(*each, strict=True)) or ((), ()))
    containers = st.sampled_from(["list", "tuple", "set", "dict", "series", "frame", "other"])
    return st.one_of(
        st.builds(Seq, items, containers),
        st.builds(lambda both, container: Keyed(*both, container), pairs, containers),
        st.builds(Plot, items, st.booleans()),
        st.builds(lambda item: Recipe("sklearn.tree.Other", ("a",), (item,)), inner),
    )


forged = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from([*_ODD, Opaque("x"), Raised("KeyError")]), _around, max_leaves=12
)
