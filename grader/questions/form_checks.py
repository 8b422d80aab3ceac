"""Checks an answer's form, as far as that can be done without the right value.

Most problems are worded to follow the answer's name, as in "Your `total` is empty".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.common.plain_values import Opaque, Value, containers_in
from grader.common.wording import code, counted, listed
from grader.questions import prompts
from grader.questions.prompts import ANY_RESULT
from grader.values.adapters.pandas_frames import index_names
from grader.values.content import Content, Grid, Unordered, is_collection, length_of, numbers_in, sole_entry
from grader.values.conversion import content_of
from grader.values.display import form_of, quote
from grader.values.figures.drawing import Drawing

SIMPLE = ("a number", "text", "True or False")  # The forms of which there is no more to know.
_ALIKE = (
    {"a list or array", "a set", "a Series", "a dict", "a table", "a sparse matrix"},
    {"text", "a duration"},  # Keys of format 1 have no word for the second.
    {"a number", "a formula"},
    {"None", "NaN", "a missing value", "None or NaN"},
)


@dataclass(frozen=True, kw_only=True)
class StatedForm:
    """What is known about the form of an answer. Each default allows anything."""

    form: str = ""  # Such as "a number" or "a table".
    span: prompts.Span = ""
    length: int = 0
    columns: tuple[str, ...] = ()
    may_be_empty: bool = True
    is_result: bool = False  # The answer is a function's result, whose caller needs the right container.

    @classmethod
    def in_prompt(cls, name: str, prompt: str, right_values: Sequence[Value], is_result: bool) -> "StatedForm":
        """Returns what a question's prompt says. Whatever a right value contradicts was misread, and is left out."""
        anything = cls(is_result=is_result)

        def holds(stated: StatedForm) -> bool:
            return not any(stated.shape_problem(value) or stated.span_problem(value) for value in right_values)

        said: dict[str, Any] = {
            "form": prompts.form_in(name, prompt, is_result),
            "span": "" if is_result else prompts.span_in(name, prompt),
            "length": prompts.length_in(name, prompt, is_result),
            "columns": prompts.columns_in(name, prompt),
        }
        kept = {key: value for key, value in said.items() if right_values and holds(replace(anything, **{key: value}))}
        has_empty = any(is_collection(content) and not len(content) for content in map(content_of, right_values))
        return replace(anything, may_be_empty=has_empty, **kept)

    def shape_problem(self, value: Value) -> str:
        """Says how the value's kind, length or columns differ from those stated. Returns "" if they don't."""
        content = content_of(value)
        if not _has_form(content, self.form, is_strict=self.is_result):
            return f"is {_name_of(content)}, where {self.form} is needed"
        may_be_empty = self.may_be_empty or self.is_result
        return _wrong_length(content, self.length, may_be_empty) or _lacking_columns(value, self.columns)

    def span_problem(self, value: Value) -> str:
        """Returns a whole sentence if the value has a number outside the stated range, and otherwise ""."""
        content, top = content_of(value), 1 + 1e-9 if self.span == "fraction" else np.inf
        reals = (numbers for numbers in numbers_in(content) if self.span and numbers.dtype.kind in "iufO")
        if not any(((real < -1e-9) | (real > top)).any() for real in reals):
            return ""
        limit = "a fraction lies between 0 and 1" if self.span == "fraction" else "this measure is never below 0"
        return f"You gave {quote(content)}, which can't be right: {limit}."


def never_an_answer(value: Value) -> str:
    """Says why the value can't be any question's answer, since `grader build` would refuse it. Else returns ""."""
    content = content_of(value)
    if isinstance(content, Drawing):
        return "" if content.series or content.unread else "has nothing drawn on it"
    if unreadable := next((opaque for opaque in containers_in(value) if isinstance(opaque, Opaque)), None):
        return f"{'is' if unreadable is value else 'holds'} {quote(unreadable)}"
    return ""


def _has_form(content: Content, form: str, is_strict: bool) -> bool:
    """Whether the content is of this form. An empty `form` allows anything. With `is_strict`, `[3]` isn't 3."""
    if form in ("", ANY_RESULT):
        return not form or content is not None
    bare = content if is_strict else sole_entry(content)
    if form == "a dict":
        return isinstance(content, Grid) or isinstance(bare, Grid)
    if (
        is_strict
        and form in ("a list or array", "a set")
        and _name_of(content) in ("a list or array", "a set", "a dict")
    ):
        return _name_of(content) == form or (isinstance(content, Unordered) and form == "a list or array")
    if form == "text" and isinstance(bare, str):
        return True
    return form in (form_of(content), form_of(bare)) or any({form_of(content), form} <= each for each in _ALIKE)


def _name_of(content: Content) -> str:
    return "a set" if isinstance(content, Unordered) else form_of(content)


def _wrong_length(content: Content, length: int, may_be_empty: bool) -> str:
    """Says how the content's length differs from `length`, or returns "". A `length` of 0 allows any."""
    if not is_collection(content):
        return f"is one value, where {length} are needed" if length > 1 else ""
    if length not in (0, size := length_of(content)):
        return f"has {counted(size, 'entry', 'entries')}, where {length} {'is' if length == 1 else 'are'} needed"
    return "" if size or may_be_empty else "is empty"


def _lacking_columns(value: Value, names: Sequence[str]) -> str:
    """Says which of these columns a table lacks. As at grading, a level of its index may be one."""
    table = content_of(value)
    if (
        not isinstance(table, Grid)
        or table.container != "frame"
        or not all(isinstance(key, str) for key in table.columns)
    ):
        return ""
    levels = dict(enumerate(index_names(value)))
    lacking = [name for name in names if name not in table.columns and name not in levels.values()]
    spare = [
        at
        for at, level in enumerate(table.levels)
        if levels.get(at) not in names and (levels.get(at) or level.dtype.kind not in "iu")
    ]
    if len(lacking) <= len(spare):
        return ""
    return f"lacks the {'column' if len(lacking) == 1 else 'columns'} {listed(map(code, lacking))}"
