"""Whether the packages that are installed are those that the grader, and a course, say they need."""

from collections.abc import Iterable
from importlib import metadata

from grader.common.base import GraderError

# With other versions of these, kernels fail in ways that look like a notebook's fault.
_FOR_KERNELS = ("ipykernel", "ipython", "jupyter-client", "nbclient", "py-landlock", "pyseccomp")


def unmet(requirements: Iterable[str]) -> list[str]:
    """Returns a phrase for each requirement that isn't met.

    One that is only an address can't be checked, and is skipped.
    """
    from packaging.requirements import InvalidRequirement, Requirement

    found = []
    for text in requirements:
        try:
            need = Requirement(text)
        except InvalidRequirement:
            continue
        if need.marker and not need.marker.evaluate({"extra": ""}):
            continue
        try:
            if not need.specifier.contains(version := metadata.version(need.name), prereleases=True):
                found.append(f"{need.name} {version} is installed, where {need.name}{need.specifier} is needed")
        except metadata.PackageNotFoundError:
            found.append(f"{need.name} isn't installed")
    return found


def own_requirements() -> list[str]:
    try:
        return metadata.requires("grader-kit") or []
    except metadata.PackageNotFoundError:  # Run from a checkout that isn't installed.
        return []


def require_fit_for_kernels() -> None:
    """Raises `GraderError` if a package that kernels rely on is missing or has an unsupported version."""
    if problems := unmet(
        requirement for requirement in own_requirements() if requirement.lower().startswith(_FOR_KERNELS)
    ):
        raise GraderError(
            f"Notebooks can't be run in this Python environment: {'; '.join(problems)}. Install grader-kit again with"
            " its dependencies, best in an environment of its own."
        )
