"""What every kind of question has and does. A kind is a subclass, which overrides what is particular to it."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from msgspec.structs import replace

from grader.common.base import Record
from grader.common.plain_values import MOST_ROOM, USUAL_ROOM, Seq, SerializedValue, Value
from grader.common.results import KnownMistake
from grader.common.run_protocol import Answer, Spot, Watch
from grader.common.wording import code
from grader.questions import form_checks, prompts
from grader.questions.ask_arguments import Arguments
from grader.questions.bounds import Bounds, measure_of
from grader.values.content import is_collection, numbers_in
from grader.values.conversion import capture, content_of, restore
from grader.values.digests import digest_of
from grader.values.display import quote, show
from grader.values.numbers import NOISE, Rule
from grader.values.ties import Ties

HARD_CODED = KnownMistake("hard-coded", "It gives the same value whatever the data.")
HOW_TO_COMPARE = frozenset({"tolerance", "relative_tolerance", "any_order", "in_order", "extra_columns"})
_WHERE_IT_APPLIES = {
    **dict.fromkeys(("forbid", "public", "per_case"), "is only for a function that is called on cases="),
    "rubric": 'is only for kind="written" and kind="manual"',
}


class Expected(Record, frozen=True, omit_defaults=True):
    """A question's values under one draw of the givens."""

    right: tuple[Value, ...]
    mistakes: dict[str, tuple[Value, ...]] = {}
    digest: str = ""
    noise: float = NOISE  # How far from 0 rounding error alone may put an entry.
    ties: tuple[Ties, ...] = ()  # In the solution's own value or, for a function, in its result on each case.
    changes_arguments: bool = False  # The solution's function does.


class GeneratedMistake(Record, frozen=True, array_like=True):
    """What a small edit of the solution gives: a mistake that nobody had to write."""

    slip: tuple[Literal["wrong", "missing", "extra", ""], str, str]
    value: Value


class Question(Record, frozen=True, omit_defaults=True, tag=True, kw_only=True):
    id: str
    points: float
    hint: str = ""
    form: str = ""
    is_formula: bool = False  # It is compared under every redraw too.
    bounds: Bounds | None = None
    follows: tuple[str, ...] = ()
    mistakes: tuple[KnownMistake, ...] = ()
    expected: tuple[Expected, ...] = ()  # By draw; 0 is the givens as shown. Empty where a practice key can't tell.
    givens: dict[str, str] = {}  # Their digests when the question is asked.
    blank: str = ""  # The digest of what the untouched stub gives this name.
    room: int = USUAL_ROOM
    is_extra: bool = False  # Its points add to the score, and not to the most that can be scored.

    stated_form: str = ""  # These four as far as its name or its prompt says.
    span: prompts.Span = ""
    length: int = 0
    columns: tuple[str, ...] = ()
    may_be_empty: bool = False
    ready_made: tuple[GeneratedMistake, ...] = ()  # Only in a practice key. Grading makes them when it needs them.
    misuses: tuple[str, ...] = ()  # What is wrong with its `ask`. That stops a build, but never grading.

    TAKES: ClassVar[frozenset[str]] = frozenset({"name", "kind", "points", "hint", "extra_credit"})  # From `ask`.
    KIND: ClassVar[str]  # As authors write it in `kind=`, and as results record it.
    BUILT_IN: ClassVar[tuple[KnownMistake, ...]] = ()  # The mistakes that no author has to write.
    IS_CALLED: ClassVar[bool] = False  # It is observed by calling it, after the last cell.
    HAS_VARIABLE: ClassVar[bool] = True  # Its id is a variable in the notebook.
    IS_CAPTURED_WHOLE: ClassVar[bool] = False  # The key holds the answer itself, and not just what is seen of it.
    BY_PERSON: ClassVar[bool] = False
    TELLS_MISTAKES_APART: ClassVar[str] = "Choose givens"

    @property
    def kind(self) -> str:
        return "formula" if self.is_formula else self.KIND

    @property
    def can_be_judged(self) -> bool:
        """With what this key holds of it."""
        return bool(self.expected)

    @property
    def is_measured(self) -> bool:
        return bool(self.bounds and self.bounds.measured)

    @property
    def has_tolerance(self) -> bool:
        """Whether the author has said how near a number must be."""
        return False

    @property
    def right(self) -> Value:
        """The solution's own value, for the givens as shown."""
        return self.expected[0].right[0]

    # It declares, in the solution's kernel.

    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
        raise NotImplementedError

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        """The fields that are this kind's own."""
        return {}

    @classmethod
    def misuses_in(cls, arguments: Arguments, thing: Any) -> Iterator[str]:
        """Says which arguments of `ask` would do nothing. `thing` is the solution's answer."""
        name, given = code(arguments.name), arguments.given
        for each in (each for each in given if each not in cls.TAKES):
            why = _WHERE_IT_APPLIES.get(each, "doesn't go with this kind of question")
            yield f"{each}= does nothing for {name}, since it {why}. Remove it."
        if bounds := [each for each in given if each in cls.TAKES and each in ("at_least", "at_most", "measure")]:
            idle = {"also", "per_case", *(() if arguments.mistakes else HOW_TO_COMPARE)}
            for each in (each for each in given if each in idle):
                yield f"{each}= does nothing for {name}, since {bounds[0]}= takes the place of comparing. Remove it."

    @classmethod
    def cases(cls, arguments: Arguments) -> Sequence[tuple[Any, ...]]:
        """What the answer is called with."""
        return ()

    def measured(self, parcel: SerializedValue, own: Any, arguments: Arguments) -> float:
        """What `measure=` makes of a student's value. `own` is the solution's answer."""
        return measure_of(restore(parcel), own, arguments)

    # It observes, in any kernel.

    def watch(self) -> Watch:
        return Watch(self.id, type(self).__name__, givens=tuple(self.givens), blank=self.blank, room=self.room)

    @classmethod
    def subject(cls, watch: Watch, thing: Any) -> Any:
        """The part of the answer that is compared."""
        return thing

    @classmethod
    def observe(cls, watch: Watch, thing: Any) -> Answer:
        value = capture(cls.subject(watch, thing), watch.room)
        return Answer(watch.name, value, digest_of(value))

    @classmethod
    def call(cls, watch: Watch, thing: Any, cases: Sequence[Sequence[Any]]) -> Answer:
        raise NotImplementedError

    def public_cases(self) -> Seq:
        return Seq(())

    # It judges.

    def matches(self, given: Value, expected: Value, rule: Rule | None = None, noise: float = NOISE) -> bool:
        """`rule` stands in for the question's own rule for numbers."""
        raise NotImplementedError

    def is_right(self, given: Value, draw: int) -> bool:
        if self.bounds and not self.is_measured:
            return self.bounds.admit(given, self.expected[draw].right[0]) and self.bounds.hold(given)
        expected = self.expected[draw]
        return any(self.matches(given, right, noise=expected.noise) for right in expected.right)

    def passes(self, given: Value, draw: int) -> tuple[bool, ...]:
        """By case, where it has cases."""
        return (self.is_right(given, draw),)

    def mistakes_that_fit(self, given: Value, expected: Expected) -> set[str]:
        return {
            name
            for name, values in expected.mistakes.items()
            if any(self.matches(given, each, noise=expected.noise) for each in values)
        }

    def foul(self, answer: Answer) -> str | None:
        """A mistake that costs the marks whatever the value is."""
        return None

    def blemish(self, answer: Answer) -> str | None:
        """A mistake in an answer that is otherwise right."""
        return None

    def not_compared(self, answer: Answer) -> str:
        """Says which part of an otherwise right answer the grader can't compare. A person then gives the mark."""
        return ""

    def symptoms(self, answer: Answer) -> set[str]:
        """Mistakes to name where no value fits."""
        return set()

    def share_for_parts(self, answer: Answer) -> float:
        """What a wrong answer earns for its right parts."""
        return 0

    def looks_rounded(self, answer: Answer | None, draw: int) -> bool:
        """However far."""
        return False

    def is_near(self, given: Value, expected: Value) -> bool:
        """Whether it is a slip that later answers may build on, though it has no name."""
        return False

    def for_solution(self, given: Value, expected: Value) -> Value:
        """What the solution goes on from, when it follows this answer through."""
        return given

    # It explains, with the student's values and never the right ones.

    def known_mistake(self, name: str) -> KnownMistake:
        return next(each for each in (*self.mistakes, *self.BUILT_IN, HARD_CODED) if each.id == name)

    def shown(self, answer: Answer) -> str:
        return show(content_of(answer.value))

    def explain(self, answer: Answer) -> str:
        """For a wrong answer that no mistake fits."""
        raise NotImplementedError

    def raised_at(self, answer: Answer) -> Spot | None:
        """The line that `explain` speaks of."""
        return None

    def explain_mistake(self, name: str, answer: Answer) -> str:
        advice, shown = self.known_mistake(name).feedback, quote(content_of(answer.value))
        return f"You gave {shown}. {advice}" if len(shown) < 100 else advice

    def explain_blank(self, is_set: bool) -> str:
        return f"{code(self.id)} has no answer yet."

    def problem_with_form(self, answer: Answer) -> str:
        """All that a key without values can say."""
        problem = self.problem_with_type(answer.value) or self.problem_with_shape(answer.value)
        return f"Your {code(self.id)} {problem}." if problem else self.problem_with_span(answer)

    def problem_with_type(self, value: Value) -> str:
        return form_checks.never_an_answer(value)

    def problem_with_shape(self, value: Value) -> str:
        content = content_of(value)
        if not form_checks.has_form(content, self.form, is_strict=self.IS_CALLED):
            return f"is {form_checks.name_of(content)}, where {self.form} is needed"
        may_be_empty = self.may_be_empty or self.IS_CALLED
        return form_checks.wrong_length(content, self.length, may_be_empty) or form_checks.lacking_columns(
            value, self.columns
        )

    def said_of_form(self, answer: Answer) -> str:
        """For an answer in which a key without values finds no problem."""
        if self.form in form_checks.SIMPLE:
            return "It has the right form. Whether it is right is tested at grading."
        return "This check finds nothing wrong, but it can't tell whether the form or the value is right. Grading does."

    def problem_with_span(self, answer: Answer) -> str:
        content, top = content_of(answer.value), 1 + 1e-9 if self.span == "fraction" else np.inf
        reals = (each for each in numbers_in(content) if self.span and each.dtype.kind in "iufO")
        if not any(((each < -1e-9) | (each > top)).any() for each in reals):
            return ""
        limit = "a fraction lies between 0 and 1" if self.span == "fraction" else "this measure is never below 0"
        return f"You gave {quote(content)}, which can't be right: {limit}."

    # It gives its public part.

    def as_prompted(self, prompt: str) -> Self:
        """With what the prompt says of its form. Whatever the solution itself contradicts was misread, and is left."""
        values = list(self.right_values())
        plain = replace(self, form="", span="", length=0, columns=(), may_be_empty=True)

        def unless_misread(field: str, said: Any) -> Any:
            trial = replace(plain, **{field: said})
            is_misread = any(
                trial.problem_with_shape(each) or trial.problem_with_span(Answer(self.id, each)) for each in values
            )
            return said if values and not is_misread else getattr(plain, field)

        return replace(
            self,
            stated_form=unless_misread("form", prompts.form_in(self.id, prompt, self.IS_CALLED)),
            span=unless_misread("span", "" if self.IS_CALLED else prompts.span_in(self.id, prompt)),
            length=unless_misread("length", prompts.length_in(self.id, prompt, self.IS_CALLED)),
            columns=unless_misread("columns", prompts.columns_in(self.id, prompt)),
            may_be_empty=any(is_collection(each) and not len(each) for each in map(content_of, values)),
        )

    def right_values(self) -> Iterator[Value]:
        """Every right value that the prompt's words on form are about."""
        return (each for expected in self.expected for each in expected.right if self.IS_CAPTURED_WHOLE)

    def without_clues(self) -> Self:
        """Without all else that was learnt from the solution, so that any other solution would leave the same."""
        form = self.stated_form if self.IS_CAPTURED_WHOLE or self.IS_CALLED else self.form
        return replace(self, form=form, stated_form="", may_be_empty=True, follows=(), givens={}, room=MOST_ROOM)

    def public_part(self, exam: bool) -> Self:
        """What may go into a practice key."""
        if exam or self.is_measured:
            return self.without_values()
        return replace(self, expected=(replace(self.expected[0], digest=""),))

    def without_values(self) -> Self:
        bounds = Bounds(measured=True) if self.is_measured else None
        return replace(self, expected=(), mistakes=(), ready_made=(), bounds=bounds)

    def left_for_grading(self) -> tuple[str, str] | None:
        """What a pass with the practice key doesn't show: said of this answer, and of a whole notebook."""
        if self.is_formula:
            return (
                "Grading also runs it on other data, so it must be computed from what the exercise gives you.",
                "runs your formulas on other data",
            )
        return None

    # It proves itself, when it is built.

    def problems(self) -> Iterator[str]:
        """What makes it unsound."""
        return iter(())

    def warnings(self, source: str) -> Iterator[str]:
        """What may be unsound. `source` is the code of the solution's blocks."""
        return iter(())
