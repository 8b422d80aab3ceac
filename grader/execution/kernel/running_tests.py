"""The commands by which the grader has a kernel run tests and experiments. `execution/steps.py` writes the calls.

Their arguments are records that are encoded in base 64. A turn is the number that keeps one test's messages apart from
the next one's.
"""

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


class TestCommands:
    """The object that a kernel has as `__grader_tests__`. `test_socket` leads to the other kernel of a pair."""

    def __init__(self, spec: RunSpec, shell: GradingShell, test_socket: int | None) -> None:
        self.shell = shell
        self.namespace = shell.user_ns
        self.report = shell.report
        if test_socket is None:
            return
        parts = Connection(socket.socket(fileno=test_socket)), self.namespace, Path.cwd()
        parts[0].sock.set_inheritable(False)
        if spec.role == "test_kernel":
            self.session = TestSession(TestKernelEnd(*parts))
        else:
            self.end = StudentEnd(*parts)

    def run(self, case: bytes) -> None:
        """Runs a test in this kernel's own namespace."""
        self.report(run_test(msgspec.msgpack.decode(base64.b64decode(case), type=ExerciseTest), self.namespace))

    def run_planned(self, turn: int, test: bytes) -> None:
        """In the test kernel, runs a test against the student's kernel."""
        self.report(self.session.run(turn, msgspec.msgpack.decode(base64.b64decode(test), type=PlannedTest)))

    def serve(self, turn: int) -> None:
        """In the student's kernel, serves the test kernel's requests during one test."""
        self.end.serve(turn)
        self.report(TestResult(0))  # Only to say that it served to the end. The test kernel has the result.

    def experiment(self, first_turn: int | None, encoded: bytes) -> None:
        """In the student's kernel, runs a series of experiments. With a turn, the test kernel says when to run each."""
        series = msgspec.msgpack.decode(base64.b64decode(encoded), type=ExperimentSeries)
        experimenter = Experimenter(series, self.shell)
        with experimenter.running():
            if first_turn is None:
                for number in range(len(series.experiments)):
                    experimenter.run(number, {})
                return
            self.end.experiment, turns = experimenter.run, itertools.count(first_turn)
            while self.end.experiment is not None:
                self.end.serve(next(turns))
        self.report(TestResult(0))

    def test_experiments(self, first_turn: int, encoded: bytes) -> None:
        """In the test kernel, has the student's kernel run each experiment, and tests what comes of it."""
        series = msgspec.msgpack.decode(base64.b64decode(encoded), type=ExperimentSeries)
        for result in self.session.experiments(first_turn, series):
            self.report(result)
