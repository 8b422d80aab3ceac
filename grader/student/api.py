"""What a student calls in a notebook. Under grading, `check` only records and `hint` does nothing."""

import inspect
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from IPython.core.getipython import get_ipython
from msgspec.structs import replace

from grader.common.base import Cell, GraderError
from grader.common.exercise_tests import TestId
from grader.common.paths import find_data, folders_upwards, spare_folder, write_atomically
from grader.common.results import Mark
from grader.common.run_protocol import Answer, Run, TestResult
from grader.common.student_ids import STUDENT_ID
from grader.common.wording import code, listed
from grader.marking.evidence import Evidence
from grader.marking.keys import Key
from grader.marking.marks import mark
from grader.marking.written_answers import label, written_answer
from grader.notebooks.dataflow.names import names_read
from grader.questions.base import Question
from grader.questions.kinds.tested import SuiteQuestion
from grader.questions.registry import answer_in
from grader.student import cards, practice_key
from grader.student.stale_checks import digest_with_helpers
from grader.student.variant_data import OwnData
from grader.testing.run_test import run_test
from grader.values.conversion import restore
from grader.values.digests import fingerprint

__all__ = ["check", "data_file", "hint", "start"]


class Recorder(Protocol):
    """What takes over from `check` in the grader's kernels."""

    home: Path

    def record(self, name: str) -> None: ...


recorder: Recorder | None = None  # Set in the grader's kernels, and never in a student's own Jupyter.
_key: Key | None = None
_own_data: OwnData | None = None
_url = ""
first_folder = os.getcwd()  # The notebook's own, since a later cell may leave it.
_checked: dict[str, "_Observation"] = {}  # Grading reads an answer at its check, since later cells may reuse its name.


class _Observation(NamedTuple):
    """An answer, or the results of its tests, as they were at a check."""

    answer: Answer | None
    cases: dict[TestId, TestResult]
    digest: str  # A digest of the answer or, for a function or tests, of the code and data that they use.
    has_passed: bool = False


def start(exercise: str, key: str = "", url: str = "") -> None:
    """Loads the practice key and, from `url`, any missing data. The first code cell of every stub calls this."""

    def load() -> cards.Card:
        global _key, _own_data, _url
        _url = url
        _key = practice_key.decode(key)
        _checked.clear()
        _own_data = OwnData(_key, namespace(), _fetch) if _key.variants else None
        if shell := get_ipython():
            others = [transformer for transformer in shell.ast_transformers if not isinstance(transformer, OwnData)]
            shell.ast_transformers = [*others, *filter(None, [_own_data])]
        _fetch({_key.path_of(name): each for name, each in _key.data.items()})
        if _key.has_own_folder:
            _go_to_files(_key)
        else:
            make_importable(_key.data)
            _copy_to_paths(_key)
        return cards.ready(_key, [package for name, package in _key.needs.items() if not find_spec(name)])

    if not recorder:
        _show(load, "Not ready")


def check(name: str | None = None) -> None:
    """Says whether the answer called `name` is right or, without a name, how far you have come."""
    if recorder:
        recorder.record(name if isinstance(name, str) else "")
    elif _own_data and name == STUDENT_ID:
        _checked.clear()
        _show(_own_data.check_id)
    else:
        _show(
            lambda: (_own_data and _own_data.obstacle()) or (_overview() if name is None else _verdict(_question(name)))
        )


def hint(name: str | None = None) -> None:
    """Gives a nudge for the answer called `name`."""
    if not recorder:
        _show(lambda: cards.message("hint", "Hint", _question(name).hint or "This question has no hint."))


def data_file(name: str) -> Path:
    """Returns the path of one of the exercise's files, whatever the working folder is."""
    own_file = _own_data and _own_data.file(name, _folders())
    return own_file or find_data(name, _folders(), _key.data.get(name) if _key else None)


def make_importable(names: Iterable[str]) -> None:
    """Adds the folders of the exercise's Python files to the import path."""
    for name in names:
        with suppress(FileNotFoundError):
            if name.endswith(".py") and (folder := str(data_file(name).parents[name.count("/")])) not in sys.path:
                sys.path.append(folder)


def _fetch(checksums: Mapping[str, int]) -> None:
    if _url:
        from grader.student.downloads import fetch_missing

        fetch_missing(_url, checksums, _folders(), Path(first_folder))


def _copy_to_paths(key: Key) -> None:
    """Puts a copy of each data file where the notebook opens it, if it doesn't use `data_file` and none is there."""
    for path, name in key.paths.items():
        with suppress(OSError):  # The cell that opens the file then says what is missing.
            if not Path(path).exists():
                write_atomically(Path(path), data_file(name).read_bytes())


def _go_to_files(key: Key) -> None:
    """Changes to the folder with an imported exercise's files, unless they are in the working folder already."""
    if not all(Path(name).is_file() and zlib.crc32(Path(name).read_bytes()) == each for name, each in key.data.items()):
        name = next(iter(key.data))
        try:
            folder = find_data(key.path_of(name), _folders(), key.data[name]).parents[name.count("/")]
        except FileNotFoundError as error:
            raise GraderError(str(error)) from None
        sys.path.append(os.getcwd())
        os.chdir(folder)
        sys.path.insert(0, str(folder))


def namespace() -> dict[str, Any]:
    """Returns the notebook's variables or, in a script, those of the caller."""
    if shell := get_ipython():
        return cast(dict[str, Any], shell.user_ns)
    frames = (each.frame.f_globals for each in inspect.stack(0))
    return next(names for names in frames if not names.get("__name__", "").startswith("grader."))


def _folders() -> list[Path]:
    """Returns the folders in which to look for data files."""
    if recorder:
        return [recorder.home]
    return [
        *folders_upwards(*(path.parent for path in notebook_paths()), Path.cwd(), Path(first_folder)),
        spare_folder(),
    ]


def notebook_paths() -> list[Path]:
    """Returns where VS Code or Jupyter says that this notebook is."""
    return [Path(each) for each in (namespace().get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME")) if each]


def _show(make: Callable[[], cards.Card], heading: str = "Can't check that") -> None:
    """Makes a card and displays it. Whatever goes wrong is shown as a card too, since it isn't the student's error."""
    try:
        card = make()
    except GraderError as error:
        card = cards.message("note", heading, str(error))
    except KeyboardInterrupt:
        card = cards.message("note", "Stopped", "If the check seemed to hang, look for a loop that never ends.")
    except Exception as error:
        card = cards.message("note", heading, f"The checker itself failed, with {code(repr(error))}.")
    card.show()


def _current_key() -> Key:
    if not _key:
        raise GraderError("Run the notebook's first code cell, the one that calls `start`, and try again.")
    return _key.of_variant(_own_data.number) if _own_data else _key


def _question(name: object) -> Question:
    """Returns the question of this name. Raises `GraderError`, with a suggestion, if there is none."""
    questions = {key.id: key for key in _current_key().questions}
    if not isinstance(name, str):
        raise GraderError(f"Give the question's name in quotes, such as {code(repr(next(iter(questions))))}.")
    if name not in questions:
        close = get_close_matches(name, questions, n=1)
        advice = f"Did you mean {code(close[0])}?" if close else f"This exercise has {listed(map(code, questions))}."
        raise GraderError(f"No question is called {code(name)}. {advice}")
    return questions[name]


def _digest(question: Question) -> str:
    """Returns a digest of the answer as it now stands, by which a later change is noticed."""
    if isinstance(question, SuiteQuestion):
        return digest_with_helpers(names_read(entry.case.source for entry in question.tests), namespace())
    answer = answer_in(namespace(), question.answer_spec()) if question.HAS_VARIABLE else None
    helpers = digest_with_helpers([question.id], namespace()) if answer and question.IS_CALLED else ""
    return answer.digest + helpers if answer else ""


def _observe(question: Question) -> _Observation:
    """Captures an answer now, calling it on its public cases or running its public tests."""
    names, answer_spec = namespace(), question.answer_spec()
    if isinstance(question, SuiteQuestion):
        cases = {(question.id, at): run_test(entry.case, names) for at, entry in enumerate(question.tests)}
        return _Observation(None, cases, _digest(question))
    if not (found := answer_in(names, answer_spec) if question.HAS_VARIABLE else None):
        return _Observation(None, {}, "")
    answer = (
        question.CAPTURER.call(answer_spec, names[question.id], restore(question.public_cases()))
        if question.IS_CALLED
        else found
    )
    givens = {name: fingerprint(names[name]) for name in question.givens if name in names}
    return _Observation(replace(answer, givens=givens), {}, _digest(question) if question.IS_CALLED else found.digest)


def _changed(questions: Iterable[Question]) -> list[Question]:
    """Returns those of the questions whose answers have changed since their checks."""
    return [
        question
        for question in questions
        if question.id in _checked and _checked[question.id].digest != _digest(question)
    ]


def _marks(seen: Mapping[str, _Observation]) -> dict[str, Mark]:
    """Marks these observations with the stub's key, by the same function that grading uses."""
    answers = {name: each.answer for name, each in seen.items() if each.answer}
    cases = {test_id: result for each in seen.values() for test_id, result in each.cases.items()}
    run = Run(answers, names=tuple(name for name in namespace() if not str(name).startswith("_")), tests=cases)
    return {each.id: each for each in mark(_current_key(), (), Evidence({0: run}))}


def _as_checked(questions: Iterable[Question]) -> dict[str, _Observation]:
    """Returns each answer as it was at its check or, if it hasn't had one, as it is now."""
    return {question.id: _checked.get(question.id) or _observe(question) for question in questions}


def _verdict(question: Question) -> cards.Card:
    """Checks one answer, remembers it, and returns its card."""
    if question.BY_PERSON:
        return cards.written(question, _saved_answer(question))
    before, earlier = _checked.pop(question.id, None), _current_key().prerequisites_of(question)
    seen = _as_checked([*earlier, question])
    # One that failed its check may have been mended since. One that passed may only have had its name used again.
    changed = _changed(earlier)
    seen |= {each.id: _observe(each) for each in changed if not seen[each.id].has_passed}
    found = _marks(seen)[question.id]
    has_passed = found.verdict in ("correct", "to_review")
    if seen[question.id].answer or found.verdict == "correct":
        _checked[question.id] = seen[question.id]._replace(has_passed=has_passed)
    changed_since_passing = [each.id for each in changed if seen[each.id].has_passed]
    changed_since_passing += [question.id] if before and before.has_passed else []
    return cards.verdict(question, found, changed_since_passing)


def _overview() -> cards.Card:
    """Returns the card with every question's verdict."""
    key = _current_key()
    changed = [question.id for question in _changed(key.questions)]
    marks = _marks(_as_checked(key.questions))
    written = {question.id: _saved_answer(question) for question in key.questions if question.BY_PERSON}
    return cards.overview(key, list(marks.values()), changed, written)


def _saved_answer(question: Question) -> str | None:
    """Returns a written answer from the notebook's saved file, since a kernel can't see text cells.

    None without one.
    """
    key = _current_key()
    for path in notebook_paths() if question.HAS_VARIABLE else ():
        with suppress(OSError, ValueError, LookupError, TypeError):
            nodes = json.loads(Path(first_folder, path).read_bytes())["cells"]
            cells = [Cell(node["cell_type"], "".join(node["source"])) for node in nodes]
            if any(label(question.id) in cell.source for cell in cells):
                return written_answer(key, question, cells, answer_in(namespace(), question.answer_spec())).text
    return None
