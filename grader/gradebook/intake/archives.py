"""Walks folders and zips as one tree of files. Nothing is unpacked to disk, and no link is followed."""

import io
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from grader.lms.interface import Parts
from grader.notebooks.reading import MAX_BYTES, Unreadable, too_large

MAX_ENTRIES = 100_000
_BYTES_TO_LIST_AN_ENTRY = 400  # Far more than an entry usually takes in the zip's directory.
_NAME_IS_UTF8 = 0x800  # One of an entry's flags.
MAX_ZIP_DEPTH = 3
MAX_UNPACKED = 20 * 1024**3  # A download's contents, the zips inside it included.
MAX_INNER_UNPACKED = 1024**3
MAX_INNER_BYTES = 200 * 1024**2
_LINK = "It is a symbolic link, and links are not followed."
_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "node_modules", "site-packages"}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, NotImplementedError)


@dataclass(frozen=True)
class File:
    """A file in a folder or a zip. Read it before asking for the next, since its zip may be closed by then."""

    parts: Parts
    size: int
    open: Callable[[], IO[bytes]]

    def read(self, most: int = MAX_BYTES) -> bytes:
        with self._stream() as stream:
            if self.size > most:
                raise Unreadable(
                    too_large() if most == MAX_BYTES else f"The zip is larger than the limit of {most // 2**20} MB."
                )
            return stream.read(most + 1)

    def head(self, size: int = 4096) -> bytes:
        """Returns the file's first bytes."""
        with self._stream() as stream:
            return stream.read(size)

    @contextmanager
    def _stream(self) -> Iterator[IO[bytes]]:
        try:
            with self.open() as stream:
                yield stream
        except _ZIP_ERRORS as error:
            cause = (
                "it is protected by a password"
                if "encrypted" in str(error)
                else getattr(error, "strerror", None) or error
            )
            raise Unreadable(f"The file can't be read: {cause}.") from None


@dataclass(frozen=True)
class Refused:
    """A file or folder that wasn't opened, and why."""

    parts: Parts
    cause: str


def walk(path: Path, skip: Collection[Path] = ()) -> Iterator[File | Refused]:
    """Yields every file under `path`, apart from the folders in `skip`.

    A zip inside it counts as a folder of its name.
    """
    if path.is_dir():
        yield from _folder(path, (), skip)
    else:
        file = File((_text(path.name),), path.stat().st_size, partial(io.FileIO, path))
        yield from _zip(file, (), 1, [MAX_UNPACKED], on_disk=True) if _is_zip(file.parts) else [file]


def _folder(folder: Path, above: Parts, skip: Collection[Path]) -> Iterator[File | Refused]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield Refused(above or (_text(folder.name),), f"The folder can't be read: {error.strerror}.")
        return
    for entry in entries:
        parts, path = (*above, _text(entry.name)), Path(entry.path)
        if _is_clutter(parts[-1:]):
            continue
        if entry.is_symlink():
            yield Refused(parts, _LINK)
        elif entry.is_dir():
            if path.resolve() not in skip and len(parts) < 50:
                yield from _folder(path, parts, skip)
        elif entry.is_file():
            file = File(parts, entry.stat().st_size, partial(io.FileIO, path))
            yield from _zip(file, parts, 1, [MAX_UNPACKED], on_disk=True) if _is_zip(parts) else [file]


def _zip(file: File, above: Parts, depth: int, allowance: list[int], on_disk: bool = False) -> Iterator[File | Refused]:
    """Yields the files in a zip. `allowance` holds the number of bytes that the outermost zip may still unpack to."""
    try:
        if depth > MAX_ZIP_DEPTH:
            raise Unreadable(f"Zips are opened only {MAX_ZIP_DEPTH} deep.")
        with file.open() if on_disk else io.BytesIO(file.read(MAX_INNER_BYTES)) as stream, _opened(stream) as archive:
            entries = [(entry, _parts_of(entry)) for entry in archive.infolist() if not entry.is_dir()]
            entries = [(entry, parts) for entry, parts in entries if parts and not _is_clutter(parts)]
            # An entry past its own limit is refused unread, so it takes no more than that.
            size = sum(min(entry.file_size, MAX_INNER_BYTES) + 4096 for entry, _ in entries)
            if size > (most := allowance[0] if on_disk else min(allowance[0], MAX_INNER_UNPACKED)):
                raise Unreadable(f"The zip unpacks to more than the limit of {most // 2**20:,} MB.")
            allowance[0] -= size
            for entry, parts in sorted(entries, key=lambda each: each[1]):
                inner = File(
                    (*above, *(part for part in parts if part != "..")), entry.file_size, partial(archive.open, entry)
                )
                if cause := _objection(entry, parts):
                    yield Refused(inner.parts or file.parts, cause)
                else:
                    yield from (_zip(inner, inner.parts, depth + 1, allowance) if _is_zip(parts) else [inner])
    except Unreadable as error:
        yield Refused(file.parts, str(error))
    except _ZIP_ERRORS:
        yield Refused(file.parts, "The zip is damaged or cut off, or is no zip at all.")


def _opened(stream: IO[bytes]) -> zipfile.ZipFile:
    # Listing millions of entries would itself take long, so the zip's own totals are read first.
    totals = zipfile._EndRecData(stream)  # type: ignore[attr-defined]
    entries, directory_bytes = totals[4:6] if totals else (0, 0)
    if entries > MAX_ENTRIES or directory_bytes > _BYTES_TO_LIST_AN_ENTRY * MAX_ENTRIES:
        raise Unreadable(f"The zip has more than the limit of {MAX_ENTRIES:,} entries.")
    return zipfile.ZipFile(stream)


def _objection(entry: zipfile.ZipInfo, parts: Parts) -> str:
    """Returns why an entry of a zip must not be opened, or ""."""
    if ".." in parts:
        return "Its path in the zip leads outside the zip (../), so it was not opened."
    if stat.S_ISLNK(entry.external_attr >> 16):
        return _LINK
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others unpack without bound.
        return "It is packed with an unusual method. Make an ordinary (deflate) zip."
    return ""


def _parts_of(entry: zipfile.ZipInfo) -> Parts:
    name = entry.filename
    if not entry.flag_bits & _NAME_IS_UTF8:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return tuple(unicodedata.normalize("NFC", part) for part in re.split(r"[/\\]", name) if part not in ("", "."))


def _text(name: str) -> str:
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))


def _is_zip(parts: Parts) -> bool:
    return parts[-1].lower().endswith(".zip")


def _is_clutter(parts: Parts) -> bool:
    return any((part.startswith((".", "~$")) and part != "..") or part.lower() in _CLUTTER for part in parts)
