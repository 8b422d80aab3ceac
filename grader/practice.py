"""The practice key: the part of a key that travels in a stub. It is encoded against spoilers, and is no secret."""

import base64
import re
import zlib
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from grader.model import Cell, Expected, GraderError, Key, Question, Watch
from grader.values.plain import Opaque, Raised, Seq, Value, leaves, map_leaves

FORMAT = 1
ENCODED = re.compile(r"grader-key-(\d+):([\w=-]+)")
_MOST_BYTES = 64 * 1024 * 1024


def practice_key(key: Key) -> Key:
    return replace(key, practice=True, questions=tuple(_public_part(each, key.exam) for each in key.questions))


def _public_part(question: Question, exam: bool) -> Question:
    inputs = question.inputs[: question.public]
    if exam or any(isinstance(leaf, Opaque) for leaf in leaves(Seq(inputs))):
        inputs = ()
    question = replace(question, rubric="", model_answer="", inputs=tuple(map(_rounded, inputs)), public=len(inputs))
    if exam or question.measured or question.kind == "written" or (question.kind == "function" and not inputs):
        return replace(question, expected=(), mistakes=(), at_least=None, at_most=None, tolerance=None)

    def shown(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(
            _rounded(Seq(each.items[: len(inputs)]) if inputs and isinstance(each, Seq) else each) for each in values
        )

    first = question.expected[0]
    expected = Expected(shown(first.right), {name: shown(values) for name, values in first.mistakes.items()})
    return replace(question, expected=(expected,))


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
        return msgspec.msgpack.decode(zlib.decompressobj().decompress(packed, _MOST_BYTES), type=Key)
    except (ValueError, zlib.error, msgspec.DecodeError):
        raise GraderError(
            "The key in this notebook's first code cell is damaged. Copy that cell from a fresh notebook."
        ) from None


def key_in(cells: Iterable[Cell]) -> Key | None:
    return next((decode(cell.source) for cell in cells if ENCODED.search(cell.source)), None)


def watch_of(question: Question) -> Watch:
    called = question.kind == "function"
    return Watch(
        question.id,
        called,
        question.method,
        question.attributes,
        question.forbid,
        tuple(question.givens),
        question.blank,
    )


def left_for_grading(question: Question) -> str:
    """What a pass with the practice key doesn't show."""
    return (
        {
            "formula": "Grading also runs it on other data, so it must be computed from the givens.",
            "function": "Grading also calls it on more inputs.",
        }.get(question.kind, "")
        if question.expected
        else ""
    )
