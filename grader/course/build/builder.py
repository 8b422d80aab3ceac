"""Builds each exercise: makes its key, checks that the key marks rightly, and then makes its stub."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.common.base import GraderError
from grader.common.paths import KIT, write_atomically
from grader.common.student_ids import edition_in
from grader.course.build.answer_key import make_bundle
from grader.course.build.leak_check import exposed_secrets
from grader.course.build.stub import as_file, notebook_cells
from grader.course.build.validation.questions import Validator
from grader.course.build.validation.variants import variant_problems
from grader.course.build.variants import public_key
from grader.course.folder import Course
from grader.course.mentioned_files import plain_paths
from grader.course.packaging import packages_for
from grader.course.solution import Solution
from grader.execution.runner import Runner
from grader.grading.submission_grader import SubmissionGrader
from grader.marking.keys import Bundle, Key
from grader.notebooks.layout import ENCODED_KEY, lines_of
from grader.questions.registry import AnyQuestion
from grader.student import practice_key


@dataclass(frozen=True)
class BuiltExercise:
    """The result of building one exercise. If it has `problems`, it has no stub."""

    name: str
    stub: bytes = b""
    bundle: Bundle | None = None
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    key: Key | None = None  # The practice key.
    files: dict[str, bytes] = field(default_factory=dict)  # The variants' own, by their paths in data/.


def build(course: Course, names: Sequence[str], runner: Runner, jobs: int) -> Iterator[BuiltExercise]:
    """Yields each of the named exercises, built in parallel. Nothing is written until `save` is called."""
    pool = ThreadPoolExecutor(jobs)
    try:
        yield from pool.map(lambda name: _build_one(course, name, runner, jobs), names)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def is_current(course: Course, built: BuiltExercise) -> bool:
    """Whether the stub on disk is the one just built. Keys are decoded first, since builds of zlib give other bytes."""
    path = course.stub_path(built.name)
    try:
        own_text, other_text = built.stub.decode(), path.read_bytes().decode().replace("\r\n", "\n")
        keys = {
            practice_key.encode(_without_generated_mistakes(practice_key.decode(each)))
            for each in (own_text, other_text)
        }
        has_files = all((course.root / "data" / name).read_bytes() == file for name, file in built.files.items())
        return has_files and len(keys) == 1 and ENCODED_KEY.sub("", own_text) == ENCODED_KEY.sub("", other_text)
    except (OSError, UnicodeError, GraderError):
        return False


def _without_generated_mistakes(key: Key) -> Key:
    """Returns the key without its generated mistakes, which depend on the libraries' versions."""

    def plain(questions: Sequence[AnyQuestion]) -> tuple[AnyQuestion, ...]:
        return tuple(replace(question, generated_mistakes=()) for question in questions)

    variants = tuple(replace(variant, questions=plain(variant.questions)) for variant in key.variants)
    return replace(key, questions=plain(key.questions), variants=variants)


def save(course: Course, built: BuiltExercise) -> None:
    for name, content in built.files.items():
        write_atomically(course.root / "data" / name, content)
    write_atomically(course.stub_path(built.name), built.stub)


def orphaned_stubs(course: Course) -> list[str]:
    """Returns the names of the stubs that no longer have a solution."""
    return [path.name for path in sorted((course.root / "exercises").glob("*.ipynb")) if path.stem not in course.paths]


def _build_one(course: Course, name: str, runner: Runner, jobs: int) -> BuiltExercise:
    try:
        solution = course.read(name)
        if problems := list(exposed_secrets(course, solution)):
            return BuiltExercise(name, problems=problems)
        bundle = make_bundle(course, solution, runner, jobs)
        validator = Validator(course, solution, grader := SubmissionGrader(runner, bundle))
        if (
            problems := validator.problems()
            or [*_moved_students(course, bundle.key)]
            or variant_problems(validator, jobs)
        ):
            return BuiltExercise(name, problems=problems)
    except GraderError as error:
        return BuiltExercise(name, problems=[str(error)])
    key, files = public_key(grader, jobs)
    cells = notebook_cells(solution)
    given_code = lines_of("\n".join(cell.source for cell in cells if cell.kind == "code"))
    key = replace(key, needs=packages_for(cells), given_code=tuple(sorted(given_code)))
    if not (key.has_own_folder or key.variants):
        solved = "\n".join(cell.source for cell in bundle.solved if cell.kind == "code")
        key = replace(key, paths=plain_paths(key.data, solved))
    stub = as_file(
        solution,
        key=practice_key.encode(key),
        install=course.settings.install,
        edition=bundle.key.edition,
        files=bundle.handed_out,
    )
    too_large = [
        f"{solution.place(whole.id)}: `{whole.id}` is too large for the practice key, so check() tests only its form."
        for whole, public in zip(bundle.key.questions, key.questions, strict=True)
        if whole.public_part(key.exam).expected and not public.expected
    ]
    warnings = [*validator.warnings, *too_large, *_public_exam(solution)]
    return BuiltExercise(name, stub, bundle, warnings=warnings, key=key, files=files)


def _moved_students(course: Course, key: Key) -> Iterator[str]:
    """Yields a problem if the stub on disk has other variants, since students who have it would get other data."""
    with suppress(OSError):
        before = edition_in(course.stub_path(key.exercise).read_text("utf-8", "replace"))
        if before and before != (len(key.variants), key.edition):
            yield (
                f"exercises/{key.exercise}.ipynb has other variants. If students have that stub, put the data, the"
                " first @redraw and variants= back as they were. If nobody has it yet, delete it and build again."
            )


def _public_exam(solution: Solution) -> Iterator[str]:
    """Yields a warning if an exercise hides its answers, but most of them are those of the public bundled kit."""
    if solution.declared.mode != "exam":
        return
    own_text = {block for cell in solution.cells if cell.kind == "code" for block in cell.blocks}
    for public in Course.open(KIT).solutions.values() if (KIT / "solutions").is_dir() else ():
        other_text = {block for cell in public.cells for block in cell.blocks}
        if 2 * len(own_text & other_text) > len(own_text):
            yield (
                f"solutions/{solution.path.name} keeps its answers out of the stub, but they are those of the bundled"
                f" kit's {public.name}, which are public: every student who installs grader-kit has them. Change the"
                " data or the questions."
            )
