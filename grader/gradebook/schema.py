"""The gradebook's tables, and the migrations that bring an older gradebook up to date."""

import json
import sqlite3
from collections.abc import Callable
from pathlib import Path

from grader.common.base import GraderError


def _marks_into_the_journal(database: sqlite3.Connection) -> None:
    """Moves version 1's manual marks into the journal, each tied to the attempt and points that last counted."""
    for step, (student, exercise, question, score, comment, basis) in enumerate(
        database.execute("SELECT * FROM manual_marks ORDER BY rowid").fetchall(), 1
    ):
        mark = {"type": "HandMark", "score": score, "comment": comment, "shown": basis, "out_of": None}
        for row, content, result in database.execute(
            "SELECT id, content, result FROM submissions WHERE (student, exercise) = (?, ?) AND result NOT NULL"
            " ORDER BY json_extract(details, '$.sender.order'), arrival, json_extract(result, '$.score'), id DESC",
            (student, exercise),
        ):
            for each in (each for each in json.loads(result)["questions"] if each["id"] == question):
                share = None if each["score"] is None else round(each["score"] / (each["max_score"] or 1), 4)
                mark |= {"out_of": each["max_score"], "submission": row, "content": content, "automatic": share}
        database.execute(
            "INSERT INTO journal VALUES (NULL, ?, '', '', 'marked', 'mark', ?, ?, ?, ?)",
            (step, student, exercise, question, json.dumps(mark)),
        )
    database.execute("DROP TABLE manual_marks")


# The schema's version is how many of these have run. Add to the end; never edit one that is released.
MIGRATIONS: list[list[str | Callable[[sqlite3.Connection], None]]] = [
    [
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
    ],
    [
        """
        CREATE TABLE own_files (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
        CREATE TABLE attempts (
            id INTEGER PRIMARY KEY, student TEXT NOT NULL, exercise TEXT NOT NULL, file TEXT NOT NULL,
            origin TEXT NOT NULL, arrival INTEGER NOT NULL, details TEXT NOT NULL, content TEXT NOT NULL,
            due TEXT NOT NULL DEFAULT '', done TEXT, result TEXT, failed INTEGER,
            received TEXT NOT NULL DEFAULT '', gone INTEGER NOT NULL DEFAULT 0, revision INTEGER NOT NULL DEFAULT 0,
            returned INTEGER NOT NULL DEFAULT 0,
            UNIQUE (student, exercise, file, content));
        INSERT INTO attempts SELECT *, '', 0, 0, 0 FROM submissions;
        DROP TABLE submissions;
        ALTER TABLE attempts RENAME TO submissions;
        CREATE INDEX revisions ON submissions (revision);
        CREATE TABLE journal (
            id INTEGER PRIMARY KEY, step INTEGER NOT NULL, marker TEXT NOT NULL, at TEXT NOT NULL, action TEXT NOT NULL,
            kind TEXT NOT NULL, student TEXT NOT NULL, exercise TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL);
        """,
        _marks_into_the_journal,
    ],
    [
        """
        CREATE TABLE accounts (
            id INTEGER PRIMARY KEY, role TEXT NOT NULL, person TEXT NOT NULL, is_active INTEGER NOT NULL,
            salt TEXT NOT NULL, link_digest TEXT UNIQUE);
        CREATE TABLE hand_ins (
            id INTEGER PRIMARY KEY, account INTEGER NOT NULL REFERENCES accounts, exercise TEXT NOT NULL,
            attempt INTEGER NOT NULL UNIQUE REFERENCES submissions, arrived TEXT NOT NULL, name TEXT NOT NULL,
            file TEXT NOT NULL REFERENCES own_files, team TEXT NOT NULL);
        CREATE INDEX hand_ins_by_account ON hand_ins (account);
        CREATE INDEX hand_ins_by_team ON hand_ins (team);
        CREATE TABLE early_results (
            attempt INTEGER PRIMARY KEY REFERENCES submissions, stamp TEXT NOT NULL, result TEXT NOT NULL,
            run BLOB NOT NULL);
        CREATE TABLE started_jobs (
            attempt INTEGER PRIMARY KEY REFERENCES submissions, starts INTEGER NOT NULL, not_before REAL NOT NULL);
        CREATE TABLE queries (
            id INTEGER PRIMARY KEY, attempt INTEGER NOT NULL REFERENCES submissions, question TEXT NOT NULL,
            asked TEXT NOT NULL, text TEXT NOT NULL, marker TEXT NOT NULL DEFAULT '', reply TEXT NOT NULL DEFAULT '');
        CREATE INDEX queries_by_attempt ON queries (attempt);
        CREATE INDEX journal_kinds ON journal (kind);
        CREATE INDEX arrivals ON submissions (arrival, returned);
        """,
    ],
]


def is_up_to_date(database: sqlite3.Connection, path: Path) -> bool:
    """Whether the gradebook needs no migration. Raises `GraderError` if it is no gradebook, or is too new."""
    try:
        version = _version(database)
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        raise GraderError(f"{path} is not a gradebook. It has been left as it is; choose another --out.") from None
    if version > len(MIGRATIONS):
        raise GraderError(f"{path} was written by a newer grader-kit. Upgrade to open it.")
    return version == len(MIGRATIONS)


def migrate(database: sqlite3.Connection) -> None:
    """Runs the migrations that the gradebook lacks. Call it inside a transaction."""
    for step in (each for steps in MIGRATIONS[_version(database) :] for each in steps):
        if callable(step):
            step(database)
        else:
            for statement in step.split(";"):
                database.execute(statement)
    database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
