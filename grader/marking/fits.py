"""What a single value is: right, a known mistake, or an honest slip."""

import json
import re

from grader.marking import numbers
from grader.marking.compare import Difference, difference
from grader.marking.tables import without_extra_columns
from grader.marking.words import show
from grader.model import Expected, KnownMistake, Question
from grader.values.plain import Keyed, Plot, Seq, Value, is_number, leaves

BUILT_IN = {
    mistake.id: mistake
    for mistake in (
        KnownMistake(
            "percent", "That is the right amount as a percentage. Give it as a fraction, where 1 stands for 100%.", 0.5
        ),
        KnownMistake(
            "rounded", "That is rounded too far. Keep at least three significant digits, or leave it unrounded.", 0.5
        ),
        KnownMistake("text", "The right number is in there, but as text. Give the number itself, with no quotes.", 0.5),
        KnownMistake("unlabelled-axes", "The data are right, but a reader needs a label on each axis.", 0.5),
        KnownMistake("no-return", "It returns `None`. End it with `return` and the result."),
        KnownMistake("hard-coded", "It gives the same value whatever the data."),
        KnownMistake(
            "library-call",
            "This one is to be written by hand. Use the library only to verify it, outside the function.",
        ),
    )
}
_SLIP = numbers.within_share(0.2)
_NUMERIC_MISTAKES = {"percent": numbers.is_percent, "rounded": numbers.is_roughly_right, "text": numbers.is_in_text}


def how_off(question: Question, given: Value, expected: Value, rule: numbers.Rule | None = None) -> Difference | None:
    rule = rule or (numbers.is_right if question.tolerance is None else numbers.within(question.tolerance))
    given = without_extra_columns(given, expected) if question.extra_columns else given
    return difference(given, expected, rule, question.any_order)


def matches(question: Question, given: Value, expected: Value, rule: numbers.Rule | None = None) -> bool:
    if question.options:
        return chosen(question, given) == chosen(question, expected)
    if question.kind == "function":
        return not any(failing_calls(question, given, expected, rule))
    return not how_off(question, given, expected, rule)


def failing_calls(question: Question, given: Value, expected: Value, rule: numbers.Rule | None = None) -> list[bool]:
    assert isinstance(expected, Seq)
    if not isinstance(given, Seq) or len(given.items) != len(expected.items):
        return [True]
    pairs = zip(given.items, expected.items, strict=True)
    return [bool(how_off(question, *pair, rule)) for pair in pairs]


def chosen(question: Question, value: Value) -> frozenset[str]:
    """The options that a value names, without case or spaces."""
    items = (
        value.items
        if isinstance(value, Seq) or (isinstance(value, Keyed) and value.container == "series")
        else (value,)
    )
    names = {_squashed(item if isinstance(item, str) else show(item)) for item in items}
    if isinstance(value, str) and not names <= offered(question):
        names = {_squashed(part) for part in re.split(r",|;|&|\band\b", value) if part.strip()}
    return frozenset(names)


def offered(question: Question) -> frozenset[str]:
    return frozenset(map(_squashed, question.options))


def _squashed(text: str) -> str:
    return "".join(text.casefold().split())


def is_bounded_question(question: Question) -> bool:
    return question.at_least is not None or question.at_most is not None


def is_in_bounds(question: Question, value: Value) -> bool:
    low = -float("inf") if question.at_least is None else question.at_least
    high = float("inf") if question.at_most is None else question.at_most
    while isinstance(value, Seq | Keyed) and len(value.items) == 1:
        value = value.items[0]
    return is_number(value) and (low <= value <= high or numbers.is_same(value, low) or numbers.is_same(value, high))


def mistakes_that_fit(question: Question, given: Value, expected: Expected) -> set[str]:
    fitting = {
        name for name, values in expected.mistakes.items() if any(matches(question, given, each) for each in values)
    }
    if not question.options and not is_bounded_question(question) and question.kind != "figure":
        fitting |= {
            name
            for name, rule in _NUMERIC_MISTAKES.items()
            if any(matches(question, given, each, rule) for each in expected.right)
        }
    return fitting


def lacks_labels(given: Value, expected: Value) -> bool:
    return isinstance(given, Plot) and isinstance(expected, Plot) and expected.labelled and not given.labelled


def is_near(question: Question, given: Value, expected: Value) -> bool:
    """An unnamed slip that later answers may still build on."""
    if question.options:
        return bool(picked := chosen(question, given)) and picked <= offered(question)
    return question.kind != "function" and matches(question, given, expected, _SLIP) and not is_trivial(given, expected)


def is_trivial(given: Value, expected: Value) -> bool:
    """A rate of exactly 0 or 1 makes all that follows from it easy."""
    return all(leaf in (0, 1) for leaf in leaves(given)) and any(
        isinstance(leaf, float) and leaf not in (0, 1) for leaf in leaves(expected)
    )


def is_data(value: Value) -> bool:
    """Only data may be rebuilt in the solution's kernel: never a student's choice of class."""
    if isinstance(value, Seq | Keyed):
        return all(map(is_data, (*value.items, *getattr(value, "labels", ()))))
    return value is None or isinstance(value, int | float | str)


def as_offered(question: Question, given: Value, expected: Value) -> Value:
    """A choice as the solution would spell it."""
    if not question.options:
        return given
    picked = chosen(question, given)
    texts = [option for option in question.options if _squashed(option) in picked]
    numeric = all(map(is_number, leaves(expected)))
    options: list[Value] = [json.loads(text.lower()) if numeric else text for text in texts]
    return Seq(tuple(options)) if isinstance(expected, Seq) or len(options) != 1 else options[0]
