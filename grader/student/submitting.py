"""`submit`, which hands a notebook in to the course's site from inside it, and shows the receipt and the marks."""

import getpass
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from grader.common.base import GraderError
from grader.common.site_protocol import Receipt, ShownMark, Upload
from grader.common.wording import VERDICTS, code, format_points, listed
from grader.student import api, cards
from grader.student.saved_notebook import notebook_to_hand_in
from grader.student.site_client import NoReply, Site, upload_of

_SHORT_WAIT = 30  # seconds
_site: Site | None = None  # Only the kernel remembers it, since the next person at this computer may be another.


def submit(link: str | None = None, notebook: str | Path | None = None, files: Iterable[str | Path] = ()) -> None:
    """Hands in this notebook, waits, and shows its marks. It asks for your personal link if it needs one.

    `notebook` names another file to hand in. Your own modules and data go along if the notebook names them, and
    `files` adds others. Under grading, this does nothing.
    """
    global _site
    if api.recorder:
        return
    if link and link.lower().endswith(".ipynb") and not notebook:
        link, notebook = None, link
    try:
        # The notebook comes first, because JupyterLab doesn't save on request just after it has shown a prompt.
        saved, saved_at = notebook_to_hand_in(notebook), time.monotonic()
        site = Site.from_link(link) if link else _site or Site.from_environment() or _ask_for_link()
        if time.monotonic() > saved_at + _SHORT_WAIT:  # They may have gone on typing while the prompt was open.
            saved = notebook_to_hand_in(notebook)
        upload = upload_of(
            saved.path.name, saved.content, saved.path.parent, [files] if isinstance(files, str) else files
        )
        _site = None  # A link that has been revoked is asked for again.
        receipt = site.hand_in(upload)
    except GraderError as error:
        cards.message("wrong", "No receipt" if isinstance(error, NoReply) else "Not handed in", str(error)).show()
        return
    _site = site
    tone = "partial" if saved.caution else "correct"
    cards.message(tone, receipt.heading, saved.caution, files_in_words(upload), *receipt.remarks).show()
    with suppress(GraderError, KeyboardInterrupt):  # It is stored, whatever happens now.
        receipt = site.with_marks(receipt)
    cards.message("note", *marks_in_words(receipt, site)).show()


def files_in_words(upload: Upload) -> str:
    return f"It went with {listed(map(code, upload.files))}." if upload.files else ""


def marks_in_words(receipt: Receipt, site: Site) -> list[str]:
    """Returns a heading and the lines below it: each mark with its feedback, and where to read more."""
    heading = receipt.summary or "It is stored, and its marks will be on the site. You needn't wait for them."
    return [heading, *receipt.notes, *map(_mark_in_words, receipt.marks), f"On the site: {site.page_of(receipt)}"]


def _mark_in_words(mark: ShownMark) -> str:
    sign, label = VERDICTS[mark.verdict]
    if mark.verdict == "to_review":
        return f"{sign} {code(mark.id)}: {mark.feedback}"
    points = "" if mark.score is None else f", {format_points(mark.score)} of {format_points(mark.max_score)}"
    return f"{sign} {code(mark.id)}: {label.lower()}{points}. {mark.feedback}".strip()


def _ask_for_link() -> Site:
    try:
        return Site.from_link(getpass.getpass("Paste your personal link to the course's site, and press Enter: "))
    except (NotImplementedError, EOFError):  # The notebook is being run by a program, with nobody to ask.
        raise GraderError("It needs your personal link. Give it as `submit(link)`, or set GRADER_LINK.") from None
