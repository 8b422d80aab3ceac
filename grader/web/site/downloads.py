"""Hands out stubs, what was handed in, and the files that a stub fetches for itself when it is opened alone.

A notebook has no cookie and must hold no personal link. So each exercise's files are at an address of their own, which
only its stub knows, and which gives nothing else.
"""

import io
import secrets
import time
from functools import cache

import flask

from grader.common.base import digest
from grader.course.build.stub import CHECKER, fetching_from
from grader.course.packaging import own_wheel, zipped
from grader.gradebook.site.accounts import secret_for
from grader.gradebook.site.built_exercises import students_file, students_files
from grader.gradebook.site.course_watcher import PROBLEMS
from grader.gradebook.site.hand_ins import HandIn
from grader.web.site.context import book, offered, site, site_address

public = flask.Blueprint("files", __name__)
_BUILD_SECONDS = 20  # How long a download waits for an exercise's first build.


def stub_download(exercise: str, with_data: bool) -> flask.Response:
    """Returns the exercise's stub as a download, alone or in a zip with its data."""
    folder, name, give_up = book().folder, f"{exercise}.ipynb", time.monotonic() + _BUILD_SECONDS
    while not (names := students_files(folder, exercise)):
        if time.monotonic() > give_up or exercise in book().recall(PROBLEMS, dict[str, str]):
            flask.abort(503, "This exercise isn't ready yet. Try again in a minute, and then tell your instructor.")
        with site().waiting():
            time.sleep(0.2)
    address = f"{site_address()}/files/{_secret_of(exercise)}/"
    stub = fetching_from(students_file(folder, exercise, name), address, digest(_checker())[:12])
    if not with_data:
        return attachment(stub, name)
    files = {each: students_file(folder, exercise, each) for each in names} | {name: stub}
    return attachment(zipped({f"{exercise}/{each}": content for each, content in files.items()}), f"{exercise}.zip")


def hand_in_download(hand_in: HandIn) -> flask.Response:
    """Returns a handed-in notebook as a download or, if files came with it, a zip of them all."""
    notebook, files = book().kept(hand_in.file), book().own_files(hand_in.attempt)
    if not files:
        return attachment(notebook, hand_in.name)
    return attachment(zipped(files | {hand_in.name: notebook}), f"receipt-{hand_in.id}.zip")


@public.get("/files/<secret>/<path:name>")
def file(secret: str, name: str) -> flask.Response:
    for exercise in offered().summaries:
        if secrets.compare_digest(secret.encode(), _secret_of(exercise).encode()):
            if name == CHECKER:
                return attachment(_checker(), "grader-kit.zip")
            if name.startswith("data/") and name in students_files(book().folder, exercise):
                return attachment(students_file(book().folder, exercise, name), name.rpartition("/")[2])
    return flask.abort(404)


def attachment(content: bytes, name: str) -> flask.Response:
    """Returns a file to be saved. No browser shows it as a page, whatever it holds."""
    response = flask.send_file(io.BytesIO(content), "application/octet-stream", as_attachment=True, download_name=name)
    response.headers["Cache-Control"] = "no-store"
    return response


def _secret_of(exercise: str) -> str:
    return secret_for(site().key, f"files of {exercise}")[:24]


@cache
def _checker() -> bytes:
    return own_wheel()[1]
