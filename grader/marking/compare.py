"""Whether two values have the same content and, if not, where they first differ."""

from dataclasses import dataclass

from grader.marking.numbers import Rule
from grader.marking.words import code, counted, form_of, listed, quote, show
from grader.values.plain import Keyed, Opaque, Plot, Raised, Seq, Value, is_number


@dataclass(frozen=True)
class Difference:
    """Said without the expected value. No `problem` means that the form is right and the content is not."""

    given: Value
    problem: str = ""
    path: tuple[str, ...] = ()
    tally: str = ""


def difference(given: Value, expected: Value, rule: Rule, any_order: bool = False) -> Difference | None:
    if isinstance(expected, Raised):  # Only a known mistake is expected to fail.
        return None if isinstance(given, Raised) and given.kind == expected.kind else Difference(given)
    if isinstance(expected, Plot) and isinstance(given, Plot):
        return _of_plots(given, expected, rule)
    if isinstance(given, Seq | Keyed) and isinstance(expected, Seq | Keyed):
        found = _of_collections(given, expected, rule, any_order)
        if found and (unwrapped := _unwrapped(given, expected)) and not difference(*unwrapped, rule):
            return None
        return found
    if unwrapped := _unwrapped(given, expected):
        return difference(*unwrapped, rule)
    if rule(given, expected) if is_number(expected) else (given == expected and not isinstance(given, Opaque)):
        return None
    if form_of(given) == form_of(expected) or (is_number(given) and is_number(expected)):
        return Difference(given)
    return Difference(given, f"is {form_of(given)}, where {form_of(expected)} is needed")


def _unwrapped(given: Value, expected: Value) -> tuple[Value, Value] | None:
    """A container of one item stands for the item."""
    if isinstance(given, Seq | Keyed) and len(given.items) == 1 and not _is_single_dict(expected):
        return given.items[0], expected
    if isinstance(expected, Seq) and len(expected.items) == 1:
        return given, expected.items[0]
    return None


def _is_single_dict(value: Value) -> bool:
    return isinstance(value, Keyed) and len(value.items) == 1


def _of_collections(given: Seq | Keyed, expected: Seq | Keyed, rule: Rule, any_order: bool) -> Difference | None:
    if _has_labels(expected):
        assert isinstance(expected, Keyed)
        given = _labelled_by_first_column(given)
        if isinstance(given, Keyed) and (_has_labels(given) or expected.container == "dict"):
            return _by_label(given, expected, rule)
        if expected.container == "dict":
            return Difference(given, f"is {form_of(given)}, where a dict is needed")
    elif isinstance(given, Keyed) and isinstance(expected, Keyed) and not _by_label(given, expected, rule):
        return None
    if len(given.items) != len(expected.items):
        unit = (
            ("row", "rows") if expected.items and isinstance(expected.items[0], Seq | Keyed) else ("entry", "entries")
        )
        return Difference(given, f"has {counted(len(given.items), *unit)}, where {len(expected.items):,} are needed")
    ours, theirs = expected.items, given.items
    if any_order or expected.container == "set":
        ours, theirs = (tuple(sorted(items, key=_sort_key)) for items in (ours, theirs))
        return _first_of([""] * len(ours), theirs, ours, rule)
    return _first_of([f"position {index}" for index in range(len(ours))], theirs, ours, rule)


def _has_labels(value: Seq | Keyed) -> bool:
    """A default index says no more than the order does."""
    return isinstance(value, Keyed) and (value.container == "dict" or value.labels != tuple(range(len(value.labels))))


def _labelled_by_first_column(value: Seq | Keyed) -> Seq | Keyed:
    """Undoes `reset_index()` on a table whose first column is text."""
    rows = [
        row for row in value.items if isinstance(row, Keyed) and len(row.items) > 1 and isinstance(row.items[0], str)
    ]
    if value.container != "frame" or _has_labels(value) or len(rows) != len(value.items):
        return value
    rest = tuple(Keyed(row.labels[1:], row.items[1:], "series") for row in rows)
    return Keyed(tuple(row.items[0] for row in rows), rest, "frame")


def _by_label(given: Keyed, expected: Keyed, rule: Rule) -> Difference | None:
    if given.labels == expected.labels:
        items = given.items
    else:
        theirs, ours = set(given.labels), set(expected.labels)
        missing = [code(show(label)) for label in expected.labels if label not in theirs][:3]
        extra = [code(show(label)) for label in given.labels if label not in ours][:3]
        problems = [f"lacks the label {listed(missing)}"] if missing else []
        problems += [f"has the label {listed(extra)}, which doesn't belong"] if extra else []
        if problems or len(given.labels) != len(expected.labels):
            return Difference(given, " and ".join(problems) or "repeats a label")
        # A label that repeats keeps the order of its rows.
        waiting: dict[Value, list[Value]] = {}
        for label, item in zip(reversed(given.labels), reversed(given.items), strict=True):
            waiting.setdefault(label, []).append(item)
        items = tuple(waiting[label].pop() if waiting[label] else Opaque("missing") for label in expected.labels)
    return _first_of([f"label {code(show(label))}" for label in expected.labels], items, expected.items, rule)


def _first_of(
    places: list[str], given: tuple[Value, ...], expected: tuple[Value, ...], rule: Rule
) -> Difference | None:
    pairs = zip(places, given, expected, strict=True)
    found = [(place, each) for place, theirs, ours in pairs if (each := difference(theirs, ours, rule))]
    if not found:
        return None
    place, first = found[0]
    tally = f"{len(found):,} of {len(expected):,}" if len(expected) > 1 else first.tally
    return Difference(first.given, first.problem, (place, *first.path) if place else first.path, tally)


def _sort_key(value: Value) -> tuple[int, float, str, tuple[object, ...]]:
    if isinstance(value, Keyed):
        value = Seq(
            tuple(
                item for _, item in sorted(zip(value.labels, value.items, strict=True), key=lambda pair: repr(pair[0]))
            )
        )
    if isinstance(value, Seq):
        return 2, 0, "", tuple(map(_sort_key, value.items))
    return (0, float(f"{value:.9g}"), "", ()) if is_number(value) else (1, 0, repr(value), ())


def _of_plots(given: Plot, expected: Plot, rule: Rule) -> Difference | None:
    """Extra lines, such as one that marks the best point, do no harm."""
    if not given.items:
        return Difference(given, "has nothing plotted on it (after `plt.show()`, `plt.gcf()` is a new, empty figure)")
    if len(given.items) > 3 * len(expected.items) + 10:
        return Difference(given, f"has {len(given.items):,} series on it, far more than were asked for")
    absent = sum(all(difference(theirs, ours, rule) for theirs in given.items) for ours in expected.items)
    problem = (
        f"doesn't show {absent} of the {len(expected.items)} series asked for: check both their x and their y values"
    )
    return Difference(given, problem) if absent else None


def in_words(found: Difference, subject: str) -> str:
    place = f" at {', '.join(found.path)}" if found.path else ""
    if found.problem:
        return f"{subject}{place} {found.problem}."
    if found.tally:
        return f"{subject} has the right shape, but is off in {found.tally} places, first{place}: {quote(found.given)}."
    return f"{subject}{place} is {quote(found.given)}, which isn't right."
