"""Compares the layout of two pandas tables: their index, the order of their columns, and their types.

A comparison of content ignores these. They count only where changing one of them is the very task.
"""

import re

from grader.common.plain_values import Seq, Typed, Value
from grader.values.adapters.pandas_frames import index_names
from grader.values.content import UNNAMED, Grid
from grader.values.conversion import content_of

ASPECT = re.compile("index|column order|dtype of .+")  # What `strict=` takes.


def differing_aspects(actual: Value, expected: Value) -> list[str]:
    """Returns the aspects in which the layouts differ. Only the columns that both have are looked at."""
    theirs, ours = _types_by_column(actual), _types_by_column(expected)
    if not (theirs and ours):
        return []
    shared = [name for name in ours if name in theirs]
    return [
        *(["index"] if _index_of(actual) != _index_of(expected) else []),
        *(["column order"] if [name for name in theirs if name in ours] != shared else []),
        *(f"dtype of {'values' if name is UNNAMED else name}" for name in shared if theirs[name] != ours[name]),
    ]


def _index_of(table: Value) -> tuple[list[str], bool]:
    """Returns the names of the index's levels, and whether it only counts the rows from 0."""
    grid = content_of(table)
    names = [str(name) for name in index_names(table) if name is not None]
    return names, not names and all(level.tolist() == list(range(len(grid))) for level in grid.levels)


def _types_by_column(table: Value) -> dict[object, str]:
    """Returns each column's type without its size, such as "int" for int32. Empty for all but pandas' tables."""
    grid = content_of(table)
    match table:
        case Typed("pandas", "DataFrame", (_, _, Seq(columns))) if isinstance(grid, Grid):
            pairs = zip(grid.columns, columns, strict=False)
        case Typed("pandas", "Series", (_, _, column)) if isinstance(grid, Grid):
            pairs = zip([UNNAMED], [column], strict=True)
        case _:
            return {}
    dtypes = {name: str(column.items[0]).lower() for name, column in pairs if isinstance(column, Seq)}
    return {name: re.sub(r"^u|\d.*|ean$", "", re.sub("^(str|object).*", "text", each)) for name, each in dtypes.items()}
