"""The practice key: the part of a key that travels in a stub. It is encoded against spoilers, and is no secret."""

import base64
import re
import zlib
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from grader.model.base import Cell, GraderError
from grader.questions.keys import Key
from grader.questions.question import Expected, Question
from grader.student import first_key
from grader.values.plain import Raised, Value, map_leaves

FORMAT = 2
ENCODED = re.compile(r"grader-key-(\d+):([\w=-]+)")
_MOST_BYTES = 64 * 1024 * 1024


def practice_key(key: Key) -> Key:
    return replace(key, practice=True, questions=tuple(_steadied(each.public_part(key.exam)) for each in key.questions))


def _steadied(question: Question) -> Question:
    def steady(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(map(_rounded, values))

    expected = tuple(
        Expected(steady(each.right), {name: steady(values) for name, values in each.mistakes.items()})
        for each in question.expected
    )
    question = replace(question, expected=expected)
    return replace(question, inputs=steady(cases)) if (cases := question.public_cases().items) else question


def _rounded(value: Value) -> Value:
    """Ten digits, and no error text, so that a committed key is the same on every machine."""

    def steady(leaf: Value) -> Value:
        if isinstance(leaf, float):
            return float(f"{leaf:.10g}") if abs(leaf) > 1e-13 else 0.0
        return Raised(leaf.kind) if isinstance(leaf, Raised) else leaf

    return map_leaves(steady, value)


def encode(key: Key) -> str:
    packed = zlib.compress(msgspec.msgpack.encode(key), level=9)
    return f"grader-key-{FORMAT}:{base64.urlsafe_b64encode(packed).decode()}"


def decode(text: str) -> Key:
    found = ENCODED.search(text)
    if found and int(found[1]) > FORMAT:
        raise GraderError("This notebook was made by a newer grader-kit. Upgrade the package.")
    try:
        packed = base64.urlsafe_b64decode(found[2] if found else "")
        packed = zlib.decompressobj().decompress(packed, _MOST_BYTES)
        if found and int(found[1]) == 1:
            return first_key.upgraded(packed)
        return msgspec.msgpack.decode(packed, type=Key)
    except (ValueError, zlib.error, msgspec.DecodeError):
        raise GraderError(
            "The key in this notebook's first code cell is damaged. Copy that cell from a fresh notebook."
        ) from None


def key_in(cells: Iterable[Cell]) -> Key | None:
    return next((decode(cell.source) for cell in cells if ENCODED.search(cell.source)), None)
