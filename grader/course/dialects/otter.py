"""Reads Otter Assign's dialect, in which raw cells open and close blocks, and comments mark the secret lines of
code.
"""

import ast
import dataclasses
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

from msgspec.structs import replace

from grader.common.exercise_tests import ExerciseTest
from grader.course.dialects import otter_lines
from grader.course.solution import Imported, SolutionCell
from grader.questions.kinds.manual import ManualQuestion
from grader.questions.kinds.tested import SuiteEntry, SuiteQuestion
from grader.testing.failure_messages import WRAPPER

NAME = "Otter"
_MARKER = re.compile(
    r"""
    \#\ ?SOLUTION\b(\ NO\ PROMPT)? | \#\ (SEED|IGNORE|(BEGIN|END)\ (PROMPT|IGNORE|TEST\ CONFIG))[ \t]*$
    | (?i: ^[ \t]*\#+[ \t]*(hidden(\ tests?)?|ignore|assignment\ config|(begin|end)\ (question|tests|solution))[ \t\#]*$
         | ^[ \t]*(\*\*solution:?\*\*|<strong>solution:?</strong>)
         | ^(```)?[ \t]*begin\ (question|assignment)[ \t]*$ )
    """,
    re.MULTILINE | re.VERBOSE,
)
_BOUNDARY = re.compile(r"#\s+(?:(begin|end)\s+(question|prompt|solution|tests)|assignment\s+config)", re.IGNORECASE)
_FENCED = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)\n[ \t]*```[ \t]*$", re.MULTILINE | re.DOTALL)
_TEST_CONFIG = re.compile(
    r"""(?is)\A(?:.\s*=\s*)?"{1,3}\s*#\s*BEGIN\s*TEST\s*CONFIG[^\n]*(.*?)\n"{1,3};?\s*#\s*END\s*TEST\s*CONFIG[^\n]*"""
)
_PROMPT = "_Type your answer here, replacing this text._"
NOT_MARKED = "has no tests and is not manual, so it is not marked."
_NOT_APPLIED = ("score_threshold", "grade_from_log", "plugins")


def secret_marker(text: str, metadata: Mapping[str, Any]) -> str | None:
    if found := _MARKER.search(text):
        return found[0].strip()
    return next(
        (tag for tag in metadata.get("tags", ()) if tag in ("otter_assign_solution_cell", "otter_ignore")), None
    )


def claims(nodes: Sequence[Mapping[str, Any]]) -> bool:
    """Whether the cells have Otter's raw cells, such as `# BEGIN QUESTION`."""
    parts = (part for node in nodes for part in _unfenced(node, node["source"]))
    return any(kind == "raw" and _BOUNDARY.match(source) for kind, source in parts)


def is_first_format(text: str) -> bool:
    return bool(re.search(r"(?im)^```[ \t]*\n[ \t]*BEGIN (QUESTION|ASSIGNMENT)", text))


def sure_marker(text: str) -> str | None:
    """Returns `# SOLUTION` if a line of code ends with it, which no lesson does by chance. Otherwise None."""
    found = re.search(r"^[ \t]*[^#\s].* # SOLUTION( NO PROMPT)?[ \t]*$", text, re.MULTILINE)
    return "# SOLUTION" if found else None


def config_in(nodes: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Returns the settings in a notebook's `# ASSIGNMENT CONFIG` cells."""
    parts = (part for node in nodes for part in _unfenced(node, node["source"]))
    found = [source for kind, source in parts if kind == "raw" and re.match(r"(?i)#\s+assignment\s+config", source)]
    return {name: each for source in found for name, each in settings_in(source).items()}


def settings_in(text: str) -> dict[str, Any]:
    import yaml

    try:
        settings = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"its settings are not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise ValueError("its settings must be lines such as `name: q1`")
    return settings


@dataclass
class _OpenQuestion:
    """What has been read so far of the question whose block is open. Each test comes with its stated points."""

    name: str
    config: dict[str, Any]
    tests: list[tuple[ExerciseTest, Any]] = field(default_factory=list)
    model: list[str] = field(default_factory=list)
    has_prompt: bool = False

    @property
    def manual_id(self) -> str:
        return self.name if self.config.get("manual") else ""


class OtterReader:
    """The `DialectReader` for Otter. `blocks` are the blocks that are open at the current cell."""

    def __init__(self, imported: Imported) -> None:
        self.config = dict(imported.config)
        self.blocks: list[str] = []
        self.question = _OpenQuestion("", {})
        self.warnings: list[str] = []

    @property
    def seeding(self) -> str:
        """The code that Otter would run before each cell to set its seed, or ""."""
        generate, seed = self._section("generate"), self._section("seed")
        variable = seed.get("variable") or generate.get("seed_variable")
        value = seed.get("autograder_value") if seed.get("variable") else generate.get("seed")
        if not isinstance(value, int):
            return ""
        if variable:
            return f"{variable} = {value}"
        return f"__import__('numpy').random.seed({value}); __import__('random').seed({value})"

    def _section(self, name: str) -> dict[str, Any]:
        return section if isinstance(section := self.config.get(name), dict) else {}

    def last_lesson_line(self, node: Mapping[str, Any]) -> int:
        marked = [
            number for number, line in enumerate(node["source"].split("\n"), 1) if re.search("# ?(END )?SOLUTION", line)
        ]
        return max(marked, default=int(self.blocks[-1:] in (["solution"], ["tests"])))

    def cells(self, node: Mapping[str, Any], source: str) -> Iterator[SolutionCell]:
        for kind, text in _unfenced(node, source):
            if re.match(r"(?i)#\s*ignore|##\s*ignore\s*##", text):
                continue
            if kind == "raw" and (boundary := _BOUNDARY.match(text)):
                yield from self._boundary(str(boundary[1]).lower(), str(boundary[2]).lower(), text)
            elif self.blocks[-1:] == ["tests"]:
                if kind != "code":
                    raise ValueError("a tests block may hold only code cells. Move this one out of it")
                self.question.tests += [self._test(node, text)] if text.strip() else []
            else:
                yield from self._content(kind, text, node["metadata"].get("tags", ()))

    def finish(self, cells: list[SolutionCell]) -> list[SolutionCell]:
        if self.blocks:
            raise ValueError(
                f"# BEGIN {self.blocks[-1].upper()} of {self.question.name} is never closed. Add its # END"
            )
        settings = self.config | self._section("generate")
        self.warnings += [f"Otter's `{name}` is not applied." for name in _NOT_APPLIED if settings.get(name)]
        possible = settings.get("points_possible")
        return cells if possible is None else _scaled(cells, _number(possible))

    def _boundary(self, edge: str, block: str, text: str) -> Iterator[SolutionCell]:
        """Opens or closes a block, or reads the assignment's settings. The end of a question yields its tests."""
        if edge == "begin":
            if len(self.blocks) != (block != "question"):
                where = (
                    f"inside the {self.blocks[-1]} block of {self.question.name}"
                    if self.blocks
                    else "outside a question"
                )
                raise ValueError(f"# BEGIN {block.upper()} stands {where}. Add the cell that is missing above it")
            self.blocks.append(block)
            self.question.has_prompt |= block == "prompt"
            if block == "question":
                config = settings_in(text)
                if not re.fullmatch(r"[^\"'\\/`\n]+", name := str(config.get("name", ""))):
                    raise ValueError("a question needs a name without quotes or slashes. Add a line such as `name: q1`")
                self.question = _OpenQuestion(name, config)
        elif edge == "end":
            if self.blocks[-1:] != [block]:
                due = f"# END {self.blocks[-1].upper()} is due" if self.blocks else "no block is open"
                raise ValueError(f"# END {block.upper()} stands where {due}")
            if self.blocks.pop() == "question":
                yield self._end_of_question()
                self.question = _OpenQuestion("", {})
        else:
            self.config = _merged(self.config, settings_in(text))

    def _content(self, kind: Any, text: str, tags: Sequence[str]) -> Iterator[SolutionCell]:
        """Yields a lesson, prompt or solution cell, with what students get of it."""
        question, block = self.question, self.blocks[-1] if self.blocks else ""
        text = otter_lines.without_ignored(text)
        handed_out, secret = otter_lines.stripped(text) if kind == "code" else (text, "")
        if block == "solution" and kind != "code" and "otter_include" not in tags:
            is_prompted = question.manual_id and not question.has_prompt and kind == "markdown"
            handed_out, secret = _PROMPT if is_prompted else "", text
            question.has_prompt |= bool(is_prompted)
        if secret:
            question.model.append(f"```python\n{text}\n```" if kind == "code" else text)
        solved = text if kind == "code" or handed_out else ""
        if variable := self._section("seed").get("variable"):
            value = self._section("seed").get("student_value")
            handed_out = re.sub(rf"(?m)^(\s*{re.escape(variable)}\s*=).*", rf"\1 {value}", handed_out)
        is_answer = block in ("solution", "prompt") or bool(secret)
        yield SolutionCell(
            kind,
            text,
            (handed_out, secret, ""),
            solved=solved,
            is_answer=is_answer,
            answers=question.manual_id,
        )

    def _test(self, node: Mapping[str, Any], text: str) -> tuple[ExerciseTest, Any]:
        """Returns a test cell as a test, and the points that it states, if any."""
        first = text.partition("\n")[0]
        found = _TEST_CONFIG.match(text)
        config = settings_in(found[1]) if found else {}
        is_hidden = config.get("hidden", first.lstrip().startswith("#") and re.search(r"(?i)\bhidden\b", first))
        try:
            body = ast.parse(text[found.end() :] if found else text).body
        except SyntaxError as error:
            raise ValueError(f"this test is not valid Python ({error.msg}). Mend it, and leave out any magic") from None
        message = " ".join(str(config.get("failure_message") or "").split())
        if self._section("tests").get("ok_format", True):
            source = "\n".join(map(ast.unparse, body))
            case = ExerciseTest(source, 0, (), message, *_saved_output(node.get("outputs", ())), is_apart=True)
        elif body and isinstance(body[0], ast.FunctionDef):
            names = tuple(each for each in _parameters_of(body[0]) if each != "env")
            case = ExerciseTest(_called(body[0]), message=message, is_apart=True, none_if_unset=names)
        else:
            raise ValueError("with `ok_format: false`, a test cell must start with a function. Wrap the test in one")
        hidden = tuple(range(1, case.source.count("\n") + 2)) if is_hidden else ()
        success = " ".join(str(config.get("success_message") or "").split())
        return replace(case, hidden=hidden, success_message=success), config.get("points")

    def _end_of_question(self) -> SolutionCell:
        """Returns a cell that holds the open question's tests, and its manual part if it has one."""
        question, manual = self.question, None
        suites: tuple[SuiteQuestion, ...] = ()
        stated = question.config.get("points")
        if question.tests:
            points = _shared_out(stated, [each for _, each in question.tests])
            tests = tuple(
                SuiteEntry(replace(case, points=point)) for (case, _), point in zip(question.tests, points, strict=True)
            )
            is_whole = bool(question.config.get("all_or_nothing"))
            suites = (
                SuiteQuestion(id=question.name, points=round(sum(points), 9), tests=tests, all_or_nothing=is_whole),
            )
        if question.manual_id:
            name = question.name + ("-manual" if suites else "")
            worth = _number(stated) if isinstance(stated, int | float) else 0
            manual = ManualQuestion(id=name, points=worth, model_answer="\n\n".join(question.model))
            if suites and worth:
                self.warnings.append(
                    f"`{question.name}` has tests and is manual too, so `{name}` has its points again."
                )
        elif not suites:
            self.warnings.append(f"`{question.name}` {NOT_MARKED}")
        return SolutionCell("raw", "", ("",), solved="", suites=suites, manual=manual, answers=question.manual_id)


def _scaled(cells: Sequence[SolutionCell], possible: float) -> list[SolutionCell]:
    """Returns the cells with the points of all tested questions scaled, so that they add up to `possible`."""
    suites = [suite for cell in cells for suite in cell.suites]
    factor = possible / (sum(suite.points for suite in suites) or math.inf)
    ends = [round(factor * each, 6) for each in accumulate((suite.points for suite in suites), initial=0.0)]
    scaled = {
        suite.id: replace(
            suite,
            points=round(end - start, 6),
            tests=tuple(
                replace(test, case=replace(test.case, points=test.case.points * factor)) for test in suite.tests
            ),
        )
        for suite, (start, end) in zip(suites, pairwise(ends), strict=True)
    }
    return [dataclasses.replace(cell, suites=tuple(scaled[suite.id] for suite in cell.suites)) for cell in cells]


def _unfenced(node: Mapping[str, Any], source: str) -> Iterator[tuple[str, str]]:
    """Yields a cell as (type, text) pairs. Colab has no raw cells, so a fenced block in a text cell stands for one."""
    parts = _FENCED.split(source) if node["cell_type"] == "markdown" else [source]
    for turn, part in enumerate(parts):
        if len(parts) == 1 or part.strip():
            yield "raw" if turn % 2 else node["cell_type"], part if len(parts) == 1 else part.strip("\n")


def _saved_output(outputs: Sequence[Mapping[str, Any]]) -> tuple[str, str]:
    """Returns what a test cell printed and what it showed when its author ran it."""
    printed = ("".join(output.get("text", "")) for output in outputs if output.get("name") != "stderr")
    shown = (
        "".join(output["data"].get("text/plain", ""))
        for output in outputs
        if output.get("output_type") == "execute_result"
    )
    return "".join(printed), "".join(shown)


def _merged(config: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    """Returns two sets of settings merged as Otter merges them, section by section."""
    both = (name for name in more if isinstance(config.get(name), dict) and isinstance(more[name], dict))
    return {**config, **more, **{name: _merged(config[name], more[name]) for name in both}}


def _parameters_of(function: ast.FunctionDef) -> list[str]:
    return [node.arg for node in (*function.args.args, *function.args.kwonlyargs)]


def _called(function: ast.FunctionDef) -> str:
    """Returns the function's code with a call that passes it the notebook's variables of its parameters' names."""
    names = _parameters_of(function)
    values = ", ".join(f"{name}={'globals()' if name == 'env' else name}" for name in names)
    function.name = WRAPPER
    return f"{ast.unparse(function)}\n{WRAPPER}({values})"


def _shared_out(total: Any, own: Sequence[Any]) -> list[float]:
    """Returns each test's points.

    Those with none stated share what is left of the question's, which are 1 by default.
    """
    if isinstance(total, dict):
        total = _number(total.get("each", 1)) * len(own)
    if isinstance(total, list):
        if len(total) != len(own):
            raise ValueError(f"the question lists points for {len(total)} tests, but has {len(own)}. Make them agree")
        total, own = None, total
    stated = sum(_number(each) for each in own if each is not None)
    left = _number(total) - stated if total is not None else 0 if stated else 1
    if left < -1e-9:
        raise ValueError(
            f"the question's tests are worth {stated:g} points, but it has only {total:g}. Raise its points"
        )
    return [max(left, 0) / own.count(None) if each is None else _number(each) for each in own]


def _number(points: Any) -> float:
    if not isinstance(points, int | float) or not 0 <= points < math.inf:
        raise ValueError(f"the question or one of its tests has {points!r} as points. Make that a number from 0 up")
    return float(points)
