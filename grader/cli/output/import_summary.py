"""What `grader import` found in an exercise."""

from collections.abc import Collection, Sequence

from grader.cli.output.terminal import say
from grader.common.base import Limits
from grader.common.wording import counted, format_points, listed
from grader.course.importing.plain.inference import Inferred
from grader.marking.keys import Bundle
from grader.questions.base import Question
from grader.questions.kinds.tested import SuiteQuestion

_MOST_FILES = 8


def show_exercise(bundle: Bundle) -> None:
    """Prints how each question will be marked, and who can read which data file."""
    questions = bundle.key.questions
    width = max(len(question.id) for question in questions)
    for each in questions:
        say(f"  {each.id:{width}}  {format_points(each.points):>4} pt  {_how_marked(each)}")
    tests = [test for question in questions if isinstance(question, SuiteQuestion) for test in question.tests]
    say(f"  {counted(len(questions), 'question')}, {format_points(bundle.key.points)} points.")
    if tests:
        outside = sum(bool(test.plan) for test in tests)
        say(f"  Tests that run outside the student's kernel: {outside} of {len(tests)}.")
    if (seconds := bundle.key.limits.cell_seconds) != Limits().cell_seconds:
        say(f"  Time limit: {seconds:g} s for each cell or test.")
    withheld = [name for name in bundle.data if name not in bundle.key.data]
    for whose, files in (
        ("Students get", bundle.key.data),
        ("Notebooks can read, at grading only", withheld),
        ("Only the tests get", bundle.private_data),
    ):
        if files:
            say(f"  {whose}: {_some(files)}")


def show_inferred(questions: Sequence[Inferred], notes: Sequence[str]) -> None:
    """Prints the questions that were found in a plain notebook, and then the notes and what is unsure."""
    width = max(len(question.name) for question in questions)
    for each in questions:
        what = f"{each.what}, marked by a person" if each.is_manual else each.what
        say(f"  {each.name:{width}}  {format_points(each.points):>4} pt  {each.task.opening}")
        say(f"  {'':{width + 9}}  {what}", "dim")
    automatic, points = sum(not each.is_manual for each in questions), sum(each.points for each in questions)
    say(f"  {counted(len(questions), 'question')}, {format_points(points)} points. Marked automatically: {automatic}.")
    for note in notes:
        say(note, "yellow")
    names_by_doubt: dict[str, list[str]] = {}
    for each in (question for question in questions if question.doubt):
        names_by_doubt.setdefault(each.doubt, []).append(each.name)
    for doubt, names in names_by_doubt.items():
        say(f"Check {listed(names)}: {doubt}.", "yellow")


def _how_marked(question: Question) -> str:
    if not isinstance(question, SuiteQuestion):
        return "marked by a person" if question.BY_PERSON else f"compared with the solution, as a {question.kind}"
    tests = question.tests
    public = sum(bool(entry.public_case) for entry in tests)
    hidden = sum(bool(entry.case.hidden) for entry in tests)
    parts = [f"{count} {which}" for count, which in ((public, "public"), (hidden, "hidden")) if count]
    inside = sum(not entry.plan for entry in tests)
    where = "in the test kernel" if not inside else "in the student's kernel"
    where = f"{inside} of them {where}" if 0 < inside < len(tests) else where
    return f"tests: {', '.join(parts) or 'none'}; {where}"


def _some(files: Collection[str]) -> str:
    more = f", and {len(files) - _MOST_FILES:,} more" if len(files) > _MOST_FILES else ""
    return ", ".join(list(files)[:_MOST_FILES]) + more
