"""What a tampered kernel could send: any well-formed value, however unlike a real answer."""

import math

from hypothesis import strategies as st
from msgspec.structs import replace

from grader.common.plain_values import Buffer, Keyed, Opaque, Raised, Seq, Typed
from grader.values.conversion import capture

_ODD = ["a", "b", "", "tree", "1, 4", "1e999%", "1/0", True, math.inf, math.nan, 1e308, 5e-324, 2**63 - 1, -1]
_BUFFERS = [
    Buffer(dtype, shape, bytes([byte]) * int(dtype[2:].partition("[")[0]) * math.prod(shape))
    for dtype in ("<f8", "<i8", "<u8", "|b1", "<c16", "<M8[s]", "<m8[Y]", "<M8", "<i2")
    for shape in ((), (0,), (1,), (2,), (2, 2), (2, 0), (1, 2, 1))
    for byte in (0, 1, 255)
]


def _around(inner):
    items = st.lists(inner, max_size=6).map(tuple)
    pairs = st.lists(st.tuples(inner, inner), max_size=3).map(lambda each: tuple(zip(*each, strict=True)) or ((), ()))
    containers = st.sampled_from(["list", "tuple", "set", "dict", "other"])
    types = st.sampled_from(
        [("builtins", "dataclass"), ("numpy", "0-d"), ("sklearn", "sklearn.tree.Other"), ("x", "y")]
    )
    return st.one_of(
        st.builds(Seq, items, containers),
        st.builds(lambda both, container: Keyed(*both, container), pairs, containers),
        st.builds(lambda names, parts: Typed(*names, parts), types, items),
    )


_leaves = st.none() | st.integers(0, 2) | st.sampled_from([*_ODD, Opaque("x"), Raised("KeyError")])
forged = st.recursive(_leaves | st.sampled_from(_BUFFERS), _around, max_leaves=12)


@st.composite
def tampered(draw, thing, is_captured=False):
    """A real object's value, with one part somewhere in it replaced."""

    def changed(value):
        if not getattr(value, "items", ()) or draw(st.integers(0, 9)) == 0:
            return draw(forged)
        at = draw(st.integers(0, len(value.items) - 1))
        return replace(value, items=(*value.items[:at], changed(value.items[at]), *value.items[at + 1 :]))

    return changed(thing if is_captured else capture(thing))
