"""Runs a slice (the statements behind one answer) in a kernel of its own, followed by experiments on it."""

import ast
from collections.abc import Mapping
from dataclasses import replace as changed

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.experiments import ExperimentSeries, IsEnough
from grader.common.run_protocol import ExperimentResult, ExperimentsStep
from grader.execution.runner import Runner
from grader.grading.diagnosis.code_slice import CodeSlice, nodes_in
from grader.grading.question_code import SolutionCode
from grader.grading.submission_runner import files_for
from grader.notebooks.dataflow.statements import Flow, Statement

_BACKSTOP_SECONDS = 30  # Far above what the counts allow, unless the code sleeps.


class SliceRunner:
    """One slice with its syntax trees, which both the trace and the edits refer to."""

    def __init__(
        self, runner: Runner, solution_code: SolutionCode, code_slice: CodeSlice, student_files: Mapping[str, bytes]
    ) -> None:
        self.runner = runner
        self.solution_code = solution_code
        self.code_slice = code_slice
        self.student_files = student_files
        self.question = solution_code.questions[code_slice.question]
        self.put_in = {at for at, _, _ in code_slice.put_in}  # The statements that put in earlier right answers.
        unsure = code_slice.failed | self.put_in
        self.flow = Flow([_numbered(at, text, at in unsure) for at, text in enumerate(code_slice.statements)])

    def series(self, draw: int) -> ExperimentSeries:
        """Returns a series that reads the question's answer, and as yet has no statements."""
        return self.solution_code.series(self.question, (each[1:] for each in self.code_slice.put_in), draw)

    def run(
        self, series: ExperimentSeries, draw: int, is_enough: IsEnough | None = None
    ) -> dict[int, ExperimentResult]:
        """Runs the slice under one draw, and then the series. Returns the result of each experiment, by number."""
        code_slice, bundle = self.code_slice, self.solution_code.bundle
        failed = self.flow.after(code_slice.failed, range(len(code_slice.statements)))
        left_out = {*failed, *self.put_in, *code_slice.in_first_cells}
        source = "\n".join(text for at, text in enumerate(code_slice.statements) if at not in left_out)
        limits = bundle.key.limits
        spec = replace(
            bundle.key.spec(),
            answer_specs=(replace(series.answer_spec, givens=()),) if series.answer_spec else (),
            overrides=bundle.draws[draw].overrides,
            limits=replace(limits, cell_seconds=max(limits.cell_seconds, _BACKSTOP_SECONDS)),
            quiet=True,
            other_data=draw > 0,
        )
        cells = [Cell("code", each) for each in (*code_slice.first_cells, source)]
        run = self.runner.run(
            cells, files_for(bundle, draw, self.student_files), spec, series=[series], is_enough=is_enough
        )
        # How far it got before a limit stopped it depends on the machine.
        return {} if ExperimentsStep(code_slice.question) in run.failures else run.experiments[code_slice.question]


def _numbered(at: int, text: str, is_unsure: bool) -> Statement:
    """Parses a statement, and replaces each node's line number with the node's number in reading order.

    An edit's place then doesn't depend on layout, so classmates can share a search. `in_notebook` turns it back into a
    line. `is_unsure` says that the statement failed, or must be run for another reason.
    """
    tree = ast.parse(text)
    for number, node in enumerate(list(nodes_in(tree)), 1):
        vars(node)["lineno"] = number
    return changed(Statement.of(at, tree), is_unsure=is_unsure)
