"""Why a layer of the sandbox doesn't work on this machine, and what to do about it."""

import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_NOT_LINUX = (
    "Student code is confined only on Linux, and not with --cold. Here the limits are measured, but no resource limit"
    " backs them up, so a notebook can take much memory between two looks."
)
_APPARMOR = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"


def advice_on(failures: Mapping[str, str] | None) -> Iterator[str]:
    """Yields a sentence or two for each layer that failed. `failures` has their errors, or is None off Linux."""
    if failures is None:
        yield _NOT_LINUX
        return
    for layer, error in failures.items():
        what = "Not enough: a separate user" if layer == "permissions" else f"Not in use: {layer}"
        yield f"{what} ({error}). {cure_for(layer, error, platform.release(), _is_set(_APPARMOR))}"


def cure_for(layer: str, error: str, release: str, has_apparmor_rule: bool) -> str:
    """Returns what would make a layer work, going by its error and the Linux release."""
    version = tuple(map(int, re.findall(r"\d+", release)[:2]))
    if layer == "seccomp":
        return "Install the system's libseccomp (libseccomp2 on Debian and Ubuntu)."
    if layer == "permissions":
        return "Close it to other users with `chmod o-rwx`, or put it below a folder that only root can enter."
    if layer == "user":
        return "A user for each kernel needs root, and a Python installation that every user can read."
    if release == "4.4.0" or "gvisor" in release.casefold():  # What gVisor calls itself.
        return "This looks like gVisor, which has no Landlock and refuses some mounts. Use an ordinary container."
    if layer == "landlock" and version < (5, 13):
        return "It needs Linux 5.13, and 6.12 for all that it can do."
    if layer == "landlock":
        return "Add `landlock` to the kernel's lsm= option or, in a container, let its system calls through."
    if has_apparmor_rule:
        return (
            "AppArmor blocks user namespaces, as on Ubuntu 24.04. Give this Python a profile with `userns,`, or run:"
            " sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
        )
    if version < (5, 12):
        return "Its mount_setattr needs Linux 5.12."
    if error.startswith("unshare"):
        return "Set user.max_user_namespaces above 0 or, in Docker, use a seccomp profile that allows unshare."
    return "In Docker, also give --security-opt systempaths=unconfined and apparmor=unconfined, so that it can mount."


def _is_set(path: str) -> bool:
    with suppress(OSError):
        return Path(path).read_text().strip() == "1"
    return False
