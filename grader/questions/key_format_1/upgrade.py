"""Opens a practice key of format 1, in which one record stood for every kind of question."""

from typing import Any

import msgspec
import pandas as pd
from msgspec.structs import asdict, fields

from grader.common.base import Limits, Record
from grader.common.plain_values import Value
from grader.common.results import KnownMistake
from grader.questions.base import Expected, Question
from grader.questions.bounds import Bounds
from grader.questions.key_format_1 import values as first_format
from grader.questions.registry import KINDS


class _FirstQuestion(Record, frozen=True):
    id: str
    kind: str
    points: float
    hint: str = ""
    form: str = ""
    follows: tuple[str, ...] = ()
    mistakes: tuple[KnownMistake, ...] = ()
    expected: tuple[dict[str, Any], ...] = ()
    options: tuple[str, ...] = ()
    tolerance: float | None = None
    any_order: bool = False
    extra_columns: bool = False
    at_least: float | None = None
    at_most: float | None = None
    measured: bool = False
    inputs: tuple[Any, ...] = ()
    public: int = 0
    method: str = ""
    attributes: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    givens: dict[str, str] = {}
    blank: str = ""


class _FirstKey(Record, frozen=True):
    exercise: str
    title: str
    questions: tuple[_FirstQuestion, ...]
    exam: bool = False
    practice: bool = False
    data: dict[str, int] = {}
    stub_lines: tuple[int, ...] = ()
    stub_names: tuple[str, ...] = ()
    limits: Limits = Limits()


def upgraded_fields(packed: bytes) -> dict[str, Any]:
    """Decode a key of format 1, and return the fields of today's `Key`, with each question in its own class."""
    old = msgspec.msgpack.decode(packed, type=_FirstKey)
    return asdict(old) | {"questions": tuple(map(_question, old.questions))}


def _question(old: _FirstQuestion) -> Question:
    """Returns a question of format 1 as today's class for its kind."""
    signs = {
        "WrittenQuestion": old.kind == "written",
        "PredictionQuestion": old.method,
        "FunctionQuestion": old.kind == "function",
        "AttributeQuestion": old.attributes,
        "ChoiceQuestion": old.options,
        "FirstFigureQuestion": old.form == "a figure",
    }
    kind = KINDS[next((name for name, sign in signs.items() if sign), "ValueQuestion")]
    bounds = Bounds(old.at_least, old.at_most, old.measured)
    known: dict[str, Any] = asdict(old)
    known |= {"is_formula": old.kind == "formula", "bounds": None if bounds == Bounds() else bounds}
    known["inputs"] = tuple(first_format.upgraded(each, None) for each in old.inputs)
    known["expected"] = tuple(
        Expected(_values(each["right"]), {name: _values(values) for name, values in each["mistakes"].items()})
        for each in old.expected
    )
    return kind(**{field.name: known[field.name] for field in fields(kind) if field.name in known})


def _values(stored: list[Any]) -> tuple[Value, ...]:
    return tuple(first_format.upgraded(each, pd.NA) for each in stored)
