"""Tables of the functions, options and operators that students often take for one another."""

import ast
from collections.abc import Iterator

_FUNCTIONS = """
min max|argmin argmax|idxmin idxmax|nsmallest nlargest|minimum maximum|max argmax idxmax|min argmin idxmin
sum mean median|mean min max|std var|sum len|count sum size|sum cumsum|any all
floor ceil round|int round float|abs square sqrt
log log2 log10 exp|sin cos tan|zeros ones|head tail|loc iloc|index columns|keys values items|unique nunique
append extend|remove pop|sorted reversed list|sort reverse|sort_values sort_index|list tuple set|upper lower
isna notna|isnull notnull|startswith endswith|find index count|union intersection difference|diag trace|hstack vstack
fit_transform transform|predict predict_proba|range enumerate|plot scatter bar|dot multiply|arange linspace
accuracy_score precision_score recall_score f1_score balanced_accuracy_score|roc_auc_score average_precision_score
mean_squared_error mean_absolute_error root_mean_squared_error r2_score|cross_val_score cross_val_predict
KFold StratifiedKFold ShuffleSplit|StandardScaler MinMaxScaler|LinearRegression LogisticRegression
KNeighborsClassifier KNeighborsRegressor|DecisionTreeClassifier DecisionTreeRegressor
"""
_OPTIONS = "macro micro weighted binary|index columns|left right inner outer|first last|mean median sum count"
OPERATORS: dict[type[ast.AST], tuple[type[ast.AST], ...]] = {
    ast.Add: (ast.Sub, ast.Mult),
    ast.Sub: (ast.Add, ast.Div),
    ast.Mult: (ast.Div, ast.Add, ast.Pow, ast.MatMult),
    ast.Div: (ast.Mult, ast.FloorDiv, ast.Sub),
    ast.FloorDiv: (ast.Div, ast.Mod),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.BitXor: (ast.Pow,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.MatMult: (ast.Mult,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Lt: (ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
    ast.LtE: (ast.Lt, ast.GtE, ast.Gt, ast.Eq),
    ast.Gt: (ast.GtE, ast.Lt, ast.LtE, ast.Eq, ast.NotEq),
    ast.GtE: (ast.Gt, ast.LtE, ast.Lt, ast.Eq),
    ast.Eq: (ast.NotEq, ast.LtE, ast.GtE, ast.Lt, ast.Gt, ast.In),
    ast.NotEq: (ast.Eq, ast.Lt, ast.Gt, ast.NotIn),
    ast.In: (ast.NotIn, ast.Eq),
    ast.NotIn: (ast.In,),
    ast.Is: (ast.Eq, ast.IsNot),
    ast.IsNot: (ast.NotEq, ast.Is),
}
# Keywords that are often left out, by the functions that take them.
KEYWORDS = {
    "sum mean std var min max argmin argmax median cumsum any all concat concatenate drop apply": "axis=0 axis=1",
    "std var": "ddof=0 ddof=1",
    "sort sorted": "reverse=True",
    "sort_values sort_index": "ascending=False",
    "value_counts": "normalize=True",
    "KFold StratifiedKFold": "shuffle=True",
    "cut": "right=False",
    "enumerate": "start=1",
    "chi2_contingency": "correction=False",
    "ttest_1samp ttest_ind ttest_rel mannwhitneyu wilcoxon f_oneway spearmanr sem": "nan_policy='omit'",
}


def functions_like(name: str) -> Iterator[str]:
    return _among(_FUNCTIONS, name)


def options_like(text: str) -> Iterator[str]:
    return _among(_OPTIONS, text)


def _among(groups: str, name: str) -> Iterator[str]:
    """Yields the other members of each group that has this name. Groups are separated by `|` or by line ends."""
    members = (group.split() for line in groups.splitlines() for group in line.split("|") if name in group)
    return iter(dict.fromkeys(each for group in members if name in group for each in group if each != name))
