"""Whether two values have the same content and, if not, where they first differ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from grader.values.display import form_of, quote, show
from grader.values.numbers import Rule
from grader.values.plain import Keyed, Opaque, Plot, Raised, Seq, Value, is_number
from grader.values.tables import columns_of, has_labels, rekeyed
from grader.wording import code, counted, listed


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
    found = _as_they_stand(given, expected, rule, any_order)
    if found and isinstance(given, Keyed) and isinstance(expected, Keyed) and (moved := rekeyed(given, expected)):
        return _as_they_stand(moved, expected, rule, any_order)
    return found


def _as_they_stand(given: Seq | Keyed, expected: Seq | Keyed, rule: Rule, any_order: bool) -> Difference | None:
    if len(wanted := columns_of(expected)) > 1:
        if given.items and not isinstance(given.items[0], Seq | Keyed):
            return Difference(given, f"is {form_of(given)}, where a table is needed")
        theirs = columns_of(given)
        if theirs != tuple(range(len(theirs))) and (problem := _unshared("column", theirs, wanted)):
            return Difference(given, problem)
    if has_labels(expected):
        assert isinstance(expected, Keyed)
        if isinstance(given, Keyed) and (has_labels(given) or expected.container == "dict"):
            return _by_label(given, expected, rule)
        if expected.container == "dict":
            return Difference(given, f"is {form_of(given)}, where a dict is needed")
    elif isinstance(given, Keyed) and isinstance(expected, Keyed) and not _by_label(given, expected, rule):
        return None
    if len(given.items) != len(expected.items):
        has_rows = expected.items and isinstance(expected.items[0], Seq | Keyed)
        size = counted(len(given.items), *(("row", "rows") if has_rows else ("entry", "entries")))
        return Difference(given, f"has {size}, where {len(expected.items):,} are needed")
    if any_order or expected.container == "set":
        pairs = zip(_unpaired(given.items, expected.items), _unpaired(expected.items, given.items), strict=True)
        return _first_of((("", *pair) for pair in pairs), len(expected.items), rule)
    places = (f"position {index}" for index in range(len(expected.items)))
    return _first_of(zip(places, given.items, expected.items, strict=True), len(expected.items), rule)


def _unshared(noun: str, theirs: Sequence[Value], ours: Sequence[Value]) -> str:
    def named(labels: Sequence[Value], others: set[Value]) -> str:
        names = [code(show(label), 60) for label in dict.fromkeys(labels) if label not in others]
        shown = [*names[:3], f"{len(names) - 3:,} more"] if len(names) > 3 else names
        return f"the {noun}{'s' * (len(names) > 1)} {listed(shown)}" if names else ""

    missing, extra = named(ours, set(theirs)), named(theirs, set(ours))
    return " and ".join(filter(None, [missing and f"lacks {missing}", extra and f"should not have {extra}"]))


def _by_label(given: Keyed, expected: Keyed, rule: Rule) -> Difference | None:
    noun = "row" if expected.container == "frame" else "label"
    items = given.items
    if given.labels != expected.labels:
        if Counter(given.labels) != Counter(expected.labels):
            return Difference(given, _unshared(noun, given.labels, expected.labels) or f"repeats a {noun}")
        # A label that repeats keeps the order of its rows.
        waiting: dict[Value, list[Value]] = defaultdict(list)
        for label, item in zip(reversed(given.labels), reversed(given.items), strict=True):
            waiting[label].append(item)
        items = tuple(waiting[label].pop() for label in expected.labels)
    places = (f"{noun} {code(show(label))}" for label in expected.labels)
    return _first_of(zip(places, items, expected.items, strict=True), len(items), rule)


def _first_of(pairs: Iterable[tuple[str, Value, Value]], size: int, rule: Rule) -> Difference | None:
    found = [(place, each) for place, theirs, ours in pairs if (each := difference(theirs, ours, rule))]
    if not found:
        return None
    place, first = found[0]
    tally = f"{len(found):,} of {size:,}" if size > 1 else first.tally
    return Difference(first.given, first.problem, (place, *first.path) if place else first.path, tally)


def _unpaired(items: Sequence[Value], others: Sequence[Value]) -> Iterator[Value]:
    """In order, and less those with a twin among the others, so that one wrong item doesn't shift the rest."""
    twins = Counter(map(_sort_key, others))
    for key, item in sorted(((_sort_key(item), item) for item in items), key=lambda pair: pair[0]):
        twins[key] -= 1
        if twins[key] < 0:
            yield item


def _sort_key(value: Value) -> tuple[int, float, str, tuple[object, ...]]:
    if isinstance(value, Keyed):
        value = Seq(
            tuple(
                item for _, item in sorted(zip(value.labels, value.items, strict=True), key=lambda pair: repr(pair[0]))
            )
        )
    if isinstance(value, Seq):
        return 2, 0, "", tuple(map(_sort_key, value.items))
    if is_number(value):  # A count is exact.
        return 0, value if value % 1 == 0 else float(f"{value:.9g}"), "", ()
    return 1, 0, repr(value), ()


def _of_plots(given: Plot, expected: Plot, rule: Rule) -> Difference | None:
    """Extra lines, such as one that marks the best point, do no harm."""
    if not given.items:
        return Difference(given, "has nothing plotted on it (after `plt.show()`, `plt.gcf()` is a new, empty figure)")
    if len(given.items) > 3 * len(expected.items) + 10:
        return Difference(given, f"has {len(given.items):,} series on it, far more than were asked for")
    shown = sum(any(not difference(theirs, ours, rule) for theirs in given.items) for ours in expected.items)
    problem = f"shows {shown or 'none'} of the {len(expected.items)} series asked for: check both x and y values"
    return Difference(given, problem) if shown < len(expected.items) else None


def in_words(found: Difference, subject: str) -> str:
    place = f" at {', '.join(found.path)}" if found.path else ""
    if found.problem:
        return f"{subject}{place} {found.problem}."
    if found.tally:
        return f"{subject} has the right shape, but is off in {found.tally} places, first{place}: {quote(found.given)}."
    return f"{subject}{place} is {quote(found.given)}, which isn't right."
