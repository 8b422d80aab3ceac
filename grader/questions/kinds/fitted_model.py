"""An answer that is a fitted model, seen through its predictions or its attributes."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.common.plain_values import Opaque, SerializedValue
from grader.common.run_protocol import Answer, Watch
from grader.common.wording import code, listed
from grader.questions.ask_arguments import Arguments
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.kinds.value import ValueQuestion
from grader.values.content import UNNAMED, Content, Grid
from grader.values.conversion import content_of, restore
from grader.values.describing.differences import Difference
from grader.values.digests import fingerprint
from grader.values.numbers import Rule


class PredictionQuestion(FunctionQuestion, frozen=True, kw_only=True):
    TAKES = ValueQuestion.TAKES | {"predicts", "forbid"}

    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
        return arguments.predicts is not None

    @classmethod
    def cases(cls, arguments: Arguments) -> Sequence[tuple[Any, ...]]:
        return [(arguments.predicts,)]

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return super().settings(arguments) | {"public": 0}

    def measured(self, parcel: SerializedValue, own: Any, arguments: Arguments) -> float:
        from grader.values.reshaping import shaped_like

        assert arguments.measure
        return float(arguments.measure(shaped_like(np.asarray(own.predict(arguments.predicts)), restore(parcel)[0])))

    @classmethod
    def observe(cls, watch: Watch, thing: Any) -> Answer:
        # Fitting leaves an estimator's parameters alone, but adds attributes.
        return Answer(watch.name, None, fingerprint([repr(thing), *sorted(getattr(thing, "__dict__", ()))]))

    @classmethod
    def call(cls, watch: Watch, thing: Any, cases: Sequence[Sequence[Any]]) -> Answer:
        if not callable(predict := getattr(thing, "predict", None)):
            return Answer(watch.name, Opaque("not a model with `predict`"))
        if not cases and _lacks_fit(thing):  # A student's own check has no rows, since they may be private.
            return Answer(watch.name, Opaque("a model that hasn't been fitted"))
        return super().call(watch, predict, cases)

    def difference_in_form(self, given: Content, expected: Content, rule: Rule | None) -> Difference | None:
        """The shape and type of predictions are the library's choice, and not the student's."""
        return None

    def symptoms(self, answer: Answer) -> set[str]:
        return set()

    def written_call(self, index: int) -> str:
        return f"{self.id}.predict(…)"

    def problems(self) -> Iterator[str]:
        return iter(())


class AttributeQuestion(ValueQuestion, frozen=True, kw_only=True):
    attributes: tuple[str, ...]

    TAKES = ValueQuestion.TAKES | {"attributes"}
    IS_CAPTURED_WHOLE = False

    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
        return len(arguments.attributes) > 0

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return super().settings(arguments) | {"attributes": tuple(arguments.attributes)}

    @classmethod
    def misuses_in(cls, arguments: Arguments, thing: Any) -> Iterator[str]:
        yield from super().misuses_in(arguments, thing)
        if lacking := [each for each in arguments.attributes if _attribute(thing, each, ...) is ...]:
            yield f"attributes= names {code(lacking[0])}, which the solution's {code(arguments.name)} doesn't have."
        elif _is_unfitted({each: _attribute(thing, each) for each in arguments.attributes}):
            yield f"attributes= names nothing that is set on {code(arguments.name)}, so an unfitted model would pass."

    def problem_with_form(self, answer: Answer) -> str:
        seen = content_of(answer.value)
        if problem := self.problem_with_type(answer.value):
            return f"Your {code(self.id)} {problem}."
        if isinstance(seen, Grid) and _is_unfitted(
            {seen.label(at): each for at, each in enumerate(seen.columns[UNNAMED])}
        ):
            return f"Your {code(self.id)} has no {listed(map(code, self.attributes), 'or')}. If it is a model, fit it."
        return ""

    def watch(self) -> Watch:
        return replace(super().watch(), names=self.attributes)

    @classmethod
    def subject(cls, watch: Watch, thing: Any) -> Any:
        return {name: _attribute(thing, name) for name in watch.names}


def _attribute(thing: Any, name: str, default: Any = None) -> Any:
    try:
        return getattr(thing, name)
    except Exception:  # A property of an unfitted model, or of the student's own class, can raise anything.
        return default


def _is_unfitted(attributes: Mapping[str, Any]) -> bool:
    """Whether none of them is set. If any end in an underscore, as those that fitting adds do, only they count."""
    learnt = [name for name in attributes if str(name).endswith("_")]
    return all(attributes[name] is None for name in learnt or attributes)


def _lacks_fit(model: Any) -> bool:
    """Only scikit-learn's own estimators can be asked without some rows to predict."""
    if inspect.isclass(model) or not type(model).__module__.startswith("sklearn."):
        return inspect.isclass(model)
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    return False
