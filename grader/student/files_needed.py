"""Chooses the files beside a student's notebook that go with it, for `grader check` and for handing in."""

import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from grader.common.base import Cell
from grader.common.paths import files_under
from grader.common.site_protocol import MOST_BYTES


def files_needed(folder: Path, cells: Sequence[Cell], given: Collection[int] = ()) -> dict[str, bytes]:
    """Returns the files in the folder that the code names or imports, itself or through a module of the student's.

    The rest of the folder may be anything. Files with the `given` checksums are the exercise's own, and are left out.
    """
    texts = ["\n".join(cell.source for cell in cells if cell.kind == "code")]
    entries = [path for path in sorted(folder.iterdir()) if path.name[0] != "."]
    found: dict[str, bytes] = {}
    seen: set[str] = set()
    while texts:
        for name in sorted(set(_mentioned(texts.pop(), entries)) - seen):
            seen.add(name)
            if (folder / name).stat().st_size <= MOST_BYTES and zlib.crc32(
                content := (folder / name).read_bytes()
            ) not in given:
                found[name] = content
                texts += [content.decode(errors="replace")] if name.endswith(".py") else []
    return found


def _mentioned(code: str, entries: Sequence[Path]) -> Iterator[str]:
    """Yields the files among these entries of a folder, or inside them, that the code names or imports."""
    words = set(re.findall(r"\w+", code))
    imported = set(re.findall(r"(?m)^[ \t]*(?:from|import) +(\w+)", code)) - {"grader"}
    for entry in entries:
        if entry.is_file() and entry.suffix != ".ipynb":
            if entry.name in code or (entry.suffix == ".py" and entry.stem in words):
                yield entry.name
        elif entry.name in imported or f"{entry.name}/" in code:
            for name in (f"{entry.name}/{inner}" for inner in files_under(entry) if (entry / inner).is_file()):
                if (name in code and not name.endswith(".ipynb")) or (entry.name in imported and name.endswith(".py")):
                    yield name
