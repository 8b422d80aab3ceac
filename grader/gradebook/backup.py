"""Packs a course and its gradebook into one zip. Unpacked anywhere, that is a course which `grader serve` can run."""

import os
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from grader.common.base import GraderError
from grader.common.paths import files_under
from grader.course.folder import Course
from grader.gradebook.site.accounts import KEY_FILE
from grader.gradebook.store import Gradebook


def write_backup(book: Gradebook, course: Course, path: Path) -> int:
    """Writes the zip, and returns how many attempts it holds. The site may be running meanwhile."""
    sources = [
        f"{folder}/{name}"
        for folder in ("solutions", "data", "exercises")
        for name in files_under(course.root / folder)
    ]
    sources += [path.name for path in course.root.glob("*.csv")]  # The roster is usually among them.
    sources += ["grader.toml", *(each.groups for each in course.schedule.assignments if each.groups)]
    files = {name: course.root / name for name in sources} | {f"grades/{KEY_FILE}": book.folder / KEY_FILE}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as scratch:
        files["grades/gradebook.sqlite"] = Path(scratch, "gradebook.sqlite")
        with closing(sqlite3.connect(files["grades/gradebook.sqlite"])) as copy:
            book.db.backup(copy)
            if copy.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
                raise GraderError(f"The gradebook in {book.folder} is damaged, so no backup was written.")
            ((attempts,),) = copy.execute("SELECT count(*) FROM submissions")
        with zipfile.ZipFile(
            packed := Path(scratch, "backup.zip"), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
        ) as archive:
            for name, source in files.items():
                if source.is_file():
                    archive.write(source, name)
        packed.chmod(0o600)
        os.replace(packed, path)
    return int(attempts)
