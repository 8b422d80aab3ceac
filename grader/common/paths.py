"""Finds the bundled course and a student's data files, and lists and writes files safely."""

import os
import re
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# Inside the package once it is installed, and beside it in a checkout.
KIT = PACKAGE / "kit" if (PACKAGE / "kit").is_dir() else PACKAGE.parent
_CLUTTER = re.compile(r"\..*|__pycache__|__MACOSX|node_modules|Thumbs\.db|.*\.pyc|.*~")


def folders_upwards(*starts: Path) -> list[Path]:
    """Returns these folders and all above them, followed by the bundled course."""
    return [*(folder for start in starts for folder in (start.absolute(), *start.absolute().parents)), KIT]


def spare_folder() -> Path:
    """Returns the folder for a download whose usual place is taken by another file, or can't be written to."""
    return Path(os.path.expanduser("~"), ".cache", "grader-kit")


def find_data(name: str, folders: Iterable[Path], checksum: int | None) -> Path:
    """Returns the data file of this name in or under the folders, and prefers one with the right checksum."""
    found = [path for folder in folders for path in (folder / "data" / name, folder / name) if path.is_file()]
    if not found:
        raise FileNotFoundError(f"{name} is missing. Put it beside the notebook, or in a folder there called data.")
    # A namesake from another course may lie nearer than the exercise's own file.
    return next((path for path in found if checksum and zlib.crc32(path.read_bytes()) == checksum), found[0])


def write_atomically(path: Path, content: bytes) -> None:
    """Writes a file so that a reader, a crash or a full disk finds either the old one or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def files_under(folder: Path) -> list[str]:
    """Returns the relative paths of a folder's files, without hidden files, caches and virtual environments."""
    paths = []
    for place, folders, files in os.walk(folder):
        folders[:] = [
            name for name in folders if not _CLUTTER.fullmatch(name) and not Path(place, name, "pyvenv.cfg").exists()
        ]
        paths += [Path(place, file).relative_to(folder).as_posix() for file in files if not _CLUTTER.fullmatch(file)]
    return sorted(paths)


def path_clashes(name: str, others: Collection[str]) -> bool:
    """Whether a file's path is one of `others`, is a folder of one, or lies under one as if under a folder."""
    inside, above = f"{name}/", (name[:at] for at, letter in enumerate(f"{name}/") if letter == "/")
    return any(each in others for each in above) or any(other.startswith(inside) for other in others)
