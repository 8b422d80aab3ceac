"""Runs a solution, its stub and its redraws, to learn all that grading needs. Nobody types an expected value."""

import ast
import symtable
import zlib
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from grader.courses.course import Course
from grader.courses.solution import Solution, parse
from grader.courses.stub import notebook_cells
from grader.execution.environment import unmet
from grader.execution.runner import Runner
from grader.marking.missing import describe
from grader.marking.prose import checksum
from grader.model.base import Cell, GraderError
from grader.model.protocol import Redrawn, Run, RunSpec
from grader.questions.keys import Bundle, Key, Picture
from grader.questions.kinds import AnyQuestion
from grader.questions.question import Question
from grader.values import numbers
from grader.values.plain import (
    Seq,
)


def make_bundle(course: Course, solution: Solution, runner: Runner) -> Bundle:
    limits, declared = course.settings.limits, solution.declared
    if problems := unmet(course.settings.requirements):
        raise GraderError(f"grader.toml lists packages that notebooks need, but here {'; '.join(problems)}.")
    data = course.files(solution.name, declared.data)
    first = run_solution(course, solution, runner)
    questions = questions_in(first)
    _check_questions(solution, questions)
    redraws = first.redraws if any(question.is_formula for question in questions) else ()
    redrawn = [questions_in(run_solution(course, solution, runner, each)) for each in redraws]
    noisy = _only_rounding_error(course, solution, runner, questions)

    cells = notebook_cells(solution)
    watches = tuple(replace(question.watch(), givens=()) for question in questions)
    stub = runner.run(
        cells, data, RunSpec(watches, limits=limits), {each.id: Seq(()) for each in questions if each.IS_CALLED}
    )

    def completed(index: int, question: AnyQuestion) -> AnyQuestion:
        expected = (*question.expected, *(each[index].expected[0] for each in redrawn))
        if question.id in noisy:
            expected = tuple(replace(each, noise=numbers.TINY) for each in expected)
        return replace(
            question,
            expected=expected,
            blank=stub.answers[question.id].digest if question.id in stub.answers else "",
        )

    prose = (line for cell in cells if cell.kind != "code" for line in cell.source.splitlines())
    key = Key(
        exercise=solution.name,
        title=solution.title,
        questions=tuple(completed(index, question) for index, question in enumerate(questions)),
        exam=declared.mode == "exam",
        data={name: zlib.crc32(content) for name, content in data.items()},
        stub_lines=tuple(sorted(set(map(checksum, prose)))),
        stub_names=tuple(sorted(name for name in stub.names if any(name in cell.source for cell in cells))),
        limits=limits,
    )
    return Bundle(
        key=key,
        data=data,
        inputs={each.name: each.inputs for each in first.asked if each.inputs},
        solution=solution.runnable(),
        private_data=course.files(solution.name, declared.private),
        redraws=redraws,
        pictures=dict(_pictures(solution, cells, stub)),
        model_answers={name: "\n\n".join(solution.cells[at].blocks).strip() for name, at in solution.written.items()},
    )


def run_solution(
    course: Course,
    solution: Solution,
    runner: Runner,
    drawn: Redrawn | None = None,
    seed: int = 0,
    other_rounding: bool = False,
) -> Run:
    """Without `drawn`, the first run, which also draws the redraws."""
    limits, declared, is_first = course.settings.limits, solution.declared, drawn is None
    drawn = drawn or Redrawn()
    spec = RunSpec(
        (),
        drawn.overrides,
        limits,
        "key" if is_first else "again",
        quiet=True,
        seed=seed,
        other_data=other_rounding or drawn != Redrawn(),
        other_rounding=other_rounding,
        marking_functions=solution.marking_functions,
    )
    run = runner.run(
        solution.runnable(), course.files(solution.name, declared.data + declared.private) | drawn.files, spec
    )
    for step, failure in run.failures.items():
        changed = ", ".join([*drawn.files, *(each.name for each in drawn.overrides)])
        words = describe(f"With {changed} redrawn, it" if changed else "It", failure, limits)
        if failure.error == "GraderError":
            words = f"{failure.message}."
        elif failure.code.startswith("ask(") and any("import *" in cell.source for cell in solution.cells):
            words += " If an `import *` has replaced `ask`, import it from grader.author again below that."
        elif failure.error == "FileNotFoundError":
            words += " Declare each file of the course's own in exercise(data=[...])."
        elif failure.error == "ModuleNotFoundError":
            words += " Install it beside grader-kit or, if it is the course's own, declare it in exercise(data=[...])."
        raise GraderError(f"{solution.place(step if isinstance(step, int) else 0)}: {words}")
    if (asked := [each.name for each in run.asked]) != solution.questions:
        odd = next((name for name in solution.questions if asked.count(name) != 1), solution.questions[0])
        raise GraderError(
            f"{solution.place(odd)}: each ask() must run exactly once, in order. Move it out of any loop, `if` or"
            " function."
        )
    return run


def questions_in(run: Run) -> list[AnyQuestion]:
    return [msgspec.msgpack.decode(each.question, type=AnyQuestion) for each in run.asked]


def _only_rounding_error(course: Course, solution: Solution, runner: Runner, questions: Sequence[Question]) -> set[str]:
    """1e-16 may be a p-value, or a residual that another method makes 0. Only the second depends on rounding."""
    if not (tiny := {each.id: each for each in questions if not each.expected[0].noise and not each.has_tolerance}):
        return set()
    try:
        again = questions_in(run_solution(course, solution, runner, Redrawn(), other_rounding=True))
    except GraderError:  # There is no telling, and a right answer must not be marked wrong.
        return set(tiny)
    steady = numbers.within(relative=1e-3)
    return {
        each.id for each in again if each.id in tiny and not each.matches(each.right, tiny[each.id].right, steady, 0)
    }


def _pictures(solution: Solution, cells: Sequence[Cell], stub: Run) -> Iterator[tuple[str, Picture]]:
    drawing = {cell.source.strip() for cell in solution.cells if cell.is_picture and cell.kind == "code"}
    for index, cell in enumerate(cells):
        if (source := cell.source.strip()) in drawing and index not in stub.failures:
            names = symtable.symtable(ast.unparse(parse(source)), "cell", "exec").get_symbols()
            yield source, Picture(stub.outputs[index], tuple(each.get_name() for each in names if each.is_local()))


def _check_questions(solution: Solution, questions: Sequence[Question]) -> None:
    for index, question in enumerate(questions):
        earlier = [each.id for each in questions[:index] if not each.BY_PERSON]
        if unknown := [name for name in question.follows if name not in earlier]:
            raise GraderError(
                f"{solution.place(question.id)}: follows= names `{unknown[0]}`, which is not an earlier question."
            )
    for name in solution.declared.givens:
        if not any(name in question.givens for question in questions):
            raise GraderError(f"solutions/{solution.path.name}: givens= names `{name}`, which the notebook never sets.")
