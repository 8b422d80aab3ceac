"""The list of kinds, and what finds the right one for an `ask` or a watch."""

from collections.abc import Mapping
from typing import Any, TypeAlias, get_args

from grader.model.base import require
from grader.model.protocol import Answer, Watch
from grader.questions import choice, figure, fitted, function, manual, value
from grader.questions.arguments import Arguments
from grader.questions.question import HARD_CODED, Question

# The first that claims an `ask` gets it. Their names are stored in practice keys.
AnyQuestion: TypeAlias = (
    manual.WrittenQuestion
    | fitted.PredictionQuestion
    | function.FunctionQuestion
    | fitted.AttributeQuestion
    | choice.ChoiceQuestion
    | figure.FigureQuestion
    | value.ValueQuestion
)
KINDS: dict[str, type[Question]] = {kind.__name__: kind for kind in get_args(AnyQuestion)}
BUILT_IN = {each.id: each for kind in KINDS.values() for each in (*kind.BUILT_IN, HARD_CODED)}


def kind_for(arguments: Arguments, namespace: Mapping[str, Any]) -> type[Question]:
    name, thing = arguments.name, namespace.get(arguments.name)
    kind = next(each for each in KINDS.values() if each.claims(arguments, thing))
    require(kind.BY_PERSON or name in namespace, f"the solution has not set `{name}` before this cell")
    require(kind.IS_CALLED or not callable(thing), f"`{name}` is a function, so it needs cases=[(argument, ...), ...]")
    fitting = (None, kind.KIND) if kind.IS_CALLED else (None, kind.KIND, "formula")
    require(arguments.kind in fitting, f"kind={arguments.kind!r} doesn't fit `{name}`")
    return kind


def answer_in(namespace: Mapping[str, Any], watch: Watch) -> Answer | None:
    """The answer as it stands, with a function not yet called. None if it is missing or as the stub left it."""
    thing = namespace.get(watch.name, ...)
    if thing is ...:
        return None
    answer = KINDS[watch.kind].observe(watch, thing)
    return None if answer.digest == watch.blank else answer
