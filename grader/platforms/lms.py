"""Fills in the instructor's own Canvas gradebook or Moodle worksheet, and packs feedback to go back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grader.classroom.roster import Person, identify, people_in, read_class_sheet
from grader.classroom.sheets import Sheet, cell_at, plain_heading
from grader.classroom.standings import Standing
from grader.marking.words import code, figure, listed
from grader.model import GraderError

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


@dataclass
class Filled:
    sheet: bytes
    column: str
    exported: list[Standing] = field(default_factory=list)
    outstanding: list[str] = field(default_factory=list)


def fill_in(lms: str, path: Path, standings: Sequence[Standing], column: str | None, points: float | None) -> Filled:
    """Changes one column, and there only the cells of students whose mark is complete."""
    sheet = read_class_sheet(path)
    people = people_in(sheet, path)
    if sheet.header_at is None and lms == "moodle":
        sheet.header_at = next(index for index, row in enumerate(sheet.rows) if row is people[0][1]) - 1
    if sheet.header_at is None or sheet.header_at < 0:
        raise GraderError(f"{path} has no header row. Use the file as {lms.title()} exports it.")
    headings = sheet.rows[sheet.header_at]
    at, most = (
        _canvas_column(sheet, headings, column) if lms == "canvas" else _moodle_column(sheet, headings, column, people)
    )
    if not (points or (_NUMBER.fullmatch(most) and float(most.replace(",", ".")))):
        raise GraderError(f"{path} doesn't say how many points {headings[at]!r} is worth. Give that with --points.")
    points = points or float(most.replace(",", "."))
    standings = [each for each in standings if each.row]
    positions = identify([each.sender for each in standings], [person for person, _ in people])
    filled = Filled(b"", headings[at])
    filled.outstanding += [
        f"{each.result.student}: no row in {path.name} is clearly theirs."
        for each in standings
        if each.sender.key not in positions
    ]
    theirs: dict[int, list[Standing]] = {}
    for each in standings:
        theirs.setdefault(positions.get(each.sender.key, -1), []).append(each)
    for position, (person, row) in enumerate(people):
        handed_in = theirs.get(position, [])
        graded = [each for each in handed_in if each.result.status == "graded"]
        if cell_at(row, at).upper() == "EX":
            continue
        if reason := _why_not(handed_in, graded):
            filled.outstanding.append(f"{person.name}: {reason}")
            continue
        result = graded[0].result
        grade = figure(points * (result.score or 0) / (result.max_score or 1))
        row += [""] * (at + 1 - len(row))
        row[at] = grade.replace(".", ",") if "," in most else grade
        filled.exported.append(graded[0])
    filled.sheet = sheet.as_bytes()
    return filled


def feedback_files(lms: str, exported: Sequence[Standing], folder: Path) -> dict[str, bytes]:
    """By the name under which the LMS takes each page back. It knows only names from its own download."""
    return {
        f"{each.sender.prefix}feedback.html": (folder / each.result.page).read_bytes()
        for each in exported
        if each.sender.lms == lms
    }


def _why_not(handed_in: Sequence[Standing], graded: Sequence[Standing]) -> str:
    if not graded:
        return (
            f"{handed_in[0].result.status}. {handed_in[0].result.notes[0]}" if handed_in else "nothing was handed in."
        )
    if len(graded) > 1:
        return f"{listed(code(each.result.file) for each in graded)} both seem to be theirs."
    if waiting := graded[0].result.outstanding:
        return f"{listed(code(each.id) for each in waiting)} is still to be marked."
    if changed := [code(each.id) for each in graded[0].result.questions if each.stale]:
        return f"{listed(changed)} has changed since it was marked; confirm the mark in `grader review`."
    return ""


def _canvas_column(sheet: Sheet, headings: list[str], wanted: str | None) -> tuple[int, str]:
    assignments = [index for index, heading in enumerate(headings) if re.search(r"\(\d+\)\s*$", heading)]
    if not assignments:
        raise GraderError("The file has no column like `Homework 1 (1234)`. In Canvas, use Grades > Export.")
    at = _chosen(headings, assignments, wanted)
    possible = next((row for row in sheet.body if plain_heading(row[0]) == "points possible"), [])
    return at, cell_at(possible, at)


def _moodle_column(
    sheet: Sheet, headings: list[str], wanted: str | None, people: Sequence[tuple[Person, list[str]]]
) -> tuple[int, str]:
    """The headings are localised, but the maximum always follows the grade, and is the same in each row."""

    def is_maximum(column: int) -> bool:
        values = {cell_at(row, column) for _, row in people}
        return len(values) == 1 and bool(re.fullmatch(r"\d+[.,]\d+", values.pop()))

    if wanted or "grade" in sheet.header:
        at = _chosen(headings, range(len(headings)), wanted or "grade")
    elif maxima := [column for column in range(2, len(headings)) if is_maximum(column)]:
        at = maxima[-1] - 1
    else:
        raise GraderError(
            "The file has no Grade column. Use Moodle's offline grading worksheet, or name the column with --column."
        )
    most = sheet.header.index("maximum grade") if "maximum grade" in sheet.header else at + 1
    return at, cell_at(people[0][1], most)


def _chosen(headings: list[str], among: Sequence[int], wanted: str | None) -> int:
    fitting = list(among)
    if wanted:
        names = {index: plain_heading(headings[index]) for index in among}
        exact = [
            index
            for index, name in names.items()
            if re.fullmatch(rf"{re.escape(plain_heading(wanted))}( \d+)?", name)
            and (name == plain_heading(wanted) or headings[index].rstrip().endswith(")"))
        ]
        fitting = exact or [index for index, name in names.items() if f" {plain_heading(wanted)} " in f" {name} "]
    if len(fitting) != 1:
        raise GraderError(
            "Say which column to fill in with --column:"
            f" {listed((repr(headings[each]) for each in fitting or among), 'or')}."
        )
    return fitting[0]
