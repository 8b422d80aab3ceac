"""The practice key: the part of a key that travels in a stub. It is encoded against spoilers, and is no secret."""

import base64
import re
import zlib
from collections.abc import Callable, Iterable

import msgspec
import numpy as np
from msgspec.structs import replace

from grader.common.base import Cell, GraderError
from grader.common.plain_values import Buffer, Raised, Value, map_leaves
from grader.marking.keys import Key
from grader.notebooks.layout import ENCODED_KEY, SET_UP
from grader.questions.base import Question

FORMAT = 3
_FETCHING = re.compile(r'(?ms)^def _fetch_grader\(.{0,5000}?^_fetch_grader\([^)]*\)\n|(?<="), url="[^"\n]*"(?=\))')
_MOST_BYTES = 64 * 1024 * 1024
_MOST_STORED = 1024 * 1024


def practice_key(
    key: Key, enrich: Callable[[Question, Question], Question] = lambda whole, public: public, shares: int = 1
) -> Key:
    """Returns the part of an answer key that goes into the stub. `enrich` may add to each question's public part.

    A stub must stay small, so the largest answers may be checked only for their form. With variants, each gets one of
    `shares` equal parts of the space.
    """
    public = {question.id: enrich(question, question.public_part(key.exam)) for question in key.questions}
    public = {name: question.without_clues() if key.exam else question for name, question in public.items()}
    sizes = {name: len(msgspec.msgpack.encode(question)) for name, question in public.items()}
    while sum(sizes.values()) > _MOST_STORED / shares:
        largest = max(sizes, key=sizes.__getitem__)
        public[largest], sizes[largest] = public[largest].without_values(), 0
    # The solution's names and the grading seed stay behind.
    layout = tuple(replace(slot, locked=None, names=()) for slot in key.layout)
    key = replace(key, layout=layout, seeding="", stub_code=(), variants=(), originals={})
    return replace(key, practice=True, questions=tuple(map(_steadied, public.values())))


def _steadied(question: Question) -> Question:
    """Returns the question with ten digits and no error texts, so that a committed key is the same on every machine."""
    if not question.expected:
        return question
    (expected,) = question.expected

    def steady(values: tuple[Value, ...], noise: float = expected.noise) -> tuple[Value, ...]:
        return tuple(_rounded(value, noise if not question.has_tolerance else None) for value in values)

    mistakes = {name: steady(values) for name, values in expected.mistakes.items()}
    ties = tuple(replace(ties, others=steady(ties.others)) for ties in expected.ties)
    expected = replace(expected, right=steady(expected.right), mistakes=mistakes, ties=ties)
    question = replace(question, expected=(expected,))
    generated = tuple(
        replace(mistake, value=_rounded(mistake.value, expected.noise)) for mistake in question.generated_mistakes
    )
    question = replace(question, generated_mistakes=generated)
    return replace(question, inputs=steady(cases, 0)) if (cases := question.public_cases().items) else question


def _rounded(value: Value, noise: float | None) -> Value:
    """Returns the value with ten digits, and with 0 for what is well below `noise`.

    With None, numbers stay as they are.
    """

    def short(number: float) -> float:
        return 0.0 if noise and abs(number) < noise / 10 else float(f"{number:.10g}")

    def steady(leaf: Value) -> Value:
        if isinstance(leaf, Raised):
            return Raised(leaf.kind)
        if noise is not None and isinstance(leaf, Buffer) and leaf.dtype in ("<f8", "<c16"):
            return replace(leaf, data=np.array(list(map(short, np.frombuffer(leaf.data).tolist()))).tobytes())
        return short(leaf) if noise is not None and isinstance(leaf, float) else leaf

    return map_leaves(steady, value)


def encode(key: Key) -> str:
    packed = zlib.compress(msgspec.msgpack.encode(key), level=9)
    return f"grader-key-{FORMAT}:{base64.urlsafe_b64encode(packed).decode()}"


def decode(text: str) -> Key:
    """Returns the key in this text, from any released format. Raises `GraderError` if it is damaged or too new."""
    found = ENCODED_KEY.search(text)
    if found and int(found[1]) > FORMAT:
        raise GraderError("This notebook was made by a newer grader-kit. Upgrade the package.")
    try:
        packed = base64.urlsafe_b64decode(found[2] if found else "")
        packed = zlib.decompressobj().decompress(packed, _MOST_BYTES)
        if found and int(found[1]) == 1:
            from grader.questions.key_format_1.upgrade import upgraded_fields

            return Key(**upgraded_fields(packed))
        return msgspec.msgpack.decode(packed, type=Key)
    except (ValueError, zlib.error, msgspec.DecodeError):
        raise GraderError(
            "The key in this notebook's first code cell is damaged. Copy that cell from a fresh notebook."
        ) from None


def without_key(source: str) -> str:
    """Returns a cell's text without the key, and without the download code and address that a served notebook has."""
    if source.startswith(SET_UP):
        source = _FETCHING.sub("", source)
    return ENCODED_KEY.sub("", source)


def key_in(cells: Iterable[Cell]) -> Key | None:
    return next((decode(cell.source) for cell in cells if ENCODED_KEY.search(cell.source)), None)
