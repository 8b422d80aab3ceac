"""Compares the code behind a right value with the solution's, for a fault in the method that the value may not show.

A formula comes within the tolerance of a bootstrap. Leakage often leaves a score just as it was. And the best model on
the training rows is often the best on the test rows too. `sampled_runs.py` looks for such luck by experiment, which
needs no pattern, but can't succeed where one group leads in every sample.
"""

import ast
import re
from collections.abc import Sequence

from grader.common.wording import code
from grader.grading.diagnosis.code_slice import own_statements
from grader.grading.question_code import NotebookCode
from grader.marking.feedback_lines import is_typed
from grader.notebooks.dataflow.names import called_name, calls_in
from grader.notebooks.dataflow.statements import Statement, any_has
from grader.notebooks.leakage import leak_in
from grader.notebooks.statistical_tests import A_STATISTICAL_TEST
from grader.questions.base import Question
from grader.questions.kinds.value import ValueQuestion, is_distinctive
from grader.values.conversion import content_of

# A seed or a setting isn't a draw: a forest without `random_state=` is just as random as one with it.
DRAWS = re.compile(
    r"random(?!_state|\.seed)|\brng\.|\b(re)?sample\(|bootstrap\(|permutation|shuffle\(|\.rvs\(|choices?\(|monte_carlo"
)
MAY_DRAW = re.compile(
    rf"(?i){DRAWS.pattern}|\brand|\brng\b|shuffle"
    r"|\b(integers|binomial|normal|uniform|poisson|exponential|gauss|gamma|standard_\w+)\("
)
_HOLDS_OUT = re.compile(r"train_test_split\(|cross_val")
_PIPELINE = re.compile(r"(?i)pipeline")
PICKS_AN_EXTREME = re.compile(r"\b(idx|arg)(max|min)\(")
_RANKS = re.compile(r"max|min|sort|largest|smallest|value_counts|mode|most_common|rank|top|best|\bif\b|[<>]")
# An average for each group, row or column, unlike the single one that a z-score or a cut-off takes.
_OF_EACH = r"\b(groupby|resample|rolling|pivot_table)\(.*\b{0}\b|\b{0}\((.*axis=|\)\.(idx|arg))"
# A step of the solution's, whatever may stand for it in a student's code, and what a ranking then goes by.
_STEPS = (
    (re.compile(r"\babs\("), re.compile(r"abs|\*\* ?2|square|pow|-"), "absolute values"),
    (re.compile(_OF_EACH.format("mean")), re.compile(r"mean|average|pivot_table|describe|normalize|div| / "), "means"),
    (re.compile(_OF_EACH.format("median")), re.compile(r"median|quantile|percentile|describe"), "medians"),
)
_SORTS = re.compile(r"sort|nlargest|nsmallest|value_counts")
_HELD_OUT = re.compile(r"(?i)test(?!_split)|valid|hold|held|[_xy](val|te|ts)\b")
_ASKS_TO_SCALE = re.compile(r"(?i)\b(standardi[sz]|scal(e|ed|ing)\b)")
_SCALER, _MAY_SCALE = re.compile(r"Scaler\("), re.compile(r"(?i)scal|std|zscore|normali| / ")
_FITS = re.compile(r"\.fit\(|cross_val")
_WORKS_ON_DATA = re.compile(r"\w\(.*\)\W|\w\[|\.\w+\(")
_TESTS = re.compile(f"pvalue|{A_STATISTICAL_TEST.pattern}")
_MAY_TEST = re.compile(
    r"(?i)stats|test|p_?val|\bp\b|cdf|\bsf\b|conf|sem\b|std|sqrt|random|rng|quantile|percentile|\.05"
)
_SORTS_TO_PICK, _ONLY_PICKS = re.compile(r"\bsorted\(.*\)\[-?\d\]"), re.compile(r"= \w+\[-?\d\]$")
_REFERENCE = re.compile(r"""Treatment\((?:reference=)?\\?['"]([^'"\\]+)""")
_BY_POSITION = re.compile(r"\[(0|-1)\]")


def doubt_on_method(question: Question, work: NotebookCode) -> str:
    """Says what the student's code lacks, or does wrong. Usually that is nothing."""
    solution, everything = work.solution_code.statements_for(question), work.own_statements(question)
    if isinstance(question, ValueQuestion) and question.has_tolerance and any_has(DRAWS, solution):
        return "" if any_has(MAY_DRAW, everything) else "your code doesn't seem to draw random numbers"
    if any_has(_HOLDS_OUT, solution):
        theirs, ours = leak_in(everything), leak_in(work.solution_code.own_statements(question))
        if theirs and not ours and theirs.statement in own_statements(work, question):
            return f"cell {theirs.statement.cell + 1} learns from all the rows before some are held out"
    if question.KIND == "model":  # A pipeline is compared by its last step alone.
        is_asked = _PIPELINE.search(work.bundle.prompts.get(question.id, "")) and any_has(_PIPELINE, solution)
        return "it doesn't seem to be a pipeline" if is_asked and not any_has(_PIPELINE, everything) else ""
    if not question.IS_CAPTURED_WHOLE or question.is_formula:
        return ""
    is_scaled = _ASKS_TO_SCALE.search(work.bundle.prompts.get(question.id, "")) and any_has(_SCALER, solution)
    if is_scaled and any_has(_FITS, everything) and not any_has(_MAY_SCALE, everything):
        return "your code doesn't seem to scale the features"
    if is_distinctive(question.right):
        return ""
    if why := _lacking_work(question, work, everything):
        return why
    if keyword := _other_setting(question, work):
        return f"your code doesn't seem to set {code(keyword)} as the question asks"
    needed = _rows_needed(solution, work)
    if needed != "test" and not any_has(PICKS_AN_EXTREME, solution):
        return ""
    own = own_statements(work, question)
    return "" if all(map(is_typed, own)) else _doubt_on_short_answer(solution, own, everything, needed)


def lacks_the_reference(question: Question, work: NotebookCode) -> bool:
    """Whether the prompt names a model's reference category, and the student's code never does. The fit is the same."""
    prompt, ours = work.bundle.prompts.get(question.id, ""), work.solution_code.statements_for(question)
    if question.KIND != "model" or not re.search(r"(?i)\b(reference|baseline)\b", prompt):
        return False
    levels = {level for each in ours for level in _REFERENCE.findall(each.text) if level in prompt}
    if any(re.search("(?i)categor", each.text) for each in own_statements(work, question)):
        return False  # The first of a column's categories is the reference.
    own = " ".join(each.text for each in work.added_statements(question))
    return " == '" not in own and any(level not in own for level in levels)  # Dummies by hand name only the others.


def _lacking_work(question: Question, work: NotebookCode, everything: Sequence[Statement]) -> str:
    """Says what the code for a short answer leaves out: a test, a sort, or a column that the prompt names.

    `everything` is the student's code for this answer and for those that it builds on.
    """
    own = own_statements(work, question)
    solution, prompt = work.solution_code.statements_for(question), work.bundle.prompts.get(question.id, "")
    if all(map(is_typed, own)) or not any_has(_WORKS_ON_DATA, own):
        return ""  # They may have read it off an earlier result.
    whole_solution = work.solution_code.own_statements(question)
    is_a_verdict = isinstance(content_of(question.right), bool)
    if is_a_verdict and any_has(_TESTS, whole_solution) and not any_has(_MAY_TEST, everything):
        return "your code doesn't seem to use a statistical test"
    if any_has(_SORTS_TO_PICK, solution[-1:]) and any_has(_ONLY_PICKS, own[-1:]) and not any_has(_RANKS, everything):
        return "your code takes an entry by its position, without ranking them"
    theirs, ours = (_columns_in(side, work) for side in (everything, whole_solution))
    lacking = sorted(
        name for name in _columns_in(solution, work) - theirs if re.search(rf"(?i)\b{re.escape(name)}\b", prompt)
    )
    if lacking and (extra := sorted(_columns_in(own[-1:], work) - ours)):
        return f"your code uses {code(extra[0])}, and not {code(lacking[0])}"
    return ""


def _columns_in(statements: Sequence[Statement], work: NotebookCode) -> set[str]:
    """Returns the columns of the exercise's data files that the statements name."""
    return set(re.findall(r"\w+", " ".join(each.text for each in statements))) & work.solution_code.columns_in_files


def _other_setting(question: Question, work: NotebookCode) -> str:
    """Returns a keyword that the prompt settles, where the student calls the solution's function with another value."""
    prompt = work.bundle.prompts.get(question.id, "")
    theirs, ours = (
        [call for each in side for call in calls_in(each.tree)]
        for side in (own_statements(work, question), work.solution_code.statements_for(question))
    )
    for call, keyword in ((one, each) for one in ours for each in one.keywords if each.arg):
        value, alike = ast.unparse(keyword.value), [each for each in theirs if called_name(each) == called_name(call)]
        given = {ast.unparse(one.value) for each in alike for one in each.keywords if one.arg == keyword.arg}
        is_other_number = (
            value.isdigit() and given and all(map(str.isdigit, given)) and re.search(rf"\b{value}\b", prompt)
        )
        is_not_welch = keyword.arg == "equal_var" and "Welch" in prompt and all(len(each.args) == 2 for each in alike)
        is_not_welch &= not any(one.arg == "usevar" for each in alike for one in each.keywords)
        if alike and value not in given and (is_other_number or (is_not_welch and given <= {"True"})):
            return str(keyword.arg)
    return ""


def _rows_needed(solution: Sequence[Statement], work: NotebookCode) -> str:
    """Returns "test" or "train" if these statements of the solution take those rows of a split, and otherwise "".

    A split shows in a pair of names, such as `X_train` and `X_test`. Without one, `by_train` may be about railways.
    """
    part = next((part for part in ("test", "train") if _reads(part, solution)), "")
    if not part:
        return ""
    names = {name.lower() for name in work.solution_code.flow.touches}
    partners = {name.replace("train", other) for name in names if "train" in name for other in ("test", "valid", "val")}
    return part if partners & names else ""


def _doubt_on_short_answer(
    solution: Sequence[Statement], own: Sequence[Statement], everything: Sequence[Statement], needed: str
) -> str:
    """Says what the code for a right label or small number lacks, or "". Wrong code often gets those right by luck.

    `own` is the student's code for this question alone, and `everything` includes that for the answers it builds on.
    `needed` is "train" or "test" if the solution takes those rows, and otherwise "".
    """
    if needed == "test":
        return "your code uses only the training rows" if _reads("train", own) and not any_has(_HELD_OUT, own) else ""
    if needed == "train" and _reads("test", own):
        return "your code uses the test rows, where the training rows are needed"
    if any_has(_BY_POSITION, own[-1:]) and not any_has(_RANKS, own) and not any_has(_SORTS, everything):
        return "your code takes an entry by its position, without ranking them"
    if not any_has(_RANKS, own):
        return ""  # They may have read it off a table, with code that only looks it up.
    if needed == "train" and not _reads("train", everything):
        return "your code doesn't seem to keep to the training rows"
    lacking = (words for ours, theirs, words in _STEPS if any_has(ours, solution) and not any_has(theirs, everything))
    return next((f"your code doesn't seem to rank by {words}" for words in lacking), "")


def _reads(word: str, statements: Sequence[Statement]) -> bool:
    """Whether the statements read a variable that has this word in its name, as `X_test` has "test"."""
    names = {name for statement in statements for name in statement.effects.reads} - {"train_test_split"}
    return any(word in name.lower().split("_") for name in names)
