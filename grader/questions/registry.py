"""Lists the kinds of question, and finds the right kind for a call of `ask` or for an answer in a kernel."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, get_args

import msgspec

from grader.common.base import require
from grader.common.plain_values import Opaque
from grader.common.run_protocol import Answer, AnswerSpec, Run
from grader.questions.ask_arguments import Arguments
from grader.questions.base import FORBIDDEN_METHOD, HARD_CODED, HEDGED, NOT_STORED, REQUIRED_METHOD, Question
from grader.questions.key_format_1 import figures
from grader.questions.kinds import choice, figure, fitted_model, function, manual, tested, value
from grader.values.conversion import capture

# Add a new kind here. The first kind that claims a call of `ask` gets it, so `ValueQuestion`, which claims all, is
# last.
AnyQuestion: TypeAlias = (
    manual.WrittenQuestion
    | manual.ManualQuestion
    | tested.SuiteQuestion
    | fitted_model.PredictionQuestion
    | function.FunctionQuestion
    | fitted_model.FitQuestion
    | fitted_model.AttributeQuestion
    | choice.ChoiceQuestion
    | figure.FigureQuestion
    | figures.FirstFigureQuestion
    | value.ValueQuestion
)
KINDS: dict[str, type[Question]] = {kind.__name__: kind for kind in get_args(AnyQuestion)}
BUILT_IN = {mistake.id: mistake for kind in KINDS.values() for mistake in kind.BUILT_IN}
BUILT_IN |= {mistake.id: mistake for mistake in (HARD_CODED, FORBIDDEN_METHOD, REQUIRED_METHOD, HEDGED, NOT_STORED)}


def kind_for(arguments: Arguments, namespace: Mapping[str, Any]) -> type[Question]:
    """Returns the kind of question that a call of `ask` declares. Raises `GraderError` if the call doesn't fit it."""
    name, obj = arguments.name, namespace.get(arguments.name)
    kind = next(kind for kind in KINDS.values() if kind.claims(arguments, obj))
    require(kind.BY_PERSON or name in namespace, f"the solution has not set `{name}` before this cell")
    require(
        kind.IS_CALLED or not _is_function(obj), f"`{name}` is a function, so it needs cases=[(argument, ...), ...]"
    )
    fitting = (None, kind.KIND) if kind.IS_CALLED else (None, kind.KIND, "formula")
    require(arguments.kind in fitting, f"kind={arguments.kind!r} doesn't fit `{name}`")
    return kind


def questions_in(run: Run) -> list[AnyQuestion]:
    """Returns the questions that a run of the solution declared."""
    return [msgspec.msgpack.decode(asked.question, type=AnyQuestion) for asked in run.asked]


def answer_in(namespace: Mapping[str, Any], answer_spec: AnswerSpec) -> Answer | None:
    """Captures an answer from a namespace, without yet calling a function.

    None if it is unset or as the stub left it.
    """
    obj = namespace.get(answer_spec.name, ...)
    if obj is ...:
        return None
    kind = KINDS[answer_spec.kind]
    answer = kind.CAPTURER.observe(answer_spec, obj)
    if answer_spec.blank and len(answer_spec.blank) != len(answer.digest):  # From a practice key of format 1.
        from grader.questions.key_format_1 import values

        subject = obj if kind is figures.FirstFigureQuestion else kind.CAPTURER.part_to_compare(answer_spec, obj)
        return None if values.digest(subject) == answer_spec.blank else answer
    return None if answer.digest == answer_spec.blank else answer


def is_called(answer_spec: AnswerSpec) -> bool:
    return KINDS[answer_spec.kind].IS_CALLED


def call_answer(answer_spec: AnswerSpec, function: Any, cases: Sequence[Sequence[Any]]) -> Answer:
    return KINDS[answer_spec.kind].CAPTURER.call(answer_spec, function, cases)


def _is_function(obj: Any) -> bool:
    """Whether the object can be called and is no data. A polynomial or a symbol can be called, but is data."""
    return callable(obj) and isinstance(capture(obj), Opaque)
