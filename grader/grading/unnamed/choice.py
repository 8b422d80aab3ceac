"""Chooses which of a student's results is their answer to a question, and notices when they offer several.

A right result is the answer unless it has rivals: other results of the same form that could as well be meant. Without a
right one, the answer is the last result that has the right form.
"""

import ast
import math
import re
from collections.abc import Sequence
from functools import partial
from itertools import islice, permutations
from typing import Literal, NamedTuple

from grader.common.run_protocol import NOT_SENT
from grader.grading.unnamed.candidates import Candidate, entries_of, general_form, printed_pairs
from grader.grading.unnamed.other_forms import labels_of_all_parts
from grader.grading.unnamed.overlap import overlaps
from grader.notebooks.statistical_tests import A_STATISTICAL_TEST
from grader.questions.base import Question
from grader.questions.kinds.value import is_distinctive
from grader.values.content import Content, Grid, count_of, is_number, reals_in, sole_entry
from grader.values.conversion import content_of

_IS_A_SIZE = re.compile(r"\blen\(|\.(shape|size|count)\b")
_CENTRE = re.compile(r"\b(mean|median|mode|average)\(")
_MOST_ORDERS = 720  # All those of six parts.


class Choice(NamedTuple):
    """The student's answer, if they have one, and what keeps a right one from earning full marks."""

    candidate: Candidate | None
    problem: Literal[
        "", "hedged", "ambiguous", "not-stored", "too-large", "one-of-many", "overlaps", "after-a-slip"
    ] = ""
    held_under: str = ""  # If one result holds all the parts of the answer, the key or column of this part.


def choices_for(questions: Sequence[Question], candidates: Sequence[Candidate]) -> dict[str, Choice]:
    """Returns a choice for each of these questions, which are all answered in the same cells."""
    if len(questions) == 1 and _is_a_pair_of_numbers(questions[0]):
        candidates = [*printed_pairs(candidates), *candidates]
    with_entries = [each for whole in candidates for each in (*entries_of(whole, len(questions)), whole)]
    right = {
        question.id: [
            each
            for each in with_entries
            if _is_right(question, each, candidates) and not _is_for_another_part(each, question, questions)
        ]
        for question in questions
    }
    for whole in () if all(right.values()) else candidates:
        if labels := labels_of_all_parts(questions, whole):
            return {
                question.id: Choice(None, held_under=label) for question, label in zip(questions, labels, strict=True)
            }
    taken = {each.answer.digest for found in right.values() for each in found}
    others = [each for each in with_entries if each.answer.digest not in taken]
    lacking = [each for each in questions if not right[each.id]]
    choices = _guesses(lacking, others, candidates, is_whole=len(questions) == 1)
    guessed = {choice.candidate for choice in choices.values()}  # A wrong answer to one part is no rival for another.
    unclaimed = [
        each
        for each in others
        if not any(guess and (guess is each or guess.goes_into(each) or each.goes_into(guess)) for guess in guessed)
    ]
    for question in (each for each in questions if right[each.id]):
        judged = [_judged(question, each, unclaimed, candidates) for each in reversed(right[question.id])]
        choices[question.id] = min(
            judged, key=lambda one: (bool(one.candidate and question.minor_mistake(one.candidate.answer)), one.problem)
        )
    shown = [each for each in candidates if each.is_shown and not _is_a_look(each)]
    for question in lacking:
        choice = choices[question.id]
        is_in_a_table = not choice.candidate and any(
            each in others and isinstance(each.content, Grid) for each in shown
        )
        is_open = not choice.problem or (choice.problem == "one-of-many" and _form_of(question) == "a table")
        if is_open and (is_in_a_table or overlaps(question, choice.candidate, shown)):
            choices[question.id] = choice._replace(problem="overlaps")
    return choices


def _is_for_another_part(candidate: Candidate, question: Question, parts: Sequence[Question]) -> bool:
    """Whether the result is the variable in which another part is to be stored. Two parts may have equal values."""
    return any(candidate.code == each.stored_in != question.stored_in for each in parts)


def _is_a_pair_of_numbers(question: Question) -> bool:
    right = content_of(question.right) if question.expected else None
    return not isinstance(right, Grid) and len(reals_in(right)) == count_of(right) == 2


def _guesses(
    questions: Sequence[Question], others: Sequence[Candidate], every: Sequence[Candidate], is_whole: bool
) -> dict[str, Choice]:
    """Returns the choices where no result is right. The parts of a question share the last results."""
    if not is_whole and not any(question.expected for question in questions):  # A stub's key has nothing to go by.
        return {question.id: Choice(_likeliest(question, others, every)) for question in questions}
    guesses: list[Candidate] = []
    for question in reversed(questions):
        guess = _likeliest(
            question, [each for each in others if not any(_is_the_same_result(each, one) for one in guesses)], every
        )
        if guess and (is_whole or guess.form == _form_of(question)):
            guesses.insert(0, guess)
    guesses.sort(key=lambda guess: (guess.cell, guess.result.statement.lineno, others.index(guess)))
    is_too_large = any(each.answer.value == NOT_SENT for each in others)
    choices = {question.id: Choice(None, "too-large" if is_too_large else "") for question in questions}
    parts = min(
        islice(permutations(range(len(questions)), len(guesses)), _MOST_ORDERS),
        key=partial(_misfit, questions, guesses),
    )
    for question, guess in zip(map(questions.__getitem__, parts), guesses, strict=True):
        rivals = {each.answer.digest for each in others if is_whole and _is_rival(each, guess, every) and each.is_shown}
        problem = choices[question.id].problem or ("one-of-many" if len(rivals - {guess.answer.digest}) > 1 else "")
        choices[question.id] = Choice(guess, "not-stored" if question.stored_in and not guess.is_variable else problem)
    return choices


def _is_the_same_result(one: Candidate, other: Candidate) -> bool:
    """Whether two candidates are one value, seen twice. Two variables that one line prints may be equal by chance."""
    are_side_by_side = one.result.statement is other.result.statement and one.is_variable and other.is_variable
    return one is other or (one.answer == other.answer and not are_side_by_side)


def _misfit(questions: Sequence[Question], guesses: Sequence[Candidate], parts: tuple[int, ...]) -> tuple[float, ...]:
    """Says how badly the guesses fit these parts: by form, by order of magnitude, by their order, and last by value."""
    pairs = [(questions[at], guess) for at, guess in zip(parts, guesses, strict=True)]
    values = [(sole_entry(content_of(part.right)), sole_entry(guess.content)) for part, guess in pairs if part.expected]
    gaps = [_powers_of_ten_between(*pair) for pair in values]
    other_forms = sum(guess.form != _form_of(part) for part, guess in pairs)
    return other_forms, sum(map(int, gaps)), list(parts) != sorted(parts), sum(gaps)


def _powers_of_ten_between(one: Content, other: Content) -> float:
    sizes = [abs(each) for each in (one, other) if isinstance(each, int | float) and 0 < abs(each) < math.inf]
    return abs(math.log10(sizes[0]) - math.log10(sizes[1])) if len(sizes) == 2 else 0


def _is_right(question: Question, candidate: Candidate, candidates: Sequence[Candidate]) -> bool:
    """Whether the value is right, and isn't just a short one that turns up among the variables."""
    if not question.expected or not question.is_right(candidate.answer.value, 0):
        return False
    if candidate.is_shown or is_distinctive(question.right) or candidate.result.key == question.stored_in:
        return True
    is_outdone = any(each.form == candidate.form and each.is_shown for each in candidates)
    return _is_final(candidate, candidates) and not is_outdone and not _is_typed(candidate)


def _judged(question: Question, right: Candidate, others: Sequence[Candidate], every: Sequence[Candidate]) -> Choice:
    """Returns the choice of a right result, with the problem that the student's other results make for it."""
    if question.stored_in and not right.is_variable:
        return Choice(right, "not-stored")
    if question.stored_in and right.result.code == question.stored_in:
        return Choice(right)
    if right.result.how == "unseen" and any(each.is_shown and each.form == right.form != "a number" for each in others):
        return Choice(right, "ambiguous")  # The result may have been thrown away, as that of `table.dropna()` is.
    rivals = list({each.answer.digest: each for each in others if _is_rival(each, right, every)}.values())
    if right.form != "a number":
        return Choice(right, "ambiguous" if rivals else "")
    if not right.is_shown and any(_is_reported_in_its_place(each, right) for each in every):
        return Choice(right, "ambiguous")
    rivals = [each for each in rivals if not _is_plainly_something_else(each, right)]
    close = [each for each in rivals if _is_close(each, right)]
    # A number and its rounding are one guess. What is shown on the way to the last line isn't offered as an answer.
    guesses = [each for each in close if not each.result.is_looked_at and _is_offered_beside(each, right)]
    is_context = len(rivals) <= 2 and not close and all(_is_context(each, right) for each in rivals)
    return Choice(right, "hedged" if len(guesses) > 1 else "ambiguous" if rivals and not is_context else "")


def _is_reported_in_its_place(other: Candidate, right: Candidate) -> bool:
    """Whether another number is shown as if it were the right one, which is only stored.

    That happens after `p, t = ttest_ind(...)`, or in `print("Median:", mean)`.
    """
    if not other.is_shown or other.form != right.form or other.answer.digest == right.answer.digest:
        return False
    is_under_its_name = len(right.code) > 3 and right.code.casefold() in other.result.label.casefold()
    return not right.goes_into(other) and (is_under_its_name or other.sources == right.sources != "")


def _is_offered_beside(other: Candidate, right: Candidate) -> bool:
    """Whether a number stands on a par with the right one: in its line or below it, or as another kind of average."""
    place, right_place = ((each.cell, each.result.statement.lineno) for each in (other, right))
    return place >= right_place or all(_CENTRE.search(each.code) for each in (other, right))


def _is_plainly_something_else(other: Candidate, right: Candidate) -> bool:
    """Whether nobody would take another number for the answer.

    It may be a total or a count beside a fraction, an entry or the spread of what is averaged, or the score on the
    training rows beside that on the test rows, each under its name.
    """
    theirs, ours = sole_entry(other.content), sole_entry(right.content)
    if other.is_the_total or (isinstance(theirs, int) != isinstance(ours, int) and not _is_close(other, right)):
        return True
    theirs_code, ours_code = (
        re.sub(r"^round\((.*), \d\)$|\.round\(\d\)$", r"\1", each.code) for each in (other, right)
    )
    if averaged := re.fullmatch(r"([\w.]+)\.mean\(\)|np\.mean\((\w+)\)", ours_code):
        name = re.escape(averaged[1] or averaged[2])
        if re.fullmatch(rf"{name}(\[\w+\]|\.std\(\))|np\.std\({name}\)", theirs_code):
            return True
    is_named = (
        "train" in other.result.label.lower()
        and "train" in other.code + other.sources
        and "test" in right.result.label.lower()
    )
    return is_named and "train" not in right.result.label.lower()


def _is_context(other: Candidate, right: Candidate) -> bool:
    """Whether another number is only there for context: the 891 in "342 of 891", or the p-value beside a statistic."""
    code = f"{other.result.code} {other.sources}"
    is_from_one_call = other.result is right.result or other.sources == right.sources != ""
    return bool((is_from_one_call and A_STATISTICAL_TEST.search(code)) or _IS_A_SIZE.search(code))


def _is_rival(other: Candidate, right: Candidate, every: Sequence[Candidate]) -> bool:
    """Whether another result could as well be meant as the answer."""
    if other.form != right.form or _is_a_look(other) or other.goes_into(right) or not _is_final(other, every):
        return False
    if other.result is right.result and (
        (other.entry < 0) != (right.entry < 0) or other.result.code.endswith(".shape")
    ):
        return False  # One is an entry of the other, or they are the rows and columns of one table.
    is_an_entry = other.entry not in (-1, right.entry) and not isinstance(other.result.expression, ast.Tuple)
    if is_an_entry and other.result is not right.result:
        return False
    if right.goes_into(other):  # They may have gone on from a right step to a wrong answer.
        return not right.is_shown
    if right.is_shown and not other.is_shown:
        return False
    if isinstance(other.content, Grid) and isinstance(right.content, Grid) and right.form == "a table":
        return other.content.columns.keys() == right.content.columns.keys()
    return right.form != "a list" or type(other.content) is type(right.content)


def _is_a_look(candidate: Candidate) -> bool:
    """Whether the result only shows how the data stand: their first rows, their shape, or an older variable."""
    code = candidate.result.code
    is_older = candidate.is_variable and not candidate.sources
    is_whole_shape = code.endswith(".shape") and candidate.entry < 0
    return is_older or is_whole_shape or bool(re.search(r"\.((head|tail|sample)\(\d*\)|dtypes|columns)$", code))


def _is_final(candidate: Candidate, every: Sequence[Candidate]) -> bool:
    """Whether it is shown, or no other result is worked out from it."""
    return candidate.is_shown or not any(candidate.goes_into(other) for other in every)


def _is_typed(candidate: Candidate) -> bool:
    return isinstance(getattr(candidate.result.statement, "value", None), ast.Constant) and bool(candidate.sources)


def _is_close(other: Candidate, right: Candidate) -> bool:
    """Whether another number looks like a second guess: it is of the same size, or another kind of average."""
    if all(_CENTRE.search(each.result.code + each.sources.partition("\n")[0]) for each in (other, right)):
        return True
    theirs, ours = sole_entry(other.content), sole_entry(right.content)
    return is_number(theirs) and abs(theirs - ours) <= max(min(abs(theirs), abs(ours)), 2 * (type(ours) is int))


def _form_of(question: Question) -> str:
    return general_form(content_of(question.right)) if question.expected else ""


def _likeliest(question: Question, others: Sequence[Candidate], every: Sequence[Candidate]) -> Candidate | None:
    """Returns the result that is most likely meant as the answer, where none is right."""
    form, size = _form_of(question), count_of(content_of(question.right)) if question.expected else 0

    def likelihood(candidate: Candidate) -> tuple[bool, ...]:
        is_stored = candidate.result.how == "set" and bool(question.stored_in)
        return (
            is_stored and candidate.result.key == question.stored_in,
            candidate.form == form and not (_is_a_look(candidate) and candidate.entry < 0),
            is_stored,
            size > 1 and count_of(candidate.content) == size,
            not _is_a_look(candidate),
            _is_final(candidate, every),
            candidate.is_shown,
            candidate.entry <= 0,
            not candidate.result.is_looked_at,
        )

    # Beside a number, a figure is the answer to another part of the question.
    wholes = (each for each in reversed(others) if each.form == form or (each.entry < 0 and each.result.how != "drawn"))
    return max(wholes, key=likelihood, default=None)
