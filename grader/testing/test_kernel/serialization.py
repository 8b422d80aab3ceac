"""How the student's side writes a message and the judge reads it: data by value with its exact type, all else by
reference. Nothing is unpickled, imported or evaluated."""

import builtins
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from grader.common.plain_values import MOST_ROOM, Seq, Typed, Value, size_of
from grader.testing.test_kernel.connection import CannotCross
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
_PLACES = {id(each): place for place, each in enumerate(_CONSTANTS)}
_DATA_LIBRARIES = {"builtins", "datetime", "decimal", "fractions", "pathlib", "numpy", "pandas"}
_ROUGHER_LIBRARIES = {"polars", "scipy", "sympy"}  # Their adapters keep what is compared, and may drop the rest.
_SURE = {"ndarray", "DataFrame", "Series", "RangeIndex"}
_decode = msgspec.msgpack.Decoder(Value).decode


def pack(message: Any, refer: Callable[[Any], tuple[Any, ...]]) -> bytes:
    seen: dict[int, tuple[int, Any]] = {}  # `[[0]] * 3` holds one list three times.

    def own(name: str, items: Any) -> Typed:
        return Typed(_OWN, name, tuple(map(value, items)))

    def value(thing: Any) -> Any:
        kind = type(thing)
        if kind in _PLAIN or (kind is int and -(2**63) <= thing < 2**63) or (kind is str and thing.isascii()):
            return thing
        if id(thing) in _PLACES:
            return own("constant", [_PLACES[id(thing)]])
        if id(thing) in seen:
            return own("again", [seen[id(thing)][0]])
        if kind in _WHOLE_TYPES:
            return own(kind.__name__, thing)
        if kind is _GROWING.get(kind.__name__) or kind is _MAPPINGS.get(kind.__name__):
            seen[id(thing)] = len(seen), thing
            items = [part for pair in thing.items() for part in pair] if isinstance(thing, dict) else thing
            return own(kind.__name__, [getattr(thing, "default_factory", getattr(thing, "maxlen", None)), *items])
        if kind is slice or kind is range:
            return own(kind.__name__, (thing.start, thing.stop, thing.step))
        if issubclass(kind, np.dtype) and not thing.names:
            return own("dtype", [thing.str])
        if remote_of(thing) or not (captured := _captured(thing)):
            return own("reference", refer(thing))
        layouts = [_layout_of(each) for each in _axes(thing)]
        is_plain = all(each is None for each in layouts)
        return captured if is_plain else Typed(_OWN, "with_axes", (captured, value(layouts)))

    return msgspec.msgpack.encode(value(message))


def _captured(thing: Any) -> Typed | None:
    kind = type(thing)
    library = str(kind.__module__).partition(".")[0]
    if library not in _DATA_LIBRARIES | _ROUGHER_LIBRARIES or (library != "sympy" and callable(thing)):
        return None
    if not is_data(value := capture(thing)):
        return None
    try:
        is_exact = kind.__name__ in _SURE or type(restore(value)) is kind
    except Exception:
        is_exact = False
    return Typed(_OWN, "rough" if library in _ROUGHER_LIBRARIES else "captured", (value,)) if is_exact else None


def _axes(thing: Any) -> list[Any]:
    if not type(thing).__module__.startswith("pandas"):
        return []
    return [thing] if type(thing).__name__.endswith("Index") else getattr(thing, "axes", [])


def _layout_of(index: Any) -> range | str | tuple[Any, ...] | None:
    """What pandas' own assertions compare of an index, beyond its entries."""
    if type(index).__name__ == "MultiIndex":
        return tuple(index.levels), tuple(index.codes)
    if type(index).__name__ == "RangeIndex":
        return range(index.start, index.stop, index.step)
    return index.freqstr if type(index).__name__ in ("DatetimeIndex", "TimedeltaIndex") else None


def _with_axes(parts: list[Any]) -> Any:
    import pandas as pd

    thing, layouts = parts
    for axis, (index, layout) in enumerate(zip(_axes(thing), layouts, strict=True)):
        if isinstance(layout, range):
            index = pd.RangeIndex(layout, name=index.name)
        elif isinstance(layout, tuple):
            index = pd.MultiIndex(*layout, names=index.names)
        elif layout:
            index = type(index)(index, freq=str(layout))
        thing = index if isinstance(thing, pd.Index) else thing.set_axis(index, axis=axis)
    return thing


def unpack(message: bytes, revive: Callable[..., Any], on_rough: Callable[[], None]) -> Any:
    made: list[Any] = []

    def thing(value: Value) -> Any:
        if not isinstance(value, Typed):
            if value is None or isinstance(value, bool | int | float | str):
                return value
            raise ValueError
        name, items = value.type, map(thing, value.items)
        if name in ("captured", "rough"):
            if not is_data(value.items[0]) or size_of(Seq(value.items), MOST_ROOM) > MOST_ROOM:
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
        return thing(_decode(message))
    except Exception:  # It comes from the student's kernel, and may be anything.
        raise CannotCross("a value could not be sent to the test") from None
