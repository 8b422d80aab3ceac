"""`submit`, which hands a notebook in to the course's site from inside it, and shows the receipt and the marks."""

import getpass
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from grader.common.base import GraderError, require
from grader.common.site_protocol import Receipt, ShownMark
from grader.common.wording import VERDICTS, code, format_points
from grader.student import api, cards
from grader.student.saved_notebook import notebook_to_hand_in
from grader.student.site_client import NeedsConfirming, NoReply, NotSignedIn, Site, upload_of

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
    more_files = [files] if isinstance(files, str | Path) else list(files)

    def hand_in(can_confirm: bool) -> tuple[Receipt, str]:
        """Reads the notebook anew each time, since the student may have gone on typing while a prompt was open."""
        saved = notebook_to_hand_in(notebook)
        upload = upload_of(saved.path.name, saved.content, saved.path.parent, more_files)
        return site.hand_in(replace(upload, can_confirm=can_confirm)), saved.caution

    try:
        _site = site = Site.from_link(link) if link else _site or Site.from_environment() or _ask_for_link()
        try:
            receipt, caution = hand_in(can_confirm=True)
        except NeedsConfirming as question:
            require(is_confirmed(str(question)), "Nothing has changed on the site.")
            receipt, caution = hand_in(can_confirm=False)
    except GraderError as error:
        _site = None if isinstance(error, NotSignedIn | NoReply) else _site  # The link is then asked for again.
        cards.message("wrong", "No receipt" if isinstance(error, NoReply) else "Not handed in", str(error)).show()
        return
    cards.message("partial" if caution else "correct", receipt.heading, caution, *receipt.remarks).show()
    with suppress(GraderError, KeyboardInterrupt):  # It is stored, whatever happens now.
        receipt = site.with_marks(receipt)
    cards.message("note", *marks_in_words(receipt, site)).show()


def is_confirmed(question: str) -> bool:
    """Asks the student whether to hand in all the same. Where nobody can be asked, the answer is yes."""
    try:
        return input(f"{question} Type yes to hand in: ").strip().casefold() in ("y", "yes")
    except (NotImplementedError, EOFError):
        return True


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
