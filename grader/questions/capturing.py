"""Reads an answer out of a notebook's namespace. This is the only part of a question that runs beside student code."""

from collections.abc import Sequence
from typing import Any

from grader.common.run_protocol import Answer, AnswerSpec
from grader.values.conversion import capture
from grader.values.digests import digest_of


class AnswerCapturer:
    """Captures an answer whole. A kind of question that compares something else has a subclass of its own."""

    def part_to_compare(self, answer_spec: AnswerSpec, obj: Any) -> Any:
        """Returns the part of the student's object that is compared with the solution's."""
        return obj

    def observe(self, answer_spec: AnswerSpec, obj: Any) -> Answer:
        """Returns the answer as it stands now, with a digest that tells whether it has changed."""
        value = capture(self.part_to_compare(answer_spec, obj), answer_spec.max_size)
        return Answer(answer_spec.name, value, digest_of(value))

    def call(self, answer_spec: AnswerSpec, obj: Any, cases: Sequence[Sequence[Any]]) -> Answer:
        """Returns the results of calling the answer on each case. Only kinds with `IS_CALLED` need this."""
        raise NotImplementedError
