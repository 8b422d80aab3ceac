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
from grader.gradebook.intake.student_files import beside
from grader.lms.blackboard import is_receipt
from grader.lms.interface import Parts, Sender, order_of
from grader.notebooks.reading import Notebook, Unreadable, read_notebook
from grader.student.handouts import without_key

Keeper = Callable[[bytes], str]  # Stores a file, and gives its digest.
Recogniser = Callable[[Notebook, str], str | None]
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
    sender: Sender
    file: str
    origin: str = ""  # The PATH that it was found under.
    exercise: str = ""
    status: Status = "graded"  # What it will be, unless the grader fails.
    notes: tuple[str, ...] = ()
    cells: tuple[Cell, ...] = ()
    own: dict[str, str] = {}  # The files beside it: by name, what `keep` made of each.


class _Found(Record, frozen=True):
    """A notebook, a file that should have been one (with a `problem`), or neither."""

    parts: Parts
    cells: tuple[Cell, ...] | None = None
    exercise: str = ""
    problem: str = ""
    size: int = 0
    timestamp: str = ""  # If it is nbgrader's timestamp.txt.
    is_script: bool = False


def collect(
    paths: Sequence[Path],
    recognise: Recogniser,
    skip: Collection[Path] = (),
    keep: Keeper | None = None,
    student: str = "",
) -> list[Submission]:
    """With `student`, all of it is theirs."""
    unique = list({path.resolve(): path for path in map(_handed_in, paths)}.values())
    folders = _students_folders(unique)
    owners = {path: student or _student_above(path) or folders.get(path, "") for path in unique}
    found = [(path, submission) for path in unique for submission in _under(path, recognise, skip, keep, owners[path])]
    # Two PATHs can each hold an ada/hw.ipynb, and a zip can hold one name twice.
    clashes = Counter((submission.sender.key, submission.file) for _, submission in found)
    seen: Counter[tuple[str, str]] = Counter()
    submissions = []
    for path, each in found:
        if clashes[each.sender.key, each.file] > 1:
            if path.is_file() and each.file == path.name:
                folder = path.resolve().parent
                each = replace(
                    each, sender=replace(each.sender, key=str(folder / path.name), name=folder.name, id=folder.name)
                )
            else:
                each = replace(each, file=f"{path.as_posix()}/{each.file}")
            seen[identity := (each.sender.key, each.file)] += 1
            each = replace(each, file=f"{each.file} ({seen[identity]})") if seen[identity] > 1 else each
        submissions.append(each)
    return submissions


def origin_of(path: Path) -> str:
    return ascii(str(_handed_in(path).resolve()))


def _handed_in(path: Path) -> Path:
    """An nbgrader course holds the solutions and the release too."""
    return path / "submitted" if (path / "submitted").is_dir() and (path / "source").is_dir() else path


def _under(
    path: Path, recognise: Recogniser, skip: Collection[Path], keep: Keeper | None, student: str
) -> Iterator[Submission]:
    found: list[_Found] = []
    receipts: dict[str, str] = {}
    for file in walk(path, skip):
        try:
            if isinstance(file, Refused):
                raise Unreadable(file.cause)
            if is_receipt(file.parts[-1]):
                receipts[file.parts[-1]] = file.opening().decode("utf-8-sig", errors="replace")
            found.append(_look_at(file, recognise, keep, named=path.is_file() and file.parts == (path.name,)))
        except Unreadable as error:
            found.append(_Found(file.parts, problem=str(error)))
    # In nbgrader's submitted/STUDENT/ASSIGNMENT, even a class of one is no wrapping folder.
    is_filed = path.resolve().name == "submitted" or any(len(each.parts) == 3 and each.timestamp for each in found)
    wrapped = _is_wrapped([each.parts for each in found]) and not is_filed
    owner = (senders([(student, "")], {})[0] or Sender(student, student)) if student else None
    by_student: dict[str, list[tuple[Sender, _Found]]] = defaultdict(list)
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


def _look_at(file: File, recognise: Recogniser, keep: Keeper | None, named: bool) -> _Found:
    name = file.parts[-1].lower()
    expected = named or re.search(r"\.ipynb( ?\(\d+\))?(\.json|\.txt)?$", name)
    if not named and _SCRIPT.search(name):
        return _look_at_script(file, recognise)
    if not expected:
        may_be = name.endswith((".json", ".txt")) or not re.search(r"\.\w{1,5}$", name)
        if not may_be or not re.search(rb'"(cells|nbformat|worksheets)"\s*:', file.opening()):
            stamp = file.opening(40).decode(errors="replace") if name == "timestamp.txt" else ""
            return _Found(file.parts, size=file.size, timestamp=re.sub(r"\.\d+", "", stamp).strip())
    notebook = read_notebook(file.read())
    for address in notebook.pictures.values() if keep else ():
        assert keep
        keep(address.encode())
    return _recognised(file, notebook, recognise)


def _look_at_script(file: File, recognise: Recogniser) -> _Found:
    """A script is a hand-in if it was a notebook for one of the exercises. Any other is a module of the student's."""
    with suppress(Unreadable):
        if (found := _recognised(file, read_notebook(file.read()), recognise)).exercise:
            return replace(found, is_script=True)
    return _Found(file.parts, size=file.size)


def _recognised(file: File, notebook: Notebook, recognise: Recogniser) -> _Found:
    # Interned, since most of each notebook is the lesson, which the whole class shares.
    cells = tuple(replace(cell, source=sys.intern(cell.source)) for cell in map(without_key, notebook.cells))
    return _Found(file.parts, cells, recognise(notebook, "/".join(file.parts).lower()) or "", size=file.size)


def _is_wrapped(paths: Sequence[Parts]) -> bool:
    """Whether all lies in one folder that holds only folders (or zips, which count as folders)."""
    paths = [
        parts
        for parts in paths
        if not (len(parts) <= 2 and _NOT_A_HAND_IN.fullmatch(parts[-1]) and ".ipynb" not in parts[-1])
    ]
    return len({parts[0] for parts in paths}) == 1 and all(
        len(parts) > 2 or parts[-1].lower().endswith(".zip") for parts in paths
    )


def _sender_by_place(found: _Found, wrapped: bool) -> Sender | None:
    parts = found.parts[1:] if wrapped and len(found.parts) > 1 else found.parts
    if len(parts) == 1 and found.cells is None and not found.problem and _NOT_A_HAND_IN.fullmatch(parts[0]):
        return None
    name = stem_of(parts[0]) if len(parts) == 1 or parts[0].lower().endswith(".zip") else parts[0]
    return Sender(name, name)


def _of_one_student(files: Sequence[tuple[Sender, _Found]]) -> Iterator[tuple[Submission, dict[str, Parts]]]:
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
            own, notes = beside(each.parts, others)
            submission = Submission(sender, file, exercise=each.exercise, notes=tuple(notes), cells=each.cells)
            note = "This notebook answers none of the exercises being graded, so it was not run."
            yield submission if each.exercise else replace(submission, status="unmatched", notes=(note,)), own
    if not any(found.problem or found.cells is not None for _, found in files):
        names = [code(found.parts[-1]) for _, found in files if not is_receipt(found.parts[-1])]
        shown = [*names[:8], f"{len(names) - 8} more"] if len(names) > 8 else names
        note = f"No notebook was handed in, only {listed(shown)}." if names else "No file was handed in."
        yield Submission(files[0][0], "/".join(files[0][1].parts), status="unreadable", notes=(note,)), {}


def _students_folders(paths: Sequence[Path]) -> dict[Path, str]:
    """`subs/*` names each student's folder, where `subs late` names two of the class's."""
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
    """For a PATH inside one student's folder of an nbgrader course."""
    places = (path.resolve(), *list(path.resolve().parents)[:2])
    # Alone, the name `submitted` may be any class's folder.
    is_filed = (places[0] if path.is_dir() else places[0].parent).parent.parent.name == "submitted"
    is_filed = is_filed and (path.is_file() or any(path.glob("*.ipynb")))
    found = (place for place in places if place.parent.name == "submitted")
    return next((each.name for each in found if is_filed or (each.parent.parent / "source").is_dir()), "")
