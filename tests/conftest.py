import shutil
from collections import Counter
from functools import cache

import pytest
from hypothesis import HealthCheck, settings
from msgspec.structs import replace

from grader.execution.runner import Runner
from grader.grading.submission_grader import SubmissionGrader
from tests.support.marking_team import Day
from tests.support.notebooks import ROOT, bundle_of, course_at

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks three in four cases of each `sampled` test as slow, so that the default run has a quarter of them."""
    seen = Counter()
    for item in (each for each in items if each.get_closest_marker("sampled") and not each.get_closest_marker("slow")):
        if seen[item.function] % 4:
            item.add_marker("slow")
        seen[item.function] += 1


@pytest.fixture(scope="session", autouse=True)
def outside_ci():
    """The suite's own runs must not write to the summary of the job that runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("GITHUB_ACTIONS", raising=False)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Or each command compiles the package again.
        yield


@pytest.fixture(scope="session")
def runner():
    with Runner(course_at().secrets) as shared:
        yield shared


@pytest.fixture(scope="session")
def grader_for(runner):
    """Gives the `SubmissionGrader` of an exercise. Each solution is run once for the whole session."""

    @cache
    def of(exercise, root=ROOT):
        return SubmissionGrader(runner, bundle_of(exercise, root, runner))

    return of


@pytest.fixture(scope="session")
def grade(grader_for, runner):
    """Grades a `NotebookCode` in a real kernel, under the course's limits or those given."""

    def result_of(work, **limits):
        chosen = grader_for(work.exercise, work.root)
        if limits:
            key = chosen.bundle.key
            chosen = SubmissionGrader(
                runner, replace(chosen.bundle, key=replace(key, limits=replace(key.limits, **limits)))
            )
        return chosen.grade(work.cells()).result

    return result_of


@pytest.fixture
def day(tmp_path, runner):
    """A small course with a class and markers."""
    with Day(tmp_path, runner) as marking_day:
        yield marking_day


@pytest.fixture
def page():
    """A browser for each test: Playwright holds this thread's event loop while it is open, and a runner needs that."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("needs Chromium or Chrome on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=quiet).new_context().new_page()
