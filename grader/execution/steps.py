"""Turns a run into its steps: the notebook's cells, and the grader's own commands between and after them."""

import ast
import base64
from collections.abc import Mapping, Sequence

import msgspec

from grader.common.base import Cell
from grader.common.exercise_tests import PlannedTest
from grader.common.experiments import ExperimentSeries
from grader.common.plain_values import SerializedValue
from grader.common.run_protocol import (
    RAN_CLEANLY,
    CallStep,
    CellStep,
    CollectStep,
    ExperimentResult,
    ExperimentsStep,
    RunSpec,
    Step,
    TestStep,
)
from grader.notebooks.cell_results import bindings_in, with_answers_named
from grader.notebooks.check_calls import is_only_checks


def steps_of(
    cells: Sequence[Cell],
    spec: RunSpec,
    inputs: Mapping[str, SerializedValue],
    tests: Sequence[PlannedTest],
    series: Sequence[ExperimentSeries],
) -> tuple[dict[Step, str], dict[Step, str]]:
    """Returns the code of each step for the student's kernel, in order, and what the test kernel runs meanwhile."""
    steps: dict[Step, str] = {}
    test_kernel_steps: dict[Step, str] = {}
    for index in range(len(cells) + 1):
        for test in (one_series for one_series in tests if one_series.before == index):
            seeding = "" if test.id[1] else spec.before_each_cell + "\n"
            if test.plan:
                test_kernel_steps[TestStep(test.id)] = f"__grader_tests__.run_planned({len(steps)}, {_encoded(test)!r})"
                steps[TestStep(test.id)] = f"{seeding}__grader_tests__.serve({len(steps)})"
            else:
                steps[TestStep(test.id)] = f"{seeding}__grader_tests__.run({_encoded(test.case)!r})"
        source = cells[index].source if index < len(cells) and cells[index].kind == "code" else ""
        if bindings_in(source) and (statements := with_answers_named(source)):
            source = "\n".join(map(ast.unparse, statements))
        if source.strip() and not (spec.quiet and _records_nothing(source, spec)):
            steps[CellStep(index)] = (
                source + RAN_CLEANLY if cells[index].ran_cleanly and not is_only_checks(source) else source
            )
    steps[CollectStep()] = "__grader_reporter__.finish()"
    for name, serialized in inputs.items():
        steps[CallStep(name)] = f"__grader_reporter__.try_function({name!r}, {_encoded(serialized)!r})"
    for one_series in series:
        step, for_student = ExperimentsStep(one_series.question), _encoded(one_series.for_student())
        turn = len(steps) << 16 if one_series.needs_test_kernel else None  # It takes many turns.
        steps[step] = f"__grader_tests__.experiment({turn}, {for_student!r})"
        if turn:
            test_kernel_steps[step] = f"__grader_tests__.test_experiments({turn}, {_encoded(one_series)!r})"
    return steps, test_kernel_steps


def _records_nothing(source: str, spec: RunSpec) -> bool:
    """Whether the cell has only checks, none of them on an answer that this run reads."""
    return is_only_checks(source) and not any(f'"{answer_spec.name}"' in source for answer_spec in spec.answer_specs)


def merge_results(
    series: ExperimentSeries, from_student: Sequence[ExperimentResult], from_test_kernel: Sequence[ExperimentResult]
) -> dict[int, ExperimentResult]:
    """Returns each experiment's result, from the reports of both kernels, by its number.

    The student's kernel sends a repeated answer only once. Only the test kernel's word counts for the tests that it
    runs.
    """
    student_results, tested = (
        {result.number: result for result in reports} for reports in (from_student, from_test_kernel)
    )
    answers = {result.answer.digest: result.answer for result in reversed(from_student) if result.answer}
    merged = {}
    for number in (index for index in range(len(series.experiments)) if index in student_results or index in tested):
        own = student_results.get(number, ExperimentResult(number, len(series.experiments[number])))
        inside, outside = iter(own.shares), iter(tested.get(number, ExperimentResult(number)).shares)
        shares = tuple(next(outside if test.plan else inside, 0) for test in series.tests)
        merged[number] = ExperimentResult(number, own.done, own.answer and answers[own.answer.digest], shares)
    return merged


def _encoded(obj: object) -> bytes:
    return base64.b64encode(msgspec.msgpack.encode(obj))
