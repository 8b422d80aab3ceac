"""Python's own objects: numbers of any size, containers, dates, enums and dataclasses."""

import dataclasses
import datetime
import sys
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, ItemsView, KeysView, Mapping, ValuesView
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from numbers import Complex, Integral, Real
from pathlib import Path, PurePath
from types import SimpleNamespace
from typing import Any

import numpy as np

from grader.common.plain_values import Keyed, Seq, Typed
from grader.values.adapters.adapter import Capturer, Inner, array_in, parts_of
from grader.values.content import Content, Exact, time_text

LIBRARY, IS_DATA = "builtins", True
_LONG = 1000  # A list of so many floats or ints crosses as a buffer.
_SEQUENCES: dict[str, Any] = {each.__name__: each for each in (tuple, frozenset, set, deque, list)}
_MAPPINGS: dict[str, Any] = {each.__name__: each for each in (Counter, OrderedDict, defaultdict, dict)}
# Those that their own text makes again. A datetime is also a date, so it comes first.
_AS_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "Decimal": (Decimal, Decimal),
    "Path": (PurePath, Path),
}


def capture(thing: Any, capturer: Capturer) -> Any:
    def typed(name: str, *parts: Any) -> Typed:
        return Typed(LIBRARY, name, capturer.each(parts))

    if isinstance(thing, Enum):
        return typed("Enum", type(thing).__name__, thing.name, thing.value if isinstance(thing, int | str) else None)
    if name := next((name for name, (kind, _) in _AS_TEXT.items() if isinstance(thing, kind)), None):
        return typed(name, str(thing))
    if isinstance(thing, Integral):
        return int(thing) if abs(int(thing)) < 2**63 else typed("int", hex(thing))
    if isinstance(thing, Fraction):
        return typed("Fraction", thing.numerator, thing.denominator)
    if isinstance(thing, Complex):
        return float(thing) if isinstance(thing, Real) else typed("complex", float(thing.real), float(thing.imag))
    if isinstance(thing, str):
        return capturer.value(str.__str__(thing)[:] + "")
    if isinstance(thing, bytes | bytearray):
        return typed("bytes" if isinstance(thing, bytes) else "bytearray", np.frombuffer(thing, np.uint8))
    if isinstance(thing, datetime.timedelta):
        return typed("timedelta", np.array([thing], "m8[us]"))
    if isinstance(thing, range):
        capturer.spend(8 * len(thing))
        return typed("range", np.array(thing, np.int64), thing.start, thing.stop, thing.step)
    if dataclasses.is_dataclass(thing) and not isinstance(thing, type):
        fields = {each.name: getattr(thing, each.name) for each in dataclasses.fields(thing) if each.compare}
        return typed("dataclass", type(thing).__name__, fields)
    if isinstance(thing, SimpleNamespace):
        return typed("dataclass", "", vars(thing))
    if isinstance(thing, tuple) and hasattr(thing, "_fields"):
        return typed("namedtuple", type(thing).__name__, list(thing._fields)[: len(thing)], tuple(thing))
    return _capture_container(thing, capturer)


def _capture_container(thing: Any, capturer: Capturer) -> Any:
    if isinstance(thing, Mapping):
        container = next((name for name, kind in _MAPPINGS.items() if isinstance(thing, kind)), "dict")
        return Keyed(capturer.each(thing.keys()), capturer.each(thing.values()), container)
    if isinstance(thing, KeysView | ValuesView | ItemsView):
        return Seq(capturer.each(thing))
    if isinstance(thing, list) and len(thing) >= _LONG and len(types := set(map(type, thing))) == 1:
        (kind,) = types
        if kind is float or issubclass(kind, np.number) or (kind is int and max(map(abs, thing)) < 2**63):
            return Typed(LIBRARY, "list", (capturer.buffer(np.array(thing)), issubclass(kind, np.number)))
    for name, kind in _SEQUENCES.items():
        if isinstance(thing, kind):
            items = capturer.each(thing)
            return Seq(tuple(sorted(items, key=repr)) if "set" in name else items, name)
    return NotImplemented


def read(value: Typed, inner: Inner) -> Content:
    match parts_of(value, inner):
        case "int", str(digits):
            return int(digits, 16)
        case "Fraction", int(top), int(bottom):
            return top if bottom == 1 else Exact(top / bottom)
        case "complex", float(real), float(imaginary):
            return complex(real, imaginary)
        case "Decimal", str(text):
            return int(text) if text.lstrip("-").isdigit() and len(text) > 15 else float(text)
        case "datetime" | "date" | "time" | "Path", str(text):
            return text.removesuffix(" 00:00:00")
        case "timedelta", durations:
            return time_text(durations[0])
        case "bytes" | "bytearray", data:
            return data.tobytes()
        case "range" | "list", np.ndarray() as items, *_:
            return items
        case "Enum", _, str(name), plain:
            return name if plain is None else plain
        case "dataclass", str(name), fields:
            return dataclasses.replace(fields, class_name=name[:80])
        case "namedtuple", _, _, items:
            return items
    raise ValueError(value.type)


def restore(value: Typed, inner: Inner) -> Any:
    match parts_of(value, inner):
        case name, str(text) if name in _AS_TEXT:
            return _AS_TEXT[name][1](text)
        case "Fraction", top, bottom:
            return Fraction(top, bottom)
        case "timedelta", durations:
            return durations[0].item()
        case "bytearray", data:
            return bytearray(data)
        case "range", _, *bounds:
            return range(*bounds)
        case "list", _, are_numpy:
            return list(array_in(value.items[0])) if are_numpy else array_in(value.items[0]).tolist()
        case "Enum", name, member, plain:
            kind = _notebook_class(name, lambda each: issubclass(each, Enum))
            return kind[member] if kind else member if plain is None else plain
        case "dataclass", name, fields:
            kind = _notebook_class(name, dataclasses.is_dataclass) or SimpleNamespace
            instance = kind.__new__(kind)
            for field, item in fields.items():
                if field.isidentifier() and not field.startswith("__"):
                    object.__setattr__(instance, field, item)
            return instance
        case "namedtuple", name, fields, items:
            kind = _notebook_class(name, lambda each: getattr(each, "_fields", None) == tuple(fields))
            return tuple.__new__(kind or namedtuple(name, fields, rename=True), items)
    return read(value, inner)


def restore_container(value: Seq | Keyed, inner: Inner) -> Any:
    items = map(inner, value.items)
    if isinstance(value, Seq):
        return _SEQUENCES.get(value.container, list)(items)
    mapping = _MAPPINGS.get(value.container, dict)()
    mapping.update(dict(zip(map(inner, value.labels), items, strict=True)))
    return mapping


def _notebook_class(name: str, fits: Callable[[type], bool]) -> Any:
    """This notebook's own class of that name. A student's class never crosses."""
    found = vars(sys.modules["__main__"]).get(name)
    return found if isinstance(found, type) and fits(found) else None
