"""Brings a solution with no markers or tests, and its handout, into a course as an ordinary, editable solution."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from grader.common.base import GraderError, digest, require
from grader.common.paths import files_under, write_atomically
from grader.common.wording import listed
from grader.course.build.builder import BuiltExercise, build
from grader.course.dialects.notebook_files import read_nodes
from grader.course.folder import Course
from grader.course.importing.assignment_files import files_near, require_within_limits
from grader.course.importing.importer import require_python, start_course
from grader.course.importing.plain.inference import HANDOUT_ANSWERS, UNCLEAR, Inference, Inferred
from grader.course.importing.plain.pairing import Piece, Task, handout_from_tags, pieces_of
from grader.course.importing.plain.probe import Probe, probe
from grader.course.importing.plain.writing import cells_of
from grader.course.mentioned_files import imports_in, mentioned
from grader.execution.runner import Runner
from grader.grading.submission_grader import SubmissionGrader
from grader.notebooks.ipynb import Node, as_ipynb
from grader.notebooks.reading import read_notebook

_MOST_TRIES = 4
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_SAYS_NOTHING = re.compile(
    r"(?i)(?<![a-z])(with|and|code|sol(ution|n|ved)?s?|answers?|key|handout|student|master)(?![a-z])"
)
_NAMES_A_FILE = re.compile(r"""["'](https?://[^"'\s]+|[^"'\n]*\.[a-zA-Z]\w{1,7})["']""")


@dataclass(frozen=True)
class PlainImport:
    """What came of importing a plain exercise."""

    built: BuiltExercise
    questions: Sequence[Inferred]
    notes: Sequence[str]


def import_plain(solution: Path, handout: Path | None, root: Path) -> PlainImport:
    """Writes the exercise and its data into the course at `root`, and builds it. Raises `GraderError` if it can't.

    A question is left to a person if it doesn't build, if the solution fails it, or if the blank handout passes it.
    """
    pieces = _pieces(solution, handout)
    target = root / "solutions" / f"{_name_for(solution, handout)}.ipynb"
    _require_room(target, solution)
    code = "\n".join(re.sub(r"(?m)^\s*#.*", "", piece.source) for piece in pieces if piece.is_code)
    files = _data_for(code, [solution, *filter(None, [handout])], root, target.stem)
    target.parent.mkdir(parents=True, exist_ok=True)
    start_course(root)
    course = Course.open(root)
    with Runner([root.resolve(), solution], modules=["grader.author", *imports_in(code)]) as runner:
        probed = probe(pieces, files, course.settings.limits, runner)
        for name, content in files.items():
            write_atomically(root / "data" / name, content)
        refused: dict[Task, list[str]] = defaultdict(list)
        for _ in range(_MOST_TRIES):
            questions = Inference(pieces, probed).questions(refused)
            require(
                any(not each.is_setup for each in questions),
                f"The answer cells of {solution} only import and load, so there is nothing to grade.",
            )
            nodes, tasks = zip(*cells_of(pieces, questions, list(files), probed.run.cell_failures), strict=True)
            write_atomically(
                target, as_ipynb(nodes, {"grader": {"as_imported": _digest_of(nodes)}, "kernelspec": _KERNEL})
            )
            (built,) = build(Course.open(root), [target.stem], runner, 1)
            problems = dict(_by_task(built.problems, tasks))
            if not (problems := problems or dict(_misjudged(built, questions, solution, handout, runner))):
                break
            for task, problem in problems.items():
                refused[task].append(problem)
    return PlainImport(built, questions, list(_notes(pieces, probed, files, solution)))


def _pieces(solution: Path, handout: Path | None) -> list[Piece]:
    for path in filter(None, (solution, handout)):
        require(path.is_file(), f"{path} is no file. Name a notebook.")
        require_python(path, read_nodes(path)[1])
    solved = read_nodes(solution)[0]
    if not (blank := read_nodes(handout)[0] if handout else handout_from_tags(solved)):
        raise GraderError(
            f"{handout} has no cells."
            if handout
            else f"{solution} has no markers of nbgrader's or Otter's, so the grader can't find its answers."
            ' Add --handout with the notebook that students were given, or tag each answer cell "solution".'
        )
    pieces = pieces_of(blank, solved)
    if not any(piece.solved.strip() for piece in pieces):
        raise GraderError(
            f"{solution} has no answer that {handout} lacks. Name the solution first, and the handout after --handout."
        )
    return pieces


def _name_for(solution: Path, handout: Path | None) -> str:
    """Returns either notebook's name without words such as "solution". If nothing is left, it is the folder's."""
    paths = [each.resolve() for each in (handout, solution) if each]
    stems = (_SAYS_NOTHING.sub("", path.stem).strip("-_ .()") for path in paths)
    name = next(
        (stem for stem in stems if stem and not re.fullmatch("(?i)exercises?|notebook", stem)), paths[0].parent.name
    )
    return re.sub(r"[^\w-]+", "_", name).strip("_") or "exercise"


def _require_room(target: Path, solution: Path) -> None:
    """Raises `GraderError` unless the exercise is new, or is just as an earlier import left it."""
    if solution.resolve().parent == target.resolve().parent:
        raise GraderError(f"{solution} is in the course's own solutions folder. Name another course with --course DIR.")
    require(not target.parent.parent.is_file(), f"{target.parent.parent} is a file. Name a folder with --course.")
    for path in filter(Path.exists, (target, target.with_suffix(".py"))):
        nodes, metadata = read_nodes(path)
        if metadata.get("grader", {}).get("as_imported") != _digest_of(nodes):
            raise GraderError(
                f"{path} has been edited, or is another exercise, so it is left as it is. Delete it to import afresh."
            )


def _data_for(code: str, notebooks: Sequence[Path], root: Path, exercise: str) -> dict[str, bytes]:
    """Returns the files that the code names, by their paths in the course's data folder.

    They are looked for beside the notebooks and in that folder. If another exercise has a different file of the same
    name, they get a folder of their own.
    """
    near = {name: root / "data" / name for name in files_under(root / "data") if "/" not in name}
    for notebook in reversed(notebooks):
        near |= {name.removeprefix("data/"): path for name, path in files_near(notebook, code, root).items()}
    found = mentioned(near, code)
    require_within_limits(found, notebooks[0].parent)
    files = {name: path.read_bytes() for name, path in sorted(found.items())}
    is_taken = any(
        (there := root / "data" / name).exists() and there.read_bytes() != each for name, each in files.items()
    )
    return {f"{exercise}/{name}" if is_taken else name: content for name, content in files.items()}


def _digest_of(nodes: Sequence[Node]) -> str:
    return digest([node["source"] for node in nodes])


def _by_task(problems: Sequence[str], tasks: Sequence[Task | None]) -> Iterator[tuple[Task, str]]:
    """Yields the build's problems that name the cell of a task, each with that task."""
    for found in filter(
        None, (re.search(r", cell (\d+)(?: \(.*?\))?: (.*?)(?:\. [A-Z]|\.?$)", each) for each in problems)
    ):
        if task := tasks[int(found[1]) - 1]:
            yield task, found[2]


def _misjudged(
    built: BuiltExercise, questions: Sequence[Inferred], solution: Path, handout: Path | None, runner: Runner
) -> Iterator[tuple[Task, str]]:
    """Grades the two notebooks as they are, and yields each task on which either gets another mark than it should."""
    automatic = {question.name: question.task for question in questions if not question.is_manual}
    for path, share in ((solution, 1), (handout, 0)):
        if built.bundle and path and path.suffix == ".ipynb":
            result = SubmissionGrader(runner, built.bundle).grade(read_notebook(path.read_bytes()).cells).result
            for mark in (
                each
                for each in result.questions
                if each.id in automatic and (each.score or 0) != share * each.max_score
            ):
                yield automatic[mark.id], UNCLEAR if share else HANDOUT_ANSWERS


def _notes(pieces: Sequence[Piece], probed: Probe, files: Mapping[str, bytes], solution: Path) -> Iterator[str]:
    """Yields a note on the files that the solution lacks, and on the prompts that it doesn't answer."""
    run, flow = probed.run, probed.flow
    failures = [*run.cell_failures.items(), *((at, each) for at, skipped in run.skipped.items() for each in skipped)]
    texts = []
    for at, failure in (each for each in failures if re.search("FileNotFound|URL|HTTP|Connection", each[1].error)):
        if re.search(r"\.(savefig|to_\w+)\(", failure.code):
            continue  # It writes to a folder that isn't here.
        behind = flow.behind(re.findall(r"\w+", failure.code), flow.place_of(at + 1))
        texts += [failure.code, failure.message, *(flow.statements[each].text for each in behind)]
    named = dict.fromkeys(
        PurePosixPath(path.partition("?")[0]).name for text in texts for path in _NAMES_A_FILE.findall(text)
    )
    if lacking := [name for name in named if name not in (PurePosixPath(each).name for each in files)]:
        yield (
            f"The solution reads {listed(lacking)}, which isn't here. Grading has no network, so put a copy beside"
            f" {solution.name} and import it again."
        ).replace("isn't here", "aren't here" if lacking[1:] else "isn't here")
    tasks = dict.fromkeys(piece.task for piece in pieces if piece.task)
    for task in (each for each in tasks if each.prompt and not each.is_solved):
        yield f"The solution doesn't answer {task.opening!r}, so that isn't marked."
