"""Finds a student's answer to a written question, and tells their own prose from the lesson's.

The stub has a label for each written question, under which the student should write. Many write in a cell nearby, in
a comment or in a variable instead. The key holds a checksum of each of the stub's lines, and any other line is theirs.
"""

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
_ANY_LABEL = re.compile(rf"{re.escape(_LABEL)} \(`\w+`\):")
_PICTURE_LINE = re.compile(r".*attachment:.*")
_MAX_CHARACTERS = 50_000


class WrittenAnswer(NamedTuple):
    """What a marker is shown as the answer to a written question."""

    text: str
    code_cells: tuple[int, ...] = ()  # The student's own code cells below the text, which may be a part of the answer.
    is_a_guess: bool = False  # No prose stands near the prompt, so the text was taken from elsewhere.


def label(name: str) -> str:
    """Returns the line of a stub under which the student answers the written question `name`."""
    return f"{_LABEL} (`{name}`):"


def checksum(line: str) -> int:
    """Returns a checksum of a line's words alone, since editors rewrite spacing and emphasis. Without words it is 0."""
    return zlib.crc32("".join(re.findall(r"\w+", line)).encode())


def written_answer(key: Key, question: Question, cells: Sequence[Cell], answer: Answer | None) -> WrittenAnswer:
    """Returns the prose that the student added around the question's label or, without a label, above its check.

    Failing that it returns their code there, and failing that all their prose in the notebook. `answer` is the value
    of the variable that is named like the question, since some students assign their text as they did other answers.
    """
    labels = _labels_in(key, cells)
    own_label = labels.get(question.id, label(question.id))
    other_labels = [each for each in labels.values() if each != own_label]
    prose = {index for index, cell in enumerate(cells) if _is_prose(cell, other_labels)}
    labelled = [index for index, cell in enumerate(cells) if own_label in cell.source]
    check_call = re.compile(rf"check\(.{question.id}.\)")
    anchors = labelled or [index - 1 for index, cell in enumerate(cells) if check_call.search(cell.source)]
    below = [index for anchor in anchors for index in _cells_before_next_prompt(key, cells, anchor)]
    nearby = _runs_around(anchors, prose.union(labelled)) | prose.intersection(below)

    texts = {index: _own_text(key, cells[index]) for index in sorted(nearby)}
    if answer and isinstance(answer.value, str):
        texts[len(cells)] = answer.value
    texts = {index: text.replace(own_label, "").replace(PLACEHOLDER, "").strip() for index, text in texts.items()}
    # What stands above the label is a last resort: it may be a prompt that has been reworded since.
    parts = [text for index, text in texts.items() if text and index >= min(labelled, default=0)] or texts.values()
    code = {index: text for index in below if index not in prose and (text := _own_code(key, cells[index]))}
    if text := "\n\n".join(dict.fromkeys(filter(None, parts))):
        return WrittenAnswer(text[:_MAX_CHARACTERS], tuple(code))
    if code:
        text = "\n".join(code.values())[:_MAX_CHARACTERS]
        return WrittenAnswer(f"````python\n{text}\n````", tuple(code), is_a_guess=True)
    return WrittenAnswer(_all_own_prose(key, [cells[index] for index in sorted(prose)]), is_a_guess=True)


def _labels_in(key: Key, cells: Sequence[Cell]) -> dict[str, str]:
    """Returns each written question's label. If some were renamed since the stub went out, they have their old ones."""
    labels = {question.id: label(question.id) for question in key.questions if question.KIND == "written"}
    found = list(dict.fromkeys(each for cell in cells for each in _ANY_LABEL.findall(cell.source)))
    lacking = [name for name, each in labels.items() if each not in found]
    unknown = [each for each in found if each not in labels.values()]
    return labels | dict(zip(lacking, unknown, strict=True)) if len(lacking) == len(unknown) else labels


def own_lines(key: Key, cell: Cell) -> list[str]:
    """Returns the lines of a cell that the student wrote, and its blank lines."""
    lines = cell.source.splitlines()
    stub_checksums = {*key.stub_lines, *(key.stub_code if cell.kind == "code" else ())}
    # Jupyter calls every pasted picture image.png, so in an answer's cell such a line may equal the prompt's.
    pictures = _PICTURE_LINE.findall(cell.source.partition(_LABEL)[2])
    own = set()
    # A line without words, such as `$$` or a table's rule, is theirs if the nearest words above or below it are.
    for order in (range(len(lines)), reversed(range(len(lines)))):
        is_own = False
        for at in order:
            if line_checksum := checksum(lines[at]):
                is_own = line_checksum not in stub_checksums or lines[at] in pictures
            if is_own:
                own.add(at)
    return [line for at, line in enumerate(lines) if at in own or not line.strip()]


def _is_prose(cell: Cell, other_labels: Sequence[str]) -> bool:
    """Whether a cell holds only text or comments, and none of the other questions' labels."""
    is_text = cell.kind != "code" or all(line.lstrip()[:1] in ("", "#") for line in cell.source.splitlines())
    return is_text and not any(other in cell.source for other in other_labels)


def _runs_around(anchors: Sequence[int], indices: set[int]) -> set[int]:
    """Returns the unbroken runs of `indices` that lead up to an anchor, or on from just below one."""
    reached = set()
    for anchor in anchors:
        for index, step in ((anchor, -1), (anchor + 1, 1)):
            while index in indices and index not in reached:
                reached.add(index)
                index += step
    return reached


def _cells_before_next_prompt(key: Key, cells: Sequence[Cell], anchor: int) -> Iterator[int]:
    """Yields the indices below `anchor`, until a cell has a label, the lesson's prose or another question's answer."""
    names = "|".join(re.escape(question.id) for question in key.questions if not question.BY_PERSON) or "(?!)"
    sets_an_answer = re.compile(rf"(?m)^(def )?({names}) ?[=(,]")
    for index, cell in enumerate(cells[anchor + 1 :], anchor + 1):
        if _LABEL in cell.source or _has_lesson_prose(key, cell) or sets_an_answer.search(cell.source):
            return
        yield index


def _all_own_prose(key: Key, cells: Sequence[Cell]) -> str:
    """Joins what the student wrote in text cells, where that is a picture or more than two words."""
    texts = []
    for cell in cells:
        text = _own_text(key, cell) if cell.kind != "code" else ""
        if _has_lesson_prose(key, cell):  # The build pastes the lesson's own pictures in.
            text = _PICTURE_LINE.sub("", text).strip()
        if len(text.split()) > 2 or "attachment:" in text:
            texts.append(text)
    return "\n\n".join(texts)[:_MAX_CHARACTERS]


def _has_lesson_prose(key: Key, cell: Cell) -> bool:
    checksums = {checksum(line) for line in cell.source.splitlines()} - {0}
    return cell.kind != "code" and not checksums.isdisjoint(key.stub_lines)


def _own_text(key: Key, cell: Cell) -> str:
    """Returns the student's part of a cell. Pictures are referred to by content, since names repeat across cells."""
    text = "\n".join(own_lines(key, cell)).strip()
    for name, content_key in cell.pictures:
        for spelling in (name, quote(name)):
            text = text.replace(f"attachment:{spelling}", f"attachment:{content_key}")
    return text


def _own_code(key: Key, cell: Cell) -> str:
    """Returns the lines that the student added to a code cell, without calls of `check` and `hint`."""
    lines = cell.source.splitlines() if cell.kind == "code" and key.stub_code else []
    own = [line for line in lines if checksum(line) not in key.stub_code and not re.match(r"(check|hint)\(", line)]
    return "\n".join(own).strip()
