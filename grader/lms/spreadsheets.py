"""Reads CSV files as spreadsheets save them, and writes them back in the same form."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.common.base import GraderError
from grader.common.wording import listed

_MAX_BYTES = 20 * 1024 * 1024
_WORD = r"[^\W_]+(?:(?<=\d)[.,/-]\d[^\W_]*)*"  # Homework 1.5 is not Homework 1.


@dataclass
class Sheet:
    """A CSV file's rows, and how it was written."""

    rows: list[list[str]]
    header_at: int | None
    delimiter: str
    newline: str
    has_bom: bool

    @property
    def header(self) -> list[str]:
        """The headings in lower case and without punctuation. Empty if there is no header row."""
        return [] if self.header_at is None else [plain_heading(cell) for cell in self.rows[self.header_at]]

    @property
    def headings(self) -> list[str]:
        """The headings as they are written."""
        if self.header_at is None or self.header_at < 0:
            raise GraderError("The file has no header row. Use it as the LMS exports it.")
        return self.rows[self.header_at]

    @property
    def body(self) -> list[list[str]]:
        """The rows under the header with anything in them. Changing one changes the sheet."""
        below = self.rows if self.header_at is None else self.rows[self.header_at + 1 :]
        return [row for row in below if any(cell.strip() for cell in row)]

    def as_bytes(self, rows: Iterable[list[str]], columns: Sequence[int]) -> bytes:
        """Returns the header and these rows as an LMS reads them: in UTF-8, all equally wide, and with no title
        above.
        """
        text = io.StringIO()
        writer = csv.writer(text, delimiter=";" if self.delimiter == ";" else ",", lineterminator=self.newline)
        writer.writerows(
            [row[column] if column < len(row) else "" for column in columns] for row in (self.headings, *rows)
        )
        return text.getvalue().encode("utf-8-sig" if self.has_bom else "utf-8")


def plain_heading(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", cell.casefold()))


def cell_at(row: list[str], column: int | None) -> str:
    return " ".join(row[column].split()) if column is not None and column < len(row) else ""


def number_in(cell: str) -> float | None:
    """Returns a cell's number, with a decimal point or a decimal comma. None if the cell holds anything else."""
    return float(cell.replace(",", ".")) if re.fullmatch(r"\d+(?:[.,]\d+)?", cell) else None


def read_sheet(path: Path, is_heading: Callable[[str], bool]) -> Sheet:
    """Reads a CSV file.

    It takes the separator and the header row that give the most cells for which `is_heading` holds.
    """
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise GraderError(f"{path} is larger than the limit of {_MAX_BYTES // 2**20} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise GraderError(f"{path} can't be read: {error.strerror}.") from None
    text = re.sub(r'\A"?sep=.{1,2}(\r\n|\r|\n)', "", _decoded(content, path).lstrip("\ufeff"))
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


def _decoded(content: bytes, path: Path) -> str:
    """Decodes UTF-8 or UTF-16. Older encodings are refused, since a wrong guess among them would garble names."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11", b"%PDF")):
        raise GraderError(f"{path} is not a CSV file. In your spreadsheet, save it as CSV UTF-8.")
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8")
    except UnicodeDecodeError as error:
        line = len(content[: error.start + 1].splitlines())
        raise GraderError(
            f"{path} is not in UTF-8 (see line {line}), and a guess at its encoding could garble names. Open it in your"
            " spreadsheet and save it as CSV UTF-8. If you know its encoding, you can also convert it, as in:"
            " iconv -f WINDOWS-1252 -t UTF-8 old.csv > new.csv"
        ) from None
    if re.search(r"[\0\x1b]", text):
        raise GraderError(f"{path} is not a CSV file in UTF-8. In your spreadsheet, save it as CSV UTF-8.")
    return text


def chosen_column(headings: list[str], among: Sequence[int], wanted: str | None) -> int:
    """Returns the one column `among` these that the user's `wanted` names.

    Raises `GraderError` if it isn't just one.
    """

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
