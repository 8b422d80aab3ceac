"""Runs a plain solution, to see what each cell produces, which cells fail, and which results are random."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from grader.common.base import Cell, Limits
from grader.common.plain_values import LARGEST_SIZE
from grader.common.run_protocol import AnswerSpec, Run, RunSpec
from grader.course.importing.plain.pairing import Piece
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from grader.grading.unnamed.candidates import Candidate, candidates_in
from grader.notebooks.cell_results import watched
from grader.notebooks.dataflow.names import names_in
from grader.notebooks.dataflow.statements import Flow, Statement, any_has

# This kind captures a fitted model by its fit, and any other value whole.
_SPEC = AnswerSpec("result", "FitQuestion", max_size=LARGEST_SIZE // 16)
_SEED = re.compile(r"\b(seed\(|seed=|random_state ?= ?|default_rng\(|RandomState\()(\d+)")
_DRAWS = re.compile(r"random\b|\bsample\(|shuffle|\brng\.")
_READS_THE_CLOCK = re.compile(r"\b(now|today|time|perf_counter|getcwd|listdir)\(\)|['\"](now|today)['\"]")


@dataclass(frozen=True)
class Probe:
    """Two runs of the solution with different random seeds. Cells are known by the index of their piece."""

    cells: Sequence[Cell]
    run: Run
    reseeded: Run

    @cached_property
    def flow(self) -> Flow:
        return Flow.of(self.cells, self.run)

    def candidates(self, indexes: Sequence[int]) -> list[Candidate]:
        return candidates_in(self.cells, indexes, self.run, _SPEC.kind)

    def before(self, name: str, index: int) -> Candidate | None:
        """Returns what a variable held before the cell with this index, or None if it wasn't yet set."""
        last = max(
            (at for at, seen in self.run.seen.items() if at < index and name in {one.key for one in seen}), default=None
        )
        return None if last is None else next((one for one in self.candidates([last]) if one.result.key == name), None)

    def is_in_a_loop(self, candidate: Candidate) -> bool:
        """Whether the result's statement ran more than once."""
        return sum(seen.key == candidate.result.key for seen in self.run.seen[candidate.cell]) > 1

    def behind(self, candidate: Candidate) -> list[Statement]:
        """Returns the statements that a result depends on, in any cell."""
        statements, line = self.flow.statements, candidate.result.statement.lineno
        place = sum((each.cell, each.lines.start) <= (candidate.cell, line) for each in statements)
        names = names_in(candidate.result.expression)
        if candidate.result.how == "drawn":
            names = {name for each in statements if each.cell == candidate.cell for name in each.effects.reads}
        return [statements[at] for at in self.flow.behind(names, place)]

    def varies(self, candidate: Candidate, is_distinctive: bool) -> bool:
        """Whether a result is random, or depends on the clock. A short value may be the same in both runs by chance."""
        again = {seen.answer.digest for seen in self.reseeded.seen.get(candidate.cell, ())}
        own = {seen.answer.digest for seen in self.run.seen[candidate.cell] if seen.key == candidate.result.key}
        behind = self.behind(candidate)
        if not own <= again or any_has(_READS_THE_CLOCK, behind) or _READS_THE_CLOCK.search(candidate.result.code):
            return True
        drawing = {each.cell for each in behind if _DRAWS.search(each.text) and _keeps_its_draw(each)}
        return not is_distinctive and any(self.run.seen.get(at) != self.reseeded.seen.get(at) for at in drawing)


def _keeps_its_draw(statement: Statement) -> bool:
    return not isinstance(statement.tree.body[0], ast.Expr) or "shuffle" in statement.text


def probe(pieces: Sequence[Piece], files: Mapping[str, bytes], limits: Limits, runner: Runner) -> Probe:
    """Runs the solution twice. The second run also changes each seed that the handout doesn't tell students."""
    cells = [Cell("code", piece.source if piece.is_code else "") for piece in pieces]
    handout = "\n".join(piece.handed_out["source"] for piece in pieces)

    def reseeded(seed: re.Match[str]) -> str:
        is_told = re.search(rf"(?i)(seed|state|rng)\D{{0,30}}{seed[2]}\b", handout)
        return seed[0] if is_told else f"{seed[1]}{int(seed[2]) + 1}"

    def run(sources: Sequence[str], seed: int) -> Run:
        to_run = [Cell("code", source and watched(source, [_SPEC.name])) for source in sources]
        return runner.run(to_run, Files(files), RunSpec((_SPEC,), limits=limits, role="again", quiet=True, seed=seed))

    sources = [cell.source for cell in cells]
    return Probe(cells, run(sources, 0), run([_SEED.sub(reseeded, source) for source in sources], 1))
