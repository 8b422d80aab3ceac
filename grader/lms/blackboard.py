"""Blackboard: the names and receipts in its download."""

import re

from grader.lms.interface import Entry, Sender, order_of

IS_DISTINCTIVE = True
# The word for an attempt is translated.
_ENTRY = re.compile(
    r"(?P<who>.+?(?=_attempt_)|.+?_.+?)_(?P<attempt>[^\W\d_]+(?:"
    r" [^\W\d_]+)?)_(?P<day>\d{4}-\d\d-\d\d)-(?P<time>\d\d-\d\d-\d\d)(?:_|\.txt$)"
)


def sender(entry: Entry) -> Sender | None:
    found = _ENTRY.match(entry.name)
    if not found:
        return None
    # Both the assignment and the user name may hold underscores, so only the receipt can part them for sure.
    receipt = entry.receipts.get(f"{found['who']}_{found['attempt']}_{found['day']}-{found['time']}.txt", "")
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
        order_of(submitted),
        found[0],
    )


def is_receipt(name: str) -> bool:
    return bool((found := _ENTRY.match(name)) and found[0] == name)
