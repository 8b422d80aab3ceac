"""Finds the files of an exercise that would give answers away, so that students get none of them by default.

It is worked out whenever a solution is read. So it follows the author's edits, and needs no setting.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from grader.course.mentioned_files import LISTS_A_FOLDER, is_named, mentioned
from grader.course.solution import Solution
from grader.notebooks.dataflow.effects import Effects
from grader.notebooks.dataflow.names import scope_of
from grader.notebooks.parsing import statements_in

_MARKING_NAME = re.compile(
    r"(?i)(?<![a-z])(sol(ution|n)s?|(model_?)?answers?(_?key)?|expected|rubrics?|marking|mark_?scheme|gradebook|hidden"
    r"|auto(grader|tests)|otter_config)(?![a-z])"
)
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")
_DECLARATION = re.compile(r"(?m)^[ \t]*exercise\((?:[^()]|\([^()]*\))*\)")
_PICTURE = re.compile(r"!\[[^\]\n]*\]\([^)\n]*\)|<img [^>]*>")


@dataclass(frozen=True)
class ExerciseText:
    """A solution's text, sorted by who gets to see it."""

    prose: str  # What students read: the text cells, and the comments in the code that they get.
    stub_code: str
    solved_code: str
    public_tests: str
    secret: str  # All that marks the exercise: hidden tests, marking code, model answers and mark schemes.

    @classmethod
    def of(cls, solution: Solution) -> "ExerciseText":
        cells = solution.cells
        cases = solution.tests
        stub_code = "\n".join(part for cell in cells if cell.kind == "code" for part in cell.parts[::2])
        texts = (part for cell in cells if cell.kind != "code" and not cell.suites for part in cell.parts[::2])
        public_tests = "\n".join(case.public_source for case in cases)
        solved_code = "\n".join(cell.as_solved for cell in cells if cell.kind == "code")
        secret = [*(cell.source for cell in cells), *(case.source for case in cases)]
        return cls(
            prose="\n".join([*texts, *_COMMENT.findall(stub_code), *_COMMENT.findall(public_tests)]),
            stub_code=_COMMENT.sub("", stub_code),
            solved_code=_DECLARATION.sub("", _COMMENT.sub("", solved_code)),
            public_tests=_COMMENT.sub("", public_tests),
            secret="\n".join(_without_shown(_DECLARATION.sub("", "\n".join(secret)), solution)),
        )

    @property
    def lesson(self) -> str:
        return "\n".join([self.prose, self.stub_code, self.solved_code, self.public_tests])


def marking_files(solution: Solution, files: Mapping[str, Path]) -> set[str]:
    """Returns the files that students' work doesn't need, and that hidden tests read or that hold the solution's
    results.

    An imported folder comes whole, so there a name such as `solutions.pdf` counts too.
    """
    text = ExerciseText.of(solution)
    written = _only_written(text, files) if solution.imported else set()
    code = "\n".join([text.stub_code, text.solved_code, text.public_tests])
    needed = mentioned(files, code, precisely=not LISTS_A_FOLDER.search(code)).keys() - written
    needed |= written & mentioned(files, _with_helpers(text.public_tests, text.stub_code), precisely=True).keys()
    in_prose = mentioned(files, text.prose, precisely=True)
    hidden = set(mentioned(files, _with_helpers(text.secret, code), precisely=True))
    lesson_folders = {name.partition("/")[0] for name in mentioned(files, text.lesson)}
    hidden |= {name for name in mentioned(files, text.secret) if name.partition("/")[0] not in lesson_folders}

    def is_for_marking(name: str) -> bool:
        has_telling_name = bool(_MARKING_NAME.search(name))
        if name in in_prose:  # "Try it on sample.txt" hands a file out, and "we compare with expected.csv" doesn't.
            is_secret = name in written or (name in hidden and has_telling_name)
            return is_secret and not is_named(files[name].name, _pictures_in(text))
        return name in hidden or name in written or (has_telling_name and bool(solution.imported))

    return {name for name in files if name not in needed and is_for_marking(name)}


def leftover_outputs(solution: Solution, files: Mapping[str, Path]) -> set[str]:
    """Returns the files that students are asked to write, where the author's own run has left one behind.

    Such a file holds the answer, and would pass the test for a student who writes nothing.
    """
    text = ExerciseText.of(solution)
    asked = _PICTURE.sub("", text.prose) + "\n" + text.stub_code
    answers = (statement for cell in solution.cells if cell.is_answer for statement in statements_in(cell.as_solved))
    variables = {name for answer in answers if isinstance(answer, ast.Assign) for name in scope_of(answer).sets}
    tests = (test.source for test in solution.tests)
    # A test that reads the file beside one of the student's variables takes its expected values from it.
    comparing = "\n".join(test for test in tests if variables & Effects.of(statements_in(test)).reads)
    return {
        name
        for name in _only_written(text, files)
        if is_named(files[name].name, asked) and not is_named(files[name].name, f"{comparing}\n{_pictures_in(text)}")
    }


def output_folders(solution: Solution, files: Mapping[str, Path]) -> set[str]:
    """Returns the folders that the solution writes into. A notebook needs them, though not the files left there."""
    return {name.rpartition("/")[0] for name in _only_written(ExerciseText.of(solution), files)} - {""}


def _only_written(text: ExerciseText, files: Mapping[str, Path]) -> set[str]:
    """Returns the files that the solution writes, and never reads."""
    found = set()
    for name in (name for name, file in files.items() if file.stem in text.solved_code):
        quoted = rf"""(?:Path\()?["'](?:\./)?{re.escape(name)}["']\)?"""
        naming = re.compile(rf"(?m)^[ \t]*(\w+) *= *{quoted} *$")
        target = "(?:{})".format("|".join([quoted, *(rf"\b{each}\b" for each in naming.findall(text.solved_code))]))
        writing = (
            rf"""\.(to_\w+|save\w*|tofile|write_\w+|imwrite|imsave)\(\s*{target}|\bdump\([^,\n]+,\s*{target}"""
            rf"""|open\(\s*{target}\s*,\s*(mode *= *)?["'][wx]|{target}\.write_(text|bytes)\("""
        )
        nickname = rf"""["']{re.escape(files[name].stem)}["']"""  # A helper may add the folder and the suffix.
        writing += rf"|\b(save|dump|store)\w*\([^\n]*{nickname}\)"
        rest, count = re.subn(writing, "", naming.sub("", text.solved_code))
        if count and not re.search(rf"{target}|(?<!\[){nickname}", rest) and not is_named(files[name].name, rest):
            found.add(name)
    return found


def _with_helpers(tests: str, lesson: str) -> str:
    """Returns the tests with the lesson's imports above them, so that what they read through a helper counts too."""
    return "\n".join([*re.findall(r"(?m)^[ \t]*(?:import|from) .*", lesson), tests])


def _pictures_in(text: ExerciseText) -> str:
    return "\n".join(_PICTURE.findall(text.prose))


def _without_shown(text: str, solution: Solution) -> Iterator[str]:
    """Yields the lines of `text` that are no part of what students get."""
    shown = {line.strip() for cell in solution.cells for part in cell.parts[::2] for line in part.splitlines()}
    return (line for line in text.splitlines() if line.strip() not in shown)
