"""Adjusts the marks of unnamed answers for how they were found, and words their feedback without a variable's name."""

import ast
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from grader.common.results import Location, Mark
from grader.common.wording import code
from grader.grading.diagnosis.earlier_answers import AT_FAULT
from grader.grading.for_review.undecided import for_a_person, is_full
from grader.grading.question_code import NotebookCode
from grader.grading.unnamed.candidates import general_form
from grader.grading.unnamed.choice import Choice
from grader.grading.unnamed.other_forms import (
    is_a_fraction_with_a_percent_sign,
    is_formatted_as_percentage,
    is_printed_by_label,
)
from grader.grading.unnamed.overlap import is_in_text
from grader.questions.base import HEDGED, NOT_STORED, Question
from grader.questions.kinds.value import PERCENT, ValueQuestion
from grader.questions.prompts import asks_for_an_interval
from grader.values.content import Grid, sole_entry
from grader.values.conversion import content_of

_SELECTS_COLUMNS = re.compile(
    r"(?i)\b(select|slice|keep|only|view)\b((?!\b(where|with|if|whose|which|that|by|for)\b)[^.])*\bcolumns?\b"
)
_ASKS_FOR_A_FRACTION = re.compile(r"(?i)fraction|proportion|between 0 and 1|decimal|not (as )?a per")
_ASKS_FOR_A_SHARE = re.compile(r"(?i)per ?cent(age)?s?\b|share|rate\b|accura|precision|recall|probab|chance")
_PERCENT = re.compile(r"(?i)per ?cent(age)?s?\b|(?<!\d)%(?![\d.]*[sdfg])")
_LONGEST_OUTPUT = 2000  # characters. A longer one may hold any number by chance.


def with_unnamed_verdicts(marks: Sequence[Mark], work: NotebookCode, choices: Mapping[str, Choice]) -> tuple[Mark, ...]:
    """Returns the marks, with those changed that are hedged, not stored, or perhaps not what the student meant."""
    questions = work.solution_code.questions
    choices = {**choices, **{name: choices[name]._replace(problem="ambiguous") for name in _swapped(choices, work)}}
    off = {mark.id for mark in marks if mark.verdict != "correct"}
    for name, choice in choices.items():  # What a loop prints can't be worked out again from right earlier answers.
        if choice.candidate and choice.candidate.is_from_a_loop and name in off and off & {*questions[name].follows}:
            choices[name] = choice._replace(problem=choice.problem or "after-a-slip")
    return tuple(
        _reworded(_reconsidered(mark, questions[mark.id], choices[mark.id], work), choices)
        if mark.id in choices
        else mark
        for mark in marks
    )


def _swapped(choices: Mapping[str, Choice], work: NotebookCode) -> Iterator[str]:
    """Yields the parts of a question that have each other's label, as when the recall is printed as the precision."""
    labels = {
        name: _words(each.candidate.result.label if each.candidate else each.held_under)
        for name, each in choices.items()
    }
    flow = work.solution_code.flow
    meant = {name: _words(flow.statements[flow.last_touch(name, len(flow.statements)) or 0].text) for name in labels}
    for one, other in itertools.permutations(labels, 2):
        only_one, only_other = meant[one] - meant[other], meant[other] - meant[one]
        is_crossed = _share(labels[one], only_other) and _share(labels[other], only_one)
        if is_crossed and not _share(labels[one], only_one) and work.placement.work[one] == work.placement.work[other]:
            yield one


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.casefold()))


def _share(words: set[str], others: set[str]) -> bool:
    """Whether the two have a word in common. A word may be cut short, as "precision" is in `prec`."""
    return any(word.startswith(other) or other.startswith(word) for word in words for other in others)


def _reconsidered(mark: Mark, question: Question, choice: Choice, work: NotebookCode) -> Mark:
    chosen = choice.candidate
    mark = replace(mark, cells=(chosen.cell + 1,)) if chosen and not mark.cells else mark
    where = chosen and Location(chosen.cell + 1, chosen.result.statement.lineno)
    if choice.problem == "hedged" and not _is_labelled_as_asked(question, work):
        return replace(mark, verdict="wrong", score=0, mistake=HEDGED.id, feedback=HEDGED.feedback, answer="")
    if mark.verdict in (*AT_FAULT, "unanswered") and _is_right_in_another_form(mark, question, choice, work):
        return replace(mark, verdict="correct", score=mark.max_score, feedback="", mistake=None, where=None, hint="")
    if choice.problem == "not-stored" and is_full(mark):
        score, feedback = mark.max_score * NOT_STORED.credit, NOT_STORED.feedback
        return replace(mark, verdict="partial", score=score, mistake=NOT_STORED.id, feedback=feedback, where=where)
    if why := _doubt(mark, question, choice, work):
        cells = tuple(index + 1 for index in work.placement.work.get(mark.id, ()))
        return replace(for_a_person(mark, why, ()), cells=cells, where=None)
    if chosen and mark.verdict in ("wrong", "partial") and not mark.where and chosen.result.how != "drawn":
        taken = f"{code(chosen.result.code, 80)} in cell {chosen.cell + 1} was taken as your answer."
        return replace(mark, feedback=f"{mark.feedback}\n{taken}")
    return mark


def _is_right_in_another_form(mark: Mark, question: Question, choice: Choice, work: NotebookCode) -> bool:
    """Whether the answer is one of those in `other_forms.py`, or a share that is rightly a percentage."""
    if question.stored_in or not question.expected or not isinstance(question, ValueQuestion) or question.is_formula:
        return False
    if choice.candidate and not choice.problem and is_formatted_as_percentage(question, choice.candidate):
        return True
    if mark.mistake == PERCENT.id and choice.candidate and not choice.problem:
        prompt, texts = work.bundle.prompts.get(question.id, ""), _texts_in(choice.candidate.result.statement)
        is_a_percentage = _PERCENT.search(" ".join([prompt, *texts])) and _ASKS_FOR_A_SHARE.search(prompt)
        return bool(is_a_percentage) and not _ASKS_FOR_A_FRACTION.search(prompt)
    if not choice.candidate:
        return bool(choice.held_under) and not choice.problem
    return _is_printed_by_label(question, choice, work)


def _is_printed_by_label(question: Question, choice: Choice, work: NotebookCode) -> bool:
    """Whether the cells print a line for each entry of the right Series, or give a list with a pair for each."""
    if not (
        isinstance(question, ValueQuestion) and choice.candidate and choice.candidate.form in ("a number", "a list")
    ):
        return False
    printed = "".join(_printed(question, work))
    match choice.candidate.content:
        case [(_, _), *_] as pairs:
            printed = "\n".join(" ".join(map(str, pair)) for pair in pairs if isinstance(pair, tuple))
    in_order = question.in_order or (question.is_ranked and not question.order_is_unasked)
    return is_printed_by_label(content_of(question.right), printed, question.rule, in_order)


def _printed(question: Question, work: NotebookCode) -> list[str]:
    """Returns the text that the cells under the question's prompt put out."""
    indexes = work.placement.work.get(question.id, ())
    return [each.content for at in indexes for each in work.run.outputs.get(at, ()) if each.kind == "text"]


def _is_labelled_as_asked(question: Question, work: NotebookCode) -> bool:
    """Whether the right number is printed on a line of its own, which alone has one of the prompt's words.

    Then the other numbers may be only for comparison, as the shares of cash and app are beside that of "card".
    """
    lines = "".join(_printed(question, work)).splitlines()
    own = [line for line in lines if is_in_text(content_of(question.right), line)]
    others = _words(" ".join(line for line in lines if line not in own))
    asked = _words(work.bundle.prompts.get(question.id, "")) - {"the", "and"}
    return len(own) == 1 and bool(others) and bool(_words(own[0]) & asked - others)


def _texts_in(statement: ast.stmt) -> Iterator[str]:
    return (
        node.value for node in ast.walk(statement) if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )


def _doubt(mark: Mark, question: Question, choice: Choice, work: NotebookCode) -> str:
    """Says why the grader can't be sure what the student's answer is, or returns ""."""
    if mark.verdict == "to_review":
        return ""
    if choice.problem == "too-large" and not is_full(mark):
        return "Your notebook has so many large results that the grader couldn't look at this one."
    if choice.problem == "after-a-slip":
        return "" if is_full(mark) else "Your answer isn't right, but it may only follow from an earlier slip."
    if is_full(mark) and choice.candidate and is_a_fraction_with_a_percent_sign(choice.candidate):
        return "Your answer is the right fraction, but it is printed as if it were a percentage."
    if is_full(mark) and choice.problem == "ambiguous" and _is_printed_by_label(question, choice, work):
        return ""  # The other results are the entries of the right one.
    if is_full(mark) or (choice.problem == "one-of-many" and mark.verdict == "partial"):
        return "Your cells give several results, and it isn't clear which is your answer." if choice.problem else ""
    if mark.id in work.placement.unsure and work.placement.work.get(mark.id):
        return "This question's text isn't in your notebook, so the grader can't tell which cell answers it."
    if mark.verdict == "unanswered" and question.is_reviewed_if_wrong and work.placement.work.get(mark.id):
        return "No result of yours is like this one of the solution's, but this question may have other right answers."
    if choice.held_under:
        return "Your result has the right values, but perhaps each under the other's label."
    if choice.problem == "overlaps" and not (
        _has_other_columns_than_asked(question, choice, work) or _has_fewer_rows_than_asked(question, choice, work)
    ):
        return "Your answer has another form than the solution's, but may give what the question asks for."
    has_margin = choice.candidate and re.search(r"±|\+/?-", "".join(_texts_in(choice.candidate.result.statement)))
    if has_margin and asks_for_an_interval(work.bundle.prompts.get(mark.id, "")):
        return "Your answer has a centre and a margin, where the solution has two limits."
    if _is_mentioned(question, choice, work):
        return "Your answer may be in your text or among what your cell prints, where the grader can't pick it out."
    return ""


def _has_other_columns_than_asked(question: Question, choice: Choice, work: NotebookCode) -> bool:
    """Whether the prompt asks for certain columns of a table, and the student has chosen other ones of it."""
    actual, right = choice.candidate and choice.candidate.content, content_of(question.right)
    if not (isinstance(actual, Grid) and isinstance(right, Grid) and actual.container == right.container == "frame"):
        return False
    are_nested = actual.columns.keys() < right.columns.keys() or actual.columns.keys() > right.columns.keys()
    return (
        are_nested
        and len(actual) == len(right)
        and bool(_SELECTS_COLUMNS.search(work.bundle.prompts.get(question.id, "")))
    )


def _has_fewer_rows_than_asked(question: Question, choice: Choice, work: NotebookCode) -> bool:
    """Whether the prompt says how many rows it wants, as in "the top 8", and the student's result has fewer."""
    actual, right = choice.candidate and choice.candidate.content, content_of(question.right)
    if not (isinstance(actual, Grid) and isinstance(right, Grid) and len(actual) < len(right)):
        return False
    return bool(re.search(rf"[a-z] {len(right)} [a-z]", work.bundle.prompts.get(question.id, "")))


def _is_mentioned(question: Question, choice: Choice, work: NotebookCode) -> bool:
    """Whether no result has the right form, but the student wrote prose, or the right value is among their output."""
    right = sole_entry(content_of(question.right))
    chosen = choice.candidate
    is_alike = chosen and chosen.form == general_form(right) and (type(right) is not int or type(chosen.content) is int)
    if chosen and is_alike and not isinstance(right, str) and chosen.is_shown:
        return False
    indexes = work.placement.work.get(question.id, ())
    cells = [work.placement.cells[index] for index in indexes]
    outputs = _printed(question, work)
    is_whole = sum(cells == indexes for cells in work.placement.work.values()) == 1
    if not chosen and is_whole and not work.failures.keys() & indexes:
        return bool(outputs) or any(cell.kind != "code" or is_in_text(right, cell.source) for cell in cells)
    texts = [cell.source if cell.kind != "code" else " ".join(re.findall("#.*", cell.source)) for cell in cells]
    texts += [output for output in outputs if len(output) <= _LONGEST_OUTPUT and not isinstance(right, str)]
    return is_in_text(right, re.sub(r"# \(The grader .*", "", "\n".join(texts)))


def _reworded(mark: Mark, unnamed: Collection[str]) -> Mark:
    """Returns the mark with "your answer" in place of the questions' names, which the student never used."""
    feedback = re.sub(rf"([Yy]our) `{mark.id}`", r"\1 answer", mark.feedback)
    return replace(mark, feedback=re.sub(rf"(?<=your )(?=`({'|'.join(unnamed)})`)", "answer to ", feedback))
