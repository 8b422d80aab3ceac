"""From the id that a student types to their variant of the data. Stubs that are out rely on this, so it stays."""

import hashlib
import numbers
import re
import unicodedata

STUDENT_ID = "student_id"
ID_CELL = f'''\
# Type your student id between the quotes, and run this cell.
# The id gives you data of your own. Where a cell below shows data, yours are used instead.
{STUDENT_ID} = ""
check("{STUDENT_ID}")'''
EDITION = "# The data come in {} variants, of edition {}."  # In the stub, since they may change once that is out.
ORIGINAL = 0  # The data as the author has them, which is what a notebook without an id works on.


def id_in(thing: object) -> str:
    """Some leave out the quotes."""
    if (
        isinstance(thing, numbers.Real)
        and not isinstance(thing, bool)
        and thing < 1e100
        and not (thing < 0 or thing % 1)
    ):
        return str(thing).removesuffix(".0")
    return " ".join(thing[:200].split()) if isinstance(thing, str) else ""


def id_typed_in(source: str) -> str:
    found = re.findall(rf"""(?m)^{STUDENT_ID} *= *(?:["']([^"'\n]*)["']|([1-9]\d*)\b)""", source)
    return next(filter(None, (id_in(quoted or digits) for quoted, digits in found)), "")


def unquoted_id_in(source: str) -> str:
    return id_in(next(iter(re.findall(rf"(?m)^{STUDENT_ID} *= *([\w@. -]*\w)[ \t]*(?:#.*)?$", source)), ""))


def edition_in(source: str) -> tuple[int, str] | None:
    found = re.search(EDITION.format(r"([1-9]\d{0,2})", r"(\w*)"), source)
    return (int(found[1]), found[2]) if found else None


def plain_id(text: str) -> str:
    """Without case, spaces, leading zeros or the domain of an email address."""
    letters = (each for each in unicodedata.normalize("NFKC", text).casefold() if unicodedata.category(each) != "Cf")
    joined = "".join("".join(letters).split())
    joined = joined.partition("@")[0] or joined
    return joined.lstrip("0") or joined[:1]


def variant_for(student_id: str, count: int) -> int:
    """From 1. By rendezvous hashing, so that adding variants moves as few students as it can."""
    if not (plain := plain_id(student_id)):
        return ORIGINAL
    name = plain.encode(errors="replace")
    return max(range(1, count + 1), key=lambda each: hashlib.sha256(b"%d %b" % (each, name)).digest())
