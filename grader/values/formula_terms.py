"""Matches the rows of two tables that are labelled by a formula's terms, as an ANOVA table or a model's `params` is.

One formula writes `C(block)` where another writes `block`, and an interaction may name its parts in either order.
"""

import re
from dataclasses import replace

from grader.values.content import Content, Grid, entries, object_array

_AS_CATEGORY = re.compile(r"C\((\w+)(, ?Treatment(\([^()]*\))?)?\)")
_IS_A_TERM = re.compile(r"^C\(|\[T\.|^(Residual|Intercept)$")
_MOST_TERMS = 500


def has_terms(table: Content) -> bool:
    """Whether it is a table or Series whose labels are a formula's terms."""
    if not (isinstance(table, Grid) and len(table.levels) == 1 and len(table) <= _MOST_TERMS):
        return False
    labels = entries(table.levels[0])
    return all(isinstance(label, str) for label in labels) and any(map(_IS_A_TERM.search, labels))


def by_term(actual: Content, expected: Content) -> tuple[Grid, Grid] | None:
    """Returns both tables with their terms written alike, or None if they aren't both labelled by terms."""
    return (_plain(actual), _plain(expected)) if has_terms(actual) and has_terms(expected) else None


def _plain(table: Grid) -> Grid:
    labels = (_AS_CATEGORY.sub(r"\1", label) for label in entries(table.levels[0]))
    return replace(table, levels=[object_array([":".join(sorted(label.split(":"))) for label in labels])])
