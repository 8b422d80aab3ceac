"""An answer that is a fitted model. It is compared as a fit, or seen through its predictions or its attributes."""

import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.common.plain_values import Opaque, SerializedValue, Value
from grader.common.run_protocol import Answer, AnswerSpec
from grader.common.wording import code, listed
from grader.questions.ask_arguments import Arguments
from grader.questions.base import HOW_TO_FIND, Expected, Question
from grader.questions.capturing import AnswerCapturer
from grader.questions.form_checks import never_an_answer
from grader.questions.kinds.function import FunctionCapturer, FunctionQuestion
from grader.questions.kinds.value import ValueQuestion
from grader.values.adapters import sklearn_estimators, statsmodels_fits
from grader.values.content import UNNAMED, Content, Grid
from grader.values.conversion import content_of, restore
from grader.values.differences import Difference
from grader.values.digests import fingerprint
from grader.values.display import form_of
from grader.values.fits import AsFit, Fit
from grader.values.numbers import Rule


class _PredictionCapturer(FunctionCapturer):
    """Captures a model by calling its `predict`."""

    def observe(self, answer_spec: AnswerSpec, obj: Any) -> Answer:
        # Fitting leaves an estimator's parameters alone, but adds attributes.
        return Answer(answer_spec.name, None, fingerprint([repr(obj), *sorted(getattr(obj, "__dict__", ()))]))

    def call(self, answer_spec: AnswerSpec, obj: Any, cases: Sequence[Sequence[Any]]) -> Answer:
        if not callable(predict := getattr(obj, "predict", None)):
            return Answer(answer_spec.name, Opaque("not a model with `predict`"))
        if not cases and _lacks_fit(obj):  # A student's own check has no rows, since they may be private.
            return Answer(answer_spec.name, Opaque("a model that hasn't been fitted"))
        return super().call(answer_spec, predict, cases)


class _AttributeCapturer(AnswerCapturer):
    """Captures the attributes that the author named, as a dict."""

    def part_to_compare(self, answer_spec: AnswerSpec, obj: Any) -> Any:
        return {name: _attribute(obj, name) for name in answer_spec.names}


class _FitCapturer(AnswerCapturer):
    """Captures what a model has learned."""

    def part_to_compare(self, answer_spec: AnswerSpec, obj: Any) -> Any:
        if sklearn_estimators.fit_of(obj):
            return AsFit(obj)
        # statsmodels' own examples say `model = OLS(...)`, and then `results = model.fit()`.
        is_unfitted = str(type(obj).__module__).startswith("statsmodels.") and hasattr(obj, "fit")
        variables = vars(sys.modules["__main__"]).values() if is_unfitted else ()
        results = [each for each in variables if statsmodels_fits.is_fit(each) and each.model is obj]
        return results[-1] if results else obj


class FitQuestion(ValueQuestion, frozen=True, kw_only=True):
    """A question whose solution is a fitted model of statsmodels or scikit-learn. Any model with that fit is right."""

    CAPTURER = _FitCapturer()
    KIND = "model"
    TAKES = Question.TAKES | HOW_TO_FIND | {"follows", "mistakes", "also", "attributes", "require", "forbid"}
    BUILT_IN = ()
    IS_CAPTURED_WHOLE = False

    @classmethod
    def claims(cls, arguments: Arguments, obj: Any) -> bool:
        if statsmodels_fits.is_fit(obj):  # The labels of `params` depend on how the model was written.
            return set(arguments.attributes) <= {"params"} and set(arguments.given) <= cls.TAKES
        return not arguments.attributes and bool(sklearn_estimators.fit_of(obj))

    def built_in_that_fit(self, actual: Content, expected: Expected) -> set[str]:
        return set()

    def is_near(self, actual: Value, expected: Value) -> bool:
        return False

    def explain(self, answer: Answer) -> str:
        return self.problem_with_form(answer) or super().explain(answer)

    def problem_with_form(self, answer: Answer) -> str:
        if isinstance(content := content_of(answer.value), Fit):
            return ""
        return f"Your {code(self.id)} is {form_of(content)}, where a fitted model is needed. Was `fit` called?"


class PredictionQuestion(FunctionQuestion, frozen=True, kw_only=True):
    """A question that is asked with `predicts=`. It treats the model as a function with one case."""

    CAPTURER = _PredictionCapturer()
    TAKES = FunctionQuestion.TAKES - {"cases", "public", "per_case"} | {"predicts"}

    @classmethod
    def claims(cls, arguments: Arguments, obj: Any) -> bool:
        return arguments.predicts is not None

    @classmethod
    def cases(cls, arguments: Arguments) -> Sequence[tuple[Any, ...]]:
        return [(arguments.predicts,)]

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return super().settings(arguments) | {"public": 0}

    def measured(self, serialized: SerializedValue, own: Any, arguments: Arguments) -> float:
        from grader.values.reshaping import shaped_like

        assert arguments.measure
        return float(
            arguments.measure(shaped_like(np.asarray(own.predict(arguments.predicts)), restore(serialized)[0]))
        )

    def difference_in_form(self, actual: Content, expected: Content, rule: Rule | None) -> Difference | None:
        """Returns None, since the shape and type of predictions are the library's choice and not the student's."""
        return None

    def evident_mistakes(self, answer: Answer) -> set[str]:
        return set()

    def written_call(self, index: int) -> str:
        return f"{self.id}.predict(…)"

    def problems(self) -> Iterator[str]:
        return iter(())


class AttributeQuestion(ValueQuestion, frozen=True, kw_only=True):
    """A question that is asked with `attributes=`. It compares those attributes of the answer."""

    attributes: tuple[str, ...]

    CAPTURER = _AttributeCapturer()
    TAKES = ValueQuestion.TAKES | {"attributes"}
    IS_CAPTURED_WHOLE = False

    @classmethod
    def claims(cls, arguments: Arguments, obj: Any) -> bool:
        return len(arguments.attributes) > 0

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return super().settings(arguments) | {"attributes": tuple(arguments.attributes)}

    @classmethod
    def misuses_in(cls, arguments: Arguments, obj: Any) -> Iterator[str]:
        yield from super().misuses_in(arguments, obj)
        if lacking := [attribute for attribute in arguments.attributes if _attribute(obj, attribute, ...) is ...]:
            yield f"attributes= names {code(lacking[0])}, which the solution's {code(arguments.name)} doesn't have."
        elif _is_unfitted({attribute: _attribute(obj, attribute) for attribute in arguments.attributes}):
            yield f"attributes= names nothing that is set on {code(arguments.name)}, so an unfitted model would pass."

    def problem_with_form(self, answer: Answer) -> str:
        seen = content_of(answer.value)
        if problem := never_an_answer(answer.value):
            return f"Your {code(self.id)} {problem}."
        if isinstance(seen, Grid) and _is_unfitted(
            {seen.label(at): each for at, each in enumerate(seen.columns[UNNAMED])}
        ):
            return f"Your {code(self.id)} has no {listed(map(code, self.attributes), 'or')}. If it is a model, fit it."
        return ""

    def answer_spec(self) -> AnswerSpec:
        return replace(super().answer_spec(), names=self.attributes)


def _attribute(obj: Any, name: str, default: Any = None) -> Any:
    try:
        return getattr(obj, name)
    except Exception:  # A property of an unfitted model, or of the student's own class, can raise anything.
        return default


def _is_unfitted(attributes: Mapping[str, Any]) -> bool:
    """Whether none of the attributes is set. If any end in an underscore, as fitted ones do, only those count."""
    fitted_names = [name for name in attributes if str(name).endswith("_")]
    return all(attributes[name] is None for name in fitted_names or attributes)


def _lacks_fit(model: Any) -> bool:
    """Whether it is a class, or an unfitted scikit-learn estimator. Other models can't be asked without data."""
    if inspect.isclass(model) or not type(model).__module__.startswith("sklearn."):
        return inspect.isclass(model)
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    return False
