"""An answer that is one or several of the options that the prompt offers."""

import json
import re
from collections.abc import Iterator
from typing import Any, Self

from msgspec.structs import replace

from grader.common.plain_values import Seq, Value
from grader.common.run_protocol import Answer
from grader.common.wording import code, listed
from grader.questions import prompts
from grader.questions.ask_arguments import Arguments
from grader.questions.base import Question
from grader.values.content import UNNAMED, Grid, entries, is_collection, is_number
from grader.values.conversion import content_of
from grader.values.display import quote, show
from grader.values.numbers import NOISE, Rule
from grader.values.tables import as_grid

_FILLER = r"""(?:[\s()'":]|\.(?!\d)|\b(?:the|model|option|answer|choice|class|score|metric)\b)*"""


class ChoiceQuestion(Question, frozen=True, kw_only=True):
    """A question that is asked with `options=`. Case, spaces and filler such as "Model" make no difference."""

    options: tuple[str, ...]

    TAKES = Question.TAKES | {"follows", "mistakes", "also", "options"}
    KIND = "choice"
    IS_CAPTURED_WHOLE = True

    @classmethod
    def claims(cls, arguments: Arguments, obj: Any) -> bool:
        return len(arguments.options) > 0

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return {"options": tuple(map(str, arguments.options))}

    def matches(self, actual: Value, expected: Value, rule: Rule | None = None, noise: float = NOISE) -> bool:
        return self._chosen(actual) == self._chosen(expected)

    def is_near(self, actual: Value, expected: Value) -> bool:
        return self._is_offered(actual)

    def for_solution(self, actual: Value, expected: Value) -> Value:
        """Returns the chosen options as the solution would spell them."""
        picked = self._chosen(actual)
        texts = [option for option in self.options if _squashed(option) in picked]
        numeric = all(map(is_number, _items(expected)))
        options: list[Value] = [json.loads(text.lower()) if numeric else text for text in texts]
        return Seq(tuple(options)) if is_collection(content_of(expected)) or len(options) != 1 else options[0]

    def explain(self, answer: Answer) -> str:
        takes_one = not is_collection(content_of(self.right)) and len(self._chosen(self.right)) == 1
        problem = replace(self, length=int(takes_one)).problem_with_form(answer)
        return problem or f"You chose {quote(content_of(answer.value))}, which isn't right."

    def explain_unchecked(self, answer: Answer) -> str:
        return "It has the right form. Whether it is right is tested at grading."

    def problem_with_form(self, answer: Answer) -> str:
        if self._is_offered(answer.value):
            count = len(self._chosen(answer.value))
            return f"You chose {count} options, where one is needed." if count > 1 and self.length == 1 else ""
        message = (
            f"{quote(content_of(answer.value))} is not among the options: {listed(map(code, self.options), 'or')}."
        )
        names = [option for option in self.options if option.isidentifier() and option not in ("True", "False", "None")]
        is_unquoted = names and not any(isinstance(item, str) for item in _items(answer.value))
        quotes = " If you typed an option, put it in quotes: without them, Python takes it for a variable."
        return message + quotes if is_unquoted else message

    def as_prompted(self, prompt: str) -> Self:
        takes_one = prompts.takes_one_option(self.id, prompt) and len(self._chosen(self.right)) == 1
        return replace(self, length=int(takes_one))

    def problems(self) -> Iterator[str]:
        if not self._is_offered(self.right):
            yield f"`{self.id}` is {quote(content_of(self.right))}, which is not among its options."

    def _is_offered(self, value: Value) -> bool:
        """Whether the value names at least one option, and nothing else."""
        return bool(picked := self._chosen(value)) and picked <= set(map(_squashed, self.options))

    def _chosen(self, value: Value) -> set[str]:
        """Returns the options that a value names, without case or spaces. Text such as "a and b" may name several."""
        items = _items(value)
        names = {_squashed(item if isinstance(item, str) else show(item)) for item in items}
        if isinstance(text := content_of(value), str) and not names <= set(map(_squashed, self.options)):
            parts = (part for part in re.split(r",|;|&|\band\b", text) if part.strip())
            return {_squashed(self._option_in(part) or part) for part in parts}
        return names

    def _option_in(self, text: str) -> str | None:
        """Returns the option in text such as "Model A", "(b)" or "the recall.". Other words might deny it."""
        for option in self.options if len(text) < 200 else ():
            if re.fullmatch(rf"{_FILLER}{re.escape(option)}(?!\w){_FILLER}", text.strip(), re.IGNORECASE):
                return option
        return None


def _squashed(text: str) -> str:
    return "".join(text.casefold().split())


def _items(value: Value) -> list[Any]:
    """Returns the entries of a list or Series, or else the value alone in a list."""
    content = content_of(value)
    if not is_collection(content) or (isinstance(content, Grid) and content.container != "series"):
        return [content]
    return entries(as_grid(content).columns[UNNAMED])
