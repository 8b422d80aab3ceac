"""A kernel's part in a test: it runs it, judges it, or serves the judge."""

import base64
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from grader.execution.judging.hearing import Hearing
from grader.execution.judging.judge_end import JudgeEnd
from grader.execution.judging.link import Link
from grader.execution.judging.student_end import StudentEnd
from grader.model.cases import Case, Trial
from grader.model.protocol import CaseResult, Report, RunSpec
from grader.questions.case_runner import run_case


class Tests:
    def __init__(
        self, spec: RunSpec, namespace: dict[str, Any], report: Callable[[Report], None], link: int | None
    ) -> None:
        self.namespace = namespace
        self.report = report
        if link is None:
            return
        parts = Link(socket.socket(fileno=link)), namespace, Path.cwd()
        parts[0].line.set_inheritable(False)
        if spec.role == "judge":
            self.hearing = Hearing(JudgeEnd(*parts))
        else:
            self.end = StudentEnd(*parts)

    def run(self, case: bytes) -> None:
        self.report(run_case(msgspec.msgpack.decode(base64.b64decode(case), type=Case), self.namespace))

    def judge(self, turn: int, trial: bytes) -> None:
        self.report(self.hearing.judge(turn, msgspec.msgpack.decode(base64.b64decode(trial), type=Trial)))

    def serve(self, turn: int) -> None:
        self.end.serve(turn)
        self.report(CaseResult(0))  # Only to say that it served to the end. The judge gives the result.
