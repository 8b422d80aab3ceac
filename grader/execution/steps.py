"""A run as its steps: the notebook's cells, and the grader's own lines between and after them."""

import base64
from collections.abc import Mapping, Sequence

import msgspec

from grader.common.base import Cell
from grader.common.exercise_tests import Trial
from grader.common.experiments import ExperimentSeries
from grader.common.plain_values import SerializedValue
from grader.common.run_protocol import (
    RAN_CLEANLY,
    CallStep,
    CaseStep,
    CellStep,
    CollectStep,
    ExperimentsStep,
    RunSpec,
    Step,
    Tried,
)
from grader.notebooks.check_calls import is_only_checks


def steps_of(
    cells: Sequence[Cell],
    spec: RunSpec,
    inputs: Mapping[str, SerializedValue],
    trials: Sequence[Trial],
    series: Sequence[ExperimentSeries],
) -> tuple[dict[Step, str], dict[Step, str]]:
    """What the student's kernel runs, in order, and what the judge runs meanwhile."""
    steps: dict[Step, str] = {}
    judged: dict[Step, str] = {}
    for index in range(len(cells) + 1):
        for trial in (each for each in trials if each.before == index):
            seeding = "" if trial.id[1] else spec.before_each_cell + "\n"
            if trial.plan:
                judged[CaseStep(trial.id)] = f"__grader_tests__.judge({len(steps)}, {_encoded(trial)!r})"
                steps[CaseStep(trial.id)] = f"{seeding}__grader_tests__.serve({len(steps)})"
            else:
                steps[CaseStep(trial.id)] = f"{seeding}__grader_tests__.run({_encoded(trial.case)!r})"
        source = cells[index].source if index < len(cells) and cells[index].kind == "code" else ""
        if source.strip() and not (spec.quiet and _records_nothing(source, spec)):
            steps[CellStep(index)] = (
                source + RAN_CLEANLY if cells[index].ran_cleanly and not is_only_checks(source) else source
            )
    steps[CollectStep()] = "__grader_probe__.finish()"
    for name, parcel in inputs.items():
        steps[CallStep(name)] = f"__grader_probe__.try_function({name!r}, {_encoded(parcel)!r})"
    for each in series:
        step, theirs = ExperimentsStep(each.question), _encoded(each.for_student())
        turn = len(steps) << 16 if each.needs_judge else None  # It takes many turns on the link.
        steps[step] = f"__grader_tests__.experiment({turn}, {theirs!r})"
        if turn:
            judged[step] = f"__grader_tests__.judge_experiments({turn}, {_encoded(each)!r})"
    return steps, judged


def _records_nothing(source: str, spec: RunSpec) -> bool:
    """A cell of checks, none of them on an answer that this run reads."""
    return is_only_checks(source) and not any(f'"{each.name}"' in source for each in spec.watches)


def gathered(series: ExperimentSeries, students: Sequence[Tried], judges: Sequence[Tried]) -> dict[int, Tried]:
    """Each experiment's whole result. Only the judge speaks for the tests that it runs."""
    theirs, judged = ({each.number: each for each in said} for said in (students, judges))
    answers = {each.answer.digest: each.answer for each in reversed(students) if each.answer}
    found = {}
    for number in (each for each in range(len(series.experiments)) if each in theirs or each in judged):
        own = theirs.get(number, Tried(number, len(series.experiments[number])))
        inside, outside = iter(own.shares), iter(judged.get(number, Tried(number)).shares)
        shares = tuple(next(outside if each.plan else inside, 0) for each in series.tests)
        found[number] = Tried(number, own.done, own.answer and answers[own.answer.digest], shares)
    return found


def _encoded(thing: object) -> bytes:
    return base64.b64encode(msgspec.msgpack.encode(thing))
