"""An answer that is data: a number, text, a container or a table."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from msgspec.structs import replace

from grader.common.plain_values import Value
from grader.common.results import KnownMistake
from grader.common.run_protocol import Answer
from grader.common.wording import code
from grader.questions import prompts
from grader.questions.ask_arguments import Arguments
from grader.questions.base import HOW_TO_COMPARE, HOW_TO_FIND, Expected, Question
from grader.questions.open_choices import OpenChoice, leaves_open
from grader.values import bins, dates, labels, numbers, shapes, table_layout, uncompared
from grader.values.compare import Comparison
from grader.values.content import (
    Content,
    Special,
    Unordered,
    count_of,
    is_collection,
    is_number,
    numbers_in,
    sole_entry,
)
from grader.values.conversion import content_of
from grader.values.differences import OUT_OF_ORDER, Difference, describe_difference
from grader.values.display import quote
from grader.values.formula_terms import by_term
from grader.values.labels import without_extra_columns
from grader.values.ties import TiedContent, Ties, ties_among

PERCENT = KnownMistake(
    "percent", "That is the right amount as a percentage. Give it as a fraction, where 1 stands for 100%.", 0.5
)
ROUNDED = KnownMistake(
    "rounded", "That is rounded too far. Keep at least three significant digits, or leave it unrounded.", 0.5
)
_TEXT = KnownMistake("text", "The right number is in there, but as text. Give the number itself, with no quotes.", 0.5)
_TRUTH_VALUE = KnownMistake(
    "truth-value", "`True` and `False` are not the numbers 1 and 0. Give the kind that the prompt asks for.", 0.5
)
_LAYOUT = KnownMistake("table-layout", "The values are right, but the table isn't laid out as the question asks.")
_CLOSE = numbers.within(relative=1e-4)  # So close that its six digits in feedback may look right.
_MOST_RETRIED, _MOST_READ = 500_000, 10_000  # entries. Each built-in mistake costs another comparison.
_SLIP = numbers.within(relative=0.2)


class ValueQuestion(Question, frozen=True, kw_only=True):
    """A question whose answer is compared with the solution's value. Most other kinds build on this one."""

    tolerance: float | None = None
    relative_tolerance: float | None = None
    any_order: bool = False
    in_order: bool = False
    extra_columns: bool = False
    is_ranked: bool = False  # The solution's code sorts or ranks it, so its order is part of the answer.
    order_is_unasked: bool = False  # It is ranked, but its prompt doesn't seem to ask for an order.
    left_open: tuple[OpenChoice, ...] = ()  # The choices that the prompt leaves to the student.
    needs_datetimes: bool = False  # The prompt asks for that type, so a date's text doesn't stand for it.
    precision: numbers.Precision | None = None  # The author's own tolerance comes before it.
    strict: tuple[str, ...] = ()  # The aspects of a table's layout that count too.
    free_columns: tuple[str, ...] = ()  # Columns that the solution adds, and whose names students were never told.
    spare_columns: tuple[str, ...] = ()  # Those that the solution joins or filters by, and may have no more use for.

    TAKES = Question.TAKES | HOW_TO_COMPARE | {"follows", "mistakes", "also", "at_least", "at_most", "measure"}
    TAKES |= HOW_TO_FIND | {"require", "forbid", "strict"}
    KIND = "number"
    IS_CAPTURED_WHOLE = True
    USUAL_RULES: ClassVar = numbers.RIGHT, numbers.ROUGHLY_RIGHT
    BUILT_IN: ClassVar[tuple[KnownMistake, ...]] = (PERCENT, ROUNDED, _TEXT, _TRUTH_VALUE, _LAYOUT)

    @classmethod
    def claims(cls, arguments: Arguments, obj: Any) -> bool:
        return True

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return {
            "tolerance": None if arguments.tolerance is None else float(arguments.tolerance),
            "relative_tolerance": arguments.relative_tolerance and float(arguments.relative_tolerance),
            "any_order": bool(arguments.any_order),
            "in_order": bool(arguments.in_order),
            "extra_columns": bool(arguments.extra_columns),
            "strict": tuple(arguments.strict),
        }

    @property
    def has_tolerance(self) -> bool:
        return self.tolerance is not None or self.relative_tolerance is not None

    @property
    def rule(self) -> numbers.Rule:
        """The rule that says when a student's number may stand for the expected one."""
        if self.has_tolerance:
            return numbers.within(self.tolerance or 0, self.relative_tolerance or 0)
        return numbers.to_precision(self.USUAL_RULES[0], self.precision) if self.precision else self.USUAL_RULES[0]

    def difference(
        self, actual: Content, expected: Content, rule: numbers.Rule | None = None, noise: float = numbers.NOISE
    ) -> Difference | None:
        """Returns how the content differs from the expected one under this question's options, or None if it
        doesn't.
        """
        own = expected.own if isinstance(expected, TiedContent) else expected
        actual = labels.with_spare_columns(actual, own, self.spare_columns) if self.spare_columns else actual
        actual = labels.with_names_of(actual, own, self.free_columns) if self.free_columns else actual
        actual = without_extra_columns(actual, own) if self.extra_columns else actual
        if self.is_ranked and isinstance(actual, Unordered) and is_collection(own) and not isinstance(own, Unordered):
            return Difference(actual, "is a set, which has no order, where a sorted list is needed")
        noise = 0 if self.tolerance or self.relative_tolerance else noise  # The author has said what is near enough.
        comparison = Comparison(rule or self.rule, noise, self.any_order, self.in_order or self.is_ranked)
        difference = _compared(actual, expected, comparison)
        if difference and (relabelled := self._labelled_alike(actual, own)):
            theirs, ours = relabelled
            target = expected.with_own(ours) if isinstance(expected, TiedContent) else ours
            difference = _compared(theirs, target, comparison)
            if difference and difference.tally:  # The row's label is no longer one that the student wrote.
                difference = dataclasses.replace(difference, path=difference.path[1:])
        if (
            difference
            and "one-month" in self.left_open
            and (months := (dates.month_in(actual), dates.month_in(own)))[0]
        ):
            difference = None if months[0] == months[1] and months[0][0] else Difference(actual)
        if difference and (unparsed := dates.as_written_in(actual, own)):
            difference = _compared(unparsed, expected, comparison) and difference
        if difference and (rebinned := bins.with_outer_edges_of(actual, own)):
            difference = _compared(rebinned, expected, comparison) and difference
        if not difference and self.is_ranked and labels.are_left_out(actual, own):
            return Difference(actual, "has the right values, but lacks the labels that say what each belongs to")
        if not difference and self.needs_datetimes:
            difference = dates.unparsed_dates(actual, own)
        return difference or self.difference_in_form(actual, own, rule)

    def _labelled_alike(self, actual: Content, expected: Content) -> tuple[Content, Content] | None:
        """Returns both tables with their months, weekdays, terms or bins written alike. None if they have no such."""
        monthly = dates.by_month(actual, expected) if "month-labels" in self.left_open else None
        daily = dates.by_weekday(actual, expected) if "weekday-labels" in self.left_open else None
        numbered = bins.numbered_like(actual, expected)
        return monthly or daily or by_term(actual, expected) or ((numbered, expected) if numbered else None)

    def difference_in_form(self, actual: Content, expected: Content, rule: numbers.Rule | None) -> Difference | None:
        """Returns what is still wrong with a value whose content is right, such as `True` for 1."""
        if rule is numbers.TRUE_IS_ONE or is_collection(expected):
            return None
        return shapes.wrong_truth_value(sole_entry(actual), expected)

    def ties_in(self, own: Value, others: Sequence[Value]) -> tuple[Ties, ...]:
        """Works out `Expected.ties`. `others` are the solution's values when its sorts break ties in other ways."""
        is_labelled = bool(getattr(content_of(own), "levels", None))
        order_counts = self.is_ranked or not (self.any_order or is_labelled)

        def is_same(other: Value) -> bool:
            return not ValueQuestion.difference(self, content_of(other), content_of(own))

        return (ties_among(own, others, order_counts, is_same),)

    def right_contents(self, expected: Expected, accepts_unseen_ties: bool = True) -> list[Content]:
        """Returns the content of each right answer. The solution's own comes first, and knows its ties."""
        own, *others = map(content_of, expected.right)
        return [self.with_ties(own, expected.ties, accepts_unseen_ties) if expected.ties else own, *others]

    def with_ties(self, own: Content, ties: Sequence[Ties], accepts_unseen_ties: bool) -> Content:
        """Returns the solution's content wrapped so that its tied rows may come in any order."""
        return own if ties[0] == Ties() else TiedContent(own, ties[0], accepts_unseen_ties)

    def is_right(self, actual: Value, draw: int) -> bool:
        if not self.expected[draw].ties:
            return super().is_right(actual, draw)
        return self._is_among(actual, self.expected[draw], accepts_unseen_ties=True)

    def _is_among(self, actual: Value, expected: Expected, accepts_unseen_ties: bool) -> bool:
        rights = self.right_contents(expected, accepts_unseen_ties)
        return any(not self.difference(content_of(actual), right, noise=expected.noise) for right in rights)

    def not_compared(self, answer: Answer) -> str:
        expected = self.expected[0]
        is_open = any(ties.has_more for ties in expected.ties) and self.is_right(answer.value, 0)
        if is_open and not self._is_among(answer.value, expected, accepts_unseen_ties=False):
            return "Many entries are tied for a place in this answer. A person will see whether yours are among them."
        if self.bounds:
            return ""
        comparison = Comparison(self.rule, expected.noise)
        return uncompared.not_compared(content_of(answer.value), content_of(self.right), comparison)

    def matches(
        self, actual: Value, expected: Value, rule: numbers.Rule | None = None, noise: float = numbers.NOISE
    ) -> bool:
        return not self.difference(content_of(actual), content_of(expected), rule, noise)

    def mistakes_that_fit(self, actual: Value, expected: Expected) -> set[str]:
        fitting = super().mistakes_that_fit(actual, expected)
        if self.is_ranked and expected.mistakes and not fitting:  # The author may not have sorted a mistake's value.
            unranked = replace(self, is_ranked=False)
            if not unranked.matches(actual, expected.right[0], noise=expected.noise):
                fitting = Question.mistakes_that_fit(unranked, actual, expected)
        return fitting if self.bounds else fitting | self.built_in_that_fit(content_of(actual), expected)

    def built_in_that_fit(self, actual: Content, expected: Expected) -> set[str]:
        """Returns the built-in mistakes that fit: a percentage, too much rounding, text, or `True` for 1."""
        rounded = numbers.ROUNDED if self.has_tolerance else self.USUAL_RULES[1]
        rules = {PERCENT.id: numbers.PERCENT, ROUNDED.id: rounded, _TEXT.id: numbers.IN_TEXT}
        rules[_TRUTH_VALUE.id] = numbers.TRUE_IS_ONE
        rights, size = self.right_contents(expected, accepts_unseen_ties=False), count_of(content_of(expected.right[0]))
        rules = {
            name: rule
            for name, rule in rules.items()
            if size <= (_MOST_READ if rule is numbers.IN_TEXT else _MOST_RETRIED)
        }
        return {
            name
            for name, rule in rules.items()
            if any(not self.difference(actual, right, rule, expected.noise) for right in rights)
        }

    def minor_mistake(self, answer: Answer) -> str | None:
        return _LAYOUT.id if self._layout_problem(answer) else None

    def _layout_problem(self, answer: Answer) -> str:
        aspects = table_layout.differing_aspects(answer.value, self.right) if self.strict else ()
        return next((aspect for aspect in aspects if aspect in self.strict), "")

    def looks_rounded(self, answer: Answer | None, draw: int) -> bool:
        right = self.expected[draw].right[0]
        return bool(answer and self.matches(answer.value, right, numbers.ANY_ROUNDING))

    def is_near(self, actual: Value, expected: Value) -> bool:
        return self.matches(actual, expected, _SLIP) and not is_trivial(actual, expected)

    def explain(self, answer: Answer) -> str:
        value, expected = content_of(answer.value), content_of(self.right)
        if is_number(expected) and isinstance(value, tuple) and len(value) == 2:
            is_typed = all(type(item) is int for item in value) and type(expected) is not int
            advice = "Python writes decimals with a point, not a comma." if is_typed else "Pick out the one asked for."
            return f"You gave a pair, {quote(value)}, where one number is needed. {advice}"
        difference = self.difference(value, self.right_contents(self.expected[0])[0], noise=self.expected[0].noise)
        if not difference or (
            self.is_measured and not difference.problem
        ):  # The solution's own content is beside the point.
            return f"Your {code(self.id)}, {quote(value)}, could not be scored. Check its form against the prompt."
        message = self.describe(difference, value, expected, f"Your {code(self.id)}")
        if (self.has_tolerance or self.precision) and self.matches(answer.value, self.right, _CLOSE):
            message += " It is close, but this question needs more digits to be right."
        elif _is_long(expected) and is_number(value) and value == float(f"{expected:.1g}"):
            message += " If you rounded it, keep three digits or more."
        return message

    def describe(self, difference: Difference, actual: Content, expected: Content, subject: str) -> str:
        """Returns a difference as a sentence about `subject`, which says so if only the order is wrong."""
        is_row = isinstance(actual, list | tuple) or (isinstance(actual, np.ndarray) and actual.ndim == 1)
        has_order = is_row and len(actual) > 1 and not isinstance(actual, Unordered)
        if has_order and not ValueQuestion.difference(self, actual[::-1], expected, noise=self.expected[0].noise):
            return f"{subject} has the right entries, but in the reverse order."
        shuffled = replace(self, any_order=True, in_order=False, is_ranked=False)
        if (
            self.is_ranked
            and not labels.are_left_out(actual, expected)
            and is_collection(actual)
            and not isinstance(actual, Unordered)
            and not ValueQuestion.difference(shuffled, actual, expected, noise=self.expected[0].noise)
        ):
            return f"{subject} {OUT_OF_ORDER}."
        return describe_difference(difference, subject)

    def explain_mistake(self, name: str, answer: Answer) -> str:
        if name == _LAYOUT.id:
            return f"Your table has the right values, but not the {self._layout_problem(answer)} that is asked for."
        if name == ROUNDED.id and self.has_tolerance:  # Three digits may not be enough here.
            return f"You gave {quote(content_of(answer.value))}. That is rounded too far. Leave it unrounded."
        if name == ROUNDED.id and self.precision and self.precision[0] != "solution":
            return f"You gave {quote(content_of(answer.value))}. That is less precise than the prompt asks for."
        return super().explain_mistake(name, answer)

    def as_prompted(self, prompt: str) -> Self:
        return replace(
            super().as_prompted(prompt),
            left_open=tuple(self.open_choices(prompt)),
            needs_datetimes=prompts.asks_for_datetimes(self.id, prompt),
        )

    def open_choices(self, prompt: str) -> Iterator[OpenChoice]:
        """Yields the choices that an answer of this kind involves, and that the prompt leaves to the student."""
        if leaves_open(prompt, "weekday-labels"):
            yield "weekday-labels"
        if prompts.names_the_form_of_months(self.id, prompt):
            return
        rights = list(map(content_of, self.right_values()))
        if "month" in prompt.lower() or any(dates.by_month(each, each) for each in rights):
            yield "month-labels"
        if self.IS_CAPTURED_WHOLE and rights and dates.month_in(rights[0]) and leaves_open(prompt, "one-month"):
            yield "one-month"

    def without_values(self) -> Self:
        without_rules = replace(super().without_values(), tolerance=None, relative_tolerance=None)
        return replace(
            without_rules,
            is_ranked=False,
            order_is_unasked=False,
            any_order=False,
            left_open=(),
            precision=None,
            strict=(),
            free_columns=(),
            spare_columns=(),
        )


def _compared(actual: Content, expected: Content, comparison: Comparison) -> Difference | None:
    if isinstance(expected, TiedContent):  # It isn't a single value, which a table of one row could stand for.
        return expected.difference(actual, comparison)
    return comparison.difference(actual, expected)


def is_trivial(actual: Value, expected: Value) -> bool:
    """Whether the answer has only 0s and 1s where fractions are expected. Whatever follows from those is too easy."""
    theirs, ours = (list(numbers_in(content_of(each))) for each in (actual, expected))
    has_fraction = any(our.dtype.kind == "f" and not np.isin(our, (0, 1)).all() for our in ours)
    return has_fraction and bool(theirs) and all(np.isin(their, (0, 1)).all() for their in theirs)


def _is_long(number: object) -> bool:
    """Whether it is a float with more than two significant digits."""
    return isinstance(number, float) and bool(number % 1) and float(f"{number:.2g}") != float(f"{number:.9g}")


def is_distinctive(value: Value) -> bool:
    """Whether the value has so many digits or entries that it hardly comes up by chance."""
    digits, content = 0, content_of(value)
    for each in (one for one in numbers_in(content) if one.dtype.kind in "iufO"):
        texts = {f"{abs(one):.5e}".partition("e")[0] for one in each.ravel()[:50].tolist() if abs(one) < 1e300}
        digits += sum(len(one.replace(".", "").rstrip("0")) for one in texts)
    return digits >= 3 or isinstance(content, Special) or (is_collection(content) and count_of(content) >= 5)
