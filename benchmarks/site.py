"""The course's site: how soon marks come back when it is idle, and how it bears the minutes before a deadline."""

import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from statistics import median, quantiles

import nbformat
import psutil
from jupyter_client import KernelManager
from nbclient import NotebookClient

from benchmarks.made_up_class import SLIPS, make_class
from grader.common.base import GraderError
from grader.common.site_protocol import Upload
from grader.gradebook.site.hand_ins import hand_in_with
from grader.gradebook.store import Gradebook
from grader.student.site_client import Site
from tests.support.notebooks import grader, wait_until
from tests.support.term import fetched, in_days, schedule, serving

RUSH_SECONDS = 300


@contextmanager
def _site(course, size):
    """The real command, with the kit's first three exercises built. Gives it, and a client for each student."""
    grader("init", course)
    settings = schedule(week={"exercises": list(SLIPS), "due": in_days(1), "tries": 1000})
    (course / "grader.toml").write_text(f"slip_credit = 0.5\n{settings}")
    (course / "class.csv").write_text("name,id\n" + "".join(f"Student N{n},s{n}\n" for n in range(size)))
    with serving(course, "--roster", "class.csv", "--jobs", 2, "--lead", "Lee") as server:
        wait_until(lambda: len(list(course.glob("grades/.built/*.bundle"))) == len(SLIPS))
        yield server, [Site.from_link(server.links[f"Student N{n}"]) for n in range(size)]


def idle_site(folder, options):
    works = make_class(folder / "class", options.size or 30)
    shutil.copytree(works[0].root / "data", folder / "data")
    with _site(folder / "course", len(works)) as (_, students):
        rows = []
        for work, student in zip(works, students, strict=True):
            own = _own_run(work, folder)
            start = time.perf_counter()
            receipt = student.with_marks(student.hand_in(Upload("work.ipynb", work.bytes())))
            rows.append(
                (
                    time.perf_counter() - start,
                    own,
                    any(mark.verdict == "wrong" or mark.verdict == "partial" for mark in receipt.marks),
                )
            )
            assert receipt.marks
            time.sleep(2)  # For the grading with hidden cases.
    for name, some in (("right", [row for row in rows if not row[2]]), ("with slips", [row for row in rows if row[2]])):
        within = sum(seconds <= 1.5 * own + 1 for seconds, own, _ in some)
        times = sorted(row[0] for row in some)
        print(
            f"{len(some)} notebooks {name}: marks after {median(times):.2f} s (at most {times[-1]:.2f}), own run"
            f" {median(row[1] for row in some):.2f} s; within 1.5 times that plus a second: {within}"
        )


def _own_run(work, folder):
    """The seconds that the notebook's cells take in a student's kernel, once that has started."""
    manager = KernelManager(transport="ipc")
    client = NotebookClient(nbformat.reads(work.bytes().decode(), 4), manager, allow_errors=True)
    with client.setup_kernel(cwd=str(folder), cleanup_kc=True):
        start = time.perf_counter()
        for index, cell in enumerate(client.nb.cells):
            client.execute_cell(cell, index)
        return time.perf_counter() - start


def deadline_night(folder, options):
    """Each student hands in once, and waits for the marks. One more floods the site, and the lead keeps looking."""
    size, course = options.size or 1000, folder / "course"
    notebooks = [work.bytes() for work in make_class(folder / "class", size)]
    seconds, ended, peak = RUSH_SECONDS * size / 1000, threading.Event(), [0]
    rng = random.Random(0)
    with _site(course, size + 1) as (server, students), ThreadPoolExecutor(size + 3) as threads:
        start = time.perf_counter()

        def hand_in(student, notebook, at):
            time.sleep(max(0, start + at - time.perf_counter()))
            sent = time.perf_counter()
            receipt = student.hand_in(Upload("work.ipynb", notebook))
            received = time.perf_counter()
            assert student.with_marks(receipt).marks
            return receipt.number, received - sent, time.perf_counter() - sent

        def flood():
            while time.perf_counter() < start + seconds:
                with suppress(GraderError):
                    students[-1]._request("api/hand-ins", b"x" * 50_000, tries=1)
                time.sleep(0.02)

        def look():
            while not ended.wait(10):
                fetched(server.links["Lee"], "staff/assignment/week")

        def weigh():
            while not ended.wait(2):
                total = 0
                for process in (server, *server.children(recursive=True)):
                    with suppress(psutil.Error):
                        total += process.memory_full_info().pss
                peak[0] = max(peak[0], total)

        beside = [threads.submit(each) for each in (flood, look, weigh)]
        moments = sorted(rng.uniform(0, seconds) for _ in notebooks)
        waiting = [threads.submit(hand_in, *each) for each in zip(students, notebooks, moments, strict=False)]
        try:
            numbers, receipts, marks = zip(*(each.result() for each in waiting), strict=True)
            with Gradebook.open(course / "grades") as book:
                while not all(row.is_current for row in book.rows()):
                    time.sleep(5)
                kept = sum(
                    book.kept(hand_in_with(book, n).file) == each for n, each in zip(numbers, notebooks, strict=True)
                )
        finally:
            ended.set()
        done = time.perf_counter() - start
        for each in beside:
            each.result()
    cuts, waits = quantiles(receipts, n=100), quantiles(marks, n=100)
    print(f"{kept} of {size} hand-ins kept, in {seconds:.0f} s; all fully graded after {done:.0f} s")
    print(f"receipts: median {cuts[49]:.3f} s, 99th percentile {cuts[98]:.3f} s, slowest {max(receipts):.3f} s")
    print(f"early feedback: median {waits[49]:.1f} s, 99th percentile {waits[98]:.1f} s")
    print(f"memory of all the site's processes, with kernels: {peak[0] / 2**20:.0f} MB (proportional set size)")
