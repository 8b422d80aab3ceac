"""Packs the author's cases and redraws for a student's kernel. Only the solution's kernel ever pickles."""

import inspect
import io
from collections.abc import Collection
from typing import Any

import cloudpickle

from grader.common.base import GraderError
from grader.common.plain_values import Pickled


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    marking_functions: Collection[str] = ()

    def reducer_override(self, obj: Any) -> Any:
        """Pickles the solution's classes and functions by name, so that the student's own are used in their place.

        Only the `marking_functions`, which no student defines, are sent with their code.
        """
        is_named = inspect.isclass(obj) or inspect.isfunction(obj)
        if is_named and obj.__module__ == "__main__" and "<" not in obj.__qualname__:
            return super().reducer_override(obj) if obj.__name__ in self.marking_functions else NotImplemented
        return super().reducer_override(obj)


def pickle_for_student(obj: Any, marking_functions: Collection[str]) -> Pickled:
    """Returns the object pickled for another kernel. Raises `GraderError` if it can't be."""
    packer = _Packer(file := io.BytesIO())
    packer.marking_functions = marking_functions
    try:
        packer.dump(obj)
    except Exception as error:  # An object's own `__reduce__` can raise anything.
        raise GraderError(
            f"a case or a redraw holds something that can't be sent to a student's notebook ({error}). Use data or a"
            " function, such as a list in place of a generator"
        ) from None
    return Pickled(file.getvalue())
