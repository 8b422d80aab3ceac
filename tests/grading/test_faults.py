"""A fault of the grader or the machine is never a zero, and is never cached. Load costs no mark."""

import os
import random
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest

from grader.cli.grade_and_report import grade_and_report
from grader.common.base import Cell, MachineFault
from grader.common.run_protocol import AnswerSpec, RunSpec
from grader.course.folder import Course
from grader.execution.client import driver
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from tests.support import imported_notebooks
from tests.support.imported_notebooks import Imported, answer, handed_in
from tests.support.notebooks import (
    ACCURACY,
    NotebookCode,
    built_course,
    by_student,
    chained,
    course_at,
    grader,
    not_correct,
    write_course,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and /proc")
SOLUTION = """
# %%
marks = [4, 8, 15]
# %%
@redraw
def other(rng):
    return {"marks": [5, 30]}
# %%
### BEGIN SOLUTION
total = sum(marks)
### END SOLUTION
ask("total")
# %%
### BEGIN SOLUTION
twice = 2 * total
### END SOLUTION
ask("twice", follows=["total"])
# %%
### BEGIN SOLUTION
top = max(marks)
### END SOLUTION
ask("top", kind="formula")
# %%
### BEGIN SOLUTION
parts = [3, 7]
### END SOLUTION
ask("parts", measure=lambda given: sum(given) == 10)
"""
KINDS_OF_RUN = {
    "the solution": lambda spec: spec.role == "key",
    "the solution redrawn": lambda spec: spec.role == "again",
    "the notebook": lambda spec: spec.role == "student" and not spec.quiet,
    "the notebook redrawn": lambda spec: spec.role == "student" and spec.quiet,
    "follow-through": lambda spec: spec.role == "rework" and spec.overrides[0].name == "total",
    "a measure": lambda spec: spec.role == "rework" and spec.overrides[0].name == "parts",
}
# A kernel under this name is the one to kill.
VICTIM = "import ctypes, time; ctypes.CDLL(None).prctl(15, b'victim'); time.sleep(20)"


@contextmanager
def killing_victims(how):
    """From outside, and only among the processes that this test has started."""
    done = threading.Event()

    def hunt():
        while not done.wait(0.02):
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    child.send_signal(how) if child.name() == "victim" else None

    hunter = threading.Thread(target=hunt)
    hunter.start()
    try:
        yield
    finally:
        done.set()
        hunter.join()


@contextmanager
def inserting(runner, code, chosen, rng, times=99):
    """Puts a cell somewhere into each run that is `chosen`."""
    real, hits = runner.run, []

    def run(cells, data, spec, *more, **options):
        if chosen(spec) and len(hits) < times:
            hits.append(at := rng.choice([at for at, cell in enumerate(cells) if cell.kind == "code"]))
            cells = [*cells[:at], Cell("code", f"{code}\n{cells[at].source}"), *cells[at + 1 :]]
        return real(cells, data, spec, *more, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "run", run)
        yield
    assert hits


@pytest.fixture(scope="module")
def course(tmp_path_factory, runner):
    built_course(root := tmp_path_factory.mktemp("faults"), runner, sums=SOLUTION)
    for name in ("ada", "bob"):
        work = NotebookCode("sums", root).solved().answer(total="total = 26").insert(f"name = {name!r}")
        work.save(root / "in" / f"{name}.ipynb")
    return root


def graded(course, out, runner):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "cancelled", threading.Event())
        done = grade_and_report(course_at(course), [course / "in"], out, runner)
    return [(each.result.status, each.result.score) for each in done.results]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS_OF_RUN)
def test_a_kernel_killed_from_outside_in_any_run_gives_failed_and_is_tried_again(course, tmp_path, runner, kind):
    rng = random.Random(kind)
    with (
        killing_victims(rng.choice([signal.SIGKILL, signal.SIGTERM])),
        inserting(runner, VICTIM, KINDS_OF_RUN[kind], rng),
    ):
        assert graded(course, tmp_path, runner) == [("failed", None)] * 2
    assert graded(course, tmp_path, runner) == [("graded", 3)] * 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["follow-through", "a measure"])
def test_a_solution_that_dies_for_one_student_is_not_remembered_for_the_next(course, tmp_path, runner, kind):
    with inserting(runner, "import os; os._exit(1)", KINDS_OF_RUN[kind], random.Random(kind), times=1):
        assert sorted(graded(course, tmp_path, runner)) == [("failed", None), ("graded", 3)]


@pytest.mark.slow
def test_a_kernel_that_is_killed_once_is_started_again(tmp_path):
    seen = repr(str(tmp_path / "seen"))
    once = f"import os\nif not os.path.exists({seen}):\n    open({seen}, 'w')\n    {VICTIM}"
    for cold in (False, True):
        (tmp_path / "seen").unlink(missing_ok=True)
        with Runner(sandbox="off", cold=cold) as own, killing_victims(signal.SIGKILL):
            assert own.run([Cell("code", once)], Files(), RunSpec()).failures == {}
        assert (tmp_path / "seen").exists()


def test_a_notebook_that_kills_itself_is_still_graded(grade):
    result = grade(
        NotebookCode(ACCURACY).solved().insert("import os; os.kill(os.getpid(), 9)", after="table = pd.crosstab")
    )
    assert not_correct(result) == {}
    assert "crashed Python itself" in result.notes[0]


WORK = "import time\nstart = time.process_time()\nwhile time.process_time() < start + {}:\n    pass"


@contextmanager
def crowding_one_processor(count):
    processor = min(os.sched_getaffinity(0))
    with ExitStack() as stack:
        for _ in range(count):
            hog = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", WORK.format(100)], start_new_session=True)
            )
            stack.callback(hog.kill)
            os.sched_setaffinity(hog.pid, {processor})
        yield f"import os; os.sched_setaffinity(0, {{{processor}}})\n"


@pytest.mark.parametrize(
    "where", ["{}", "import threading; (t := threading.Thread(target=exec, args=[{!r}, dict()])).start(); t.join()"]
)
@pytest.mark.slow
def test_a_busy_machine_costs_no_mark(grade, where):
    work = NotebookCode(ACCURACY).solved()
    with crowding_one_processor(3) as joining:
        slow = f"{joining}began = __import__('time').time()\n{where.format(WORK.format(0.4))}"
        result = grade(
            work.edit("n_correct =", f"{slow}\nn_correct =").insert("assert __import__('time').time() > began + 1"),
            cell_seconds=1,
        )
    assert (not_correct(result), result.notes) == ({}, ())


def test_a_kernel_that_gets_no_time_at_all_is_the_machines_fault(runner, monkeypatch):
    monkeypatch.setattr(driver, "_BACKSTOP_TIMES", 0)
    monkeypatch.setattr(driver, "_BACKSTOP_SECONDS", 2)
    runner.run([], Files(), RunSpec())
    with killing_victims(signal.SIGSTOP), pytest.raises(MachineFault, match="too busy"):
        runner.run([Cell("code", VICTIM)], Files(), RunSpec())


@pytest.mark.slow
def test_a_long_chain_after_one_slip_takes_one_run_to_carry_it_and_one_to_explain_it(
    tmp_path, runner, grader_for, monkeypatch
):
    built_course(tmp_path, runner, chain=chained(30))
    chosen, real, roles = grader_for("chain", tmp_path), runner.run, []
    monkeypatch.setattr(runner, "run", lambda *given, **more: roles.append(given[2].role) or real(*given, **more))
    result = chosen.grade(NotebookCode("chain", tmp_path).solved().answer(q1="q1 = 103").cells()).result
    assert (result.score, roles) == (29, ["student", "rework", "student"])


def shadowing(folder, **files):
    for name, text in files.items():
        (folder / "shadow" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "shadow" / name).write_text(text)
    NotebookCode(ACCURACY).solved().save(folder / "hw.ipynb")
    return {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder / "shadow")}}


@pytest.mark.slow
def test_a_wrong_version_is_named_and_nothing_is_marked(tmp_path):
    old = shadowing(tmp_path, **{"ipykernel-6.29.5.dist-info/METADATA": "Name: ipykernel\nVersion: 6.29.5\n"})
    for command in (("grade", "hw.ipynb"), ("check", "hw.ipynb"), ("doctor",)):
        assert "ipykernel 6.29.5 is installed, where ipykernel" in grader(*command, status=2, **old).said


@pytest.mark.slow
def test_a_package_that_cannot_be_imported_is_named(tmp_path):
    broken = shadowing(tmp_path, **{"py_landlock.py": "raise ModuleNotFoundError(\"No module named 'py_landlock'\")"})
    grader("grade", "hw.ipynb", status=3, **broken)
    result = by_student(tmp_path / "grades")["hw"]
    assert (result["status"], "No module named 'py_landlock'" in result["notes"][0]) == ("failed", True)


@pytest.mark.slow
def test_a_package_that_the_course_needs_is_named(course, tmp_path):
    (tmp_path / "solutions").symlink_to(course / "solutions")
    (tmp_path / "grader.toml").write_text('requirements = ["no-such-package"]')
    assert "no-such-package isn't installed" in grader("grade", course / "in", cwd=tmp_path, status=2).said


@pytest.mark.slow
def test_packages_that_a_pth_file_adds_can_be_used(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (own,) = tmp_path.glob("venv/lib/*/site-packages")
    (own / "shared.pth").write_text(f"import site; site.addsitedir({os.path.dirname(psutil.__path__[0])!r})\n")
    NotebookCode(ACCURACY).solved().insert("import seaborn").save(tmp_path / "hw.ipynb")
    for command in (["doctor"], ["grade", "hw.ipynb"]):
        ran = subprocess.run(
            [tmp_path / "venv" / "bin" / "python", "-m", "grader", *command], cwd=tmp_path, capture_output=True
        )
        assert (ran.stderr, b"Layers in use" in ran.stdout or b"10 / 10" in ran.stdout) == (b"", True)
    assert by_student(tmp_path / "grades")["hw"]["notes"] == []


@pytest.mark.parametrize("victim", ["the test kernel", "the notebook under test", "the run inside the kernel"])
@pytest.mark.slow
def test_a_kernel_killed_during_a_test_is_no_zero(tmp_path, runner, victim):
    test = f"if f() == 2 and isinstance(f, type(lambda: 0)):\n    {VICTIM}\nassert f() == 1"
    cells = [answer("a", "def f(): return 1"), imported_notebooks.graded("a", "", hidden=test)]
    code = {
        "the test kernel": "def f(): return 2",
        "the notebook under test": f"def f(): {VICTIM}",
        "the run inside the kernel": (
            f"def f():\n    if not hasattr(__grader_tests__, 'end'): {VICTIM}\n    return iter([])"
        ),
    }
    exercise = Imported(tmp_path, runner, cells)
    assert exercise.questions["a"].tests[0].plan
    with killing_victims(signal.SIGKILL), pytest.raises(MachineFault, match="killed from outside"):
        exercise.grade(handed_in(cells, a=code[victim]))


def test_what_a_solution_imports_is_loaded_once_unless_a_fork_would_miss_its_threads(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "plain_library.py").write_text("")
    threads = "import threading, time\nthreading.Thread(target=time.sleep, args=[9], daemon=True).start()"
    (tmp_path / "site" / "busy_library.py").write_text(threads)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    root = write_course(tmp_path / "course", quiz="import plain_library, busy_library\nimport absent_library")
    look = "import sys; seen = [each for each in sys.modules if each.endswith('_library') or each == 'sklearn']"
    with Runner(modules=Course.open(root).modules) as runner:
        run = runner.run([Cell("code", look)], Files(), RunSpec((AnswerSpec("seen"),)))
    assert run.answers["seen"].value.items == ("plain_library",)
