"""Sends a notebook to the course's site, and waits for its marks. It needs no library that a student may lack."""

import os
import time
import urllib.error
import urllib.request
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urljoin

import msgspec

from grader.common.base import GraderError
from grader.common.site_protocol import (
    ASK_FIRST,
    LINK_TOKEN,
    MOST_BYTES,
    TOO_LARGE,
    Receipt,
    Upload,
    file_without_links,
)
from grader.common.wording import code
from grader.notebooks.reading import Unreadable, read_notebook
from grader.student import practice_key
from grader.student.files_needed import files_needed

_REPLY_SECONDS = 120
_MOST_WAIT = 600  # seconds, for the marks
_TRIES_WHEN_BUSY = 4


class NoReply(GraderError):
    """The site couldn't be reached, or its reply didn't come. A hand-in may have been stored all the same."""


class NotSignedIn(GraderError):
    """The site doesn't know the link."""


class NeedsConfirming(GraderError):
    """Nothing is stored yet, because handing in has a cost that the student should hear of. The message says which."""


@dataclass(frozen=True)
class Site:
    """A course's site, and what proves to it who the student is."""

    address: str  # It ends in a slash.
    token: str = field(repr=False)

    @classmethod
    def from_link(cls, link: str) -> "Site":
        address, _, rest = link.strip().strip("<>\"'").partition("/join/")
        if not address.lower().startswith(("http://", "https://")) or not (token := LINK_TOKEN.match(rest)):
            raise GraderError(
                "That isn't a whole personal link. It starts with https:// or http://, and has /join/link_ in it. "
                "Copy it"
                " again from your instructor's message, and not from the browser's address bar."
            )
        return cls(f"{address}/", token[0])

    @classmethod
    def from_environment(cls) -> "Site | None":
        """Returns the site that GRADER_LINK names or, on a JupyterHub, the one that GRADER_SITE does."""
        if link := os.environ.get("GRADER_LINK"):
            return cls.from_link(link)
        address, token = os.environ.get("GRADER_SITE"), os.environ.get("JUPYTERHUB_API_TOKEN")
        return cls(f"{address.rstrip('/')}/", token) if address and token else None

    def hand_in(self, upload: Upload) -> Receipt:
        """Returns the receipt, or raises `GraderError` with the reason why there is none."""
        try:
            return self._request("api/hand-ins", msgspec.json.encode(upload))
        except NoReply as error:
            raise NoReply(
                f"{error} There is no receipt, so hand it in again. Sending the same work twice costs no try."
            ) from None

    def with_marks(self, receipt: Receipt) -> Receipt:
        """Waits for the hand-in to be graded. It gives up after a while, and then returns a receipt without marks."""
        started = time.monotonic()
        while receipt.wait_seconds and (waited := time.monotonic() - started) < _MOST_WAIT:
            time.sleep(max(receipt.wait_seconds, waited / 30))
            with suppress(NoReply):  # The site may be starting again.
                receipt = self._request(f"api/hand-ins/{receipt.number}")
        return receipt

    def page_of(self, receipt: Receipt) -> str:
        return urljoin(self.address, receipt.page)

    def _request(self, path: str, body: bytes | None = None, tries: int = _TRIES_WHEN_BUSY) -> Receipt:
        request = urllib.request.Request(self.address + path, body, {"Content-Type": "application/json"})
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=_REPLY_SECONDS) as reply:
                return msgspec.json.decode(reply.read(), type=Receipt)
        except urllib.error.HTTPError as error:
            if error.code == 429 and tries > 1:
                time.sleep(1)
                return self._request(path, body, tries - 1)
            with suppress(msgspec.DecodeError, KeyError):
                kind = {401: NotSignedIn, ASK_FIRST: NeedsConfirming}.get(error.code, GraderError)
                raise kind(msgspec.json.decode(error.read(), type=dict[str, str])["error"]) from None
            cause = "the file is too large for its proxy" if error.code == 413 else f"error {error.code}"
        except (OSError, HTTPException, ValueError) as error:
            cause = str(getattr(error, "reason", error))
        except msgspec.DecodeError:
            cause = "something else answered in its place, perhaps a login page"
        raise NoReply(f"The site at {self.address} didn't answer: {code(cause)}.")


def _name_from(folder: Path, file: Path) -> str:
    """Returns a file's path from the notebook's folder. One from elsewhere goes right beside the notebook."""
    file, folder = file.resolve(), folder.resolve()
    return file.relative_to(folder).as_posix() if file.is_relative_to(folder) else file.name


def upload_of(name: str, content: bytes, folder: Path, more_files: Iterable[str | Path] = ()) -> Upload:
    """Returns a notebook as it is to be sent: with the files from its folder that it needs, and without any link."""
    if len(content) > MOST_BYTES:
        raise GraderError(TOO_LARGE)
    try:
        cells = read_notebook(content).cells
    except Unreadable as error:
        raise GraderError(str(error)) from None
    given: Sequence[int] = ()
    with suppress(GraderError):
        given = list(key.data.values()) if (key := practice_key.key_in(cells)) else ()
    try:
        files = files_needed(folder, cells, given) | {
            _name_from(folder, Path(path)): Path(path).read_bytes() for path in more_files
        }
    except OSError as error:
        raise GraderError(f"{error.filename} can't be read: {error.strerror}.") from None
    upload = Upload(name, file_without_links(content), files)
    if upload.size > MOST_BYTES:
        raise GraderError(f"With {', '.join(files)} beside it: {TOO_LARGE}")
    return upload
