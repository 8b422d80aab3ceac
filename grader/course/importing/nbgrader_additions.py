"""Adds to an nbgrader notebook what nbgrader itself adds before a release: a header, a footer and generated tests."""

from pathlib import Path

from grader.common.base import GraderError, digest
from grader.course.dialects.notebook_files import read_nodes
from grader.course.importing import autotests, nbgrader_config
from grader.course.importing.assignment_files import files_near
from grader.course.mentioned_files import mentioned
from grader.notebooks.ipynb import Node, as_ipynb


def with_additions(path: Path, course: Path) -> tuple[list[Node], bytes]:
    """Returns the notebook's cells with those additions, and its file. That is the original if nothing is added."""
    own, metadata = read_nodes(path)
    nodes = [*_cells_of("header", path), *own, *_cells_of("footer", path)]
    if autotests.has_autotests(nodes):
        text = "\n".join(node["source"] for node in nodes)
        files = {name: file.read_bytes() for name, file in mentioned(files_near(path, text, course), text).items()}
        nodes = autotests.with_tests_written(path, nodes, files)
    if nodes == own:
        return nodes, path.read_bytes()
    return nodes, as_ipynb(nodes, metadata | {"grader": {"imported_from": digest(path.read_bytes())}})


def is_copy_of(solution: Path, source: Path) -> bool:
    """Whether a course's solution was imported from the source as that now stands."""
    content = source.read_bytes()
    return solution.read_bytes() == content or digest(content).encode() in solution.read_bytes()


def _cells_of(setting: str, notebook: Path) -> list[Node]:
    """Returns the cells of the header or the footer that the course's configuration names."""
    folder, settings = nbgrader_config.course_of(notebook)
    name = settings.get(f"IncludeHeaderFooter.{setting}")
    if not (name and isinstance(name, str)):
        return []
    if not (folder / name).is_file():
        raise GraderError(f"{notebook} is to have {name} as its {setting}, which isn't in {folder}. Put it there.")
    return read_nodes(folder / name)[0]
