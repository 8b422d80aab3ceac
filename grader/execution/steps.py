"""A run as its steps: the notebook's cells, and the grader's own lines between and after them."""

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
from grader.notebooks.check_calls import is_only_checks


def steps_of(
    cells: Sequence[Cell],
    spec: RunSpec,
    inputs: Mapping[str, SerializedValue],
    tests: Sequence[PlannedTest],
    series: Sequence[ExperimentSeries],
) -> tuple[dict[Step, str], dict[Step, str]]:
    """What the student's kernel runs, in order, and what the judge runs meanwhile."""
    steps: dict[Step, str] = {}
    judged: dict[Step, str] = {}
    for index in range(len(cells) + 1):
        for test in (each for each in tests if each.before == index):
            seeding = "" if test.id[1] else spec.before_each_cell + "\n"
            if test.plan:
                judged[TestStep(test.id)] = f"__grader_tests__.judge({len(steps)}, {_encoded(test)!r})"
                steps[TestStep(test.id)] = f"{seeding}__grader_tests__.serve({len(steps)})"
            else:
                steps[TestStep(test.id)] = f"{seeding}__grader_tests__.run({_encoded(test.case)!r})"
        source = cells[index].source if index < len(cells) and cells[index].kind == "code" else ""
        if source.strip() and not (spec.quiet and _records_nothing(source, spec)):
            steps[CellStep(index)] = (
                source + RAN_CLEANLY if cells[index].ran_cleanly and not is_only_checks(source) else source
            )
    steps[CollectStep()] = "__grader_probe__.finish()"
    for name, serialized in inputs.items():
        steps[CallStep(name)] = f"__grader_probe__.try_function({name!r}, {_encoded(serialized)!r})"
    for each in series:
        step, theirs = ExperimentsStep(each.question), _encoded(each.for_student())
        turn = len(steps) << 16 if each.needs_test_kernel else None  # It takes many turns on the link.
        steps[step] = f"__grader_tests__.experiment({turn}, {theirs!r})"
        if turn:
            judged[step] = f"__grader_tests__.judge_experiments({turn}, {_encoded(each)!r})"
    return steps, judged


def _records_nothing(source: str, spec: RunSpec) -> bool:
    """A cell of checks, none of them on an answer that this run reads."""
    return is_only_checks(source) and not any(f'"{answer_spec.name}"' in source for answer_spec in spec.answer_specs)


def gathered(
    series: ExperimentSeries, students: Sequence[ExperimentResult], judges: Sequence[ExperimentResult]
) -> dict[int, ExperimentResult]:
    """Each experiment's whole result. Only the judge speaks for the tests that it runs."""
    theirs, judged = ({tried.number: tried for tried in said} for said in (students, judges))
    answers = {tried.answer.digest: tried.answer for tried in reversed(students) if tried.answer}
    found = {}
    for number in (index for index in range(len(series.experiments)) if index in theirs or index in judged):
        own = theirs.get(number, ExperimentResult(number, len(series.experiments[number])))
        inside, outside = iter(own.shares), iter(judged.get(number, ExperimentResult(number)).shares)
        shares = tuple(next(outside if test.plan else inside, 0) for test in series.tests)
        found[number] = ExperimentResult(number, own.done, own.answer and answers[own.answer.digest], shares)
    return found


def _encoded(obj: object) -> bytes:
    return base64.b64encode(msgspec.msgpack.encode(obj))
