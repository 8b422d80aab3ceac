"""The list of kinds, and what finds the right one for an `ask` or a watch."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, get_args

import msgspec

from grader.common.base import require
from grader.common.plain_values import Opaque
from grader.common.run_protocol import Answer, Run, Watch
from grader.questions.ask_arguments import Arguments
from grader.questions.base import HARD_CODED, Question
from grader.questions.key_format_1 import figures
from grader.questions.kinds import choice, figure, fitted_model, function, manual, tested, value
from grader.values.conversion import capture

# The first that claims an `ask` gets it. Their names are stored in practice keys.
AnyQuestion: TypeAlias = (
    manual.WrittenQuestion
    | manual.ManualQuestion
    | tested.SuiteQuestion
    | fitted_model.PredictionQuestion
    | function.FunctionQuestion
    | fitted_model.AttributeQuestion
    | choice.ChoiceQuestion
    | figure.FigureQuestion
    | figures.FirstFigureQuestion
    | value.ValueQuestion
)
KINDS: dict[str, type[Question]] = {kind.__name__: kind for kind in get_args(AnyQuestion)}
BUILT_IN = {each.id: each for kind in KINDS.values() for each in (*kind.BUILT_IN, HARD_CODED)}


def kind_for(arguments: Arguments, namespace: Mapping[str, Any]) -> type[Question]:
    name, thing = arguments.name, namespace.get(arguments.name)
    kind = next(each for each in KINDS.values() if each.claims(arguments, thing))
    require(kind.BY_PERSON or name in namespace, f"the solution has not set `{name}` before this cell")
    require(
        kind.IS_CALLED or not _is_function(thing), f"`{name}` is a function, so it needs cases=[(argument, ...), ...]"
    )
    fitting = (None, kind.KIND) if kind.IS_CALLED else (None, kind.KIND, "formula")
    require(arguments.kind in fitting, f"kind={arguments.kind!r} doesn't fit `{name}`")
    return kind


def questions_in(run: Run) -> list[AnyQuestion]:
    """Of a solution's run."""
    return [msgspec.msgpack.decode(each.question, type=AnyQuestion) for each in run.asked]


def answer_in(namespace: Mapping[str, Any], watch: Watch) -> Answer | None:
    """The answer as it stands, with a function not yet called. None if it is missing or as the stub left it."""
    thing = namespace.get(watch.name, ...)
    if thing is ...:
        return None
    kind = KINDS[watch.kind]
    answer = kind.observe(watch, thing)
    if watch.blank and len(watch.blank) != len(answer.digest):  # From a practice key of format 1.
        from grader.questions.key_format_1 import values

        subject = thing if kind is figures.FirstFigureQuestion else kind.subject(watch, thing)
        return None if values.digest(subject) == watch.blank else answer
    return None if answer.digest == watch.blank else answer


def is_called(watch: Watch) -> bool:
    return KINDS[watch.kind].IS_CALLED


def call_answer(watch: Watch, function: Any, cases: Sequence[Sequence[Any]]) -> Answer:
    return KINDS[watch.kind].call(watch, function, cases)


def _is_function(thing: Any) -> bool:
    """A polynomial or a symbol can be called, and is data all the same."""
    return callable(thing) and isinstance(capture(thing), Opaque)
