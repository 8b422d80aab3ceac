"""Opens the port on which review or the site is served, and makes each marker's link to review."""

import getpass
import ipaddress
import logging
import secrets
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import flask
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server

from grader.common.base import GraderError
from grader.gradebook.store import Gradebook

_THREADS = 12
_MOST_CONNECTIONS = 450  # Each may hold a file open too, and a process may usually have 1,024.
_ARRIVED = "arrived"  # No client can send it, since the names of their headers are put in capitals.


class Listener:
    """A listening socket, and the address at which people reach it. `url` is that of a proxy in front of it."""

    def __init__(self, host: str, port: int, url: str | None) -> None:
        try:
            public = urlsplit(url or "")
        except ValueError:
            public = urlsplit("")
        if url and (public.scheme not in ("http", "https") or not public.hostname):
            raise GraderError(f"--url takes an address such as https://marking.example.org, and not {url}.")
        try:
            self.socket = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
            )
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

    def serve(self, app: flask.Flask, most_bytes: int = 2**20) -> None:
        """Serves the application until the process is interrupted. A request's body may have `most_bytes`."""
        logging.getLogger("waitress").setLevel(logging.ERROR)
        server: Any = create_server(
            app,
            sockets=[self.socket],
            threads=_THREADS,
            url_prefix=self.prefix,
            max_request_body_size=most_bytes,
            outbuf_overflow=2**28,  # A page must not need the disk, which may be full.
            connection_limit=_MOST_CONNECTIONS,
            channel_timeout=30,
            cleanup_interval=5,
            asyncore_use_poll=True,
            recv_bytes=2**18,
        )
        server.channel_class = _TimedChannel
        server.run()


class _TimedParser(HTTPRequestParser):
    """Notes when a request's last byte came, since it may then wait a while for a thread."""

    def received(self, data: bytes) -> int:
        used = super().received(data)
        if self.completed:
            self.headers[_ARRIVED] = str(time.time())  # type: ignore[index]
        return used


class _TimedChannel(HTTPChannel):
    parser_class = _TimedParser


def arrival() -> datetime:
    """Returns the second in which the present request had arrived in full."""
    return datetime.fromtimestamp(int(float(flask.request.environ.get(f"HTTP_{_ARRIVED}") or time.time())), UTC)


def links_for(book: Gradebook, markers: Sequence[str], renew: bool = False) -> dict[str, str]:
    """Returns each marker's token. Tokens are stored, so that links outlast a restart unless `renew` is set."""
    names = list(dict.fromkeys(" ".join(marker.split()) for marker in markers)) or [own_name()]
    if not all(names):
        raise GraderError("--marker needs a name.")
    with book.writing():
        known = {} if renew else book.recall("markers", dict[str, str])
        known |= {name: secrets.token_urlsafe(24) for name in names if name not in known}
        book.remember("markers", known)
    return {name: known[name] for name in names}


def own_name() -> str:
    """Returns the name under which the person who runs the command stands in the history."""
    with suppress(KeyError, OSError):  # A container's user may have none.
        return getpass.getuser()
    return "instructor"
