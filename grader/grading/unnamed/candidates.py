"""Lists the results of the cells under a question's prompt, each with its value and the code that it comes from."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import msgspec

from grader.common.base import Cell
from grader.common.plain_values import Opaque, Seq
from grader.common.run_protocol import Answer, Run
from grader.notebooks.cell_results import Binding, CellResult, keeps_its_result, pair_of, results_in
from grader.notebooks.dataflow.effects import Effects
from grader.notebooks.dataflow.names import names_in
from grader.notebooks.parsing import statements_in
from grader.values.content import UNNAMED, Content, Grid, entries, is_collection, is_number, sole_entry
from grader.values.conversion import capture, content_of
from grader.values.digests import digest_of
from grader.values.display import form_of

_TARGETS = re.compile(r"(?m)^[\w, ()]+ = ")


@dataclass(frozen=True, kw_only=True, eq=False)
class Candidate:
    """A result that may be the answer."""

    cell: int
    result: CellResult
    answer: Answer
    sources: str  # The statements under this prompt that it is worked out from.
    entry: int = -1  # It is this entry of the result, such as the first of a table's `shape`.

    @cached_property
    def content(self) -> Content:
        return content_of(self.answer.value)

    @cached_property
    def form(self) -> str:
        return general_form(self.content)

    @property
    def code(self) -> str:
        """An expression for it."""
        if self.entry < 0:
            return self.result.code
        expression = self.result.expression
        return (
            ast.unparse(expression.elts[self.entry])
            if isinstance(expression, ast.Tuple)
            else f"{self.result.code}[{self.entry}]"
        )

    @property
    def is_shown(self) -> bool:
        return self.result.how in ("shown", "drawn")

    @property
    def is_from_a_loop(self) -> bool:
        """Whether it is the list of all that a loop showed at one place."""
        return not self.answer.name

    @property
    def is_the_total(self) -> bool:
        """Whether it is printed as the 891 is in "342 out of 891"."""
        return bool(re.fullmatch(r"(?i)\s*(out )?of\s*", self.result.label))

    @property
    def is_variable(self) -> bool:
        return isinstance(self.result.expression, ast.Name) and not self.result.attribute

    def goes_into(self, other: "Candidate") -> bool:
        """Whether the other result is worked out from this one."""
        if (self.result.code, self.cell) == (other.result.code, other.cell) or self.result.how == "drawn":
            return False
        if (self.cell, self.result.statement.lineno) > (other.cell, other.result.statement.lineno):
            return False
        pattern = rf"(?<![\w.]){re.escape(self.result.code)}(?!\w| = )"
        return bool(re.search(pattern, _TARGETS.sub("", f"{other.result.code}\n{other.sources}")))

    def binding(self, question: str) -> Binding:
        return Binding(question, self.result.key, self.entry)


def general_form(content: Content) -> str:
    """Returns "a number", "a table", "a figure" or the like. All collections with one axis are "a list"."""
    content = sole_entry(content)
    if isinstance(content, Opaque) or not is_collection(content):
        return "" if isinstance(content, Opaque) else "a number" if is_number(content) else form_of(content)
    is_table = len(content.columns) > 1 if isinstance(content, Grid) else getattr(content, "ndim", 1) == 2
    return "a table" if is_table else "a list"


def candidates_in(cells: Sequence[Cell], indexes: Sequence[int], run: Run, kind: str) -> list[Candidate]:
    """Returns the results that these cells gave in the run, in order, as a question of this kind captures them."""
    found, earlier = [], list[ast.stmt]()
    for index in indexes:
        statements, answers = statements_in(cells[index].source), defaultdict(list)
        for seen in (each for each in run.seen.get(index, ()) if each.kind == kind):
            answers[seen.key].append(seen.answer)
        for result in (each for each in results_in(statements) if each.key in answers):
            above = [each for each in statements if each.lineno <= result.statement.lineno]
            sources = "\n".join(_sources_of(result, [*earlier, *above]))
            in_turn = answers[result.key]
            if len(in_turn) > 1:  # A loop may print the entries of one answer, or several answers.
                values = Seq(tuple(answer.value for answer in in_turn))
                in_turn = [*in_turn, Answer("", values, digest_of(values))]
            found += [Candidate(cell=index, result=result, answer=answer, sources=sources) for answer in in_turn]
        earlier += statements
    return found


def entries_of(candidate: Candidate, parts: int) -> Iterator[Candidate]:
    """Yields the entries of a shown tuple, or of a list with one entry for each of a question's `parts`."""
    content = candidate.content
    is_series = isinstance(content, Grid) and content.container == "series"
    if (
        not (is_series or isinstance(content, list | tuple) or getattr(content, "ndim", 0) == 1)
        or candidate.result.is_looked_at
    ):
        return
    if len(content) == parts > 1 or (isinstance(content, tuple) and len(content) <= 4):
        items = entries(content.columns[UNNAMED]) if is_series else list(content)
        whole = candidate.answer.value
        for at, item in enumerate(items):
            value = whole.items[at] if isinstance(whole, Seq) else capture(item)
            answer = msgspec.structs.replace(candidate.answer, value=value, digest=digest_of(value))
            yield replace(candidate, answer=answer, entry=at)


def printed_pairs(candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    """Yields the last two numbers that each statement prints, as one result. They may be the ends of an interval."""
    numbers = [each for each in candidates if each.is_shown and is_number(each.content) and not each.is_from_a_loop]
    for _, in_one_line in groupby(numbers, lambda each: each.result.statement):
        printed = [each for each in in_one_line if not each.result.is_looked_at]
        if len(printed) > 1 and printed[-2].result is not printed[-1].result:
            first, second = printed[-2:]
            value = capture((first.content, second.content))
            yield Candidate(
                cell=first.cell,
                result=pair_of(first.result, second.result),
                answer=msgspec.structs.replace(first.answer, value=value, digest=digest_of(value)),
                sources=f"{first.sources}\n{second.sources}".strip(),
            )


def _sources_of(result: CellResult, statements: Sequence[ast.stmt]) -> Iterator[str]:
    wanted = names_in(result.expression)
    for statement in filter(keeps_its_result, reversed(statements)):
        effects = Effects.of([statement])
        if wanted & (effects.sets | effects.changes) and not isinstance(statement, ast.Import | ast.ImportFrom):
            wanted = (wanted - effects.sets) | effects.reads
            yield ast.unparse(statement)
