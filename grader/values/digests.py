"""Short hashes of values, to tell whether an object is still what it was."""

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

_MOST_TABLE_ENTRIES = 200_000  # A larger table isn't copied into one array. It is hashed as a captured value.


def digest_of(value: Value) -> str:
    """Returns a hash of a captured value, which changes with any change to its entries or types.

    It is longer than the digests in keys of format 1, so that the two are never taken for each other.
    """
    return hashlib.blake2b(msgspec.msgpack.encode(value), digest_size=10).hexdigest()


def fingerprint(obj: object) -> str:
    """Returns a hash of a live object's entries, which is the same for a list, an array and a table that hold them.

    Stubs that were handed out hold these hashes, so the way in which they are made must not change.
    """
    data = obj if isinstance(obj, bytes) else _as_bytes(obj)
    if data is not None:
        return hashlib.blake2b(data, digest_size=8).hexdigest()
    if isinstance(value := capture(obj), Opaque):
        return digest_of(value)
    # The parts that can't be read are left out, so that fitting an estimator doesn't make it another.
    return digest_of(map_leaves(lambda leaf: None if isinstance(leaf, Opaque) else leaf, value))


def _as_bytes(obj: Any) -> bytes | None:
    """Returns the bytes to hash for a function, text, a number, a sequence or a table. None for anything else."""
    pandas = sys.modules.get("pandas")
    with suppress(Exception):  # A ragged list, or a function without source.
        if inspect.isfunction(obj):
            return _function_body(obj).encode()
        if isinstance(obj, str):
            return repr(obj).encode()
        is_small_table = (
            pandas and isinstance(obj, pandas.Series | pandas.DataFrame) and obj.size <= _MOST_TABLE_ENTRIES
        )
        if is_small_table or isinstance(obj, list | tuple | np.ndarray | numbers.Real):
            array = np.asarray(obj)
            if array.dtype.kind not in "biuf":
                return repr(array.tolist()).encode()
            # Single precision, so that float noise between machines leaves the hash alone.
            return str(array.shape).encode() + array.astype("<f4").tobytes()
    return None


@lru_cache(maxsize=256)
def _function_body(function: Any) -> str:
    """Returns a function's statements in a standard layout, without its docstring or comments."""
    definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    statements = definition.body if ast.get_docstring(definition) is None else definition.body[1:]
    return "\n".join(map(ast.unparse, statements))
