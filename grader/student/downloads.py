"""Fetches an exercise's files from where its release is served, for a notebook that is opened alone."""

import urllib.parse
import urllib.request
import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

from grader.common.base import GraderError
from grader.common.paths import find_data, spare_folder, write_atomically
from grader.common.wording import code

_SECONDS = 60  # without a byte
_AT_ONCE = 8


def fetch_missing(address: str, checksums: Mapping[str, int], folders: Sequence[Path], home: Path) -> None:
    """Downloads each file that isn't in `folders` into data/ under `home`. `checksums` are by path in data/."""

    def fetch(name: str) -> None:
        with suppress(FileNotFoundError):
            if zlib.crc32(find_data(name, folders, checksums[name]).read_bytes()) == checksums[name]:
                return None
        content = _downloaded(address, name, checksums[name])
        with suppress(OSError):
            if not (home / "data" / name).exists():
                return write_atomically(home / "data" / name, content)
        return write_atomically(spare_folder() / "data" / name, content)

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        list(threads.map(fetch, checksums))


def _downloaded(address: str, name: str, checksum: int) -> bytes:
    place = f"{address}data/{urllib.parse.quote(name)}"
    by_hand = f"Or get the file from your course, and put it beside the notebook as {code(f'data/{name}')}."
    try:
        with urllib.request.urlopen(place, timeout=_SECONDS) as reply:
            content: bytes = reply.read()
    except (OSError, HTTPException) as error:
        message = f"{code(place, 400)} couldn't be fetched: {code(str(error))}."
        raise GraderError(f"{message} See that you are online, and run this cell again. {by_hand}") from None
    if zlib.crc32(content) != checksum:
        raise GraderError(
            f"{code(place, 400)} isn't the file that this notebook was made with. It may be a login page, or the course"
            f" may have a newer notebook: ask your instructor. {by_hand}"
        )
    return content
