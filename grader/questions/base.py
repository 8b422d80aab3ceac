"""The base class of all questions. Each kind of question is a subclass in `kinds/`, which overrides what differs.

A question is a record in the answer key. It holds the author's options and the expected values, and compares an answer
with them. Two of its jobs are done by parts: an `AnswerCapturer` reads the answer in the kernel, and a `StatedForm`
checks what the prompt says of the answer's form.

A new kind must define `KIND`, `claims`, `matches` and `explain`. All else has a default.

A draw is one set of given data. Draw 0 is the original data, and the others come from the author's `@redraw`.
"""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal, Self

from msgspec import field
from msgspec.structs import replace

from grader.common.base import Record
from grader.common.plain_values import LARGEST_SIZE, USUAL_MAX_SIZE, Seq, SerializedValue, Value
from grader.common.results import KnownMistake
from grader.common.run_protocol import Answer, AnswerSpec, SourceLine
from grader.common.wording import code
from grader.questions import form_checks, prompts
from grader.questions.ask_arguments import Arguments
from grader.questions.bounds import Bounds, measure_of
from grader.questions.capturing import AnswerCapturer
from grader.questions.form_checks import StatedForm
from grader.values.conversion import content_of, restore
from grader.values.display import quote, show
from grader.values.numbers import NOISE, Rule
from grader.values.ties import Ties

HARD_CODED = KnownMistake("hard-coded", "It gives the same value whatever the data.")
FORBIDDEN_METHOD = KnownMistake("forbidden-method", "This question is to be answered without it.")
REQUIRED_METHOD = KnownMistake("required-method", "This question is to be answered with it.")
HEDGED = KnownMistake("several-answers", "Your cells give several results. Show only the one that is your answer.")
NOT_STORED = KnownMistake(
    "not-stored", "You show the right result, but never store it, so the change is lost. Assign it to a variable.", 0.5
)
HOW_TO_FIND = frozenset({"unnamed", "stored_in", "review_if_wrong"})
HOW_TO_COMPARE = frozenset({"tolerance", "relative_tolerance", "any_order", "in_order", "extra_columns"})
_WHERE_IT_APPLIES = {
    **dict.fromkeys(("public", "per_case"), "is only for a function that is called on cases="),
    "rubric": 'is only for kind="written" and kind="manual"',
}


class Expected(Record, frozen=True, omit_defaults=True):
    """The right values for a question under one draw of the givens, and the values of the author's mistakes."""

    right: tuple[Value, ...]  # The solution's own value, followed by the author's `also` values.
    mistakes: dict[str, tuple[Value, ...]] = {}
    digest: str = ""
    noise: float = NOISE  # How far from 0 rounding error alone may put an entry.
    ties: tuple[Ties, ...] = ()  # In the solution's own value or, for a function, in its result on each case.
    changes_arguments: bool = False  # The solution's function does.


class GeneratedMistake(Record, frozen=True, array_like=True):
    """The value that a small edit of the solution gives, and the slip that the edit stands for."""

    slip: tuple[Literal["wrong", "missing", "extra", ""], str, str]
    value: Value


class Question(Record, frozen=True, omit_defaults=True, tag=True, kw_only=True):
    """One question. Practice keys store it, so the names of its subclasses and fields must stay."""

    id: str
    points: float
    hint: str = ""
    form: str = ""  # What kind of value the answer is, such as "a number".
    is_formula: bool = False  # It is compared under every redraw too.
    bounds: Bounds | None = None
    follows: tuple[str, ...] = ()  # The earlier questions that its solution builds on.
    mistakes: tuple[KnownMistake, ...] = ()
    expected: tuple[Expected, ...] = ()  # By draw; 0 is the givens as shown. Empty where a practice key can't tell.
    givens: dict[str, str] = {}  # Their digests when the question is asked.
    blank: str = ""  # The digest of what the untouched stub gives this name.
    max_size: int = field(default=USUAL_MAX_SIZE, name="room")  # The largest answer that is captured, in bytes.
    is_extra: bool = False  # Its points add to the score, and not to the most that can be scored.

    stated_form: str = ""  # This field and the next three hold only what the question's name or prompt says.
    span: prompts.Span = ""
    length: int = 0
    columns: tuple[str, ...] = ()
    may_be_empty: bool = False
    # Only in a practice key. Grading makes them when it needs them.
    generated_mistakes: tuple[GeneratedMistake, ...] = field(default=(), name="ready_made")
    misuses: tuple[str, ...] = ()  # What is wrong with its `ask`. That stops a build, but never grading.

    required: tuple[str, ...] = ()  # The methods that the answer's code must use.
    forbidden: tuple[str, ...] = ()  # Those that it must not. A function's calls are watched instead.

    is_unnamed: bool = False  # Students may show it, print it or give it any name, in the cells under its prompt.
    stored_in: str = ""  # The solution's variable for an unnamed answer, if it isn't enough to show that answer.
    is_reviewed_if_wrong: bool = False  # Other answers than the solution's may be right too, so a person sees them.

    # The arguments of `ask` that apply.
    TAKES: ClassVar[frozenset[str]] = frozenset({"name", "kind", "points", "hint", "extra_credit"})
    CAPTURER: ClassVar[AnswerCapturer] = AnswerCapturer()
    KIND: ClassVar[str]  # As authors write it in `kind=`, and as results record it.
    BUILT_IN: ClassVar[tuple[KnownMistake, ...]] = ()  # The mistakes that no author has to write.
    IS_CALLED: ClassVar[bool] = False  # The answer is captured by calling it, after the last cell.
    HAS_VARIABLE: ClassVar[bool] = True  # Its id is a variable in the notebook.
    IS_CAPTURED_WHOLE: ClassVar[bool] = False  # The key holds the answer itself, and not just what is seen of it.
    BY_PERSON: ClassVar[bool] = False  # A person marks it.
    # How advice to the author begins, when two mistakes give the same value.
    ADVICE_ON_EQUAL_MISTAKES: ClassVar[str] = "Choose givens"

    @property
    def kind(self) -> str:
        return "formula" if self.is_formula else self.KIND

    @property
    def can_be_checked(self) -> bool:
        """Whether this key holds enough to tell a right answer from a wrong one."""
        return bool(self.expected)

    @property
    def is_measured(self) -> bool:
        """Whether the author's `measure=` function scores the answer."""
        return bool(self.bounds and self.bounds.measured)

    @property
    def has_tolerance(self) -> bool:
        """Whether the author has said how near a number must be."""
        return False

    @property
    def right(self) -> Value:
        """The solution's own value, for the givens as shown."""
        return self.expected[0].right[0]

    # Declaring: how a call of `ask` becomes a question, in the solution's kernel.

    @classmethod
    def claims(cls, arguments: Arguments, obj: Any) -> bool:
        """Whether a call of `ask` with these arguments is a question of this kind. `obj` is the solution's answer."""
        raise NotImplementedError

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        """Returns the values of this kind's own fields, from the arguments of `ask`."""
        return {}

    @classmethod
    def misuses_in(cls, arguments: Arguments, obj: Any) -> Iterator[str]:
        """Yields a message for each argument of `ask` that would do nothing. `obj` is the solution's answer."""
        name, passed = code(arguments.name), arguments.given
        for argument in passed:
            if argument not in cls.TAKES:
                why = _WHERE_IT_APPLIES.get(argument, "doesn't go with this kind of question")
                yield f"{argument}= does nothing for {name}, since it {why}. Remove it."
        bounds = [argument for argument in passed if argument in cls.TAKES & {"at_least", "at_most", "measure"}]
        unused = {"also", "per_case", *(() if arguments.mistakes else HOW_TO_COMPARE)} if bounds else set()
        for argument in filter(unused.__contains__, passed):
            yield f"{argument}= does nothing for {name}, since {bounds[0]}= takes the place of comparing. Remove it."

    @classmethod
    def cases(cls, arguments: Arguments) -> Sequence[tuple[Any, ...]]:
        """Returns the arguments of each call that is made of the answer, if it is called."""
        return ()

    def measured(self, serialized: SerializedValue, own: Any, arguments: Arguments) -> float:
        """Returns what the author's `measure=` makes of a student's value. `own` is the solution's answer."""
        return measure_of(restore(serialized), own, arguments)

    # Capturing: what a kernel is told, so that it can read the answer.

    def answer_spec(self) -> AnswerSpec:
        """Returns all that a kernel needs to know to capture the answer. It holds no expected value."""
        return AnswerSpec(
            self.id, type(self).__name__, givens=tuple(self.givens), blank=self.blank, max_size=self.max_size
        )

    def public_cases(self) -> Seq:
        """Returns the arguments of the calls that a student's own `check` may make."""
        return Seq(())

    # Comparing: whether an answer is right and, if not, which mistake it shows.

    def matches(self, actual: Value, expected: Value, rule: Rule | None = None, noise: float = NOISE) -> bool:
        """Whether the value may stand for the expected one. `rule` replaces the question's own rule for numbers.

        Any value must match itself, since the build compares two runs of the solution in this way.
        """
        raise NotImplementedError

    def is_right(self, actual: Value, draw: int) -> bool:
        """Whether the value is within the bounds, or matches any of the right values, under this draw."""
        if self.bounds and not self.is_measured:
            return self.bounds.admit(actual, self.expected[draw].right[0]) and self.bounds.hold(actual)
        expected = self.expected[draw]
        return any(self.matches(actual, right, noise=expected.noise) for right in expected.right)

    def passes(self, actual: Value, draw: int) -> tuple[bool, ...]:
        """Returns whether the answer is right for each case. A question without cases counts as one."""
        return (self.is_right(actual, draw),)

    def mistakes_that_fit(self, actual: Value, expected: Expected) -> set[str]:
        """Returns the ids of the known mistakes that would give this value."""
        return {
            name
            for name, values in expected.mistakes.items()
            if any(self.matches(actual, value, noise=expected.noise) for value in values)
        }

    def disqualifying_mistake(self, answer: Answer) -> str | None:
        """Returns the id of a mistake that costs the marks whatever the value is, such as a forbidden call."""
        return None

    def minor_mistake(self, answer: Answer) -> str | None:
        """Returns the id of a mistake in an answer whose value is right, such as unlabelled axes."""
        return None

    def not_compared(self, answer: Answer) -> str:
        """Says which part of an otherwise right answer the grader can't compare. A person then gives the mark."""
        return ""

    def evident_mistakes(self, answer: Answer) -> set[str]:
        """Returns the mistakes that show in the answer itself, such as a function that returns nothing."""
        return set()

    def share_for_parts(self, answer: Answer) -> float:
        """Returns the share of the points that a wrong answer earns for its right parts."""
        return 0

    def looks_rounded(self, answer: Answer | None, draw: int) -> bool:
        """Whether the answer is the right value rounded to any number of decimals, however few."""
        return False

    def is_near(self, actual: Value, expected: Value) -> bool:
        """Whether a wrong value is close enough to the right one for later answers to earn follow-through from it."""
        return False

    def for_solution(self, actual: Value, expected: Value) -> Value:
        """Returns the student's value in the form that the solution's code can go on from."""
        return actual

    # Explaining: feedback, which quotes the student's values and never the right ones.

    def known_mistake(self, name: str) -> KnownMistake:
        return next(mistake for mistake in (*self.mistakes, *self.BUILT_IN, HARD_CODED) if mistake.id == name)

    def credit_for(self, mistake: str) -> float:
        """Returns the share of the points that an answer with this known mistake earns."""
        return self.known_mistake(mistake).credit

    def shown(self, answer: Answer) -> str:
        """Returns the answer as short text, for the results."""
        return show(content_of(answer.value))

    def explain(self, answer: Answer) -> str:
        """Returns the feedback for a wrong answer that no known mistake fits."""
        raise NotImplementedError

    def raised_at(self, answer: Answer) -> SourceLine | None:
        """Returns the student's line that `explain` speaks of, if it speaks of one."""
        return None

    def explain_mistake(self, name: str, answer: Answer) -> str:
        """Returns the feedback for an answer that shows the known mistake with this id."""
        advice, shown = self.known_mistake(name).feedback, quote(content_of(answer.value))
        return f"You gave {shown}. {advice}" if len(shown) < 100 else advice

    def explain_blank(self, is_set: bool) -> str:
        """Returns the feedback for a missing answer. With `is_set`, the name is still as the stub set it."""
        return f"{code(self.id)} has no answer yet."

    @property
    def required_form(self) -> StatedForm:
        return StatedForm(
            form=self.form,
            span=self.span,
            length=self.length,
            columns=self.columns,
            may_be_empty=self.may_be_empty,
            is_result=self.IS_CALLED,
        )

    def problem_with_form(self, answer: Answer) -> str:
        """Returns what is wrong with the answer as far as a key without the right value can tell, or ""."""
        if problem := form_checks.never_an_answer(answer.value) or self.required_form.shape_problem(answer.value):
            return f"Your {code(self.id)} {problem}."
        return self.required_form.span_problem(answer.value)

    def explain_unchecked(self, answer: Answer) -> str:
        """Returns the feedback for an answer in which a key without values finds no problem."""
        if self.form in form_checks.SIMPLE:
            return "It has the right form. Whether it is right is tested at grading."
        return "This check finds nothing wrong, but it knows little of what this answer should be. Grading will tell."

    # Disclosing: what may go into a stub, where students can read it.

    def as_answered(self, own: Answer) -> Self:
        """Returns the question with what it needs to know of the solution's answer, apart from its value."""
        return self

    def as_prompted(self, prompt: str) -> Self:
        """Returns the question with what its prompt says about the form of the answer."""
        right_values = list(self.right_values())
        stated = StatedForm.in_prompt(self.id, prompt, right_values, is_result=self.IS_CALLED)
        return replace(
            self,
            stated_form=stated.form,
            span=stated.span,
            length=stated.length,
            columns=stated.columns,
            may_be_empty=stated.may_be_empty,
        )

    def right_values(self) -> Iterator[Value]:
        """Yields every right value that the prompt's words on form are about."""
        return (value for expected in self.expected for value in expected.right if self.IS_CAPTURED_WHOLE)

    def without_clues(self) -> Self:
        """Returns the question with nothing left that comes from the solution, so any solution gives the same stub."""
        form = self.stated_form if self.IS_CAPTURED_WHOLE or self.IS_CALLED else self.form
        return replace(
            self,
            form=form,
            stated_form="",
            may_be_empty=True,
            follows=(),
            givens={},
            stored_in="",
            max_size=LARGEST_SIZE,
        )

    def public_part(self, exam: bool) -> Self:
        """Returns what may go into a stub's key. With `exam`, that is no expected value."""
        if exam or self.is_measured:
            return self.without_values()
        return replace(self, expected=(replace(self.expected[0], digest=""),))

    def without_values(self) -> Self:
        """Returns the question without its expected values and mistakes."""
        bounds = Bounds(measured=True) if self.is_measured else None
        return replace(self, expected=(), mistakes=(), generated_mistakes=(), bounds=bounds)

    def left_for_grading(self) -> tuple[str, str] | None:
        """Says what grading does beyond a student's check: as a sentence on this answer, and as a clause on all."""
        if self.required or self.forbidden:
            return "Grading also looks at which methods your code uses.", "looks at which methods your code uses"
        if self.is_formula:
            return (
                "Grading also runs it on other data, so it must be computed from what the exercise gives you.",
                "runs your formulas on other data",
            )
        return None

    # Validating: what the build tells the author.

    def problems(self) -> Iterator[str]:
        """Yields a message for each thing that makes the question unsound, and so stops the build."""
        return iter(())

    def warnings(self, source: str) -> Iterator[str]:
        """Yields a message for each thing that may be unsound. `source` is the code of the solution's answers."""
        return iter(())
