"""Where the bundled course and a student's data are, and how files get written."""

import os
import re
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# Inside the package once it is installed, and beside it in a checkout.
KIT = PACKAGE / "kit" if (PACKAGE / "kit").is_dir() else PACKAGE.parent
_CLUTTER = re.compile(r"\..*|__pycache__|__MACOSX|node_modules|Thumbs\.db|.*\.pyc|.*~")


def upwards(*starts: Path) -> list[Path]:
    """These folders and all above them, and last the bundled kit."""
    return [*(folder for start in starts for folder in (start.absolute(), *start.absolute().parents)), KIT]


def spare_folder() -> Path:
    """For a download whose place is taken by another file, or can't be written to."""
    return Path(os.path.expanduser("~"), ".cache", "grader-kit")


def find_data(name: str, folders: Iterable[Path], checksum: int | None) -> Path:
    found = [path for folder in folders for path in (folder / "data" / name, folder / name) if path.is_file()]
    if not found:
        raise FileNotFoundError(f"{name} is missing. Put it beside the notebook, or in a folder there called data.")
    # A namesake from another course may lie nearer than the exercise's own file.
    return next((path for path in found if checksum and zlib.crc32(path.read_bytes()) == checksum), found[0])


def write_whole(path: Path, content: bytes) -> None:
    """A reader, a crash or a full disk finds the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def files_under(folder: Path) -> list[str]:
    """By their paths inside it, without what is hidden, a cache or an environment."""
    found = []
    for place, folders, files in os.walk(folder):
        folders[:] = [
            each for each in folders if not _CLUTTER.fullmatch(each) and not Path(place, each, "pyvenv.cfg").exists()
        ]
        found += [Path(place, each).relative_to(folder).as_posix() for each in files if not _CLUTTER.fullmatch(each)]
    return sorted(found)


def overlaps(name: str, others: Collection[str]) -> bool:
    """Whether a file could not lie among these: it has the path of one or of its folder, or lies under one."""
    inside, above = f"{name}/", (name[:at] for at, letter in enumerate(f"{name}/") if letter == "/")
    return any(each in others for each in above) or any(each.startswith(inside) for each in others)
