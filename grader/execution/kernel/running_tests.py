"""A kernel's part in a test or a series of experiments: it runs it, judges it, or serves the judge."""

import base64
import itertools
import socket
from pathlib import Path

import msgspec

from grader.common.exercise_tests import ExerciseTest, PlannedTest
from grader.common.experiments import ExperimentSeries
from grader.common.run_protocol import RunSpec, TestResult
from grader.execution.kernel.experiments import Experimenter
from grader.execution.kernel.shell import GradingShell
from grader.testing.run_test import run_test
from grader.testing.test_kernel.client import TestKernelEnd
from grader.testing.test_kernel.connection import Connection
from grader.testing.test_kernel.session import TestSession
from grader.testing.test_kernel.student_server import StudentEnd


class Tests:
    def __init__(self, spec: RunSpec, shell: GradingShell, link: int | None) -> None:
        self.shell = shell
        self.namespace = shell.user_ns
        self.report = shell.report
        if link is None:
            return
        parts = Connection(socket.socket(fileno=link)), self.namespace, Path.cwd()
        parts[0].sock.set_inheritable(False)
        if spec.role == "judge":
            self.hearing = TestSession(TestKernelEnd(*parts))
        else:
            self.end = StudentEnd(*parts)

    def run(self, case: bytes) -> None:
        self.report(run_test(msgspec.msgpack.decode(base64.b64decode(case), type=ExerciseTest), self.namespace))

    def judge(self, turn: int, test: bytes) -> None:
        self.report(self.hearing.run(turn, msgspec.msgpack.decode(base64.b64decode(test), type=PlannedTest)))

    def serve(self, turn: int) -> None:
        self.end.serve(turn)
        self.report(TestResult(0))  # Only to say that it served to the end. The judge gives the result.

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
        self.report(TestResult(0))

    def judge_experiments(self, first_turn: int, encoded: bytes) -> None:
        series = msgspec.msgpack.decode(base64.b64decode(encoded), type=ExperimentSeries)
        for tried in self.hearing.experiments(first_turn, series):
            self.report(tried)
