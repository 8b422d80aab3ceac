"""What `submit` and the course's site send each other as JSON, and what a personal link looks like."""

import re

from grader.common.base import Record
from grader.common.results import Verdict

MOST_BYTES = 50 * 2**20  # for a notebook and the files beside it
TOO_LARGE = (
    f"It is larger than the limit of {MOST_BYTES // 2**20} MB. Clear the notebook's outputs, save it, and hand it in"
    " again."
)
# The secret part of a link has a form of its own, so that it can be found and removed wherever it turns up.
LINK_TOKEN = re.compile(r"link_[0-9a-f]{40}")
_REMOVED = "link_removed"
ASK_FIRST = 409  # The HTTP status of a reply that holds a question for the student. Nothing is stored yet.
_NO_WORK = re.compile(r"|import grader|from grader import submit|(grader\.)?(submit|hint)\([^()]*\)")


class Upload(Record, frozen=True):
    """A notebook to hand in, and the files beside it that it needs."""

    name: str
    notebook: bytes
    files: dict[str, bytes] = {}  # By their paths from the notebook's folder.
    can_confirm: bool = False  # The student is there to be asked, and hasn't been yet.

    @property
    def size(self) -> int:
        return len(self.notebook) + sum(map(len, self.files.values()))


class ShownMark(Record, frozen=True):
    """What a student is told of one answer."""

    id: str
    verdict: Verdict
    score: float | None
    max_score: float
    feedback: str


class Receipt(Record, frozen=True, kw_only=True):
    """The proof that a hand-in is stored and, once it is graded, what the student may see of its marks."""

    number: int
    heading: str
    remarks: tuple[str, ...]  # On lateness and tries.
    page: str  # The path of its page on the site.
    wait_seconds: float = 0  # When to ask again. It is 0 if there is nothing to wait for.
    summary: str = ""
    notes: tuple[str, ...] = ()
    marks: tuple[ShownMark, ...] = ()


def is_no_work(source: str) -> bool:
    """Whether a code cell only hands in or asks for a hint, or is empty. Such a cell changes no answer."""
    return all(_NO_WORK.fullmatch(statement.strip()) for statement in re.split(r"[;\n]", source))


def without_links(text: str) -> str:
    return LINK_TOKEN.sub(_REMOVED, text)


def file_without_links(content: bytes) -> bytes:
    return re.sub(LINK_TOKEN.pattern.encode(), _REMOVED.encode(), content)
