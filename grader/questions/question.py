"""What every kind of question has and does. A kind is a subclass, which overrides what is particular to it."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from msgspec.structs import replace

from grader.model.base import Record
from grader.model.protocol import Answer, Spot, Watch
from grader.model.results import KnownMistake
from grader.questions import prompts
from grader.questions.arguments import Arguments
from grader.questions.bounds import Bounds, measure_of
from grader.values.content import Content, is_collection, length_of, numbers_in, sole_entry
from grader.values.crossing import capture, content_of, restore
from grader.values.digests import digest_of
from grader.values.display import form_of, quote, show
from grader.values.numbers import NOISE, Rule
from grader.values.plain import USUAL_ROOM, Parcel, Seq, Value
from grader.values.ties import Ties
from grader.wording import code, counted

HARD_CODED = KnownMistake("hard-coded", "It gives the same value whatever the data.")
_ALIKE = (
    {"a list or array", "a Series", "a dict", "a table", "a sparse matrix"},
    {"text", "a duration"},  # Keys of format 1 have no word for the second.
    {"a number", "a formula"},
    {"None", "NaN", "a missing value", "None or NaN"},
)


class Expected(Record, frozen=True, omit_defaults=True):
    """A question's values under one draw of the givens."""

    right: tuple[Value, ...]
    mistakes: dict[str, tuple[Value, ...]] = {}
    digest: str = ""
    noise: float = NOISE  # How far from 0 rounding error alone may put an entry.
    ties: tuple[Ties, ...] = ()  # In the solution's own value or, for a function, in its result on each case.


class ReadyMade(Record, frozen=True, array_like=True):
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

    span: prompts.Span = ""  # These two as far as its name or its prompt says.
    length: int = 0
    may_be_empty: bool = False
    ready_made: tuple[ReadyMade, ...] = ()  # Only in a practice key. Grading makes them when it needs them.

    KIND: ClassVar[str]  # As authors write it in `kind=`, and as results record it.
    BUILT_IN: ClassVar[tuple[KnownMistake, ...]] = ()  # The mistakes that no author has to write.
    IS_CALLED: ClassVar[bool] = False  # It is observed by calling it, after the last cell.
    IS_A_NAME: ClassVar[bool] = True  # Its id is a variable in the notebook.
    IS_ITS_VALUE: ClassVar[bool] = False  # The key holds the answer itself, and not just what is seen of it.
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
    def cases(cls, arguments: Arguments) -> Sequence[tuple[Any, ...]]:
        """What the answer is called with."""
        return ()

    def measured(self, parcel: Parcel, own: Any, arguments: Arguments) -> float:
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
        content = content_of(answer.value)
        if self.has_form(content):
            return self._problem_with_length(content) or self.problem_with_span(answer)
        return f"Your {code(self.id)} is {form_of(content)}, where {self.form} is needed."

    def has_form(self, content: Content) -> bool:
        form = form_of(content)
        return self.form in (form, form_of(sole_entry(content))) or any({form, self.form} <= each for each in _ALIKE)

    def _problem_with_length(self, content: Content) -> str:
        if not is_collection(content):
            return f"Your {code(self.id)} is one value, where {self.length} are needed." if self.length > 1 else ""
        if self.length not in (0, size := length_of(content)):
            return f"Your {code(self.id)} has {counted(size, 'entry', 'entries')}, where {self.length} are needed."
        return "" if size or self.may_be_empty else f"Your {code(self.id)} is empty."

    def problem_with_span(self, answer: Answer) -> str:
        content, top = content_of(answer.value), 1 + 1e-9 if self.span == "fraction" else np.inf
        reals = (each for each in numbers_in(content) if self.span and each.dtype.kind in "iufO")
        if not any(((each < -1e-9) | (each > top)).any() for each in reals):
            return ""
        limit = "a fraction lies between 0 and 1" if self.span == "fraction" else "this measure is never below 0"
        return f"You gave {quote(content)}, which can't be right: {limit}."

    # It gives its public part.

    def as_prompted(self, prompt: str) -> Self:
        """With what the prompt says of its form, which an exam's key may therefore hold."""
        if not self.IS_ITS_VALUE:
            return self
        rights = [content_of(each) for expected in self.expected for each in expected.right]
        sizes = {length_of(each) if is_collection(each) else 1 for each in rights}
        length = min(sizes) if len(sizes) == 1 and min(sizes) > 1 and prompts.states(prompt, min(sizes)) else 0
        spanned = replace(self, span=prompts.span_in(self.id, prompt), length=length, may_be_empty=0 in sizes)
        fits = not any(spanned.problem_with_span(Answer(self.id, one)) for each in self.expected for one in each.right)
        return spanned if fits else replace(spanned, span="")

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
