"""Looks into one wrong answer by running its code: traces it, compares it with the solution's, and tries edits."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from grader.common.base import digest
from grader.common.plain_values import Value
from grader.execution.runner import Runner
from grader.grading.class_cache import ClassCache
from grader.grading.diagnosis import generated_mistakes
from grader.grading.diagnosis.code_slice import CodeSlice, slice_for
from grader.grading.diagnosis.edit_runner import EditRunner
from grader.grading.diagnosis.repairs import Repair, find_repairs
from grader.grading.diagnosis.slice_runner import SliceRunner
from grader.grading.diagnosis.step_comparison import StepComparison, StepFindings
from grader.grading.diagnosis.traces import Trace, trace_of
from grader.grading.question_code import SolutionCode
from grader.marking.feedback_lines import is_typed
from grader.marking.slip_messages import Slip
from grader.questions.base import Question
from grader.values.summaries import Summary


class Findings(NamedTuple):
    """What a search found. Its places are in the slice, and not yet in a notebook."""

    repairs: tuple[Repair, ...] = ()  # The likeliest first.
    steps: StepFindings | None = None  # Only if there are no repairs.


class Searcher:
    """Makes the searches for one exercise. Classmates with the same code share one, and threads may share this."""

    def __init__(self, runner: Runner, solution_code: SolutionCode, class_cache: ClassCache) -> None:
        self.runner = runner
        self.solution_code = solution_code
        self.class_cache = class_cache
        self._solution_trace = cache(self._trace_solution)

    def findings(self, code_slice: CodeSlice, did_run: bool, student_files: Mapping[str, bytes]) -> Findings:
        """Searches a student's slice. `did_run` says that it gave an answer in their notebook."""
        key = code_slice, did_run, digest(dict(student_files))
        return self.class_cache.get(key, lambda: self._search(code_slice, did_run, student_files))

    def inputs_of(self, question: Question) -> Sequence[Summary]:
        """Returns the values that the solution starts this question from."""
        trace = self._solution_trace(question.id)
        return trace.inputs() if trace else ()

    def generated_slips(self, question: Question) -> list[tuple[Slip, tuple[Value, ...]]]:
        """Returns the slip that each small edit of the solution makes, with its values."""
        return self.class_cache.get(
            question.id, lambda: generated_mistakes.slips_of(self.runner, self.solution_code, question)
        )

    def _search(self, code_slice: CodeSlice, did_run: bool, student_files: Mapping[str, bytes]) -> Findings:
        code = SliceRunner(self.runner, self.solution_code, code_slice, student_files)
        is_typed_in = all(is_typed(code.flow.statements[at]) for at in code_slice.editable)
        solution = None if is_typed_in else self._solution_trace(code_slice.question)
        student = trace_of(code) if solution and solution.summaries else Trace(code, {})
        comparison = StepComparison(student, solution) if solution else None
        repairs = find_repairs(EditRunner(code, comparison), did_run)
        return Findings(repairs, comparison.findings() if comparison and not repairs else None)

    def _trace_solution(self, name: str) -> Trace | None:
        found = slice_for(self.solution_code, self.solution_code.questions[name], (), 0)
        return found and trace_of(SliceRunner(self.runner, self.solution_code, found[0], {}))
