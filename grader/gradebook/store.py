"""The SQLite file in the output folder: what was handed in, each result, and the marks that people gave."""

import hashlib
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import filelock
import msgspec
from msgspec.structs import replace

from grader.intake.submissions import Submission
from grader.model.base import Cell, GraderError, Record
from grader.model.results import Graded, Result

T = TypeVar("T")

# The schema's version is how many of these have run. Add to the end; never edit one that is released.
MIGRATIONS = [
    """
    CREATE TABLE submissions (
        id INTEGER PRIMARY KEY, student TEXT NOT NULL, exercise TEXT NOT NULL, file TEXT NOT NULL,
        origin TEXT NOT NULL, arrival INTEGER NOT NULL, details TEXT NOT NULL, content TEXT NOT NULL,
        due TEXT NOT NULL DEFAULT '', done TEXT, result TEXT, failed INTEGER,
        UNIQUE (student, exercise, file));
    CREATE TABLE notebooks (
        id INTEGER PRIMARY KEY REFERENCES submissions ON DELETE CASCADE, cells BLOB NOT NULL, run BLOB);
    CREATE TABLE manual_marks (
        student TEXT, exercise TEXT, question TEXT, score REAL NOT NULL, comment TEXT NOT NULL, basis TEXT NOT NULL,
        PRIMARY KEY (student, exercise, question));
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    """,
    "CREATE TABLE own_files (digest TEXT PRIMARY KEY, content BLOB NOT NULL)",
]
_UPSERT = """
    INSERT INTO submissions (student, exercise, file, origin, arrival, details, content) VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (student, exercise, file) DO UPDATE SET
        origin = excluded.origin, details = excluded.details, content = excluded.content,
        arrival = CASE content WHEN excluded.content THEN arrival ELSE excluded.arrival END,
        due = CASE content WHEN excluded.content THEN due ELSE '' END
"""


class Row(Record, frozen=True):
    id: int
    submission: Submission  # Without its cells.
    arrival: int
    stamp: str
    result: Result | None  # None until it has been graded as it now stands.


class ManualMark(Record, frozen=True):
    score: float
    comment: str
    basis: str  # A digest of the answer that the person saw.


def digest(*things: object) -> str:
    return hashlib.blake2b(msgspec.msgpack.encode(things), digest_size=16).hexdigest()


class Gradebook:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder = folder
        self._db = database

    @classmethod
    @contextmanager
    def open(cls, folder: Path, create: bool = False) -> Iterator["Gradebook"]:
        """As its one writer. The lock goes with the process, however that ends."""
        path = folder / "gradebook.sqlite"
        if not create and not path.is_file():
            raise GraderError(f"{folder} holds no gradebook. Run `grader grade` first, or name its folder with --out.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
        except filelock.Timeout:
            raise GraderError(
                f"Another grader command is using {folder}. Wait for it, or end it, and try again."
            ) from None
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise GraderError(f"{folder} can't be used as the output folder: {error.strerror}.") from None
        with lock, closing(sqlite3.connect(path, check_same_thread=False)) as database:
            _migrate(database, path)
            yield cls(folder, database)

    def take_in(self, submissions: Sequence[Submission]) -> None:
        """Adds what is new, updates what has changed, and keeps the rest."""
        (arrival,) = self._db.execute("SELECT coalesce(max(arrival), 0) + 1 FROM submissions").fetchone()
        by_student: dict[tuple[str, str], dict[tuple[str, str], str]] = defaultdict(dict)
        with self._db:
            for each in submissions:
                identity, content = (
                    (each.sender.key, each.exercise, each.file),
                    digest(each.cells, *sorted(each.own.items())),
                )
                by_student[each.sender.key, each.origin][each.exercise, each.file] = content
                details = _json(replace(each, cells=()))
                known = self._db.execute(
                    "SELECT content, details FROM submissions WHERE (student, exercise, file) = (?, ?, ?)", identity
                ).fetchone()
                if known == (content, details):
                    continue
                self._db.execute(_UPSERT, (*identity, each.origin, arrival, details, content))
                if not known or known[0] != content:
                    self._db.execute(
                        "REPLACE INTO notebooks (id, cells) SELECT id, ? FROM submissions "
                        "WHERE (student, exercise, file) = (?, ?, ?)",
                        (_packed(each.cells), *identity),
                    )
            self._drop_replaced(by_student)
            self._db.execute(
                "DELETE FROM own_files WHERE digest NOT IN (SELECT value FROM submissions, json_each(details, '$.own'))"
            )

    def keep(self, content: bytes) -> str:
        """A file that was handed in beside a notebook, once for the whole class. `take_in` commits it."""
        key = digest(content)
        if not self._db.execute("SELECT 1 FROM own_files WHERE digest = ?", (key,)).fetchone():
            self._db.execute("INSERT INTO own_files VALUES (?, ?)", (key, content))
        return key

    def own_files(self, row: int) -> dict[str, bytes]:
        return dict(
            self._db.execute(
                "SELECT own.key, own_files.content FROM submissions, json_each(details, '$.own') AS own"
                " JOIN own_files ON digest = own.value WHERE submissions.id = ?",
                (row,),
            )
        )

    def _drop_replaced(self, now: Mapping[tuple[str, str], Mapping[tuple[str, str], str]]) -> None:
        """A file that has gone from its place, and that another of the student's stands in for."""
        for row, student, origin, exercise, file, content in self._db.execute(
            "SELECT id, student, origin, exercise, file, content FROM submissions"
        ).fetchall():
            files = now.get((student, origin))
            if files and (exercise, file) not in files:
                same_work = not exercise or content in files.values() or any(exercise == each for each, _ in files)
                if same_work:
                    self._db.execute("DELETE FROM submissions WHERE id = ?", (row,))

    def pending(self, cache_keys: Mapping[str, str]) -> list[tuple[int, str]]:
        """Rows, with their exercise, that have no result for their content under these cache_keys (by exercise)."""
        with self._db:
            self._db.executemany(
                "UPDATE submissions SET due = content || :stamp WHERE exercise = :name AND due != content || :stamp",
                [{"name": name, "stamp": stamp} for name, stamp in cache_keys.items()],
            )
        rows = self._db.execute("SELECT id, exercise FROM submissions WHERE done IS NOT due OR failed")
        return [(row, exercise) for row, exercise in rows if exercise in cache_keys]

    def exercises(self) -> list[str]:
        return [
            name
            for (name,) in self._db.execute("SELECT DISTINCT exercise FROM submissions WHERE exercise != '' ORDER BY 1")
        ]

    def save(self, row: int, graded: Graded) -> None:
        with self._db:
            self._db.execute(
                "UPDATE submissions SET done = due, result = ?, failed = ? WHERE id = ?",
                (_json(graded.result), graded.result.status == "failed", row),
            )
            self._db.execute(
                "UPDATE notebooks SET run = ? WHERE id = ?", (_packed(replace(graded, result=Result())), row)
            )

    def rows(self) -> list[Row]:
        found = self._db.execute(
            "SELECT id, details, arrival, due, CASE done WHEN due THEN result END FROM submissions ORDER BY id"
        )
        return [
            Row(
                row,
                msgspec.json.decode(details, type=Submission),
                arrival,
                stamp,
                result and msgspec.json.decode(result, type=Result),
            )
            for row, details, arrival, stamp, result in found
        ]

    def cells(self, row: int) -> tuple[Cell, ...]:
        (cells,) = self._db.execute("SELECT cells FROM notebooks WHERE id = ?", (row,)).fetchone()
        return msgspec.msgpack.decode(zlib.decompress(cells), type=tuple[Cell, ...])

    def run(self, row: int) -> Graded:
        (run,) = self._db.execute("SELECT run FROM notebooks WHERE id = ?", (row,)).fetchone()
        return msgspec.msgpack.decode(zlib.decompress(run), type=Graded) if run else Graded(Result())

    def manual_marks(self) -> dict[tuple[str, str, str], ManualMark]:
        """By student, exercise and question, in the order in which they were first given."""
        return {row[:3]: ManualMark(*row[3:]) for row in self._db.execute("SELECT * FROM manual_marks ORDER BY rowid")}

    def set_manual_mark(self, place: tuple[str, str, str], mark: ManualMark | None) -> None:
        with self._db:
            if mark:
                self._db.execute(
                    "INSERT INTO manual_marks VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (student, exercise, question) "
                    "DO UPDATE SET score = excluded.score, comment = excluded.comment, basis = excluded.basis",
                    (*place, mark.score, mark.comment, mark.basis),
                )
            else:
                self._db.execute("DELETE FROM manual_marks WHERE (student, exercise, question) = (?, ?, ?)", place)

    def recall(self, name: str, kind: type[T]) -> T:
        """A remembered list or dict; an empty one if there is none."""
        row = self._db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return msgspec.json.decode(row[0], type=kind) if row else kind()

    def remember(self, name: str, value: object) -> None:
        with self._db:
            self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, _json(value)))


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    try:
        (version,) = database.execute("PRAGMA user_version").fetchone()
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        raise GraderError(f"{path} is not a gradebook. It has been left as it is; choose another --out.") from None
    if version > len(MIGRATIONS):
        raise GraderError(f"{path} was written by a newer grader-kit. Upgrade to open it.")
    database.execute("PRAGMA foreign_keys = ON")
    for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
        database.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")


def _json(thing: Any) -> str:
    return msgspec.json.encode(thing).decode()


def _packed(thing: Any) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(thing), level=1)
