"""Reads the id that a student types into a notebook, and picks their variant of the data from it.

Stubs that were handed out make the same choice, so the way in which it is made must never change.
"""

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


def id_from_value(obj: object) -> str:
    """Returns the id in the value of `student_id`, which is a number if the student left out the quotes."""
    if isinstance(obj, numbers.Real) and not isinstance(obj, bool) and obj < 1e100 and not (obj < 0 or obj % 1):
        return str(obj).removesuffix(".0")
    return " ".join(obj[:200].split()) if isinstance(obj, str) else ""


def id_typed_in(source: str) -> str:
    """Returns the id that a cell's code assigns to `student_id`, or "" if it assigns none."""
    found = re.findall(rf"""(?m)^{STUDENT_ID} *= *(?:["']([^"'\n]*)["']|([1-9]\d*)\b)""", source)
    return next(filter(None, (id_from_value(quoted or digits) for quoted, digits in found)), "")


def unquoted_id_in(source: str) -> str:
    """Returns an id that was typed without quotes, as in `student_id = ab123`, or ""."""
    return id_from_value(next(iter(re.findall(rf"(?m)^{STUDENT_ID} *= *([\w@. -]*\w)[ \t]*(?:#.*)?$", source)), ""))


def edition_in(source: str) -> tuple[int, str] | None:
    """Returns the number of variants and their edition, from the comment that the build puts into a stub."""
    found = re.search(EDITION.format(r"([1-9]\d{0,2})", r"(\w*)"), source)
    return (int(found[1]), found[2]) if found else None


def normalised_id(text: str) -> str:
    """Returns the id without case, spaces, leading zeros or the domain of an email address."""
    letters = (
        letter for letter in unicodedata.normalize("NFKC", text).casefold() if unicodedata.category(letter) != "Cf"
    )
    joined = "".join("".join(letters).split())
    joined = joined.partition("@")[0] or joined
    return joined.lstrip("0") or joined[:1]


def variant_for(student_id: str, count: int) -> int:
    """Returns a student's variant, from 1 to `count`, or `ORIGINAL` if the id is empty.

    It uses rendezvous hashing, so that adding variants moves as few students as possible.
    """
    if not (plain := normalised_id(student_id)):
        return ORIGINAL
    name = plain.encode(errors="replace")
    return max(range(1, count + 1), key=lambda each: hashlib.sha256(b"%d %b" % (each, name)).digest())
