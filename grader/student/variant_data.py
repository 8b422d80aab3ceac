"""Gives a student their own variant of the data, in their own Jupyter. Under grading, the runner does that instead."""

import ast
import builtins
import tempfile
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from grader.common.paths import find_data, write_atomically
from grader.common.run_protocol import RunSpec
from grader.common.student_ids import ORIGINAL, STUDENT_ID, id_from_value, variant_for
from grader.common.wording import code, listed
from grader.marking.keys import Key
from grader.notebooks.overrides import HOOK, Overrider
from grader.student import cards
from grader.values.conversion import capture, content_of
from grader.values.digests import fingerprint
from grader.values.display import quote

_NO_ID = cards.message(
    "note",
    "Your student id is missing",
    f"Type your student id between the quotes in the cell that sets `{STUDENT_ID}`, near the top. Then run that cell"
    " and all below it. Your own data follow from the id, and so do your answers.",
)


class OwnData(ast.NodeTransformer):
    """Swaps in the files and variables of the student's variant.

    IPython passes each cell through it to be rewritten.
    """

    def __init__(self, key: Key, namespace: dict[str, Any], fetch: Callable[[dict[str, int]], None]) -> None:
        self.fetch = fetch
        self.key = key
        self.namespace = namespace
        self.checked_id = ""  # As with an answer, its value at its check counts.
        self.loaded: dict[str, int] = {}  # By file or variable, the variant that it was last taken from.
        self.overrider: tuple[int, Overrider | None] = (ORIGINAL, None)

    @property
    def number(self) -> int:
        """The student's variant, from the id that they have checked or typed."""
        return variant_for(self.checked_id or id_from_value(self.namespace.get(STUDENT_ID)), len(self.key.variants))

    def check_id(self) -> cards.Card:
        """Takes the id that is now set, and returns the card for `check("student_id")`."""
        self.checked_id = id_from_value(self.namespace.get(STUDENT_ID))
        if self.number == ORIGINAL:
            return _NO_ID
        self._fetch_files()
        again = "Run all the cells below again, your answers too, so that they use it." if self._stale() else ""
        return cards.message("correct", f"You have your own data, for the id {code(self.checked_id)}", again)

    def obstacle(self) -> cards.Card | None:
        """Returns a card that says why no answer can be checked yet, or None if answers can be."""
        if self.number == ORIGINAL:
            return _NO_ID
        if stale := self._stale():
            message = (
                f"The notebook loaded {listed(map(code, stale))} before it had this id. Run all the cells from the top."
            )
            return cards.message("note", "These aren't your own data yet", message)
        return None

    def file(self, name: str, folders: Iterable[Path]) -> Path | None:
        """Returns the student's own version of a data file, or None if they are to use the shared one."""
        number = self.number
        variant = self.key.variants[max(number, 1) - 1]
        if name not in variant.drawn.files and name not in variant.data:
            return None
        self.loaded[name] = number
        if number == ORIGINAL:
            return None
        if name in variant.data:
            self._fetch_files()
            return find_data(self.key.path_of(name, number), folders, variant.data[name])
        write_atomically(path := Path(self._scratch.name, str(number), name), variant.drawn.files[name])
        return path

    def visit(self, node: ast.AST) -> Any:
        if (number := self.number) != self.overrider[0]:
            overrides = self.key.variants[number - 1].drawn.overrides if number else ()
            made = Overrider(RunSpec(overrides=overrides), self.namespace, lambda _: None, self._announce)
            self.overrider = number, (made if overrides else None)
            vars(builtins)[HOOK] = made
        return self.overrider[1].visit(node) if self.overrider[1] else node

    def _fetch_files(self) -> None:
        checksums = self.key.variants[self.number - 1].data
        self.fetch({self.key.path_of(name, self.number): checksum for name, checksum in checksums.items()})

    def _announce(self, name: str, value: Any) -> None:
        """Shows the student their own value of a variable, or they might work by hand from the one in the cell."""
        self.loaded[name] = self.overrider[0]
        message = (
            f"It stands in for the one in this cell: {quote(content_of(capture(value)))}. Print it to see it whole."
        )
        cards.message("hint", f"You have your own {code(name)}", message).show()

    def _stale(self) -> list[str]:
        """Returns the files and variables that were loaded before the student's id was set or changed."""
        number, names = self.number, self.namespace
        waiting = (
            override for override in self.key.variants[number - 1].drawn.overrides if override.name not in self.loaded
        )
        original = [override.name for override in waiting if fingerprint(names.get(override.name)) == override.digest]
        return [*(name for name, each in self.loaded.items() if each != number), *original]

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="grader-")
