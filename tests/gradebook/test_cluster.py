"""A real Dask scheduler and real worker processes, on loopback."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest

from grader.common.site_protocol import Upload
from grader.common.student_ids import variant_for
from grader.student.site_client import Site
from tests.support.notebooks import (
    ACCURACY,
    ROOT,
    SPLIT,
    THRESHOLDS,
    NotebookCode,
    grader,
    results_in,
    saved,
    started,
    wait_until,
    write_course,
)
from tests.support.platforms import lacking
from tests.support.term import ROSTER, SUMS, free_port, serving, sums

distributed = pytest.importorskip("distributed")


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        file = folder / "scheduler.json"
        self.start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start(self, *arguments, under=(), **environment):
        command = [*under, sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        process = psutil.Popen(command, cwd=self.folder, env=os.environ | environment, stderr=subprocess.DEVNULL)
        self.stack.callback(process.wait)
        self.stack.callback(end, process)
        return process

    def workers(self, **environments):
        options = (
            "--nthreads",
            "1",
            "--no-nanny",
            "--local-directory",
            self.folder,
            "--dashboard-address",
            "127.0.0.1:0",
        )
        found = [
            self.start("worker", self.address, "--name", name, *options, **own) for name, own in environments.items()
        ]
        with distributed.Client(self.address) as client:
            wait_until(
                lambda: set(environments) <= {each["name"] for each in client.scheduler_info()["workers"].values()}
            )
        return found


def end(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "cluster").mkdir()
    with ExitStack() as stack:
        yield Cluster(tmp_path / "cluster", stack)


@pytest.mark.slow
def test_a_lost_worker_costs_no_result_and_marks_equal_the_local_runs(tmp_path, cluster):
    doomed, _ = cluster.workers(one={}, two={})
    for number in range(6):
        work = NotebookCode(ACCURACY).solved().answer(n_correct=f"n_correct = 271 - {number}")
        work.insert("import time; time.sleep(0.7)").save(tmp_path / "in" / f"s{number}.ipynb")
    NotebookCode(SPLIT).solved().answer(test_accuracy="test_accuracy = 0.7826").save(tmp_path / "in" / "typed.ipynb")
    port = int(cluster.address.rpartition(":")[2])
    reaching = f"import socket\nn_correct = socket.create_connection(('127.0.0.1', {port}), 2) and 271"
    NotebookCode(ACCURACY).answer(n_correct=reaching).save(tmp_path / "in" / "z-curious.ipynb")
    with started("grade", "in", "--scheduler", cluster.address, "--out", "remote", cwd=tmp_path) as run:
        wait_until(lambda: saved(tmp_path / "remote") or run.poll() is not None)
        assert saved(tmp_path / "remote") < 8
        doomed.kill()
        said = run.communicate()[0]
    assert run.returncode == 0, said
    grader("grade", "in", "--out", "local", cwd=tmp_path)
    remote = results_in(tmp_path / "remote")
    assert remote == results_in(tmp_path / "local")
    assert remote[-1]["score"] == (0 if "network" in remote[-1]["protections"] else 1)


@pytest.mark.slow
def test_a_worker_with_other_versions_is_refused_by_name(tmp_path, cluster):
    (tmp_path / "old" / "scikit_learn-0.1.dist-info").mkdir(parents=True)
    (tmp_path / "old" / "scikit_learn-0.1.dist-info" / "METADATA").write_text("Name: scikit-learn\nVersion: 0.1\n")
    NotebookCode(ACCURACY).solved().save(tmp_path / "hw.ipynb")
    arguments = ("grade", "hw.ipynb", "--scheduler", cluster.address)
    refusal = "Worker dated is refused. It has scikit-learn 0.1"
    cluster.workers(dated={"PYTHONPATH": str(tmp_path / "old")})
    assert refusal in grader(*arguments, cwd=tmp_path, status=2).said
    cluster.workers(fit={})
    assert refusal in grader(*arguments, cwd=tmp_path).said
    assert results_in(tmp_path / "grades")[0]["score"] == 10


@pytest.mark.slow
def test_an_unreachable_scheduler_is_a_clear_error(tmp_path):
    NotebookCode(ACCURACY).save(tmp_path / "hw.ipynb")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert (
            "No Dask scheduler answers"
            in grader("grade", "hw.ipynb", "--scheduler", address, cwd=tmp_path, status=2).said
        )


@pytest.mark.slow
def test_a_worker_marks_each_student_on_their_own_variant(cluster, tmp_path):
    cluster.workers(one={})
    for name in ("ada", "bob"):
        work = NotebookCode(THRESHOLDS).solved().by(name).edit("found / n_flagged", "found / len(scores)")
        work.save(tmp_path / "in" / name / "hw.ipynb")
    grader("grade", "in", "--scheduler", cluster.address, cwd=tmp_path)
    results = results_in(tmp_path / "grades")
    assert [(each["variant"], each["score"]) for each in results] == [
        (variant_for(name, 12), 15) for name in ("ada", "bob")
    ]
    assert all(each["questions"][1]["where"] for each in results)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="takes layers away from Linux")
def test_a_worker_that_cannot_confine_is_refused_unless_that_is_asked_for(tmp_path, cluster):
    cluster.workers(bare={"under": lacking("no-namespaces,no-landlock,not-root")})
    NotebookCode(ACCURACY).solved().insert(f"open({str(tmp_path / 'planted')!r}, 'w')").save(tmp_path / "hw.ipynb")
    arguments = ("grade", "hw.ipynb", "--scheduler", cluster.address)
    said = grader(*arguments, cwd=tmp_path, status=2).said
    assert "Worker bare is refused" in said and "--sandbox partial" in said
    assert not (tmp_path / "planted").exists()
    grader(*arguments, "--sandbox", "partial", cwd=tmp_path)
    assert (tmp_path / "planted").exists()


@pytest.mark.slow
def test_the_manuals_cluster_listens_on_loopback_only(tmp_path):
    pages = (ROOT / "docs").glob("**/*.md")
    lines = {line for page in pages for line in re.findall(r"(?m)^dask .*(?= &$)", page.read_text("utf-8"))}
    assert len(lines) == 2  # Every page gives the same two commands.
    port, dashboard = str(free_port()), str(free_port())
    with ExitStack() as stack:
        processes = []
        for line in sorted(lines):
            command = [sys.executable, "-m", *shlex.split(line.replace("8786", port).replace("8787", dashboard))]
            processes.append(process := psutil.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.wait)
            stack.callback(lambda process=process: [end(each) for each in (*process.children(True), process)])
        with distributed.Client(f"tcp://127.0.0.1:{port}", timeout=120) as client:
            client.wait_for_workers(1, timeout=120)
        for process in processes:
            sockets = [each for one in (process, *process.children(True)) for each in one.net_connections()]
            listening = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]
            assert len(listening) >= 2 and set(listening) == {"127.0.0.1"}  # Its own port, and its web pages.


@pytest.mark.slow
def test_the_site_grades_on_the_cluster_and_stores_hand_ins_while_that_has_no_worker(tmp_path, cluster):
    write_course(tmp_path, sums=SUMS)
    (tmp_path / "class.csv").write_text(ROSTER, "utf-8")
    with serving(tmp_path, "--roster", "class.csv", "--scheduler", cluster.address) as server:
        site = Site.from_link(server.links["Ada Lovelace"])
        receipt = site.hand_in(Upload("a.ipynb", sums(largest="min(numbers)")))
        while "no worker yet" not in (line := server.stdout.readline()):
            assert line
        assert not saved(tmp_path / "grades")
        cluster.workers(one={})
        wait_until(lambda: saved(tmp_path / "grades"))
        assert site.with_marks(receipt).summary == "6 of 10 points"
