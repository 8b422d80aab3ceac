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

_DRESS = r"""(?:[\s()'":]|\.(?!\d)|\b(?:the|model|option|answer|choice|class|score|metric)\b)*"""


class ChoiceQuestion(Question, frozen=True, kw_only=True):
    options: tuple[str, ...]

    TAKES = Question.TAKES | {"follows", "mistakes", "also", "options"}
    KIND = "choice"
    IS_CAPTURED_WHOLE = True

    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
        return len(arguments.options) > 0

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return {"options": tuple(map(str, arguments.options))}

    def matches(self, given: Value, expected: Value, rule: Rule | None = None, noise: float = NOISE) -> bool:
        return self._chosen(given) == self._chosen(expected)

    def is_near(self, given: Value, expected: Value) -> bool:
        return self._is_offered(given)

    def for_solution(self, given: Value, expected: Value) -> Value:
        """As the solution would spell it."""
        picked = self._chosen(given)
        texts = [option for option in self.options if _squashed(option) in picked]
        numeric = all(map(is_number, _items(expected)))
        options: list[Value] = [json.loads(text.lower()) if numeric else text for text in texts]
        return Seq(tuple(options)) if is_collection(content_of(expected)) or len(options) != 1 else options[0]

    def explain(self, answer: Answer) -> str:
        takes_one = not is_collection(content_of(self.right)) and len(self._chosen(self.right)) == 1
        problem = replace(self, length=int(takes_one)).problem_with_form(answer)
        return problem or f"You chose {quote(content_of(answer.value))}, which isn't right."

    def said_of_form(self, answer: Answer) -> str:
        return "It has the right form. Whether it is right is tested at grading."

    def problem_with_form(self, answer: Answer) -> str:
        if self._is_offered(answer.value):
            count = len(self._chosen(answer.value))
            return f"You chose {count} options, where one is needed." if count > 1 and self.length == 1 else ""
        words = f"{quote(content_of(answer.value))} is not among the options: {listed(map(code, self.options), 'or')}."
        names = [each for each in self.options if each.isidentifier() and each not in ("True", "False", "None")]
        is_unquoted = names and not any(isinstance(each, str) for each in _items(answer.value))
        quotes = " If you typed an option, put it in quotes: without them, Python takes it for a variable."
        return words + quotes if is_unquoted else words

    def as_prompted(self, prompt: str) -> Self:
        takes_one = prompts.takes_one_option(self.id, prompt) and len(self._chosen(self.right)) == 1
        return replace(self, length=int(takes_one))

    def problems(self) -> Iterator[str]:
        if not self._is_offered(self.right):
            yield f"`{self.id}` is {quote(content_of(self.right))}, which is not among its options."

    def _is_offered(self, value: Value) -> bool:
        return bool(picked := self._chosen(value)) and picked <= set(map(_squashed, self.options))

    def _chosen(self, value: Value) -> set[str]:
        """The options that a value names, without case or spaces."""
        items = _items(value)
        names = {_squashed(item if isinstance(item, str) else show(item)) for item in items}
        if isinstance(text := content_of(value), str) and not names <= set(map(_squashed, self.options)):
            parts = (part for part in re.split(r",|;|&|\band\b", text) if part.strip())
            return {_squashed(self._dressed_in(part) or part) for part in parts}
        return names

    def _dressed_in(self, text: str) -> str | None:
        """The option in "Model A", "(b)" or "the recall.". Any other word might deny it."""
        for option in self.options if len(text) < 200 else ():
            if re.fullmatch(rf"{_DRESS}{re.escape(option)}(?!\w){_DRESS}", text.strip(), re.IGNORECASE):
                return option
        return None


def _squashed(text: str) -> str:
    return "".join(text.casefold().split())


def _items(value: Value) -> list[Any]:
    content = content_of(value)
    if not is_collection(content) or (isinstance(content, Grid) and content.container != "series"):
        return [content]
    return entries(as_grid(content).columns[UNNAMED])
