"""Who handed a file in, from the names that an LMS gives the entries of its download."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from dateutil import parser as dates

from grader.model import Record

Parts = tuple[str, ...]

_CANVAS = (
    re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)_(?:(?P<order>\d+)_|(?=(?:text|link)\.html$))"),
    re.compile(
        r"(?P<name>[^_ ]*)_(?P<late>(?i:LATE)_)?(?P<id>[1-9]\d*)_(?:(?P<order>[1-9]\d*)_|(?=(?:text|link)\.html$))"
    ),
)
_MOODLE = re.compile(r"(?P<name>.*)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext|[a-z]+)_?")
_BLACKBOARD = re.compile(r"(?P<who>.+?)_attempt_(?P<day>\d{4}-\d\d-\d\d)-(?P<time>\d\d-\d\d-\d\d)(?:_|\.txt$)")
_BRIGHTSPACE = re.compile(r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- (?P<when>[^-]*\d{4}[^-]*?)(?: - |$)")


class Sender(Record, frozen=True):
    key: str  # Differs between two students of one name.
    name: str
    id: str = ""
    lms: str = ""
    late: bool = False
    submitted: str = ""
    order: int = 0  # Larger for a later attempt; 0 where that isn't known.
    prefix: str = ""  # What the name of a feedback file must start with, for the LMS to take it back.


def is_receipt(name: str) -> bool:
    return bool((found := _BLACKBOARD.match(name)) and found[0] == name)


def senders(paths: Sequence[Parts], receipts: Mapping[str, str]) -> list[Sender | None]:
    """For each path in one download. The outermost name counts, since students choose the inner ones."""
    in_folder: dict[Parts, set[str]] = defaultdict(set)
    for parts in paths:
        for depth, part in enumerate(parts):
            if sender := _canvas(part):
                in_folder[parts[:depth]].add(sender.key)

    def sender_of(parts: Parts) -> Sender | None:
        for depth, part in enumerate(parts):
            # A name like ada/hw_2026_1012_final.ipynb is Canvas's only by chance.
            is_flat = depth == 0 or len(in_folder[parts[:depth]]) > 1 or len(top) == 1 == depth
            sender = _moodle(part, depth < len(parts) - 1) or _blackboard(part, receipts) or _brightspace(part)
            if sender := sender or (_canvas(part) if is_flat else None):
                return sender
        return None

    top = {parts[0] for parts in paths}
    return [sender_of(parts) for parts in paths]


def _canvas(part: str) -> Sender | None:
    found = _CANVAS[0].match(part) or _CANVAS[1].match(part)
    if not found:
        return None
    name = f"anon_{found['id']}" if found["name"] == "anon" else found["name"] or found["id"]
    order = int((found["order"] or "0")[:18])
    return Sender(f"canvas {name} {found['id']}", name, found["id"], "canvas", bool(found["late"]), "", order, found[0])


def _moodle(part: str, has_inside: bool) -> Sender | None:
    found = _MOODLE.match(part)
    if not found:
        return None
    prefix = f"{part}/" if has_inside and found[0] == part else found[0]
    return Sender(f"moodle {found['id']}", found["name"].strip() or found["id"], found["id"], "moodle", prefix=prefix)


def _blackboard(part: str, receipts: Mapping[str, str]) -> Sender | None:
    found = _BLACKBOARD.match(part)
    if not found:
        return None
    # Both the assignment and the user name may hold underscores, so only the receipt can part them for sure.
    receipt = receipts.get(f"{found['who']}_attempt_{found['day']}-{found['time']}.txt", "")
    named = re.match(r"[^:\n]{1,30}: *(?P<name>.+) \((?P<id>[^()]+)\)\s*$", receipt.partition("\n")[0][:300])
    user = named["id"] if named else found["who"].rpartition("_")[2]
    submitted = f"{found['day']} {found['time'].replace('-', ':')}"
    return Sender(
        f"blackboard {found['who']}",
        named["name"] if named else user,
        user,
        "blackboard",
        False,
        submitted,
        _order(submitted),
    )


def _brightspace(part: str) -> Sender | None:
    found = _BRIGHTSPACE.match(part)
    if not found:
        return None
    submitted = ""
    with suppress(ValueError, OverflowError):  # A month in another language leaves the time unknown.
        submitted = str(dates.parse(re.sub(r" (\d{1,2})(\d\d)( ?[AP]M)?$", r" \1:\2\3", found["when"], flags=re.I)))
    return Sender(
        f"brightspace {found['id']}", found["name"], found["id"], "brightspace", False, submitted, _order(submitted)
    )


def _order(moment: str) -> int:
    return int(re.sub(r"\D", "", moment)[:14] or 0)


def stem_of(file_name: str) -> str:
    return (
        re.sub(r"(?i)\.ipynb(\.\w+)?$", "", file_name)
        if ".ipynb" in file_name.lower()
        else PurePosixPath(file_name).stem
    )
