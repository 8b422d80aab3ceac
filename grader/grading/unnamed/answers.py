"""Turns a notebook with unnamed answers into one with named answers, by one run in which their cells are watched."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.run_protocol import Run
from grader.grading.unnamed.candidates import candidates_in
from grader.grading.unnamed.choice import Choice, choices_for
from grader.grading.unnamed.other_forms import labels_in_text
from grader.notebooks.alignment import Placement
from grader.notebooks.cell_results import Binding, bound, results_in, watched
from grader.notebooks.parsing import statements_in
from grader.questions.base import Question


@dataclass(frozen=True)
class NamedAnswers:
    """The notebook's cells with a note of where each answer is, and its run with those answers in it."""

    cells: Sequence[Cell]
    run: Run
    choices: Mapping[str, Choice]


def watched_cells(questions: Sequence[Question], placement: Placement) -> list[Cell]:
    """Returns the cells, with those marked as watched that may hold an unnamed answer."""
    names = defaultdict(list)
    for question in (each for each in questions if each.is_unnamed):
        for index in _code_cells(question, placement):
            names[index].append(question.id)
    return [
        replace(cell, source=watched(cell.source, names[index])) if index in names else cell
        for index, cell in enumerate(placement.cells)
    ]


def name_answers(questions: Sequence[Question], placement: Placement, run: Run) -> NamedAnswers:
    """Chooses each unnamed answer from the results of a run of `watched_cells`.

    A student who sets a variable with the question's own name has chosen for themselves.
    """
    groups: dict[tuple[tuple[int, ...], str], list[Question]] = defaultdict(list)
    for question in (each for each in questions if each.is_unnamed and each.id not in run.answers):
        groups[_code_cells(question, placement), question.answer_spec().kind].append(question)
    answers, choices, bindings = dict(run.answers), dict[str, Choice](), defaultdict(list)
    for (indexes, kind), group in groups.items():
        choices |= choices_for(group, candidates_in(placement.cells, indexes, run, kind))
        lacking = {each.id: each for each in group if not _is_right(each, choices[each.id])}
        if lacking:
            choices |= _in_printed_text([*lacking.values()], indexes, placement, run)
        for question in group:
            chosen = choices[question.id].candidate
            failed = [
                index for index in indexes if index in run.cell_failures and index >= (chosen.cell if chosen else 0)
            ]
            if failed and question.id in lacking:  # The answer would have come after the line that failed.
                choices[question.id] = Choice(None)
                bindings[failed[-1]].append(_unreached(question, placement.cells[failed[-1]]))
            elif chosen:
                answers[question.id] = replace(chosen.answer, name=question.id)
                bindings[chosen.cell].append(chosen.binding(question.id))
    cells = [
        replace(cell, source=bound(cell.source, bindings[index])) if index in bindings else cell
        for index, cell in enumerate(placement.cells)
    ]
    return NamedAnswers(cells, replace(run, answers=answers, seen={}), choices)


def _is_right(question: Question, choice: Choice) -> bool:
    chosen = choice.candidate
    return bool(chosen and question.expected and question.is_right(chosen.answer.value, 0))


def _in_printed_text(
    questions: Sequence[Question], indexes: Sequence[int], placement: Placement, run: Run
) -> dict[str, Choice]:
    """Returns a choice for each question if the cells print just those numbers, by a function of the student's own."""
    source = "\n".join(cell.source for cell in placement.cells if cell.kind == "code")
    functions = "|".join(re.findall(r"(?m)^def (\w+)", source))
    if not (functions and any(re.search(rf"(?m)^({functions})\(", placement.cells[at].source) for at in indexes)):
        return {}
    printed = "".join(each.content for at in indexes for each in run.outputs.get(at, ()) if each.kind == "text")
    labels = labels_in_text(questions, printed, source)
    return {question.id: Choice(None, held_under=label) for question, label in zip(questions, labels, strict=False)}


def _code_cells(question: Question, placement: Placement) -> tuple[int, ...]:
    return tuple(index for index in placement.work.get(question.id, ()) if placement.cells[index].kind == "code")


def _unreached(question: Question, cell: Cell) -> Binding:
    """Returns the binding for the result that a failed cell would probably have ended with."""
    results = [
        result
        for result in results_in(statements_in(cell.source))
        if (result.how == "drawn") == (question.KIND == "figure") and not result.attribute
    ]
    preferred = [result for result in results if result.key == question.stored_in or result.is_looked_at]
    return Binding(question.id, (preferred or results)[-1].key if results else "")
