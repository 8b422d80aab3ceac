"""What the adapter of a library offers. It imports its library only inside `capture` and `restore`."""

from collections.abc import Callable, Collection
from typing import Any, Protocol, TypeAlias

import numpy as np

from grader.common.plain_values import DTYPE, Buffer, Typed, Value
from grader.values.content import Array, Content

Inner: TypeAlias = Callable[[Value], Any]  # Reads or restores a part.


class Capturer(Protocol):
    """Captures the parts of an object, and counts their size."""

    def value(self, thing: Any) -> Value: ...
    def each(self, things: Collection[Any]) -> tuple[Value, ...]: ...
    def buffer(self, array: Array) -> Buffer: ...
    def spend(self, size: int) -> None: ...


class Adapter(Protocol):
    LIBRARY: str  # The module's name, which is also the adapter's in a `Typed`.
    IS_DATA: bool  # Whether a student's may be restored beside the solution.

    def capture(self, thing: Any, capturer: Capturer) -> Any:
        """A value, or NotImplemented for an object that isn't this library's."""
        ...

    def read(self, value: Typed, inner: Inner) -> Content:
        """In the grader's process. The parts are untrusted: it may raise, but must not take long."""
        ...

    def restore(self, value: Typed, inner: Inner) -> Any: ...


def array_in(buffer: Value) -> Array:
    if not isinstance(buffer, Buffer) or not DTYPE.fullmatch(buffer.dtype):
        raise ValueError("no buffer")
    return np.frombuffer(buffer.data, buffer.dtype).reshape(buffer.shape)


def parts_of(value: Typed, inner: Inner) -> tuple[Any, ...]:
    """Its type, then its parts: something to `match`."""
    return value.type, *map(inner, value.items)
