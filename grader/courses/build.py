"""From solutions to stubs. Only an exercise that is proved sound gets one."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from grader.courses.bundle import make_bundle
from grader.courses.course import Course
from grader.courses.proofs import Proof
from grader.courses.secrets import exposed_secrets
from grader.courses.solution import Solution
from grader.courses.stub import as_file
from grader.execution.runner import Runner
from grader.grading import Examiner
from grader.model.base import GraderError
from grader.paths import KIT
from grader.questions.keys import Bundle, Key
from grader.student import practice
from grader.whatif import ready_made


@dataclass(frozen=True)
class Built:
    name: str
    stub: bytes = b""
    bundle: Bundle | None = None
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def build(course: Course, names: Sequence[str], runner: Runner, jobs: int) -> Iterator[Built]:
    """Writes nothing."""
    pool = ThreadPoolExecutor(jobs)
    try:
        yield from pool.map(lambda name: _build_one(course, name, runner), names)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def is_current(course: Course, built: Built) -> bool:
    """Keys are encoded again here, since builds of zlib differ in the bytes that they write."""
    path = course.stub_path(built.name)
    try:
        ours, theirs = built.stub.decode(), path.read_bytes().decode().replace("\r\n", "\n")
        keys = {practice.encode(_lasting(practice.decode(each))) for each in (ours, theirs)}
        return len(keys) == 1 and practice.ENCODED.sub("", ours) == practice.ENCODED.sub("", theirs)
    except (OSError, UnicodeError, GraderError):
        return False


def _lasting(key: Key) -> Key:
    """How many edits of the solution a build gets to try depends on the libraries' versions."""
    return replace(key, questions=tuple(replace(each, ready_made=()) for each in key.questions))


def orphaned_stubs(course: Course) -> list[str]:
    return [path.name for path in sorted((course.root / "exercises").glob("*.ipynb")) if path.stem not in course.paths]


def _build_one(course: Course, name: str, runner: Runner) -> Built:
    try:
        solution = course.read(name)
        if problems := list(exposed_secrets(course, solution)):
            return Built(name, problems=problems)
        bundle = make_bundle(course, solution, runner)
        proof = Proof(course, solution, examiner := Examiner(runner, bundle))
        if problems := proof.problems():
            return Built(name, problems=problems)
    except GraderError as error:
        return Built(name, problems=[str(error)])
    key = practice.practice_key(bundle.key, partial(ready_made.for_practice, runner, examiner.worked))
    stub = as_file(solution, key=practice.encode(key), install=course.settings.install, files=bundle.handed_out)
    too_large = [
        f"{solution.place(whole.id)}: `{whole.id}` is too large for the practice key, so check() tests only its form."
        for whole, public in zip(bundle.key.questions, key.questions, strict=True)
        if whole.public_part(key.exam).expected and not public.expected
    ]
    return Built(name, stub, bundle, warnings=[*proof.warnings, *too_large, *_public_exam(solution)])


def _public_exam(solution: Solution) -> Iterator[str]:
    if solution.declared.mode != "exam":
        return
    ours = {block for cell in solution.cells if cell.kind == "code" for block in cell.blocks}
    for public in Course.open(KIT).solutions.values() if (KIT / "solutions").is_dir() else ():
        theirs = {block for cell in public.cells for block in cell.blocks}
        if 2 * len(ours & theirs) > len(ours):
            yield (
                f"solutions/{solution.path.name} is an exam, but its answers are those of the bundled kit's"
                f" {public.name}, which are public: every student who installs grader-kit has them. Change the data or"
                " the questions."
            )
