"""An answer that is a fitted model, seen through its predictions or its attributes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.model.protocol import Answer, Watch
from grader.questions.arguments import Arguments
from grader.questions.function import FunctionQuestion
from grader.questions.value import ValueQuestion
from grader.values.crossing import restore
from grader.values.digests import fingerprint
from grader.values.plain import Opaque, Parcel


class PredictionQuestion(FunctionQuestion, frozen=True, kw_only=True):
    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
        return arguments.predicts is not None

    @classmethod
    def cases(cls, arguments: Arguments) -> Sequence[tuple[Any, ...]]:
        return [(arguments.predicts,)]

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return super().settings(arguments) | {"public": 0}

    def measured(self, parcel: Parcel, own: Any, arguments: Arguments) -> float:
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
        return super().call(watch, predict, cases)

    def symptoms(self, answer: Answer) -> set[str]:
        return set()

    def written_call(self, index: int) -> str:
        return f"{self.id}.predict(…)"

    def problems(self) -> Iterator[str]:
        return iter(())


class AttributeQuestion(ValueQuestion, frozen=True, kw_only=True):
    attributes: tuple[str, ...]

    IS_ITS_VALUE = False

    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
        return len(arguments.attributes) > 0

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return super().settings(arguments) | {"attributes": tuple(arguments.attributes)}

    def watch(self) -> Watch:
        return replace(super().watch(), names=self.attributes)

    @classmethod
    def subject(cls, watch: Watch, thing: Any) -> Any:
        return {name: _attribute(thing, name) for name in watch.names}


def _attribute(thing: Any, name: str) -> Any:
    try:
        return getattr(thing, name)
    except Exception:  # A property of an unfitted model, or of the student's own class, can raise anything.
        return None
