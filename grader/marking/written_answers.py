"""Tells a student's own prose from the lesson's, and finds a written answer by its name."""

import re
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from grader.common.base import Cell
from grader.common.run_protocol import Answer
from grader.marking.keys import Key
from grader.questions.base import Question

PLACEHOLDER = "*Replace this line with your answer.*"
_LABEL = "**Your answer**"
_MOST_CHARACTERS = 50_000


def label(name: str) -> str:
    return f"{_LABEL} (`{name}`):"


def checksum(line: str) -> int:
    """Of the words alone, since editors rewrite spacing and emphasis."""
    return zlib.crc32("".join(re.findall(r"\w+", line)).encode())


def own_lines(key: Key, cell: Cell) -> list[str]:
    lesson, lines = {*key.stub_lines, *(key.stub_code if cell.kind == "code" else ())}, cell.source.splitlines()
    # Jupyter calls every pasted picture image.png, so in an answer's cell such a line may equal the prompt's.
    pictures = re.findall(r".*attachment:.*", cell.source.partition(_LABEL)[2])
    is_own = {at: checksum(line) not in lesson or line in pictures for at, line in enumerate(lines) if checksum(line)}
    # A line without words, such as `$$` or a table's rule, is theirs if the nearest words on either side are.
    for order in (range(len(lines)), reversed(range(len(lines)))):
        follows_own = False
        for at in order:
            follows_own = is_own[at] if checksum(lines[at]) else follows_own
            is_own[at] = is_own.get(at, False) or follows_own
    return [line for at, line in enumerate(lines) if is_own[at] or not line.strip()]


class Written(NamedTuple):
    text: str
    code_cells: tuple[int, ...] = ()  # The student's own below it, which may be a part of it.
    is_astray: bool = False


def written_answer(key: Key, question: Question, cells: Sequence[Cell], answer: Answer | None) -> Written:
    """What was added around the question's label or, without that, above its check; and whatever else may be it."""
    name = question.id
    others = [label(each.id) for each in key.questions if each.KIND == "written" and each.id != name]

    def is_prose(index: int) -> bool:
        if not 0 <= index < len(cells) or any(other in cells[index].source for other in others):
            return False
        return cells[index].kind != "code" or all(
            line.lstrip()[:1] in ("", "#") for line in cells[index].source.splitlines()
        )

    labelled = [index for index, cell in enumerate(cells) if label(name) in cell.source]
    anchors = labelled or [
        index - 1 for index, cell in enumerate(cells) if re.search(rf"check\(.{name}.\)", cell.source)
    ]
    found: set[int] = set()
    for anchor in anchors:
        for index, step in ((anchor, -1), (anchor + 1, 1)):
            while index not in found and (
                is_prose(index) or (index == anchor >= 0 and label(name) in cells[index].source)
            ):
                found.add(index)
                index += step
    below = [index for anchor in anchors for index in _up_to_the_next_prompt(key, cells, anchor)]
    found.update(filter(is_prose, below))
    own = {index: _own_text(key, cells[index]) for index in sorted(found)}
    if answer and isinstance(answer.value, str):  # Some assign it as they did every other answer.
        own[len(cells)] = answer.value
    own = {index: text.replace(label(name), "").replace(PLACEHOLDER, "").strip() for index, text in own.items()}
    # What stands above the label is a last resort: it may be a prompt that has been reworded since.
    parts = [text for index, text in own.items() if text and index >= min(labelled, default=0)] or own.values()
    code = {index: text for index in below if not is_prose(index) and (text := _own_code(key, cells[index]))}
    if text := "\n\n".join(dict.fromkeys(filter(None, parts))):
        return Written(text[:_MOST_CHARACTERS], tuple(code))
    if code:
        text = "\n".join(code.values())[:_MOST_CHARACTERS]
        return Written(f"````python\n{text}\n````", tuple(code), is_astray=True)
    return Written(_elsewhere(key, [each for at, each in enumerate(cells) if is_prose(at)]), is_astray=True)


def _elsewhere(key: Key, cells: Sequence[Cell]) -> str:
    found = []
    for cell in (each for each in cells if each.kind != "code"):
        text = _own_text(key, cell)
        if _has_lesson(key, cell):  # The build pastes the lesson's own pictures in.
            text = re.sub(r".*attachment:.*", "", text).strip()
        if len(text.split()) > 2 or "attachment:" in text:
            found.append(text)
    return "\n\n".join(found)[:_MOST_CHARACTERS]


def _up_to_the_next_prompt(key: Key, cells: Sequence[Cell], anchor: int) -> Iterator[int]:
    names = "|".join(re.escape(each.id) for each in key.questions if not each.BY_PERSON) or "(?!)"
    for index, cell in enumerate(cells[anchor + 1 :], anchor + 1):
        if _LABEL in cell.source or _has_lesson(key, cell) or re.search(rf"(?m)^(def )?({names}) ?[=(,]", cell.source):
            return
        yield index


def _has_lesson(key: Key, cell: Cell) -> bool:
    return cell.kind != "code" and not set(key.stub_lines).isdisjoint(
        filter(None, map(checksum, cell.source.splitlines()))
    )


def _own_text(key: Key, cell: Cell) -> str:
    """With each picture under its key, since names repeat from cell to cell."""
    text = "\n".join(own_lines(key, cell)).strip()
    for name, picture in cell.pictures:
        for spelling in (name, quote(name)):
            text = text.replace(f"attachment:{spelling}", f"attachment:{picture}")
    return text


def _own_code(key: Key, cell: Cell) -> str:
    lesson, lines = set(key.stub_code), cell.source.splitlines() if cell.kind == "code" and key.stub_code else []
    return "\n".join(
        each for each in lines if checksum(each) not in lesson and not re.match(r"(check|hint)\(", each)
    ).strip()
