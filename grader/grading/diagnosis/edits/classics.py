"""Rules for the classic slips of data analysis that take more than one small change to mend.

Where a slip has several places, each gets a replacement with the same meaning, and the engine also makes them together.
"""

import ast
import re
from collections.abc import Iterator

from grader.grading.diagnosis.edits.change import (
    EVIDENT,
    EditContext,
    Meaning,
    Replacement,
    copy_with,
    from_template,
    library_name,
    mends,
    swaps,
)
from grader.marking.slip_messages import Slip
from grader.notebooks.dataflow.names import called_name
from grader.notebooks.leakage import Leak

_SCORES = re.compile(r"predict\w*|decision_function|score|(?!cross_val)\w+_(score|error|curve|matrix|report|loss)")
_FOR_TESTING = (("train", "test"), ("Train", "Test"), ("tr", "te"), ("tr", "ts"), ("train", "val"), ("train", "valid"))
_IS_HELD_OUT = re.compile(r"(?i)test|valid|(te|ts|val)\b")
_WITHOUT_INTERCEPT = ("OLS", "WLS", "GLM", "Logit", "Probit", "Poisson")  # statsmodels adds none to these by itself.
_NAN = re.compile(r"(?i)\w+\.nan|float\('nan'\)")
_LEAKAGE = Meaning(Slip("", "leakage", "before"), Slip("", "leakage", "after"))
_TAKES_THE_TRUTH_FIRST = re.compile(r"(precision|recall|r2|roc_auc)_score|confusion_matrix")
_TRUTH_LAST = Meaning(Slip("", "truth-last", "last"), Slip("", "truth-last", "first"))
_WITH_NAN = Meaning(Slip("", "compares-with-nan", "nan"), Slip("", "compares-with-nan", "itself"))
_ESTIMATOR = re.compile(r"LogisticRegression|KNeighbors\w+|SV[CR]|Ridge|Lasso|KMeans|MLP\w+")


def replacements_for(node: ast.AST, context: EditContext) -> Iterator[Replacement]:
    """Yields the replacements for one node."""
    match node:
        case ast.Compare(value, [ast.Eq() | ast.NotEq() as operator], [nan]) if _NAN.fullmatch(ast.unparse(nan)):
            test = "_0 != _0" if isinstance(operator, ast.Eq) else "_0 == _0"
            yield Replacement(from_template(test, value), _WITH_NAN, EVIDENT)
        case ast.Subscript(ast.Call(ast.Attribute(_, "predict_proba")) as call, ast.Tuple([_, ast.Constant(0)])):
            yield Replacement(from_template("_0[:, 1]", call), mends("other-class"), EVIDENT)
        case ast.Attribute(duration, "seconds"):
            yield Replacement(from_template("_0.total_seconds()", duration), mends("drops-days"), EVIDENT)
        case ast.BinOp(ast.Call(ast.Attribute(column, "sum")) as total, ast.Div(), ast.Call(ast.Name("len")) as size):
            yield Replacement(from_template("_0 / (_1 - _2.isna().sum())", total, size, column), mends("counts-gaps"))
    if not isinstance(node, ast.Call):
        return
    is_own_score = len(node.args) == 2 and isinstance(node.args[1], ast.Call) and called_name(node.args[1]) == "predict"
    if _SCORES.fullmatch(called_name(node)) or is_own_score:
        texts = [ast.unparse(argument) for argument in node.args]
        held_out = [re.sub(r"(?<![\w.'])\w+", lambda word: _held_out(word[0], context), text) for text in texts]
        if held_out != texts and not any(".fit(" in text or text.startswith("*") for text in texts):
            new = copy_with(node, args=list(map(from_template, held_out)))
            yield Replacement(new, swaps("scoring-rows", "seen", "held out"), EVIDENT)
    if _TAKES_THE_TRUTH_FIRST.fullmatch(called_name(node)) and len(node.args) == 2 and not has_truth_first(node):
        yield Replacement(copy_with(node, args=node.args[::-1]), _TRUTH_LAST, EVIDENT)
    if context.leak:
        yield from _without_leak(node, context.leak)
    match node:
        case ast.Call(ast.Attribute(_, "predict") as method):
            probabilities = from_template("_0[:, 1]", copy_with(node, func=copy_with(method, attr="predict_proba")))
            yield Replacement(probabilities, swaps("function", "predict", "predict_proba"), EVIDENT)
            for threshold in (each for each in context.numbers if 0 < each < 1 and "predict_proba" in context.calls):
                labels = from_template(f"(_0 >= {threshold}).astype(int)", probabilities)
                yield Replacement(labels, swaps("function", "predict", "a threshold"), EVIDENT)
        case ast.Call(ast.Attribute(ast.Subscript(ast.Call(ast.Attribute(table, "groupby")), column), "mean")):
            yield Replacement(from_template("_0[_1]", table, column), mends("mean-of-means"))
        case ast.Call(ast.Attribute(_, "fit_transform") as method, [rows, *_]) if _IS_HELD_OUT.search(
            ast.unparse(rows)
        ):
            transformed = copy_with(node, func=copy_with(method, attr="transform"), args=[rows])
            yield Replacement(transformed, swaps("function", "fit_transform", "transform"), EVIDENT)
        case ast.Call(ast.Attribute(ast.Name("norm") | ast.Attribute(_, "norm"), "ppf"), [level], []):
            template = "_0(_1, _2(_3).count() - 1)"
            quantile, series = library_name("scipy.stats.t.ppf"), library_name("pandas.Series")
            for sample in map(from_template, context.variables if "ppf" in context.calls else ()):
                yield Replacement(
                    from_template(template, quantile, level, series, sample), mends("normal-for-t"), EVIDENT
                )
        case ast.Call(_, [response, features, *rest]) if called_name(node) in _WITHOUT_INTERCEPT:
            features = from_template("_0(_1)", library_name("statsmodels.api.add_constant"), features)
            meaning = Meaning(Slip("missing", "step"), Slip("extra", "step", "add_constant"))
            yield Replacement(copy_with(node, args=[response, features, *rest]), meaning, EVIDENT)
    if _ESTIMATOR.fullmatch(called_name(node)) and "StandardScaler" in context.calls.keys() - context.known:
        parts = library_name("sklearn.pipeline.make_pipeline"), library_name("sklearn.preprocessing.StandardScaler")
        meaning = Meaning(Slip("missing", "step"), Slip("extra", "step", "StandardScaler"))
        yield Replacement(from_template("_0(_1(), _2)", *parts, node), meaning, EVIDENT)


def has_truth_first(call: ast.Call) -> bool:
    """Whether a call's two arguments are named as true labels and then predictions, so that a swap mends no slip."""
    are_predicted = (bool(re.search(r"(?i)pred|prob|hat|guess| >=? ", ast.unparse(each))) for each in call.args)
    return bool(_TAKES_THE_TRUTH_FIRST.fullmatch(called_name(call))) and list(are_predicted) == [False, True]


def _held_out(name: str, context: EditContext) -> str:
    """Returns the variable with the test rows that go with this one, as `X_test` does with `X`, or else the name."""
    names = [name.replace(*pair) for pair in _FOR_TESTING] + [name + ending for ending in ("_test", "_te", "te")]
    return next((each for each in names if each != name and each in context.known), name)


def _without_leak(call: ast.Call, leak: Leak) -> Iterator[Replacement]:
    """Yields a call of the leak, changed so that nothing is learned from the rows that are held out."""
    first = leak.learning[0]
    assert isinstance(first.func, ast.Attribute)
    if called_name(leak.holding_out) == "train_test_split" and call in leak.learning:
        assert isinstance(call.func, ast.Attribute)
        is_fit = called_name(call).startswith("fit")
        split = copy_with(leak.holding_out, args=call.args if is_fit else [call.func.value])
        if is_fit:
            fitted = from_template("_0.fit(*_1[::2])", call.func.value, split)
            new = fitted if called_name(call) == "fit" else from_template("_0.transform(_1)", fitted, call.args[0])
        else:
            new = copy_with(call, func=copy_with(call.func, value=from_template("_0[0]", split)))
        yield Replacement(new, _LEAKAGE, EVIDENT)
    elif called_name(first) == "fit_transform" and called_name(leak.holding_out) != "train_test_split":
        if call is first:
            yield Replacement(call.args[0], _LEAKAGE, EVIDENT)
        elif call is leak.holding_out and call.args:  # The transformer goes into each fold.
            pipeline = library_name("sklearn.pipeline.make_pipeline")
            model = from_template("_0(_1, _2)", pipeline, first.func.value, call.args[0])
            yield Replacement(copy_with(call, args=[model, *call.args[1:]]), _LEAKAGE, EVIDENT)
