"""Tells a student's own prose from the lesson's, and finds a written answer by its name."""

import re
import zlib
from collections.abc import Sequence

from grader.model.base import Cell
from grader.model.protocol import Answer
from grader.questions.keys import Key
from grader.questions.question import Question

PLACEHOLDER = "*Replace this line with your answer.*"
_LABEL = "**Your answer**"
_MOST_CHARACTERS = 50_000


def label(name: str) -> str:
    return f"{_LABEL} (`{name}`):"


def checksum(line: str) -> int:
    """Of the words alone, since editors rewrite spacing and emphasis."""
    return zlib.crc32("".join(re.findall(r"\w+", line)).encode())


def own_lines(key: Key, cell: Cell) -> list[str]:
    lesson = set(key.stub_lines)
    # Jupyter calls every pasted picture image.png, so in an answer's cell such a line may equal the prompt's.
    pictures = re.findall(r".*attachment:.*", cell.source.partition(_LABEL)[2])
    return [
        line
        for line in cell.source.splitlines()
        if checksum(line) not in lesson or not line.strip() or line in pictures
    ]


def written_answer(key: Key, question: Question, cells: Sequence[Cell], answer: Answer | None) -> str:
    """What was added to the text cells around the question's label or, without that, above its check."""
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
    own = {index: "\n".join(own_lines(key, cells[index])) for index in sorted(found)}
    if answer and isinstance(answer.value, str):  # Some assign it as they did every other answer.
        own[len(cells)] = answer.value
    own = {index: text.replace(label(name), "").replace(PLACEHOLDER, "").strip() for index, text in own.items()}
    # What stands above the label is a last resort: it may be a prompt that has been reworded since.
    parts = [text for index, text in own.items() if text and index >= min(labelled, default=0)] or own.values()
    return "\n\n".join(dict.fromkeys(filter(None, parts)))[:_MOST_CHARACTERS]
