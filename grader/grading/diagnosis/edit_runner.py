"""Tries many edits of an extract in one kernel. Their results are compared outside it."""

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
from grader.common.run_protocol import ExperimentsStep, Tried
from grader.execution.runner import Runner
from grader.grading.diagnosis.code_slice import Extract, nodes_in
from grader.grading.diagnosis.edits.change import Setting, name_of
from grader.grading.diagnosis.edits.engine import Edit, edits_of
from grader.grading.question_code import Worked
from grader.grading.submission_runner import files_for
from grader.notebooks.dataflow.statements import Flow, Statement

_TOKEN = re.compile(r"[\w.]*\d[\w.]*|\w+|\*\*|//|[<>=!+-]=|[^\s\w]")
_MOST_CONSTANTS = 8
_BACKSTOP_SECONDS = 30  # Far above what the counts allow, unless the code sleeps.

Thing = TypeVar("Thing")


@dataclass(frozen=True, eq=False)
class Candidate:
    edits: tuple[Edit, ...]
    texts: Mapping[int, str]  # The statements that they change.
    gain: int = 0  # How much more like the solution's they make the code.

    @property
    def sites(self) -> set[int]:
        return {id(site) for each in self.edits for site in each.sites}


AS_IT_IS = Candidate((), {})


class EditRunner:
    def __init__(self, runner: Runner, worked: Worked, extract: Extract, own: Mapping[str, bytes]) -> None:
        self.runner = runner
        self.worked = worked
        self.extract = extract
        self.own = own
        self.question = worked.questions[extract.question]
        self.put_in = {at for at, _, _ in extract.put_in}
        unsure = extract.failed | self.put_in
        self.flow = Flow([_numbered(at, text, at in unsure) for at, text in enumerate(extract.texts)])
        model = worked.statements_for(self.question)
        self.model = sum((_tokens(each.text) for each in model), Counter[str]())
        self.tokens = {at: _tokens(extract.texts[at]) for at in extract.editable}
        self.surplus = sum(self.tokens.values(), Counter[str]())
        self.surplus.subtract(self.model)
        self.setting = self._setting(model)
        self.order = cache(self._order)
        self.seen: set[frozenset[tuple[int, str]]] = {frozenset()}

    def candidates(self, base: Candidate, most: int) -> list[Candidate]:
        """Each with one more edit, the likeliest first. None is given twice."""
        found, statements = [], {at: self.flow.statements[at] for at in self.extract.editable}
        with ExitStack() as stack:
            for each in base.edits:
                stack.enter_context(each.applied())
            for edit in edits_of(statements, self.setting)[:most]:
                with edit.applied(), suppress(RecursionError):
                    texts = {**base.texts, **{at: ast.unparse(statements[at].tree) for at in edit.statements}}
                    texts = {at: text for at, text in texts.items() if text != self.extract.texts[at]}
                    if (key := frozenset(texts.items())) not in self.seen:
                        self.seen.add(key)
                        found.append(Candidate((*base.edits, edit), texts, self._gain(texts)))
        return found

    def run(self, candidates: Sequence[Candidate], draw: int, budget: int) -> dict[Candidate, Tried]:
        """With the result for `AS_IT_IS`. One that the budget of calls didn't reach has none."""
        extract, bundle = self.extract, self.worked.bundle
        texts = list(extract.texts)
        experiments = [tuple(self.order(frozenset(extract.editable), frozenset()))]
        for candidate in candidates:
            numbers = {at: len(texts) + index for index, at in enumerate(candidate.texts)}
            needs = frozenset(self._needs(candidate))
            texts += (self._forgetting(needs, at) + text for at, text in candidate.texts.items())
            order = self.order(frozenset([*numbers, *self._readers(candidate)]), needs)
            experiments.append(tuple(numbers.get(at, at) for at in order))
        series = self.worked.series(self.question, (each[1:] for each in extract.put_in), draw)
        series = replace(series, statements=tuple(texts), experiments=tuple(experiments), budget=budget)
        left_out = {*self.flow.after(extract.failed, range(len(extract.texts))), *self.put_in, *extract.in_opening}
        cell = Cell("code", "\n".join(text for at, text in enumerate(extract.texts) if at not in left_out))
        drawn = bundle.draws[draw]
        watches = (replace(series.watch, givens=()),) if series.watch else ()
        spec = replace(bundle.key.spec(), watches=watches, overrides=drawn.overrides, quiet=True, other_data=draw > 0)
        seconds = max(spec.limits.cell_seconds, _BACKSTOP_SECONDS)
        spec = replace(spec, limits=replace(spec.limits, cell_seconds=seconds))
        files = files_for(bundle, draw, self.own)
        run = self.runner.run([*(Cell("code", each) for each in extract.opening), cell], files, spec, series=[series])
        # How far it got before a limit stopped it depends on the machine.
        tried = {} if ExperimentsStep(extract.question) in run.failures else run.tried[extract.question]
        return {each: tried[number] for number, each in enumerate((AS_IT_IS, *candidates)) if number in tried}

    def _order(self, edited: frozenset[int], needs: frozenset[tuple[int, str]]) -> list[int]:
        more = {at: [name for where, name in needs if where == at] for at in edited}
        return self.flow.reading_too(more).again(edited, self.extract.names, len(self.extract.texts))

    def _needs(self, candidate: Candidate) -> Iterator[tuple[int, str]]:
        """The names that an edit brings in, and those that it no longer sets."""
        adds_to = any(each.sense.mends.text == "=" for each in candidate.edits)  # So it now reads what it sets.
        for at, text in candidate.texts.items():
            words, sets = set(re.findall(r"\w+", text)), self.flow.statements[at].effects.sets
            new = words.intersection(self.flow.touches) - self.flow.reads[at] - sets
            yield from ((at, name) for name in new | (sets if adds_to else sets - words))

    def _readers(self, candidate: Candidate) -> Iterator[int]:
        """The later statements that use a name which an edit now sets."""
        for site in (site for each in candidate.edits for site in each.sites):
            if isinstance(site.new, ast.Name) and isinstance(site.new.ctx, ast.Store):
                later = range(site.statement + 1, len(self.flow.reads))
                yield from (at for at in later if site.new.id in self.flow.reads[at])

    def _forgetting(self, needs: Iterable[tuple[int, str]], at: int) -> str:
        """The kernel has run the whole extract, so it holds names that would not yet be there."""
        unset = sorted(name for where, name in needs if where == at and self.flow.last_touch(name, at) is None)
        is_function = self.flow.statements[at].effects.when_called
        return "" if is_function else "".join(f"globals().pop({name!r}, None)\n" for name in unset)

    def _gain(self, texts: Mapping[int, str]) -> int:
        change = Counter[str]()
        for at, text in texts.items():
            change.update(_tokens(text))
            change.subtract(self.tokens[at])
        return sum(abs(self.surplus[each]) - abs(self.surplus[each] + count) for each, count in change.items() if count)

    def _setting(self, model: Sequence[Statement]) -> Setting:
        stub = self.worked.bundle.stub_statements
        theirs = [node for at in self.extract.editable for node in ast.walk(self.flow.statements[at].tree)]
        ours = [node for each in model for node in ast.walk(each.tree)]
        given = [node for each in self.flow.statements if each.text not in stub for node in ast.walk(each.tree)]
        constants = [each.value for each in (*theirs, *ours, *given) if isinstance(each, ast.Constant)]
        calls: dict[str, list[ast.Call]] = {}
        for call in (each for each in ours if isinstance(each, ast.Call)):
            calls.setdefault(name_of(call), []).append(call)
        return Setting(
            variables=self.extract.variables,
            functions=self.extract.functions,
            known=frozenset(filter(str.isidentifier, (*self.flow.touches, *dir(builtins)))),
            labels=_some(each for each in constants if isinstance(each, str) and len(each) < 40),
            numbers=_some(each for each in constants if isinstance(each, int | float) and type(each) is not bool),
            calls=calls,
        )


def _numbered(at: int, text: str, is_unsure: bool) -> Statement:
    tree = ast.parse(text)
    for number, node in enumerate(list(nodes_in(tree)), 1):
        vars(node)["lineno"] = number
    return changed(Statement.of(at, tree), is_unsure=is_unsure)


def _tokens(text: str) -> Counter[str]:
    """With each pair of neighbours, so that order counts."""
    tokens = _TOKEN.findall(text.replace("__import__('numpy')", "np"))
    return Counter([*tokens, *map(" ".join, pairwise(tokens))])


def _some(things: Iterable[Thing]) -> list[Thing]:
    return list(dict.fromkeys(things))[:_MOST_CONSTANTS]
