"""Reads nbgrader's dialect, in which a cell's metadata says what it is, and marked regions inside it are secret."""

import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from grader.common.exercise_tests import ExerciseTest
from grader.course.solution import Imported, SolutionCell
from grader.notebooks.parsing import statements_in, without_first_indent
from grader.questions.kinds.manual import ManualQuestion
from grader.questions.kinds.tested import SuiteEntry, SuiteQuestion

NAME = "nbgrader"
AT_GRADING = "__import__('os').environ['NBGRADER_EXECUTION'] = 'autograde'"
_MARKER = re.compile(r"^.*\b(BEGIN|END) (SOLUTION|HIDDEN TESTS|MARK SCHEME)\b.*|^\s*#+ *(HASHED )?AUTOTEST\b.*", re.M)
# By the names that nbgrader_config.py gives them.
SETTINGS = {
    "begin_solution_delimeter": "BEGIN SOLUTION",
    "end_solution_delimeter": "END SOLUTION",
    "begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "end_test_delimeter": "END HIDDEN TESTS",
    "begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
    "end_mark_scheme_delimeter": "END MARK SCHEME",
    "code_stub": "# YOUR CODE HERE\nraise NotImplementedError()",
    "text_stub": "YOUR ANSWER HERE",
}


def secret_marker(text: str, metadata: Mapping[str, Any]) -> str | None:
    if found := _MARKER.search(text):
        return found[0].strip()
    return "solution: true" if _roles(metadata).get("solution") else None


def claims(nodes: Sequence[Mapping[str, Any]]) -> bool:
    """Whether the cells have nbgrader's metadata for answers or tests."""
    return any(_roles(node["metadata"]).get(role) for node in nodes for role in ("grade", "solution", "task"))


def is_released(nodes: Sequence[Mapping[str, Any]]) -> bool:
    """Whether this is the students' version of a notebook, with placeholders and no solutions."""
    answers = [node for node in nodes if _roles(node["metadata"]).get("solution") and node["cell_type"] == "code"]
    has_markers = any(_MARKER.search(node["source"]) for node in nodes)
    is_blank = all(re.search(r"# YOUR CODE HERE\s+raise NotImplementedError", answer["source"]) for answer in answers)
    return bool(answers) and is_blank and not has_markers


class NbgraderReader:
    """The `DialectReader` for nbgrader."""

    def __init__(self, imported: Imported) -> None:
        self.settings = SETTINGS | imported.config
        self.seeding = ""
        self.warnings = [f"nbgrader's `{name}` is not applied." for name in imported.config.get("not_applied", ())]

    def last_lesson_line(self, node: Mapping[str, Any]) -> int:
        ends = (self.settings["end_solution_delimeter"], self.settings["end_test_delimeter"])
        found = [
            number for number, line in enumerate(node["source"].split("\n"), 1) if any(end in line for end in ends)
        ]
        return max(found, default=int(any(_roles(node["metadata"]).get(each) for each in ("grade", "solution"))))

    def cells(self, node: Mapping[str, Any], source: str) -> Iterator[SolutionCell]:
        """Yields what one cell of the file stands for: a test, or a lesson or answer cell that a person may mark."""
        roles, kind, lines = _roles(node["metadata"]), node["cell_type"], source.split("\n")
        label = str(roles.get("grade_id") or "")
        if "NBGRADER_EXECUTION" in source:  # By this variable, a notebook can tell that it is being graded.
            self.seeding = AT_GRADING
        if re.search(r"^\s*#+ *(HASHED )?AUTOTEST\b", source, re.MULTILINE) and roles.get("grade"):
            raise ValueError(
                "only `grader import` turns AUTOTEST lines into tests. Add them to the source, and import that"
            )
        answer, hidden, scheme = (self._regions(lines, each) for each in ("solution", "test", "mark_scheme"))
        is_answer = bool(roles.get("solution") or answer)
        ends = [self.settings[name] for name in SETTINGS if name.startswith("end_")]
        # nbgrader drops an end marker that closes nothing.
        hidden |= {at: False for at, line in enumerate(lines) if any(end in line for end in ends) and at not in answer}

        def text(*, without: Sequence[Mapping[int, bool]] = (), only: Mapping[int, bool] | None = None) -> str:
            kept = (at for at in range(len(lines)) if not any(at in each for each in without))
            return "\n".join(lines[at] for at in kept if only is None or only.get(at)).strip("\n")

        stub = self.settings["code_stub" if kind == "code" else "text_stub"]
        handed_out = stub if is_answer and not answer else _with_gaps(lines, answer, {*hidden, *scheme}, stub)
        edges = {at: True for each in (answer, hidden, scheme) for at, is_inside in each.items() if not is_inside}
        solved = text(without=[edges, hidden, scheme])
        if roles.get("grade") and kind == "code" and not roles.get("solution"):
            yield from self._test(source, label, _points(roles), handed_out, {*hidden, *scheme, *answer}, edges)
            return
        secret = text(only=answer) if answer else solved if is_answer else ""
        manual = None
        if roles.get("grade") or roles.get("task"):
            model = f"```python\n{solved}\n```" if kind == "code" else secret
            manual = ManualQuestion(
                id=_named(label), points=_points(roles), rubric=text(only=scheme), model_answer=model
            )
        yield SolutionCell(
            kind,
            source,
            (handed_out, secret, ""),
            solved=solved,
            for_tests=textwrap.dedent(text(only=hidden)) if kind == "code" else "",
            is_answer=is_answer,
            label=label,
            is_locked=bool(roles.get("locked")) and not is_answer,
            manual=manual,
            answers=label if manual else "",
        )

    def _test(
        self, source: str, label: str, points: float, public: str, secret: set[int], edges: Mapping[int, bool]
    ) -> Iterator[SolutionCell]:
        """Yields a test's cell. Students get its public lines as text, and the lines in `secret` are hidden."""
        code = "\n".join("" if at in edges else line for at, line in enumerate(source.split("\n")))
        case = ExerciseTest(
            without_first_indent(code), points, tuple(sorted(at + 1 for at in secret)), gives_score=True
        )
        suite = SuiteQuestion(id=_named(label), points=points, tests=(SuiteEntry(case),))
        listing = f"````python\n{public}\n````" if statements_in(public) else ""
        yield SolutionCell("markdown", source, (listing,), solved=listing, label=label, suites=(suite,), as_test=public)

    def finish(self, cells: list[SolutionCell]) -> list[SolutionCell]:
        return cells

    def _regions(self, lines: Sequence[str], which: str) -> dict[int, bool]:
        """Returns the lines of one kind of region, by index: True for a line inside it, and False for a marker."""
        begin, end = (self.settings[f"{edge}_{which}_delimeter"] for edge in ("begin", "end"))
        found, is_open = {}, False
        for at, line in enumerate(lines):
            if begin in line and is_open:
                raise ValueError(f"line {at + 1} has {begin} where {end} is due")
            if begin in line or (end in line and is_open):
                found[at], is_open = False, begin in line
            elif is_open:
                found[at] = True
        if is_open:
            raise ValueError(f"{begin} is never closed. Add {end} in the same cell")
        return found


def _with_gaps(lines: Sequence[str], answer: Mapping[int, bool], dropped: set[int], stub: str) -> str:
    """Returns the lines with the `stub` text in place of each solution region, and without those in `dropped`."""
    kept, is_open = [], False
    for at, line in enumerate(lines):
        if answer.get(at) is False and (is_open := not is_open) and at not in dropped:
            kept += [line[: len(line) - len(line.lstrip())] + each for each in stub.split("\n")]
        elif at not in answer and at not in dropped:
            kept.append(line)
    return "\n".join(kept).strip("\n")


def _roles(metadata: Mapping[str, Any]) -> Mapping[str, Any]:
    """Returns a cell's nbgrader metadata."""
    return roles if isinstance(roles := metadata.get("nbgrader"), Mapping) else {}


def _named(label: str) -> str:
    if not re.fullmatch(r"[^\"'\\/`\n]+", label):
        raise ValueError("a graded cell needs a grade_id without quotes or slashes. Give it one in the cell's metadata")
    return label


def _points(roles: Mapping[str, Any]) -> float:
    try:
        points = float(roles.get("points") or 0)  # Older metadata has them as text.
    except (TypeError, ValueError):
        points = math.nan
    if not 0 <= points < math.inf:
        raise ValueError(f"its points are {roles['points']!r}. Make them a number from 0 up")
    return points
