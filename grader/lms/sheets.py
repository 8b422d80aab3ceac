"""CSV files as spreadsheets save them, and back in the same form."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bs4.dammit import UnicodeDammit

from grader.model.base import GraderError
from grader.wording import listed

_MAX_BYTES = 20 * 1024 * 1024
_WORD = r"[^\W_]+(?:(?<=\d)[.,/-]\d[^\W_]*)*"  # Homework 1.5 is not Homework 1.


@dataclass
class Sheet:
    rows: list[list[str]]
    header_at: int | None
    delimiter: str
    newline: str
    has_bom: bool

    @property
    def header(self) -> list[str]:
        return [] if self.header_at is None else [plain_heading(cell) for cell in self.rows[self.header_at]]

    @property
    def headings(self) -> list[str]:
        """As they are written."""
        if self.header_at is None or self.header_at < 0:
            raise GraderError("The file has no header row. Use it as the LMS exports it.")
        return self.rows[self.header_at]

    @property
    def body(self) -> list[list[str]]:
        """The rows under the header with anything in them. Changing one changes the sheet."""
        below = self.rows if self.header_at is None else self.rows[self.header_at + 1 :]
        return [row for row in below if any(cell.strip() for cell in row)]

    def as_bytes(self, columns: Sequence[int]) -> bytes:
        """In UTF-8, which is what an LMS reads."""
        text = io.StringIO()
        rows = ([row[each] for each in columns if each < len(row)] for row in self.rows)
        csv.writer(text, delimiter=self.delimiter, lineterminator=self.newline).writerows(rows)
        return text.getvalue().encode("utf-8-sig" if self.has_bom else "utf-8")


def plain_heading(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", cell.casefold()))


def cell_at(row: list[str], column: int | None) -> str:
    return " ".join(row[column].split()) if column is not None and column < len(row) else ""


def read_sheet(path: Path, is_heading: Callable[[str], bool]) -> Sheet:
    """The separator and the header are those that give the most known headings."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise GraderError(f"{path} is larger than the limit of {_MAX_BYTES // 2**20} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise GraderError(f"{path} can't be read: {error.strerror}.") from None
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if decoded is None or "\0" in decoded or content.startswith((b"PK\3\4", b"\xd0\xcf", b"%PDF")):
        raise GraderError(f"{path} is not a CSV file. In your spreadsheet, save it as CSV UTF-8.")
    text = re.sub(r'\A"?sep=.{1,2}(\r\n|\r|\n)', "", decoded.lstrip("\ufeff"))
    candidates = []
    for delimiter in ",;\t|":
        try:
            rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
        except csv.Error as error:
            raise GraderError(f"{path} is not a CSV file: {error}.") from None
        known = [sum(is_heading(plain_heading(cell)) for cell in row) for row in rows[:30]]
        header_at = known.index(max(known)) if any(known) else None
        sheet = Sheet(
            rows, header_at, delimiter, "\r\n" if "\r\n" in text else "\n", content.startswith(codecs.BOM_UTF8)
        )
        candidates.append((max(known, default=0), min(map(len, sheet.body[:30]), default=0), sheet))
    return max(candidates, key=lambda each: each[:2])[2]


def chosen_column(headings: list[str], among: Sequence[int], wanted: str | None) -> int:
    def words(text: str) -> str:
        return f" {' '.join(re.findall(_WORD, text.casefold()))} "

    fitting = list(among)
    if wanted:
        titles = {index: words(re.sub(r"\(\d+\)\s*$", "", headings[index])) for index in among}
        fitting = (
            [index for index in among if words(wanted) == titles[index]]
            or [index for index in among if words(wanted) == words(headings[index]) and wanted.rstrip().endswith(")")]
            or [index for index in among if words(wanted) in titles[index]]
        )
    if len(fitting) != 1:
        raise GraderError(
            "Say which column to fill in with --column:"
            f" {listed((repr(headings[each]) for each in fitting or among), 'or')}."
        )
    return fitting[0]
