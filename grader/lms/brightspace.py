"""Brightspace: the names in its download."""

import re
from contextlib import suppress

from dateutil import parser as dates

from grader.lms.interface import Entry, Sender, order_of

IS_DISTINCTIVE = True
_ENTRY = re.compile(r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- (?P<when>[^-]*\d{4}[^-]*?)(?: - |$)")


def sender(entry: Entry) -> Sender | None:
    found = _ENTRY.match(entry.name)
    if not found:
        return None
    submitted = ""
    with suppress(ValueError, OverflowError):  # A month in another language leaves the time unknown.
        submitted = str(dates.parse(re.sub(r" (\d{1,2})(\d\d)( ?[AP]M)?$", r" \1:\2\3", found["when"], flags=re.I)))
    return Sender(
        f"brightspace {found['id']}",
        found["name"],
        found["id"],
        "brightspace",
        False,
        submitted,
        order_of(submitted),
        found[0],
    )
