"""Finds the statements of a notebook that each answer comes from.

For follow-through and diagnosis, it also inserts statements that put in the right values of earlier answers. A place is
a point between two statements, given as the index of the next one.
"""

import ast
import copy
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

from grader.common.exercise_tests import PlannedTest
from grader.common.experiments import RIGHT, ExperimentSeries
from grader.common.plain_values import Value
from grader.common.run_protocol import Run
from grader.marking.keys import Bundle
from grader.notebooks.alignment import Placement, place
from grader.notebooks.dataflow.names import names_read
from grader.notebooks.dataflow.statements import Flow, Statement, gate_of
from grader.questions.base import Question
from grader.questions.kinds.tested import SuiteQuestion
from grader.values.conversion import content_of, is_data

_LONGEST_HEADER = 10_000  # bytes
_SETS_A_COLUMN = re.compile(r"(?m)^\s*\w+\['([^']+)'\] = ")
_KEEP_THE_VALUE = ("array", "asarray", "list", "float", "int", "round")


@dataclass(frozen=True)
class Excerpt:
    """The part of a notebook that one answer depends on. Statements are given by their index in `flow`."""

    flow: Flow  # The whole notebook's, with the statements that put right values in.
    place: int  # Where the answer is read.
    names: frozenset[str]  # What is read there.
    # For each inserted statement, the earlier question and the variable that it puts right.
    put_in: Mapping[int, tuple[str, str]]
    given: Collection[str]  # The texts of the stub's own statements.

    @cached_property
    def behind(self) -> list[int]:
        """The statements that the answer depends on."""
        return self.flow.behind(self.names, self.place)

    @cached_property
    def own(self) -> list[int]:
        """Those of them that the student wrote, without imports."""
        statements = self.flow.statements
        theirs = (at for at in self.behind if at not in self.put_in and statements[at].text not in self.given)
        return [at for at in theirs if not statements[at].is_import]

    @property
    def own_statements(self) -> list[Statement]:
        return [self.flow.statements[at] for at in self.own]

    @property
    def used(self) -> list[tuple[str, str]]:
        """The earlier questions whose right values the answer's code uses, each with its variable."""
        return list(dict.fromkeys(self.put_in[at] for at in self.behind if at in self.put_in))

    @property
    def earlier(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(question for question, _ in self.used))


class NotebookCode:
    """The code of one notebook, and the run of it that shows which statements failed."""

    def __init__(self, bundle: Bundle, placement: Placement, run: Run, solution_code: "SolutionCode") -> None:
        self.bundle = bundle
        self.placement = placement
        self.run = run
        self.failures = run.cell_failures
        self.solution_code = solution_code
        self.place = cache(self._place)

    @cached_property
    def flow(self) -> Flow:
        return Flow.of(self.placement.cells, self.run)

    @cached_property
    def columns_set(self) -> set[str]:
        """The names of the columns that the notebook sets, as in `table['rate'] = ...`."""
        return {name for statement in self.flow.statements for name in _SETS_A_COLUMN.findall(statement.text)}

    @property
    def prose(self) -> list[str]:
        return [cell.source for cell in self.placement.cells if cell.kind == "markdown"]

    def with_texts(self, texts: Mapping[ast.Module, str]) -> "NotebookCode":
        """Returns a copy in which some statements have other texts. Those are given by each one's tree."""
        other = copy.copy(self)
        statements = (
            replace(Statement.of(each.cell, ast.parse(texts[each.tree])), tree=each.tree)
            if each.tree in texts
            else each
            for each in self.flow.statements
        )
        other.flow = Flow(list(statements))
        return other

    def before(self, question: Question) -> list[Question]:
        """Returns the earlier questions whose answers a later one could build on."""
        questions = self.bundle.key.questions
        at = next(at for at, each in enumerate(questions) if each.id == question.id)
        return [each for each in questions[:at] if not each.BY_PERSON and each.KIND != "figure"]

    def excerpt(self, question: Question, earlier: Iterable[Question], with_side_results: bool = False) -> Excerpt:
        """Returns the code behind an answer, with the right value put in after each of the `earlier` answers is made.

        `with_side_results` also puts in the other variables that their prompts ask for (see `side_results.py`).
        """
        end = self.place(question.id)
        finders = (self._inserts, self._side_inserts) if with_side_results else (self._inserts,)
        inserts = [insert for one in earlier for find in finders for insert in find(one) if insert[0] <= end]
        statements, put_in = list(self.flow.statements), {}
        for count, (at, statement, source) in enumerate(sorted(inserts, key=lambda each: each[0])):
            statements.insert(at + count, statement)
            put_in[at + count] = source
        flow = Flow(statements) if inserts else self.flow
        return Excerpt(flow, end + len(inserts), _names_of(question), put_in, self.bundle.stub_statements)

    def own_statements(self, question: Question) -> list[Statement]:
        """Returns all of the student's statements that an answer depends on, with those for earlier questions."""
        return self.excerpt(question, ()).own_statements

    def added_statements(self, question: Question) -> list[Statement]:
        """Returns the statements that an answer depends on, and no earlier answer does."""
        earlier = {statement for each in self.before(question) for statement in self.own_statements(each)}
        return [statement for statement in self.own_statements(question) if statement not in earlier]

    def _place(self, name: str) -> int:
        """Returns the place at which a question's answer is read or tested."""
        found, stop = self.flow.read_at(name), self.placement.stops.get(name)
        question = self.solution_code.questions[name]
        is_unset = question.is_unnamed and name not in self.flow.touches
        is_by_stop = (
            not question.HAS_VARIABLE or is_unset or (self.bundle.key.is_imported and not self.flow.checks[name])
        )
        return self.flow.place_of(stop) if is_by_stop and stop is not None else found

    def _inserts(self, question: Question) -> Iterator[tuple[int, Statement, tuple[str, str]]]:
        """Yields each statement that puts one question's right value in, with its place and what it puts right."""
        for name in self.solution_code.subjects(question):
            at = self.flow.last_touch(name, self.place(question.id))
            last = None if at is None else self.flow.statements[at]
            aliases = [] if at is None else list(self._aliases(at))
            if question.is_unnamed:
                at, aliases = self._where_stored(question, at, aliases)
            for target in (name, *aliases, *self._entries(question, last)):
                statement = Statement.of(last.cell if last else 0, ast.parse(f"{target} = {RIGHT}({name!r})"))
                if last and last.is_unsure:  # The rest of its cell can then go on.
                    sets = statement.effects.sets | {gate_of(last.cell)}
                    statement = replace(statement, effects=replace(statement.effects, sets=sets))
                yield 0 if at is None else at + 1, replace(statement, is_unsure=True), (question.id, name)

    def _side_inserts(self, question: Question) -> Iterator[tuple[int, Statement, tuple[str, str]]]:
        """Like `_inserts`, for those of the question's side results that this notebook has made."""
        for name in self.solution_code.side_results(question.id):
            at = self.flow.last_touch(name, self.place(question.id))
            if at is not None and not self.flow.statements[at].is_unsure:
                tree = ast.parse(f"{name} = {RIGHT}('{question.id}.{name}')")
                statement = replace(Statement.of(self.flow.statements[at].cell, tree), is_unsure=True)
                yield at + 1, statement, (question.id, name)

    def _entries(self, question: Question, last: Statement | None) -> Iterator[str]:
        """Yields the `(low, high)` of a statement such as `interval = low, high`, since later lines may use those."""
        match last.tree.body if last and question.IS_CAPTURED_WHOLE else ():
            case [ast.Assign([ast.Name()], ast.Tuple(entries) as whole)]:
                names = {
                    each.id for each in entries if isinstance(each, ast.Name)
                } - self.solution_code.questions.keys()
                right = content_of(question.right)
                if isinstance(right, tuple | list) and len(names) == len(entries) == len(right):
                    yield ast.unparse(whole)

    def is_stored(self, question: Question) -> bool:
        """Whether the answer is taken from another variable, and isn't only shown."""
        at = self.flow.last_touch(question.id, self.place(question.id))
        return at is not None and isinstance(getattr(self.flow.statements[at].tree.body[0], "value", None), ast.Name)

    def _where_stored(self, question: Question, at: int | None, aliases: list[str]) -> tuple[int | None, list[str]]:
        """Returns the statement after which an unnamed answer is put right, and the variables that should hold it.

        A student who only shows an older variable hasn't stored their answer in it.
        """
        if at is None:
            end = self.place(question.id)
            return end - 1 if end else None, [question.stored_in] if question.stored_in else []
        cells = self.placement.work.get(question.id, ())
        made = [name for name in aliases if self.flow.statements[self.flow.last_touch(name, at + 1) or 0].cell in cells]
        return at, [*made, question.stored_in] if question.stored_in and question.stored_in not in made else made

    def _aliases(self, at: int) -> Iterator[str]:
        """Yields the `p` of a statement such as `precision = p`, since later lines may go on with `p`."""
        match self.flow.statements[at].tree.body:
            case [ast.Assign([ast.Name()], ast.Call(called, [value, *_]))] if ast.unparse(called).endswith(
                _KEEP_THE_VALUE
            ):
                pass
            case [ast.Assign([ast.Name()], ast.Call(ast.Attribute(value, "fit")) | value)]:  # `fit` returns its model.
                pass
            case _:
                return
        if isinstance(value, ast.Name) and value.id not in self.solution_code.questions:
            made = self.flow.last_touch(value.id, at)
            if made is not None and self.flow.statements[made].text not in self.bundle.stub_statements:
                yield value.id


class SolutionCode(NotebookCode):
    """The code of the solution, as a student would hand it in."""

    def __init__(self, bundle: Bundle, side_results: Callable[[str], Mapping[str, Value]] = lambda _: {}) -> None:
        """`side_results` gives, for a question's id, the right values of the other variables that it asks for."""
        super().__init__(bundle, place(bundle.key.layout, bundle.solved), Run(), self)
        self.side_results = side_results
        self.stub_text = "\n".join([*bundle.stub_statements, *self.prose])  # The code and text that students get.
        self.questions: dict[str, Question] = {key.id: key for key in bundle.key.questions}
        self.alone = cache(lambda name: self.excerpt(self.questions[name], self.before(self.questions[name])))

    @cached_property
    def columns_in_files(self) -> set[str]:
        """The names in the first line of each of the exercise's CSV files."""
        tables = (content for name, content in self.bundle.data.items() if name.lower().endswith((".csv", ".tsv")))
        headers = (content[:_LONGEST_HEADER].decode(errors="replace").partition("\n")[0] for content in tables)
        return {name.strip('\r" ') for header in headers for name in re.split(r"[,;\t]", header)}

    def subjects(self, question: Question) -> list[str]:
        """Returns the variables that hold a question's answer.

        For tests, those that no earlier question tested as they are.
        """
        return [question.id] if question.HAS_VARIABLE else self._tested.get(question.id, [])

    def statements_for(self, question: Question) -> list[Statement]:
        """Returns the solution's statements for this question alone."""
        return self.alone(question.id).own_statements

    def series(self, question: Question, put_in: Iterable[tuple[str, str]], draw: int) -> ExperimentSeries:
        """Returns a series of experiments on a question, with the right values to put in, but as yet no statements."""
        right, lent = {}, []
        for earlier, name in ((self.questions[each], name) for each, name in put_in):
            if name not in self.subjects(earlier):
                right[f"{earlier.id}.{name}"] = self.side_results(earlier.id)[name]
            elif earlier.IS_CAPTURED_WHOLE and is_data(value := earlier.expected[draw].right[0]):
                right[name] = value
            else:
                behind = self.flow.behind([name], self.place(earlier.id))
                lent.append((name, tuple(self.flow.statements[at].text for at in behind)))
        tests = question.tests if isinstance(question, SuiteQuestion) else ()
        return ExperimentSeries(
            question.id,
            answer_spec=question.answer_spec() if question.HAS_VARIABLE else None,
            inputs=self.bundle.inputs.get(question.id),
            tests=tuple(PlannedTest((question.id, at), entry.case, entry.plan) for at, entry in enumerate(tests)),
            right=dict(right),
            lent=tuple(lent),
            overrides=self.bundle.draws[draw].overrides if lent else (),
        )

    @cached_property
    def _tested(self) -> dict[str, list[str]]:
        """For each question, the variables that it reads and that have changed since any earlier question read them."""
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
    """Returns the variables that are read to mark a question."""
    if isinstance(question, SuiteQuestion):
        return names_read(entry.case.source for entry in question.tests)
    return frozenset([question.id])
