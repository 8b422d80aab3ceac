"""Calls a function with arguments that are a little different from an author's cases. This runs in a kernel.

The prompt says nothing of inputs unlike those cases, so a varied argument keeps what the function may rely on: its type
and length, its missing values, and whether it is sorted. No entry leaves the range of the old ones.
"""

import itertools
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

_MOST_LABELS = 3  # A few whole numbers that repeat stand for classes, and nothing lies between them.
_SMALLEST_FACTOR = 0.02


def on_varied_arguments(
    function: Callable[..., Any],
    seed: int,
    options: Sequence[Sequence[float | str]],
    relabels: bool = False,
    repeats: bool = False,
) -> Any:
    """Returns the function, changed to vary its arguments first. Every kernel varies them alike for the same `seed`.

    `options` has, for each parameter, what may take the place of a single number or text. Those are taken in
    turn, from place `seed` on. With `relabels`, the first Series gets its labels in reverse, which changes nothing for
    a function that pairs entries by position. With `repeats`, entries that were all distinct may become equal.
    """
    rng = np.random.RandomState(seed)
    turns = itertools.count(seed)

    def call(*arguments: Any) -> Any:
        varied = list(arguments)
        if all(isinstance(each, Real | str | None) for each in arguments):
            if changes := [(at, option) for at, each in enumerate(options[: len(arguments)]) for option in each]:
                at, option = changes[next(turns) % len(changes)]
                varied[at] = option
        else:
            sought = [each for each in arguments if isinstance(each, Real)]
            varied = [_varied(each, rng, sought, repeats) if _is_list_of_numbers(each) else each for each in arguments]
        if relabels and hasattr(varied[0], "set_axis"):
            varied[0] = varied[0].set_axis(varied[0].index[::-1])
        return function(*varied)

    return call


def _is_list_of_numbers(obj: Any) -> bool:
    is_flat = type(obj) in (list, tuple) or getattr(obj, "ndim", 0) == 1
    return is_flat and len(obj) > 2 and all(isinstance(each, Real) and not isinstance(each, bool) for each in obj)


def _varied(numbers: Any, rng: np.random.RandomState, sought: Sequence[Real], repeats: bool) -> Any:
    """Returns the numbers, with about half of them moved towards their median. Those that are `sought` stay."""
    old = np.array(numbers, float)
    known = old[np.isfinite(old)]
    if len(known) < 2 or abs(known).max() > 1e15 or np.isclose(known.sum(), (1, 100)).any():  # Shares must add up.
        return numbers
    is_whole, is_unique = (known % 1 == 0).all(), len(set(known)) == len(known)
    middle = np.median(known)
    moved = middle + (old - middle) * _SMALLEST_FACTOR ** rng.random(len(old))
    moved = moved.round() if is_whole else moved
    if is_whole and not is_unique and len(set(known)) <= _MOST_LABELS:
        moved = rng.choice(known, len(old))
    new = old.copy()
    for at in np.flatnonzero((rng.random(len(old)) < 0.5) & np.isfinite(old) & ~np.isin(old, np.array(sought, float))):
        new[at] = old[at] if is_unique and not repeats and moved[at] in new else moved[at]
    if not set(known) <= set(new) and len(set(known)) <= _MOST_LABELS and not is_unique:  # No class may vanish.
        return numbers
    for sign in (1, -1):
        new = sign * np.sort(sign * new) if (np.diff(sign * old) >= 0).all() else new
    if type(numbers) in (list, tuple):
        return type(numbers)(
            int(each) if is_whole and type(numbers[at]) is int else each for at, each in enumerate(new.tolist())
        )
    copy = numbers.copy()
    copy[:] = new.astype(np.asarray(numbers).dtype)
    return copy
