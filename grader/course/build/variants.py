"""Works out what each variant of the data changes in an exercise's key, and what of that goes into the stub."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.run_protocol import RedrawnData, Run
from grader.execution.runner import Runner
from grader.grading.diagnosis import generated_mistakes
from grader.grading.submission_grader import SubmissionGrader
from grader.grading.submission_runner import SubmissionRunner
from grader.marking.keys import Bundle, DataVariant, Key
from grader.questions.registry import AnyQuestion, questions_in
from grader.student import practice_key

_MOST_IN_THE_STUB = 50_000  # bytes of files, compressed
_GENERATED_MISTAKES_IN_ALL = 160  # for a question


def variant_of(
    bundle: Bundle, drawn: RedrawnData, solved: Run, stub_cells: Sequence[Cell], runner: Runner
) -> DataVariant:
    """Returns one variant's part of the key.

    `solved` is the solution's run on its data. All variants share the redraws.
    """
    submission = SubmissionRunner(runner, replace(bundle, shown=drawn), stub_cells, {})
    stub = submission.run_as_stub()
    originals = {question.id: question for question in bundle.key.questions}
    questions = []
    for asked in questions_in(solved):
        original = originals[asked.id]
        first, *redrawn = original.expected
        questions.append(
            replace(
                asked,
                expected=(replace(asked.expected[0], noise=max(first.noise, asked.expected[0].noise)), *redrawn),
                givens={name: asked.givens[name] for name in original.givens},
                blank=stub.answers[asked.id].digest if asked.id in stub.answers else "",
                follows=original.follows,
                is_extra=original.is_extra,
            )
        )
    if any(map(_passes_as_a_constant, questions)):  # The original data then serve as one more redraw.
        questions = [
            replace(question, expected=(*question.expected, originals[question.id].expected[0]))
            for question in questions
        ]
    shown = {cell.source.strip(): stub.outputs.get(at, ()) for at, cell in enumerate(stub_cells)}
    return DataVariant(
        drawn,
        tuple(questions),
        inputs={asked.name: asked.inputs for asked in solved.asked if asked.inputs},
        pictures={source: replace(picture, outputs=shown[source]) for source, picture in bundle.pictures.items()},
    )


def _passes_as_a_constant(question: AnyQuestion) -> bool:
    return question.is_formula and all(question.is_right(question.right, at) for at in range(len(question.expected)))


def public_key(grader: SubmissionGrader, jobs: int) -> tuple[Key, dict[str, bytes]]:
    """Returns the stub's key with all variants in it, and by path those of their files that are too large for the
    stub.
    """
    key, shares = grader.bundle.key, len(grader.bundle.key.variants) + 1
    shared = practice_key.practice_key(key, shares=shares).questions if key.variants else ()

    def differing(number: int) -> tuple[AnyQuestion, ...]:
        own = grader.of_variant(number)
        whole = own.bundle.key
        names = {
            question.id
            for question in practice_key.practice_key(whole, shares=shares).questions
            if question not in shared
        }
        part = replace(whole, questions=tuple(question for question in whole.questions if question.id in names))
        most = min(generated_mistakes.MOST_PUBLIC, _GENERATED_MISTAKES_IN_ALL // shares)
        enrich = partial(generated_mistakes.for_practice, own.runner, own.solution_code, most=most)
        return practice_key.practice_key(part, enrich, shares).questions

    with ThreadPoolExecutor(jobs) as threads:
        differences = list(threads.map(differing, range(1, shares)))
    contents = b"".join(content for variant in key.variants for content in variant.drawn.files.values())
    is_apart = len(zlib.compress(contents)) > _MOST_IN_THE_STUB
    variants, files = [], dict[str, bytes]()
    for number, (each, questions) in enumerate(zip(key.variants, differences, strict=True), 1):
        apart = each.drawn.files if is_apart else {}
        checksums = {name: zlib.crc32(content) for name, content in apart.items()}
        variants.append(DataVariant(replace(each.drawn, files={}) if apart else each.drawn, questions, checksums))
        files |= {key.path_of(name, number): content for name, content in apart.items()}
    original = practice_key.practice_key(
        key, partial(generated_mistakes.for_practice, grader.runner, grader.solution_code), shares
    )
    return replace(original, variants=tuple(variants)), files
