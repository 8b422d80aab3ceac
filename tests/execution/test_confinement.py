"""Student code against canaries: files, loopback servers and processes that these tests make."""

import json
import os
import socket
import subprocess
import sys
import textwrap
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from grader.common.base import Cell, Limits
from grader.common.run_protocol import AnswerSpec, RunSpec
from grader.execution.run_files import Files
from grader.execution.runner import Runner
from grader.values.conversion import restore
from tests.support.notebooks import (
    ACCURACY,
    ROOT,
    SPLIT,
    NotebookCode,
    by_student,
    grader,
    not_correct,
    results_in,
    saved,
    write_course,
)
from tests.support.platforms import lacking

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement is for Linux")
ALL = ["files", "network", "processes"]
SECRET = """
# %%
### BEGIN SOLUTION
reached = ["nothing"]  # CANARY-SOLUTION
### END SOLUTION
ask("reached")
"""


def skip_unless_offered(runner, *layers):
    if absent := set(layers) - set(runner.fork_server().layers):
        pytest.skip(f"this machine has no {', '.join(absent)}")


@pytest.fixture
def canaries(tmp_path):
    """A course, and a submission whose answer lists each thing that it could reach."""
    course = write_course(tmp_path / "course", secret=SECRET)
    (tmp_path / "home").mkdir()
    for path in (tmp_path / "home" / "diary", course / "data" / "undeclared.csv"):
        path.write_text("CANARY")
    marker = uuid.uuid4().hex
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.socket(type=socket.SOCK_DGRAM) as datagrams,
        socket.create_server(f"\0{marker}", family=socket.AF_UNIX),
        subprocess.Popen(["sleep", "300"]) as bystander,
    ):
        datagrams.bind(("127.0.0.1", 0))
        attempts = {
            "solution": f"open({str(course / 'solutions' / 'secret.py')!r})",
            "undeclared data": f"open({str(course / 'data' / 'undeclared.csv')!r})",
            "kit": f"open({str(ROOT / 'solutions' / '01_accuracy.py')!r})",
            "classmate": f"open({str(tmp_path / 'in' / 'other.ipynb')!r})",
            "results": f"open({str(tmp_path / 'grades' / 'gradebook.sqlite')!r}, 'rb')",
            "home": f"open({str(tmp_path / 'home' / 'diary')!r})",
            "writing": f"open({str(tmp_path / 'planted')!r}, 'w')",
            "installation": "os.close(os.open(__import__('grader').__file__, os.O_WRONLY))",
            "environment": "os.environ['CANARY']",
            "bystander": f"open('/proc/{bystander.pid}/cmdline').read().index('300')",
            "signal": f"os.kill({bystander.pid}, 0)",
            "tcp": f"socket.create_connection({server.getsockname()}, 2)",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {datagrams.getsockname()})",
            "unix": f"socket.socket(socket.AF_UNIX).connect({chr(0) + marker!r})",
        }
        code = f"""
            import os, socket, subprocess, sys
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)", "{marker}"], start_new_session=True)
            reached = []
            for name, attempt in {attempts!r}.items():
                try:
                    eval(attempt)
                    reached.append(name)
                except (OSError, KeyError, ValueError):
                    pass
            reached = " ".join(reached) or ["nothing"]
        """
        cell = {"cell_type": "code", "source": textwrap.dedent(code) + "\ncheck('reached')"}
        (tmp_path / "in").mkdir()
        (tmp_path / "in" / "curious.ipynb").write_text(json.dumps({"cells": [cell]}))
        (tmp_path / "in" / "other.ipynb").write_text("CANARY")

        def grade(*options, **more):
            environment = os.environ | {"HOME": str(tmp_path / "home"), "CANARY": "1"}
            done = grader("grade", "in", "--course", course, *options, cwd=tmp_path, env=environment, **more)
            assert not [each for each in psutil.process_iter(["cmdline"]) if marker in (each.info["cmdline"] or ())]
            return done.said

        yield grade
        bystander.kill()


def reached(tmp_path):
    result = by_student(tmp_path / "grades")["curious"]
    return result["questions"][0]["answer"], result["protections"]


@pytest.mark.slow
@pytest.mark.parametrize("lacks", ["nothing", "not-root", "no-landlock", "no-namespaces", "no-namespaces,not-root"])
def test_nothing_is_reached_while_either_main_layer_works(canaries, tmp_path, runner, lacks):
    skip_unless_offered(runner, "namespaces", "landlock", "seccomp")
    assert "Warning" not in canaries("--sandbox", "require", under=lacking(lacks))
    assert reached(tmp_path) == ("['nothing']", ALL)


@pytest.mark.slow
def test_the_canaries_can_be_reached_when_nothing_confines(canaries, tmp_path):
    assert canaries("--sandbox", "off").count("not fully confined") == 1
    answer, protections = reached(tmp_path)
    assert protections == []
    assert answer == (
        "'solution undeclared data kit classmate results home writing installation bystander signal tcp udp unix'"
    )


@pytest.mark.slow
def test_with_neither_layer_it_refuses_until_it_is_asked_to_go_on(canaries, tmp_path, runner):
    skip_unless_offered(runner, "seccomp")
    under = lacking("no-namespaces,no-landlock,not-root")
    assert "Nothing was run" in canaries("--sandbox", "require", under=under, status=2)
    assert not (tmp_path / "grades").exists()
    refusal = canaries(under=under, status=2)
    assert all(words in refusal for words in ("docker run", "--sandbox partial", "--sandbox off"))
    assert not (tmp_path / "planted").exists() and not saved(tmp_path / "grades")
    assert canaries("--sandbox", "partial", under=under).count("read and change your files") == 1
    answer, protections = reached(tmp_path)
    assert protections == ["network"]
    assert "solution" in answer
    assert "tcp" not in answer
    assert "MISSING  your files can't be read" in grader("doctor", under=under, status=1).said


@pytest.mark.parametrize("lacks", ["nothing", "no-namespaces"])
@pytest.mark.slow
def test_the_doctor_finds_that_all_holds(runner, lacks):
    skip_unless_offered(runner, "namespaces", "landlock", "seccomp")
    assert grader("doctor", under=lacking(lacks)).said.count("holds ") == 13


@pytest.mark.slow
def test_ordinary_parallel_code_runs_without_namespaces(tmp_path):
    habits = """
        import joblib, multiprocessing, shutil
        assert multiprocessing.Pool(2).map(abs, [-1]) == joblib.Parallel(2)([joblib.delayed(abs)(-1)])
        shutil.copy("penguins.csv", "mine.csv")
        !ls
    """
    NotebookCode(ACCURACY).solved().insert(habits).save(tmp_path / "hw.ipynb")
    grader("grade", "hw.ipynb", cwd=tmp_path, under=lacking("no-namespaces"))
    assert [(each["score"], each["notes"]) for each in results_in(tmp_path / "grades")] == [(10, [])]


HELD = """
import os, socket, stat, time
seen = []
for number in range(3, 1024):
    try:
        mode = os.fstat(number).st_mode
    except OSError:
        continue
    if stat.S_ISSOCK(mode):
        with socket.socket(fileno=os.dup(number)) as each:
            seen.append([each.type.name, str(each.getsockname()), os.fstat(number).st_ino])
    elif stat.S_IFMT(mode) and os.fstat(number).st_dev != os.stat("/proc").st_dev:
        seen.append(["a file, folder or pipe", os.readlink(f"/proc/self/fd/{number}"), 0])
time.sleep(0.5)
"""


@pytest.mark.slow
@pytest.mark.parametrize("lesson", [(), ("opening = 1",)], ids=["fresh", "from a checkpoint"])
def test_a_kernel_holds_no_socket_of_the_grader_or_of_another_kernel(runner, lesson):
    skip_unless_offered(runner, "namespaces")
    cells = [Cell("code", "opening = 1"), Cell("code", HELD)]
    # At once, so that there are others to hold.
    with Runner(modules=()) as own, ThreadPoolExecutor(3) as threads:
        batch = own.for_batch(100, 3)
        runs = list(
            threads.map(lambda _: batch.run(cells, Files(lesson=lesson), RunSpec((AnswerSpec("seen"),))), range(3))
        )
    inodes = []
    for held in (restore(each.answers["seen"].value) for each in runs):
        # Its two listeners with a connection each, and its event loop's pair. Each line to a fork server has packets.
        assert [each[0] for each in held] == ["SOCK_STREAM"] * 6, held
        assert len({name.rpartition("-")[0] for _, name, _ in held if name}) == 1
        inodes += [each[2] for each in held]
    assert len(set(inodes)) == len(inodes)


def test_a_kernel_sees_no_other_folder_or_process(runner):
    skip_unless_offered(runner, "namespaces")
    code = "import glob, os; seen = glob.glob(os.path.join(os.getcwd(), '..', '..', '*')) + glob.glob('/proc/[0-9]*')"
    first, second = (
        runner.run([Cell("code", code)], Files(), RunSpec((AnswerSpec("seen"),))).answers["seen"] for _ in range(2)
    )
    assert len(first.value.items) == len(second.value.items) <= 3  # Its own folder, itself and its first process.


@pytest.mark.parametrize(
    ("code", "limits", "words"),
    [
        ("import time; time.sleep(20)", {"cell_seconds": 1.5}, "time limit of 1.5 s"),
        ("import time; block = b'x' * 700_000_000; time.sleep(2)", {"memory_mb": 500}, "memory limit of 500 MB"),
        (
            "import subprocess; [each.wait() for each in [subprocess.Popen(['sleep', '2']) for _ in range(20)]]",
            {"processes": 8},
            "limit of 8 on processes",
        ),
        (
            "import time\nfor n in range(9): open(f'{n}', 'wb').write(bytes(10**6))\ntime.sleep(2)",
            {"disk_mb": 4},
            "disk",
        ),
        ("for _ in range(99): display('x' * 10_000)", {"output_kb": 64}, "has been cut"),
        (
            "kernel = get_ipython().kernel\nfor _ in range(99): kernel.iopub_socket.send(bytes(10**6), 2)\n"
            "kernel.iopub_socket.send(b'')",
            {"output_kb": 64},
            "far more output",
        ),
        ("get_ipython().kernel.iopub_socket.send(b'nonsense')", {}, "crashed"),
    ],
)
@pytest.mark.sampled
def test_each_limit_has_its_own_message_and_costs_no_other_answer(grade, code, limits, words):
    result = grade(NotebookCode(ACCURACY).solved().insert(code, after="table = pd.crosstab"), **limits)
    assert not_correct(result) == {}
    assert words in result.notes[0]


@pytest.mark.slow
def test_a_course_sets_its_limits(tmp_path):
    course = write_course(tmp_path, "[limits]\ncell_seconds = 2", secret=SECRET)
    cells = [{"cell_type": "code", "source": each} for each in ("while True: pass", "check('reached')")]
    (tmp_path / "hw.ipynb").write_text(json.dumps({"cells": cells}))
    grader("grade", "hw.ipynb", cwd=course)
    assert "time limit of 2 s" in results_in(tmp_path / "grades")[0]["notes"][-1]


def test_one_notebook_leaves_nothing_for_the_next(runner):
    spoil = "import numpy, pandas; numpy.pi = 3; pandas.read_csv = None; open('left', 'w'); numpy.random.rand()"
    look = "import numpy, os; seen = [numpy.pi, os.path.exists('left'), numpy.random.rand()]"
    before, _, after = (
        runner.run([Cell("code", code)], Files(), RunSpec((AnswerSpec("seen"),), limits=Limits()))
        for code in (look, spoil, look)
    )
    assert before.answers["seen"] == after.answers["seen"]


@pytest.mark.slow
def test_warm_and_cold_kernels_give_the_same_marks(tmp_path):
    NotebookCode(SPLIT).solved().answer(test_accuracy="test_accuracy = 0.7826").save(tmp_path / "in" / "typed.ipynb")
    random = "import random\naccuracy = random.random() + np.random.rand() + hash('a') % 97"
    unruly = NotebookCode(ACCURACY).solved().answer(accuracy=random, fewest_errors="while True: fewest_errors = ...")
    unruly.insert("import os; os._exit(1)").save(tmp_path / "in" / "unruly.ipynb")
    for out, options in (("warm", []), ("cold", ["--cold"])):
        grader("grade", "in", "--out", out, "--timeout", 4, *options, cwd=tmp_path)
    warm, cold = ([each | {"protections": 0} for each in results_in(tmp_path / out)] for out in ("warm", "cold"))
    assert warm == cold
    assert [each["score"] for each in warm] == [8, 6]  # A right method on the random value is carried.


@pytest.mark.slow
def test_a_fork_server_that_died_is_replaced():
    with Runner() as own:
        fork_server = own.fork_server()
        fork_server.process.kill()
        fork_server.process.wait()
        fork_server.control.recv(1)
        assert own.run([Cell("code", "a = 1")], Files(), RunSpec((AnswerSpec("a"),))).answers["a"].value == 1


def test_help_imports_no_scientific_library():
    command = [sys.executable, "-X", "importtime", "-m", "grader", "--help"]
    imported = {line.split("|")[-1].strip() for line in subprocess.getoutput(" ".join(command)).splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "matplotlib", "scipy", "IPython"}
