"""Finds what the solution's code has and a student's lacks: an everyday step, a test, or a number from the prompt.

A prompt says "below 70", and the solution has that number. Code without it has probably left the condition out. Of the
numbers and functions, only those in the prompt are quoted, so nothing of the solution is given away.
"""

import ast
import re
from collections.abc import Sequence

from grader.notebooks.dataflow.names import called_name
from grader.notebooks.dataflow.statements import Statement, any_has
from grader.notebooks.statistical_tests import A_STATISTICAL_TEST

_MOST_TERMS = 3
_NUMBER = r"(?<![\w.])\d+(?:\.\d+)?(?!\.?\d)"
_RUNS_A_TEST = r"pvalue|test\w*\(|oneway|zscore|_curve\("  # Such a call takes the means and the like by itself.
# A step of the solution's, whatever may stand for it in a student's code, and the words for it.
_STEPS = (
    (
        r"\.mean\(|'mean'",
        rf"mean|average|pivot_table|describe|normalize|len\(|size|count|shape|/ n\b|sum\(.* / |{_RUNS_A_TEST}",
        "take a mean",
    ),
    (
        r"\b(idx|arg)?max\(",
        r"max|ptp|sort|mode|value_counts|common|largest|rank|\[-1\]|::-1|reversed|[<>]",
        "look for the largest",
    ),
    (r"\b(idx|arg)?min\(", r"min|ptp|sort|smallest|rank|[<>]", "look for the smallest"),
    (r"\bsort(ed|_values)\(", r"sort|largest|smallest|max\(|min\(|rank|heap|partition|value_counts", "sort the values"),
    (r"squared_error", r"square|\*\* ?2|pow|mse['\"]\]|mse\(|dot|norm", "work out squared errors"),
    (
        r"\.(params|coef_|predict\w*|resid\w*)\b",
        r"params|coef|predict|resid|fitted|score|solve|\.slope",
        "use the model",
    ),
    (r"\b[Xy]_train\b", r"(?i)train|tr\b", "keep to the training rows"),
    (r"cross_val|SearchCV", r"cross_val|CV\(|(?i:fold)|\.split\(|_curve", "cross-validate"),
    (r"\b[Xy]_test\b", r"(?i)test|te\b|val|hold", "use the test rows"),
    (r"\babs\(", rf"abs|\*\* ?2|square|\bif\b|{_RUNS_A_TEST}", "take absolute values"),
    (r"[iI]ntercept", r"(?i)intercept|const|predict|fitted|poly|params", "use the model's intercept"),
    (
        r"\.(pivot\w*|unstack)\(",
        r"pivot|stack|merge|join|group|crosstab|index|concat|align",
        "line the rows up by a key",
    ),
)
_UNWEIGHTED = re.compile(r"\.(value_counts\(|size\(\)|mean\(\)|median\(\))")


def lacking_steps(solution: Sequence[Statement], student: Sequence[Statement], answer: str) -> list[str]:
    """Returns the words for each everyday step of the solution's of which the student's code shows no sign.

    Neither a split nor the name of the `answer` is such a sign: `test_errors` may be for the training rows.
    """
    ours, theirs = (" ".join(each.text for each in side) for side in (solution, student))
    theirs = re.sub(rf"\b{answer}\b|(\w+, )+\w+ = train_test_split\([^)]*\)", "", theirs)
    return [words for step, signs, words in _STEPS if re.search(step, ours) and not re.search(signs, theirs)]


def ignores_weights(prompt: str, solution: Sequence[Statement], student: Sequence[Statement]) -> bool:
    """Whether the prompt asks for something weighted, and only the student's code counts or averages plain rows."""
    return "weighted" in prompt and any_has(_UNWEIGHTED, student) and not any_has(_UNWEIGHTED, solution)


def other_test(solution: Sequence[Statement], student: Sequence[Statement]) -> str:
    """Returns the statistical test that the student calls, if the solution calls only others. Else ""."""
    ours, theirs = (
        {name for each in side for name in A_STATISTICAL_TEST.findall(each.text)} for side in (solution, student)
    )
    are_alike = ours | theirs == {"proportions_ztest", "chi2_contingency"}  # On two groups, they are one test.
    return min(theirs) if ours and len(theirs) == 1 and ours.isdisjoint(theirs) and not are_alike else ""


def is_in_prompt(typed: Sequence[Statement], prompt: str) -> bool:
    """Whether the typed-in number stands in the prompt. A single digit does too often to mean anything."""
    numbers = {float(each) for statement in typed for each in re.findall(_NUMBER, statement.text) if len(each) > 1}
    return not numbers.isdisjoint(map(float, re.findall(_NUMBER, prompt)))


def lacking_terms(
    prompt: str, solution: Sequence[Statement], student: Sequence[Statement], answer: object
) -> list[str]:
    """Returns the numbers and functions that the prompt gives and the solution uses, and that the student's code lacks.

    With many, the student's approach is just another one. Plain words aren't looked for, since code can take account of
    a word in too many ways. The right `answer` is never returned.
    """
    written = " ".join(each.text for each in student)
    nodes = [node for each in solution for node in ast.walk(each.tree)]
    typed = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, int | float))
    ours = {_digits(each) for each in typed if each not in (*range(11), 100) and each != answer}
    # `> 24` may stand for "25 or more", and 1800 seconds for 30 minutes.
    numbers = map(float, re.findall(_NUMBER, written))
    theirs = {_digits(form) for each in numbers for form in (each, each - 1, each + 1, each / 60)}
    lacking = [each for each in re.findall(_NUMBER, prompt) if len(each) > 1 and _digits(float(each)) in ours - theirs]
    called = {called_name(node) for node in nodes if isinstance(node, ast.Call)}
    lacking += [name for name in re.findall(r"`(?:\w+\.)*(\w+)[`(]", prompt) if name in called and name not in written]
    return list(dict.fromkeys(lacking)) if len(set(lacking)) <= _MOST_TERMS else []


def _digits(number: float) -> str:
    """Returns "28" for both 0.28 and 28, since a prompt may give as a percentage what code has as a fraction."""
    return f"{number:.10f}".replace(".", "").strip("0")
