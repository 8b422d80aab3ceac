"""The gradebook: one SQLite file in the output folder, with every attempt, its result, and facts about the class."""

import ast
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import filelock
import msgspec
from msgspec.structs import replace

from grader.common.base import Cell, GraderError, Record, digest
from grader.common.results import GradedSubmission, Result
from grader.gradebook import schema
from grader.gradebook.intake.submissions import Submission

T = TypeVar("T")

_PATIENCE = 120  # seconds, for another command's transaction
_MOST_UNSAVED = 32 * 2**20  # bytes
# Any result may change with these facts.
_OF_THE_CLASS = (
    "roster",
    "sheet",
    "groups",
    "assignment rosters",
    "assignment groups",
    "outlines",
    "schedule",
    "offered",
)
_decode_details, _decode_result = msgspec.json.Decoder(Submission).decode, msgspec.json.Decoder(Result).decode


class Row(Record, frozen=True):
    """One attempt, as it is stored. None is ever deleted."""

    id: int
    submission: Submission  # Without its cells.
    result: Result | None
    arrival: int  # Which run of `grader grade` first saw this work.
    content: str  # A digest of the work.
    stamp: str  # A digest of the work together with all that it is to be graded with.
    is_current: bool  # It has been graded with the solution as that was last seen.
    is_gone: bool  # It wasn't there when its folder or zip was last graded.
    received: str
    revision: int
    returned: int  # Which run last found the same work again, in a new folder or zip.

    @property
    def path(self) -> str:
        """The attempt's file, after the name of its folder or zip, since two of those may hold the same names."""
        origin, file = Path(ast.literal_eval(self.submission.origin or "''")), self.submission.file
        return (
            file
            if not origin.name or file == origin.name or file.startswith(f"{origin.name}/")
            else f"{origin.name}/{file}"
        )


class Gradebook:
    """An open gradebook. Any number of commands may have the file open, but one object serves one thread at a time."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder = folder
        self.db = database
        self._unsaved: dict[str, bytes] = {}
        self._unsaved_bytes = 0

    @classmethod
    @contextmanager
    def open(cls, folder: Path, create: bool = False) -> Iterator["Gradebook"]:
        """Opens the gradebook in this folder, and migrates it if it is from an older version."""
        path = folder / "gradebook.sqlite"
        if not create and not path.is_file():
            raise GraderError(f"{folder} holds no gradebook. Run `grader grade` first, or name its folder with --out.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".lock").touch()
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise GraderError(f"{folder} can't be used as the output folder: {error.strerror}.") from None
        # No write-ahead log: the gradebook stays one file, which may be copied or lie on a network drive.
        database = sqlite3.connect(path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False)
        with closing(database):
            book = cls(folder, database)
            if not schema.is_up_to_date(database, path):
                with book.grading(), book.writing():
                    schema.migrate(database)
            yield book

    @contextmanager
    def grading(self, patience: float = 3) -> Iterator[None]:
        """Holds the lock that lets only one command grade at a time. The lock is released however the process ends."""
        try:
            lock = filelock.FileLock(self.folder / ".lock").acquire(timeout=patience)
        except filelock.Timeout:
            raise GraderError(
                f"Another grader command is grading into {self.folder}. Wait for it, or end it, and try again."
            ) from None
        with lock:
            yield

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        """Runs the block in a transaction, or in the one that is already open."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute(begin)
        try:
            yield
            self.db.commit()
        finally:
            self.db.rollback()

    def keep(self, content: bytes) -> str:
        """Queues a picture or a student's file to be stored once for the whole class, and returns its digest."""
        key = digest(content)
        if (
            key not in self._unsaved
            and not self.db.execute("SELECT 1 FROM own_files WHERE digest = ?", (key,)).fetchall()
        ):
            self._unsaved[key] = content
            self._unsaved_bytes += len(content)
        if self._unsaved_bytes > _MOST_UNSAVED:
            self.save_kept()
        return key

    def save_kept(self) -> None:
        with self.writing():
            self.db.executemany("INSERT OR IGNORE INTO own_files VALUES (?, ?)", self._unsaved.items())
        self._unsaved, self._unsaved_bytes = {}, 0

    def kept(self, key: str) -> bytes:
        """Returns the stored file with this digest, or no bytes."""
        found = self.db.execute("SELECT content FROM own_files WHERE digest = ?", (key,)).fetchall()
        return bytes(found[0][0]) if found else b""

    def own_files(self, row: int) -> dict[str, bytes]:
        """Returns the files that were handed in beside an attempt, by name."""
        return dict(
            self.db.execute(
                "SELECT own.key, own_files.content FROM submissions, json_each(details, '$.own') AS own"
                " JOIN own_files ON digest = own.value WHERE submissions.id = ?",
                (row,),
            )
        )

    def pending(self, cache_keys: Mapping[str, str]) -> list[tuple[int, str]]:
        """Returns the id and exercise of each attempt that may count, and has no result under its exercise's cache
        key.
        """
        with self.writing():
            self.remember("cache keys", self.recall("cache keys", dict[str, str]) | dict(cache_keys))
            changed = self.db.executemany(
                "UPDATE submissions SET due = content || :stamp WHERE exercise = :name AND due != content || :stamp",
                [{"name": name, "stamp": stamp} for name, stamp in cache_keys.items()],
            )
            if changed.rowcount > 0:
                self.regroup()
        rows = self.db.execute(
            """
            SELECT id, exercise FROM submissions AS this WHERE (done IS NOT due OR failed) AND (
                NOT gone OR student IN (SELECT student FROM journal WHERE kind IN ('choice', 'dropped'))
                OR NOT EXISTS (SELECT 1 FROM submissions WHERE NOT gone
                               AND (student, exercise, origin) = (this.student, this.exercise, this.origin)))
            ORDER BY id
            """
        )
        return [(row, exercise) for row, exercise in rows if exercise in cache_keys]

    def exercises(self) -> list[str]:
        names = self.db.execute("SELECT DISTINCT exercise FROM submissions WHERE exercise != '' ORDER BY 1")
        return [name for (name,) in names]

    def save(self, row: int, graded: GradedSubmission, cache_key: str) -> None:
        """Stores a result with the cache key that it was graded under, which may be out of date by now."""
        result, run = as_json(graded.result), packed(replace(graded, result=Result()))
        with self.writing():
            self.db.execute(
                "UPDATE submissions SET done = content || ?, result = ?, failed = ?,"
                " revision = (SELECT max(revision) + 1 FROM submissions) WHERE id = ?",
                (cache_key, result, graded.result.status == "failed", row),
            )
            self.db.execute("UPDATE notebooks SET run = ? WHERE id = ?", (run, row))

    def rows(self, after_revision: int = -1) -> list[Row]:
        """Returns the attempts in order, or only those whose results were saved after a revision."""
        return self._rows("revision > ?", after_revision)

    def row(self, number: int) -> Row:
        return self._rows("id = ?", number)[0]

    def _rows(self, condition: str, value: int) -> list[Row]:
        found = self.db.execute(
            "SELECT id, details, exercise, result, arrival, content, due, done IS due, gone, received, revision,"
            f" returned FROM submissions WHERE {condition}",
            (value,),
        ).fetchall()
        return [
            Row(row, replace(_decode_details(details), exercise=exercise), result and _decode_result(result), *rest)
            for row, details, exercise, result, *rest in sorted(found)
        ]

    def cells(self, row: int) -> tuple[Cell, ...]:
        ((cells,),) = self.db.execute("SELECT cells FROM notebooks WHERE id = ?", (row,))
        return unpacked(cells, tuple[Cell, ...])

    def run(self, row: int) -> GradedSubmission:
        """Returns the outputs and failures of an attempt's run. Its result is in the attempt's `Row`."""
        ((run,),) = self.db.execute("SELECT run FROM notebooks WHERE id = ?", (row,))
        return unpacked(run, GradedSubmission) if run else GradedSubmission(Result())

    def recall(self, name: str, kind: type[T]) -> T:
        """Returns a fact that `remember` stored, such as the roster, or an empty `kind` if there is none."""
        found = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchall()
        return msgspec.json.decode(found[0][0], type=kind) if found else kind()

    def remember(self, name: str, value: object) -> None:
        with self.writing():
            changed = self.db.execute(
                "INSERT INTO facts VALUES (:name, :value) ON CONFLICT (name) DO UPDATE SET value = :value"
                " WHERE value != :value",
                {"name": name, "value": as_json(value)},
            )
            if changed.rowcount and name in _OF_THE_CLASS:
                self.regroup()

    def regroup(self) -> None:
        """Tells other commands that more has changed than a result or a mark."""
        self.remember("edition", self.recall("edition", int) + 1)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def as_json(obj: Any) -> str:
    return msgspec.json.encode(obj).decode()


def packed(obj: Any) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(obj), level=1)


def unpacked(content: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(zlib.decompress(content), type=kind)
