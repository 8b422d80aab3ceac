"""A kernel's part in a test or a series of experiments: it runs it, judges it, or serves the judge."""

import base64
import itertools
import socket
from pathlib import Path

import msgspec

from grader.common.exercise_tests import Case, Trial
from grader.common.experiments import ExperimentSeries
from grader.common.run_protocol import CaseResult, RunSpec
from grader.execution.kernel.experiments import Experimenter
from grader.execution.kernel.shell import GradingShell
from grader.testing.run_test import run_case
from grader.testing.test_kernel.client import JudgeEnd
from grader.testing.test_kernel.connection import Link
from grader.testing.test_kernel.session import TestRun
from grader.testing.test_kernel.student_server import StudentEnd


class Tests:
    def __init__(self, spec: RunSpec, shell: GradingShell, link: int | None) -> None:
        self.shell = shell
        self.namespace = shell.user_ns
        self.report = shell.report
        if link is None:
            return
        parts = Link(socket.socket(fileno=link)), self.namespace, Path.cwd()
        parts[0].line.set_inheritable(False)
        if spec.role == "judge":
            self.hearing = TestRun(JudgeEnd(*parts))
        else:
            self.end = StudentEnd(*parts)

    def run(self, case: bytes) -> None:
        self.report(run_case(msgspec.msgpack.decode(base64.b64decode(case), type=Case), self.namespace))

    def judge(self, turn: int, trial: bytes) -> None:
        self.report(self.hearing.judge(turn, msgspec.msgpack.decode(base64.b64decode(trial), type=Trial)))

    def serve(self, turn: int) -> None:
        self.end.serve(turn)
        self.report(CaseResult(0))  # Only to say that it served to the end. The judge gives the result.

    def experiment(self, first_turn: int | None, encoded: bytes) -> None:
        """With a turn, the judge says which experiment is next, and tests what comes of it."""
        series = msgspec.msgpack.decode(base64.b64decode(encoded), type=ExperimentSeries)
        experimenter = Experimenter(series, self.shell)
        with experimenter.at_work():
            if first_turn is None:
                for number in range(len(series.experiments)):
                    experimenter.run(number, {})
                return
            self.end.experiment, turns = experimenter.run, itertools.count(first_turn)
            while self.end.experiment is not None:
                self.end.serve(next(turns))
        self.report(CaseResult(0))

    def judge_experiments(self, first_turn: int, encoded: bytes) -> None:
        series = msgspec.msgpack.decode(base64.b64decode(encoded), type=ExperimentSeries)
        for tried in self.hearing.experiments(first_turn, series):
            self.report(tried)
