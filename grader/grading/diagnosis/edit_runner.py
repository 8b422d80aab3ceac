"""Makes the candidate edits of a slice (the statements behind one answer), and runs many of them in one kernel.

Their results are compared outside that kernel. Candidates that make the code more like the solution's are preferred.
"""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from dataclasses import replace as changed
from functools import cache
from itertools import pairwise
from typing import TypeVar

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.run_protocol import ExperimentResult, ExperimentsStep
from grader.execution.runner import Runner
from grader.grading.diagnosis.code_slice import CodeSlice, nodes_in
from grader.grading.diagnosis.edits.change import EditContext, name_of
from grader.grading.diagnosis.edits.engine import Edit, edits_of
from grader.grading.question_code import SolutionCode
from grader.grading.submission_runner import files_for
from grader.notebooks.dataflow.statements import Flow, Statement

_TOKEN = re.compile(r"[\w.]*\d[\w.]*|\w+|\*\*|//|[<>=!+-]=|[^\s\w]")
_MOST_CONSTANTS = 8
_BACKSTOP_SECONDS = 30  # Far above what the counts allow, unless the code sleeps.

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Candidate:
    """A version of the slice with one or two edits applied."""

    edits: tuple[Edit, ...]
    texts: Mapping[int, str]  # The new text of each statement that the edits change, by its index.
    gain: int = 0  # How much more like the solution's they make the code.

    @property
    def sites(self) -> set[int]:
        """The ids of the places that the edits change."""
        return {id(site) for edit in self.edits for site in edit.sites}


AS_IT_IS = Candidate((), {})


class EditRunner:
    """Proposes and runs the candidates for one slice."""

    def __init__(
        self, runner: Runner, solution_code: SolutionCode, code_slice: CodeSlice, student_files: Mapping[str, bytes]
    ) -> None:
        self.runner = runner
        self.solution_code = solution_code
        self.code_slice = code_slice
        self.student_files = student_files
        self.question = solution_code.questions[code_slice.question]
        self.put_in = {at for at, _, _ in code_slice.put_in}  # The statements that put in earlier right answers.
        unsure = code_slice.failed | self.put_in
        self.flow = Flow([_numbered(at, text, at in unsure) for at, text in enumerate(code_slice.statements)])
        solution = solution_code.statements_for(self.question)
        self.solution_tokens = sum((_tokens(statement.text) for statement in solution), Counter[str]())
        self.tokens = {at: _tokens(code_slice.statements[at]) for at in code_slice.editable}
        self.surplus = sum(self.tokens.values(), Counter[str]())
        self.surplus.subtract(self.solution_tokens)
        self.context = self._edit_context(solution)
        self.order = cache(self._order)
        self.seen: set[frozenset[tuple[int, str]]] = {frozenset()}

    def candidates(self, base: Candidate, most: int) -> list[Candidate]:
        """Returns up to `most` candidates that add one edit to `base`, the likeliest first. None is ever repeated."""
        found, statements = [], {at: self.flow.statements[at] for at in self.code_slice.editable}
        with ExitStack() as stack:
            for each in base.edits:
                stack.enter_context(each.applied())
            for edit in edits_of(statements, self.context)[:most]:
                with edit.applied(), suppress(RecursionError):
                    texts = {**base.texts, **{at: ast.unparse(statements[at].tree) for at in edit.statements}}
                    texts = {at: text for at, text in texts.items() if text != self.code_slice.statements[at]}
                    if (key := frozenset(texts.items())) not in self.seen:
                        self.seen.add(key)
                        found.append(Candidate((*base.edits, edit), texts, self._gain(texts)))
        return found

    def run(self, candidates: Sequence[Candidate], draw: int, budget: int) -> dict[Candidate, ExperimentResult]:
        """Runs the candidates under one draw, and returns their results along with that of the unedited slice,
        `AS_IT_IS`.

        `budget` limits the function calls that they make in all. A candidate that it didn't reach has no result.
        """
        code_slice, bundle = self.code_slice, self.solution_code.bundle
        texts = list(code_slice.statements)
        experiments = [tuple(self.order(frozenset(code_slice.editable), frozenset()))]
        for candidate in candidates:
            numbers = {at: len(texts) + index for index, at in enumerate(candidate.texts)}
            needs = frozenset(self._needs(candidate))
            texts += (self._forgetting(needs, at) + text for at, text in candidate.texts.items())
            order = self.order(frozenset([*numbers, *self._readers(candidate)]), needs)
            experiments.append(tuple(numbers.get(at, at) for at in order))
        series = self.solution_code.series(self.question, (each[1:] for each in code_slice.put_in), draw)
        series = replace(series, statements=tuple(texts), experiments=tuple(experiments), budget=budget)
        left_out = {
            *self.flow.after(code_slice.failed, range(len(code_slice.statements))),
            *self.put_in,
            *code_slice.in_first_cells,
        }
        cell = Cell("code", "\n".join(text for at, text in enumerate(code_slice.statements) if at not in left_out))
        drawn = bundle.draws[draw]
        answer_specs = (replace(series.answer_spec, givens=()),) if series.answer_spec else ()
        spec = replace(
            bundle.key.spec(), answer_specs=answer_specs, overrides=drawn.overrides, quiet=True, other_data=draw > 0
        )
        seconds = max(spec.limits.cell_seconds, _BACKSTOP_SECONDS)
        spec = replace(spec, limits=replace(spec.limits, cell_seconds=seconds))
        files = files_for(bundle, draw, self.student_files)
        run = self.runner.run(
            [*(Cell("code", each) for each in code_slice.first_cells), cell], files, spec, series=[series]
        )
        # How far it got before a limit stopped it depends on the machine.
        results_by_number = (
            {} if ExperimentsStep(code_slice.question) in run.failures else run.experiments[code_slice.question]
        )
        return {
            candidate: results_by_number[number]
            for number, candidate in enumerate((AS_IT_IS, *candidates))
            if number in results_by_number
        }

    def _order(self, edited: frozenset[int], needs: frozenset[tuple[int, str]]) -> list[int]:
        """Returns the statements to run again, in order, after those in `edited` have changed and now read `needs`."""
        more = {at: [name for where, name in needs if where == at] for at in edited}
        return self.flow.reading_too(more).again(edited, self.code_slice.names, len(self.code_slice.statements))

    def _needs(self, candidate: Candidate) -> Iterator[tuple[int, str]]:
        """Yields each edited statement with the names that it now reads, and those that it no longer sets."""
        adds_to = any(edit.meaning.mends.text == "=" for edit in candidate.edits)  # So it now reads what it sets.
        for at, text in candidate.texts.items():
            words, sets = set(re.findall(r"\w+", text)), self.flow.statements[at].effects.sets
            new = words.intersection(self.flow.touches) - self.flow.reads[at] - sets
            yield from ((at, name) for name in new | (sets if adds_to else sets - words))

    def _readers(self, candidate: Candidate) -> Iterator[int]:
        """Yields the later statements that use a name which an edit now sets."""
        for site in (site for edit in candidate.edits for site in edit.sites):
            if isinstance(site.new, ast.Name) and isinstance(site.new.ctx, ast.Store):
                later = range(site.statement + 1, len(self.flow.reads))
                yield from (at for at in later if site.new.id in self.flow.reads[at])

    def _forgetting(self, needs: Iterable[tuple[int, str]], at: int) -> str:
        """Returns code that removes names which wouldn't yet be set here, since the kernel has run the whole slice."""
        unset = sorted(name for where, name in needs if where == at and self.flow.last_touch(name, at) is None)
        is_function = self.flow.statements[at].effects.when_called
        return "" if is_function else "".join(f"globals().pop({name!r}, None)\n" for name in unset)

    def _gain(self, texts: Mapping[int, str]) -> int:
        """Returns by how many tokens these new texts bring the code closer to the solution's."""
        change = Counter[str]()
        for at, text in texts.items():
            change.update(_tokens(text))
            change.subtract(self.tokens[at])
        return sum(abs(self.surplus[each]) - abs(self.surplus[each] + count) for each, count in change.items() if count)

    def _edit_context(self, solution: Sequence[Statement]) -> EditContext:
        """Collects the names, constants and calls that edits may use, from the student's code and the solution's."""
        stub = self.solution_code.bundle.stub_statements
        student_nodes = [node for at in self.code_slice.editable for node in ast.walk(self.flow.statements[at].tree)]
        solution_nodes = [node for statement in solution for node in ast.walk(statement.tree)]
        given = [
            node
            for statement in self.flow.statements
            if statement.text not in stub
            for node in ast.walk(statement.tree)
        ]
        constants = [node.value for node in (*student_nodes, *solution_nodes, *given) if isinstance(node, ast.Constant)]
        calls: dict[str, list[ast.Call]] = {}
        for call in (our for our in solution_nodes if isinstance(our, ast.Call)):
            calls.setdefault(name_of(call), []).append(call)
        return EditContext(
            variables=self.code_slice.variables,
            functions=self.code_slice.functions,
            known=frozenset(filter(str.isidentifier, (*self.flow.touches, *dir(builtins)))),
            labels=_first_distinct(
                constant for constant in constants if isinstance(constant, str) and len(constant) < 40
            ),
            numbers=_first_distinct(
                constant for constant in constants if isinstance(constant, int | float) and type(constant) is not bool
            ),
            calls=calls,
        )


def _numbered(at: int, text: str, is_unsure: bool) -> Statement:
    """Parses a statement, and replaces each node's line number with the node's number in reading order.

    An edit's place then doesn't depend on layout, so classmates can share a search. `in_notebook` turns it back into a
    line. `is_unsure` says that the statement failed, or must be run for another reason.
    """
    tree = ast.parse(text)
    for number, node in enumerate(list(nodes_in(tree)), 1):
        vars(node)["lineno"] = number
    return changed(Statement.of(at, tree), is_unsure=is_unsure)


def _tokens(text: str) -> Counter[str]:
    """Counts the code's tokens, and its pairs of neighbouring tokens, so that order matters too."""
    tokens = _TOKEN.findall(text.replace("__import__('numpy')", "np"))
    return Counter([*tokens, *map(" ".join, pairwise(tokens))])


def _first_distinct(objects: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(objects))[:_MOST_CONSTANTS]
