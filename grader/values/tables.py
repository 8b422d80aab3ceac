"""pandas keeps a table's keys in its index or in its columns, as each method pleases. Neither is more right."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.values.plain import Keyed, Seq, Value

_Column = tuple[Value, ...]
_UNNAMED = Seq(())  # Stands for the name of the one column of a Series.


def has_labels(value: Seq | Keyed) -> bool:
    """A default index says no more than the order does."""
    return isinstance(value, Keyed) and (value.container == "dict" or value.labels != tuple(range(len(value.labels))))


def columns_of(value: Value) -> tuple[Value, ...]:
    is_frame = isinstance(value, Keyed) and value.container == "frame" and value.items
    return value.items[0].labels if is_frame and isinstance(value.items[0], Keyed) else ()  # type: ignore[union-attr]


def rekeyed(given: Keyed, expected: Keyed) -> Keyed | None:
    """`given`, with its keys where `expected` has them. None if it has no such keys."""
    theirs, ours = _by_column(given), _by_column(expected)
    levels = _levels(given)
    columns = {name: theirs.pop(name) for name in list(theirs) if name in ours}
    keys = []
    for level in _levels(expected) if has_labels(expected) else ():
        if (key := _likest(level, [*levels, *theirs.values()])) is None:
            return None
        keys.append(key)
        levels = [each for each in levels if each is not key]
        theirs = {name: each for name, each in theirs.items() if each is not key}
    # Only what has no name of its own can stand for a named column.
    nameless = [*levels * has_labels(given), *([theirs.pop(_UNNAMED)] if _UNNAMED in theirs else [])]
    for name in (name for name in ours if name not in columns and name != _UNNAMED):
        if (column := _likest(ours[name], nameless) or (nameless[0] if len(nameless) == 1 else None)) is not None:
            columns[name] = column
            nameless = [each for each in nameless if each is not column]
    if not (columns := columns | theirs):
        return None
    labels = keys[0] if len(keys) == 1 else tuple(Seq(each, "tuple") for each in zip(*keys, strict=True))
    labels = labels or tuple(range(len(given.items)))
    if _UNNAMED in ours and len(columns) == 1:
        return Keyed(labels, next(iter(columns.values())), "series")
    rows = tuple(Keyed(tuple(columns), row, "series") for row in zip(*columns.values(), strict=True))
    return Keyed(labels, rows, "frame")


def without_extra_columns(given: Value, expected: Value) -> Value:
    if not (isinstance(given, Keyed) and isinstance(expected, Keyed) and (wanted := columns_of(expected))):
        return given
    table = (has_labels(expected) and rekeyed(given, expected)) or given
    columns = {name: each for name, each in _by_column(table).items() if name in wanted}
    rows = tuple(Keyed(tuple(columns), row, "series") for row in zip(*columns.values(), strict=True))
    return replace(table, items=rows) if columns else given


def _by_column(table: Keyed) -> dict[Value, _Column]:
    names = columns_of(table)
    rows = [row.items for row in table.items if isinstance(row, Keyed) and row.labels == names]
    is_table = names and len(rows) == len(table.items) and len(set(names)) == len(names)
    return dict(zip(names, zip(*rows, strict=True), strict=True)) if is_table else {_UNNAMED: table.items}


def _levels(table: Keyed) -> list[_Column]:
    labels = [label.items if isinstance(label, Seq) else (label,) for label in table.labels]
    return list(zip(*labels, strict=True)) if len(set(map(len, labels))) == 1 else [table.labels]


def _likest(wanted: _Column, columns: Sequence[_Column]) -> _Column | None:
    """The column with most of the same values, if it shares at least half."""
    ours = set(wanted)
    shares = [len(ours.intersection(each)) / len(ours.union(each)) for each in columns if ours]
    return columns[shares.index(max(shares))] if max(shares, default=0) >= 0.5 else None
