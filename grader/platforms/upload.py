"""Fills in the instructor's own Canvas gradebook or Moodle worksheet, and packs feedback to go back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grader.gradebook.standings import Standing
from grader.intake.rosters import identify, people_in, read_class_sheet
from grader.lms.interface import TakesGrades
from grader.lms.sheets import cell_at
from grader.model.base import GraderError
from grader.wording import code, format_points, listed

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


@dataclass
class Filled:
    sheet: bytes
    column: str
    exported: list[Standing] = field(default_factory=list)
    outstanding: list[str] = field(default_factory=list)


def fill_in(
    lms: TakesGrades, path: Path, standings: Sequence[Standing], column: str | None, points: float | None
) -> Filled:
    """Changes one column, and there only the cells of students whose mark is complete."""
    sheet = read_class_sheet(path)
    people = people_in(sheet, path)
    at, most = lms.grade_column(sheet, [row for _, row in people], column)
    headings = sheet.headings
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
        grade = format_points(points * (result.score or 0) / (result.max_score or 1))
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
