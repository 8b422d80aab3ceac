"""Turns what a class handed in into submissions: whose each is, and which exercise it answers."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from grader.common.base import Cell, Record
from grader.common.results import Status
from grader.common.wording import code, listed
from grader.gradebook.intake.archives import File, Refused, walk
from grader.gradebook.intake.senders import senders, stem_of
from grader.gradebook.intake.student_files import files_beside
from grader.lms.blackboard import is_receipt
from grader.lms.interface import Parts, Sender, order_of
from grader.notebooks.reading import Notebook, Unreadable, read_notebook
from grader.student.handouts import without_key

StoreFile = Callable[[bytes], str]  # Stores a file's content, and returns its digest.
# Takes a notebook and its path, and returns the exercise that it answers.
FindExercise = Callable[[Notebook, str], str | None]
_SCRIPT = re.compile(r"\.py( ?\(\d+\))?(\.txt)?$")
_NOT_A_HAND_IN = re.compile(
    r"(?i)(readme|licen[cs]e|index\.html|requirements).*|.*\.(csv|tsv|xlsx?|md|toml|ya?ml|json|txt)"
)


_FOR_A_CLASS = re.compile(
    r"(?i)(\b|_)(late|on.?time|(re)?sub(s|missions?|mitted)|downloads?|class|section|batch)(\b|_|\d)"
)
_FOR_WORK = re.compile(
    r"^\d\d?[\W_]|(^|[\W_])(hw|homework|lab|ps|problem|assignment|exercise|project|untitled)($|[\W_\d])"
)


class Submission(Record, frozen=True, omit_defaults=True):
    """One notebook that was handed in, or a file that should have been one. The gradebook stores this record."""

    sender: Sender
    file: str
    origin: str = ""  # The folder or zip, given to `grader grade`, that it was found under.
    exercise: str = ""
    status: Status = "graded"  # What it will be, unless the grader fails.
    notes: tuple[str, ...] = ()
    cells: tuple[Cell, ...] = ()
    own: dict[str, str] = {}  # The files beside it: the digest of each, by its name.


class _SeenFile(Record, frozen=True):
    """A file in a download. It is a notebook (with `cells`), an unreadable one (with a `problem`), or neither."""

    parts: Parts
    cells: tuple[Cell, ...] | None = None
    exercise: str = ""
    problem: str = ""
    size: int = 0
    timestamp: str = ""  # If it is nbgrader's timestamp.txt.
    is_script: bool = False


def collect(
    paths: Sequence[Path],
    recognise: FindExercise,
    skip: Collection[Path] = (),
    keep: StoreFile | None = None,
    student: str = "",
) -> list[Submission]:
    """Returns the submissions under these paths.

    `keep` stores their other files. With `student`, all are that person's.
    """
    unique = list({path.resolve(): path for path in map(_handed_in, paths)}.values())
    folders = _students_folders(unique)
    owners = {path: student or _student_above(path) or folders.get(path, "") for path in unique}
    found = [(path, submission) for path in unique for submission in _under(path, recognise, skip, keep, owners[path])]
    # Two PATHs can each hold an ada/hw.ipynb, and a zip can hold one name twice.
    clashes = Counter((submission.sender.key, submission.file) for _, submission in found)
    seen: Counter[tuple[str, str]] = Counter()
    submissions = []
    for path, incoming in found:
        if clashes[incoming.sender.key, incoming.file] > 1:
            if path.is_file() and incoming.file == path.name:
                folder = path.resolve().parent
                incoming = replace(
                    incoming,
                    sender=replace(incoming.sender, key=str(folder / path.name), name=folder.name, id=folder.name),
                )
            else:
                incoming = replace(incoming, file=f"{path.as_posix()}/{incoming.file}")
            seen[identity := (incoming.sender.key, incoming.file)] += 1
            incoming = replace(incoming, file=f"{incoming.file} ({seen[identity]})") if seen[identity] > 1 else incoming
        submissions.append(incoming)
    return submissions


def origin_of(path: Path) -> str:
    """Returns the text by which the gradebook remembers a path that was graded."""
    return ascii(str(_handed_in(path).resolve()))


def _handed_in(path: Path) -> Path:
    """Returns the `submitted` folder if this is an nbgrader course, which holds solutions too. Else the path itself."""
    return path / "submitted" if (path / "submitted").is_dir() and (path / "source").is_dir() else path


def _under(
    path: Path, recognise: FindExercise, skip: Collection[Path], keep: StoreFile | None, student: str
) -> Iterator[Submission]:
    """Yields the submissions under one path, grouped by sender.

    It reads the path again for the files beside notebooks.
    """
    found: list[_SeenFile] = []
    receipts: dict[str, str] = {}
    for file in walk(path, skip):
        try:
            if isinstance(file, Refused):
                raise Unreadable(file.cause)
            if is_receipt(file.parts[-1]):
                receipts[file.parts[-1]] = file.head().decode("utf-8-sig", errors="replace")
            found.append(_look_at(file, recognise, keep, named=path.is_file() and file.parts == (path.name,)))
        except Unreadable as error:
            found.append(_SeenFile(file.parts, problem=str(error)))
    # In nbgrader's submitted/STUDENT/ASSIGNMENT, even a class of one is no wrapping folder.
    is_filed = path.resolve().name == "submitted" or any(len(each.parts) == 3 and each.timestamp for each in found)
    wrapped = _is_wrapped([each.parts for each in found]) and not is_filed
    owner = (senders([(student, "")], {})[0] or Sender(student, student)) if student else None
    by_student: dict[str, list[tuple[Sender, _SeenFile]]] = defaultdict(list)
    for each, sender in zip(found, senders([each.parts for each in found], receipts), strict=True):
        if sender := owner if owner and owner.lms else sender or owner or _sender_by_place(each, wrapped):
            by_student[sender.key].append((sender, each))
    origin = origin_of(path)
    submissions = [each for files in by_student.values() for each in _of_one_student(files)]
    wanted = {parts for _, own in submissions for parts in own.values()} if keep else set()
    kept = {}
    for file in walk(path, skip) if wanted else ():
        if keep and isinstance(file, File) and file.parts in wanted:
            with suppress(Unreadable):
                kept[file.parts] = keep(file.read())
    for submission, own in submissions:
        yield replace(submission, origin=origin, own={name: kept[each] for name, each in own.items() if each in kept})


def _look_at(file: File, recognise: FindExercise, keep: StoreFile | None, named: bool) -> _SeenFile:
    """Reads a file if its name or its start looks like a notebook's.

    `named` says that the user named this very file.
    """
    name = file.parts[-1].lower()
    expected = named or re.search(r"\.ipynb( ?\(\d+\))?(\.json|\.txt)?$", name)
    if not named and _SCRIPT.search(name):
        return _look_at_script(file, recognise)
    if not expected:
        may_be = name.endswith((".json", ".txt")) or not re.search(r"\.\w{1,5}$", name)
        if not may_be or not re.search(rb'"(cells|nbformat|worksheets)"\s*:', file.head()):
            stamp = file.head(80).decode(errors="replace") if name == "timestamp.txt" else ""
            return _SeenFile(file.parts, size=file.size, timestamp=re.sub(r"\.\d+", "", stamp).strip())
    notebook = read_notebook(file.read())
    for address in notebook.pictures.values() if keep else ():
        assert keep
        keep(address.encode())
    return _recognised(file, notebook, recognise)


def _look_at_script(file: File, recognise: FindExercise) -> _SeenFile:
    """Reads a script as a hand-in if it was a notebook for one of the exercises. Any other is a student's module."""
    with suppress(Unreadable):
        if (found := _recognised(file, read_notebook(file.read()), recognise)).exercise:
            return replace(found, is_script=True)
    return _SeenFile(file.parts, size=file.size)


def _recognised(file: File, notebook: Notebook, recognise: FindExercise) -> _SeenFile:
    # Interned, since most of each notebook is the lesson, which the whole class shares.
    cells = tuple(replace(cell, source=sys.intern(cell.source)) for cell in map(without_key, notebook.cells))
    return _SeenFile(file.parts, cells, recognise(notebook, "/".join(file.parts).lower()) or "", size=file.size)


def _is_wrapped(paths: Sequence[Parts]) -> bool:
    """Whether everything lies in one outer folder that holds only folders or zips, and so isn't a student's."""
    paths = [
        parts
        for parts in paths
        if not (len(parts) <= 2 and _NOT_A_HAND_IN.fullmatch(parts[-1]) and ".ipynb" not in parts[-1])
    ]
    return len({parts[0] for parts in paths}) == 1 and all(
        len(parts) > 2 or parts[-1].lower().endswith(".zip") for parts in paths
    )


def _sender_by_place(found: _SeenFile, wrapped: bool) -> Sender | None:
    """Returns the sender that a file's folder names or, for a loose file, its own name. None for a stray README."""
    parts = found.parts[1:] if wrapped and len(found.parts) > 1 else found.parts
    if len(parts) == 1 and found.cells is None and not found.problem and _NOT_A_HAND_IN.fullmatch(parts[0]):
        return None
    name = stem_of(parts[0]) if len(parts) == 1 or parts[0].lower().endswith(".zip") else parts[0]
    return Sender(name, name)


def _of_one_student(files: Sequence[tuple[Sender, _SeenFile]]) -> Iterator[tuple[Submission, dict[str, Parts]]]:
    """Yields one sender's submissions, each with the files beside it. With no notebook, it yields an unreadable one."""
    # Beside the notebook itself, its script is only another file.
    in_notebooks = {found.exercise for _, found in files if not found.is_script}
    files = [
        (sender, replace(found, cells=None) if found.is_script and found.exercise in in_notebooks else found)
        for sender, found in files
    ]
    others = [(sender, found.parts, found.size) for sender, found in files if found.cells is None and not found.problem]
    stamps = {found.parts[:-1]: found.timestamp for _, found in files if found.timestamp}
    for sender, each in files:
        file = "/".join(each.parts)
        if not sender.submitted and (stamp := stamps.get(each.parts[:-1])):
            sender = replace(sender, submitted=stamp, order=order_of(stamp))
        if each.problem:
            yield Submission(sender, file, status="unreadable", notes=(each.problem,)), {}
        elif each.cells is not None:
            own, notes = files_beside(each.parts, others)
            submission = Submission(sender, file, exercise=each.exercise, notes=tuple(notes), cells=each.cells)
            note = "This notebook answers none of the exercises being graded, so it was not run."
            yield submission if each.exercise else replace(submission, status="unmatched", notes=(note,)), own
    if not any(found.problem or found.cells is not None for _, found in files):
        names = [code(found.parts[-1]) for _, found in files if not is_receipt(found.parts[-1])]
        shown = [*names[:8], f"{len(names) - 8} more"] if len(names) > 8 else names
        note = f"No notebook was handed in, only {listed(shown)}." if names else "No file was handed in."
        yield Submission(files[0][0], "/".join(files[0][1].parts), status="unreadable", notes=(note,)), {}


def _students_folders(paths: Sequence[Path]) -> dict[Path, str]:
    """Returns the student for each path that is one student's folder, as those from `subs/*` are.

    Paths such as `subs late` are folders of the whole class instead.
    """
    siblings: dict[Path, dict[Path, list[str]]] = defaultdict(dict)
    for path in (each for each in paths if each.is_dir() and not _FOR_A_CLASS.search(each.resolve().name)):
        siblings[path.resolve().parent][path] = [each.stem.casefold() for each in path.glob("*.ipynb")]
    owners: dict[Path, str] = {}
    for folders in (sibling for sibling in siblings.values() if len(sibling) > 1):
        stems = [stem for folder in folders.values() for stem in folder]
        is_one_each = 2 * sum(len(folder) == 1 for folder in folders.values()) > len(folders)
        has_shared_names = 2 * len(set(stems)) <= len(stems) and any(map(_FOR_WORK.search, stems))
        if has_shared_names or (
            is_one_each and (len(folders) > 2 or len(set(stems)) == 1 or all(map(_FOR_WORK.search, stems)))
        ):
            owners |= {path: path.resolve().name for path in folders}
    return owners


def _student_above(path: Path) -> str:
    """Returns the student's name if the path is inside one student's folder of an nbgrader course, and else ""."""
    places = (path.resolve(), *list(path.resolve().parents)[:2])
    # Alone, the name `submitted` may be any class's folder.
    is_filed = (places[0] if path.is_dir() else places[0].parent).parent.parent.name == "submitted"
    is_filed = is_filed and (path.is_file() or any(path.glob("*.ipynb")))
    found = (place for place in places if place.parent.name == "submitted")
    return next((each.name for each in found if is_filed or (each.parent.parent / "source").is_dir()), "")
