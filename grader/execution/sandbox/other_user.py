"""For a container in which we are root and no other layer guards the files: each kernel gets a user of its own."""

import os
from pathlib import Path

_FIRST_ID, _IDS = 20_000, 40_000  # Within the 65,536 that a container usually has.


def become(folder: Path) -> None:
    """It can then read only `folder` and what anybody may, and signal nothing but its own processes."""
    user = _FIRST_ID + os.getpid() % _IDS
    folder.parent.chmod(folder.parent.stat().st_mode | 0o011)
    for each in (folder, folder / "work"):
        os.chown(each, user, user)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
