"""Checks an exercise's tests. For an imported exercise the findings are only warnings, so that it grades as it did."""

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
    course: Course, solution: Solution, grader: SubmissionGrader, warnings: list[str]
) -> Iterator[tuple[int | str, str]]:
    """Yields the problems with the tests, and adds what is only doubtful to `warnings`."""
    bundle = grader.bundle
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
    student_files, cells = course.student_files(solution), notebook_cells(solution, solved=True)
    marks = {mark.id: mark for mark in grader.grade(cells, student_files).result.questions}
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
        for mark in SubmissionGrader(grader.runner, public).grade(cells).result.questions:
            if mark.kind == SuiteQuestion.KIND and mark.verdict not in ("correct", "to_review"):
                yield (
                    mark.id,
                    f"a public test needs something that students lack. Move that into it, or hide it. {mark.feedback}",
                )
    warnings += [
        lenient_warning(solution, name) for name in sorted(set(_too_lenient(solution, grader, cells, student_files)))
    ]


def lenient_warning(solution: Solution, name: str) -> str:
    """Returns the warning for a question that a wrong answer passes only in the test kernel."""
    cure = f" To test it as before, add it to `in_kernel` in solutions/{solution.name}.toml."
    message = f"a wrong answer passed {code(name)} in the test kernel, but not in the student's kernel."
    return f"{solution.place(name)}: {message}{cure if solution.imported else ''}"


def _lacks_a_name(suite: SuiteQuestion) -> bool:
    """Whether the solution fails one of these tests because a name isn't set."""
    return any(re.search(r"isn't set\.|raised `NameError", entry.solution_fails) for entry in suite.tests)


def _too_lenient(
    solution: Solution, grader: SubmissionGrader, cells: list[Cell], student_files: dict[str, bytes]
) -> Iterator[str]:
    """Yields the questions that a solution with slips in it passes in the test kernel, but not in its own."""
    answers = {cell.as_solved.strip() for cell in solution.cells if cell.is_answer and cell.kind == "code"}
    key = grader.bundle.key
    bundle = replace(grader.bundle, key=replace(key, limits=replace(key.limits, cell_seconds=_MUTANT_SECONDS)))
    for turn in (0, -1):
        mutant = [
            replace(cell, source=_with_a_slip(cell.source, turn)) if cell.source.strip() in answers else cell
            for cell in cells
        ]
        submission = SubmissionRunner(grader.runner, bundle, mutant, student_files)
        outside = submission.first_run((), quiet=True)
        passed = [
            test_id
            for test_id, result in outside.tests.items()
            if result.share == 1 and test_id[0] and submission.tests[test_id].plan
        ]
        inside = submission.in_kernel(outside).tests if passed else {}
        yield from {test_id[0] for test_id in passed if test_id in inside and inside[test_id].share < 1}


def _with_a_slip(source: str, turn: int) -> str:
    """Returns the code with its first (`turn` 0) or last (-1) integer increased, or else that `return` emptied."""
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return source
    if numbers := [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and type(node.value) is int]:
        numbers[turn].value += 1  # type: ignore[operator]
    elif returns := [node for node in ast.walk(tree) if isinstance(node, ast.Return)]:
        returns[turn].value = None
    return ast.unparse(tree)
