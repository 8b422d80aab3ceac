"""Where a release is served: the address of its plain files and, on GitHub, that of its notebooks in Colab."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from grader.common.base import GraderError

_ON_GITHUB = (
    r"(?:www\.)?github\.com/([^/]+)/([^/]+?)(?:\.git)?(?:/(?:tree|blob|raw)/(?:refs/(?:heads|tags)/)?(.+))?",
    r"raw\.githubusercontent\.com/([^/]+)/([^/]+)(?:/(?:refs/(?:heads|tags)/)?(.+))?",
)


@dataclass(frozen=True)
class Address:
    """The base addresses of a release that is served."""

    files: str  # Both end in a slash.
    colab: str = ""

    @classmethod
    def read(cls, text: str) -> "Address":
        """Parses the `--url` option. A GitHub address is turned into those of its raw files and of Colab."""
        try:
            parts = urlsplit(text.strip())
            host = parts.netloc.encode("idna").decode().lower()
            is_fit = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_fit = False
        if not is_fit or not re.fullmatch(r"[\w.:@\[\]-]+", host):
            raise GraderError(f"--url takes an address that starts with https:// or http://, and {text!r} is none.")
        if "@" in host or parts.query:
            raise GraderError(
                "--url takes a folder that anyone can read, with no password or `?` in its address: every student"
                " gets it, and the files' paths are added to its end."
            )
        place = host + quote(parts.path.rstrip("/"), safe="/%~@+:")
        if found := next(filter(None, (re.fullmatch(each, place) for each in _ON_GITHUB)), None):
            owner, repository, rest = found[1], found[2], found[3] or "HEAD"
            return cls(
                f"https://raw.githubusercontent.com/{owner}/{repository}/{rest}/",
                f"https://colab.research.google.com/github/{owner}/{repository}/blob/{rest}/",
            )
        return cls(f"{parts.scheme}://{place}/")
