"""From the id that a student types to their variant of the data. Stubs that are out rely on this, so it stays."""

import hashlib
import numbers
import re
import unicodedata

STUDENT_ID = "student_id"
ID_CELL = f'''\
# Type your student id between the quotes, and run this cell. Your own data follow from it.
{STUDENT_ID} = ""
check("{STUDENT_ID}")'''
HOW_MANY = "# The data come in {} variants."  # In the stub, since `variants=` may change once that is out.
ORIGINAL = 0  # The data as the author has them, which is what a notebook without an id works on.


def id_in(thing: object) -> str:
    """Some leave out the quotes."""
    is_number = isinstance(thing, numbers.Integral) and not isinstance(thing, bool)
    return " ".join(str(thing)[:200].split()) if isinstance(thing, str) or is_number else ""


def id_typed_in(source: str) -> str:
    found = re.findall(rf"""(?m)^{STUDENT_ID} *= *(?:["']([^"'\n]*)["']|([1-9]\d*)\b)""", source)
    return next(filter(None, (id_in(quoted or digits) for quoted, digits in found)), "")


def variants_named_in(source: str) -> int:
    return int(next(iter(re.findall(HOW_MANY.format(r"(\d{1,3})"), source)), 0))


def plain_id(text: str) -> str:
    letters = (each for each in unicodedata.normalize("NFKC", text).casefold() if unicodedata.category(each) != "Cf")
    joined = "".join("".join(letters).split())
    return joined.lstrip("0") or joined[:1]


def variant_for(student_id: str, count: int) -> int:
    """From 1. By rendezvous hashing, so that adding variants moves as few students as it can."""
    if not (plain := plain_id(student_id)):
        return ORIGINAL
    name = plain.encode(errors="replace")
    return max(range(1, count + 1), key=lambda each: hashlib.sha256(b"%d %b" % (each, name)).digest())
