"""Finds the terms that a prompt and the solution's code share, and that a student's code lacks.

A prompt says "cross-validate", and the solution calls `cross_val_score`. Code that has no such word has probably left
that out. Only the prompt's own words are quoted, so nothing of the solution is given away.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from grader.notebooks.dataflow.names import called_name
from grader.notebooks.dataflow.statements import Statement, any_has
from grader.notebooks.statistical_tests import A_STATISTICAL_TEST

_MOST_TERMS = 3
_BY_HAND = 4  # With so many more operators than the solution, code seems to do a function's work by hand.
_NUMBER = r"(?<![\w.])\d+(?:\.\d+)?(?!\.?\d)"
_WORD = r"(?<![\w'\u2019])(?:t [ a-z]{0,30}?(?:interval|distribution)|[^\W\d_]+(?:-[^\W\d_]+)*)"
_TERM = re.compile(f"{_NUMBER}|{_WORD}")
# There are too many other ways to write these.
_EVERYDAY = re.compile(
    r"mean|sum|count|size|len|max|min|round|score|test|fit|predict|model|data|values?|index|series|frame|list|dict"
    r"|table|columns?|low|high|confidence|nan|class|dataframe|numeric|counts|array|[gs]et|from|with|for|and|the|all|any|drop|sort|group|plot|params|stats|statistic|true|false"
)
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
_CAPTIONS = re.compile(r"\w*(label|title|colou?r|rename_axis)s?")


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
    prompt: str, solution: Sequence[Statement], student: Sequence[Statement], unsaid: Iterable[str]
) -> list[str]:
    """Returns a few such terms, as the prompt spells them. With many, the student's approach is just another one.

    `unsaid` are texts whose terms are never returned.
    """
    called, literal = _chosen_terms(solution)
    written = " ".join(each.text for each in student).lower()
    theirs = {_key(found[0]) for found in _TERM.finditer(re.sub("[_']", " ", written))}
    # A function's work may be done by hand, under any name with its word in it. A label must be spelt out.
    absent = {key for key in called - theirs if len(key) < 3 or (f".{key}" if len(key) == 3 else key) not in written}
    absent = set() if _arithmetic_in(student) > _arithmetic_in(solution) + _BY_HAND else absent
    literal -= {
        key
        for name in re.findall(r"(\w+)=", written + " ".join(each.text for each in solution))
        for key in _keys_in(name)
    }
    absent |= (
        literal
        - called
        - set.union(*_chosen_terms(student))
        - {each.lower() for one in student for each in one.effects.sets}
    )
    absent -= {key for formula in re.findall(r"'[^']*~[^']*'|query\(.*?\)", written) for key in _keys_in(formula)}
    absent -= {key for key in absent if len(key) > 3 and f"{key}s" in theirs}
    numbers = {float(each) for each in re.findall(_NUMBER, written)}
    absent -= {_key(f"{each + step:g}") for each in numbers for step in (-1, 1)}  # `> 24` may stand for "25 or more".
    absent -= {_key(f"{each / 60:g}") for each in numbers}  # 1800 seconds may stand for 30 minutes.
    absent -= {key for key in theirs if key.isdigit()} | {key for text in unsaid for key in _keys_in(text)}
    terms = {_key(each[0]): each for each in _TERM.finditer(prompt) if not re.fullmatch(r"\d", each[0])}
    lacking = {_in_full(term): 0 for key, term in terms.items() if key in absent and not _EVERYDAY.fullmatch(key)}
    return list(lacking) if len(lacking) <= _MOST_TERMS else []


def _arithmetic_in(statements: Sequence[Statement]) -> int:
    return sum(isinstance(node, ast.BinOp) for each in statements for node in ast.walk(each.tree))


def _in_full(term: re.Match[str]) -> str:
    """Returns a term with the rest of the name or date that it is a part of, as "cross" is of "cross_val_score"."""
    before, after = (
        re.split(r"[^\w/]", term.string[: term.start()])[-1],
        re.split(r"[^\w/]", term.string[term.end() :])[0],
    )
    return f"{before}{term[0]}{after}"


def _chosen_terms(statements: Sequence[Statement]) -> tuple[set[str], set[str]]:
    """Returns the keys of the words in the code's functions and attributes, and then the keys of its literals."""
    called, literal = set[str](), set[str]()
    for node in (node for each in statements for node in _without_captions(ast.parse(each.text))):
        match node:
            case ast.Constant(float() | int() as number) if number not in (*range(11), 100):
                literal.add(_key(str(number)))
            case ast.Constant(str(formula)) if "~" in formula:
                literal.update(_keys_in(" ".join(re.findall(r"['\"](\w+)['\"]", formula))))  # Its reference levels.
            case ast.Constant(str(text)) if not re.search("[ _]", text):  # Not a caption, or a name of several words.
                literal.update(_keys_in(text))
            case ast.Attribute(attr=text) | ast.Call(ast.Name(text)):
                called.update(_keys_in(text))
    return called, literal


def _without_captions(node: ast.AST) -> Iterator[ast.AST]:
    """Yields the nodes of a tree, but not those of a call or an argument that only names or colours something."""
    name = node.arg if isinstance(node, ast.keyword) else called_name(node) if isinstance(node, ast.Call) else ""
    if not _CAPTIONS.fullmatch(name or ""):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _without_captions(child)


def _keys_in(text: str) -> Iterator[str]:
    keys = (_key(each[0]) for each in _TERM.finditer(re.sub("[_']", " ", text)))
    return (key for key in keys if len(key) > 2 or key.isdigit() or text == "t")  # As in `stats.t`.


def _key(term: str) -> str:
    """Returns the form in which a term is compared: "cross" for "Cross-validate", and "28" for 0.28 or 28."""
    term = re.sub(r"^([zt])-test$", r"\1test", term)
    term = "adj" if term.lower() == "adjusted" else term  # As in `rsquared_adj`.
    return term.replace(".", "").strip("0") if term[0].isdigit() else re.split("[- ]", term.lower())[0]
