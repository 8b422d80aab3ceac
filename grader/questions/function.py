"""An answer that is a function. Its value is the list of its results on the cases."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from msgspec.structs import replace

from grader.model.protocol import Answer, Watch
from grader.model.results import KnownMistake
from grader.questions.arguments import Arguments
from grader.questions.calls import call_on_cases
from grader.questions.question import HARD_CODED, Expected
from grader.questions.value import ValueQuestion
from grader.values import numbers
from grader.values.compare import in_words
from grader.values.content import Content, Difference, count_of
from grader.values.crossing import capture, content_of, is_data, restore
from grader.values.digests import fingerprint
from grader.values.display import form_of, quote, show
from grader.values.numbers import NOISE, Rule
from grader.values.plain import (
    Opaque,
    Parcel,
    Raised,
    Seq,
    Value,
    shapes_in,
)
from grader.wording import code, in_plain_words

_NO_RETURN = KnownMistake("no-return", "It returns `None`. End it with `return` and the result.")
_LIBRARY_CALL = KnownMistake(
    "library-call", "This one is to be written by hand. Use the library only to verify it, outside the function."
)


class FunctionQuestion(ValueQuestion, frozen=True, kw_only=True):
    inputs: tuple[Value, ...] = ()  # The arguments of each call; the first `public` of them are no secret.
    public: int = 0
    forbid: tuple[str, ...] = ()
    per_case: bool = False

    KIND = "function"
    BUILT_IN = (*ValueQuestion.BUILT_IN, _NO_RETURN, _LIBRARY_CALL)
    USUAL_RULES = numbers.RIGHT_RESULT, numbers.ROUGHLY_RIGHT_RESULT
    IS_CALLED = True
    TELLS_MISTAKES_APART = "Add a case"

    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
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

    def measured(self, parcel: Parcel, own: Any, arguments: Arguments) -> float:
        assert arguments.measure
        return float(arguments.measure(restore(parcel)))

    def watch(self) -> Watch:
        return replace(super().watch(), names=self.forbid)

    @classmethod
    def observe(cls, watch: Watch, thing: Any) -> Answer:
        return Answer(watch.name, None, fingerprint(thing))

    @classmethod
    def call(cls, watch: Watch, thing: Any, cases: Sequence[Sequence[Any]]) -> Answer:
        if not callable(thing):
            return Answer(watch.name, Opaque("not a function"))
        return call_on_cases(watch, thing, cases, forbidden=watch.names)

    def public_cases(self) -> Seq:
        return Seq(self.inputs[: self.public])

    def difference(
        self, given: Content, expected: Content, rule: Rule | None = None, noise: float = NOISE
    ) -> Difference | None:
        pairs = _by_case(given, expected)
        return Difference(given) if not pairs or any(self._in_case(*each, rule, noise) for each in pairs) else None

    def _in_case(self, given: Content, expected: Content, rule: Rule | None, noise: float) -> Difference | None:
        return super().difference(given, expected, rule, noise)

    def foul(self, answer: Answer) -> str | None:
        return _LIBRARY_CALL.id if answer.forbidden_call else None

    def symptoms(self, answer: Answer) -> set[str]:
        if not isinstance(answer.value, Seq):
            return set()
        results = answer.value.items
        if all(result is None for result in results):
            return {_NO_RETURN.id}
        return {HARD_CODED.id} if len(results) > 1 and len(set(results)) == 1 and is_data(results[0]) else set()

    def share_for_parts(self, answer: Answer) -> float:
        """Nothing for a constant, which is right somewhere by chance."""
        pairs = _by_case(content_of(answer.value), content_of(self.right))
        if not self.per_case or not pairs or self.foul(answer) or self.symptoms(answer):
            return 0
        return sum(not self._in_case(*pair, None, self.expected[0].noise) for pair in pairs) / len(pairs)

    def is_near(self, given: Value, expected: Value) -> bool:
        return False

    def shown(self, answer: Answer) -> str:
        return ""

    def explain(self, answer: Answer) -> str:
        """By the smallest case that fails."""
        results, noise = content_of(answer.value), self.expected[0].noise
        if not (pairs := _by_case(results, content_of(self.right))):
            return f"{code(self.id)} is {quote(results)}."
        failing = [index for index, pair in enumerate(pairs) if self._in_case(*pair, None, noise)]
        index = min(failing, key=lambda each: count_of(content_of(self.inputs[each])), default=0)
        call, (result, expected) = code(self.written_call(index), 400), pairs[index]
        if isinstance(result, Raised):
            return f"{call} raised {quote(result)}.{in_plain_words(result.error)}"
        found = self._in_case(result, expected, None, noise)
        if found and (found.problem or found.path):
            return in_words(found, f"The result of {call}")
        words = f"{call} returned {quote(result)}, which isn't right."
        passed = len(pairs) - len(failing)
        return f"{words} It passes {passed} of the {len(pairs)} tests." if passed else words

    def written_call(self, index: int) -> str:
        arguments = content_of(self.inputs[index])
        return f"{self.id}({', '.join(map(show, arguments)) if isinstance(arguments, tuple) else '…'})"

    def explain_mistake(self, name: str, answer: Answer) -> str:
        advice = self.known_mistake(name).feedback
        if name == _LIBRARY_CALL.id:
            return f"Your function calls {code(answer.forbidden_call)}. {advice}"
        if name == _NO_RETURN.id:
            return f"Your function prints, but printing is not returning. {advice}" if answer.printed else advice
        return f"{self.explain(answer)} {advice}"

    def problem_with_form(self, answer: Answer) -> str:
        return "" if isinstance(answer.value, Seq) else f"{code(self.id)} is {form_of(content_of(answer.value))}."

    def public_part(self, exam: bool) -> Self:
        cases = self.public_cases()
        if exam or not cases.items or any(isinstance(leaf, Opaque) for leaf in shapes_in(cases)):
            return self.without_values()

        def first_results(values: tuple[Value, ...]) -> tuple[Value, ...]:
            return tuple(Seq(each.items[: self.public]) if isinstance(each, Seq) else each for each in values)

        first = self.expected[0]
        mistakes = {name: first_results(values) for name, values in first.mistakes.items()}
        shown = replace(self, expected=(Expected(first_results(first.right), mistakes, noise=first.noise),))
        return replace(shown.without_values() if self.is_measured else shown, inputs=cases.items, public=self.public)

    def without_values(self) -> Self:
        return replace(super().without_values(), inputs=(), public=0)

    def left_for_grading(self) -> tuple[str, str]:
        return "Grading also calls it on more inputs.", "calls your functions on hidden inputs"

    def problems(self) -> Iterator[str]:
        results = self.right
        assert isinstance(results, Seq)
        if not self.bounds and self.matches(
            Seq(results.items[:1] * len(results.items)), results, noise=self.expected[0].noise
        ):
            yield f"a constant would pass for `{self.id}`. Add a case with another result."


def _by_case(given: Content, expected: Content) -> list[tuple[Content, Content]]:
    """Nothing, unless the answer could be called."""
    if isinstance(given, list) and isinstance(expected, list) and len(given) == len(expected):
        return list(zip(given, expected, strict=True))
    return []


def _as_argument(thing: Any) -> Value:
    """Feedback shows a function by its name."""
    value, name = capture(thing), str(getattr(thing, "__name__", ""))
    return (
        Opaque(name if name.isidentifier() else "<a function>")
        if isinstance(value, Opaque) and callable(thing)
        else value
    )
