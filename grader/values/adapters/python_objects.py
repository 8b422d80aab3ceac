"""The adapter for Python's own objects: numbers of any size, containers, dates, enums and dataclasses."""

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
from grader.values.adapters.adapter import Capturer, ConvertPart, array_in, parts_of
from grader.values.content import Content, ExactNumber, time_as_text

LIBRARY, IS_DATA = "builtins", True
_LONG = 1000  # A list of this many floats or ints is captured as an array, which is much faster.
_SEQUENCES: dict[str, Any] = {cls.__name__: cls for cls in (tuple, frozenset, set, deque, list)}
_MAPPINGS: dict[str, Any] = {cls.__name__: cls for cls in (Counter, OrderedDict, defaultdict, dict)}
# The types that can be made again from their own text. A datetime is also a date, so it comes first.
_AS_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "Decimal": (Decimal, Decimal),
    "Path": (PurePath, Path),
}


def capture(obj: Any, capturer: Capturer) -> Any:
    def typed(name: str, *parts: Any) -> Typed:
        return Typed(LIBRARY, name, capturer.each(parts))

    if isinstance(obj, Enum):
        return typed("Enum", type(obj).__name__, obj.name, obj.value if isinstance(obj, int | str) else None)
    if name := next((name for name, (kind, _) in _AS_TEXT.items() if isinstance(obj, kind)), None):
        return typed(name, str(obj))
    if isinstance(obj, Integral):
        return int(obj) if abs(int(obj)) < 2**63 else typed("int", hex(obj))
    if isinstance(obj, Fraction):
        return typed("Fraction", obj.numerator, obj.denominator)
    if isinstance(obj, Complex):
        return float(obj) if isinstance(obj, Real) else typed("complex", float(obj.real), float(obj.imag))
    if isinstance(obj, str):
        return capturer.value(str.__str__(obj)[:] + "")
    if isinstance(obj, bytes | bytearray):
        return typed("bytes" if isinstance(obj, bytes) else "bytearray", np.frombuffer(obj, np.uint8))
    if isinstance(obj, datetime.timedelta):
        return typed("timedelta", np.array([obj], "m8[us]"))
    if isinstance(obj, range):
        capturer.spend(8 * len(obj))
        return typed("range", np.array(obj, np.int64), obj.start, obj.stop, obj.step)
    if dataclasses.is_dataclass(obj) and not isinstance(obj, type):
        fields = {field.name: getattr(obj, field.name) for field in dataclasses.fields(obj) if field.compare}
        return typed("dataclass", type(obj).__name__, fields)
    if isinstance(obj, SimpleNamespace):
        return typed("dataclass", "", vars(obj))
    if isinstance(obj, tuple) and hasattr(obj, "_fields"):
        return typed("namedtuple", type(obj).__name__, list(obj._fields)[: len(obj)], tuple(obj))
    return _capture_container(obj, capturer)


def _capture_container(obj: Any, capturer: Capturer) -> Any:
    """Captures a mapping, list, tuple, set or deque. Returns NotImplemented for anything else."""
    if isinstance(obj, Mapping):
        container = next((name for name, kind in _MAPPINGS.items() if isinstance(obj, kind)), "dict")
        return Keyed(capturer.each(obj.keys()), capturer.each(obj.values()), container)
    if isinstance(obj, KeysView | ValuesView | ItemsView):
        return Seq(capturer.each(obj))
    if isinstance(obj, list) and len(obj) >= _LONG and len(types := set(map(type, obj))) == 1:
        (kind,) = types
        if kind is float or issubclass(kind, np.number) or (kind is int and max(map(abs, obj)) < 2**63):
            return Typed(LIBRARY, "list", (capturer.buffer(np.array(obj)), issubclass(kind, np.number)))
    for name, kind in _SEQUENCES.items():
        if isinstance(obj, kind):
            items = capturer.each(obj)
            return Seq(tuple(sorted(items, key=repr)) if "set" in name else items, name)
    return NotImplemented


def read(value: Typed, convert_part: ConvertPart) -> Content:
    match parts_of(value, convert_part):
        case "int", str(digits):
            return int(digits, 16)
        case "Fraction", int(top), int(bottom):
            return top if bottom == 1 else ExactNumber(top / bottom)
        case "complex", float(real), float(imaginary):
            return complex(real, imaginary)
        case "Decimal", str(text):
            return int(text) if text.lstrip("-").isdigit() and len(text) > 15 else float(text)
        case "datetime" | "date" | "time" | "Path", str(text):
            return text.removesuffix(" 00:00:00")
        case "timedelta", durations:
            return time_as_text(durations[0])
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


def restore(value: Typed, convert_part: ConvertPart) -> Any:
    match parts_of(value, convert_part):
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
            kind = _notebook_class(name, lambda cls: issubclass(cls, Enum))
            return kind[member] if kind else member if plain is None else plain
        case "dataclass", name, fields:
            kind = _notebook_class(name, dataclasses.is_dataclass) or SimpleNamespace
            instance = kind.__new__(kind)
            for field, item in fields.items():
                if field.isidentifier() and not field.startswith("__"):
                    object.__setattr__(instance, field, item)
            return instance
        case "namedtuple", name, fields, items:
            kind = _notebook_class(name, lambda cls: getattr(cls, "_fields", None) == tuple(fields))
            return tuple.__new__(kind or namedtuple(name, fields, rename=True), items)
    return read(value, convert_part)


def restore_container(value: Seq | Keyed, convert_part: ConvertPart) -> Any:
    """Makes a list, tuple, set, deque or mapping again, with its own type."""
    items = map(convert_part, value.items)
    if isinstance(value, Seq):
        return _SEQUENCES.get(value.container, list)(items)
    mapping = _MAPPINGS.get(value.container, dict)()
    mapping.update(dict(zip(map(convert_part, value.labels), items, strict=True)))
    return mapping


def _notebook_class(name: str, fits: Callable[[type], bool]) -> Any:
    """Returns this kernel's own class of that name, if it `fits`. Classes are never sent between kernels."""
    found = vars(sys.modules["__main__"]).get(name)
    return found if isinstance(found, type) and fits(found) else None
