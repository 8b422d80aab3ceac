"""Chooses the files beside a student's notebook that go with it, for `grader check` and for handing in."""

import re
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path

from grader.common.base import Cell
from grader.common.site_protocol import MOST_BYTES


def files_needed(folder: Path, cells: Sequence[Cell], given: Collection[int] = ()) -> dict[str, bytes]:
    """Returns the files in the folder that the code names or imports, itself or through a module of the student's.

    The rest of the folder may be anything. Files with the `given` checksums are the exercise's own, and are left out.
    """
    texts = ["\n".join(cell.source for cell in cells if cell.kind == "code")]
    others = [
        path for path in sorted(folder.iterdir()) if path.is_file() and path.suffix != ".ipynb" and path.name[0] != "."
    ]
    found: dict[str, bytes] = {}
    while texts:
        text = texts.pop()
        words = set(re.findall(r"\w+", text))
        for path in [path for path in others if path.name in text or (path.suffix == ".py" and path.stem in words)]:
            others.remove(path)
            if path.stat().st_size <= MOST_BYTES and zlib.crc32(content := path.read_bytes()) not in given:
                found[path.name] = content
                texts += [content.decode(errors="replace")] if path.suffix == ".py" else []
    return found
