"""Recognises a call of a statistical test in a notebook's code."""

import re

# SciPy's and statsmodels' tests. The group is the function's name.
A_STATISTICAL_TEST = re.compile(
    r"\b(ttest_\w+|\w*(?:z|ks|normal|binom)test|chisquare|chi2_contingency|fisher_exact|mannwhitneyu|wilcoxon"
    r"|f_oneway|kruskal|pearsonr|spearmanr|kendalltau|shapiro|levene)\("
)
