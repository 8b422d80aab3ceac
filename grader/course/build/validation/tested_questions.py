"""What is doubtful about an exercise's tests. In an imported one it is a warning, so that it grades as it stands."""

import ast
import re
from collections.abc import Iterator

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.wording import code, format_points, listed
from grader.course.build.stub import notebook_cells
from grader.course.folder import Course
from grader.course.solution import Solution
from grader.grading.submission_grader import SubmissionGrader
from grader.grading.submission_runner import SubmissionRunner
from grader.marking.keys import Bundle
from grader.questions.kinds.tested import SuiteQuestion
from grader.student import practice_key

_MUTANT_SECONDS = 3  # A mutant may loop for ever.


def suite_problems(
    course: Course, solution: Solution, examiner: SubmissionGrader, warnings: list[str]
) -> Iterator[tuple[int | str, str]]:
    bundle = examiner.bundle
    if solution.imported and (
        free := [code(question.id) for question in bundle.key.questions if question.BY_PERSON and not question.points]
    ):
        warnings.append(
            f"solutions/{solution.path.name}: a person can give no points for {listed(free)}, where none are stated."
            " For them to count, state their points there, as nbgrader or Otter would have it."
        )
    if not (suites := [question for question in bundle.key.questions if isinstance(question, SuiteQuestion)]):
        return
    warnings += bundle.remarks
    own, cells = course.student_files(solution), notebook_cells(solution, solved=True)
    marks = {mark.id: mark for mark in examiner.grade(cells, own).result.questions}
    lacking = [question.id for question in suites if solution.imported and bundle.remarks and _lacks_a_name(question)]
    if lacking:
        warnings.append(
            f"solutions/{solution.path.name}: the solution then lacks names that the tests of"
            f" {listed(map(code, lacking))} need. A student who fails those goes to a person."
        )
    for suite in (question for question in suites if question.id not in lacking):
        place, name, mark = solution.place(suite.id), code(suite.id), marks[suite.id]
        unsound = []
        if failure := next((entry.solution_fails for entry in suite.tests if entry.solution_fails), ""):
            outcome = " A student who fails it goes to a person." if solution.imported else ""
            unsound.append(f"the solution itself fails a test of {name}. {failure}{outcome}")
        elif mark.verdict != "correct":
            unsound.append(
                f"the solution gets {format_points(mark.score or 0)} of the points of {name}. {mark.feedback}"
            )
        if all(entry.stub_passes for entry in suite.tests):
            unsound.append(f"the blank stub passes {name}, so it tests nothing.")
        elif worth := sum(entry.case.points for entry in suite.tests if entry.stub_passes and not suite.all_or_nothing):
            warnings.append(f"{place}: the blank stub passes tests of {name} that are worth {format_points(worth)}.")
        if solution.imported:
            warnings += [f"{place}: {each}" for each in unsound]
        else:
            yield from ((suite.id, each) for each in unsound)
        if reason := next((entry.why_in_kernel for entry in suite.tests if not entry.plan), ""):
            warnings.append(f"{place}: {name} is tested in the student's kernel, where a trick can pass it: {reason}.")
    if not solution.imported and all(marks[question.id].verdict == "correct" for question in suites):
        public = Bundle(practice_key.practice_key(bundle.key), bundle.data, {})
        for mark in SubmissionGrader(examiner.runner, public).grade(cells).result.questions:
            if mark.kind == SuiteQuestion.KIND and mark.verdict not in ("correct", "to_review"):
                yield (
                    mark.id,
                    f"a public test needs something that students lack. Move that into it, or hide it. {mark.feedback}",
                )
    warnings += [lenient_warning(solution, name) for name in sorted(set(_too_lenient(solution, examiner, cells, own)))]


def lenient_warning(solution: Solution, name: str) -> str:
    """The warning for a question that a solution with a slip passes only in the judge."""
    cure = f" To test it as before, add it to `in_kernel` in solutions/{solution.name}.toml."
    words = f"a wrong answer passed {code(name)} in the test kernel, but not in the student's kernel."
    return f"{solution.place(name)}: {words}{cure if solution.imported else ''}"


def _lacks_a_name(suite: SuiteQuestion) -> bool:
    return any(re.search(r"isn't set\.|raised `NameError", entry.solution_fails) for entry in suite.tests)


def _too_lenient(
    solution: Solution, examiner: SubmissionGrader, cells: list[Cell], own: dict[str, bytes]
) -> Iterator[str]:
    """The questions on which the two ways disagree for a solution with slips in it."""
    answers = {cell.as_solved.strip() for cell in solution.cells if cell.is_answer and cell.kind == "code"}
    key = examiner.bundle.key
    bundle = replace(examiner.bundle, key=replace(key, limits=replace(key.limits, cell_seconds=_MUTANT_SECONDS)))
    for turn in (0, -1):
        mutant = [
            replace(cell, source=_with_a_slip(cell.source, turn)) if cell.source.strip() in answers else cell
            for cell in cells
        ]
        sitting = SubmissionRunner(examiner.runner, bundle, mutant, own)
        judged = sitting.first_run((), quiet=True)
        passed = [
            where
            for where, result in judged.tests.items()
            if result.share == 1 and where[0] and sitting.tests[where].plan
        ]
        inside = sitting.in_kernel(judged).tests if passed else {}
        yield from {where[0] for where in passed if where in inside and inside[where].share < 1}


def _with_a_slip(source: str, turn: int) -> str:
    """Its first or last number is one more, or else its first or last `return` gives nothing."""
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return source
    if numbers := [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and type(node.value) is int]:
        numbers[turn].value += 1  # type: ignore[operator]
    elif returns := [node for node in ast.walk(tree) if isinstance(node, ast.Return)]:
        returns[turn].value = None
    return ast.unparse(tree)
