"""Reads the cells of a notebook that a student handed in, or tells the student what the file is instead.

The file may be anything, so its size is limited and none of its fields is trusted to have the right type.
"""

import base64
import json
import re
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from grader.common.base import Cell, Record, digest, is_tagged_to_skip
from grader.notebooks.ipynb import NOT_A_NOTEBOOK, Node, cell_nodes
from grader.notebooks.layout import ENCODED_KEY
from grader.notebooks.scripts import cells_of_script, is_script

MAX_BYTES = 50 * 1024 * 1024
MAX_CELLS = 2000
MAX_SOURCE = 2_000_000  # characters, without the encoded answers that a stub may hold

_IMAGE_URL = re.compile(r"data:image/[\w+.-]+;base64,[\w+/=]+", re.ASCII)
_GIT_CONFLICT = re.compile(r"^(<{7}|>{7}) ", re.MULTILINE)
_GIT_CONFLICT_MARKER = re.compile(r"([<|=>])\1{6}(\s|$)")
_LINE_OF_PYTHON = re.compile(r"^(import |from \w|def |# ?%%|# In\[|\w+ ?= ?\S)", re.MULTILINE)
_OTHER_FORMATS = {  # By how such a file starts.
    "%PDF": "a PDF",
    "<": "a saved web page",
    "PK\3\4": "a zip or an Office document",
    "{\\rtf": "rich text",
}
_SAVE_AGAIN = "Download the notebook itself from Jupyter, and hand in that .ipynb file."


class Unreadable(Exception):
    """The file can't be graded as a notebook. The message tells the student why."""


class Notebook(Record, frozen=True):
    """All that grading keeps of a handed-in file."""

    cells: tuple[Cell, ...]
    exercise: str = ""  # The exercise that its metadata names.
    pictures: dict[str, str] = {}  # The `data:` URL of each picture pasted into a text cell, by the URL's digest.


def read_notebook(content: bytes) -> Notebook:
    """Reads a notebook's file, or a script that a notebook was downloaded as. Raise `Unreadable` for anything else.

    Of saved outputs it keeps only whether a cell ran and with what error, so that no output can pass for an answer.
    """
    if len(content) > MAX_BYTES:
        raise Unreadable(too_large())
    try:
        notebook = _read_json(content)
    except (ValueError, RecursionError) as error:
        text = content.decode("utf-8-sig", errors="replace")
        recovered = _read_despite_conflicts(text) or _read_script(text)
        if not recovered:
            raise Unreadable(_why_unreadable(text, error)) from None
        notebook = recovered
    _require_few_enough_cells(len(notebook.cells))
    if sum(len(ENCODED_KEY.sub("", cell.source)) for cell in notebook.cells) > MAX_SOURCE:
        raise Unreadable(f"The notebook's cells hold more than the limit of {MAX_SOURCE:,} characters.")
    return notebook


def too_large() -> str:
    """Returns the message for a file that is over the size limit."""
    return f"The file is larger than the limit of {MAX_BYTES // 2**20} MB. Clear its outputs and hand it in again."


def _read_json(content: bytes | str) -> Notebook:
    """Reads an .ipynb file. Raise ValueError if it is no JSON, and `Unreadable` if it is JSON of another kind."""
    parsed = json.loads(content, strict=False)
    pictures: dict[str, str] = {}
    try:
        nodes = cell_nodes(parsed)
        _require_few_enough_cells(len(nodes))
        cells = tuple(_read_cell(node, pictures) for node in nodes)
    except NOT_A_NOTEBOOK:
        raise Unreadable(f"The file is JSON, but doesn't hold a notebook's cells. {_SAVE_AGAIN}") from None
    match parsed.get("metadata"):
        case {"grader": {"exercise": str(exercise)}}:
            return Notebook(cells, _valid_unicode(exercise[:200]), pictures)
    return Notebook(cells, "", pictures)


def _read_despite_conflicts(text: str) -> Notebook | None:
    """Reads a file with git's conflict markers, if both sides have the same cells and differ only in their runs."""
    if not text.lstrip().startswith(("{", "<<<<<<<")):
        return None
    try:
        ours, theirs = _read_json(_side_of_conflicts(text, "<")), _read_json(_side_of_conflicts(text, "="))
    except (ValueError, RecursionError):
        return None
    if list(map(Cell.without_evidence, ours.cells)) != list(map(Cell.without_evidence, theirs.cells)):
        return None
    return replace(ours, cells=tuple(replace(cell, count=0, saved_error=None) for cell in ours.cells))


def _side_of_conflicts(text: str, marker: str) -> str:
    """Resolve every git conflict for the side that follows `marker`: "<" for our side, and "=" for theirs."""
    kept_lines, last_marker = [], ">"
    for line in text.split("\n"):
        if _GIT_CONFLICT_MARKER.match(line):
            last_marker = line[0]
        elif last_marker in (">", marker):
            kept_lines.append(line)
    return "\n".join(kept_lines)


def _read_script(text: str) -> Notebook | None:
    """Reads a notebook that was downloaded as a Python script. Return None if the text is no such script."""
    if text.lstrip().startswith(("{", "<", "%PDF", "PK")) or _GIT_CONFLICT.search(text) or not is_script(text):
        return None
    if len(ENCODED_KEY.sub("", text)) > MAX_SOURCE:
        raise Unreadable(f"The script holds more than the limit of {MAX_SOURCE:,} characters.")
    return Notebook(tuple(cells_of_script(text)))


def _require_few_enough_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise Unreadable(f"The notebook has {count:,} cells; the limit is {MAX_CELLS:,}.")


def _read_cell(node: Node, pictures: dict[str, str]) -> Cell:
    """Turns one cell's JSON into a `Cell`. Any picture that is pasted into it is added to `pictures`."""
    source = _valid_unicode(node["source"])
    match node["metadata"]:
        case {"nbgrader": {"grade_id": str(label)}}:
            label = _valid_unicode(label[:200])
        case _:
            label = ""
    if node.get("cell_type") == "code":
        count, saved_error = _saved_run(node)
        is_skipped = is_tagged_to_skip(node["metadata"])
        return Cell("code", source, label, count=count, saved_error=saved_error, is_skipped=is_skipped)

    digests: dict[str, str] = {}  # By the name under which the cell's text refers to the picture.

    def keep_picture(url: str, name: str = "") -> str:
        """Store the picture, and return the reference that stands for it in the text."""
        url_digest = digest(url.encode())
        pictures[url_digest] = url
        digests[name or url_digest] = url_digest
        return f"attachment:{url_digest}"

    source = _IMAGE_URL.sub(lambda url: keep_picture(url[0]), source)
    with suppress(AttributeError, TypeError):  # A damaged picture costs no mark.
        for name, formats in node.get("attachments", {}).items():
            if name and (url := _image_url(formats)):
                keep_picture(url, _valid_unicode(name))
    is_raw = node.get("cell_type") == "raw"  # Any other type is text: nbformat 3 also has heading cells.
    return Cell("raw" if is_raw else "markdown", source, label, tuple(digests.items()))


def _image_url(formats: Any) -> str:
    """Returns the `data:` URL of an attachment, given its content by MIME type. Return "" if it is no picture."""
    for mime_type, lines in formats.items():
        text = "".join(lines)
        encoded = base64.b64encode(_valid_unicode(text).encode()).decode() if "<svg" in text else "".join(text.split())
        url = f"data:{mime_type};base64,{encoded}"
        if _IMAGE_URL.fullmatch(url):
            return url
    return ""


def _saved_run(node: Node) -> tuple[int, str | None]:
    """Returns a code cell's execution count, and the name of its error: "" if it had none, None if it wasn't run."""
    count = node.get("execution_count", node.get("prompt_number"))
    if not isinstance(count, int) or not 0 < count < 2**31:
        count = 0
    outputs = node.get("outputs")
    outputs = [output for output in outputs if isinstance(output, dict)] if isinstance(outputs, list) else []
    for output in outputs:
        if output.get("output_type") in ("error", "pyerr"):
            return count, _valid_unicode(str(output.get("ename") or "Error")[:100])
    return count, "" if count or outputs else None  # Colab often saves a cell's outputs without its count.


def _valid_unicode(text: str) -> str:
    """Replace lone surrogates, which JSON allows but UTF-8 can't encode, with question marks."""
    return text.encode(errors="replace").decode()


def _why_unreadable(text: str, json_error: Exception) -> str:
    """Returns a message for the student that says what a file is, given that it could not be parsed as JSON."""
    text = text.strip("\0 \t\r\n")
    if not text:
        return "The file is empty."
    if _GIT_CONFLICT.search(text):
        return "The file has git conflict markers (<<<<<<<) in its cells. Resolve the merge and hand it in again."
    if text.startswith("version https://git-lfs"):
        return "The file is a Git LFS pointer, not the notebook that it points to."
    for start, description in _OTHER_FORMATS.items():
        if text.startswith(start):
            return f"The file is {description}, not a notebook. {_SAVE_AGAIN}"
    if text.startswith("{"):
        return _why_json_is_broken(text, json_error)
    if _LINE_OF_PYTHON.search(text):
        return f"The file is a Python script, not a notebook. {_SAVE_AGAIN}"
    return f"The file is not a notebook. {_SAVE_AGAIN}"


def _why_json_is_broken(text: str, error: Exception) -> str:
    """Returns a message for the student that says whether the file has the wrong encoding, is cut off or is damaged."""
    if isinstance(error, UnicodeDecodeError):
        return f"The file was saved again in another encoding than UTF-8, which has damaged it. {_SAVE_AGAIN}"
    is_cut_off, where = not text.endswith("}"), ""
    if isinstance(error, json.JSONDecodeError):
        is_cut_off = is_cut_off or error.pos >= len(error.doc.rstrip()) or "Unterminated" in error.msg
        where = f" at line {error.lineno}"
    if is_cut_off:
        return "The file is cut off: it ends in the middle. Its upload or its saving was probably interrupted."
    return f"The file is damaged: its JSON breaks{where}. {_SAVE_AGAIN}"
