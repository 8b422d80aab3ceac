"""Proves each variant of the data sound, and unlike the others in its answers."""

import ast
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import PurePosixPath

from grader.common.run_protocol import Run
from grader.common.wording import code, listed
from grader.course.build.validation.questions import Problems, Proof
from grader.grading.submission_runner import SubmissionRunner
from grader.marking.evidence import RunRequest
from grader.notebooks.dataflow.names import statements_in
from grader.questions.base import Question


def variant_problems(proof: Proof, jobs: int) -> list[str]:
    """`proof` has passed on the original data, and gets the warnings."""
    if not proof.key.variants:
        return []
    numbers = range(1, len(proof.key.variants) + 1)
    proofs = [Proof(proof.course, proof.solution, proof.examiner.of_variant(number)) for number in numbers]
    found = [*_read_past_data_file(proof), *_alike([each.key.questions for each in proofs], proof.key.questions)]
    if not found:
        examiner, redrawn = proofs[0].examiner, dict[RunRequest, Run]()
        sitting = SubmissionRunner(examiner.runner, examiner.bundle, examiner.bundle.solved, {})
        for draw in range(1, len(examiner.bundle.draws) if proof.examiner.bundle.redraws else 0):
            redrawn[draw] = examiner.redraw(sitting, draw, Run())
        with ThreadPoolExecutor(jobs) as threads:
            problems, doubts = zip(*threads.map(lambda each: _of_one(each, redrawn), proofs), strict=True)
        found = _by_variant(problems)
        proof.warnings += [f"{proof.solution.place(where)}: {words}" for where, words in _by_variant(doubts)]
    return [f"{proof.solution.place(where)}: {words}" for where, words in found]


def _of_one(proof: Proof, redrawn: dict[RunRequest, Run]) -> tuple[list[tuple[int | str, str]], ...]:
    """Its problems, and its warnings: of two mistakes that give the same value and no credit, so neither is named."""
    examiner, own = proof.examiner, proof.course.student_files(proof.solution)
    sitting = SubmissionRunner(examiner.runner, examiner.bundle, examiner.bundle.solved, own)
    marks = examiner.marks(sitting, {0: sitting.first_run(examiner.answer_specs), **redrawn})
    lost = [mark for mark in marks if mark.verdict not in ("correct", "to_review") and not mark.by_person]
    problems: list[tuple[int | str, str]] = [
        (mark.id, f"the solution is marked {mark.verdict} on `{mark.id}`. {mark.feedback}".strip()) for mark in lost
    ]
    with_credit = {question.id for question in proof.key.questions if any(one.credit for one in question.mistakes)}
    warnings = []
    for where, words in proof.mistakes():
        if where in with_credit or "from the right answer" in words:
            problems.append((where, f"{words} Other variants come from another seed, as in @redraw(seed=1)."))
        else:
            warnings.append((where, words))
    return [*problems, *proof.constants()], warnings


def _by_variant(found: Sequence[Sequence[tuple[int | str, str]]]) -> list[tuple[int | str, str]]:
    numbers = defaultdict(list)
    for number, problems in enumerate(found, 1):
        for problem in problems:
            numbers[problem].append(str(number))
    return [(where, f"in variant {listed(number)}, {words}") for (where, words), number in numbers.items()]


def _alike(variants: Sequence[Sequence[Question]], originals: Sequence[Question]) -> Problems:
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


def _read_past_data_file(proof: Proof) -> Problems:
    """In a student's own Jupyter, such a line would read the original."""
    names = {PurePosixPath(name).name for name in proof.key.variants[0].drawn.files}
    bundle = proof.examiner.bundle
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
