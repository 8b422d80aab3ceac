"""An answer that is a function. Its value is the list of its results on the cases."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from msgspec.structs import replace

from grader.common.plain_values import Opaque, Raised, Seq, SerializedValue, Value, containers_in
from grader.common.results import KnownMistake
from grader.common.run_protocol import Answer, AnswerSpec, SourceLine
from grader.common.wording import code, explain_error
from grader.questions.ask_arguments import Arguments
from grader.questions.base import HARD_CODED, Expected
from grader.questions.capturing import AnswerCapturer
from grader.questions.form_checks import never_an_answer
from grader.questions.kinds.value import ValueQuestion
from grader.testing.function_calls import call_on_cases
from grader.values import numbers, shapes
from grader.values.as_code import as_code
from grader.values.content import Content, Unordered, count_of
from grader.values.conversion import capture, content_of, is_data, restore
from grader.values.differences import Difference, wrong_form
from grader.values.digests import fingerprint
from grader.values.display import form_of, quote, show
from grader.values.numbers import NOISE, Rule
from grader.values.ties import Ties

_NO_RETURN = KnownMistake("no-return", "It returns `None`. End it with `return` and the result.")
_LIBRARY_CALL = KnownMistake(
    "library-call", "This one is to be written by hand. Use the library only to verify it, outside the function."
)
IGNORES_ARGUMENTS = KnownMistake("ignores-arguments", "It never uses its arguments, so it always gives that.")
_CHANGES_ARGUMENT = KnownMistake(
    "changes-argument",
    "The results are right, but it changes what it is given, which the prompt forbids. Work on a copy.",
    0.5,
)
_LONGEST_CALL = 600  # characters


class FunctionCapturer(AnswerCapturer):
    """Captures a function by calling it after the last cell. Until then, only a digest of its code is taken."""

    def observe(self, answer_spec: AnswerSpec, obj: Any) -> Answer:
        return Answer(answer_spec.name, None, fingerprint(obj))

    def call(self, answer_spec: AnswerSpec, obj: Any, cases: Sequence[Sequence[Any]]) -> Answer:
        if not callable(obj):
            return Answer(answer_spec.name, Opaque("not a function"))
        return call_on_cases(answer_spec, obj, cases, forbidden=answer_spec.names)


class FunctionQuestion(ValueQuestion, frozen=True, kw_only=True):
    """A question that is asked with `cases=`. Each result is compared as a value, and its shape counts too."""

    inputs: tuple[Value, ...] = ()  # The arguments of each call; the first `public` of them are no secret.
    public: int = 0
    forbid: tuple[str, ...] = ()
    per_case: bool = False
    keeps_arguments: bool = False  # The prompt forbids changing them.

    TAKES = ValueQuestion.TAKES - {"unnamed", "stored_in", "strict"} | {"cases", "public", "per_case"}
    CAPTURER = FunctionCapturer()
    KIND = "function"
    BUILT_IN = (*ValueQuestion.BUILT_IN, _NO_RETURN, _LIBRARY_CALL, IGNORES_ARGUMENTS, _CHANGES_ARGUMENT)
    USUAL_RULES = numbers.RIGHT_RESULT, numbers.ROUGHLY_RIGHT_RESULT
    IS_CALLED = True
    IS_CAPTURED_WHOLE = False
    ADVICE_ON_EQUAL_MISTAKES = "Add a case"

    @classmethod
    def claims(cls, arguments: Arguments, obj: Any) -> bool:
        return len(arguments.cases) > 0

    @classmethod
    def cases(cls, arguments: Arguments) -> Sequence[tuple[Any, ...]]:
        return arguments.cases

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return super().settings(arguments) | {
            "inputs": tuple(Seq(tuple(map(_as_argument, case)), "tuple") for case in cls.cases(arguments)),
            "public": min(arguments.public, len(arguments.cases)),
            "forbid": tuple(arguments.forbid),
            "per_case": arguments.per_case,
        }

    @classmethod
    def misuses_in(cls, arguments: Arguments, obj: Any) -> Iterator[str]:
        yield from super().misuses_in(arguments, obj)
        if arguments.public < 0:
            yield "public= is a number of cases, and can't be below 0."

    def measured(self, serialized: SerializedValue, own: Any, arguments: Arguments) -> float:
        assert arguments.measure
        return float(arguments.measure(restore(serialized)))

    def answer_spec(self) -> AnswerSpec:
        return replace(super().answer_spec(), names=self.forbid, keeps_arguments=self.keeps_arguments)

    def public_cases(self) -> Seq:
        return Seq(self.inputs[: self.public])

    def difference(
        self, actual: Content, expected: Content, rule: Rule | None = None, noise: float = NOISE
    ) -> Difference | None:
        pairs = _by_case(actual, expected)
        return (
            Difference(actual)
            if not pairs or any(self._difference_in_case(*pair, rule, noise) for pair in pairs)
            else None
        )

    def _difference_in_case(
        self, actual: Content, expected: Content, rule: Rule | None, noise: float
    ) -> Difference | None:
        """Returns how the result of one call differs from the expected result, if it does."""
        return super().difference(actual, expected, rule, noise)

    def difference_in_form(self, actual: Content, expected: Content, rule: Rule | None) -> Difference | None:
        if self.stated_form == "a set" and isinstance(expected, Unordered) and not isinstance(actual, Unordered):
            return wrong_form(actual, self.stated_form)
        difference = shapes.wrong_shape(actual, expected, self.any_order)
        if difference or rule is numbers.TRUE_IS_ONE:
            return difference
        return shapes.wrong_truth_value(actual, expected, self.any_order)

    def ties_in(self, own: Value, others: Sequence[Value]) -> tuple[Ties, ...]:
        by_case = zip(*(seq.items for seq in (own, *others) if isinstance(seq, Seq)), strict=True)
        return tuple(ValueQuestion.ties_in(self, ours, theirs)[0] for ours, *theirs in by_case)

    def with_ties(self, own: Content, ties: Sequence[Ties], accepts_unseen_ties: bool) -> Content:
        return [
            ValueQuestion.with_ties(self, each, [its], accepts_unseen_ties) for each, its in zip(own, ties, strict=True)
        ]

    def disqualifying_mistake(self, answer: Answer) -> str | None:
        return _LIBRARY_CALL.id if answer.forbidden_call else None

    def minor_mistake(self, answer: Answer) -> str | None:
        return _CHANGES_ARGUMENT.id if self.keeps_arguments and answer.changes_arguments else None

    def evident_mistakes(self, answer: Answer) -> set[str]:
        if not isinstance(answer.value, Seq):
            return set()
        results = answer.value.items
        if all(result is None for result in results):
            return {_NO_RETURN.id}
        if not (answer.ignores_arguments and _is_constant(results)):
            return set()
        return {HARD_CODED.id if answer.is_literal else IGNORES_ARGUMENTS.id}

    def share_for_parts(self, answer: Answer) -> float:
        """With `per_case=`, returns the share of the cases that pass. A constant earns nothing for its lucky cases."""
        pairs = _by_case(content_of(answer.value), content_of(self.right))
        if not self.per_case or not pairs or self.disqualifying_mistake(answer) or self.evident_mistakes(answer):
            return 0
        assert isinstance(answer.value, Seq)
        return 0 if _is_constant(answer.value.items) else sum(self.passes(answer.value, 0)) / len(pairs)

    def passes(self, actual: Value, draw: int) -> tuple[bool, ...]:
        expected = self.expected[draw]
        pairs = _by_case(content_of(actual), self.right_contents(expected)[0])
        return tuple(not self._difference_in_case(*pair, None, expected.noise) for pair in pairs)

    def is_near(self, actual: Value, expected: Value) -> bool:
        return False

    def shown(self, answer: Answer) -> str:
        return ""

    def explain(self, answer: Answer) -> str:
        """Returns feedback about the smallest case that fails."""
        results, noise = content_of(answer.value), self.expected[0].noise
        if not (pairs := _by_case(results, content_of(self.right))):
            return f"{code(self.id)} is {quote(results)}."
        index = self._smallest_failing(answer)
        call, (result, expected) = code(self.written_call(index), _LONGEST_CALL), pairs[index]
        if isinstance(result, Raised):
            line = f" at {code(source_line.code, 120)}" if (source_line := self.raised_at(answer)) else ""
            return f"{call} raised {quote(result)}{line}.{explain_error(result.error)}"
        difference = self._difference_in_case(result, self.right_contents(self.expected[0])[0][index], None, noise)
        if difference and (difference.problem or difference.path):
            return self.describe(difference, result, expected, f"The result of {call}")
        message = f"{call} returned {quote(result)}, which isn't right."
        passed = sum(self.passes(answer.value, 0))
        return f"{message} It passes {passed} of the {len(pairs)} tests." if passed else message

    def raised_at(self, answer: Answer) -> SourceLine | None:
        return answer.raised_at.get(self._smallest_failing(answer))

    def _smallest_failing(self, answer: Answer) -> int:
        failing = [index for index, is_passed in enumerate(self.passes(answer.value, 0)) if not is_passed]
        return min(failing, key=lambda each: count_of(content_of(self.inputs[each])), default=0)

    def written_call(self, index: int) -> str:
        """Returns a case's call as code that can be pasted into a cell, or shortened if it is too long for that."""
        case = self.inputs[index]
        assert isinstance(case, Seq)
        whole = f"{self.id}({', '.join(map(as_code, case.items))})"
        short = ", ".join(show(content_of(item)) for item in case.items)
        return whole if len(whole) <= _LONGEST_CALL else f"{self.id}({short})"

    def explain_mistake(self, name: str, answer: Answer) -> str:
        advice = self.known_mistake(name).feedback
        if name == _LIBRARY_CALL.id:
            return f"Your function calls {code(answer.forbidden_call)}. {advice}"
        if name == _NO_RETURN.id:
            return f"Your function prints, but printing is not returning. {advice}" if answer.printed else advice
        return advice if name == _CHANGES_ARGUMENT.id else f"{self.explain(answer)} {advice}"

    def problem_with_form(self, answer: Answer) -> str:
        if not isinstance(answer.value, Seq):
            return f"{code(self.id)} is {form_of(content_of(answer.value))}."
        for index, result in enumerate(answer.value.items[: len(self.inputs)]):
            call = code(self.written_call(index), _LONGEST_CALL)
            if isinstance(result, Raised):
                return f"{call} raised {quote(result)}.{explain_error(result.error)}"
            if result is None and self.form not in ("", "None"):
                return self.explain_mistake(_NO_RETURN.id, answer)
            if problem := never_an_answer(result) or self.required_form.shape_problem(result):
                return f"The result of {call} {problem}."
        return self.explain_mistake(_LIBRARY_CALL.id, answer) if self.disqualifying_mistake(answer) else ""

    def explain_unchecked(self, answer: Answer) -> str:
        if not (self.inputs and isinstance(answer.value, Seq) and answer.value.items):
            return "This check doesn't try it out. Grading does."
        result = content_of(answer.value.items[0])
        printing = " It prints, but printing is not returning." if result is None and answer.printed else ""
        call = code(self.written_call(0), _LONGEST_CALL)
        return f"{call} returned {quote(result)}.{printing} {super().explain_unchecked(answer)}"

    def right_values(self) -> Iterator[Value]:
        return (item for results in self.expected[0].right if isinstance(results, Seq) for item in results.items)

    def public_part(self, exam: bool) -> Self:
        """Returns the question with only its public cases, and with their results unless `exam` is set."""
        cases = self.public_cases()
        if not cases.items or any(isinstance(leaf, Opaque) for leaf in containers_in(cases)):
            return self.without_values()
        if exam:  # One call shows whether it runs. Its right result isn't put into the stub.
            return replace(self.without_values(), inputs=cases.items[:1], public=1)

        def first_results(values: tuple[Value, ...]) -> tuple[Value, ...]:
            return tuple(Seq(value.items[: self.public]) if isinstance(value, Seq) else value for value in values)

        first = self.expected[0]
        mistakes = {name: first_results(values) for name, values in first.mistakes.items()}
        public = Expected(first_results(first.right), mistakes, noise=first.noise, ties=first.ties[: self.public])
        shown = replace(self, expected=(public,))
        return replace(shown.without_values() if self.is_measured else shown, inputs=cases.items, public=self.public)

    def without_values(self) -> Self:
        return replace(super().without_values(), inputs=(), public=0, keeps_arguments=False)

    def left_for_grading(self) -> tuple[str, str]:
        return "Grading also calls it on more inputs.", "calls your functions on hidden inputs"

    def problems(self) -> Iterator[str]:
        results = self.right
        assert isinstance(results, Seq)
        if not self.bounds and self.matches(
            Seq(results.items[:1] * len(results.items)), results, noise=self.expected[0].noise
        ):
            yield f"a constant would pass for `{self.id}`. Add a case with another result."


def _by_case(actual: Content, expected: Content) -> list[tuple[Content, Content]]:
    """Pairs the student's result with the expected one for each case. Empty if the answer couldn't be called."""
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(zip(actual, expected, strict=True))
    return []


def _is_constant(results: Sequence[Value]) -> bool:
    return len(results) > 1 and len(set(results)) == 1 and is_data(results[0])


def _as_argument(obj: Any) -> Value:
    """Captures one argument of a case. A function is kept as its name, for feedback to show."""
    value, name = capture(obj), str(getattr(obj, "__name__", ""))
    return (
        Opaque(name if name.isidentifier() else "<a function>")
        if isinstance(value, Opaque) and callable(obj)
        else value
    )
