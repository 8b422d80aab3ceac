"""Checks that nothing which an author marked as secret, in any dialect, is among what students would get."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from grader.course.dialects import SOURCES, native, nbgrader, otter
from grader.course.folder import Course
from grader.course.solution import Solution
from grader.notebooks.ipynb import NOT_A_NOTEBOOK, cell_nodes

# Data may hold anything by chance, so only code, notebooks and documents are searched.
_WRITTEN = re.compile(r"(?i).*\.(py[iwx]?|ipynb|md|rst|txt|tex|html?|r|rmd|qmd|sql|sh|jl|m|c|cpp|h|js|ya?ml|toml)")


def exposed_secrets(course: Course, solution: Solution) -> Iterator[str]:
    """Yields a message for each cell or data file that students would get although it looks secret."""
    is_imported = bool(solution.imported)
    cure = "Put what is secret between ### BEGIN SOLUTION and ### END SOLUTION"
    cure += "" if is_imported else ", or tag the cell `marking`"
    for index, cell in enumerate(solution.cells):
        public = cell.public_text
        # Where a cell has solution blocks, nbgrader too hides only those.
        if public.strip() and (found := _marker(public, {} if cell.blocks else cell.metadata, is_imported)):
            yield (
                f"{solution.place(index)}: students would get this cell, but {found}. {cure}. If nothing is,"
                " reword that."
            )
    private = {content: name for name, content in course.files(solution.name, solution.declared.private).items()}
    for name, content in course.files(solution.name, solution.declared.data).items():
        path = f"{solution.name}/{name}" if is_imported else name
        place = f"solutions/{solution.path.name}: students would get data/{path}"
        if len(content) > 20 and content in private and not is_imported:
            yield f"{place}, which is a copy of the private {private[content]}."
        elif not is_imported and (
            owner := next((each for each in course.declarations if name in course.declarations[each].private), None)
        ):
            yield f"{place}, which {owner} declares as private."
        elif found := secret_in_file(name, content, is_imported):
            yield f"{place} whole, but {found}. Keep the secret part in the solution, or declare the file as private."


def secret_in_file(name: str, content: bytes, only_certain: bool) -> str | None:
    """Returns a clause that names a marker of secrets in a file of code or text, or None if it has none."""
    return next(filter(None, (_marker(*each, only_certain) for each in _texts_in(name, content))), None)


def _marker(text: str, metadata: Mapping[str, Any], only_certain: bool) -> str | None:
    """Returns a clause that names a marker in the text, or None.

    `only_certain` ignores what only looks like a marker, since an imported lesson can't be asked to avoid that.
    """
    if only_certain:
        found = nbgrader.secret_marker(text, {}) or otter.sure_marker(text) or native.marking_code(text)
        return found and f"{found[:60]!r} in it marks a secret"
    for source in SOURCES:
        if marker := source.secret_marker(text, metadata):
            return f"{marker[:60]!r} in it marks a secret for {source.NAME}"
    return None


def _texts_in(name: str, content: bytes) -> list[tuple[str, Mapping[str, Any]]]:
    if name.lower().endswith(".ipynb"):
        with suppress(ValueError, *NOT_A_NOTEBOOK):
            return [(node["source"], node["metadata"]) for node in cell_nodes(json.loads(content))]
    return [(content.decode(errors="replace").replace("\r", ""), {})] if _WRITTEN.fullmatch(name) else []
