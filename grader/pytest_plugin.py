"""`pytest --grade exercises/`: each question is a test. Without the option this does nothing, and imports nothing."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from grader.common.results import Result

_RUNNER = pytest.StashKey[Any]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--grade", action="store_true", help="check each question in the notebooks of a grader exercise")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "NotebookFile | None":
    if parent.config.getoption("grade") and file_path.suffix.lower() == ".ipynb":
        return NotebookFile.from_parent(parent, path=file_path)
    return None


class NotebookFile(pytest.File):
    """A notebook that pytest has collected. It is checked once, when its first question is tested."""

    def collect(self) -> Iterator["QuestionItem"]:
        from grader.cli.self_check import NoKey, open_notebook
        from grader.common.base import GraderError
        from grader.notebooks.reading import Unreadable

        try:
            self.notebook, self.key = open_notebook(self.path)
        except NoKey:
            return  # The student's own scratch notebook.
        except (Unreadable, GraderError) as error:
            # A failing test, since an error of collection would stop the other notebooks.
            yield QuestionItem.from_parent(self, name="readable", problem=str(error))
            return
        yield from (QuestionItem.from_parent(self, name=question.id) for question in self.key.questions)

    @cached_property
    def result(self) -> "Result | str":
        """The notebook's result, or a message on why it couldn't be checked."""
        from grader.cli.self_check import check_notebook
        from grader.common.base import GraderError
        from grader.execution.runner import Runner

        if _RUNNER not in self.config.stash:
            self.config.stash[_RUNNER] = Runner()
            self.config.add_cleanup(self.config.stash[_RUNNER].close)
        try:
            return check_notebook(self.path, self.notebook, self.key, self.config.stash[_RUNNER])
        except GraderError as error:
            return str(error)


class QuestionItem(pytest.Item):
    """One question as a test. It is skipped if only grading or a person can mark it."""

    def __init__(self, *, problem: str = "", **options: Any) -> None:
        super().__init__(**options)
        self.problem = problem

    def runtest(self) -> None:
        from grader.cli.output.terminal import safe_to_print

        assert isinstance(self.parent, NotebookFile)
        result = self.problem or self.parent.result
        if isinstance(result, str):
            pytest.fail(safe_to_print(result), pytrace=False)
        mark = next(mark for mark in result.questions if mark.id == self.name)
        if mark.verdict == "to_review":
            pytest.skip(mark.feedback)
        if mark.verdict != "correct":
            pytest.fail(safe_to_print(mark.feedback), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.stem}: {self.name}"
