"""A lesson's opening is run once for a class, and each notebook still fares as it would alone."""

import os
import signal
import sys

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.common.base import Cell, Limits
from grader.common.run_protocol import AnswerSpec, RunSpec
from grader.course.build.answer_key import make_bundle
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from grader.execution.startup.shared_first_cells import shared_first_cells
from grader.grading.submission_grader import SubmissionGrader
from grader.values.conversion import restore
from tests.support.notebooks import NotebookCode, built_course, course_at, not_correct

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's namespaces")
STAMP = "import os; stamp = os.urandom(8).hex()"  # Equal only where the opening wasn't run again.


@pytest.fixture(scope="module")
def runner():
    """Its own, with room for checkpoints."""
    with Runner() as own:
        if "namespaces" not in own.fork_server().layers:
            pytest.skip("this machine has no namespaces")
        yield own


def seen_by(runner, opening, code, times=3, course=None, **spec):
    """`seen` in each run, and whether the last two came from one checkpoint."""
    cells = [Cell("code", each) for each in (STAMP, opening, code)]
    files, watches = Files(course or {}, lesson={STAMP, opening}), (AnswerSpec("seen"), AnswerSpec("stamp"))
    runs = [runner.run(cells, files, RunSpec(watches, **spec)) for _ in range(times)]
    assert all(
        (each.outputs, each.failures, each.substituted_files)
        == (runs[0].outputs, runs[0].failures, runs[0].substituted_files)
        for each in runs
    )
    seen = [restore(each.answers["seen"].value) for each in runs]
    assert all(each == seen[0] for each in seen)
    return seen[0], runs[-1].answers["stamp"] == runs[-2].answers["stamp"]


FORKED = {
    "chance": (
        "import random, numpy as np; random.random(); np.random.rand(); _ = np.random.default_rng()",
        "seen = [random.random(), np.random.rand(), np.random.default_rng().random()]",
    ),
    "files and the working folder": (
        "os.mkdir('own'); os.chdir('own'); open('made', 'w').write('a'); here = os.path.abspath('made')",
        "open(here, 'a').write('b'); seen = [open('made').read(), os.listdir()]\n"
        "open('left', 'w'); _ = open('/dev/shm/a', 'x')",
    ),
    "a path that is mended": ("text = open('/content/drive/a.txt').read(); print(text)", "seen = text"),
    "a library's state, and a figure": (
        "import pandas as pd, matplotlib.pyplot as plt; pd.set_option('display.precision', 2)\n"
        "plt.plot([1]); plt.show()",
        "seen = repr(pd.Series([1 / 3])); pd.set_option('display.precision', 4); plt.title('a'); plt.show()",
    ),
    "OpenMP on one thread": (
        "from sklearn.cluster import KMeans; X = [[0], [1], [9]]; KMeans(2).fit(X)",
        "seen = KMeans(2).fit(X).inertia_",
    ),
    "await and a pool of processes": (
        "import asyncio, multiprocessing\nawait asyncio.sleep(0)",
        "await asyncio.sleep(0)\nwith multiprocessing.Pool(2) as pool: seen = pool.map(abs, [-1])",
    ),
}
NOT_FORKED = {
    "OpenMP's threads": (
        "import threadpoolctl; from sklearn.cluster import KMeans; os.environ['OMP_NUM_THREADS'] = '2'\n"
        "threadpoolctl.threadpool_limits(2); X = [[each % 7] for each in range(900)]; KMeans(2).fit(X)",
        "seen = round(KMeans(2).fit(X).inertia_)",
    ),
    "an open file": ("file = open('a.txt', 'rb', buffering=0)", "seen = file.read(2).decode()"),
    "shared memory": ("import mmap; shared = mmap.mmap(-1, 1)", "shared[0] += 1; seen = shared[0]"),
    "a process": ("import subprocess; child = subprocess.Popen(['sleep', '9'])", "seen = child.poll()"),
    "an error": ("kept = 1\n1 / 0", "seen = kept"),
}


@pytest.mark.parametrize("case", FORKED | NOT_FORKED)
@pytest.mark.slow
def test_a_fork_is_as_a_fresh_run_or_is_not_made(runner, case):
    _, is_forked = seen_by(runner, *(FORKED | NOT_FORKED)[case], course={"a.txt": b"abcdef"})
    assert is_forked == (case in FORKED)


def test_a_fork_is_confined_and_holds_nothing_of_its_checkpoint(runner, tmp_path):
    (tmp_path / "secret").write_text("")
    code = f"""
import ctypes, glob, socket
def can(action):
    try: return bool(action()) or True
    except OSError: return False
held = [os.path.realpath(each) for each in glob.glob('/proc/self/fd/*')]
seen = [
    can(lambda: open({str(tmp_path / "secret")!r})), can(socket.socket),
    can(lambda: os.open('../data/a.txt', os.O_WRONLY)),
    ctypes.CDLL(None).umount2(b'/proc', 2) == 0, len(glob.glob('/proc/[0-9]*')) > 2, '/proc' in held,
    'CapEff:\\t0000000000000000' not in open('/proc/self/status').read(),
]"""
    assert seen_by(runner, "confined = 1", code, course={"a.txt": b""}) == ([False] * 7, True)


@pytest.mark.slow
def test_the_openings_time_counts_against_each_notebook(runner):
    limits = Limits(cell_seconds=5, notebook_seconds=1.5)
    cells = [Cell("code", each) for each in ("import time; time.sleep(1)", "time.sleep(1.2)")]
    runs = [runner.run(cells, Files(lesson={cells[0].source}), RunSpec(limits=limits)) for _ in range(3)]
    assert [each.cell_failures[1].stop for each in runs] == ["notebook-time"] * 3


def test_a_checkpoint_that_was_killed_costs_nothing(runner):
    opening = "import ctypes; ctypes.CDLL(None).prctl(15, b'checkpoint')"
    with Runner(modules=()) as own:
        assert seen_by(own, opening, "seen = 1") == (1, True)
        (checkpoint,) = [
            each for each in psutil.Process(own.fork_server().process.pid).children(True) if each.name() == "checkpoint"
        ]
        checkpoint.send_signal(signal.SIGKILL)
        psutil.wait_procs([checkpoint])
        assert seen_by(own, opening, "seen = 1") == (1, False)


QUIZ = """
# %%
import os
marks, scale = [3.17, 41.93, 8.5], 2
open("opened", "a").write(os.urandom(4).hex())
# %%
@redraw
def other(rng):
    return {"marks": [5.25, 30.5]}
# %%
### BEGIN SOLUTION
top = max(marks)
### END SOLUTION
ask("top", kind="formula")
# %%
### BEGIN SOLUTION
twice = scale * top
### END SOLUTION
ask("twice", kind="formula")
"""


@pytest.mark.slow
def test_redraws_follow_through_and_diagnosis_give_the_same_from_a_checkpoint(tmp_path, runner, monkeypatch):
    built_course(tmp_path, runner, quiz=QUIZ)
    bundle = make_bundle(course_at(tmp_path), course_at(tmp_path).solutions["quiz"], runner)
    works = [
        NotebookCode("quiz", tmp_path).solved().insert("name = 'Ada'", after="grader-key").answer(top=f"top = {each}")
        for each in ("max(marks)", "min(marks)", "41.93")
    ]
    primed = [[SubmissionGrader(runner, bundle).grade(each.cells()) for each in works] for _ in range(3)]
    assert [not_correct(each.result).get("top") for each in primed[0]] == [None, "wrong-function", "hard-coded"]
    monkeypatch.setattr(runner, "_checkpoint", lambda *_: None)
    assert primed == [[SubmissionGrader(runner, bundle).grade(each.cells()) for each in works]] * 3


@given(
    st.lists(st.sampled_from(["a = f()", "b = a", "name = 'x'", "a = 1", "own()", "# note", "print(name)"]), max_size=6)
)
def test_an_opening_has_only_the_lessons_cells_and_passes_only_what_it_cannot_meet(cells):
    lesson = {"a = f()", "b = a", "print(name)"}
    opening = shared_first_cells(enumerate(cells), lesson)
    passed = [each for at, each in enumerate(cells[: max(opening, default=0)]) if at not in opening]
    assert set(opening.values()) <= lesson and set(passed) <= {"name = 'x'", "a = 1", "# note"}
    assert not any(
        each[0] in one for each in passed for one in opening.values() if each == "a = 1" and one != "print(name)"
    )
    assert "print(name)" not in opening.values() or "name = 'x'" not in passed
    assert opening or cells[:1] != ["a = f()"]


def test_a_large_file_is_written_once_and_no_notebook_spoils_it_for_the_next():
    files = Files({"large": os.urandom(2**20)})
    code = (
        "import os; file = os.open('../data/large', os.O_RDWR); seen = [os.fstat(file).st_ino, sum(os.read(file, 99))]"
    )
    with Runner(sandbox="off", modules=()) as own:

        def seen(more=""):
            return restore(
                own.run([Cell("code", code + more)], files, RunSpec((AnswerSpec("seen"),))).answers["seen"].value
            )

        links = seen("; seen[0] = os.fstat(file).st_nlink")[0]
        assert links == 2 and seen() == seen("; os.pwrite(file, bytes(99), 0)")
        assert seen()[1] == sum(files.course["large"][:99])
