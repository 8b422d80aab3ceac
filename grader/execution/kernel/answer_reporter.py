"""Finds the answers in a notebook's namespace, and reports them to the grader. It knows no expected value."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.common.plain_values import SerializedValue
from grader.common.run_protocol import Answer, DefinedNames, Report, RunSpec
from grader.questions.registry import answer_in, call_answer, is_called
from grader.values.conversion import restore
from grader.values.digests import fingerprint

_LARGE = 500  # entries


class AnswerReporter:
    """Captures each answer at its last `check`, or at the end of the notebook if it wasn't set by then."""

    def __init__(self, spec: RunSpec, namespace: dict[str, Any], report: Callable[[Report], None]) -> None:
        self.configure(spec)
        self.home = Path.cwd()
        self.namespace = namespace
        self.report = report
        self.at_last_check: dict[str, Answer | None] = {}
        self.surroundings: dict[str, dict[str, Any]] = {}  # For each function, the notebook's names at its check.
        self.large_givens: dict[str, tuple[object, object, str]] = {}

    def configure(self, spec: RunSpec) -> None:
        """Uses this run's settings from now on."""
        self.spec = spec
        self.answer_specs = {answer_spec.name: answer_spec for answer_spec in spec.answer_specs}

    def record(self, name: str) -> None:
        """Captures and reports one answer. Under grading, this is all that `check` does."""
        if answer_spec := self.answer_specs.get(name):
            answer = answer_in(self.namespace, answer_spec)
            if answer and is_called(answer_spec):
                self.surroundings[name] = dict(self.namespace)
            elif answer:
                answer = replace(answer, givens=self.digests(answer_spec.givens))
                if answer != self.at_last_check.get(name):  # A large answer may be checked many times.
                    self.report(answer)
            self.at_last_check[name] = answer

    check = record  # Statements that call it by this name are recognised as checks.

    def finish(self) -> None:
        """Reports the answers that weren't checked, those that changed after their check, and all the notebook's
        names.
        """
        for name, answer_spec in self.answer_specs.items():
            if not (checked := self.at_last_check.get(name)):
                self.record(name)
            elif (
                not is_called(answer_spec)
                and (now := answer_in(self.namespace, answer_spec))
                and now.digest != checked.digest
            ):
                self.report(replace(checked, changed_later=True))
        self.report(DefinedNames(tuple(name for name in self.namespace if str(name).isidentifier() and name[0] != "_")))

    def try_function(self, name: str, inputs: str) -> None:
        """Calls a function answer on the encoded inputs, and reports the results.

        This runs after the last cell, so that no cell sees the inputs, but with the global variables as they were at
        the check.
        """
        if name not in self.surroundings:
            return
        at_end = dict(self.namespace)
        self.namespace.update(self.surroundings[name])
        try:
            obj, answer_spec = self.namespace[name], self.answer_specs[name]
            before_call = answer_in(self.namespace, answer_spec)
            cases = restore(msgspec.msgpack.decode(base64.b64decode(inputs), type=SerializedValue))
            answer = call_answer(answer_spec, obj, cases)
            changed = at_end.get(name) is not obj
            self.report(replace(answer, digest=before_call.digest if before_call else "", changed_later=changed))
        finally:
            self.namespace.update(at_end)

    def digests(self, names: tuple[str, ...]) -> dict[str, str]:
        """Returns a digest of each of these variables, by which the grader can tell that a given was changed."""
        return {name: self._digest(name) for name in names if name in self.namespace}

    def _digest(self, name: str) -> str:
        # Only feedback depends on these, so a large table is hashed once while it keeps its shape.
        obj = self.namespace[name]
        size = getattr(obj, "size", 0)
        if not isinstance(size, int) or size < _LARGE:
            return fingerprint(obj)
        known = self.large_givens.get(name)
        if not known or known[0] is not obj or known[1] != size:
            known = self.large_givens[name] = (obj, size, fingerprint(obj))
        return known[2]
