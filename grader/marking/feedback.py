"""What a student is told about an answer that they gave. It has their numbers in it, never the right ones."""

from collections.abc import Sequence

from grader.marking import fits, missing
from grader.marking.compare import in_words
from grader.marking.words import code, form_of, listed, quote, show
from grader.model import Answer, Cell, KnownMistake, Mark, Question, Run, Verdict
from grader.values.plain import Keyed, Raised, Seq, Value, is_number, leaves

_COLLECTIONS = {"a list or array", "a Series", "a dict", "a table"}


def known_mistake(question: Question, name: str) -> KnownMistake:
    return next((each for each in question.mistakes if each.id == name), None) or fits.BUILT_IN[name]


def fault_in_results(results: tuple[Value, ...]) -> set[str]:
    if all(result is None for result in results):
        return {"no-return"}
    return {"hard-coded"} if len(results) > 1 and len(set(results)) == 1 and fits.is_data(results[0]) else set()


def for_mistake(question: Question, name: str, answer: Answer, right_here: bool = False) -> str:
    advice = known_mistake(question, name).feedback
    if name == "library-call":
        return f"Your function calls {code(answer.forbidden_call)}. {advice}"
    if name == "no-return":
        return f"Your function prints, but printing is not returning. {advice}" if answer.printed else advice
    if name == "unlabelled-axes":
        return advice
    if question.kind == "function":
        return f"{_failing_call(question, answer.value)} {advice}"
    if name == "hard-coded":
        return (
            f"Your answer stayed {quote(answer.value)} when the notebook was run again on other data, so it is typed "
            "in, or doesn't depend on the data. Compute it from the variables that the exercise gives you."
        )
    if right_here:
        return (
            f"{quote(answer.value)} is right for the data as shown, but other data show a flaw in the method. {advice}"
        )
    return f"You gave {shown}. {advice}" if len(shown := quote(answer.value)) < 100 else advice


def for_carried(slips: Sequence[Mark]) -> str:
    names = [code(each.id) + (f" ({code(each.answer, 60)})" if each.answer else "") for each in slips]
    cause = f"your {listed(names)}" if names else "an earlier answer"
    return f"Your method is right, so you get full marks here. It builds on {cause}: mend that, and this follows."


def for_shaky_ground(slips: Sequence[Mark], practice: bool) -> str:
    if not slips:
        return ""
    names = f"{listed(code(each.id) for each in slips)}, which {'is' if len(slips) == 1 else 'are'}n't right"
    return f" If it rests on {names}, start there." + " At grading, an honest slip costs you only once." * practice


def for_other_data(question: Question, cells: Sequence[Cell], redrawn: Run) -> str:
    cause = missing.failure_behind(question.id, cells, redrawn)
    return "Your value is right for the data as shown, but not when the notebook is run again on other data. " + (
        cause[1] if cause else "Look for a typed-in number, or a step that holds only for these rows."
    )


def for_wrong(question: Question, answer: Answer, measure: float | None) -> str:
    value, expected = answer.value, question.expected[0].right[0]
    if fits.is_bounded_question(question) and (measure is not None or not question.measured):
        bounds = [f"at least {show(question.at_least)}"] if question.at_least is not None else []
        bounds += [f"at most {show(question.at_most)}"] if question.at_most is not None else []
        yours = f"Your answer scores {quote(measure)}" if question.measured else f"You gave {quote(value)}"
        return f"{yours}, and {listed(bounds)} is needed."
    if question.kind == "function":
        return _failing_call(question, value)
    if question.options:
        return _outside_options(question, value) or f"You chose {quote(value)}, which isn't right."
    if is_number(expected) and isinstance(value, Seq) and value.container == "tuple" and len(value.items) == 2:
        return (
            f"You gave a pair, {quote(value)}, where one number is needed. Python writes decimals with a point, not a"
            " comma."
        )
    found = fits.how_off(question, value, expected)
    if not found or (question.measured and not found.problem):  # The solution's own content is beside the point.
        return f"Your {code(question.id)}, {quote(value)}, could not be scored. Check its form against the prompt."
    is_cut_short = isinstance(expected, float) and value == float(f"{expected:.1g}")
    return (
        in_words(found, f"Your {code(question.id)}") + " If you rounded it, keep three digits or more." * is_cut_short
    )


def for_form_only(question: Question, answer: Answer) -> tuple[Verdict, str]:
    """For a practice key that holds no values."""
    form = form_of(answer.value)
    if question.options:
        problem = _outside_options(question, answer.value)
    elif question.kind == "function":
        problem = "" if isinstance(answer.value, Seq) else f"{code(question.id)} is {form}."
    elif form == question.form or {form, question.form} <= _COLLECTIONS or _is_one(answer.value, question.form):
        problem = ""
    else:
        problem = f"Your {code(question.id)} is {form}, where {question.form} is needed."
    return (
        ("wrong", problem)
        if problem
        else ("to_review", "It has the right form. Whether it is right is tested at grading.")
    )


def for_written(text: str) -> tuple[Verdict, str]:
    return (
        ("to_review", "A person will read and mark this.")
        if text
        else ("unanswered", "Nothing is written under the prompt.")
    )


def circumstances(question: Question, answer: Answer, cells: Sequence[Cell], run: Run) -> str:
    """What else may lie behind a wrong answer."""
    words = ""
    if edited := [name for name, digest in question.givens.items() if answer.givens.get(name, digest) != digest]:
        words += (
            f" Your {listed(map(code, edited))} differs from what the exercise gave you, and marks go by the original."
        )
    if answer.changed_later:
        words += f" {code(question.id)} changed after its `check` cell; what counts is its value at the check."
    if cause := missing.failure_behind(question.id, cells, run):
        words += f" {cause[1]}"
    return words


def _is_one(value: Value, form: str) -> bool:
    return isinstance(value, Seq | Keyed) and len(value.items) == 1 and form_of(value.items[0]) == form


def _outside_options(question: Question, value: Value) -> str:
    if fits.is_near(question, value, None):
        return ""
    return f"{quote(value)} is not among the options: {listed(map(code, question.options), 'or')}."


def _failing_call(question: Question, results: Value) -> str:
    expected = question.expected[0].right[0]
    assert isinstance(expected, Seq)
    if not isinstance(results, Seq) or len(results.items) != len(expected.items):
        return f"{code(question.id)} is {quote(results)}."
    failing = [index for index, fails in enumerate(fits.failing_calls(question, results, expected)) if fails]
    index = min(failing, key=lambda each: sum(1 for _ in leaves(question.inputs[each])), default=0)
    arguments, result = question.inputs[index], results.items[index]
    shown = ", ".join(map(show, arguments.items)) if isinstance(arguments, Seq) else "…"
    call = code(f"{question.id}.{question.method}(…)" if question.method else f"{question.id}({shown})", 400)
    if isinstance(result, Raised):
        return f"{call} raised {quote(result)}.{missing.in_plain_words(result.error)}"
    found = fits.how_off(question, result, expected.items[index])
    if found and (found.problem or found.path):
        return in_words(found, f"The result of {call}")
    passed = len(expected.items) - len(failing)
    return f"{call} returned {quote(result)}, which isn't right." + (
        f" It passes {passed} of the {len(expected.items)} tests." if passed else ""
    )
