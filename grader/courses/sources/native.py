"""Our own dialect: nbgrader's solution markers, and marking code that calls `ask`."""

import ast
import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import msgspec

from grader.courses.solution import BEGIN, END, Declared, Solution, SolutionCell, parse, place_in
from grader.model.base import GraderError

NAME = "grader"
_AUTHOR_IMPORT = re.compile(r"^from grader\.author import (\([^)]*\)|.*)\n?", re.MULTILINE)
_MARKING = re.compile(
    r"^[^#\n]*?(\bgrader\.author\b|from grader import .*\bauthor\b|\bMistake\(\s*(id=|f?[\"']|$)|\bredraw\(\w+\)$)",
    re.M,
)


def secret_marker(text: str, metadata: Mapping[str, Any]) -> str | None:
    if found := _MARKING.search(text):
        return found[1].strip()
    marker = next(
        (line.strip() for line in text.splitlines() if "olu" in line.lower() and _resembles_marker(line)), None
    )
    return marker or ("marking" if "marking" in metadata.get("tags", ()) else None)


def read_solution(path: Path) -> Solution:
    import jupytext

    try:
        text = path.read_text(encoding="utf-8-sig")
        notebook = jupytext.reads(text, fmt="ipynb" if path.suffix == ".ipynb" else "py:percent")
    except Exception as error:  # jupytext passes on whatever its parsers raise.
        raise GraderError(f"{place_in(path)} can't be read as a notebook: {error}") from None
    cells: list[SolutionCell] = []
    written: dict[str, int] = {}
    declared = Declared()
    for index, node in enumerate(notebook.cells):
        try:
            cell, calls = _read_cell(node)
            for call in calls["exercise"]:
                declared = _declaration(call)
            for name, call in zip(cell.asks, calls["ask"], strict=True):
                if cell.asks.count(name) > 1 or any(name in earlier.asks for earlier in cells):
                    raise ValueError(f"`{name}` is asked twice; give each question a name of its own")
                if any(each.arg == "kind" and ast.unparse(each.value) == "'written'" for each in call.keywords):
                    written[name] = _model_answer_cell(cells, written)
        except (ValueError, SyntaxError) as error:
            raise GraderError(f"{place_in(path, index, node.source)}: {error}") from None
        cells.append(cell)
    solution = Solution(path, tuple(cells), declared, written)
    if not solution.questions:
        raise GraderError(f'{place_in(path)} asks nothing. After an answer, add a cell with ask("its_name").')
    return solution


def _read_cell(node: Any) -> tuple[SolutionCell, dict[str, list[ast.Call]]]:
    source, tags = node.source, node.metadata.get("tags", [])
    if misspelt := [tag for tag in tags if tag != "marking" and _alike(tag, "marking", 0.8)]:
        raise ValueError(f'the tag "{misspelt[0]}" should be "marking"')
    calls: dict[str, list[ast.Call]] = {"ask": [], "exercise": []}
    lesson, parts = source, _split(source)
    if node.cell_type == "code" and re.search(r"\b(ask|exercise)\(|@redraw", source):
        statements = [each for each in parse(source).body if _is_marking(each)]
        for call in (each for statement in statements for each in _calls(statement)):
            calls[ast.unparse(call.func)].append(call)
        if statements and len(parts) == 1:
            lesson = ""
        elif statements:  # Beside a solution block, the marking code is the cell's tail.
            first = min(each.lineno for each in (statements[0], *getattr(statements[0], "decorator_list", ())))
            last_end = max(number for number, line in enumerate(source.splitlines(), 1) if line.strip() == END)
            if first < last_end:
                raise ValueError(f"marking code must come after the cell's last {END}, or in a cell of its own")
            lesson = "\n".join(source.splitlines()[: first - 1])
    if node.cell_type == "code":
        lesson = _AUTHOR_IMPORT.sub("", lesson)
    asks = tuple(map(_asked_name, calls["ask"]))
    parts = _split("" if "marking" in tags else lesson)
    return SolutionCell(
        node.cell_type, source, parts, asks, node.get("attachments", {}), "picture" in tags, node.metadata
    ), calls


def _calls(statement: ast.stmt) -> Iterator[ast.Call]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in ("ask", "exercise"):
            yield node


def _is_marking(statement: ast.stmt) -> bool:
    decorators = getattr(statement, "decorator_list", ())
    return any(_calls(statement)) or any(ast.unparse(each).partition("(")[0] == "redraw" for each in decorators)


def _asked_name(call: ast.Call) -> str:
    name = call.args[0].value if call.args and isinstance(call.args[0], ast.Constant) else None
    if not isinstance(name, str) or not name.isidentifier():
        raise ValueError('ask() takes the name of a variable, typed in quotes, such as ask("accuracy")')
    return name


def _declaration(call: ast.Call) -> Declared:
    try:
        declared = msgspec.convert({each.arg: ast.literal_eval(each.value) for each in call.keywords}, Declared)
    except (ValueError, msgspec.ValidationError) as error:
        raise ValueError(f'exercise() takes typed-out values, such as data=["penguins.csv"]: {error}') from None
    for name in (*declared.data, *declared.private):
        if re.search(r"^/|^data(/|$)|\\|:|(^|/)\.\.(/|$)", name):
            raise ValueError(f"name {name!r} by its path inside the course's data folder, with / between folders")
    if both := set(declared.data) & set(declared.private):
        raise ValueError(f"{min(both)!r} is in both data= and private=")
    return declared


def _model_answer_cell(cells: list[SolutionCell], written: dict[str, int]) -> int:
    index = max((index for index, cell in enumerate(cells) if cell.blocks), default=None)
    if index is None or cells[index].kind == "code" or index in written.values():
        raise ValueError(
            f"a written question needs its model answer in a markdown cell above, between {BEGIN} and {END}"
        )
    return index


def _split(source: str) -> tuple[str, ...]:
    parts: list[list[str]] = [[]]
    for line in source.splitlines():
        due = END if len(parts) % 2 == 0 else BEGIN
        if line.strip() == due:
            parts.append([])
        elif line.strip() in (BEGIN, END):
            raise ValueError(f"{line.strip()} stands where {due} is due")
        elif _resembles_marker(line):
            raise ValueError(
                f"{line.strip()!r} looks like a marker. Only {BEGIN} and {END} are, each alone on its line"
            )
        else:
            parts[-1].append(line)
    if len(parts) % 2 == 0:
        raise ValueError(f"{BEGIN} is never closed. Add {END} in the same cell")
    return tuple("\n".join(lines) for lines in parts)


def _resembles_marker(line: str) -> bool:
    if re.search(r"\b(BEGIN|END) (SOLUTION|HIDDEN TESTS)", line):
        return True
    words = re.findall(r"[a-z]+", line.lower())
    if not line.lstrip().startswith("#") or not 1 <= len(words) <= 3:
        return False
    edge = any(_alike(word, each, 0.65) for word in words for each in ("begin", "end", "start"))
    joined = any(_alike("".join(words), each, 0.9) for each in ("beginsolution", "endsolution"))
    return joined or (edge and any(_alike(word, "solution", 0.7) for word in words))


def _alike(text: str, other: str, least: float) -> bool:
    return SequenceMatcher(None, text.lower(), other).ratio() >= least
