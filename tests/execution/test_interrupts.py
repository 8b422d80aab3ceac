"""An interrupt stops only the step that ran out of time."""

import sys
import threading

import psutil
import pytest

from grader.common.base import Cell, Limits
from grader.common.run_protocol import AnswerSpec, CellStep, RunSpec
from grader.execution.run_files import Files
from grader.execution.startup.provisioner import _Forked


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs the fork server")
def test_an_interrupt_that_is_forwarded_late_spares_the_next_cell(runner, monkeypatch):
    send_signal = _Forked.send_signal

    async def while_the_fork_server_is_paused(provisioner, number):
        fork_server = psutil.Process(provisioner.pid).parent()
        fork_server.suspend()
        threading.Timer(1.2, fork_server.resume).start()
        await send_signal(provisioner, number)

    monkeypatch.setattr(_Forked, "send_signal", while_the_fork_server_is_paused)
    cells = [Cell("code", "import time; time.sleep(2.8)"), Cell("code", "import time; time.sleep(1); seen = 1")]
    run = runner.run(cells, Files(), RunSpec((AnswerSpec("seen"),), limits=Limits(cell_seconds=2)))
    assert {step: failure.stop for step, failure in run.failures.items()} == {CellStep(0): "time"}
    assert "seen" in run.answers
