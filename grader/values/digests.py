"""Short digests, to tell whether an object is still what it was."""

import ast
import hashlib
import inspect
import numbers
import sys
import textwrap
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from grader.common.plain_values import Opaque, Value, map_leaves
from grader.values.conversion import capture

_LARGE = 200_000  # entries


def digest_of(value: Value) -> str:
    """Longer than the digests in keys of format 1, so that the two are never compared."""
    return hashlib.blake2b(msgspec.msgpack.encode(value), digest_size=10).hexdigest()


def fingerprint(thing: object) -> str:
    """Of the content, and the same in a list, an array or a table. Stubs hold these, so they must not change."""
    content = thing if isinstance(thing, bytes) else _content(thing)
    if content is not None:
        return hashlib.blake2b(content, digest_size=8).hexdigest()
    if isinstance(value := capture(thing), Opaque):
        return digest_of(value)
    # Without the parts that can't be read, so that fitting an estimator doesn't make it another.
    return digest_of(map_leaves(lambda leaf: None if isinstance(leaf, Opaque) else leaf, value))


def _content(thing: Any) -> bytes | None:
    pandas = sys.modules.get("pandas")
    with suppress(Exception):  # A ragged list, or a function without source.
        if inspect.isfunction(thing):
            return _statements(thing).encode()
        if isinstance(thing, str):
            return repr(thing).encode()
        if pandas and isinstance(thing, pandas.Series | pandas.DataFrame):
            return _of_array(np.asarray(thing)) if thing.size <= _LARGE else None
        if isinstance(thing, list | tuple | np.ndarray | numbers.Real):
            return _of_array(np.asarray(thing))
    return None


def _of_array(array: np.ndarray[Any, Any]) -> bytes:
    if array.dtype.kind not in "biuf":
        return repr(array.tolist()).encode()
    # Single precision, so that float noise between machines leaves the digest alone.
    return str(array.shape).encode() + array.astype("<f4").tobytes()


@lru_cache(maxsize=256)
def _statements(function: Any) -> str:
    definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    documented = ast.get_docstring(definition) is not None
    return "\n".join(map(ast.unparse, definition.body[documented:]))
