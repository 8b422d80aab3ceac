"""Checks that each variant of the data is sound, and has other answers than the rest."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import PurePosixPath

from grader.common.run_protocol import Run
from grader.common.wording import code, listed
from grader.course.build.validation.questions import Problems, Validator
from grader.grading.submission_runner import SubmissionRunner
from grader.marking.evidence import RunRequest
from grader.notebooks.dataflow.names import statements_in
from grader.questions.base import Question


def variant_problems(validator: Validator, jobs: int) -> list[str]:
    """Returns the variants' problems. `validator` has passed on the original data, and gets the warnings."""
    if not validator.key.variants:
        return []
    numbers = range(1, len(validator.key.variants) + 1)
    validators = [
        Validator(validator.course, validator.solution, validator.grader.of_variant(number)) for number in numbers
    ]
    found = [
        *_read_past_data_file(validator),
        *_alike([each.key.questions for each in validators], validator.key.questions),
    ]
    if not found:
        grader, redrawn = validators[0].grader, dict[RunRequest, Run]()
        submission = SubmissionRunner(grader.runner, grader.bundle, grader.bundle.solved, {})
        for draw in range(1, len(grader.bundle.draws) if validator.grader.bundle.redraws else 0):
            redrawn[draw] = grader.redraw(submission, draw, Run())
        with ThreadPoolExecutor(jobs) as threads:
            problems, doubts = zip(*threads.map(lambda each: _check_variant(each, redrawn), validators), strict=True)
        found = _by_variant(problems)
        validator.warnings += [
            f"{validator.solution.place(where)}: {message}" for where, message in _by_variant(doubts)
        ]
    return [f"{validator.solution.place(where)}: {message}" for where, message in found]


def _check_variant(validator: Validator, redrawn: dict[RunRequest, Run]) -> tuple[list[tuple[int | str, str]], ...]:
    """Returns one variant's problems and its warnings. Two equal mistakes without credit are only a warning."""
    grader, own = validator.grader, validator.course.student_files(validator.solution)
    submission = SubmissionRunner(grader.runner, grader.bundle, grader.bundle.solved, own)
    marks = grader.marks(submission, {0: submission.first_run(grader.answer_specs), **redrawn})
    lost = [mark for mark in marks if mark.verdict not in ("correct", "to_review") and not mark.by_person]
    problems: list[tuple[int | str, str]] = [
        (mark.id, f"the solution is marked {mark.verdict} on `{mark.id}`. {mark.feedback}".strip()) for mark in lost
    ]
    with_credit = {question.id for question in validator.key.questions if any(one.credit for one in question.mistakes)}
    warnings = []
    for where, message in validator.mistakes():
        if where in with_credit or "from the right answer" in message:
            problems.append((where, f"{message} Other variants come from another seed, as in @redraw(seed=1)."))
        else:
            warnings.append((where, message))
    return [*problems, *validator.constants()], warnings


def _by_variant(found: Sequence[Sequence[tuple[int | str, str]]]) -> list[tuple[int | str, str]]:
    """Merges the variants' equal problems into one, which names those variants."""
    numbers = defaultdict(list)
    for number, problems in enumerate(found, 1):
        for problem in problems:
            numbers[problem].append(str(number))
    return [(where, f"in variant {listed(number)}, {message}") for (where, message), number in numbers.items()]


def _alike(variants: Sequence[Sequence[Question]], originals: Sequence[Question]) -> Problems:
    """Yields a problem if two variants have the same answers to every question."""

    def is_alike(ours: Sequence[Question], theirs: Sequence[Question]) -> bool:
        pairs = zip(ours, theirs, strict=True)
        return all(one.is_right(other.right, 0) for one, other in pairs if one.HAS_VARIABLE and not one.BY_PERSON)

    named = {"the original": originals} | {f"variant {number}": variant for number, variant in enumerate(variants, 1)}
    if pair := next((pair for pair in combinations(named, 2) if is_alike(*map(named.__getitem__, pair))), None):
        yield (
            originals[0].id,
            f"{listed(pair)} have the same answers to all that ask() asks. Ask for a value that the first @redraw"
            " moves, have it draw more widely, or lower variants=.",
        )


def _read_past_data_file(validator: Validator) -> Problems:
    """Yields a problem for each varying file that is opened without `data_file`, and so as the original."""
    names = {PurePosixPath(name).name for name in validator.key.variants[0].drawn.files}
    bundle = validator.grader.bundle
    helpers = (each.decode(errors="replace") for name, each in bundle.data.items() if name.endswith(".py"))
    sources = (*helpers, *(cell.source for cell in bundle.solved if cell.kind == "code"))
    nodes = [node for source in sources for statement in statements_in(source) for node in ast.walk(statement)]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    is_used = any(ast.unparse(call.func).endswith("data_file") for call in calls)
    readers = (call for call in calls if not ast.unparse(call.func).endswith(("data_file", "print")))
    texts = [one.value for reader in readers for one in reader.args[:1] if isinstance(one, ast.Constant)]
    for name in sorted(names):
        if not is_used or any(isinstance(text, str) and PurePosixPath(text).name == name for text in texts):
            yield 0, f"{code(name)} differs from student to student, so open it as {code(f'data_file({name!r})')}."
