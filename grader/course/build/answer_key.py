"""Makes an exercise's bundle: its answer key, and all else that grading needs.

It runs the solution, the stub and the redraws (runs on other data), so no author has to type an expected value.
"""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from grader.common.base import Cell, GraderError, require
from grader.common.run_protocol import CellStep, Failure, RedrawnData, Run, RunSpec
from grader.common.student_ids import STUDENT_ID
from grader.common.wording import USES_A_BLANK, code, counted
from grader.course.build.planning_tests.allowed_calls import record_allowed_calls, record_stub_results
from grader.course.build.planning_tests.plans import plan_tests
from grader.course.build.private_cases import with_private_cases
from grader.course.build.prompt_demands import with_demands
from grader.course.build.prompt_text import prompt_for
from grader.course.build.ranking import Ranking
from grader.course.build.stub import layout_of, notebook_cells
from grader.course.build.variants import variant_of
from grader.course.folder import Course, is_among
from grader.course.solution import Solution
from grader.execution.package_versions import unmet
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from grader.grading.question_code import SolutionCode
from grader.grading.submission_runner import SubmissionRunner
from grader.marking.keys import Bundle, DataVariant, Key, Picture
from grader.marking.missing_answers import describe_failure
from grader.marking.written_answers import checksum
from grader.notebooks.check_calls import has_top_level_check
from grader.notebooks.dataflow.names import scope_of_cell
from grader.notebooks.dataflow.statements import Flow
from grader.questions.base import Question
from grader.questions.registry import AnyQuestion, questions_in
from grader.values import numbers


def make_bundle(course: Course, solution: Solution, runner: Runner, jobs: int = 1) -> Bundle:
    """Returns the bundle for a solution, with its variants. Raises `GraderError` if the solution doesn't run."""
    if problems := unmet(course.settings.requirements):
        raise GraderError(f"grader.toml lists packages that notebooks need, but here {'; '.join(problems)}.")
    first = run_solution(course, solution, runner) if solution.asked else Run()
    _check_variants(solution, first)
    bundle, cells = _bundle_for_original_data(course, solution, runner, first), notebook_cells(solution)
    ranking = Ranking(SolutionCode(bundle), cells, runner, course.student_files(solution))
    questions = with_private_cases(ranking.questions_of(bundle, range(len(bundle.draws))), solution)
    bundle = replace(bundle, key=replace(bundle.key, questions=questions))
    prompts = _prompts(questions, cells)
    bundle = replace(bundle, prompts=prompts, slip_credit=course.settings.slip_credit)

    def variant(drawn: RedrawnData) -> DataVariant:
        found = variant_of(bundle, drawn, run_solution(course, solution, runner, drawn), cells, runner)
        own = replace(bundle, key=replace(bundle.key, variants=(found,))).of_variant(1)
        ranked = {each.id: each for each in ranking.questions_of(own, [0])}
        questions = [ranked[question.id] for question in found.questions]
        questions = [
            with_demands(question, ranking.solution_code, prompts) if question.id in prompts else question
            for question in questions
        ]
        return replace(found, questions=with_private_cases(questions, solution))

    with ThreadPoolExecutor(jobs) as threads:
        return replace(bundle, key=replace(bundle.key, variants=tuple(threads.map(variant, first.variants))))


def _bundle_for_original_data(course: Course, solution: Solution, runner: Runner, first: Run) -> Bundle:
    """Returns the bundle without variants, from runs of the solution, its tests and its stub."""
    bundle = _from_solution(course, solution, runner, first)
    if any(cell.suites for cell in solution.cells):
        bundle, run = record_allowed_calls(bundle, solution, runner, course.student_files(solution))
        remarks = _remarks(solution, bundle, run.cell_failures)
        bundle = replace(bundle, remarks=tuple(remarks))
    cells = notebook_cells(solution)
    named = [question for question in bundle.key.questions if question.HAS_VARIABLE]
    submission = SubmissionRunner(runner, bundle, cells, {})
    stub = submission.run_as_stub()
    bundle = record_stub_results(bundle, submission, stub)
    program = (line for cell in cells if cell.kind == "code" for line in cell.source.splitlines())
    prose = (line for cell in cells if cell.kind != "code" for line in cell.source.splitlines())
    key = replace(
        bundle.key,
        questions=tuple(
            replace(question, blank=stub.answers[question.id].digest) if question.id in stub.answers else question
            for question in bundle.key.questions
        ),
        stub_lines=tuple(sorted(set(map(checksum, prose)))) if named else (),
        stub_code=tuple(sorted(set(map(checksum, program)))) if any(each.BY_PERSON for each in named) else (),
        stub_names=tuple(sorted(name for name in stub.names if any(name in cell.source for cell in cells))),
    )
    bundle = replace(
        bundle,
        key=key,
        pictures=dict(_pictures(solution, cells, stub)),
        solved=tuple(notebook_cells(solution, solved=True)),
        stub_statements=frozenset(statement.text for statement in Flow.of(cells).statements),
    )
    solution_code, prompts = SolutionCode(bundle), _prompts(key.questions, cells)
    return replace(
        bundle,
        key=replace(
            key, questions=tuple(_with_dependencies(question, solution_code, prompts) for question in key.questions)
        ),
    )


def _prompts(questions: Sequence[AnyQuestion], cells: Sequence[Cell]) -> dict[str, str]:
    return {
        question.id: prompt_for(question.id, cells, question.is_unnamed)
        for question in questions
        if question.HAS_VARIABLE
    }


def _with_dependencies(question: AnyQuestion, solution_code: SolutionCode, prompts: Mapping[str, str]) -> AnyQuestion:
    """Returns the question with the earlier answers and givens that it uses, and what its prompt says."""
    if question.BY_PERSON or not question.HAS_VARIABLE:
        return question
    excerpt = solution_code.alone(question.id)
    read = {name for at in excerpt.own for name in excerpt.flow.needs(excerpt.flow.reads[at] | excerpt.names)}
    used = (name for name in excerpt.earlier if solution_code.questions[name].HAS_VARIABLE)
    return replace(
        with_demands(question, solution_code, prompts),
        follows=tuple(dict.fromkeys([*question.follows, *used])),
        givens={name: given for name, given in question.givens.items() if name in read},
    )


def _from_solution(course: Course, solution: Solution, runner: Runner, first: Run) -> Bundle:
    """Returns the bundle with the expected values under every draw. It doesn't yet run the tests or the stub."""
    declared = solution.declared
    data, private = (course.files(solution.name, each) for each in (declared.data, declared.private))
    asked = questions_in(first)
    _check_questions(solution, asked)
    redraws = first.redraws if any(question.is_formula for question in asked) else ()
    redrawn = [questions_in(run_solution(course, solution, runner, redrawn)) for redrawn in redraws]
    noisy = _only_rounding_error(course, solution, runner, asked)
    questions: dict[str, AnyQuestion] = {cell.manual.id: cell.manual for cell in solution.cells if cell.manual}
    for index, question in enumerate(asked):
        expected = (*question.expected, *(each[index].expected[0] for each in redrawn))
        if question.id in noisy:
            expected = tuple(replace(each, noise=numbers.TINY) for each in expected)
        questions[question.id] = replace(question, expected=expected)
    if any(cell.suites for cell in solution.cells):
        questions |= plan_tests(
            solution, (content for name, content in (data | private).items() if name.endswith(".py"))
        )
    for name in solution.imported.extra_credit if solution.imported else ():
        questions[name] = replace(questions[name], is_extra=True)
    withheld = solution.imported.withheld if solution.imported else ()
    key = Key(
        exercise=solution.name,
        title=solution.title,
        questions=tuple(questions[name] for name in solution.questions),
        exam=declared.mode == "exam",
        data={name: zlib.crc32(content) for name, content in data.items() if not is_among(name, withheld)},
        limits=course.limits_of(solution.name),
        layout=layout_of(solution),
        is_imported=bool(solution.imported),
        seeding=solution.seeding,
        carries_tests=not solution.imported or solution.imported.follow_through,
    )
    return Bundle(
        key=key,
        data=data,
        inputs={asked.name: asked.inputs for asked in first.asked if asked.inputs},
        solution=solution.runnable(),
        private_data=private,
        redraws=redraws,
        lesson=_lesson_in(solution),
        model_answers=solution.model_answers,
    )


def _lesson_in(solution: Solution) -> frozenset[str]:
    """Returns the texts of the code cells that are the same in the stub and the solution, apart from checks."""
    shared = set(notebook_cells(solution)) & set(notebook_cells(solution, solved=True))
    own = (
        ran for ran, cell in zip(solution.runnable(), solution.cells, strict=True) if not (cell.is_answer or cell.asks)
    )
    sources = (each.source for each in (*shared, *(() if solution.imported else own)) if each.kind == "code")
    return frozenset(source for source in sources if not has_top_level_check(source))


def _remarks(solution: Solution, bundle: Bundle, failed: dict[int, Failure]) -> Iterator[str]:
    """Yields a remark for the author on each failed cell.

    Cells that only lack a name from an earlier one are counted together.
    """
    knock_on = [step for step, failure in list(failed.items())[1:] if failure.error == "NameError"]
    for step, failure in failed.items():
        message = describe_failure(_origin(solution, step), failure, bundle.key.limits)
        if failure.error == "FileNotFoundError" and any(name in failure.message for name in bundle.private_data):
            cure = f"Move it to `withheld` in solutions/{solution.name}.toml." if solution.imported else ""
            raise GraderError(f"{message} That file is `private`, so only tests can read it. {cure}".strip())
        if step not in knock_on:
            yield message.replace(USES_A_BLANK, "The solution has a `...` left in it.")
    if knock_on:
        first = f"{_origin(solution, knock_on[0])} stopped too, with {code(failed[knock_on[0]].message)}"
        yield f"{first}, perhaps because of a cell above ({counted(len(knock_on), 'cell')} like it in all)."


def _origin(solution: Solution, step: int) -> str:
    """Returns the start of a message about the solution's cell that a cell of the solved notebook came from."""
    source = notebook_cells(solution, solved=True)[step].source
    found = (index for index, cell in enumerate(solution.cells) if cell.as_solved.strip() == source.strip())
    return f"{solution.place(next(found, 0))}: it"


def run_solution(
    course: Course,
    solution: Solution,
    runner: Runner,
    drawn: RedrawnData | None = None,
    seed: int = 0,
    other_rounding: bool = False,
) -> Run:
    """Runs the solution, on the `drawn` data if given. The run without them also makes the redraws and variants.

    It raises `GraderError`, with advice for the author, if a cell fails or the questions aren't each asked once.
    """
    limits, declared, is_first = course.limits_of(solution.name), solution.declared, drawn is None
    drawn = drawn or RedrawnData()
    spec = RunSpec(
        (),
        drawn.overrides,
        limits,
        "key" if is_first else "again",
        quiet=True,
        seed=seed,
        other_data=other_rounding or (drawn != RedrawnData() and not drawn.is_variant),
        other_rounding=other_rounding,
        marking_functions=solution.marking_functions,
        is_as_laid_out=bool(solution.imported),
        before_each_cell=solution.seeding,
    )
    files = Files(
        course.files(solution.name, declared.data + declared.private) | drawn.files, course.student_files(solution)
    )
    run = runner.run(solution.runnable(), files, spec)
    for step, failure in run.failures.items():
        if isinstance(step, CellStep) and solution.may_fail(step.index):
            continue
        changed = ", ".join([*drawn.files, *(override.name for override in drawn.overrides)])
        how = "as in one of the variants" if drawn.is_variant else "redrawn"
        message = describe_failure(f"With {changed} {how}, it" if changed else "It", failure, limits)
        if failure.error == "GraderError":
            message = f"{failure.message}."
        elif failure.code.startswith("ask(") and any("import *" in cell.source for cell in solution.cells):
            message += " If an `import *` has replaced `ask`, import it from grader.author again below that."
        elif failure.error == "FileNotFoundError":
            message += " Declare each file of the course's own in exercise(data=[...])."
        elif failure.error == "ModuleNotFoundError":
            message += (
                " Install it beside grader-kit or, if it is the course's own, declare it in exercise(data=[...])."
            )
        raise GraderError(f"{solution.place(step.index if isinstance(step, CellStep) else 0)}: {message}")
    if (asked := [asked.name for asked in run.asked]) != solution.asked:
        odd = next((name for name in solution.asked if asked.count(name) != 1), solution.asked[0])
        raise GraderError(
            f"{solution.place(odd)}: each ask() must run exactly once, in order. Move it out of any loop, `if` or"
            " function."
        )
    return run


def _only_rounding_error(course: Course, solution: Solution, runner: Runner, questions: Sequence[Question]) -> set[str]:
    """Returns the questions whose tiny values are mere float noise.

    1e-16 may be a p-value, or a residual that another method makes 0. Only the second changes with the rounding mode.
    """
    tiny = {
        question.id: question for question in questions if not (question.expected[0].noise or question.has_tolerance)
    }
    if not tiny:
        return set()
    try:
        again = questions_in(run_solution(course, solution, runner, RedrawnData(), other_rounding=True))
    except GraderError:  # There is no telling, and a right answer must not be marked wrong.
        return set(tiny)
    steady = numbers.within(relative=1e-3)
    return {new.id for new in again if new.id in tiny and not new.matches(new.right, tiny[new.id].right, steady, 0)}


def _pictures(solution: Solution, cells: Sequence[Cell], stub: Run) -> Iterator[tuple[str, Picture]]:
    """Yields each cell that is tagged `picture` with what it showed in the stub's run, for grading to reuse."""
    drawing = {cell.source.strip() for cell in solution.cells if cell.is_picture and cell.kind == "code"}
    for index, cell in enumerate(cells):
        if (source := cell.source.strip()) in drawing and index not in stub.cell_failures:
            yield source, Picture(stub.outputs[index], tuple(sorted(scope_of_cell(source).sets)))


def _check_variants(solution: Solution, first: Run) -> None:
    if not solution.declared.variants:
        return
    place = f"solutions/{solution.path.name}: variants="
    require(len(first.variants) > 1, f"{place} takes 2 or more, and needs a @redraw below exercise() and an ask().")
    is_taken = re.search(rf"(?m)^{STUDENT_ID} *=", "\n".join(cell.source for cell in solution.runnable()))
    require(not is_taken, f"{place} gives the stub a cell that sets `{STUDENT_ID}`. Remove or rename your own.")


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
