"""A notebook's work on each question: the statements behind it, with right values put in for earlier answers."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

from grader.common.exercise_tests import Trial
from grader.common.experiments import RIGHT, ExperimentSeries
from grader.common.run_protocol import Run
from grader.marking.keys import Bundle
from grader.notebooks.alignment import Placement, place
from grader.notebooks.dataflow.names import names_read
from grader.notebooks.dataflow.statements import Flow, Statement, gate_of
from grader.questions.base import Question
from grader.questions.kinds.tested import SuiteQuestion
from grader.values.conversion import is_data

_KEEP_THE_VALUE = ("array", "asarray", "list", "float", "int", "round")


@dataclass(frozen=True)
class Excerpt:
    flow: Flow  # The whole notebook's, with the statements that put right values in.
    place: int
    names: frozenset[str]  # What is read there.
    put_in: Mapping[int, tuple[str, str]]  # By statement: the earlier question, and its name.
    given: Collection[str]

    @cached_property
    def behind(self) -> list[int]:
        return self.flow.behind(self.names, self.place)

    @cached_property
    def own(self) -> list[int]:
        statements = self.flow.statements
        theirs = (at for at in self.behind if at not in self.put_in and statements[at].text not in self.given)
        return [at for at in theirs if not statements[at].is_import]

    @property
    def own_statements(self) -> list[Statement]:
        return [self.flow.statements[at] for at in self.own]

    @property
    def used(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(self.put_in[at] for at in self.behind if at in self.put_in))

    @property
    def earlier(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(question for question, _ in self.used))


class Work:
    def __init__(self, bundle: Bundle, placement: Placement, run: Run, worked: "Worked") -> None:
        self.bundle = bundle
        self.placement = placement
        self.run = run
        self.failures = run.cell_failures
        self.worked = worked
        self.place = cache(self._place)

    @cached_property
    def flow(self) -> Flow:
        return Flow.of(self.placement.cells, self.run)

    def before(self, question: Question) -> list[Question]:
        questions = self.bundle.key.questions
        at = next(at for at, each in enumerate(questions) if each.id == question.id)
        return [each for each in questions[:at] if not each.BY_PERSON and each.KIND != "figure"]

    def excerpt(self, question: Question, earlier: Iterable[Question]) -> Excerpt:
        end = self.place(question.id)
        inserts = [each for one in earlier for each in self._inserts(one) if each[0] <= end]
        statements, put_in = list(self.flow.statements), {}
        for count, (at, statement, source) in enumerate(sorted(inserts, key=lambda each: each[0])):
            statements.insert(at + count, statement)
            put_in[at + count] = source
        flow = Flow(statements) if inserts else self.flow
        return Excerpt(flow, end + len(inserts), _names_of(question), put_in, self.bundle.stub_statements)

    def _place(self, name: str) -> int:
        found, stop = self.flow.read_at(name), self.placement.stops.get(name)
        is_by_stop = not self.worked.questions[name].HAS_VARIABLE or (
            self.bundle.key.is_imported and not self.flow.checks[name]
        )
        return self.flow.place_of(stop) if is_by_stop and stop is not None else found

    def _inserts(self, question: Question) -> Iterator[tuple[int, Statement, tuple[str, str]]]:
        for name in self.worked.subjects(question):
            at = self.flow.last_touch(name, self.place(question.id))
            last = None if at is None else self.flow.statements[at]
            for target in (name, *(self._aliases(at) if at is not None else ())):
                statement = Statement.of(last.cell if last else 0, ast.parse(f"{target} = {RIGHT}({name!r})"))
                if last and last.is_unsure:  # The rest of its cell can then go on.
                    sets = statement.effects.sets | {gate_of(last.cell)}
                    statement = replace(statement, effects=replace(statement.effects, sets=sets))
                yield 0 if at is None else at + 1, replace(statement, is_unsure=True), (question.id, name)

    def _aliases(self, at: int) -> Iterator[str]:
        """After `precision = p`, later lines may go on with `p`."""
        match self.flow.statements[at].tree.body:
            case [ast.Assign([ast.Name()], ast.Call(called, [value, *_]))] if ast.unparse(called).endswith(
                _KEEP_THE_VALUE
            ):
                pass
            case [ast.Assign([ast.Name()], value)]:
                pass
            case _:
                return
        if isinstance(value, ast.Name) and value.id not in self.worked.questions:
            made = self.flow.last_touch(value.id, at)
            if made is not None and self.flow.statements[made].text not in self.bundle.stub_statements:
                yield value.id


class Worked(Work):
    """The solution's work."""

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle, place(bundle.key.layout, bundle.solved), Run(), self)
        self.questions: dict[str, Question] = {each.id: each for each in bundle.key.questions}
        self.alone = cache(lambda name: self.excerpt(self.questions[name], self.before(self.questions[name])))

    def subjects(self, question: Question) -> list[str]:
        """The names that a question is the first to ask for, as they then stand."""
        return [question.id] if question.HAS_VARIABLE else self._tested.get(question.id, [])

    def statements_for(self, question: Question) -> list[Statement]:
        return self.alone(question.id).own_statements

    def series(self, question: Question, put_in: Iterable[tuple[str, str]], draw: int) -> ExperimentSeries:
        """All but its experiments."""
        right, lent = {}, []
        for earlier, name in ((self.questions[each], name) for each, name in put_in):
            if earlier.IS_CAPTURED_WHOLE and is_data(value := earlier.expected[draw].right[0]):
                right[name] = value
            else:
                behind = self.flow.behind([name], self.place(earlier.id))
                lent.append((name, tuple(self.flow.statements[at].text for at in behind)))
        tests = question.tests if isinstance(question, SuiteQuestion) else ()
        return ExperimentSeries(
            question.id,
            watch=question.watch() if question.HAS_VARIABLE else None,
            inputs=self.bundle.inputs.get(question.id),
            tests=tuple(Trial((question.id, at), each.case, each.plan) for at, each in enumerate(tests)),
            right=dict(right),
            lent=tuple(lent),
            overrides=self.bundle.draws[draw].overrides if lent else (),
        )

    @cached_property
    def _tested(self) -> dict[str, list[str]]:
        found, seen = {}, set[tuple[str, int]]()
        for question in self.bundle.key.questions:
            touches = ((name, self.flow.last_touch(name, self.place(question.id))) for name in _names_of(question))
            made = {(name, at) for name, at in touches if at is not None and self._is_own(self.flow.statements[at])}
            found[question.id] = sorted(name for name, _ in made - seen)
            seen |= made
        return found

    def _is_own(self, statement: Statement) -> bool:
        return statement.text not in self.bundle.stub_statements and not statement.is_import


def _names_of(question: Question) -> frozenset[str]:
    if isinstance(question, SuiteQuestion):
        return names_read(each.case.source for each in question.tests)
    return frozenset([question.id])
