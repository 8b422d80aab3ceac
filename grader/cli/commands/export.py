"""`grader export`, which writes an upload for an LMS or an autograder for a platform."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.commands.authoring import build_and_report
from grader.cli.options import CourseOption, ExercisesOption, GroupsOption, OutOption
from grader.common.base import GraderError
from grader.common.paths import write_atomically
from grader.common.wording import listed
from grader.lms.registry import SYSTEMS_THAT_TAKE_GRADES

_FORMATS = listed([*SYSTEMS_THAT_TAKE_GRADES, "gradescope", "classroom50"], "or")


def export(
    kind: Annotated[str, typer.Argument(metavar="FORMAT", help=f"{_FORMATS}.")],
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[SOURCE]",
            help="The sheet of grades that you downloaded from the LMS or, for classroom50, a release.",
        ),
    ] = None,
    exercise: ExercisesOption = None,
    assignment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add up the exercises of this assignment in grader.toml.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="TITLE", help="The column to fill in, if there are several.")
    ] = None,
    points: Annotated[
        float | None, typer.Option(min=0.01, help="What the assignment is worth. Default: what the file says.")
    ] = None,
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. Default: export/ in the --out folder.")
    ] = None,
    out: OutOption = Path("grades"),
    course_folder: CourseOption = None,
    groups: GroupsOption = None,
) -> None:
    """Write grades and feedback for an LMS, or an autograder for a platform."""
    to = to or out / "export"
    if assignment:
        exercise = [*(exercise or ()), *_exercises_of(assignment, kind, course_folder, out)]
    if kind in SYSTEMS_THAT_TAKE_GRADES:
        _to_lms(kind, source, exercise or [], column, points, groups, course_folder, out, to)
    elif kind == "gradescope":
        _to_gradescope(course_folder, exercise, to)
    elif kind == "classroom50":
        _to_classroom50(course_folder, source, exercise, to)
    else:
        raise GraderError(f"FORMAT must be {_FORMATS}, and not {kind!r}.")


def _exercises_of(assignment: str, kind: str, course_folder: Path | None, out: Path) -> tuple[str, ...]:
    """Returns an assignment's exercises. Grades go by the course that was graded, wherever the command is run."""
    from grader.course.folder import Course
    from grader.course.schedule import Schedule
    from grader.gradebook.outdated import refresh_schedule
    from grader.gradebook.store import Gradebook

    if kind not in SYSTEMS_THAT_TAKE_GRADES:
        return Course.open(course_folder).schedule.named(assignment).exercises
    with Gradebook.open(out) as book:
        refresh_schedule(book, course_folder)
        return book.recall("schedule", Schedule).named(assignment).exercises


def _to_lms(
    lms: str,
    source: Path | None,
    wanted: list[str],
    column: str | None,
    points: float | None,
    groups: Path | None,
    course_folder: Path | None,
    out: Path,
    to: Path,
) -> None:
    """Writes the filled-in sheet and the feedback zip for an LMS, and says who was left out and why."""
    from grader.cli.output.terminal import say
    from grader.common.wording import counted, format_points
    from grader.course.packaging import zipped
    from grader.gradebook.class_lists import remember_groups
    from grader.gradebook.intake.groups import read_groups
    from grader.gradebook.outdated import refresh_schedule, refuse_outdated
    from grader.gradebook.store import Gradebook
    from grader.web.reports.lms_upload import feedback_files, fill_in
    from grader.web.reports.publish import publish

    if not source:
        raise GraderError(f"Give {SYSTEMS_THAT_TAKE_GRADES[lms].SHEET}, to be filled in: grader export {lms} FILE.csv")
    with Gradebook.open(out) as book:
        present = book.exercises()
        chosen = list(dict.fromkeys(wanted or present))
        if not set(chosen) <= set(present) or (len(chosen) != 1 and not wanted):
            raise GraderError(
                "Choose one exercise with --exercise, or repeat that to add several up in one column. The gradebook"
                f" has: {', '.join(present) or 'none'}."
            )
        refuse_outdated(book, chosen, course_folder)
        refresh_schedule(book, course_folder)
        if groups:
            remember_groups(book, read_groups(groups), chosen)
        system = SYSTEMS_THAT_TAKE_GRADES[lms]
        filled = fill_in(system, source, book, chosen, column, points)
        feedback = feedback_files(system, book, list(filled.final.values()))
        publish(book)
    stem = f"{lms}-{chosen[0]}{f'-and-{len(chosen) - 1}-more' if len(chosen) > 1 else ''}"
    grades, archive = to / f"{stem}-grades.csv", to / f"{stem}-feedback.zip"
    write_atomically(grades, filled.sheet)
    say(f"Wrote {grades}: {counted(filled.grades, 'grade')} in the column {filled.column!r}.")
    if filled.own_points and filled.own_points != filled.points:
        own = f"{format_points(filled.own_points)} points of {listed(chosen)}"
        say(f"The {own} are scaled to the column's {format_points(filled.points)}.")
    if feedback:
        write_atomically(archive, zipped(feedback))
        kind = "feedback notebook" if system.TAKES_NOTEBOOKS else "feedback page"
        say(f"Wrote {archive}: {counted(len(feedback), kind)}.")
    else:
        archive.unlink(missing_ok=True)  # An earlier one would be out of date.
    for why in dict.fromkeys(filled.undelivered.values()):
        pages = [str(out / page) for page, each in filled.undelivered.items() if each == why]
        shown = listed(pages) if len(pages) <= 3 else f"{len(pages):,} of the pages in {out / 'feedback'}"
        say(f"Send {shown} yourself, since {why}", "yellow")
    if feedback:
        say(system.ADVICE)
    if filled.outstanding:
        say(
            f"Outstanding, and left out of the CSV ({len(filled.outstanding)}):\n  " + "\n  ".join(filled.outstanding),
            "yellow",
        )
    for remark in filled.remarks:
        say(remark, "yellow")


def _to_gradescope(course_folder: Path | None, wanted: list[str] | None, to: Path) -> None:
    """Writes the autograder's zip, and says how to set up the assignment."""
    from grader.cli.output.terminal import say
    from grader.cli.platforms.gradescope import autograder_zip
    from grader.common.wording import format_points
    from grader.course.folder import Course
    from grader.execution.runner import Runner

    course = Course.open(course_folder)
    with Runner(course.secrets, modules=course.modules) as runner:
        exercises = build_and_report(course, wanted, runner, None)
    names = [exercise.name for exercise in exercises]
    write_atomically(to / "gradescope.zip", autograder_zip(course, names))
    questions = [question for exercise in exercises if exercise.bundle for question in exercise.bundle.key.questions]
    regular = sum(question.points for question in questions if not question.BY_PERSON and not question.is_extra)
    by_person = sum(question.points for question in questions if question.BY_PERSON and not question.is_extra)
    extra = sum(question.points for question in questions if question.is_extra)
    say(f"Wrote {to / 'gradescope.zip'}, for {', '.join(names)}. It holds the solutions: keep it from students.")
    say(f"Set the autograder's points to {format_points(regular)}.")
    if extra:
        say(f"Extra credit, worth {format_points(extra)}, comes on top: leave it out of the points that you set.")
    say("Its default container leaves a notebook about 470 MB and, unless grader.toml sets another time, 60 s.")
    say(
        "Enable manual grading, and add a question worth 0 points with no ceiling on its score: there a person gives"
        " the points of any answer that the autograder leaves undecided."
    )
    if by_person:
        say(f"Add manual questions for the {format_points(by_person)} points of answers that a person always marks.")
    say('Students see results at once only where an exercise has mode="practice", and else when you publish grades.')


def _to_classroom50(course_folder: Path | None, release: Path | None, wanted: list[str] | None, to: Path) -> None:
    """Writes the autograder's folder, from an existing release or else from the course."""
    from grader.cli.output.terminal import say
    from grader.cli.platforms.classroom50 import autograder_files
    from grader.course.folder import Course
    from grader.course.packaging import PYTHON, installation
    from grader.course.release.contents import MANIFEST, earlier_files, release_files, write_release
    from grader.execution.runner import Runner

    if release:
        if not (release / MANIFEST).is_file() or wanted:
            raise GraderError(
                f"Give either a folder that `grader release` wrote, or --exercise. {release} with these options is"
                " neither."
            )
        files = {name: (release / name).read_bytes() for name in earlier_files(release)}
    else:
        course = Course.open(course_folder)
        with Runner(course.secrets, modules=course.modules) as runner:
            files = release_files(course, build_and_report(course, wanted, runner, None)) | installation(
                course.requirements
            )
    write_release(to / "classroom50", autograder_files(files))
    say(
        f"Wrote {to / 'classroom50'}. Copy its contents to CLASSROOM/autograders/ASSIGNMENT/ in your classroom50"
        " repository,"
    )
    say(f'and set the assignment\'s runtime to {{"python": "{PYTHON}"}}. Scores there are in hundredths of a point.')
