"""Writes a plain exercise as an ordinary solution, with its answers between markers and a call of `ask` for each."""

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from grader.common.wording import format_points
from grader.course.build.stub import NO_GAP
from grader.course.build.validation.questions import squashed, stands_in
from grader.course.importing.plain.inference import Inferred
from grader.course.importing.plain.pairing import Piece, Task, comments_in
from grader.course.solution import BEGIN, END
from grader.grading.unnamed.candidates import Candidate
from grader.notebooks.ipynb import Node
from grader.notebooks.layout import lines_of
from grader.notebooks.parsing import statements_in

_COMPOUND = ast.FunctionDef | ast.ClassDef | ast.For | ast.While | ast.If | ast.With


def cells_of(
    pieces: Sequence[Piece], questions: Sequence[Inferred], files: Sequence[str], failing: Collection[int]
) -> Iterator[tuple[Node, Task | None]]:
    """Yields the solution's cells, each with the task that it belongs to. `failing` are the pieces that raise."""
    declaration = f"exercise(data={list(files)})".replace("'", '"') if files else "exercise()"
    opening = _node("code", f"from grader.author import ask, exercise\n\n{declaration}")
    public = squashed("\n".join(piece.handed_out["source"] for piece in pieces))
    by_hand = (each.task for each in questions if each.is_manual and not each.is_prose)
    marked_together = {task: _code_from_first_to_last(task, pieces) for task in by_hand}
    taken_in = {piece for cells in marked_together.values() for piece in cells if not piece.task}
    first_code = next(at for at, piece in enumerate(pieces) if piece.is_code or piece.task)
    for at, piece in enumerate(pieces):
        if at == first_code:
            yield opening, None
        if piece in taken_in:
            continue
        if not piece.task:
            node = _node(piece.handed_out["cell_type"], piece.source, at in failing)
            yield node | {key: piece.handed_out[key] for key in piece.handed_out.keys() & {"attachments"}}, None
            yield from ((_node("code", _ask(each)), each.task) for each in questions if each.asked_after == at)
            continue
        own = [each for each in questions if each.task is piece.task and each.is_prose != piece.is_code]
        alike = [each for each in piece.task.pieces if each.is_code == piece.is_code]
        if not any(each.is_manual for each in own):
            yield _answer_cell([piece], _with_names(piece.solved, at, own), own, at in failing), piece.task
        elif piece is alike[-1]:  # A person marks one cell.
            alike = marked_together[piece.task] if piece.is_code else alike
            has_failed = any(pieces[index] in alike for index in failing)
            solved = "\n\n".join(each.source for each in alike)
            if (
                not piece.is_code
            ):  # A model answer often repeats a line of its prompt, which the build takes for a leak.
                solved = "\n".join(line for line in solved.split("\n") if not stands_in(line, public))
            yield _answer_cell(alike, solved, own, has_failed), piece.task
        if piece is alike[-1] and (asked_here := [each for each in own if each.asked_after is None]):
            yield _node("code", "\n".join(map(_ask, asked_here))), piece.task


def _code_from_first_to_last(task: Task, pieces: Sequence[Piece]) -> list[Piece]:
    """Returns a task's code cells with the given ones between them, which may need the answers above."""
    places = [at for at, piece in enumerate(pieces) if piece.task is task and piece.is_code]
    return [piece for piece in pieces[places[0] : places[-1] + 1] if piece.is_code]


def _with_names(source: str, index: int, questions: Sequence[Inferred]) -> str:
    """Returns a cell's code with a line that gives each answer in it the name of its question."""
    named = [
        (name, candidate, question.picked_out if candidate is question.answer else "")
        for question in questions
        for name, candidate in zip(_names_of(question), filter(None, (question.answer, *question.also)), strict=False)
        if candidate.cell == index
    ]
    lines = source.split("\n")
    for name, candidate, picked_out in sorted(
        named, key=lambda each: (-each[1].result.statement.lineno, each[1].is_shown)
    ):
        statement, indent = candidate.result.statement, " " * candidate.result.statement.col_offset
        code = picked_out or candidate.code
        if candidate.result.how == "drawn":
            added = ["import matplotlib.pyplot as plt", f"{name} = plt.gcf()"]
            lines[statement.end_lineno : statement.end_lineno] = added["import matplotlib.pyplot as plt" in source :]
        elif candidate.result.how == "set":
            lines.insert(statement.end_lineno or 0, f"{name} = {code}")
        elif _is_whole_statement(candidate) and not picked_out:
            lines[statement.lineno - 1] = f"{indent}{name} = {lines[statement.lineno - 1].lstrip()}"
        else:
            lines.insert(statement.lineno - 1, f"{indent}{name} = {code}")
    return "\n".join(lines)


def _is_whole_statement(candidate: Candidate) -> bool:
    result = candidate.result
    return getattr(result.statement, "value", None) is result.expression and candidate.entry < 0


def _names_of(question: Inferred) -> list[str]:
    return [question.name, *(f"{question.name}_way_{number}" for number in range(2, len(question.also) + 2))]


def _ask(question: Inferred) -> str:
    options = {"points": format_points(question.points)} | question.options
    if also := [*_names_of(question)[1:], *question.other_readings]:
        options["also"] = f"[{', '.join(also)}]"
    remark = f"# Unsure: {question.doubt}.\n" if question.doubt else ""
    return f'{remark}ask("{question.name}", {", ".join(f"{key}={value}" for key, value in options.items())})'


def _answer_cell(pieces: Sequence[Piece], solved: str, questions: Sequence[Inferred], has_failed: bool) -> Node:
    """Returns a cell with all that the handout has in it, and the rest of the solution between markers."""
    handed_out = "\n".join(filter(None, (piece.handed_out["source"] for piece in pieces)))
    if not pieces[0].is_code:
        return _node("markdown", "\n".join(filter(None, [handed_out, BEGIN, solved.strip(), END])))
    lines = solved.rstrip().split("\n")
    is_given = _given_lines(solved, handed_out)
    kept = {line.strip() for number, line in enumerate(lines, 1) if number in is_given}
    # What the handout has beyond that is a remark or a gap to fill in, and stays as a comment.
    gaps, above = defaultdict[str, list[str]](list), ""  # By the given line above them.
    for line in filter(None, map(str.strip, handed_out.splitlines())):
        if line in kept:
            above = line
        else:
            gaps[above] += [line if line.startswith("#") else f"# {line}"] if lines_of(line) and line != "pass" else []
    answers = re.compile(rf"(?m)^({'|'.join(each.name for each in questions)}) = ")
    parts, above = list[str](), ""
    for is_public, run in itertools.groupby(enumerate(lines, 1), lambda each: each[0] in is_given):
        texts = [line for _, line in run]
        text = "\n".join(texts).strip("\n")
        if is_public or (is_given and not text.strip()):
            parts += texts
            above = text.strip().rpartition("\n")[2].strip() or above
            continue
        # Code for which the handout leaves no room is the solution's own set-up, and a "# TODO" is gap enough.
        is_asked = answers.search(text) or any(each.is_manual for each in questions)
        has_room = not kept or above in gaps or above.startswith("#") or is_asked
        remarks = gaps.pop(above, [])
        needs_gap = text.startswith(" ") or (has_room and all(map(comments_in, remarks)))
        parts += [*remarks, BEGIN, *([] if needs_gap else [NO_GAP]), *texts, END]
    return _node("code", "\n".join([*itertools.chain(*gaps.values()), *parts]), has_failed)


def _given_lines(solved: str, handed_out: str) -> set[int]:
    """Returns the numbers of the solution's lines that the handout has too. Half a statement doesn't count."""
    theirs = {line.strip() for line in handed_out.splitlines()} - {""}
    lines = solved.split("\n")
    given = {number for number, line in enumerate(lines, 1) if line.strip() in theirs}
    for statement in (node for top in statements_in(solved) for node in ast.walk(top) if isinstance(node, ast.stmt)):
        own = set(range(statement.lineno, (statement.end_lineno or 0) + 1))
        if not isinstance(statement, _COMPOUND):
            is_whole = all(number in given or not lines[number - 1].strip() for number in own)
            given = given | own if is_whole else given - own
    return given


def _node(kind: str, source: str, has_failed: bool = False) -> Node:
    node: Node = {"cell_type": kind, "source": source, "metadata": {"tags": ["raises-exception"]} if has_failed else {}}
    return node | ({"execution_count": None, "outputs": []} if kind == "code" else {})
