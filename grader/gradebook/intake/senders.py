"""Who handed a file in, from the names that an LMS gives the entries of its download."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from grader.lms.interface import Entry, Lms, Parts, Sender
from grader.lms.registry import SYSTEMS


def senders(paths: Sequence[Parts], receipts: Mapping[str, str]) -> list[Sender | None]:
    """Returns the sender of each path in one download, or None where no LMS named it.

    The outermost name counts, since students choose the inner ones. `receipts` are the texts of Blackboard's receipts.
    """

    def readings(parts: Parts) -> Iterator[tuple[int, Lms, Sender]]:
        for depth, part in enumerate(parts):
            entry = Entry(part, depth < len(parts) - 1, receipts)
            yield from ((depth, lms, sender) for lms in SYSTEMS if (sender := lms.sender(entry)))

    top = {parts[0] for parts in paths}
    in_folder: dict[tuple[Parts, str], set[str]] = defaultdict(set)
    for parts in paths:
        for depth, _, sender in readings(parts):
            in_folder[parts[:depth], sender.lms].add(sender.key)

    def sender_of(parts: Parts) -> Sender | None:
        for depth, lms, sender in readings(parts):
            # A name like ada/hw_2026_1012_final.ipynb is Canvas's only by chance.
            is_flat = depth == 0 or len(in_folder[parts[:depth], sender.lms]) > 1 or len(top) == 1 == depth
            if lms.IS_DISTINCTIVE or is_flat:
                return sender
        return None

    return [sender_of(parts) for parts in paths]


def stem_of(file_name: str) -> str:
    """Returns a file's name without its suffix, or without both in a name such as `ada.ipynb.txt`."""
    return (
        re.sub(r"(?i)\.ipynb(\.\w+)?$", "", file_name)
        if ".ipynb" in file_name.lower()
        else PurePosixPath(file_name).stem
    )
