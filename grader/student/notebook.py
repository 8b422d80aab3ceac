"""What a student calls in a notebook. Under grading, `check` only records and `hint` does nothing."""

import inspect
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Protocol, cast

from IPython.core.getipython import get_ipython
from msgspec.structs import replace

from grader.marking.evidence import Evidence
from grader.marking.marks import mark
from grader.model.base import GraderError
from grader.model.cases import CaseId
from grader.model.protocol import Answer, CaseResult, Run
from grader.model.results import Mark
from grader.paths import find_data, upwards
from grader.questions.case_runner import run_case
from grader.questions.keys import Key
from grader.questions.kinds import answer_in
from grader.questions.question import Question
from grader.questions.suite import SuiteQuestion
from grader.student import cards, practice
from grader.values.crossing import restore
from grader.values.digests import fingerprint
from grader.wording import code, listed

__all__ = ["check", "data_file", "hint", "start"]


class Recorder(Protocol):
    home: Path

    def record(self, name: str) -> None: ...


recorder: Recorder | None = None  # Set in the grader's kernels, and never in a student's own Jupyter.
_key: Key | None = None
_first_folder = os.getcwd()
_passed: dict[str, dict[CaseId, CaseResult]] = {}  # Later cells may reuse the names that a test has passed on.


def start(exercise: str, key: str = "") -> None:
    """Loads the practice key. The first code cell of every stub calls this."""

    def load() -> None:
        global _key
        _key = practice.decode(key)
        _passed.clear()
        if _key.is_imported:
            _go_to_files(_key)
        else:
            make_importable(_key.data)

    if not recorder:
        _show(load)


def check(name: str | None = None) -> None:
    """Says whether the answer called `name` is right or, without a name, how far you have come."""
    if recorder:
        recorder.record(name if isinstance(name, str) else "")
    else:
        _show(_overview if name is None else lambda: _verdict(_question(name)))


def hint(name: str | None = None) -> None:
    """Gives a nudge for the answer called `name`."""
    if not recorder:
        _show(lambda: cards.message("hint", "Hint", _question(name).hint or "This question has no hint."))


def data_file(name: str) -> Path:
    """The path of one of the exercise's files, whatever the working folder is."""
    return find_data(name, _folders(), _key.data.get(name) if _key else None)


def make_importable(names: Iterable[str]) -> None:
    for name in names:
        with suppress(FileNotFoundError):
            if name.endswith(".py") and (folder := str(data_file(name).parents[name.count("/")])) not in sys.path:
                sys.path.append(folder)


def _go_to_files(key: Key) -> None:
    """An imported notebook expects its files beside it."""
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
    """The notebook's variables or, in a script, those of the caller."""
    if shell := get_ipython():
        return cast(dict[str, Any], shell.user_ns)
    frames = (each.frame.f_globals for each in inspect.stack(0))
    return next(names for names in frames if not names.get("__name__", "").startswith("grader."))


def _folders() -> list[Path]:
    if recorder:
        return [recorder.home]
    notebooks = (namespace().get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME"))
    return upwards(*(Path(each).parent for each in notebooks if each), Path.cwd(), Path(_first_folder))


def _show(make: Callable[[], cards.Card | None]) -> None:
    """Whatever goes wrong here is not the student's error, so it is never raised in their cell."""
    try:
        card = make()
    except GraderError as error:
        card = cards.message("note", "Can't check that", str(error))
    except KeyboardInterrupt:
        card = cards.message("note", "Stopped", "If the check seemed to hang, look for a loop that never ends.")
    except Exception as error:
        card = cards.message("note", "Can't check that", f"The checker itself failed, with {code(repr(error))}.")
    if card:
        card.show()


def _current_key() -> Key:
    if not _key:
        raise GraderError("Run the notebook's first code cell, the one that calls `start`, and try again.")
    return _key


def _question(name: object) -> Question:
    questions = {each.id: each for each in _current_key().questions}
    if not isinstance(name, str):
        raise GraderError(f"Give the question's name in quotes, such as {code(repr(next(iter(questions))))}.")
    if name not in questions:
        close = get_close_matches(name, questions, n=1)
        advice = f"Did you mean {code(close[0])}?" if close else f"This exercise has {listed(map(code, questions))}."
        raise GraderError(f"No question is called {code(name)}. {advice}")
    return questions[name]


def _observe(question: Question, names: dict[str, Any]) -> Answer | None:
    answer = answer_in(names, question.watch()) if question.IS_A_NAME else None
    if answer and question.IS_CALLED:
        return question.call(question.watch(), names[question.id], restore(question.public_cases()))
    return answer


def _tested(question: Question, names: dict[str, Any]) -> dict[CaseId, CaseResult]:
    if not isinstance(question, SuiteQuestion) or question.id in _passed:
        return _passed.get(question.id, {})
    return {(question.id, at): run_case(each.case, names) for at, each in enumerate(question.tests)}


def _marks(questions: Sequence[Question]) -> dict[str, Mark]:
    key, names = _current_key(), namespace()
    givens = {
        name: fingerprint(names[name])
        for name in {name for each in key.questions for name in each.givens}
        if name in names
    }
    answers = {each.id: replace(answer, givens=givens) for each in questions if (answer := _observe(each, names))}
    cases = {where: result for each in questions for where, result in _tested(each, names).items()}
    run = Run(answers, names=tuple(name for name in names if not str(name).startswith("_")), cases=cases)
    return {each.id: each for each in mark(key, (), Evidence({0: run}))}


def _verdict(question: Question) -> cards.Card:
    _passed.pop(question.id, None)
    found = _marks([*_current_key().followed_by(question), question])[question.id]
    if isinstance(question, SuiteQuestion) and found.verdict == "correct":
        _passed[question.id] = {(question.id, at): CaseResult(1) for at in range(len(question.tests))}
    return cards.verdict(question, found)


def _overview() -> cards.Card:
    key = _current_key()
    return cards.overview(key, list(_marks(key.questions).values()))
