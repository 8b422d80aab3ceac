"""The interface of an adapter, which is a module that converts one library's objects to and from plain values.

An adapter imports its library only inside `capture` and `restore`, so the grader runs without that library.
"""

from collections.abc import Callable, Collection
from typing import Any, Protocol, TypeAlias

import numpy as np

from grader.common.plain_values import DTYPE, Buffer, Typed, Value
from grader.values.content import Array, Content

ConvertPart: TypeAlias = Callable[[Value], Any]  # Reads or restores one of the plain values inside another.


class Capturer(Protocol):
    """What an adapter calls to capture the parts of an object, and to count their size against a limit."""

    def value(self, obj: Any) -> Value: ...
    def each(self, objects: Collection[Any]) -> tuple[Value, ...]: ...
    def buffer(self, array: Array) -> Buffer: ...
    def spend(self, size: int) -> None: ...


class Adapter(Protocol):
    """The names that an adapter module defines."""

    LIBRARY: str  # The module's name, which is also the adapter's in a `Typed`.
    IS_DATA: bool  # Whether a student's may be restored beside the solution.

    def capture(self, obj: Any, capturer: Capturer) -> Any:
        """Returns the object as a plain value, or NotImplemented if it isn't this library's."""
        ...

    def read(self, value: Typed, convert_part: ConvertPart) -> Content:
        """Returns a plain value's content. Its parts are untrusted: this may raise, but must not take long."""
        ...

    def restore(self, value: Typed, convert_part: ConvertPart) -> Any:
        """Makes the object again from its plain value."""
        ...


def array_in(buffer: Value) -> Array:
    """Returns a read-only array over a `Buffer`'s bytes."""
    if not isinstance(buffer, Buffer) or not DTYPE.fullmatch(buffer.dtype):
        raise ValueError("no buffer")
    return np.frombuffer(buffer.data, buffer.dtype).reshape(buffer.shape)


def parts_of(value: Typed, convert_part: ConvertPart) -> tuple[Any, ...]:
    """Returns the value's type followed by its converted parts, ready for a `match` statement."""
    return value.type, *map(convert_part, value.items)
