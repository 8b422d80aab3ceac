"""Opens the port on which review is served, and makes each marker's link."""

import getpass
import ipaddress
import logging
import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import flask
import waitress

from grader.common.base import GraderError
from grader.gradebook.store import Gradebook

_THREADS = 8


class Listener:
    """A listening socket, and the address at which markers reach it. `url` is that of a proxy in front of it."""

    def __init__(self, host: str, port: int, url: str | None) -> None:
        try:
            public = urlsplit(url or "")
        except ValueError:
            public = urlsplit("")
        if url and (public.scheme not in ("http", "https") or not public.hostname):
            raise GraderError(f"--url takes an address such as https://marking.example.org, and not {url}.")
        try:
            self.socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise GraderError(f"Port {port} of {host} can't be used: {error.strerror}.") from None
        bound, port = self.socket.getsockname()[:2]
        self.is_exposed = not ipaddress.ip_address(bound).is_loopback
        name = (
            socket.gethostname() if ipaddress.ip_address(bound).is_unspecified else f"[{host}]" if ":" in host else host
        )
        self.address = url.rstrip("/") if url else f"http://{name}:{port}"
        self.prefix = public.path.rstrip("/")
        # Other machines may know this one by any name.
        self.trusted_hosts = (
            None if self.is_exposed else ["127.0.0.1", "localhost", name, *filter(None, [public.hostname])]
        )

    def serve(self, app: flask.Flask) -> None:
        """Serves the application until the process is interrupted."""
        logging.getLogger("waitress").setLevel(logging.ERROR)
        waitress.serve(
            app,
            sockets=[self.socket],
            threads=_THREADS,
            url_prefix=self.prefix,
            max_request_body_size=2**20,
            outbuf_overflow=2**28,  # A page must not need the disk, which may be full.
            _quiet=True,
        )


def links_for(book: Gradebook, markers: Sequence[str], renew: bool = False) -> dict[str, str]:
    """Returns each marker's token. Tokens are stored, so that links outlast a restart unless `renew` is set."""
    names = list(dict.fromkeys(" ".join(marker.split()) for marker in markers)) or [_own_name()]
    if not all(names):
        raise GraderError("--marker needs a name.")
    with book.writing():
        known = {} if renew else book.recall("markers", dict[str, str])
        known |= {name: secrets.token_urlsafe(24) for name in names if name not in known}
        book.remember("markers", known)
    return {name: known[name] for name in names}


def _own_name() -> str:
    with suppress(KeyError, OSError):  # A container's user may have none.
        return getpass.getuser()
    return "instructor"
