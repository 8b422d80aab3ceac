"""Finds the answers in a notebook's namespace and reports them. It knows no expected value."""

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


class Probe:
    def __init__(self, spec: RunSpec, namespace: dict[str, Any], report: Callable[[Report], None]) -> None:
        self.take_on(spec)
        self.home = Path.cwd()
        self.namespace = namespace
        self.report = report
        self.at_last_check: dict[str, Answer | None] = {}
        self.surroundings: dict[str, dict[str, Any]] = {}
        self.large_givens: dict[str, tuple[object, object, str]] = {}

    def take_on(self, spec: RunSpec) -> None:
        self.spec = spec
        self.answer_specs = {answer_spec.name: answer_spec for answer_spec in spec.answer_specs}

    def record(self, name: str) -> None:
        """What `check` does under grading."""
        if answer_spec := self.answer_specs.get(name):
            answer = answer_in(self.namespace, answer_spec)
            if answer and is_called(answer_spec):
                self.surroundings[name] = dict(self.namespace)
            elif answer:
                answer = replace(answer, givens=self.digests(answer_spec.givens))
                if answer != self.at_last_check.get(name):  # A large answer may be checked many times.
                    self.report(answer)
            self.at_last_check[name] = answer

    def finish(self) -> None:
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
        """Runs after the last cell, so no cell sees the inputs, but with the globals as at the check."""
        if name not in self.surroundings:
            return
        at_end = dict(self.namespace)
        self.namespace.update(self.surroundings[name])
        try:
            obj, answer_spec = self.namespace[name], self.answer_specs[name]
            standing = answer_in(self.namespace, answer_spec)
            cases = restore(msgspec.msgpack.decode(base64.b64decode(inputs), type=SerializedValue))
            answer = call_answer(answer_spec, obj, cases)
            changed = at_end.get(name) is not obj
            self.report(replace(answer, digest=standing.digest if standing else "", changed_later=changed))
        finally:
            self.namespace.update(at_end)

    def digests(self, names: tuple[str, ...]) -> dict[str, str]:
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
