"""Helpers for writing messages, and plain explanations of Python's common errors.

Text between backticks is shown as code, so a student's text must pass through `code`, which removes its backticks.
"""

import html
import re
from collections.abc import Iterable

VERDICTS = {
    "correct": ("✓", "Correct"),
    "carried": ("✓", "Right method"),
    "partial": ("◐", "Partly right"),
    "wrong": ("✗", "Not right"),
    "unanswered": ("○", "Not answered"),
    "error": ("!", "Error"),
    "timeout": ("!", "Out of time"),
    "to_review": ("…", "To be marked"),
}


def as_html(message: str) -> str:
    """Escapes a message for HTML, and turns its backticks into `<code>` tags."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(message))


def clip(text: str, most: int = 200) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def code(text: str, most: int = 200) -> str:
    """Returns the text on one line between backticks, shortened if need be."""
    return f"`{clip(' '.join(text.replace('`', chr(39)).split()), most)}`"


def listed(items: Iterable[str], last: str = "and") -> str:
    """Joins items as in "a, b and c"."""
    *most, final = items
    return f"{', '.join(most)} {last} {final}" if most else final


def counted(number: int, noun: str, plural: str = "") -> str:
    """Returns a phrase such as "1 row" or "2,000 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def format_points(points: float) -> str:
    """Returns points without needless zeros. It keeps two decimals, or three if that is exact, as for 0.125."""
    return f"{points + 0.0:.{3 if round(points, 3) == round(points, 9) else 2}f}".rstrip("0").rstrip(".")


def signed_points(points: float) -> str:
    return f"{'−' if points < 0 else '+'}{format_points(abs(points))}"


ONE_STEP_GIVES = "That is just the value that one wrong step gives"
EARNS_PART = "so it earns part of the marks."
EDITED_SINCE = "This exercise seems to have changed since you got it"
USES_A_BLANK = "It uses something that is still the placeholder `...`: answer the earlier question first."
_ADVICE_BY_PATTERN = {
    r"'ellipsis'|Ellipsis": USES_A_BLANK,
    r"for (-|\*\* or pow\(\)|/): 'list'|and 'list'|multiply sequence": (
        "Plain lists don't do arithmetic entry by entry. Turn them into arrays with `np.array(...)`, or use a loop."
    ),
    r"NameError": "Python doesn't know that name here. Check its spelling and capitals, and that a cell above sets it.",
    r"unicodeescape|FileNotFoundError": (
        "The grader can't reach a path on your own computer. It has the exercise's files, and those that you hand in."
    ),
    r"IndentationError|TabError": "The lines of a block must be indented alike.",
    r"SyntaxError": (
        "Python couldn't read that line, so none of the cell ran. Look for a missing bracket, quote or colon."
    ),
    r"ModuleNotFoundError": (
        "That package isn't installed where notebooks are graded. If it is a file of your own, hand it in too."
    ),
    r"StdinNotImplementedError|EOFError": "Nobody is there to answer `input()` during grading.",
    r"SystemExit": "`exit()` ends the cell there.",
    r"ZeroDivisionError": "Something was divided by zero.",
    r"KeyError: (\d|.*\[\d.*(are in the|not in index))": (
        "On a pandas object, `[...]` looks up labels. For positions, use `.iloc[...]`, or `.to_numpy()` first."
    ),
    r"truth value of an? (Series|array|DataFrame)": (
        "`and`, `or`, `if` and `a < x < b` need one truth value. Join conditions on columns with `&` or `|`."
    ),
    r"Cannot perform 'r?(and|or)_'": "Put brackets round each comparison that is joined with `&` or `|`.",
    r"bitwise_xor|for \^:": "In Python a power is written `**`, not `^`.",
    r"inconsistent numbers of samples": (
        "The features and the targets aren't the same rows. `train_test_split` gives both parts of X, then both of y."
    ),
    r"KeyError": "There is no such label. Check its spelling, and whether it is a row or a column.",
    r"boolean index did not match|Boolean index has wrong length|Item wrong length": (
        "The mask and what it picks from differ in length. Are both from the same rows?"
    ),
    r"too many indices|Too many indexers|invalid index to scalar": "It is given more indices than it has dimensions.",
    r"IndexError: .*(index|indexer).*out.of.(range|bounds)": "That position is past the end. Counting starts at 0.",
    r"object is not callable": (
        "That name holds a value, not a function. Was it reused, or is a `*` missing before a bracket?"
    ),
    r"positional argument": "The number of arguments isn't what the function takes.",
    r"Expected 2D array|Expected a 2-dimensional": (
        "scikit-learn wants a table of features, even of one: use double brackets."
    ),
    r"NotFittedError": "Call `fit` before `predict` or `score`.",
    r"\[Errno (27|28)\]": "The notebook wrote more to disk than its limit allows.",
    r"\[Errno 11\]|can't start new thread": "The notebook started more processes or threads than its limit allows.",
    r"URLError|gaierror|ConnectionError": "There is no network during grading.",
    r"PermissionError|\[Errno 30\]": "During grading a notebook has no network, and no files but its own folder's.",
}


def explain_error(error: str) -> str:
    """Returns a sentence of advice on a common error, with a space before it, or ""."""
    return next((f" {advice}" for pattern, advice in _ADVICE_BY_PATTERN.items() if re.search(pattern, error)), "")
