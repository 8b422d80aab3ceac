"""What `ask` and `@redraw` do when the grader runs a solution: they report the questions, their values and new data.

In a rework, where the solution runs with a student's values put in, `ask` reports only the answer that it then has.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import replace

from grader.common.base import GraderError, digest, require
from grader.common.plain_values import LARGEST_SIZE, USUAL_MAX_SIZE, Opaque, Raised, Value, containers_in, size_of
from grader.common.results import KnownMistake
from grader.common.run_protocol import Answer, AskedQuestion, Override, RedrawnData
from grader.execution.kernel.answer_reporter import AnswerReporter
from grader.execution.kernel.pickling import pickle_for_student
from grader.questions.ask_arguments import Arguments
from grader.questions.base import Expected, Question
from grader.questions.bounds import Bounds
from grader.questions.kinds.function import FunctionQuestion
from grader.questions.registry import call_answer
from grader.values.adapters.sklearn_estimators import EstimatorSettings
from grader.values.conversion import capture, content_of, is_data
from grader.values.digests import fingerprint
from grader.values.display import form_of
from grader.values.numbers import noise_in

Drawer: TypeAlias = Callable[[np.random.Generator], dict[str, Any]]
_DRAWS_FOR_A_VARIANT = 20
_MOST_FOR_VARIANTS = 256 * 2**20  # bytes. A variable counts 64 times, since it must go into the stub.
_TOO_LARGE = "all variants together may have 256 MB of files, or 4 MB of variables. Redraw less, or lower variants="


class SolutionReporter(AnswerReporter):
    """The reporter in a solution's kernel. `grader.author` passes the author's calls on to it."""

    variants: int = 0
    givens: Sequence[str] = ()
    files: Sequence[str] = ()

    def ask(self, kind: type[Question], arguments: Arguments) -> None:
        """Makes a question of this kind, and reports it with its expected values or, in a rework, only its answer."""
        question = kind(
            id=arguments.name,
            points=float(arguments.points),
            hint=arguments.hint,
            is_formula=arguments.kind == "formula",
            bounds=Bounds.declared(arguments),
            follows=tuple(arguments.follows),
            mistakes=tuple(
                KnownMistake(mistake.id, mistake.feedback, mistake.credit) for mistake in arguments.mistakes
            ),
            max_size=LARGEST_SIZE,
            is_extra=arguments.extra_credit,
            is_unnamed=bool(arguments.unnamed),
            stored_in=arguments.stored_in,
            is_reviewed_if_wrong=bool(arguments.review_if_wrong),
            required=tuple(arguments.require),
            forbidden=() if kind.IS_CALLED else tuple(arguments.forbid),
            misuses=tuple(kind.misuses_in(arguments, self.namespace.get(arguments.name))),
            **kind.settings(arguments),
        )
        if self.spec.role != "rework":
            self.report(self._with_expected_values(question, arguments))
        elif not question.BY_PERSON:
            also = tuple(_observed(question, arguments, each) for each in arguments.also)
            mistakes = {
                mistake.id: tuple(_observed(question, arguments, one) for one in (mistake.value, *mistake.also))
                for mistake in (() if isinstance(question, FunctionQuestion) else arguments.mistakes)
            }
            self.report(replace(self._reworked(question, arguments), also=also, mistakes=mistakes))

    def redraw(self, draw: Drawer, seeds: range) -> None:
        """Calls the author's function once for each seed, and reports the new data.

        The first redraw also makes the variants.
        """
        if self.spec.role != "key":
            return
        for seed in seeds:
            files, values = self._drawn(draw, np.random.default_rng(seed))
            new_values = {
                name: pickle_for_student(value, self.spec.marking_functions) for name, value in values.items()
            }
            overrides = (
                Override(name, fingerprint(self.namespace[name]), pickled) for name, pickled in new_values.items()
            )
            self.report(RedrawnData(tuple(overrides), files))
        if self.variants:  # Only the first redraw makes them.
            self._make_variants(draw, seeds.start)
            self.variants = 0

    def _make_variants(self, draw: Drawer, seed: int) -> None:
        """Reports distinct draws as the students' variants.

        They depend on the data and the redraw alone, so no change to a question moves a student to other data.
        """
        seen, size = set[str](), 0
        for turn in range(1, _DRAWS_FOR_A_VARIANT * self.variants):
            files, values = self._drawn(draw, np.random.default_rng([seed, turn]))
            overrides = tuple(self._as_data(name, value) for name, value in values.items())
            is_original = not files and all(override.also == override.digest for override in overrides)
            if not is_original and (key := digest(files, overrides)) not in seen:
                seen.add(key)
                size += sum(map(len, files.values())) + 64 * len(msgspec.msgpack.encode(overrides))
                require(size <= _MOST_FOR_VARIANTS, _TOO_LARGE)
                self.report(RedrawnData(overrides, files, is_variant=True))
            if len(seen) == self.variants:
                return
        raise GraderError(
            f"{draw.__name__} gave only {len(seen)} different variants. Draw more widely, or ask for fewer"
        )

    def _as_data(self, name: str, value: Any) -> Override:
        """Returns a variant's override as a plain value, since it goes into the stub and must open with any library
        version.
        """
        require(is_data(plain := capture(value)), f"with variants=, `{name}` must be redrawn as data")
        return Override(name, fingerprint(self.namespace[name]), plain, fingerprint(value))

    def _drawn(self, draw: Drawer, rng: np.random.Generator) -> tuple[dict[str, bytes], dict[str, Any]]:
        """Calls the author's function, and returns the new files and the new variables that it gives, each by name."""
        drawn = draw(rng)
        require(isinstance(drawn, dict) and bool(drawn), f"{draw.__name__} must return a dict by name")
        files = {name: _as_file(new) for name, new in drawn.items() if name in self.files}
        for name in drawn.keys() - files.keys():
            require(
                name in self.namespace, f"{draw.__name__} redraws `{name}`, which is neither set above nor in data="
            )
        return files, {name: new for name, new in drawn.items() if name not in files}

    def _with_expected_values(self, question: Question, arguments: Arguments) -> AskedQuestion:
        """Returns the question with the solution's value and its mistakes' values, ready to be sent."""

        def observed(*objects: Any) -> tuple[Value, ...]:
            return tuple(_observed(question, arguments, obj) for obj in objects)

        answer_object = self.namespace.get(question.id)
        own = (
            Answer(question.id, None)
            if question.BY_PERSON
            else _capture(question, arguments, answer_object, is_own=True)
        )
        right = (own.value, *observed(*arguments.also))
        for value in right:
            _require_data(question.id, value)
        content = content_of(right[0])
        expected = Expected(
            right=right,
            mistakes={mistake.id: observed(mistake.value, *mistake.also) for mistake in arguments.mistakes},
            digest="" if isinstance(question, FunctionQuestion) else fingerprint(answer_object),
            noise=noise_in(content),
            changes_arguments=own.changes_arguments,
        )
        form = "" if isinstance(question, FunctionQuestion) else form_of(content)
        givens = self.digests(tuple(self.givens))
        question = question.as_answered(own)
        question = replace(question, form=form, expected=(expected,), givens=givens, max_size=_size_limit_for(right))
        cases = list(question.cases(arguments))
        return AskedQuestion(
            question.id,
            msgspec.msgpack.encode(question),
            pickle_for_student(cases, self.spec.marking_functions) if cases else None,
        )

    def _reworked(self, question: Question, arguments: Arguments) -> Answer:
        """Returns the answer that the solution has when it goes on from a student's values, or the measure of
        theirs.
        """
        name = question.id
        slip = next((override for override in self.spec.overrides if override.name == name), None)
        if slip and arguments.measure and not slip.digest:
            return Answer(name, None, measure=question.measured(slip.serialized, self.namespace[name], arguments))
        if slip and isinstance(question, FunctionQuestion):
            # A student's function never leaves their kernel; the mistake that it matched stands in for it.
            self.namespace[name] = next(
                mistake.value for mistake in arguments.mistakes if mistake.id == slip.serialized
            )
        return Answer(name, _observed(question, arguments, self.namespace.get(name)))


def _observed(question: Question, arguments: Arguments, answer_object: Any) -> Value:
    return _capture(question, arguments, answer_object).value


def _capture(question: Question, arguments: Arguments, answer_object: Any, is_own: bool = False) -> Answer:
    """Captures an object as the question would capture a student's answer. `is_own` marks the solution's own."""
    if isinstance(question, FunctionQuestion):  # The solution may call what students may not.
        answer_spec = replace(question.answer_spec(), names=(), keeps_arguments=is_own)
        return call_answer(answer_spec, answer_object, question.cases(arguments))
    return question.CAPTURER.observe(question.answer_spec(), answer_object)


def _require_data(name: str, value: Value) -> None:
    """Raises `GraderError` unless the solution's value can be compared."""
    require(
        not isinstance(content_of(value), EstimatorSettings),
        f"`{name}` is an estimator: observe it with predicts= or attributes=",
    )
    for part in containers_in(value):
        if isinstance(part, Raised):
            raise GraderError(f"`{name}` fails on one of its cases: {part.error}")
        if isinstance(part, Opaque):
            raise GraderError(
                f"`{name}` gives {part.what}, which the grader can't compare. Ask for plain data from it, such as a"
                " list or a dict, or name the parts that matter with attributes="
            )


def _size_limit_for(right: Sequence[Value]) -> int:
    """Returns the largest size to allow for a student's answer, given the right values.

    The same content can be larger in another form. The limit is a power of two, which says little of the solution's
    size.
    """
    return int(min(max(USUAL_MAX_SIZE, 2 ** math.ceil(math.log2(8 * max(map(size_of, right))))), LARGEST_SIZE))


def _as_file(content: Any) -> bytes:
    content = content.to_csv(index=False) if hasattr(content, "to_csv") else content
    require(isinstance(content, str | bytes), "a redrawn file is a DataFrame (saved as CSV), text or bytes")
    return content.encode() if isinstance(content, str) else bytes(content)
