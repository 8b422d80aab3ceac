"""Replaces nbgrader's `### AUTOTEST` lines by the tests that they stand for.

The course's autotests.yml says which expressions are tested for each type of value. Their expected values come from a
run of the solution.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml
from jinja2 import TemplateError
from jinja2.sandbox import SandboxedEnvironment

from grader.common.base import Cell, GraderError, Record, digest
from grader.common.run_protocol import AnswerSpec, RunSpec
from grader.course.solution import place_in
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from grader.marking.missing_answers import describe_failure
from grader.notebooks.ipynb import Node
from grader.values.conversion import content_of

LINE = re.compile(r"(?m)^[ \t]*#+ *(HASHED )?AUTOTEST\b(.*)")
_LOG = "__grader_autotests__"
# For one snippet, it notes the name of the value's type, and the text of each expression that is tested for that type.
_NOTES_VALUES = (
    "{log}.append((lambda kind: (kind, [str(eval(each)) for each in {tested!r}.get(kind, {default!r})]))("
    "__import__('IPython.lib.pretty').lib.pretty.pretty({dispatch}).replace('pandas.D', 'pandas.core.frame.D')"
    ".replace('pandas.S', 'pandas.core.series.S')))"  # pandas 3 has shortened these names.
)


class _Test(Record, frozen=True):
    test: str
    fail: str


class _Templates(Record, frozen=True):
    """The part of autotests.yml for one kernel."""

    dispatch: str
    normalize: str
    check: str
    templates: dict[str, list[_Test]]
    setup: str = ""
    hash: str = ""
    success: str = ""


class _Snippet(NamedTuple):
    """One expression in an AUTOTEST line. It has a `salt` if its expected values are to be hashed."""

    code: str
    salt: str


def has_autotests(nodes: Sequence[Node]) -> bool:
    return any(node["cell_type"] == "code" and LINE.search(node["source"]) for node in nodes)


def with_tests_written(path: Path, nodes: Sequence[Node], files: Mapping[str, bytes]) -> list[Node]:
    """Returns the cells of the notebook at `path` with tests for its AUTOTEST lines, from a run on `files`."""
    templates = _templates_for(path)
    sources = [node["source"] if node["cell_type"] == "code" else "" for node in nodes]
    try:
        noting = [LINE.sub(lambda line: _noting_code(line, templates), source) for source in sources]
        values = iter(_noted_values(path, nodes, noting, files))
        written = [LINE.sub(lambda line: "\n".join(_checks(line, templates, values)), source) for source in sources]
    except TemplateError as error:
        raise GraderError(f"The autotests.yml for {path} has a template that can't be filled in: {error}.") from None
    return [
        node if new == old else node | {"source": f"{new}\n{templates.success}".rstrip()}
        for node, old, new in zip(nodes, sources, written, strict=True)
    ]


def _templates_for(path: Path) -> _Templates:
    """Reads the autotests.yml beside the notebook, or else the course's."""
    file = next(filter(Path.is_file, (folder / "autotests.yml" for folder in list(path.parents)[:4])), None)
    if not file:
        raise GraderError(
            f"{path} has AUTOTEST lines, but there is no autotests.yml beside it or in its course's folder."
        )
    try:
        kernels = msgspec.convert(yaml.safe_load(file.read_bytes()), dict[str, Any])
        templates = msgspec.convert(next((each for name, each in kernels.items() if "python" in name), {}), _Templates)
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise GraderError(f"{file} can't be read: {' '.join(str(error).split())}") from None
    if "default" not in templates.templates:
        raise GraderError(f"{file} needs a `default` among its templates.")
    return templates


def _snippets_in(line: re.Match[str]) -> list[_Snippet]:
    codes = filter(None, map(str.strip, line[2].split(";")))
    return [_Snippet(code, digest(line.string, code)[:8] if line[1] else "") for code in codes]


def _tested(snippet: _Snippet, test: _Test, templates: _Templates) -> str:
    """Returns the expression whose text is compared."""
    text = _filled(templates.normalize, snippet=_filled(test.test, snippet=snippet.code))
    if snippet.salt and not templates.hash:
        raise TemplateError("HASHED AUTOTEST needs a `hash` template")
    return _filled(templates.hash, snippet=text, salt=snippet.salt) if snippet.salt else text


def _noting_code(line: re.Match[str], templates: _Templates) -> str:
    statements = [templates.setup]
    for snippet in _snippets_in(line):
        tested = {
            kind: [_tested(snippet, test, templates) for test in tests] for kind, tests in templates.templates.items()
        }
        dispatch = _filled(templates.dispatch, snippet=snippet.code)
        statements.append(_NOTES_VALUES.format(log=_LOG, tested=tested, default=tested["default"], dispatch=dispatch))
    return "\n".join(statements)


def _noted_values(path: Path, nodes: Sequence[Node], sources: Sequence[str], files: Mapping[str, bytes]) -> Any:
    """Runs the notebook, and returns the type and the expected texts for each snippet in turn."""
    cells = [Cell("code", source) for source in (f"{_LOG} = []", *sources)]
    with Runner(modules=()) as runner:
        run = runner.run(
            cells, Files(files), RunSpec((AnswerSpec(_LOG),), role="again", quiet=True, is_as_laid_out=True)
        )
    for at, failure in run.cell_failures.items():
        if has_autotests([nodes[at - 1]]):
            cause = describe_failure("It", msgspec.structs.replace(failure, line=0))
            raise GraderError(
                f"{place_in(path, at - 1, nodes[at - 1]['source'])}: its AUTOTEST lines get no values. {cause}"
            )
    return content_of(run.answers[_LOG].value)


def _checks(line: re.Match[str], templates: _Templates, values: Iterator[Any]) -> Iterator[str]:
    yield from filter(None, [templates.setup])
    for snippet in _snippets_in(line):
        kind, texts = next(values)
        for test, text in zip(templates.templates.get(kind, templates.templates["default"]), texts, strict=True):
            message = _escaped(_filled(test.fail, snippet=snippet.code))
            yield _filled(
                templates.check, snippet=_tested(snippet, test, templates), value=_escaped(text), message=message
            )


def _escaped(text: str) -> str:
    """Returns the text as it must stand between quotes of any kind."""
    return re.sub("['\"]", r"\\\g<0>", text.encode("unicode_escape").decode())


def _filled(template: str, **values: str) -> str:
    return SandboxedEnvironment().from_string(template).render(values)
