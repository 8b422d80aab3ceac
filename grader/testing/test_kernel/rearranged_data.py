"""Recognises given data that a student has only sorted or added columns to, and undoes that in their answers.

An answer with an entry for each row then lines up with the course's own copy of the data.
"""

from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.testing.test_kernel.proxies import remote_of


@dataclass(frozen=True)
class Rearrangement:
    """How a student's copy of some given data is a reordering of it, perhaps with more columns."""

    given: Any
    student_data: Any
    origins: list[int]  # For each of the student's rows, its place in the given data.

    @classmethod
    def between(cls, given: Any, student_data: Any) -> "Rearrangement | None":
        """Returns how `student_data` reorders `given`, or None if any given row was changed, dropped or repeated."""
        with suppress(TypeError, KeyError, IndexError, ValueError):
            if remote_of(student_data) or type(student_data) is not type(given) or len(student_data) != len(given):
                return None
            places: dict[object, deque[int]] = defaultdict(deque)
            for at, row in enumerate(_rows(given)):
                places[row].append(at)
            rows = _rows(student_data[list(given.columns)] if _is_table(given) else student_data)
            return cls(given, student_data, [places[row].popleft() for row in rows])
        return None

    def undone_in(self, answer: Any, reorders: bool) -> Any:
        """Returns the answer with the given rows' labels and, with `reorders`, in their order.

        Other answers are unchanged.
        """
        if _is_pandas(answer) and _is_pandas(self.given):
            if _is_table(answer) and _is_table(self.given):
                added = [
                    column for column in answer.columns if column in self.student_data and column not in self.given
                ]
                answer = answer.drop(columns=added)
            if self.student_data.index.is_unique and answer.index.isin(self.student_data.index).all():
                origins = np.array(self.origins, int)[self.student_data.index.get_indexer(answer.index)]
                answer = answer.set_axis(self.given.index[origins])
                return answer.iloc[np.argsort(origins, kind="stable")] if reorders else answer
        elif reorders and type(answer) in (list, tuple, np.ndarray) and _length(answer) == len(self.origins):
            order = np.argsort(self.origins)
            return answer[order] if type(answer) is np.ndarray else type(answer)(answer[at] for at in order)
        return answer


def has_only_gained_columns(given: Any, later: Any) -> bool:
    """Whether `later` is the given table with more columns."""
    with suppress(KeyError):
        return _is_table(given) and _is_table(later) and bool(later[list(given.columns)].equals(given))
    return False


def with_given_columns(given: Any, student_data: Any) -> Any:
    """Returns the student's table with the given rows and values put back. None if they're intact or can't be."""
    if not _is_table(student_data) or not student_data.index.is_unique or not student_data.columns.is_unique:
        return None
    kept = given[[column for column in given.columns if column in student_data.columns]]
    if has_only_gained_columns(kept, student_data) or Rearrangement.between(kept, student_data):
        return None
    with suppress(TypeError, ValueError):
        restored = student_data.reindex(given.index)
        for name in given.columns:
            restored[name] = given[name]
        return restored
    return None


def _rows(data: Any) -> list[str]:
    """Returns a text for each row, which is equal only for equal rows."""
    if _is_table(data):
        return list(map(repr, data.itertuples(index=False, name=None)))
    if _is_pandas(data) or type(data) is np.ndarray:
        return list(map(repr, data.tolist()))
    if type(data) in (list, tuple):
        return list(map(repr, data))
    raise TypeError("it has no rows")


def _length(data: Any) -> int:
    return len(data) if getattr(data, "ndim", 1) else -1


def _is_pandas(obj: Any) -> bool:
    kind = type(obj)
    return not remote_of(obj) and kind.__module__.startswith("pandas") and kind.__name__ in ("DataFrame", "Series")


def _is_table(obj: Any) -> bool:
    return _is_pandas(obj) and type(obj).__name__ == "DataFrame"
