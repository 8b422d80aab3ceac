"""Makes the candidate edits of a slice (the statements behind one answer), and runs many of them in one kernel.

Their results are compared outside that kernel. Candidates that make the code more like the solution's are preferred.
"""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar

from msgspec.structs import replace

from grader.common.run_protocol import Answer, ExperimentResult
from grader.grading.diagnosis.edits.change import EVIDENT, EditContext
from grader.grading.diagnosis.edits.engine import Edit, edits_of
from grader.grading.diagnosis.edits.solution_steps import is_coarse
from grader.grading.diagnosis.slice_runner import SliceRunner
from grader.grading.diagnosis.step_comparison import StepComparison
from grader.notebooks.dataflow.names import called_name
from grader.notebooks.dataflow.statements import Statement
from grader.notebooks.leakage import leak_in

_TOKEN = re.compile(r"[\w.]*\d[\w.]*|\w+|\*\*|//|[<>=!+-]=|[^\s\w]")
_MOST_CONSTANTS = 8
_LONGEST_FINE = 24
_RIVALS = 12  # After a repair, so many more candidates are tried, since they are about as likely.
_LIBRARY = re.compile(r"__import__\('pkgutil'\)\.resolve_name\('(?:[\w.]*\.)?(\w+)'\)")  # See `library_name`.

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Candidate:
    """A version of the slice with one or two edits applied."""

    edits: tuple[Edit, ...]
    texts: Mapping[int, str]  # The new text of each statement that the edits change, by its index.
    gain: int = 0  # How much more like the solution's they make the code.
    size: int = 0  # How many tokens, and pairs of them, they add or remove.

    @property
    def is_coarse(self) -> bool:
        """Whether it rewrites a whole step, or adds a long one. A finer candidate that also works says more."""
        is_long = self.size > _LONGEST_FINE * len(self.edits) and all(edit.rarity > EVIDENT for edit in self.edits)
        return any(
            is_coarse(edit.meaning) or (is_long and edit.meaning.mends.id == "missing-step") for edit in self.edits
        )

    @property
    def sites(self) -> set[int]:
        """The ids of the places that the edits change."""
        return {id(site) for edit in self.edits for site in edit.sites}


AS_IT_IS = Candidate((), {})
IsConclusive: TypeAlias = Callable[[Candidate, ExperimentResult], bool]


class EditRunner:
    """Proposes and runs the candidates for one slice."""

    def __init__(self, slice_runner: SliceRunner, comparison: StepComparison | None = None) -> None:
        """With a `comparison` of the slice's steps and the solution's, edits may also take a step from the solution."""
        self.slice_runner = slice_runner
        self.comparison = comparison
        self.solution_code, self.question = slice_runner.solution_code, slice_runner.question
        self.code_slice, self.flow = slice_runner.code_slice, slice_runner.flow
        solution = self.solution_code.statements_for(self.question)
        self.solution_tokens = sum((_tokens(statement.text) for statement in solution), Counter[str]())
        self.tokens = {at: _tokens(self.code_slice.statements[at]) for at in self.code_slice.editable}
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
            # Two edits may give the same code. The first is kept, which should be the one that says more.
            for edit in sorted(edits_of(statements, self.context)[:most], key=lambda edit: is_coarse(edit.meaning)):
                with edit.applied(), suppress(RecursionError):
                    texts = {**base.texts, **{at: ast.unparse(statements[at].tree) for at in edit.statements}}
                    texts = {at: text for at, text in texts.items() if text != self.code_slice.statements[at]}
                    if (key := frozenset(texts.items())) not in self.seen:
                        self.seen.add(key)
                        found.append(Candidate((*base.edits, edit), texts, *self._gain_and_size(texts)))
        return found

    def run(
        self, candidates: Sequence[Candidate], draw: int, budget: int, is_conclusive: IsConclusive | None = None
    ) -> dict[Candidate, ExperimentResult]:
        """Runs the candidates under one draw, and returns their results along with that of the unedited slice,
        `AS_IT_IS`.

        `budget` limits the function calls that they make in all. A candidate that it didn't reach has no result.
        Nor has one that comes well after the first for which `is_conclusive` holds.
        """
        code_slice = self.code_slice
        texts, originals = list(code_slice.statements), dict[int, int]()
        experiments = [tuple(self.order(frozenset(code_slice.editable), frozenset()))]
        for candidate in candidates:
            numbers = {at: len(texts) + index for index, at in enumerate(candidate.texts)}
            originals |= {number: at for at, number in numbers.items()}
            needs = frozenset(self._needs(candidate))
            texts += (self._forgetting(needs, at) + text for at, text in candidate.texts.items())
            order = self.order(frozenset([*numbers, *self._readers(candidate)]), needs)
            experiments.append(tuple(numbers.get(at, at) for at in order))
        series = self.slice_runner.series(draw)
        series = replace(
            series, statements=tuple(texts), experiments=tuple(experiments), budget=budget, originals=originals
        )
        results_by_number = self.slice_runner.run(
            series, draw, is_conclusive and _stop_after_first_repair(is_conclusive, candidates)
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

    def _gain_and_size(self, texts: Mapping[int, str]) -> tuple[int, int]:
        """Returns by how many tokens these new texts bring the code closer to the solution's, and how many change."""
        change = Counter[str]()
        for at, text in texts.items():
            change.update(_tokens(text))
            change.subtract(self.tokens[at])
        gain = sum(abs(self.surplus[each]) - abs(self.surplus[each] + count) for each, count in change.items() if count)
        return gain, sum(map(abs, change.values()))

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
        texts = [constant for constant in constants if isinstance(constant, str) and len(constant) < 40]
        columns = self.comparison.columns if self.comparison else frozenset()
        calls: dict[str, list[ast.Call]] = {}
        for call in (our for our in solution_nodes if isinstance(our, ast.Call)):
            calls.setdefault(called_name(call), []).append(call)
        known = frozenset(filter(str.isidentifier, (*self.flow.touches, *dir(builtins))))
        return EditContext(
            answer=self.question.id,
            variables=self.code_slice.variables,
            functions=self.code_slice.functions,
            known=known,
            steps=self.comparison.missing_steps(known) if self.comparison else (),
            definitions=self.comparison.definitions(known) if self.comparison else (),
            summaries=self.comparison.student.summaries if self.comparison else {},
            leak=None if leak_in(solution) else leak_in(self.flow.statements),
            labels=[  # A figure's captions mustn't crowd the columns out.
                *_first_distinct(text for text in texts if text in columns),
                *_first_distinct(text for text in texts if text not in columns),
            ],
            numbers=_first_distinct(
                constant for constant in constants if isinstance(constant, int | float) and type(constant) is not bool
            ),
            calls=calls,
            forms=self.comparison.student.forms if self.comparison else {},
            columns=columns,
            other_numbers=_other_numbers(student_nodes, solution_nodes),
        )


def _stop_after_first_repair(
    is_conclusive: IsConclusive, candidates: Sequence[Candidate]
) -> Callable[[ExperimentResult], bool]:
    """Returns a function that is given each result as it arrives, and says when there have been enough."""
    answers, last = dict[str, Answer](), len(candidates) + 1

    def is_enough(result: ExperimentResult) -> bool:
        nonlocal last
        if result.answer and 0 <= result.number <= len(candidates):
            answer = answers.setdefault(result.answer.digest, result.answer)  # A kernel sends each value only once.
            if result.number and is_conclusive(candidates[result.number - 1], replace(result, answer=answer)):
                last = min(last, result.number + _RIVALS)
        return result.number >= last

    return is_enough


def _other_numbers(student: Iterable[ast.AST], solution: Iterable[ast.AST]) -> dict[float, float]:
    """Pairs the numbers that only one side has, by size, if each has two or three. So 5 and 95 go with 2.5 and 97.5."""
    theirs, ours = (
        {node.value for node in nodes if isinstance(node, ast.Constant) and type(node.value) in (int, float)} - {0, 1}
        for nodes in (student, solution)
    )
    only: list[Any] = [sorted(one - other) for one, other in ((theirs, ours), (ours, theirs))]
    return dict(zip(*only, strict=True)) if len(only[0]) == len(only[1]) in (2, 3) else {}


def _tokens(text: str) -> Counter[str]:
    """Counts the code's tokens, and its pairs of neighbouring tokens, so that order matters too."""
    tokens = _TOKEN.findall(_LIBRARY.sub(r"\1", text).replace("numpy", "np"))
    return Counter([*tokens, *map(" ".join, pairwise(tokens))])


def _first_distinct(objects: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(objects))[:_MOST_CONSTANTS]
