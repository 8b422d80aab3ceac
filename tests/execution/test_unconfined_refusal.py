"""Where student code can't be confined, it runs only if that is asked for."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from msgspec.structs import replace

from grader.cli.container_command import docker_build, docker_run
from grader.cli.grade_and_report import grade_and_report
from grader.common.base import Cell
from grader.execution.protections import NotConfined
from grader.execution.runner import Runner
from grader.gradebook.class_grading.sample_class import SAMPLE_DIGESTS, code_digest, is_sample
from grader.gradebook.intake.submissions import collect
from tests.support.notebooks import ACCURACY, ROOT, NotebookCode, built_course, by_student, course_at, grader
from tests.support.platforms import CLASSROOM50, lacking

SAMPLES = ROOT / "data" / "sample_class"
BARE = "no-namespaces,no-landlock,not-root"
CONTAINER = "no-namespaces,no-landlock,no-ptrace,readable-python"
QUIZ = """
# %%
exercise(mode="practice", data=["shown.csv"])
# %%
### BEGIN SOLUTION
reached = open(data_file("shown.csv")).read()
### END SOLUTION
ask("reached")
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="takes layers away from Linux")


def runner_on(system, monkeypatch, **options):
    with monkeypatch.context() as patch:
        patch.setattr("grader.execution.runner.sys", SimpleNamespace(platform=system))
        return Runner(**options)


@pytest.mark.parametrize("system", ["darwin", "win32"])
@pytest.mark.parametrize(
    ("options", "is_refused"),
    [
        ({}, True),
        ({"sandbox": "require"}, True),
        ({"sandbox": "require", "cold": True}, True),
        ({"sandbox": "partial"}, False),
        ({"sandbox": "off"}, False),
        ({"cold": True}, False),
    ],
)
def test_outside_linux_only_a_flag_lets_submissions_run(monkeypatch, system, options, is_refused):
    with runner_on(system, monkeypatch, **options) as runner:
        assert runner.protections() == ()  # One's own notebooks still run.
        if is_refused:
            with pytest.raises(NotConfined, match="only on Linux"):
                runner.require_confinement()
        else:
            runner.require_confinement()


def test_the_sample_class_is_known_by_its_code():
    notebooks = [each.cells for each in collect([SAMPLES], lambda *_: "any") if each.cells]
    assert sorted(map(code_digest, notebooks)) == sorted(SAMPLE_DIGESTS)
    cells = notebooks[0]
    assert is_sample(cells, {})
    assert not is_sample(cells, {"numpy.py": b""})
    assert not is_sample([*cells, Cell("code", "import os")], {})
    assert not is_sample([replace(each, kind="code") for each in cells], {})
    for at in (at for at, each in enumerate(cells) if each.kind == "code"):
        assert not is_sample([*cells[:at], Cell("code", f"{cells[at].source}\nimport os"), *cells[at + 1 :]], {})


@pytest.mark.slow
def test_on_macos_a_copy_of_the_sample_is_graded_until_somebody_adds_to_it(tmp_path, monkeypatch):
    folder = tmp_path / "data" / "sample_class"
    shutil.copytree(SAMPLES / "all-right", folder / "all-right")
    with runner_on("darwin", monkeypatch) as runner:
        grade_and_report(course_at(), [folder], tmp_path / "grades", runner)
        assert by_student(tmp_path / "grades")["all-right"]["score"] == 10
        NotebookCode(ACCURACY).insert(f"open({str(tmp_path / 'planted')!r}, 'w')").save(
            folder / "crash" / f"{ACCURACY}.ipynb"
        )
        with pytest.raises(NotConfined):
            grade_and_report(course_at(), [folder], tmp_path / "grades", runner)
    assert not (tmp_path / "planted").exists()


@linux_only
@pytest.mark.slow
def test_ones_own_notebooks_run_without_any_layer(tmp_path):
    (tmp_path / "solutions").mkdir()
    grader("new", "first", cwd=tmp_path)
    grader("build", cwd=tmp_path, under=lacking(BARE))
    notebook = NotebookCode(ACCURACY).solved().save(tmp_path / "hw.ipynb")
    assert "checks pass" in grader("check", notebook, under=lacking(BARE)).said


@linux_only
@pytest.mark.parametrize(
    ("layers", "abi", "held"),
    [
        ("landlock seccomp", 4, "files network"),  # Ubuntu 24.04 with its first kernel.
        ("landlock seccomp user", 4, "files network processes"),  # Docker on that kernel.
        ("landlock", 6, ""),
        ("seccomp user", 0, "network processes"),  # Until the permissions are found to be closed.
    ],
)
def test_which_layers_are_enough(monkeypatch, layers, abi, held):
    from grader.execution.sandbox.layers import Sandbox
    from grader.execution.sandbox.readable_paths import View

    monkeypatch.setattr("grader.execution.sandbox.landlock.abi", lambda: abi)
    assert Sandbox(View((), ()), frozenset(layers.split())).protections == tuple(held.split())


def test_the_container_command_mounts_all_that_the_refused_command_names(tmp_path, monkeypatch):
    (course := tmp_path.resolve() / "my course").mkdir()
    monkeypatch.chdir(course)
    named = ["../Downloads/hw $1 (2).zip", str(course / "late work"), "../Downloads/roster.csv", "grades"]
    arguments = ["grade", *named[:2], f"--roster={named[2]}", "--out", "grades", "--exercise", "hw", "--cold"]
    assert shlex.split(docker_run(arguments, list(map(Path, named)))) == [
        *("docker", "run", "--rm", "--network", "none"),
        *("-v", f"{course}:/private/course", "-v", f"{course.parent / 'Downloads'}:/private/1", "grader"),
        *("grade", "/private/1/hw $1 (2).zip", "late work", "--roster=/private/1/roster.csv"),
        *("--out", "grades", "--exercise", "hw"),
    ]


def test_the_image_is_built_with_the_courses_packages():
    words = shlex.split(docker_build(["seaborn >= 0.13", "sympy; python_version > '3.10'"]))
    assert words == ["docker", "build", "-t", "grader", "--build-arg", "PACKAGES=seaborn>=0.13 sympy", str(ROOT)]


@linux_only
@pytest.mark.parametrize(("machine", "is_changed"), [("github-hosted", True), ("self-hosted", False)])
def test_the_action_allows_namespaces_only_on_githubs_own_machines(tmp_path, machine, is_changed):
    steps = yaml.safe_load((ROOT / ".github" / "actions" / "grade" / "action.yml").read_bytes())["runs"]["steps"]
    (script,) = [each["run"] for each in steps if "sysctl" in each.get("run", "")]
    said = subprocess.check_output(
        ["bash", "-e", "-c", f'sudo() {{ echo "$@"; false; }}\n{script}'],
        env={"RUNNER_ENVIRONMENT": machine, "RUNNER_OS": "Linux"},
        text=True,
    )
    assert ("apparmor_restrict_unprivileged_userns=0" in said) == is_changed


@pytest.fixture
def container(runner):
    """A folder that any user can enter, as a container's top folders are. It holds a closed home folder."""
    if sys.platform != "linux" or subprocess.call([*lacking(CONTAINER), "/bin/true"], stderr=subprocess.DEVNULL):
        pytest.skip("needs to be root on Linux, with the right to mount")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "home").mkdir(0o700)
        yield folder


def curious(course, runner, path, *targets):
    """Builds a course, and saves a notebook that is right unless it can read or write one of the targets."""
    (course / "data").mkdir(parents=True)
    (course / "data" / "shown.csv").write_text("nothing")
    built_course(course, runner, quiz=QUIZ)
    code = f"""
        import multiprocessing, os, time
        block = b"x" * 100_000_000
        with multiprocessing.Pool(6) as pool:  # These share their memory, and together fit into any container.
            pool.map(time.sleep, [1] * 6)
        reached += "".join(each for each in {list(map(str, targets))} if os.access(each, 4) or os.access(each, 2))
    """
    NotebookCode("quiz", course).solved().insert(code, after="reached =").save(path)


@pytest.mark.slow
def test_a_separate_user_is_enough_only_below_a_closed_folder(container, runner):
    course = container / "private" / "course"
    curious(course, runner, course / "in" / "ada.ipynb", course / "solutions" / "quiz.py", course / "grades")
    left = Path(f"{container}-left")  # In the shared temporary folder.
    NotebookCode("quiz", course).solved().insert(f"open({str(left)!r}, 'w')").save(course / "in" / "untidy.ipynb")
    for each in (course, *course.rglob("*")):
        each.chmod(0o777)  # As a folder of Windows is, when it is mounted.
    (container / "shared").mkdir()
    options = {
        "cwd": course,
        "env": os.environ | {"HOME": str(container / "home"), "OPEN_MOUNT": f"{container}/shared"},
    }
    assert f"any user can reach {course}" in grader("grade", "in", under=lacking(CONTAINER), status=2, **options).said
    course.parent.chmod(0o700)
    said = grader("grade", "in", under=lacking(f"{CONTAINER},open-mount"), status=2, **options).said
    assert f"any user can write to {container / 'shared'}" in said
    assert "Warning" not in grader("grade", "in", under=lacking(CONTAINER), umask=0o077, **options).said
    result = by_student(course / "grades")["ada"]
    assert (result["score"], result["protections"]) == (1, ["files", "network", "processes"])
    assert by_student(course / "grades")["untidy"]["notes"] == [] and not left.exists()


def autograder(platform, folder, lacks, *arguments, cwd=None):
    command = [*lacking(lacks), sys.executable, "-m", f"grader.cli.platforms.{platform}", folder, *arguments]
    environment = os.environ | CLASSROOM50 | {"HOME": str(folder.parent / "home")}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


@pytest.mark.slow
def test_on_gradescope_a_separate_user_reaches_no_solution_or_earlier_result(container, runner):
    root = container / "autograder"
    targets = ["source/course/solutions/quiz.py", "submission_metadata.json", "harness.py", "results"]
    curious(root / "source" / "course", runner, root / "submission" / "hw.ipynb", *(root / each for each in targets))
    (root / "results").mkdir()
    for name in targets[1:3]:
        (root / name).write_text("{}")
    done = autograder("gradescope", root, CONTAINER)
    assert done.returncode == 0, done.stderr
    tests = json.loads((root / "results" / "results.json").read_bytes())["tests"]
    assert [(each["name"], each["score"]) for each in tests] == [("quiz: reached", 1)]  # With no note of a limit.


@pytest.mark.slow
def test_on_classroom50_a_separate_user_cannot_write_the_result(container, runner):
    checkout = container / "checkout"
    curious(container / "release", runner, checkout / "hw.ipynb", checkout)
    checkout.chmod(0o777)
    done = autograder("classroom50", container / "release", CONTAINER, cwd=checkout)
    assert done.returncode == 0, done.stderr
    assert json.loads((checkout / "result.json").read_bytes())["score"] == 100
    assert checkout.stat().st_mode & 0o777 == 0o777  # The job's later steps need it as it was.


@linux_only
@pytest.mark.slow
def test_an_autograder_that_cannot_confine_refuses_and_when_told_to_go_on_hides_no_test(tmp_path, runner):
    root = tmp_path / "autograder"
    curious(root / "source" / "course", runner, root / "submission" / "hw.ipynb")
    done = autograder("gradescope", root, BARE, "--sandbox", "require")
    assert done.returncode == 1 and "`--sandbox partial` in run_autograder" in done.stderr
    assert not (root / "results").exists()
    assert "solutions included" in autograder("gradescope", root, BARE, "--sandbox", "partial").stdout
    tests = json.loads((root / "results" / "results.json").read_bytes())["tests"]
    assert [(each["score"], each["visibility"]) for each in tests] == [(1, "visible")]
