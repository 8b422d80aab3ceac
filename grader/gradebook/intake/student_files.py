"""The modules and data that a student hands in beside a notebook."""

import re
from collections.abc import Iterator, Sequence

from grader.common.paths import path_clashes
from grader.common.wording import code
from grader.lms.blackboard import is_receipt
from grader.lms.interface import Parts, Sender

MOST_BYTES, MOST_FILES = 50 * 1024**2, 1000  # for one notebook
_NOT_FOR_A_RUN = re.compile(r"(?i).*\.(ipynb|pdf|html?|docx?|pptx?|pyc)|timestamp\.txt|__zip_filename__")


def files_beside(notebook: Parts, files: Sequence[tuple[Sender, Parts, int]]) -> tuple[dict[str, Parts], list[str]]:
    """Chooses which of a student's files (each a sender, a path and a size) go with this notebook.

    Returns the path of each by the name that the notebook knows it by, and notes on any that are over the limit.
    """
    found: dict[str, Parts] = {}
    left_out, bytes_left = [], MOST_BYTES
    for sender, parts, size in sorted(files, key=lambda each: (not each[1][-1].endswith(".py"), each[2], each[1])):
        if parts[: len(notebook) - 1] != notebook[:-1] or _NOT_FOR_A_RUN.fullmatch(parts[-1]) or is_receipt(parts[-1]):
            continue
        if size > bytes_left or len(found) >= MOST_FILES:
            left_out.append(parts[-1])
            continue
        bytes_left -= size
        for name in _names(sender, parts[len(notebook) - 1 :]):
            if not path_clashes(name, found):
                found[name] = parts
    note = f"was left out: a notebook's own files may be {MOST_FILES:,} and {MOST_BYTES // 2**20} MB in all."
    return found, [f"{code(name)} {note}" for name in left_out[:3]]


def _names(sender: Sender, parts: Parts) -> Iterator[str]:
    """Yields the names that a file may have had before an LMS put the student's name in front, or numbered it."""
    name = "/".join(parts).removeprefix(sender.prefix)
    for each in dict.fromkeys([name, re.sub(r"-\d+(?=\.\w+$)", "", name) if sender.lms == "canvas" else name]):
        if (
            all(0 < len(part.encode()) < 200 and part != ".." and "\0" not in part for part in each.split("/"))
            and len(each) < 500
        ):
            yield each
