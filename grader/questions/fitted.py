"""An answer that is a fitted model, seen through its predictions or its attributes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from grader.model.protocol import Answer, Watch
from grader.questions.arguments import Arguments
from grader.questions.function import FunctionQuestion
from grader.questions.value import ValueQuestion
from grader.values.capture import fingerprint
from grader.values.plain import Opaque, Parcel
from grader.values.rebuild import shaped_like, unpack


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

    def for_measure(self, parcel: Parcel, own: Any, cases: Sequence[tuple[Any, ...]]) -> Any:
        return shaped_like(np.asarray(own.predict(*cases[0])), unpack(parcel)[0])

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

    @classmethod
    def claims(cls, arguments: Arguments, thing: Any) -> bool:
        return len(arguments.attributes) > 0

    @classmethod
    def settings(cls, arguments: Arguments) -> dict[str, Any]:
        return super().settings(arguments) | {"attributes": tuple(arguments.attributes)}

    def watch(self) -> Watch:
        return replace(super().watch(), names=self.attributes)

    @classmethod
    def observe(cls, watch: Watch, thing: Any) -> Answer:
        return super().observe(watch, {name: getattr(thing, name, None) for name in watch.names})
