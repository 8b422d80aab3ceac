"""Runs a slice (the statements behind one answer) in a kernel of its own, followed by experiments on it."""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace as changed
from itertools import takewhile

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.experiments import ExperimentSeries, IsEnough
from grader.common.run_protocol import ExperimentResult, ExperimentsStep
from grader.execution.runner import Runner
from grader.grading.diagnosis.code_slice import CodeSlice, nodes_in
from grader.grading.question_code import SolutionCode
from grader.grading.submission_runner import files_for
from grader.notebooks.dataflow.statements import Flow, Statement

_LOADS = re.compile(
    r"\b(read|load|fetch|make(?!_(pipe|col|sco|uni)))_\w+\(|\b(loadtxt|genfromtxt|(Read|Load)[A-Z]\w*|get_data\w*)\("
)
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
        self.loads = {at for at, text in enumerate(code_slice.statements) if _LOADS.search(text)}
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
        texts = {at: text for at, text in enumerate(code_slice.statements) if at not in left_out}
        # The lesson may load data further down. As a cell of their own, those lines can go into a checkpoint kernel.
        given = takewhile(lambda at: texts[at] in bundle.stub_statements, texts)
        last_load = max(self.loads.intersection(given), default=-1)
        loading = "\n".join(text for at, text in texts.items() if at <= last_load)
        source = "\n".join(text for at, text in texts.items() if at > last_load)
        limits = bundle.key.limits
        spec = replace(
            bundle.key.spec(),
            answer_specs=(replace(series.answer_spec, givens=()),) if series.answer_spec else (),
            overrides=bundle.draws[draw].overrides,
            limits=replace(limits, cell_seconds=max(limits.cell_seconds, _BACKSTOP_SECONDS)),
            quiet=True,
            other_data=draw > 0,
        )
        cells = [Cell("code", each) for each in (*code_slice.first_cells, *filter(None, [loading]), source)]
        files = files_for(bundle, draw, self.student_files)
        files = replace(files, lesson={*files.lesson, loading}) if loading else files
        series = replace(series, loads=self._given_loads())
        run = self.runner.run(cells, files, spec, series=[series], is_enough=is_enough)
        # How far it got before a limit stopped it depends on the machine.
        return {} if ExperimentsStep(code_slice.question) in run.failures else run.experiments[code_slice.question]

    def _given_loads(self) -> dict[str, str]:
        """Returns the lesson's statements that load one variable and depend on no other, each with that variable."""
        given = self.solution_code.bundle.stub_statements
        statements = (self.flow.statements[at] for at in sorted(self.loads))
        return {
            each.text: min(each.effects.sets)
            for each in statements
            if each.text in given and len(each.effects.sets) == 1 and each.effects.reads <= self.flow.imports.keys()
        }


def _numbered(at: int, text: str, is_unsure: bool) -> Statement:
    """Parses a statement, and replaces each node's line number with the node's number in reading order.

    An edit's place then doesn't depend on layout, so classmates can share a search. `in_notebook` turns it back into a
    line. `is_unsure` says that the statement failed, or must be run for another reason.
    """
    tree = ast.parse(text)
    for number, node in enumerate(list(nodes_in(tree)), 1):
        vars(node)["lineno"] = number
    return changed(Statement.of(at, tree), is_unsure=is_unsure)
