"""Writes results in the formats that programs read: results.json, grades.csv, totals.csv and JUnit XML."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree

import msgspec

from grader.common.results import Member, Result
from grader.common.wording import format_points
from grader.gradebook.totals import AssignmentTotal

FORMAT = 1
_ONLY_WHERE_SET = (
    "snags",
    "extra_credit",
    "cells",
    "rubric",
    "name",
    "members",
    "doubts",
    "variants",
    "id_remarks",
    "other_variants",
    "days_late",
    "penalty",
    "lateness",
)
_COLUMNS = ("student", "student_id", "exercise", "status", "score", "max_score", "to_review", "late", "file")


def results_json(results: Sequence[Result]) -> bytes:
    """Returns results.json. Fields that were added after version 1 appear only where they are set."""
    submissions = msgspec.to_builtins(results)
    for record in (each for submission in submissions for each in (submission, *submission["questions"])):
        for name in ("digest", "group", "may_rest_on", "is_from_slip", "has_slip_credit"):
            record.pop(name, None)
        if record.get("variant", 0) is None:
            del record["variant"], record["typed_id"]
        for name in _ONLY_WHERE_SET:
            if not record.get(name):
                record.pop(name, None)
    return msgspec.json.format(msgspec.json.encode({"format": FORMAT, "submissions": submissions}), indent=1) + b"\n"


def as_text_cell(text: str) -> str:
    """Returns text in a form that a spreadsheet won't run as a formula."""
    text = re.sub(r"[;\t\r\n][\s;]*(?=[=+@-])", " ", text)  # Some locales part cells at a semicolon.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) else text  # noqa: RUF001


def grades_csv(results: Sequence[Result]) -> bytes:
    """Returns grades.csv: a row for each student and exercise, with a column for each question."""
    questions = dict.fromkeys(
        (result.exercise, mark.id)
        for result in sorted(results, key=lambda result: result.exercise or "")
        for mark in result.questions
    )
    # These come last, and only where they say something, so that no column of version 1 moves.
    optional_columns = [
        name
        for name in ("name", "doubts", "days_late", "penalty")
        if any(getattr(result, name) or (name == "name" and result.members) for result in results)
    ]
    uses = Counter([*_COLUMNS, *optional_columns, *(name for _, name in questions)])
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        [
            *_COLUMNS,
            *(name if uses[name] == 1 else as_text_cell(f"{exercise}/{name}") for exercise, name in questions),
            *optional_columns,
        ]
    )
    for result, member in (
        (each, one) for each in results for one in each.members or [Member(each.shown_name, each.student_id)]
    ):
        extras = {"name": member.name, "doubts": " ".join(result.doubts).replace("`", "")}
        extras |= {"days_late": str(result.days_late), "penalty": format_points(result.penalty)}
        scores = {(result.exercise, mark.id): mark.score for mark in result.questions}
        who = (result.student, member.id, result.exercise or "", result.status)
        totals = (
            _number(None if result.undecided else result.score),  # A total would count those questions as 0.
            _number(result.max_score),
            len(result.outstanding) + len(result.doubts),
            "late" if result.late else "",
        )
        writer.writerow(
            [
                *map(as_text_cell, who),
                *totals,
                as_text_cell(result.file),
                *(_number(scores.get(key)) for key in questions),
                *(as_text_cell(extras[each]) for each in optional_columns),
            ]
        )
    return csv_bytes(text.getvalue())


def totals_csv(totals: Iterable[tuple[str, AssignmentTotal]]) -> bytes:
    """Returns totals.csv: a row for each student and assignment, and one for each student's whole course."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["student", "assignment", "score", "max_score", "days_late", "penalty", "final"])
    for student, total in totals:
        figures = map(_number, (total.score, total.max_score, total.days_late, total.penalty))
        final = "EX" if total.is_excused else _number(total.final)
        writer.writerow([as_text_cell(student), as_text_cell(total.assignment), *figures, final])
    return csv_bytes(text.getvalue())


def csv_bytes(text: str) -> bytes:
    """Encodes a CSV file. Excel needs a byte order mark to read accents, but scripts trip on it, so ASCII gets none."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def junit_xml(results: Sequence[Result]) -> bytes:
    """Returns a JUnit report for CI, with a suite for each result and a test case for each question."""
    root = ElementTree.Element("testsuites", name="grader")
    seen: Counter[str] = Counter()
    for result in results:
        # GitLab drops a test case whose name it has seen before.
        seen[name := f"{result.student}/{result.exercise or result.file}"] += 1
        name = _xml(name if seen[name] == 1 else f"{name} ({seen[name]})")
        suite = ElementTree.SubElement(root, "testsuite", name=name)
        outcomes = {"correct": "", "carried": "", "to_review": "skipped"}
        cases = [
            (mark.id, outcomes.get(mark.verdict, "failure"), mark.feedback or mark.comment) for mark in result.questions
        ]
        for question, outcome, message in cases or [(result.status, "error", " ".join(result.notes))]:
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=f"{name}/{question}")
            if outcome:
                ElementTree.SubElement(case, outcome, message=_xml(message)).text = _xml(message)
    for element in (root, *root):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            element.set(total, str(sum(1 for _ in element.iter(tag))))
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml


def _number(points: float | None) -> str:
    return "" if points is None else format_points(points)


def _xml(text: str) -> str:
    """Replaces the characters that XML doesn't allow."""
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff\ud800-\udfff]", "\ufffd", text)
