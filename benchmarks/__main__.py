"""Measures speed and memory. It is no test: run it by hand. See docs/reference/performance.md.

python -m benchmarks speed [--nbgrader PYTHON] | rerun | scale | team | gradescope | tables | chain
python -m benchmarks loading | variants | idle_site | deadline_night
python -m benchmarks marks --corpus DIR | against_peers --corpus DIR --peers PYTHON [--only NAME...]
python -m benchmarks programs --corpus DIR [--tests] | labelled --corpus DIR [--no-mistakes] | copying --corpus DIR
python -m benchmarks record --corpus DIR [--out FILE] [--against FILE] [--only PART...]
python -m benchmarks homework --corpus COURSE [--out FILE] [--alone] [--only STUDENT...]
python -m benchmarks plain --corpus DIR [--out FILE] [--alone] [--only NAME...]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from benchmarks import peers
from benchmarks.copying import copying
from benchmarks.corpus import against_peers, marks
from benchmarks.feedback import labelled, programs
from benchmarks.homework import homework
from benchmarks.made_up_class import SLIPS, make_class
from benchmarks.plain import plain
from benchmarks.record import record
from benchmarks.site import deadline_night, idle_site
from benchmarks.team import team
from grader.course.build.answer_key import make_bundle
from grader.execution.runner import Runner
from grader.grading.submission_grader import SubmissionGrader
from tests.support.notebooks import (
    ERRORS,
    MULTICLASS,
    SPLIT,
    NotebookCode,
    built_course,
    chained,
    course_at,
    grader,
    results_in,
)
from tests.support.platforms import gradescope_layout

SHORT_TIMEOUT = ("--timeout", "3")  # A rerun under another limit would regrade everything.


def timed(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def grade_command(folder, *more):
    return [
        sys.executable,
        "-m",
        "grader",
        "grade",
        folder / "class",
        "--out",
        folder / "out",
        "--jobs",
        "2",
        "--sandbox",
        "require",
        *more,
    ]


def quietly(command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def speed(folder, options):
    works = make_class(folder / "class", options.size or 100)
    slow_peers = {} if options.alone else {"plain nbclient": lambda: peers.plain_nbclient(folder / "nbclient", works)}
    if options.nbgrader:
        slow_peers["nbgrader"] = peers.prepared_nbgrader(folder / "nbgrader", works, options.nbgrader)
    ours, floor, theirs = [], [], {}
    # A shared machine's pace drifts, so the short runs are repeated before, between and after the long ones.
    for peer in (*slow_peers, None):
        for _ in range(2):
            shutil.rmtree(folder / "out", ignore_errors=True)
            ours.append(timed(quietly, grade_command(folder)))
            assert [each["status"] for each in results_in(folder / "out")] == ["graded"] * len(works)
            floor.append(timed(peers.bare_cells, folder / f"floor{len(floor)}", works))
        if peer:
            theirs[peer] = [timed(slow_peers[peer])]
    for name, times in {"grader grade": ours, "bare cells in a warm fork": floor, **theirs}.items():
        print(
            f"{name}: {median(times):.1f} s ({min(times):.1f} to {max(times):.1f} in {len(times)}),"
            f" {median(times) / median(ours):.2f} times the grader's"
        )


def rerun(folder, options):
    make_class(folder / "class", options.size or 300)
    first, second = (timed(quietly, grade_command(folder)) for _ in range(2))
    print(f"first run {first:.1f} s, unchanged rerun {second:.2f} s: {second / first:.1%}")


def watched(command, **options):
    """Seconds, and peaks: MB of the grader with its template (RSS), MB of all processes (PSS), descriptors."""
    start, own, total, descriptors, seen = time.perf_counter(), 0, 0, 0, set()
    with psutil.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = process.children(recursive=True)
                sizes = [_megabytes(each, is_new=each not in seen) for each in (process, *family)]
                seen.update([process, *family])
                own, total = max(own, sum(each[0] for each in sizes)), max(total, sum(each[1] for each in sizes))
                descriptors = max(descriptors, process.num_fds())
            time.sleep(0.05 if "run_autograder" in str(command[0]) else 1)
    assert process.returncode == 0
    survivors = [each for each in seen if each.is_running()]
    return time.perf_counter() - start, own, total, descriptors, survivors


def _megabytes(process, is_new):
    """What it adds to the grader's own memory, and to all memory."""
    with suppress(psutil.Error):
        memory = process.memory_full_info()
        is_kernel = is_new or Path(process.cwd()).name == "work"  # A fresh fork has not moved there yet.
        return (0 if is_kernel else memory.rss / 2**20), memory.pss / 2**20
    return 0, 0


def unruly_class(place, size):
    """Grades one, and returns the seconds for each submission."""
    make_class(place / "class", size, unruly_every=20)
    (place / "tmp").mkdir()
    command = grade_command(place, *SHORT_TIMEOUT)
    seconds, own, _, descriptors, survivors = watched(command, env=os.environ | {"TMPDIR": str(place / "tmp")})
    statuses = [each["status"] for each in results_in(place / "out")]
    strays = survivors + [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", "600"]]
    print(
        f"{size}: {seconds:.0f} s, {seconds / size:.3f} s each; {len(statuses)} results, {statuses.count('failed')}"
        f" failed; own memory {own:.0f} MB; at most {descriptors} descriptors; left behind {len(strays)} processes,"
        f" {len(list((place / 'tmp').iterdir()))} scratch folders",
        flush=True,
    )
    return seconds / size


def scale(folder, options):
    place = folder / "large"
    before = unruly_class(folder / "before", 300)
    large = unruly_class(place, options.size or 3000)
    after = unruly_class(folder / "after", 300)
    print(f"time for each submission, large run over the mean of the small: {2 * large / (before + after):.2f}")
    command = grade_command(place, *SHORT_TIMEOUT)
    print(f"unchanged rerun, which rewrites the class report: {timed(quietly, command):.1f} s")
    print(f"class report: {(place / 'out' / 'report.html').stat().st_size / 2**20:.1f} MB")


def gradescope(folder, _):
    grader("export", "gradescope", "--exercise", ERRORS, "--to", folder)
    gradescope_layout(folder / "gradescope.zip", folder)
    subprocess.run(["bash", folder / "source" / "setup.sh"], check=True, stdout=subprocess.DEVNULL)
    NotebookCode(ERRORS).solved().edit(*SLIPS[ERRORS][0]).save(folder / "submission" / "hw.ipynb")
    seconds, _, total, *_ = watched([folder / "run_autograder"])
    tests = json.loads((folder / "results" / "results.json").read_text())["tests"]
    print(f"one submission, {len(tests)} tests: {seconds:.1f} s, peak {total:.0f} MB in all")


TABLE = """
# %%
import numpy as np, pandas as pd
rng = np.random.default_rng(0)
table = pd.DataFrame(rng.normal(size=({rows}, 5)), columns=list("abcde"))
table = table.assign(n=rng.integers(0, 99, {rows}), shop=rng.choice(["north", "south"], {rows}))
table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(table["n"], "D")
# %%
### BEGIN SOLUTION
x = table.copy()
### END SOLUTION
ask("x", any_order={any_order})
"""


def graded_alone(root, runner, source, answers, score):
    """Seconds to grade one notebook, once the key is made."""
    if not root.exists():
        built_course(root, runner, quiz=source)
    submission_grader = SubmissionGrader(
        runner, make_bundle(course_at(root), course_at(root).solutions["quiz"], runner)
    )
    cells, start = NotebookCode("quiz", root).solved().answer(**answers).cells(), time.perf_counter()
    assert submission_grader.grade(cells).result.score == score
    return time.perf_counter() - start


def tables(folder, options):
    largest = options.size or 1_000_000
    cases = {
        "the same": (False, "x = table.copy()", 1),
        "rounded and reversed, any_order": (
            True,
            "x = table.round(dict.fromkeys('abcde', 3))[::-1].reset_index(drop=True)",
            1,
        ),
        "one cell wrong": (False, "x = table.copy(); x.iloc[-1, 4] += 1", 0),
        "one cell wrong, any_order": (True, "x = table[::-1].reset_index(drop=True); x.iloc[0, 4] += 1", 0),
    }
    with Runner() as runner:
        for name, (any_order, code, score) in cases.items():
            small, large = (
                graded_alone(
                    folder / f"{rows}{any_order}",
                    runner,
                    TABLE.format(rows=rows, any_order=any_order),
                    {"x": code},
                    score,
                )
                for rows in (largest // 10, largest)
            )
            print(f"{name}: {large:.1f} s for {largest:,} rows, {large / small:.1f} times a tenth of them", flush=True)


LOADING = """
# %%
exercise(data=["large.bin"])
# %%
import time
size = data_file("large.bin").stat().st_size
while time.process_time() < {seconds}:
    pass
marks = [3.17, 41.93, 8.5]
# %%
### BEGIN SOLUTION
top = max(marks) * 3
### END SOLUTION
ask("top")
"""


def loading(folder, options):
    """A class with a large data file, and with a slow lesson cell, beside the same class with neither."""
    size, seconds, scores = options.size or 100, {}, set()
    for name, (megabytes, slow) in {"plain": (0, 0), "200 MB of data": (200, 0), "a cell of 5 s": (0, 5)}.items():
        (root := folder / name / "data").mkdir(parents=True)
        (root / "large.bin").write_bytes(os.urandom(megabytes * 2**20))
        with Runner() as runner:
            built_course(root := root.parent, runner, quiz=LOADING.format(seconds=slow))
        for number in range(size):
            answer = f"top = {'min' if number % 5 else 'max'}(marks) * {3 + number % 2}"
            NotebookCode("quiz", root).answer(top=answer).save(root / "class" / f"s{number}.ipynb")
        seconds[name] = timed(quietly, grade_command(root, "--course", root))
        scores.add(json.dumps([each["questions"] for each in results_in(root / "out")]))
        print(f"{name}: {seconds[name]:.1f} s, {seconds[name] / seconds['plain']:.1f} times the plain class")
    assert len(scores) == 1


def variants(folder, options):
    grader("init", folder / "course")
    for name in options.only or (SPLIT, MULTICLASS):
        solution, stub = (
            folder / "course" / "solutions" / f"{name}.py",
            folder / "course" / "exercises" / f"{name}.ipynb",
        )
        solution.write_text(solution.read_text().replace("\nexercise(", f"\nexercise(variants={options.size or 30}, "))
        before, seconds = stub.stat().st_size, timed(grader, "build", name, cwd=folder / "course")
        print(f"{name}: {seconds:.0f} s, and a stub of {stub.stat().st_size // 1000} kB for {before // 1000} kB")


def chain(folder, options):
    with Runner() as runner:
        short, long = (
            graded_alone(folder / str(size), runner, chained(size), {"q1": "q1 = 103"}, size - 1)
            for size in (10, options.size or 100)
        )
    print(f"chained questions after one slip: {long:.2f} s, {long / short:.1f} times those of 10")


if __name__ == "__main__":
    every = (speed, rerun, scale, team, gradescope, tables, chain, marks, against_peers, programs, labelled)
    every += (copying, loading, variants, record, homework, plain, idle_site, deadline_night)
    benchmarks = {each.__name__: each for each in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--size", type=int, help="how many submissions")
    parser.add_argument(
        "--alone", action="store_true", help="speed, homework and plain, without the run to compare with"
    )
    parser.add_argument("--nbgrader", type=Path, metavar="PYTHON", help="of another environment, which has nbgrader")
    parser.add_argument("--corpus", type=Path, metavar="DIR", help="other people's assignments, programs or class")
    parser.add_argument("--tests", action="store_true", help="programs, asked as tests")
    parser.add_argument("--no-mistakes", action="store_true", help="labelled, with no written mistake in the kit")
    parser.add_argument("--out", type=Path, metavar="FILE", help="for the marks and messages")
    parser.add_argument("--against", type=Path, metavar="FILE", help="an earlier output of record")
    parser.add_argument("--only", nargs="*", metavar="NAME", help="these of the corpus's assignments")
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="of another environment, with nbgrader and Otter")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks[arguments.benchmark](Path(scratch), arguments)
