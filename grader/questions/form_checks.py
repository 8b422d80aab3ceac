"""What can be wrong with an answer's form, as far as a key without the right value can tell.

Each problem is worded to follow the answer's name, as in "Your `total` is empty".
"""

from collections.abc import Sequence

from grader.common.plain_values import Opaque, Value, shapes_in
from grader.common.wording import code, counted, listed
from grader.questions.prompts import ANY_RESULT
from grader.values.adapters.pandas_frames import index_names
from grader.values.content import Content, Grid, Unordered, is_collection, length_of, sole_entry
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


def never_an_answer(value: Value) -> str:
    """Finds what no solution can be, because `grader build` would refuse it."""
    content = content_of(value)
    if isinstance(content, Drawing):
        return "" if content.series or content.unread else "has nothing drawn on it"
    if unreadable := next((each for each in shapes_in(value) if isinstance(each, Opaque)), None):
        return f"{'is' if unreadable is value else 'holds'} {quote(unreadable)}"
    return ""


def has_form(content: Content, form: str, is_strict: bool) -> bool:
    """Any content has the empty form. `is_strict` is for a function's result, whose shape counts."""
    if form in ("", ANY_RESULT):
        return not form or content is not None
    bare = content if is_strict else sole_entry(content)
    if form == "a dict":
        return isinstance(content, Grid) or isinstance(bare, Grid)
    if (
        is_strict
        and form in ("a list or array", "a set")
        and name_of(content) in ("a list or array", "a set", "a dict")
    ):
        return name_of(content) == form or (isinstance(content, Unordered) and form == "a list or array")
    if form == "text" and isinstance(bare, str):
        return True
    return form in (form_of(content), form_of(bare)) or any({form_of(content), form} <= each for each in _ALIKE)


def name_of(content: Content) -> str:
    return "a set" if isinstance(content, Unordered) else form_of(content)


def wrong_length(content: Content, length: int, may_be_empty: bool) -> str:
    """A `length` of 0 allows any."""
    if not is_collection(content):
        return f"is one value, where {length} are needed" if length > 1 else ""
    if length not in (0, size := length_of(content)):
        return f"has {counted(size, 'entry', 'entries')}, where {length} {'is' if length == 1 else 'are'} needed"
    return "" if size or may_be_empty else "is empty"


def lacking_columns(value: Value, names: Sequence[str]) -> str:
    """As at grading, a level of the index may stand for a column."""
    table = content_of(value)
    if (
        not isinstance(table, Grid)
        or table.container != "frame"
        or not all(isinstance(each, str) for each in table.columns)
    ):
        return ""
    levels = dict(enumerate(index_names(value)))
    lacking = [each for each in names if each not in table.columns and each not in levels.values()]
    spare = [
        at
        for at, each in enumerate(table.levels)
        if levels.get(at) not in names and (levels.get(at) or each.dtype.kind not in "iu")
    ]
    if len(lacking) <= len(spare):
        return ""
    return f"lacks the {'column' if len(lacking) == 1 else 'columns'} {listed(map(code, lacking))}"
