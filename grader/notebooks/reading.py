"""Reads the cells of a handed-in notebook, or says what the file is instead."""

import base64
import json
import re
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from grader.common.base import Cell, Record, digest, is_tagged_to_skip
from grader.notebooks.layout import ENCODED_KEY
from grader.notebooks.scripts import cells_of_script, is_script

MAX_BYTES = 50 * 1024 * 1024
MAX_CELLS = 2000
MAX_SOURCE = 2_000_000  # characters
_PASTED_IMAGE = re.compile(r"data:image/[\w+.-]+;base64,[\w+/=]+", re.ASCII)
_CONFLICT = re.compile(r"^(<{7}|>{7}) ", re.MULTILINE)
_CONFLICT_MARKER = re.compile(r"([<|=>])\1{6}(\s|$)")
_SAVE_AGAIN = "Download the notebook itself from Jupyter, and hand in that .ipynb file."


class Unreadable(Exception):
    pass


class Notebook(Record, frozen=True):
    cells: tuple[Cell, ...]
    exercise: str = ""  # What its metadata claims.
    pictures: dict[str, str] = {}  # The `data:` address of each that is pasted in, by its key.


def read_notebook(content: bytes) -> Notebook:
    """Reads a notebook's file, or a script that a notebook was downloaded as.

    Of saved outputs it keeps only whether a cell ran and with what error, so that no output can pass for an answer.
    """
    if len(content) > MAX_BYTES:
        raise Unreadable(too_large())
    try:
        notebook = _from_json(json.loads(content, strict=False))
    except (ValueError, RecursionError) as error:
        text = content.decode("utf-8-sig", errors="replace")
        if not (other := _without_conflicts(text) or _from_script(text)):
            raise Unreadable(_what_it_is(content, error)) from None
        notebook = other
    _check_count(len(notebook.cells))
    if sum(len(ENCODED_KEY.sub("", cell.source)) for cell in notebook.cells) > MAX_SOURCE:
        raise Unreadable(f"The notebook's cells hold more than the limit of {MAX_SOURCE:,} characters.")
    return notebook


def _without_conflicts(text: str) -> Notebook | None:
    """Reads a file with git's conflict markers, if both sides have the same cells and differ only in their runs."""
    if not text.lstrip().startswith(("{", "<<<<<<<")):
        return None
    with suppress(ValueError, RecursionError):
        ours, theirs = (_from_json(json.loads(_side_of(text, each), strict=False)) for each in "<=")
        if list(map(Cell.without_evidence, ours.cells)) == list(map(Cell.without_evidence, theirs.cells)):
            return replace(ours, cells=tuple(replace(each, count=0, saved_error=None) for each in ours.cells))
    return None


def _side_of(text: str, marker: str) -> str:
    """Keeps the lines outside any conflict, and those after this marker: `<` for one side and `=` for the other."""
    kept, last = [], ">"
    for line in text.split("\n"):
        if _CONFLICT_MARKER.match(line):
            last = line[0]
        elif last in (">", marker):
            kept.append(line)
    return "\n".join(kept)


def _from_script(text: str) -> Notebook | None:
    if text.lstrip().startswith(("{", "<", "%PDF", "PK")) or _CONFLICT.search(text) or not is_script(text):
        return None
    if len(ENCODED_KEY.sub("", text)) > MAX_SOURCE:
        raise Unreadable(f"The script holds more than the limit of {MAX_SOURCE:,} characters.")
    return Notebook(tuple(cells_of_script(text)))


def _check_count(cells: int) -> None:
    if cells > MAX_CELLS:
        raise Unreadable(f"The notebook has {cells:,} cells; the limit is {MAX_CELLS:,}.")


def _from_json(notebook: Any) -> Notebook:
    try:
        nodes = (
            notebook["cells"]
            if "cells" in notebook
            else [cell for sheet in notebook["worksheets"] for cell in sheet["cells"]]
        )
        _check_count(len(nodes))
        pictures: dict[str, str] = {}
        cells = tuple(_cell(each, pictures) for each in nodes)
    except (KeyError, TypeError, AttributeError):
        raise Unreadable(f"The file is JSON, but doesn't hold a notebook's cells. {_SAVE_AGAIN}") from None
    match notebook.get("metadata"):
        case {"grader": {"exercise": str(exercise)}}:
            return Notebook(cells, _valid(exercise[:200]), pictures)
    return Notebook(cells, "", pictures)


def too_large() -> str:
    return f"The file is larger than the limit of {MAX_BYTES // 2**20} MB. Clear its outputs and hand it in again."


def _cell(node: Any, pictures: dict[str, str]) -> Cell:
    # nbformat 3 calls a code cell's text its input, and has heading cells.
    source = _valid("".join(node.get("source") or node.get("input") or "")).replace("\r\n", "\n")
    match node.get("metadata"):
        case {"nbgrader": {"grade_id": str(label)}}:
            label = _valid(label[:200])
        case _:
            label = ""
    if node.get("cell_type") == "code":
        count, saved_error = _saved_run(node)
        is_skipped = is_tagged_to_skip(node.get("metadata"))
        return Cell("code", source, label, count=count, saved_error=saved_error, is_skipped=is_skipped)
    own: dict[str, str] = {}

    def pasted(address: str, name: str = "") -> str:
        pictures[key := digest(address.encode())] = address
        own[name or key] = key
        return f"attachment:{key}"

    source = _PASTED_IMAGE.sub(lambda found: pasted(found[0]), source)
    with suppress(AttributeError, TypeError):  # A damaged picture costs no mark.
        for name, forms in node.get("attachments", {}).items():
            addresses = (f"data:{kind};base64,{_as_base64(content)}" for kind, content in forms.items())
            if name and (address := next(filter(_PASTED_IMAGE.fullmatch, addresses), "")):
                pasted(address, _valid(name))
    return Cell("raw" if node.get("cell_type") == "raw" else "markdown", source, label, tuple(own.items()))


def _saved_run(node: Any) -> tuple[int, str | None]:
    """The cell's execution count, and the name of its error: empty if it had none, and None if no run was saved."""
    count, outputs = node.get("execution_count", node.get("prompt_number")), node.get("outputs")
    count = count if isinstance(count, int) and 0 < count < 2**31 else 0
    outputs = [each for each in outputs if isinstance(each, dict)] if isinstance(outputs, list) else []
    errors = (each.get("ename") for each in outputs if each.get("output_type") in ("error", "pyerr"))
    # Colab often saves a cell's outputs without its count.
    return count, next((_valid(str(each or "Error")[:100]) for each in errors), "" if count or outputs else None)


def _as_base64(content: Any) -> str:
    text = "".join(content)
    return base64.b64encode(_valid(text).encode()).decode() if "<svg" in text else "".join(text.split())


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()


def _what_it_is(content: bytes, error: Exception) -> str:
    text = content.decode("utf-8-sig", errors="replace").strip("\0 \t\r\n")
    if not text:
        return "The file is empty."
    if _CONFLICT.search(text):
        return "The file has git conflict markers (<<<<<<<) in its cells. Resolve the merge and hand it in again."
    if text.startswith("version https://git-lfs"):
        return "The file is a Git LFS pointer, not the notebook that it points to."
    for opening, what in (
        ("%PDF", "a PDF"),
        ("<", "a saved web page"),
        ("PK\3\4", "a zip or an Office document"),
        ("{\\rtf", "rich text"),
    ):
        if text.startswith(opening):
            return f"The file is {what}, not a notebook. {_SAVE_AGAIN}"
    if isinstance(error, UnicodeDecodeError) and text.startswith("{"):
        return f"The file was saved again in another encoding than UTF-8, which has damaged it. {_SAVE_AGAIN}"
    if text.startswith("{"):
        ends_early = isinstance(error, json.JSONDecodeError) and (
            error.pos >= len(error.doc.rstrip()) or "Unterminated" in error.msg
        )
        where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        if ends_early or not text.endswith("}"):
            return "The file is cut off: it ends in the middle. Its upload or its saving was probably interrupted."
        return f"The file is damaged: its JSON breaks{where}. {_SAVE_AGAIN}"
    if re.search(r"^(import |from \w|def |# ?%%|# In\[|\w+ ?= ?\S)", text, re.MULTILINE):
        return f"The file is a Python script, not a notebook. {_SAVE_AGAIN}"
    return f"The file is not a notebook. {_SAVE_AGAIN}"
