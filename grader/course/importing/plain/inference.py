"""Decides what question each prompt of a plain exercise becomes, and says what it is unsure of."""

import ast
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from grader.common.wording import code, listed
from grader.course.build.prompt_text import GAP
from grader.course.importing.plain.answers import Found, find_answer
from grader.course.importing.plain.function_cases import cases_for
from grader.course.importing.plain.numbering import is_numbered, labels_of, points_of
from grader.course.importing.plain.pairing import Piece, Task
from grader.course.importing.plain.probe import Probe
from grader.course.importing.plain.readings import count_read_off, layout_options, other_readings, why_open
from grader.grading.unnamed.candidates import Candidate
from grader.notebooks.cell_results import keeps_its_result
from grader.notebooks.dataflow.statements import Statement
from grader.notebooks.layout import lines_of
from grader.questions.kinds.value import is_distinctive
from grader.questions.prompts import asks_for_an_order
from grader.values.compare import Comparison
from grader.values.content import Content, Grid, is_collection, sole_entry
from grader.values.display import form_of

# Why the import has found that a question can't be marked automatically.
UNCLEAR = "the solution doesn't show plainly which result is its answer"
HANDOUT_ANSWERS = "the handout answers it"
_MOST_PARTS, _MOST_CASES = 6, 12
_OWN_CHOICE = re.compile(
    r"(?i)\byour (own|choice|favou?rite|name)\b|\bin mind\b|\byou (like|want|wish|choose)\b|\bany \w+ of\b"
    r"|\bup to you\b|\b(choose|pick|select) (an?|some|one) (single )?(feature|variable|predictor)s?\b(?! ?[(`'\":,])"
)


@dataclass
class Inferred:
    """One question. `options` are the further arguments of its `ask`, as code."""

    name: str
    task: Task
    points: float
    what: str  # For the instructor, such as "a table, stored in `cars`".
    answer: Candidate | None = None  # None for a function, and for a question that a person marks.
    also: Sequence[Candidate] = ()
    options: dict[str, str] = field(default_factory=dict)
    doubt: str = ""
    is_prose: bool = False
    is_setup: bool = False  # It is worth nothing. It is asked so that a slip in loading the data costs no later marks.
    asked_after: int | None = None  # The index of a later, given piece, if that one sets the answer.
    picked_out: str = ""  # Code for the answer, if the solution's result only holds it, as a table with one entry does.
    other_readings: Sequence[str] = ()  # Code for other values that the prompt allows.

    @property
    def is_manual(self) -> bool:
        return "kind" in self.options


class Inference:
    """Infers the questions of one exercise."""

    def __init__(self, pieces: Sequence[Piece], probe: Probe) -> None:
        self.pieces = pieces
        self.probe = probe
        self.tasks = list(dict.fromkeys(piece.task for piece in pieces if piece.task))
        self.handout = "\n".join(f"{each.handed_out['source']} {each.handed_out.get('outputs', '')}" for each in pieces)
        self.by_hand: set[int] = set()  # The cells that a person marks. A slip in one can't be followed through.
        self.invented: set[int] = set()  # The cells with data that students weren't given.

    def questions(self, refused: Mapping[Task, list[str]]) -> list[Inferred]:
        """Returns the questions. `refused` has the problems that the build found with earlier tries, by task."""
        labels = list(labels_of(self.tasks))
        asking = [label for label, task in zip(labels, self.tasks, strict=True) if task.is_solved and label]
        has_own_labels = 2 * len(asking) > sum(task.is_solved for task in self.tasks) and len({*asking}) == len(asking)
        found: list[Inferred] = []
        for label, task, points in zip(labels, self.tasks, points_of(self.tasks, labels), strict=True):
            number = len({each.task for each in found if not each.is_setup}) + 1
            name = f"question_{(label or f'unnumbered_{number}') if has_own_labels else number}"
            own = [*self._for_code(name, task, refused.get(task, [])), *self._for_prose(name, task)]
            marked = [each for each in own if not each.is_setup]
            for each in marked:
                each.points = round(points / len(marked), 4)
            if marked:
                marked[-1].points = round(points - sum(each.points for each in marked[:-1]), 4)
            found += own
        return found

    def _for_prose(self, name: str, task: Task) -> Iterator[Inferred]:
        if any(not piece.is_code and piece.solved.strip() for piece in task.pieces):
            has_code = any(piece.is_code and piece.solved.strip() for piece in task.pieces)
            yield Inferred(
                f"{name}_text" if has_code else name, task, 0, "text", options={"kind": '"manual"'}, is_prose=True
            )

    def _for_code(self, name: str, task: Task, refused: Sequence[str]) -> list[Inferred]:
        """Returns the questions for a task's code: none for setup, and several for an answer in several parts."""
        indexes = [at for at, piece in enumerate(self.pieces) if piece.task is task and piece.is_code and piece.solved]

        def for_a_person(why: str) -> list[Inferred]:
            self.by_hand.update(indexes)
            return [Inferred(name, task, 0, "code", options={"kind": '"manual"'}, doubt=why)]

        if not indexes or self._is_only_an_illustration(task):
            return []
        statements = [each for each in self.probe.flow.statements if each.cell in indexes]
        if failure := next(
            (self.probe.run.cell_failures[at] for at in indexes if at in self.probe.run.cell_failures), None
        ):
            if (
                all(each.is_import or re.search(r"\bread_\w+\(|\.head\(\)|^\w+ = '", each.text) for each in statements)
                and statements
            ):
                return []
            return for_a_person(
                f"the solution stops with {code(f'{failure.error or failure.stop}: {failure.message}', 90)}"
            )
        functions = self._for_functions(task, statements)
        tries = len(refused) - bool(functions)  # How often a result has been tried as the answer, and has failed.
        found = find_answer(task, indexes, self.probe, takes_all=tries > 0)
        if found.is_setup and statements and not functions:
            return [] if refused else [_for_loading(task, part) for part in found.parts]
        if HANDOUT_ANSWERS in refused and not task.has_room:
            return []
        is_idle = bool(found.parts) and all(self._is_unchanged(part) for part in found.parts)
        if not is_idle and (_OWN_CHOICE.search(task.prompt) or any(map(self._invents_data, statements))):
            self.invented.update(indexes)
        if not (found.parts or functions) and all(map(_is_nearly_given, task.pieces)):
            return []
        if task.doubt:
            return for_a_person(task.doubt)
        if functions and not refused:
            return functions
        if tries > 1 or (tries == 1 and refused[-1] != UNCLEAR):
            return for_a_person(refused[-1])
        if why := self._why_not_comparable(found):
            return for_a_person(refused[-1] if refused and not found.parts else why)
        endings = (f"_part_{number}" for number in itertools.count(1)) if len(found.parts) > 1 else iter([""])
        return [
            self._question(name + ending, task, part, found) for ending, part in zip(endings, found.parts, strict=False)
        ]

    def _for_functions(self, task: Task, statements: Sequence[Statement]) -> list[Inferred]:
        """Returns the questions for the functions that the task defines, and that the handout names."""
        asked = task.prompt + "".join(piece.handed_out["source"] for piece in task.pieces)
        names = (name for each in statements for name in each.effects.when_called if re.search(rf"\b{name}\b", asked))
        return [question for name in names for question in self._for_function(name, task, statements[-1])]

    def _for_function(self, name: str, task: Task, last: Statement) -> list[Inferred]:
        """Tests a function with the solution's own calls. With too few, marks what the handout's call of it stores."""
        cases = list(dict.fromkeys(cases_for(name, last, self.probe.flow)))[:_MOST_CASES]
        if len(cases) > 1 or any(case.startswith("*") for case in cases):
            what = "a function, on the solution's own calls"
            return [Inferred(name, task, 0, what, options={"cases": f"[{', '.join(cases)}]"})]
        given = (
            each for each in self.probe.flow.statements if each.cell > last.cell and not self.pieces[each.cell].task
        )
        call = next((each for each in given if re.fullmatch(rf"[\w, ]+ = {name}\(.*\)", each.text)), None)
        if not call:
            return []
        what = f"what the handout's call of {code(name)} gives"
        return [Inferred(each, task, 0, what, asked_after=call.cell) for each in sorted(call.effects.sets - {"_"})]

    def _is_only_an_illustration(self, task: Task) -> bool:
        """Whether the solution has code where the handout asks for none, though it leaves room for code elsewhere."""
        rooms = sum(other.has_room for other in self.tasks)
        kinds = {(piece.is_code, piece.number is not None) for piece in task.pieces if piece.solved}
        if kinds == {(True, False), (False, True)}:  # The handout has a cell for a text, and none for the code.
            return rooms > 0
        return not (task.has_room or "?" in task.prompt or is_numbered(task)) and 2 * rooms > len(self.tasks)

    def _why_not_comparable(self, found: Found) -> str:
        if not found.parts:
            return "the solution gives no value that can be compared"
        if len(found.parts) - len(found.stored) > _MOST_PARTS or any(map(self.probe.is_in_a_loop, found.parts)):
            return "the solution prints many values"
        for part in found.parts:
            if any(map(_fails_to_store, self.probe.behind(part))):
                return "it builds on a cell of the solution that fails"
            if self.probe.varies(part, is_distinctive(part.answer.value)):
                return "the solution's result is random, or depends on when it is run"
            if self._is_unchanged(part):
                return f"the solution leaves {code(part.result.key)} as it was"
        return ""

    def _question(self, name: str, task: Task, answer: Candidate, found: Found) -> Inferred:
        question = Inferred(name, task, 0, form_of(answer.content), answer, found.also, {"unnamed": "True"})
        question.what += "" if answer.result.how == "drawn" else f", {code(answer.code, 50)}"
        if answer in found.stored:
            question.options["stored_in"] = f'"{answer.result.key}"'
            question.what += ", which must be stored"
        elif count := count_read_off(answer, task.prompt):
            question.picked_out, question.other_readings = count.code, [count.shown]
            question.what = f"{code(count.code, 50)}, as read off what the solution shows"
        else:
            question.picked_out = f"({answer.code}).squeeze()" if _is_a_table_of_one(answer.content) else ""
            question.other_readings = other_readings(name, answer, task.prompt)
        for earlier in self._inputs(answer, task):
            question.options |= layout_options(answer, earlier, task.prompt)
        if _is_sorted_unasked(name, answer, task.prompt):
            question.options["any_order"] = "True"
        if any(statement.cell in self.invented for statement in self.probe.behind(answer)):
            question.doubt = "it rests on data that the handout's text doesn't give, so a person sees other answers"
        elif any(statement.cell in self.by_hand for statement in self.probe.behind(answer)):
            question.doubt = "it builds on an answer that a person marks, so a person sees other answers"
        elif found.is_unsure:
            question.doubt = (
                "it isn't plain which of the solution's results are asked for, so a person sees other answers"
            )
        elif why := "" if question.picked_out and answer.result.attribute else why_open(answer, task.prompt):
            question.doubt = f"{why}, so a person sees other answers"
        question.options |= {"review_if_wrong": "True"} if question.doubt else {}
        if len(found.parts) > 1 and answer is found.parts[0] and not question.doubt:
            question.doubt = f"it is taken to ask for {listed(code(part.code, 40) for part in found.parts)}"
        return question

    def _inputs(self, answer: Candidate, task: Task) -> Iterator[Candidate]:
        """Yields the values that the answer's variables had before the task."""
        start = self.pieces.index(task.pieces[0])
        names = set(re.findall(r"\w+", f"{answer.result.code} {answer.sources}"))
        return filter(None, (self.probe.before(name, start) for name in sorted(names)))

    def _is_unchanged(self, variable: Candidate) -> bool:
        """Whether the result is a variable that its task leaves as it was, as far as the prompt cares."""
        task = self.pieces[variable.cell].task
        if not task or variable.result.how == "drawn":  # Each cell's first figure has the same key.
            return False
        earlier = self.probe.before(variable.result.key, self.pieces.index(task.pieces[0]))
        if not earlier or Comparison(in_order=True).difference(variable.content, earlier.content):
            return False
        return not layout_options(variable, earlier, task.prompt)

    def _invents_data(self, statement: Statement) -> bool:
        """Whether the statement types in a list of values that are nowhere in the handout."""
        if not isinstance(statement.tree.body[0], ast.Assign) or re.search(
            r"\.(columns|index) = |\w\[\[|\.(loc|drop)\b", statement.text
        ):
            return False
        lines = self.probe.cells[statement.cell].source.splitlines()[
            statement.lines.start - 1 : statement.lines.stop - 1
        ]
        if all(line.strip() in self.handout for line in lines):
            return False
        lists = (node.elts for node in ast.walk(statement.tree) if isinstance(node, ast.List) and len(node.elts) > 2)
        values = (item.value for items in lists for item in items if isinstance(item, ast.Constant))
        return any(str(value) not in self.handout for value in values)


def _for_loading(task: Task, table: Candidate) -> Inferred:
    """Returns a question on a loaded table. Its index and its dates count, since later code depends on them."""
    name = table.result.key
    dates = (each for each, column in getattr(table.content, "columns", {}).items() if column.dtype.kind == "M")
    strict = ["index", *(f"dtype of {each}" for each in dates)]
    options = {"unnamed": "True", "stored_in": f'"{name}"', "strict": json.dumps(strict)}
    return Inferred(
        f"loading_{name}_{table.cell}", task, 0, f"the data in {code(name)}", table, (), options, is_setup=True
    )


def _is_a_table_of_one(content: Content) -> bool:
    return isinstance(content, Grid) and content.container != "dict" and not is_collection(sole_entry(content))


def _is_sorted_unasked(name: str, answer: Candidate, prompt: str) -> bool:
    """Whether the answer has its order only from `value_counts` or `unique`, or is sorted to be easier to read."""
    last_step = answer.sources.partition("\n")[0] if answer.is_variable else answer.code
    is_sorted = re.search(r"\.value_counts\([^()]*\)(\.sort_index\(\))?$|\.unique\(\)(\.to_?list\(\))?$", last_step)
    return bool(is_sorted) and not asks_for_an_order(name, prompt)


def _fails_to_store(statement: Statement) -> bool:
    """Whether the statement failed, and was meant to keep its result. A mere look at a table can fail with no harm."""
    return bool(statement.is_unsure or statement.skipped) and keeps_its_result(statement.tree.body[0])


def _is_nearly_given(piece: Piece) -> bool:
    """Whether the handout has nearly all of a long cell and no gap in it, so that the two differ only by an edit."""
    theirs, ours = lines_of(piece.handed_out["source"]), lines_of(piece.solved)
    return len(theirs & ours) >= max(0.8 * len(ours), 5) and not GAP.search(piece.handed_out["source"])
