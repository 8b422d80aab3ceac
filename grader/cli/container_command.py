"""The advice that `grader grade` gives where it can't confine student code, with the same command for Docker."""

import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from grader.common.paths import KIT

# In the image, only root can enter this folder. So no kernel's user reaches what is mounted below it, whatever the
# permissions of the mounted files are.
_PRIVATE = "/private"


def ways_to_go_on(arguments: Sequence[str], paths: Collection[Path], requirements: Sequence[str]) -> str:
    """Returns the advice. `arguments` and `paths` are the refused command's, and `requirements` the course's."""
    return (
        f"To go on, grade in a container:\n  {docker_build(requirements)}\n  {docker_run(arguments, paths)}\n"
        "Or, if you trust every notebook, add `--sandbox partial` to use only the protections that work here, or"
        " `--sandbox off` to use none."
    )


def docker_build(requirements: Sequence[str]) -> str:
    """Returns the command that builds the image, with the packages that the course needs."""
    packages = " ".join(requirement.partition(";")[0].replace(" ", "") for requirement in requirements)
    command = "docker build -t grader" + (f" --build-arg {_quoted(f'PACKAGES={packages}')}" if packages else "")
    if (KIT / "Dockerfile").is_file():
        return f"{command} {_quoted(str(KIT))}"
    return f"{command} .    # once, in a clone of grader-kit"


def docker_run(arguments: Sequence[str], paths: Collection[Path]) -> str:
    """Returns the command for a container, which mounts the working folder and each named path outside it."""
    here = Path.cwd().resolve()
    mounts = {here: f"{_PRIVATE}/course"}

    def in_container(argument: str) -> str:
        option, equals, value = argument.partition("=") if argument.startswith("--") else ("", "", argument)
        if not value or Path(value) not in paths:
            return argument
        if (path := Path(value).resolve()).is_relative_to(here):
            return f"{option}{equals}{path.relative_to(here).as_posix()}"
        mounted = mounts.setdefault(path.parent, f"{_PRIVATE}/{len(mounts)}")
        return f"{option}{equals}{mounted}/{path.name}"

    inside = [in_container(argument) for argument in arguments if argument != "--cold"]
    volumes = [word for source, target in mounts.items() for word in ("-v", f"{source}:{target}")]
    return " ".join(map(_quoted, ["docker", "run", "--rm", "--network", "none", *volumes, "grader", *inside]))


def _quoted(word: str) -> str:
    """Quotes a word for a shell. Double quotes work on Linux, macOS and Windows, unless it has a sign to expand."""
    if re.fullmatch(r"[\w./:=-]+", word):
        return word
    return shlex.quote(word) if re.search(r'["$`!]', word) else f'"{word}"'
