"""Five markers on one question of a large class, while it is graded again and exported."""

import html
import re
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from statistics import quantiles
from urllib.parse import urlencode, urljoin

from tests.support.lms_downloads import Canvas, csv_of
from tests.support.notebooks import ERRORS, NotebookCode, grader, results_in, started

QUESTION = "why_they_disagree"
MARKERS, MARKS_EACH, READING_SECONDS = 5, 100, 0.5


def team(folder, options):
    size, course = options.size or 3000, folder / "course"
    grader("init", course)
    for number in range(1001, 1001 + size):
        work = (
            NotebookCode(ERRORS).solved().answer(**{QUESTION: f"Squaring weighs **large** misses more, says {number}."})
        )
        work.save(course / "in" / Canvas.entry(f"Student N{number}", number))
    (course / "sheet.csv").write_text(csv_of(Canvas.sheet([(n, f"Student N{n}") for n in range(1001, 1001 + size)])))
    grader("grade", "in", "--roster", "sheet.csv", cwd=course)
    names = [each for number in range(MARKERS) for each in ("--marker", f"m{number}")]
    with started("review", "--no-browser", *names, cwd=course) as server:
        links = [server.stdout.readline().split()[-1] for _ in range(MARKERS + 1)][1:]
        # Another time limit has everything graded again.
        with started("grade", "in", "--timeout", 31, cwd=course) as grading, ThreadPoolExecutor(MARKERS) as threads:
            marking = [threads.submit(_mark, link, min(MARKS_EACH, size // MARKERS - 1)) for link in links]
            time.sleep(20)
            grader("export", "canvas", "sheet.csv", "--column", "Errors", cwd=course)
            given = [each for marker in marking for each in marker.result()]
            print(f"the grade was still running when marking ended: {grading.poll() is None}")
            grading.communicate()
        server.terminate()
    marks = {
        each["student_id"]: mark
        for each in results_in(course / "grades")
        for mark in each["questions"]
        if mark["manual"]
    }
    kept = sum(
        marks.get(student, {}).get("comment") == comment and not marks[student]["stale"]
        for student, comment, _ in given
    )
    cuts = quantiles([1000 * seconds for *_, seconds in given], n=100)
    print(f"{size:,} submissions: {kept} of {len(given)} marks kept, on {len(marks)} answers")
    print(f"save and next: median {cuts[49]:.0f} ms, 95th percentile {cuts[94]:.0f} ms, 99th {cuts[98]:.0f} ms")


def _mark(link, count):
    opener, given = urllib.request.build_opener(urllib.request.ProxyHandler({})), []
    page = opener.open(f"{link}next/{ERRORS}/{QUESTION}").read().decode()
    for turn in range(count):
        time.sleep(READING_SECONDS)
        action, form = re.search(r'(?s)<form method="post" action="([^"]*/answer/[^"]*)"(.*?)</form>', page).groups()
        fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))
        student, comment = re.search(r"says (\d+)", page)[1], f"Comment {turn % 7}."
        start = time.perf_counter()
        body = urlencode(fields | {"score": turn % 3, "comment": comment}).encode()
        page = opener.open(urljoin(link, html.unescape(action)), body).read().decode()
        given.append((student, comment, time.perf_counter() - start))
    return given
