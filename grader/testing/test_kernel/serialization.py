"""The format of messages from the student's kernel to the test kernel.

Data are sent by value with their exact types, and everything else by reference. The reader unpickles, imports and
evaluates nothing, so a message can't run code in the test kernel.
"""

import builtins
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from grader.common.plain_values import LARGEST_SIZE, Seq, Typed, Value, size_of
from grader.testing.test_kernel.connection import TransferError
from grader.testing.test_kernel.proxies import remote_of
from grader.values.conversion import capture, is_data, restore

_OWN = "link"  # In place of an adapter's name.
_PLAIN = {type(None), bool, float}
_MAPPINGS: dict[str, Any] = {each.__name__: each for each in (dict, OrderedDict, Counter, defaultdict)}
_GROWING: dict[str, Any] = {each.__name__: each for each in (list, set, deque)}
_MADE_WHOLE: dict[str, Callable[[list[Any]], Any]] = {
    "tuple": tuple,
    "frozenset": frozenset,
    "dict_keys": lambda items: dict.fromkeys(items).keys(),
    "dict_values": lambda items: dict(enumerate(items)).values(),
    "dict_items": lambda items: dict(items).items(),
    "with_axes": lambda items: _with_axes(items),
    "slice": lambda items: slice(*items),
    "range": lambda items: range(*items),
    "dtype": lambda items: np.dtype(str(items[0])),
}
_WHOLE_TYPES = {tuple, frozenset, type({}.keys()), type({}.values()), type({}.items())}
_CONSTANTS = (
    *(..., NotImplemented, type(None), object),
    *(
        getattr(builtins, name)
        for name in ["bool", "bytes", "complex", "dict", "float", "frozenset", "int", "list", "set", "str", "tuple"]
    ),
)
_PLACES = {id(constant): place for place, constant in enumerate(_CONSTANTS)}
_DATA_LIBRARIES = {"builtins", "datetime", "decimal", "fractions", "pathlib", "numpy", "pandas"}
_ROUGHER_LIBRARIES = {"polars", "scipy", "sympy"}  # Their adapters keep what is compared, and may drop the rest.
_SURE = {"ndarray", "DataFrame", "Series", "RangeIndex"}
_decode = msgspec.msgpack.Decoder(Value).decode


def pack(message: Any, refer: Callable[[Any], tuple[Any, ...]]) -> bytes:
    """Returns a message as bytes. `refer` is called to describe each object that isn't data."""
    seen: dict[int, tuple[int, Any]] = {}  # `[[0]] * 3` holds one list three times.

    def tagged(name: str, items: Any) -> Typed:
        return Typed(_OWN, name, tuple(map(encode, items)))

    def encode(obj: Any) -> Any:
        kind = type(obj)
        if kind in _PLAIN or (kind is int and -(2**63) <= obj < 2**63) or (kind is str and obj.isascii()):
            return obj
        if id(obj) in _PLACES:
            return tagged("constant", [_PLACES[id(obj)]])
        if id(obj) in seen:
            return tagged("again", [seen[id(obj)][0]])
        if kind in _WHOLE_TYPES:
            return tagged(kind.__name__, obj)
        if kind is _GROWING.get(kind.__name__) or kind is _MAPPINGS.get(kind.__name__):
            seen[id(obj)] = len(seen), obj
            items = [part for pair in obj.items() for part in pair] if isinstance(obj, dict) else obj
            return tagged(kind.__name__, [getattr(obj, "default_factory", getattr(obj, "maxlen", None)), *items])
        if kind is slice or kind is range:
            return tagged(kind.__name__, (obj.start, obj.stop, obj.step))
        if issubclass(kind, np.dtype) and not obj.names:
            return tagged("dtype", [obj.str])
        if remote_of(obj) or not (captured := _captured(obj)):
            return tagged("reference", refer(obj))
        layouts = [_layout_of(ax) for ax in _axes(obj)]
        is_plain = all(layout is None for layout in layouts)
        return captured if is_plain else Typed(_OWN, "with_axes", (captured, encode(layouts)))

    return msgspec.msgpack.encode(encode(message))


def _captured(obj: Any) -> Typed | None:
    """Returns a library's object as a plain value, if it is data and can be restored with the same type. Else None."""
    kind = type(obj)
    library = str(kind.__module__).partition(".")[0]
    if library not in _DATA_LIBRARIES | _ROUGHER_LIBRARIES or (library != "sympy" and callable(obj)):
        return None
    if not is_data(value := capture(obj)):
        return None
    try:
        is_exact = kind.__name__ in _SURE or type(restore(value)) is kind
    except Exception:
        is_exact = False
    return Typed(_OWN, "rough" if library in _ROUGHER_LIBRARIES else "captured", (value,)) if is_exact else None


def _axes(obj: Any) -> list[Any]:
    """Returns the indexes of a pandas object, and nothing for any other object."""
    if not type(obj).__module__.startswith("pandas"):
        return []
    return [obj] if type(obj).__name__.endswith("Index") else getattr(obj, "axes", [])


def _layout_of(index: Any) -> range | str | tuple[Any, ...] | None:
    """Returns what pandas' assertions compare of an index beyond its entries: its levels, range or frequency."""
    if type(index).__name__ == "MultiIndex":
        return tuple(index.levels), tuple(index.codes)
    if type(index).__name__ == "RangeIndex":
        return range(index.start, index.stop, index.step)
    return index.freqstr if type(index).__name__ in ("DatetimeIndex", "TimedeltaIndex") else None


def _with_axes(parts: list[Any]) -> Any:
    """Returns a pandas object with the layouts from `_layout_of` put back on its indexes."""
    import pandas as pd

    obj, layouts = parts
    for axis, (index, layout) in enumerate(zip(_axes(obj), layouts, strict=True)):
        if isinstance(layout, range):
            index = pd.RangeIndex(layout, name=index.name)
        elif isinstance(layout, tuple):
            index = pd.MultiIndex(*layout, names=index.names)
        elif layout:
            index = type(index)(index, freq=str(layout))
        obj = index if isinstance(obj, pd.Index) else obj.set_axis(index, axis=axis)
    return obj


def unpack(message: bytes, revive: Callable[..., Any], on_rough: Callable[[], None]) -> Any:
    """Returns the message that `pack` wrote. `revive` is called to make a proxy for each reference.

    `on_rough` is called for an object whose copy may lack something of the original, such as a polars frame.
    """
    made: list[Any] = []

    def decode(value: Value) -> Any:
        if not isinstance(value, Typed):
            if value is None or isinstance(value, bool | int | float | str):
                return value
            raise ValueError
        name, items = value.type, map(decode, value.items)
        if name in ("captured", "rough"):
            if not is_data(value.items[0]) or size_of(Seq(value.items), LARGEST_SIZE) > LARGEST_SIZE:
                raise ValueError
            if name == "rough":
                on_rough()
            return restore(value.items[0])
        if name in _GROWING or name in _MAPPINGS:
            made.append(whole := (_GROWING | _MAPPINGS)[name]())
            setting = next(items)
            if name == "defaultdict":
                whole.default_factory = setting
            if name == "deque":
                whole.__init__((), setting)
            if name in _MAPPINGS:
                for label, item in zip(items, items, strict=True):
                    whole[label] = item
            else:
                (whole.update if name == "set" else whole.extend)(items)
            return whole
        if name in ("constant", "again"):
            return (made if name == "again" else _CONSTANTS)[next(items)]
        return revive(*items) if name == "reference" else _MADE_WHOLE[name](list(items))

    try:
        return decode(_decode(message))
    except Exception:  # It comes from the student's kernel, and may be anything.
        raise TransferError("a value could not be sent to the test") from None
